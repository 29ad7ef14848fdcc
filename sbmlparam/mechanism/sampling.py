"""NUTS on a mechanism: find the modes, learn their shapes from a short run, and sample."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Floats, ints
from ..errors import JobError
from ..posterior.sampler import Chains, run_chains, sample
from ..progress import stage
from .density import Density, density_of
from .modes import Overlay, climb, distinct, find_modes
from .priors import Prior
from .scheme import Scheme

# By default a chain has the most draws, or fewer where they would need too many gradients.
MOST_DRAWS, LEAST_DRAWS, _GRADIENTS = 8000, 1000, 100_000
DRAW_LIMIT, _PILOT = 250_000, 200
# Hard limits make NUTS diverge. It samples with soft ones, and draws beyond a limit are dropped,
# which leaves a Markov chain of the exact posterior. They harden until enough draws are left.
_SOFTNESS, _LEAST_WITHIN = (0.3, 0.05, 0.01, 0.002), 0.3


class Sample(NamedTuple):
    chains: Chains
    density: Density
    # Log parameters under the soft limits, by row.
    unlimited: Floats
    # The share of the draws that each mode has.
    shares: list[float]


def draw(
    scheme: Scheme, data: pd.DataFrame, prior: Prior, seed: int, draws: int | None = None
) -> Sample:
    stage("Searching for modes")
    for softness in _SOFTNESS:
        target, pilot = _explore(density_of(scheme, data, prior, softness), seed)
        if (within := prior.within_limits(pilot.parameters).mean()) >= _LEAST_WITHIN:
            break
    else:
        raise JobError(
            "the data ask for rate constants beyond the limits of the priors; check the units, "
            "or use --priors lognormal"
        )
    target = target.reshaped(pilot.positions.reshape(-1, target.dimension))
    affordable = _GRADIENTS / pilot.statistics["n_steps"].mean()
    wanted = draws or int(np.clip(round(affordable, -3), LEAST_DRAWS, MOST_DRAWS))
    # With a margin for the draws that will be dropped.
    count = math.ceil(max(wanted, LEAST_DRAWS) * (1.02 + 0.3 * (1 - within)) / within)
    accept = 0.95 if pilot.divergences else 0.85
    # One thread, since a gradient takes less time than handing over Python's lock does.
    chains = sample(target, seed, None, count, accept=accept, workers=1)

    valid = prior.within_limits(chains.parameters)
    if not (length := valid.sum(axis=1).min()) >= 0.1 * valid.shape[1]:
        raise JobError("the chains left the limits of the priors; use --priors lognormal")
    # A run that had to be longer than was asked for is thinned.
    spaced = ints(np.linspace(0, length - 1, min(wanted, length)))
    kept = np.stack([np.flatnonzero(chain)[spaced] for chain in valid])
    chosen = target.unfold(chains.positions.reshape(-1, target.dimension))[1][valid.ravel()]
    return Sample(
        chains.keeping(kept),
        target.density,
        chains.parameters.reshape(-1, target.dimension),
        (np.bincount(chosen) / len(chosen)).tolist(),
    )


def _explore(density: Density, seed: int) -> tuple[Overlay, Chains]:
    """A short run, and another if its chains have found modes that the search missed."""
    target = Overlay(density, find_modes(density, seed), seed)
    pilot = run_chains(target, seed, _PILOT, _PILOT, 0.9, workers=1)
    ends = target.unfold(pilot.positions[:, -1])[0]
    modes = distinct([*target.modes, *(mode for c in ends for mode in climb(density, c))])
    if all(min(old.distance(mode) for old in target.modes) < 1 for mode in modes):
        return target, pilot
    target = Overlay(density, modes, seed)
    return target, run_chains(target, seed, _PILOT, _PILOT, 0.9, workers=1)
