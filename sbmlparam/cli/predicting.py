"""predict and sample."""

from pathlib import Path
from typing import Annotated, Any

import typer

import sbmlparam

from .app import (
    ConditionName,
    Data,
    Saved,
    Scheduler,
    Seed,
    TableOutput,
    Workers,
    app,
    pairs,
    show,
    working,
)


@app.command(epilog="Example: sbmlparam predict core.xml --scale G6PDH2r=0 -o knockout.csv")
def predict(
    model: Saved,
    output: TableOutput = None,
    scale: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=FACTOR", help="Scale an enzyme, a gene or a fixed concentration."),
    ] = None,
    set_: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="ID=VALUE", help="Give such a level outright, in mM."),
    ] = None,
    data: Data = None,
    condition: ConditionName = None,
    method: Annotated[
        str | None, typer.Option(help="ensemble, or analytic [the default for very large fits].")
    ] = None,
    draws: Annotated[int, typer.Option(help="The number of draws.")] = 200,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Predict the steady state after a change, or in a new condition."""
    with working():
        changes: dict[str, Any] = {"scale": pairs("--scale", scale), "set": pairs("--set", set_)}
        table = sbmlparam.predict(
            model,
            output,
            **changes,
            data=data or (),
            condition=condition,
            method=method,
            draws=draws,
            seed=seed,
            workers=workers,
            scheduler=scheduler,
        )
    typer.echo(table.attrs["summary"], err=output is None)
    show(table, output)


@app.command(epilog="Example: sbmlparam sample core.xml -n 20 -o draws")
def sample(
    model: Saved,
    n: Annotated[int, typer.Option("-n", "--draws", help="The number of draws.")] = 100,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The folder to write [<fit>.draws].")
    ] = None,
    condition: ConditionName = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Plain Gaussian draws, which need not be steady.")
    ] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Leave idle reactions out.")] = False,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Write one SBML file for each posterior draw."""
    with working():
        paths = sbmlparam.sample(
            model,
            n,
            output,
            condition=condition,
            raw=raw,
            prune=prune,
            seed=seed,
            workers=workers,
            scheduler=scheduler,
        )
    typer.echo(f"Wrote {len(paths)} models to {paths[0].parent}.")
