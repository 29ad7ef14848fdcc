"""NUTS on a mechanism: find the mode, learn the shape from a short run, and sample."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..errors import JobError
from ..posterior.sampler import Chains, run_chains, sample
from ..progress import stage
from .density import Density, Mode, find_modes
from .priors import Prior
from .scheme import Scheme

# By default a chain has this many draws, or fewer where they would need too many gradients.
MOST_DRAWS, LEAST_DRAWS, _GRADIENTS = 10_000, 2000, 120_000
DRAW_LIMIT, _PILOT = 250_000, 250
# Hard limits make NUTS diverge. It samples with soft ones, and draws beyond a limit are dropped,
# which leaves a Markov chain of the exact posterior. They harden until enough draws are left.
_SOFTNESS, _LEAST_WITHIN = (0.3, 0.05, 0.01, 0.002), 0.3


class Sample(NamedTuple):
    chains: Chains
    density: Density
    # Log parameters under the soft limits, by row.
    unlimited: Floats
    modes: list[Mode]


def draw(
    scheme: Scheme, data: pd.DataFrame, prior: Prior, seed: int, draws: int | None = None
) -> Sample:
    stage("Searching for the mode")
    for softness in _SOFTNESS:
        modes = find_modes(scheme, data, prior, softness, seed)
        density = modes[0].density
        pilot = run_chains(density, seed, _PILOT, _PILOT, 0.9, workers=1)
        if (within := prior.within_limits(pilot.parameters).mean()) >= _LEAST_WITHIN:
            break
    else:
        raise JobError(
            "the data ask for rate constants beyond the limits of the priors; check the units, "
            "or use --priors lognormal"
        )
    u = pilot.positions.reshape(-1, density.dimension)
    shape = np.linalg.cholesky(np.cov(u, rowvar=False) + 1e-3 * np.eye(density.dimension))
    density = replace(density, whitening=density.whitening @ shape)
    affordable = _GRADIENTS / pilot.statistics["n_steps"].mean()
    wanted = draws or int(np.clip(round(affordable, -3), LEAST_DRAWS, MOST_DRAWS))
    # A margin for the draws that will be dropped.
    count = math.ceil(wanted * (1.02 + 0.3 * (1 - within)) / within)
    accept = 0.95 if pilot.divergences else 0.85
    # One thread, since a gradient takes less time than handing over Python's lock does.
    chains = sample(density, seed, count if draws else None, count, accept=accept, workers=1)

    valid = prior.within_limits(chains.parameters)
    length = min(valid.sum(axis=1).min(), wanted * valid.shape[1] // count)
    kept = chains.keeping(np.stack([np.flatnonzero(chain)[:length] for chain in valid]))
    if not kept.converged:
        raise JobError(f"the sampler did not converge: {kept.account}. Ask for more --draws.")
    return Sample(kept, density, chains.parameters.reshape(-1, density.dimension), modes)
