"""What OUT.draws.nc holds for the fit of a network."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ..analysis.experiments import Tested
from ..arrays import Floats
from ..kinetics.kernel import FACTORS
from ..posterior.likelihood import pointwise
from ..posterior.posterior import HIDDEN, Posterior
from ..posterior.problem import Problem
from ..steady.batch import flux_control, rate_factors
from .draws import by_quantity, netcdf, statistics, variable

if TYPE_CHECKING:
    from ..posterior.sampler import Chains

# Beyond this many numbers, control coefficients are kept for the largest flux only.
_MOST_NUMBERS = 2 * 10**7


def draws_file(
    problem: Problem,
    posterior: Posterior,
    chains: "Chains | None",
    tested: Tested | None,
    seed: int,
) -> bytes:
    """OUT.draws.nc. An ensemble is one chain."""
    draws, labels = posterior.draws, posterior.labels
    assert draws is not None
    count = 1 if chains is None else len(chains.positions)

    def chained(values: Floats) -> Floats:
        return values.reshape(count, -1, *values.shape[1:])

    values = posterior.readout(draws)
    sampled = np.zeros(len(labels), dtype=bool)
    sampled[: problem.size] = problem.parameters
    varies = np.ptp(values, axis=0) > 0
    derived = varies & ~sampled & ~labels.quantity.isin(HIDDEN).to_numpy()
    groups = {
        name: by_quantity(labels[own], chained(values[:, own]))
        for name, own in (("posterior", sampled & varies), ("derived", derived))
        if own.any()
    }
    data = pointwise(problem, draws, np.random.default_rng(seed))
    if data.names:
        groups["log_likelihood"] = variable("data", chained(data.log_likelihood), row=data.names)
        groups["posterior_predictive"] = variable("data", chained(data.predictive), row=data.names)
        groups["observed_data"] = xr.Dataset({"data": ("row", data.observed)}, {"row": data.names})
    if chains is not None:
        groups["sample_stats"] = statistics(chains.statistics)
        groups |= _kinetics(problem, draws, chained)
    if tested is not None:
        groups["predictions"] = by_quantity(tested.labels, chained(tested.values))
    return netcdf(groups)


def _kinetics(problem: Problem, draws: Floats, chained: Any) -> dict[str, xr.Dataset]:
    """The factors of each rate law, and the flux control coefficients."""
    laws, network, engine = problem.laws, problem.laws.network, problem.kernel_engine
    edges, factors, pairs, control = [], [], [], []
    whole = (
        len(draws) * sum(len(c.part.reactions) ** 2 for c in problem.conditions) < _MOST_NUMBERS / 2
    )
    for c, condition in enumerate(problem.conditions):
        own = [laws.edges[e] for e in condition.edges]
        names = [(e.enzyme, network.label(network.reactions[e.reaction].id)) for e in own]
        keep = [k for k, edge in enumerate(own) if edge.kcat is not None]
        solo = network.maud is None
        edges += [f"{names[k][1] if solo else '_'.join(names[k])}@{condition.name}" for k in keep]
        found = rate_factors(engine, draws, c)[:, keep]
        turnover = (
            draws[:, [own[k].kcat for k in keep]] + draws[:, laws.levels(condition.edges[keep], c)]
        )
        # Without enzyme, turnover and regulation, the forward rate is the saturation.
        found[..., 0] /= np.exp(turnover) * found[..., 3:].prod(axis=-1).clip(1e-300)
        factors.append(found)
        reactions = [network.label(network.reactions[j].id) for j in condition.part.reactions]
        size = np.abs(draws[:, condition.fluxes(laws)]).mean(axis=0)
        main = network.biomass if network.biomass in condition.part.reactions else None
        chosen = size == size.max() if main is None else condition.part.reactions == main
        targets = (size > 1e-12) & (whole | chosen)
        regulated, rows = problem.regulated(draws, c)
        control.append(flux_control(regulated.engine, rows, 0, targets).reshape(len(draws), -1))
        pairs += [
            (a, b, condition.name) for a, t in zip(reactions, targets) if t for b in reactions
        ]
    values = np.concatenate(factors, axis=1)
    kinds = ("saturation", *FACTORS[1:])
    table = pd.DataFrame(pairs, columns=["flux", "reaction", "condition"])
    coefficients = variable(
        "flux_control",
        chained(np.hstack(control).astype(np.float32)),
        pair=[f"{a} by {b}@{name}" for a, b, name in pairs],
    )
    return {
        "rate_factors": xr.merge(
            variable(name, chained(values[..., k]), edge=edges) for k, name in enumerate(kinds)
        ),
        "control": coefficients.assign_coords({k: ("pair", table[k].to_numpy()) for k in table}),
    }
