"""steady-state and simulate."""

from typing import Annotated

import typer

import sbmlparam

from .app import Saved, TableOutput, app, show, working


@app.command("steady-state", epilog="Example: sbmlparam steady-state core.xml -o state.csv")
def steady_state(model: Saved, output: TableOutput = None) -> None:
    """Solve the steady state with libRoadRunner."""
    with working():
        table = sbmlparam.steady_state(model, output)
    show(table, output)


@app.command(epilog="Example: sbmlparam simulate core.xml --duration 60 -o course.csv")
def simulate(
    model: Saved,
    output: TableOutput = None,
    duration: Annotated[float, typer.Option(help="In seconds.")] = 600.0,
    points: Annotated[int, typer.Option(help="The number of time points.")] = 101,
) -> None:
    """Simulate a time course with libRoadRunner."""
    with working():
        table = sbmlparam.simulate(model, output, duration=duration, points=points)
    show(table, output)
