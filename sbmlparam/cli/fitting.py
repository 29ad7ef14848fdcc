"""convert, fit and balance."""

from pathlib import Path
from typing import Annotated, Any

import typer

import sbmlparam

from .app import (
    ConditionName,
    Data,
    Model,
    Scheduler,
    Seed,
    Workers,
    app,
    pairs,
    show,
    working,
)

Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="The SBML to write [<model>.kinetic.xml].")
]
InPlace = Annotated[bool, typer.Option("--in-place", help="Rewrite the SBML file itself.")]
Prune = Annotated[bool, typer.Option("--prune", help="Leave reactions without flux out.")]
ReplaceLaws = Annotated[
    bool, typer.Option("--replace-laws", help="Replace rate laws that the model already has.")
]
SettingsFile = Annotated[
    Path | None, typer.Option("--settings", help="A TOML file of priors, compartments and roles.")
]
Roles = Annotated[
    list[str] | None,
    typer.Option(
        "--role",
        metavar="ID=ROLE",
        help="enzyme, exchange, drain or biomass for a reaction; metabolite, water, proton, "
        "fixed or free for a species.",
    ),
]
OnlyCondition = Annotated[
    list[str] | None, typer.Option(help="Use only this condition; may be repeated.")
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Forget a fitted file's data.")]
Law = Annotated[str | None, typer.Option(help="convenience [default] or thermokinetic.")]


def _conclude(fit: Any) -> None:
    typer.echo(f"{fit.summary}\nWrote {fit.path}, with its sidecar, estimates and report.")


@app.command(epilog="Example: sbmlparam convert textbook -o core.xml")
def convert(
    model: Model,
    output: Output = None,
    in_place: InPlace = False,
    prune: Prune = False,
    replace_laws: ReplaceLaws = False,
    settings: SettingsFile = None,
    role: Roles = None,
    law: Law = None,
) -> None:
    """Give a network rate laws and parameters, from priors alone."""
    with working():
        result = sbmlparam.convert(
            model,
            output,
            in_place=in_place,
            prune=prune,
            replace_laws=replace_laws,
            settings=settings,
            roles=pairs("--role", role),
            law=law,
        )
    _conclude(result)


@app.command(epilog="Example: sbmlparam fit core.xml --data fluxes.csv --data km.csv --in-place")
def fit(
    model: Model,
    data: Data = None,
    output: Output = None,
    in_place: InPlace = False,
    prune: Prune = False,
    replace_laws: ReplaceLaws = False,
    only_condition: OnlyCondition = None,
    fresh: Fresh = False,
    method: Annotated[str, typer.Option(help="laplace, ensemble or nuts.")] = "laplace",
    draws: Annotated[
        int | None, typer.Option(help="Draws of an ensemble [200], or per chain of NUTS.")
    ] = None,
    seed: Seed = 0,
    prior: Annotated[Path | None, typer.Option(help="An earlier fit to use as the prior.")] = None,
    engine: Annotated[str, typer.Option(help="kernel or roadrunner.")] = "kernel",
    condition: ConditionName = None,
    settings: SettingsFile = None,
    role: Roles = None,
    law: Law = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    mechanism: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=FILE", help="The output of `mechanism` as data for a reaction."),
    ] = None,
    sbtab: Annotated[Path | None, typer.Option(help="Also write the estimates as SBtab.")] = None,
) -> None:
    """Estimate the posterior from data, and write kinetic SBML."""
    with working():
        result = sbmlparam.fit(
            model,
            data or (),
            output,
            in_place=in_place,
            prune=prune,
            replace_laws=replace_laws,
            only_condition=only_condition or (),
            fresh=fresh,
            method=method,
            draws=draws,
            seed=seed,
            prior=prior,
            engine=engine,
            condition=condition,
            settings=settings,
            roles=pairs("--role", role),
            law=law,
            workers=workers,
            scheduler=scheduler,
            mechanisms=pairs("--mechanism", mechanism),
            sbtab=sbtab,
        )
    _conclude(result)


@app.command(epilog="Example: sbmlparam balance model.xml --data constants.csv -o balanced.csv")
def balance(
    model: Model,
    data: Data = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="A .csv, .xlsx or, for SBtab, .tsv file; else printed."
        ),
    ] = None,
    replace_laws: ReplaceLaws = False,
    settings: SettingsFile = None,
    role: Roles = None,
    law: Law = None,
) -> None:
    """Make kinetic constants consistent, without any steady state."""
    with working():
        table = sbmlparam.balance(
            model,
            data or (),
            output,
            replace_laws=replace_laws,
            settings=settings,
            roles=pairs("--role", role),
            law=law,
        )
    show(table, output)
