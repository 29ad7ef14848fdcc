"""report and export."""

from pathlib import Path
from typing import Annotated

import typer

import sbmlparam

from .app import Saved, app, working
from .fitting import Prune


@app.command(epilog="Example: sbmlparam report core.xml -o core.html")
def report(
    model: Saved,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The page to write [FIT.report.html].")
    ] = None,
) -> None:
    """Write the HTML report of a saved fit."""
    with working():
        path = sbmlparam.report(model, output)
    typer.echo(f"Wrote {path}.")


@app.command(epilog="Example: sbmlparam export core.xml --condition acetate -o acetate.omex")
def export(
    model: Saved,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="Its ending chooses: .xml for SBML, .csv for the covariance, .omex for a COMBINE "
            "archive [FIT.omex].",
        ),
    ] = None,
    condition: Annotated[
        str | None, typer.Option(help="The condition; by default that of FIT.xml.")
    ] = None,
    prune: Prune = False,
    ids: Annotated[
        list[str] | None,
        typer.Option("--id", help="An id or pattern (KM_PFK_*) for the CSV; may be repeated."),
    ] = None,
    quantity: Annotated[
        list[str] | None, typer.Option(help="A quantity (km, flux) for the CSV; may be repeated.")
    ] = None,
    duration: Annotated[
        float, typer.Option(help="Of the archive's time course, in the model's unit of time.")
    ] = 600.0,
) -> None:
    """Write a condition's SBML, a covariance block or a COMBINE archive."""
    with working():
        path = sbmlparam.export(
            model,
            output,
            condition=condition,
            prune=prune,
            ids=ids or (),
            quantity=quantity or (),
            duration=duration,
        )
    typer.echo(f"Wrote {path}.")
