"""The posterior of a mechanism as the sampler wants it, and the search for its modes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from ..arrays import Floats, floats
from ..errors import JobError
from . import kernel
from .priors import Prior
from .scheme import Formulas, Scheme

_STARTS = 12
# No direction is taken to be wider than this before it has been sampled.
_WIDEST = 3.0


class Chart(NamedTuple):
    """The coordinates that `kernel` describes."""

    axes: Floats
    # Of each term of 1/kcat and 1/kcat_reverse, in the tilt.
    degree: Floats
    formulas: Formulas

    def place(self, c: Floats) -> Floats:
        return kernel.place_rows(c, self.axes, self.degree, *self.formulas)

    def locate(self, x: Floats) -> Floats:
        """The inverse of `place`, for rows of x."""
        c = np.linalg.solve(self.axes[:-1].T, (x - self.axes[-1]).T).T.copy()
        c[:, : kernel.MOVES] = self.formulas.logs(x)[:, : kernel.MOVES]
        return c


def chart_of(scheme: Scheme, origin: Floats, measured: list[str]) -> Chart:
    """Points are reached from `origin`, so it should lie among them."""
    known, last = scheme.formulas, len(scheme.rates) - 1
    ratio = [*known["kcat"], *((terms, -power) for terms, power in known["kcat_reverse"])]
    formulas = Formulas.of(
        [ratio, *(known[name] for name in ["kcat", "km", "km_reverse", *measured])]
    )
    unit = np.eye(len(origin))
    moves = [unit[0:last:2].sum(axis=0), unit[: last + 1].sum(axis=0), -unit[0], -unit[last]]
    axes = np.vstack([*moves, np.delete(unit, [0, 1, 2, last], axis=0), origin])
    return Chart(axes, formulas.exponents[formulas.owner < 2] @ moves[0], formulas)


@dataclass(frozen=True)
class Density:
    """The log posterior at c = centre + whitening · u."""

    chart: Chart
    # Value, error and whether both are of the logarithm.
    measured: Floats
    prior: Prior
    softness: float
    centre: Floats
    whitening: Floats
    dimension: int

    def chain(self) -> Callable[[Floats], tuple[float, Floats]]:
        chart, prior = self.chart, self.prior
        return partial(
            kernel.log_density,
            *(self.centre, np.ascontiguousarray(self.whitening)),
            *(chart.axes, chart.degree, *chart.formulas, self.measured),
            *(prior.forms, prior.table, prior.beta, self.softness),
        )

    def parameters(self, u: Floats) -> Floats:
        return self.chart.place(self.centre + u @ self.whitening.T)

    def prior_slopes(self, x: Floats) -> Floats:
        arguments = self.prior.forms, self.prior.table, self.prior.beta, self.softness
        return floats([kernel.log_prior(row, *arguments)[1] for row in x])


def density_at(
    x: Floats, scheme: Scheme, data: pd.DataFrame, prior: Prior, softness: float
) -> Density:
    chart = chart_of(scheme, x, list(data.quantity))
    value = np.where(data.log, np.log(data.value.where(data.log, 1.0)), data.value)
    measured = np.ascontiguousarray(np.column_stack([value, data.error, data.log]), dtype=float)
    centre = chart.locate(x[None])[0]
    return Density(chart, measured, prior, softness, centre, np.eye(len(x)), len(x))


class Mode(NamedTuple):
    # Centred on the mode, and whitened by the curvature there.
    density: Density
    # Laplace's estimate, up to a constant.
    log_mass: float


def find_modes(
    scheme: Scheme, data: pd.DataFrame, prior: Prior, softness: float, seed: int
) -> list[Mode]:
    """The distinct modes that climbs from scattered points reach, the heaviest first."""
    typical = data[data.value > 0].groupby("quantity").value.median()
    origin = np.zeros(len(scheme.parameters))
    origin[: len(scheme.rates)] = np.log(10 * typical.get("kcat", typical.get("kcat_reverse", 1)))
    exact = density_at(origin, scheme, data, prior, softness)
    # Far from the data, a normal error is a wall on one side and a plateau on the other.
    rough = data.assign(value=data.value.where(data.value > 0, data.error / 2), log=True)
    rough["error"] = data.error.where(data.log, data.error / rough.value).clip(lower=0.1)
    smooth = density_at(origin, scheme, rough, prior, softness)
    rng, modes = np.random.default_rng(seed), list[Mode]()
    for _ in range(_STARTS):
        start = exact.centre + 2.5 * rng.standard_normal(exact.dimension)
        density = _climb(replace(smooth, centre=start))
        for _ in range(2):
            density = _climb(_whitened(replace(density, measured=exact.measured)))
        height = density.chain()(0 * start)[0]
        if np.isfinite(height) and all(distance(m.density, density.centre) > 0.5 for m in modes):
            density = _whitened(density)
            modes.append(Mode(density, height + np.linalg.slogdet(density.whitening)[1]))
    if not modes:
        raise JobError("no rate constants come near these data; check the values and their units")
    return sorted(modes, key=lambda mode: -mode.log_mass)


def distance(density: Density, c: Floats) -> float:
    """From the centre to the nearest of the points c, in whitened units."""
    u = np.linalg.solve(density.whitening, np.atleast_2d(c - density.centre).T)
    return float(np.linalg.norm(u, axis=0).min())


def _climb(density: Density) -> Density:
    function = density.chain()

    def loss(u: Floats) -> tuple[float, Floats]:
        value, gradient = function(u)
        return -value, -gradient

    with np.errstate(all="ignore"):
        start = np.zeros(density.dimension)
        found = minimize(loss, start, jac=True, method="BFGS", options={"gtol": 1e-2})
    return replace(density, centre=density.centre + density.whitening @ found.x)


def _whitened(density: Density) -> Density:
    unit = np.eye(density.dimension)
    function = replace(density, whitening=unit).chain()
    curvature = floats([function(-1e-5 * e)[1] - function(1e-5 * e)[1] for e in unit]) / 2e-5
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
    return replace(density, whitening=vectors / np.sqrt(np.abs(values).clip(_WIDEST**-2)))
