"""Half of equation 9: the negative log posterior as a function of z."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, Sparse, floats, ints, scale_rows
from ..kinetics.kernel import lean
from .balancing import Gaussian
from .terms import EFFICACY, Features, Terms, evaluate_features, loss


class Csr(NamedTuple):
    start: Ints
    column: Ints
    value: Floats


def csr(matrix: Sparse | Floats) -> Csr:
    matrix = sparse.csr_array(matrix)
    return Csr(ints(matrix.indptr), ints(matrix.indices), floats(matrix.data))


@lean
def add_product(matrix: Csr, vector: Floats, out: Floats) -> None:
    for i in range(len(matrix.start) - 1):
        for k in range(matrix.start[i], matrix.start[i + 1]):
            out[i] += matrix.value[k] * vector[matrix.column[k]]


@lean
def add_transposed(matrix: Csr, vector: Floats, out: Floats) -> None:
    for i in range(len(matrix.start) - 1):
        for k in range(matrix.start[i], matrix.start[i + 1]):
            out[matrix.column[k]] += matrix.value[k] * vector[i]


class Compiled(NamedTuple):
    mean: Floats
    precision: Csr
    matrix: Csr
    target: Floats
    tail: Floats
    below: Floats
    features: Features
    convex: bool


class Scratch(NamedTuple):
    """What one evaluation leaves behind. `outer` is the terms' gradient in [z, features]."""

    extended: Floats
    outer: Floats
    slopes: Floats
    residual: Floats
    weight: Floats


@lean
def objective_gradient(objective: Compiled, z: Floats, scratch: Scratch, gradient: Floats) -> float:
    extended, outer, slopes, residual, weight = scratch
    n, features = len(z), objective.features
    for i in range(n):
        extended[i], outer[i], gradient[i] = z[i], z[i] - objective.mean[i], 0.0
    add_product(objective.precision, outer, gradient)
    value = 0.0
    for i in range(n):
        value += 0.5 * outer[i] * gradient[i]
    evaluate_features(features, z, extended[n:], slopes)
    for i in range(len(residual)):
        residual[i] = -objective.target[i]
    add_product(objective.matrix, extended, residual)
    value += loss(residual, objective.tail, objective.below, objective.convex, weight)
    for i in range(len(outer)):
        outer[i] = 0.0
    matrix = objective.matrix
    for i in range(len(residual)):
        for k in range(matrix.start[i], matrix.start[i + 1]):
            outer[matrix.column[k]] += matrix.value[k] * weight[i] * residual[i]
    for i in range(n):
        gradient[i] += outer[i]
    add_transposed(Csr(features.start, features.column, slopes), outer[n:], gradient)
    return value


class Linearised(NamedTuple):
    value: float
    gradient: Floats
    # The Gauss-Newton Hessian is the Gaussian's precision plus rowsᵀ · rows.
    rows: Sparse
    # More rows: the curvature of the barrier at zero driving force, which Gauss-Newton misses.
    barrier: Sparse | None


@dataclass(frozen=True)
class Objective:
    gaussian: Gaussian
    terms: Terms
    features: Features
    convex: bool = False

    @cached_property
    def compiled(self) -> Compiled:
        matrix, target, tail, below = self.terms
        return Compiled(
            self.gaussian.mean,
            csr(self.gaussian.precision),
            csr(matrix),
            floats(target),
            floats(tail),
            floats(below),
            self.features,
            self.convex,
        )

    def scratch(self) -> Scratch:
        rows, columns = self.terms.matrix.shape
        return Scratch(*map(np.zeros, (columns, columns, len(self.features.column), rows, rows)))

    def evaluate(self, z: Floats) -> tuple[float, Floats, Scratch]:
        scratch, gradient = self.scratch(), np.zeros(len(z))
        return objective_gradient(self.compiled, z, scratch, gradient), gradient, scratch

    def value(self, z: Floats) -> float:
        return self.evaluate(z)[0]

    def linearise(self, z: Floats) -> Linearised:
        value, gradient, scratch = self.evaluate(z)
        n, features = len(z), self.features
        weight = np.sqrt(scratch.weight.clip(1e-20))
        inner = sparse.csr_array(
            (
                np.concatenate([np.ones(n), scratch.slopes]),
                np.concatenate([np.arange(n), features.column]),
                np.concatenate([np.arange(n), n + features.start]),
            ),
            shape=(n + len(features.kind), n),
        )
        # For ψ = ln(1 − e^−a), ψ'' = −ψ'² e^a, and e^−a = 1 − e^ψ.
        efficacy = np.flatnonzero(features.kind == EFFICACY)
        reverse = (-np.expm1(scratch.extended[n + efficacy])).clip(1e-12)
        bend = np.sqrt((-scratch.outer[n + efficacy]).clip(1e-12) / reverse)
        barrier = scale_rows(bend, inner[n + efficacy]) if len(efficacy) else None
        return Linearised(value, gradient, scale_rows(weight, self.terms.matrix @ inner), barrier)

    def perturbed(self, z: Floats, mean: Floats, rng: np.random.Generator) -> "Objective":
        """With a new prior mean and every target redrawn; outliers keep their weights at z."""
        terms, scratch = self.terms, self.evaluate(z)[2]
        side = np.where(scratch.residual < 0, terms.below, 1.0)
        scale = np.sqrt(np.divide(scratch.weight, side**2, out=np.ones(len(side)), where=side > 0))
        noise = rng.standard_normal(len(scale))
        # A one-sided preference is not a measurement, and gets no noise.
        noise = np.where(terms.below > 0, noise / np.where(noise < 0, terms.below.clip(0.01), 1), 0)
        redrawn = Terms(
            scale_rows(scale, terms.matrix),
            scale * terms.target + noise,
            np.full(len(scale), np.inf),
            terms.below,
        )
        return replace(self, gaussian=Gaussian(mean, self.gaussian.precision), terms=redrawn)
