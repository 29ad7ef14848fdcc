"""Half of equation 9: the negative log posterior as a function of z."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Floats, Sparse
from .balancing import Gaussian
from .terms import EFFICACY, Features, Terms, extend, loss


class Linearised(NamedTuple):
    value: float
    gradient: Floats
    # The Gauss-Newton Hessian is the Gaussian's precision plus rowsᵀ · rows.
    rows: Sparse
    # More rows: the curvature of the barrier at zero driving force, which Gauss-Newton misses.
    barrier: Sparse


@dataclass(frozen=True)
class Objective:
    gaussian: Gaussian
    terms: Terms
    features: Features
    convex: bool = False

    def _parts(self, z: Floats) -> tuple[float, Floats, Floats, Floats, Floats, Sparse]:
        extended, derivative = extend(self.features, z)
        residual = self.terms.matrix @ extended - self.terms.target
        weight = np.zeros(len(residual))
        change = z - self.gaussian.mean
        pull = self.gaussian.precision @ change
        value = loss(residual, self.terms.tail, self.terms.below, self.convex, weight)
        return value + 0.5 * float(change @ pull), pull, residual, weight, extended, derivative

    def value(self, z: Floats) -> float:
        return self._parts(z)[0]

    def linearise(self, z: Floats) -> Linearised:
        value, pull, residual, weight, extended, derivative = self._parts(z)
        matrix, n = self.terms.matrix, len(z)
        outer = matrix.T @ (weight * residual)
        jacobian = matrix @ sparse.vstack([sparse.eye_array(n), derivative], format="csr")
        # For ψ = ln(1 − e^−a), ψ'' = −ψ'² e^a, and e^−a = 1 − e^ψ.
        efficacy = np.flatnonzero(self.features.kind == EFFICACY)
        reverse = (-np.expm1(extended[n + efficacy])).clip(1e-12)
        bend = np.sqrt((-outer[n + efficacy]).clip(1e-12) / reverse)
        return Linearised(
            value,
            pull + outer[:n] + derivative.T @ outer[n:],
            sparse.diags_array(np.sqrt(weight.clip(1e-20))) @ jacobian,
            sparse.diags_array(bend) @ derivative[efficacy],
        )

    def perturbed(self, z: Floats, mean: Floats, rng: np.random.Generator) -> "Objective":
        """With a new prior mean and every target redrawn; outliers keep their weights at z."""
        _, _, residual, weight, _, _ = self._parts(z)
        terms = self.terms
        side = np.where(residual < 0, terms.below, 1.0)
        scale = np.sqrt(np.divide(weight, side**2, out=np.ones(len(side)), where=side > 0))
        noise = rng.standard_normal(len(scale))
        # A one-sided preference is not a measurement, and gets no noise.
        noise = np.where(terms.below > 0, noise / np.where(noise < 0, terms.below.clip(0.01), 1), 0)
        redrawn = Terms(
            sparse.diags_array(scale) @ terms.matrix,
            scale * terms.target + noise,
            np.full(len(scale), np.inf),
            terms.below,
        )
        return replace(self, gaussian=Gaussian(mean, self.gaussian.precision), terms=redrawn)
