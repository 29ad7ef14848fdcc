"""The pointwise log likelihood, and measurements simulated from it."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, floats
from ..data.uncertainty import is_logarithmic
from .problem import Problem
from .terms import losses


class Pointwise(NamedTuple):
    """Arrays by draw and row of data. An error that rows share counts as each row's own."""

    names: list[str]
    observed: Floats
    log_likelihood: Floats
    predictive: Floats


def pointwise(problem: Problem, draws: Floats, rng: np.random.Generator) -> Pointwise:
    data, residual = problem.residuals(draws)
    tail, below = floats([row.tail for row in data]), floats([row.below for row in data])
    sd, measured = floats([row.whole_sd for row in data]), floats([row.measured for row in data])
    sources = [row.sources[0] for row in data]
    log = np.array([is_logarithmic(source) for source in sources], dtype=bool)
    cost = losses(np.ascontiguousarray(residual / sd), tail, below)
    area = floats([_area(*pair) for pair in zip(tail, below)])
    simulated = measured + residual + sd * rng.standard_normal(residual.shape)
    names = [" ".join(filter(None, (s.quantity, s.about, s.condition))) for s in sources]
    repeats = Counter(names)
    return Pointwise(
        [f"{name} #{k + 1}" if repeats[name] > 1 else name for k, name in enumerate(names)],
        np.where(log, np.exp(measured.clip(max=690)), measured),
        -cost - np.log(area * sd) - np.where(log, measured, 0.0),
        np.where(log, np.exp(simulated.clip(max=690)), simulated),
    )


def _area(tail: float, below: float) -> float:
    """The integral of exp(−loss) over the standardised residual."""
    core = math.sqrt(math.pi / 2) * math.erf(tail / math.sqrt(2))
    beyond = tail * math.exp(-(tail**2) / 2) / (tail**2 - 1) if tail < math.inf else 0.0
    return (core + beyond) * (1 + 1 / below)
