"""steady_state and simulate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..analysis import dynamics
from ..analysis.courses import Course, over_draws
from ..analysis.steps import plan_steps
from ..arrays import Floats, Ints, floats, ints
from ..errors import InputError
from ..network.model import Network
from ..network.names import Names, plain_id
from ..output.files import check_outputs, write_files
from ..output.tables import to_csv
from ..posterior.posterior import interval_of
from ..progress import stage
from .arguments import PathName, at_least, choose, fit_files, job, several, table_writer
from .opening import OpenFit, open_kinetics, path_of

# Draws × time points × outputs, which are all held in memory.
_MOST_VALUES = 10**8


@job
def steady_state(
    model: Any, output: PathName | None = None, *, condition: str | None = None
) -> pd.DataFrame:
    """The concentrations, fluxes and growth rate that libRoadRunner finds for a kinetic model.

    The column `stable` says whether the state is.
    """
    write = table_writer(output, fit_files(path_of(model)))
    kinetics = open_kinetics(model, condition, draws=False).kinetics
    stage("Solving the steady state")
    table, stable = dynamics.steady_state(kinetics)
    return write(table.assign(stable=stable))


@job
def simulate(
    model: Any,
    output: PathName | None = None,
    *,
    duration: float = 600.0,
    points: int = 101,
    scale: Mapping[str, Any] | None = None,
    set: Mapping[str, Any] | None = None,
    at: float = 0.0,
    select: str | Sequence[str] = (),
    condition: str | None = None,
    draws: int = 0,
    seed: int = 0,
    plot: PathName | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """A time course by libRoadRunner: a row for each time, and a column for each output.

    Draws add the columns `ID:lower` and `ID:upper`, a 95% band, and `draws:failed`, the share of
    the draws that could not be integrated.
    """
    at_least("duration", duration, 1e-12)
    at_least("points", points, 2)
    at_least("at", at, 0)
    at_least("draws", draws or None, 2)
    at_least("seed", seed, 0)
    at_least("workers", workers, 1)
    if at and not (scale or set):
        raise InputError("--at is the time of a step; give the step with --scale or --set")
    paths = [Path(path) for path in (output, plot) if path is not None]
    check_outputs(paths, fit_files(path_of(model)))
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(f"{plot} cannot be both the table and the plot")
    if plot is not None:
        choose("kind of plot", Path(plot).suffix.lower(), (".png", ".svg", ".pdf"))
    opened = open_kinetics(model, condition, bool(draws), events=True)
    kinetics = opened.kinetics
    outputs = kinetics.outputs
    columns = _columns(kinetics.network, outputs, several(select))
    if max(draws, 1) * points * len(columns) > _MOST_VALUES:
        raise InputError(
            f"draws × points × outputs is more than {_MOST_VALUES:,}; ask for fewer, or --select"
        )
    steps = []
    if scale or set:
        steps = plan_steps(kinetics, opened.laws, scale or {}, set or {}, at, duration)
    stage("Simulating")
    times = np.linspace(0, duration, points)
    for step in steps:
        # Rounding must not decide on which side of a step a row falls.
        times[np.isclose(times, step.time, rtol=1e-12, atol=0)] = step.time
    course = Course.of(kinetics, times, steps, columns)
    values, band, failed = course.run(kinetics.start), None, 0.0
    if draws:
        assert isinstance(opened, OpenFit)
        course = replace(course, draws=opened.draws(draws, seed, workers, scheduler))
        stage(f"Simulating {draws} draws")
        results, failed = over_draws(course, draws, workers, scheduler)
        band = interval_of(floats(results))
    outputs = outputs.iloc[columns]
    table = _table(times, list(outputs.id), values, band, failed)
    files: dict[Path, bytes | None] = {Path(output): to_csv(table)} if output is not None else {}
    if plot is not None:
        from ..output.course_plots import course_figure, image

        marks = [step.time for step in steps]
        figure = course_figure(times, outputs, values, band, failed, marks, bool(select))
        files[Path(plot)] = image(figure, Path(plot).suffix)
    if files:
        write_files(files)
    return table


def _columns(network: Network, outputs: pd.DataFrame, select: Sequence[str]) -> Ints:
    """Each name is an id, or a whole quantity."""
    species, reactions = Names.of_species(network), Names.of_reactions(network)
    kinds = (species, 0), (reactions, len(network.species))
    chosen: list[int] = []
    for name in select:
        whole = np.flatnonzero(outputs.id == name).tolist()
        whole = whole or np.flatnonzero(outputs.quantity == name).tolist()
        found = [(names, first) for names, first in kinds if names.find(name)]
        # `PPA` is a reaction, though it also fits the species `ppa` loosely.
        found.sort(key=lambda kind: name not in map(plain_id, kind[0].labels))
        if not whole and not found:
            raise InputError(
                f"--select: the model has no species or reaction {name} "
                f"(nearest: {species.nearest(name)}, {reactions.nearest(name)})"
            )
        chosen += whole or [found[0][1] + found[0][0].require(name, "--select")]
    return ints(list(dict.fromkeys(chosen))) if select else np.arange(len(outputs))


def _table(
    times: Floats, ids: list[str], values: Floats, band: Floats | None, failed: float
) -> pd.DataFrame:
    if band is not None:
        values = np.stack([values, *band], axis=-1).reshape(len(times), -1)
        values = np.column_stack([values, np.full(len(times), failed)])
        ids = [name + end for name in ids for end in ("", ":lower", ":upper")] + ["draws:failed"]
    return pd.DataFrame(np.column_stack([times, values]), columns=["time", *ids])
