"""figures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.courses import Course, over_draws
from ..analysis.dynamics import Kinetics
from ..analysis.stages import measured, meet_data, stages_of
from ..analysis.steps import plan_steps
from ..arrays import Floats
from ..data.table import Table
from ..errors import InputError, JobError, listing
from ..inputs import read_inputs
from ..network.sources import Source
from ..output import stage_plots
from ..output.course_plots import image
from ..output.files import check_outputs, write_files
from ..output.sbml import KineticModel
from ..posterior.laplace import laplace
from ..posterior.problem import Problem
from ..posterior.readout import posterior_of
from ..progress import stage
from .arguments import PathName, at_least, job, open_source, paths_among, several
from .opening import draws_of

# Every constant gets a mark of its own.
_MOST_CONSTANTS = 200


@job
def figures(
    model: Any,
    data: Table | Sequence[Table] = (),
    output: PathName = "figures",
    *,
    truth: Table | None = None,
    duration: float = 600.0,
    scale: Mapping[str, Any] | None = None,
    set: Mapping[str, Any] | None = None,
    at: float = 0.0,
    draws: int = 100,
    seed: int = 0,
) -> pd.DataFrame:
    """Fit a pathway, and draw what each step gains: figures 4 to 6 of the 2006 paper.

    Returns, for the prior and each posterior, the log density at the true constants, the share of
    the time courses that failed, and each species' standard deviation in mM, averaged over time.
    """
    at_least("duration", duration, 1e-12)
    at_least("at", at, 0)
    at_least("draws", draws, 2)
    at_least("seed", seed, 0)
    source, folder = open_source(model), Path(output)
    if truth is None and source.data:
        truth = source.data[0].with_name("truth.csv")
    data, paths = several(data) or source.data, [folder / f"figure{k}.png" for k in (4, 5, 6)]
    if folder.is_dir():
        check_outputs(paths, paths_among([*data, truth, source.path]))
    elif folder.exists() or not folder.parent.is_dir():
        raise InputError(f"{folder} cannot be made as a folder")
    spare = replace(source, document=source.document.clone())
    inputs = read_inputs(source, data)
    network, laws = inputs.network, inputs.laws
    plain = all(r.law == "convenience" for r in network.reactions) and not network.has_objective
    if not plain or inputs.inherits or len(laws.constants) > _MOST_CONSTANTS:
        raise InputError(
            f"{source.origin}: these figures are for a pathway between fixed species, with "
            f"convenience kinetics, its own priors and at most {_MOST_CONSTANTS} constants; the "
            "report of a fit compares prior and posterior for any model"
        )
    problem = inputs.problem()
    true = None if truth is None else _true_values(spare, truth, problem)
    posterior = posterior_of(problem, laplace(problem), inputs.settings.flux_unit)
    stages, condition = stages_of(problem, posterior), problem.conditions[0]

    stage("Simulating the draws")
    kinetic = KineticModel(source.document, laws, inputs.record(), for_engine=True)
    start = laws.one_condition(posterior.state if true is None else true, 0)
    kinetic.set(start, condition.temperature, condition.name)
    kinetics = Kinetics(kinetic.document, network)
    steps = plan_steps(kinetics, laws, scale or {}, set or {}, at, duration)
    times, species = np.linspace(0, duration, 121), np.sort(condition.part.species)
    course = Course.of(kinetics, times, steps, species)
    reference = None if true is None else course.run(kinetics.start)
    bands, rows = {}, {}
    for number, one in enumerate(stages):
        drawn = laws.one_condition(one.draw(draws, np.random.default_rng([seed, number])), 0)
        # As in the paper, every course starts from the same state.
        drawn[:, condition.species(laws)] = start[condition.species(laws)]
        task = replace(course, draws=draws_of(kinetic, drawn, condition.temperature))
        results, failed = over_draws(task, draws, 1, None)
        band = np.array([np.mean(results, axis=0), np.std(results, axis=0, ddof=1)])
        bands[f"{one.name} ({failed:.0%} failed)" if failed else one.name] = band
        density = np.nan if true is None else one.log_density(true)
        rows[one.name] = density, failed, *band[1].mean(axis=0)

    stage("Drawing the figures")
    names = [s.name or network.label(s.id) for s in (network.species[i] for i in species)]
    drawings = (
        stage_plots.marginals(stages, measured(problem, stages[0].coordinates), true),
        stage_plots.spectra(stages),
        stage_plots.bands(names, times, bands, reference, [step.time for step in steps]),
    )
    images = {path: image(drawing, ".png") for path, drawing in zip(paths, drawings)}
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise JobError(f"cannot make {folder}: {error.strerror}") from error
    write_files(images)
    columns = ["log_density", "failed", *(f"sd:{network.species[i].id}" for i in species)]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)


def _true_values(source: Source, truth: Table, problem: Problem) -> Floats:
    """A z of `problem` whose constants and first condition are the true ones."""
    exact = read_inputs(source, [truth], fresh=True).problem()
    laws, where = exact.laws, truth if isinstance(truth, str | Path) else "the truth"
    if (laws.constants, laws.state) != (problem.laws.constants, problem.laws.state):
        raise InputError(f"{where}: it must name the same regulators as the data")
    z, loose = meet_data(exact)
    if len(loose):
        names = listing([*laws.constants, *laws.state][k].id for k in loose)
        raise InputError(f"{where}: it leaves open the true value of {names}")
    return np.concatenate([z[: laws.size(1)], problem.prior.mean[laws.size(1) :]])
