"""The modes of a mechanism's posterior, and one target for NUTS that covers them all.

Data often allow different steps to be the slow one. Each answer is a mode, and a chain would stay
in the first that it met.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ..arrays import Floats, Ints, floats, ints
from ..errors import JobError
from . import kernel
from .density import Density

_STARTS = 48
# No direction is taken to be wider than this before it has been sampled.
_WIDEST = 3.0
# Modes are sampled if they are this many sds apart, and within this log mass of the heaviest.
_APART, _LIGHTEST, _MOST_MODES = 3.0, 7.0, 4


class Mode(NamedTuple):
    """Near it, c = centre + whitening · u with u standard normal."""

    centre: Floats
    whitening: Floats
    # Laplace's estimate, up to a constant.
    log_mass: float

    def distance(self, other: "Mode") -> float:
        return float(np.linalg.norm(np.linalg.solve(self.whitening, other.centre - self.centre)))


def find_modes(density: Density, seed: int) -> list[Mode]:
    """Climb from scattered points, and then from points around the best so far."""
    rng, found = np.random.default_rng(seed), list[Mode]()
    start = density.chart.locate(density.chart.axes[-1:])[0]
    # Far from the data, a normal error is a wall on one side and a plateau on the other. So the
    # first climb has log-normal errors: wide ones, the stated ones, or ones that swamp the prior.
    value, error, log = density.measured.T
    positive = np.where(value > 0, value, error / 2)
    logs, relative = np.where(log, value, np.log(positive)), np.where(log, error, error / positive)
    rough = [
        replace(density, measured=np.column_stack([logs, errors, np.ones(len(logs))]))
        for errors in (relative.clip(0.1), relative.clip(0.003), (relative / 5).clip(0.003, 0.3))
    ]
    for k in range(_STARTS):
        if found and k >= _STARTS // 2:
            start = max(found, key=lambda mode: mode.log_mass).centre
        c = start + rng.choice([2.0, 4.0]) * rng.standard_normal(len(start))
        found += climb(density, _ascend(rough[k % 3], c, np.eye(len(c))))
    if not found:
        raise JobError("no rate constants come near these data; check the values and their units")
    return distinct(found)


def climb(density: Density, c: Floats) -> list[Mode]:
    """The mode above c, if c is possible at all."""
    for _ in range(2):
        c = _ascend(density, c, _whitening(density, c))
    whitening = _whitening(density, c)
    log_mass = density(c)[0] + np.linalg.slogdet(whitening)[1]
    return [Mode(c, whitening, log_mass)] if np.isfinite(log_mass) else []


def distinct(modes: Sequence[Mode]) -> list[Mode]:
    """Those that matter, the heaviest first."""
    kept: list[Mode] = []
    for mode in sorted(modes, key=lambda mode: -mode.log_mass):
        if all(
            other.distance(mode) > _APART and mode.log_mass > other.log_mass - _LIGHTEST
            for other in kept
        ):
            kept.append(mode)
    return kept[:_MOST_MODES]


def _ascend(density: Density, c: Floats, whitening: Floats) -> Floats:
    def loss(u: Floats) -> tuple[float, Floats]:
        value, gradient = density(c + whitening @ u)
        return -value, -gradient @ whitening

    with np.errstate(all="ignore"):
        found = minimize(loss, 0 * c, jac=True, method="BFGS", options={"gtol": 1e-2})
    return c + whitening @ found.x


def _whitening(density: Density, c: Floats) -> Floats:
    curvature = floats([density(c - h)[1] - density(c + h)[1] for h in 1e-5 * np.eye(len(c))])
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 4e-5)
    return vectors / np.sqrt(np.abs(values).clip(_WIDEST**-2))


class Overlay:
    """The posterior is cut softly into one piece for each mode, and the pieces are whitened and
    added. A draw from that sum goes back to a piece in proportion to its density, which is exact.
    """

    def __init__(self, density: Density, modes: Sequence[Mode], seed: int) -> None:
        self.density, self.modes, self.seed = density, list(modes), seed
        self.centres, self.whitenings, masses = map(floats, zip(*modes))
        self.dimension = self.centres.shape[1]
        volumes = floats(np.linalg.slogdet(self.whitenings)[1])
        inverses = np.linalg.inv(self.whitenings)
        self._shapes = self.centres, self.whitenings, inverses, volumes, masses - volumes

    def _function(self, parts: Floats, u: Floats) -> tuple[float, Floats]:
        return kernel.log_overlay(u, parts, self._shapes, *self.density.arguments)

    def chain(self) -> Callable[[Floats], tuple[float, Floats]]:
        return partial(self._function, np.empty(len(self.modes)))

    def parameters(self, u: Floats) -> Floats:
        return self.density.chart.place(self.unfold(u)[0])

    def unfold(self, u: Floats) -> tuple[Floats, Ints]:
        """For rows of u, the points of the chart and their modes."""
        chances = np.ones((len(u), len(self.modes)))
        for parts, row in zip(chances, u) if len(self.modes) > 1 else ():
            self._function(parts, np.array(row))
        luck = np.random.default_rng(self.seed).random((len(u), 1))
        chosen = ints((chances.cumsum(axis=1)[:, :-1] < luck).sum(axis=1))
        c = np.empty(u.shape)
        for m, mode in enumerate(self.modes):
            c[chosen == m] = mode.centre + u[chosen == m] @ mode.whitening.T
        return c, chosen

    def reshaped(self, u: Floats) -> "Overlay":
        """With each mode whitened by its draws among u, which weigh more the more there are."""
        chosen, modes = self.unfold(u)[1], []
        for m, mode in enumerate(self.modes):
            own = u[chosen == m]
            own = own - own.mean(axis=0) if len(own) else own
            weight = self.dimension
            covariance = (own.T @ own + weight * np.eye(weight)) / (len(own) + weight)
            modes.append(mode._replace(whitening=mode.whitening @ np.linalg.cholesky(covariance)))
        return Overlay(self.density, modes, self.seed)
