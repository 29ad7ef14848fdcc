"""steady-state, simulate and figures."""

from pathlib import Path
from typing import Annotated

import typer

import sbmlparam

from .app import Data, Model, Scheduler, Seed, TableOutput, Workers, app, pairs, show, working

Kinetic = Annotated[
    Path,
    typer.Argument(metavar="FIT.xml", help="A file that `fit` wrote, or any kinetic SBML file."),
]
Condition = Annotated[
    str | None, typer.Option(help="A condition of the fit; by default the one that was written.")
]
_Scale = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ID=FACTOR",
        help="Multiply the enzyme of a reaction or gene, or a concentration; may be repeated. "
        "ID@SECONDS=FACTOR gives a step its own time.",
    ),
]
_Set = Annotated[
    list[str] | None,
    typer.Option(metavar="ID=VALUE", help="Give such a level outright, in mM; may be repeated."),
]
_At = Annotated[float, typer.Option(metavar="SECONDS", help="The time of the steps.")]
_Duration = Annotated[float, typer.Option(metavar="SECONDS", help="The length of the course.")]


@app.command("steady-state", epilog="Example: sbmlparam steady-state core.xml -o state.csv")
def steady_state(model: Kinetic, output: TableOutput = None, condition: Condition = None) -> None:
    """Solve the steady state with libRoadRunner, and say whether it is stable."""
    with working():
        table = sbmlparam.steady_state(model, output, condition=condition)
    lines = [f"The steady state is {'stable' if table.stable.all() else 'NOT stable'}."]
    lines += [f"Growth per hour: {x:.3g}." for x in table.value[table.quantity == "growth_rate"]]
    show(table, output)
    typer.echo(" ".join(lines), err=output is None)


@app.command(
    epilog="Example: sbmlparam simulate core.xml --scale PGI=0.5 --at 60 --plot course.png"
)
def simulate(
    model: Kinetic,
    output: TableOutput = None,
    duration: _Duration = 600.0,
    points: Annotated[int, typer.Option(help="The number of time points.")] = 101,
    scale: _Scale = None,
    set: _Set = None,
    at: _At = 0.0,
    select: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID",
            help="Put out only this species or reaction, or all of `concentration`, `flux` or "
            "`growth_rate`; may be repeated.",
        ),
    ] = None,
    condition: Condition = None,
    draws: Annotated[int, typer.Option(help="Add 95% bands from this many posterior draws.")] = 0,
    seed: Seed = 0,
    plot: Annotated[Path | None, typer.Option(help="A PNG, SVG or PDF file to draw.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Simulate a time course with libRoadRunner, with step changes and bands."""
    with working():
        table = sbmlparam.simulate(
            model,
            output,
            duration=duration,
            points=points,
            scale=pairs("--scale", scale),
            set=pairs("--set", set),
            at=at,
            select=select or (),
            condition=condition,
            draws=draws,
            seed=seed,
            plot=plot,
            workers=workers,
            scheduler=scheduler,
        )
    if output or not plot:
        show(table, output)
    if plot:
        typer.echo(f"Wrote {plot}.")
    if draws:
        failed = round(table["draws:failed"][0] * draws)
        text = f"The integrator failed on {failed} of {draws} draws ({failed / draws:.0%})"
        ending = "; the bands are those of the others." if failed else "."
        typer.echo(text + ending, err=not (output or plot))


@app.command(epilog="Example: sbmlparam figures threonine --scale asp=50 --at 300 -o figures")
def figures(
    model: Model,
    data: Data = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")] = Path(
        "figures"
    ),
    truth: Annotated[
        Path | None, typer.Option(help="A data table of true values; threonine brings its own.")
    ] = None,
    duration: _Duration = 600.0,
    scale: _Scale = None,
    set: _Set = None,
    at: _At = 0.0,
    draws: Annotated[int, typer.Option(help="Time courses from each distribution.")] = 100,
    seed: Seed = 0,
) -> None:
    """Draw prior, first and second posterior of a pathway: figures 4 to 6 of the 2006 paper."""
    with working():
        table = sbmlparam.figures(
            model,
            data or (),
            output,
            truth=truth,
            duration=duration,
            scale=pairs("--scale", scale),
            set=pairs("--set", set),
            at=at,
            draws=draws,
            seed=seed,
        )
    typer.echo(table.to_string(float_format="{:.3g}".format))
    typer.echo(f"Wrote figure4.png, figure5.png and figure6.png in {output}.")
