"""control."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import sbmlparam

from .app import Scheduler, Seed, Workers, app, working
from .simulating import Condition, Kinetic

_SHOWN = 15


@app.command(epilog="Example: sbmlparam control core.xml --flux PGI -o control.csv")
def control(
    model: Kinetic,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A CSV file for all the coefficients.")
    ] = None,
    flux: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID",
            help="Rank the enzymes for this flux; may be repeated. By default, growth and the "
            "largest uptake, or else the largest flux.",
        ),
    ] = None,
    species: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Rank them for this concentration; may be repeated."),
    ] = None,
    all_responses: Annotated[
        bool,
        typer.Option(
            "--all-responses", help="Give response coefficients for every target, not only those."
        ),
    ] = False,
    condition: Condition = None,
    draws: Annotated[
        int | None,
        typer.Option(
            help="Draws for the intervals: by default 100, or 40 for a large model. With 0, the "
            "file is taken as it stands, without its sidecar."
        ),
    ] = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Compute elasticities, control and response coefficients, and rank the enzymes."""
    with working():
        table = sbmlparam.control(
            model,
            output,
            flux=flux or (),
            species=species or (),
            all_responses=all_responses,
            condition=condition,
            draws=draws,
            seed=seed,
            workers=workers,
            scheduler=scheduler,
        )
    for kind, target in table.attrs["chosen"]:
        typer.echo("\n".join(_ranking(table, kind, target)))
    if count := table.attrs["draws"]:
        typer.echo(f"Intervals are over {count} draws, of which {table.failed[0]:.1%} failed.")
    else:
        typer.echo("There are no intervals: they need draws, and a fit's sidecar.")
    if not table.attrs["stable"]:
        typer.echo("This steady state is NOT stable: the model would not stay in it.")
    if output:
        typer.echo(f"Wrote {output}.")


def _ranking(table: Any, kind: str, target: str) -> Iterator[str]:
    rows = table[(table.coefficient == f"{kind}_control") & (table.target == target)]
    top = rows[rows["rank"] <= _SHOWN].sort_values("rank")
    width, drawn = max(map(len, [*top.source, "all other enzymes"])), table.attrs["draws"]
    yield f"Control over the {kind} of {target}:"
    yield (
        f"  {'enzyme':{width}}  {'control':>8}" + bool(drawn) * f"  {'95% interval':^18}  leads in"
    )
    for row in top.itertuples():
        interval = f"  {row.lower:7.3f} to {row.upper:7.3f}  {row.leads:8.0%}" if drawn else ""
        yield f"  {row.source:{width}}  {row.value:8.3f}{interval}"
    for name, rest in (
        ("all other enzymes", rows[rows["rank"] > _SHOWN]),
        ("exchanges, drains", rows[rows["rank"].isna()]),
    ):
        if len(rest):
            yield f"  {name:{width}}  {rest.value.sum():8.3f}"
