"""check."""

from pathlib import Path
from typing import Annotated

import typer

import sbmlparam

from ..errors import InputError
from .app import Data, Model, app, pairs, working
from .fitting import Fresh, Law, OnlyCondition, ReplaceLaws, Roles, SettingsFile


@app.command(epilog="Example: sbmlparam check textbook --data fluxes.csv --data km.xlsx")
def check(
    model: Model,
    data: Data = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also list every problem in this CSV.")
    ] = None,
    template: Annotated[
        Path | None, typer.Option(help="Write an empty data table: .csv, .tsv or .xlsx.")
    ] = None,
    replace_laws: ReplaceLaws = False,
    only_condition: OnlyCondition = None,
    fresh: Fresh = False,
    settings: SettingsFile = None,
    role: Roles = None,
    law: Law = None,
) -> None:
    """List every problem of a model and its data, and what a fit would assume."""
    with working():
        findings = sbmlparam.check(
            model,
            data or (),
            output,
            template=template,
            replace_laws=replace_laws,
            only_condition=only_condition or (),
            fresh=fresh,
            settings=settings,
            roles=pairs("--role", role),
            law=law,
        )
    typer.echo(findings.summary)
    for path in filter(None, (output, template if findings.ok else None)):
        typer.echo(f"Wrote {path}.")
    if not findings.ok:
        raise typer.Exit(InputError.exit_status)
