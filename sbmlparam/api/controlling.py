"""control."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.control import Analysis, Control, main_fluxes, parameters_of
from ..analysis.courses import over_draws
from ..analysis.dynamics import is_stable, settle
from ..arrays import Floats, ints
from ..errors import JobError
from ..network.model import Network
from ..network.names import Names
from ..progress import stage
from ..steady.part import Part
from .arguments import PathName, at_least, fit_files, job, several, table_writer
from .opening import OpenFit, has_sidecar, open_kinetics, path_of

# The default number of draws, and that for more than _LARGE running reactions: the fewest that
# span a 95% interval.
_DRAWS, _FEW_DRAWS, _LARGE = 100, 40, 200


@job
def control(
    model: Any,
    output: PathName | None = None,
    *,
    flux: str | Sequence[str] = (),
    species: str | Sequence[str] = (),
    all_responses: bool = False,
    condition: str | None = None,
    draws: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Scaled elasticities, control and response coefficients, with 95% intervals over draws.

    `flux` and `species` choose the targets of the response coefficients. The table's `attrs` hold
    them as `chosen`, with `stable`, the number of `draws` and the share that `failed`.
    """
    at_least("draws", draws or None, 2)
    at_least("seed", seed, 0)
    at_least("workers", workers, 1)
    write = table_writer(output, fit_files(path_of(model)))
    with_draws = has_sidecar(path_of(model)) if draws is None else draws > 0
    opened = open_kinetics(model, condition, with_draws)
    laws, network = opened.laws, opened.kinetics.network
    reactions = [Names.of_reactions(network).require(name, "--flux") for name in several(flux)]
    members = [Names.of_species(network).require(name, "--species") for name in several(species)]
    stage("Computing the control coefficients")
    simulator, part = opened.kinetics.load(every_parameter=True)
    settle(simulator, part)
    chosen = _targets(network, part, Control(simulator, part).flux, reactions, members)
    everything = np.arange(len(part.reactions) + len(part.species))
    responding = everything if all_responses else ints(list(chosen))
    analysis = Analysis(simulator, part, parameters_of(simulator, laws), responding)
    centre, stable = analysis.coefficients(), is_stable(simulator, part)
    count, results, failed = 0, [], 0.0  # type: ignore[var-annotated]
    if with_draws:
        assert isinstance(opened, OpenFit)
        count = draws or (_FEW_DRAWS if len(part.reactions) > _LARGE else _DRAWS)
        task = replace(analysis, draws=opened.draws(count, seed, workers, scheduler))
        stage(f"Computing those of {count} draws")
        results, failed = over_draws(task, count, workers, scheduler)
    table = analysis.table(centre, results).assign(failed=failed if with_draws else np.nan)
    table.attrs = {"chosen": list(chosen.values()), "stable": stable, "draws": count}
    return write(table)


def _targets(
    network: Network, part: Part, flux: Floats, reactions: list[int], species: list[int]
) -> dict[int, tuple[str, str]]:
    """The kind and the label of each chosen target, by its place among all targets."""
    if not flux.any():
        raise JobError("the model is at equilibrium, where scaled coefficients are not defined")
    if not reactions and not species:
        reactions = part.reactions[main_fluxes(network, part, flux)].tolist()
    chosen = {}
    for j in reactions:
        label = network.label(network.reactions[j].id)
        if j not in part.reactions[flux != 0]:
            raise JobError(f"{label} carries no flux here, so its scaled control is not defined")
        chosen[int(np.searchsorted(part.reactions, j))] = "flux", label
    for i in species:
        label = network.label(network.species[i].id)
        if i not in part.species:
            raise JobError(f"{label} is fixed or untouched here, so no enzyme controls it")
        chosen[len(flux) + part.species.tolist().index(i)] = "concentration", label
    return chosen
