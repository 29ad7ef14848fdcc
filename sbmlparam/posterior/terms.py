"""The terms of the objective: residuals that are linear in z and in a few functions of z."""

import copy
import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask, Sparse, floats, from_rows, ints
from ..data.observations import Observation
from ..data.uncertainty import fitted_value
from ..kinetics.kernel import compiled, lean

# With s = offset + Σ coefficient · z:
MAGNITUDE = 0  # ln |s|
EFFICACY = 1  # ln(1 − exp(−|s|)): the share of a reaction's one-way flux that is net flux
TOTAL = 2  # ln Σ coefficient · exp(z)
# Errors are normal out to this many standard deviations; beyond, their tails fall as a power.
TAIL = 3.0


class Features(NamedTuple):
    kind: Ints
    start: Ints
    column: Ints
    coefficient: Floats
    offset: Floats


class Terms(NamedTuple):
    """Standardised residuals matrix · [z, features] − target."""

    matrix: Sparse
    target: Floats
    tail: Floats
    # What a negative residual is multiplied by: under 1, falling short is cheaper than exceeding.
    below: Floats

    def rows(self, keep: Mask) -> "Terms":
        return Terms(self.matrix[keep], self.target[keep], self.tail[keep], self.below[keep])


@dataclass
class Row:
    terms: Mapping[int, float]
    target: float
    sd: float
    tail: float = math.inf
    below: float = 1.0
    # The rows of a group also share one error, such as a bias that all conditions have.
    group: Hashable = None
    shared_sd: float = 0.0
    sources: list[Observation] = field(default_factory=list)

    @property
    def whole_sd(self) -> float:
        return math.hypot(self.sd, self.shared_sd)

    @property
    def measured(self) -> float:
        """The datum on its fitted scale; for proteins, the enzyme that they could make."""
        return (
            self.target if self.sources[0].quantity == "protein" else fitted_value(self.sources[0])
        )


class Rows:
    """Collects rows. A feature is addressed as a column after those of z."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.rows: list[Row] = []
        self._features: dict[tuple[int, tuple[tuple[int, float], ...], float], int] = {}

    def add(self, row: Row) -> None:
        self.rows.append(row)

    def feature(self, kind: int, terms: Mapping[int, float], offset: float = 0.0) -> int:
        key = kind, tuple(terms.items()), offset
        return self.size + self._features.setdefault(key, len(self._features))

    def total(self, terms: Mapping[int, float]) -> int:
        """The column of ln Σ coefficient · exp(z)."""
        return next(iter(terms)) if list(terms.values()) == [1.0] else self.feature(TOTAL, terms)

    def pool(self, places: Ints, pool: Floats, total: float = 0.0) -> dict[int, float]:
        """The terms of a moiety's log total or, with `total` on the lesser side, of a log ratio."""
        sides = {sign: sign * pool > 0 for sign in (1.0, -1.0) if (sign * pool > 0).any()}
        return {
            self.feature(
                TOTAL, dict(zip(places[s], np.abs(pool[s]))), max(0.0, -sign * total)
            ): sign
            for sign, s in sides.items()
        }

    @staticmethod
    def pool_value(pool: Floats, x: Floats) -> float:
        amounts = pool * np.exp(x).clip(1e-12)
        return math.log((amounts.clip(0).sum() or 1.0) / (-amounts.clip(max=0).sum() or 1.0))

    def features(self) -> Features:
        matrix = from_rows([dict(terms) for _, terms, _ in self._features], self.size)
        kinds, offsets = ([key[k] for key in self._features] for k in (0, 2))
        return Features(
            ints(kinds), ints(matrix.indptr), ints(matrix.indices), matrix.data, floats(offsets)
        )

    def matrix(self, rows: list[Row]) -> Sparse:
        return from_rows([row.terms for row in rows], self.size + len(self._features))

    def without_data(self) -> "Rows":
        priors = copy.copy(self)
        priors.rows = [row for row in self.rows if not row.sources]
        return priors

    def terms(self) -> Terms:
        """Independent residuals: a group becomes its mean, and the deviations from that mean."""
        groups = defaultdict(list)
        for k, row in enumerate(self.rows):
            groups[k if row.group is None else ("group", row.group)].append(k)
        mixes, belows = [], []
        tails: list[float] = []
        for members in groups.values():
            first = self.rows[members[0]]
            precision = {k: self.rows[k].sd ** -2 for k in members}
            total = sum(precision.values())
            sd = math.sqrt(1 / total + first.shared_sd**2)
            mixes.append({k: p / total / sd for k, p in precision.items()})
            belows.append(first.below)
            for k in members if len(members) > 1 else ():
                scale = precision[k] ** 0.5
                mixes.append({m: scale * ((m == k) - p / total) for m, p in precision.items()})
                belows.append(1.0)
            tails += [first.tail] * (len(mixes) - len(tails))
        mix = from_rows(mixes, len(self.rows))
        target = floats([row.target for row in self.rows])
        return Terms(mix @ self.matrix(self.rows), mix @ target, floats(tails), floats(belows))


@lean
def evaluate_features(features: Features, z: Floats, values: Floats, slopes: Floats) -> None:
    for f in range(len(features.kind)):
        kind, total = features.kind[f], features.offset[f]
        for k in range(features.start[f], features.start[f + 1]):
            entry = z[features.column[k]]
            slopes[k] = features.coefficient[k] * (np.exp(entry) if kind == TOTAL else 1.0)
            total += slopes[k] if kind == TOTAL else slopes[k] * entry
        if kind == EFFICACY:
            values[f] = np.log(-np.expm1(-abs(total)))
            outer = np.sign(total) / np.expm1(min(abs(total), 300.0))
        else:
            values[f], outer = np.log(abs(total)), 1.0 / total
        for k in range(features.start[f], features.start[f + 1]):
            slopes[k] *= outer


@lean
def _one_loss(residual: float, tail: float, below: float, convex: bool) -> tuple[float, float]:
    scale = below if residual < 0.0 else 1.0
    size = abs(residual) * scale
    if not size > tail:
        return 0.5 * size * size, scale * scale
    if convex:
        return tail * (size - 0.5 * tail), scale * scale * tail / size
    return tail * tail * (0.5 + np.log(size / tail)), (scale * tail / size) ** 2


@lean
def loss(residual: Floats, tail: Floats, below: Floats, convex: bool, weight: Floats) -> float:
    """−ln density; its gradient is weight · residual. `convex` gives Huber's tails instead."""
    total = 0.0
    for i in range(len(residual)):
        value, weight[i] = _one_loss(residual[i], tail[i], below[i], convex)
        total += value
    return total


@compiled
def losses(residuals: Floats, tail: Floats, below: Floats) -> Floats:
    """Each term of `loss`, for rows of residuals."""
    found = np.empty(residuals.shape)
    for k, i in np.ndindex(residuals.shape):
        found[k, i] = _one_loss(residuals[k, i], tail[i], below[i], False)[0]
    return found


def extend(features: Features, draws: Floats) -> Floats:
    """[z, features] for each row of `draws`."""
    values, slopes = np.zeros((len(draws), len(features.kind))), np.zeros(len(features.column))
    for z, own in zip(draws, values) if len(slopes) else ():
        evaluate_features(features, np.ascontiguousarray(z), own, slopes)
    return np.hstack([draws, values])
