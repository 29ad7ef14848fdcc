"""The posterior of a mechanism in the coordinates in which it is sampled."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Floats, floats
from . import kernel
from .priors import Prior
from .scheme import Formulas, Scheme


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
    """The log posterior in a chart."""

    chart: Chart
    # Value, error and whether both are of the logarithm.
    measured: Floats
    prior: Prior
    softness: float

    @cached_property
    def arguments(self) -> tuple[Any, ...]:
        chart, prior = self.chart, self.prior
        limits = prior.forms, prior.table, prior.beta, self.softness
        return chart.axes, chart.degree, *chart.formulas, self.measured, *limits

    def __call__(self, c: Floats) -> tuple[float, Floats]:
        return kernel.log_density(c, *self.arguments)

    def prior_slopes(self, x: Floats) -> Floats:
        return floats([kernel.log_prior(row, *self.arguments[-4:])[1] for row in x])


def density_of(scheme: Scheme, data: pd.DataFrame, prior: Prior, softness: float) -> Density:
    typical = data[data.value > 0].groupby("quantity").value.median()
    origin = np.zeros(len(scheme.parameters))
    origin[: len(scheme.rates)] = np.log(10 * typical.get("kcat", typical.get("kcat_reverse", 1)))
    value = np.where(data.log, np.log(data.value.where(data.log, 1.0)), data.value)
    measured = np.ascontiguousarray(np.column_stack([value, data.error, data.log]), dtype=float)
    return Density(chart_of(scheme, origin, list(data.quantity)), measured, prior, softness)
