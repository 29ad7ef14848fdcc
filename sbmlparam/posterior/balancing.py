"""Step 1: the Gaussian that priors and linear data give (equation 10 of the 2006 paper)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, Mask, Sparse, selection
from .factor import Factor
from .terms import Terms, loss


@dataclass(frozen=True)
class Gaussian:
    """Over all of z. Where the precision is empty, `mean` is a value that is not estimated."""

    mean: Floats
    precision: Sparse

    def __getstate__(self) -> dict[str, object]:
        return {"mean": self.mean, "precision": self.precision}

    @cached_property
    def support(self) -> Ints:
        return np.flatnonzero(self.precision.diagonal())

    @cached_property
    def factor(self) -> Factor:
        return Factor(self.precision[self.support][:, self.support])

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        z = np.tile(self.mean, (count, 1))
        z[:, self.support] += self.factor.draw(rng.standard_normal((count, len(self.support))).T).T
        return z

    def draw(self, rng: np.random.Generator) -> Floats:
        return self.draws(1, rng)[0]

    def log_density(self, z: Floats) -> float:
        change = z - self.mean
        return self.factor.log_normaliser() - 0.5 * float(change @ (self.precision @ change))


def balance(prior: Gaussian, terms: Terms, free: Mask) -> Gaussian:
    """Condition on `terms`. Outlying rows are weighted down, and the solve is repeated."""
    index = np.flatnonzero(free)
    matrix = terms.matrix[:, index]
    base = prior.precision[index][:, index]
    offset = terms.matrix @ prior.mean - terms.target
    weight, factor = np.ones(len(offset)), None
    for attempt in range(12):
        used = weight.copy()
        precision = base + matrix.T @ sparse.diags_array(used) @ matrix
        factor = Factor(precision, factor)
        step = -factor.solve(matrix.T @ (used * offset))
        loss(offset + matrix @ step, terms.tail, terms.below, attempt < 2, weight)
        if np.abs(np.log(weight / used)).max(initial=0) < 0.25 * attempt + 1e-9:
            break
    scatter = selection(index, len(prior.mean))
    return Gaussian(prior.mean + scatter @ step, sparse.csr_array(scatter @ precision @ scatter.T))


class Elimination:
    """Integrates out the entries that no steady state reads, and later fills them in."""

    def __init__(self, gaussian: Gaussian, passive: Ints) -> None:
        self.gaussian, self.passive = gaussian, passive
        size = len(gaussian.mean)
        keep = sparse.diags_array(1.0 - np.isin(np.arange(size), passive))
        self._coupling = sparse.csc_array(gaussian.precision[passive] @ keep)
        self._coupling.eliminate_zeros()
        touched = np.flatnonzero(np.diff(self._coupling.indptr))
        border = self._coupling[:, touched]
        # In batches, so that memory does not grow with passive × touched.
        batches = np.array_split(np.arange(len(touched)), len(touched) // 128 + 1)
        lost = np.hstack([border.T @ self._factor.solve(border[:, b].toarray()) for b in batches])
        scatter = selection(touched, size)
        lost = scatter @ sparse.csr_array((lost + lost.T) / 2) @ scatter.T
        self.marginal = replace(gaussian, precision=keep @ gaussian.precision @ keep - lost)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_factor"}

    @cached_property
    def _factor(self) -> Factor:
        return Factor(self.gaussian.precision[self.passive][:, self.passive])

    def complete(self, z: Floats, mean: Floats) -> Floats:
        """z with the passive entries at their conditional mean, for a Gaussian around `mean`."""
        z = z.copy()
        z[self.passive] = mean[self.passive] - self._factor.solve(self._coupling @ (z - mean))
        return z
