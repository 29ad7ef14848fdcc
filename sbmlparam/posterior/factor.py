"""A sparse precision matrix, factored: solves, draws and marginal variances."""

from functools import cached_property
from typing import Any

import numpy as np
import qdldl
from scipy import sparse

from ..arrays import Floats, Ints, Sparse, floats, ints
from ..kinetics.kernel import compiled


class Factor:
    """P (I + L) D (I + L)ᵀ Pᵀ of a symmetric positive definite matrix."""

    def __init__(self, matrix: Any, like: "Factor | None" = None, ridge: float = 0.0) -> None:
        """`like` is an earlier factor that is no longer needed, whose ordering may still serve."""
        self.size = matrix.shape[0]
        # Rows and columns of a symmetric matrix are the same, so either compressed form serves.
        if getattr(matrix, "format", "") not in ("csr", "csc"):
            matrix = sparse.csc_array(matrix)
        values, rows, start = _upper_triangle(
            ints(matrix.indptr), matrix.indices.astype(np.int32), matrix.data, ridge
        )
        self._upper = upper = sparse.csc_matrix((values, rows, start), shape=matrix.shape)
        if not self.size:
            return
        if like is not None and like._has_pattern_of(upper):
            self._solver: qdldl.Solver = like._solver
            self._solver.update(upper, upper=True)
        else:
            self._solver = qdldl.Solver(upper, upper=True)

    def _has_pattern_of(self, other: Sparse) -> bool:
        own = self._upper
        return np.array_equal(own.indptr, other.indptr) and np.array_equal(
            own.indices, other.indices
        )

    @cached_property
    def _parts(self) -> tuple[Ints, Ints, Floats, Floats, Ints]:
        lower, diagonal, order = self._solver.factors()
        return ints(lower.indptr), ints(lower.indices), lower.data, floats(diagonal), ints(order)

    def solve(self, right: Floats) -> Floats:
        if not self.size:
            return right
        if right.ndim == 1:
            return self._solver.solve(right)
        start, row, value, diagonal, order = self._parts
        work = np.ascontiguousarray(right[order])
        _forward(start, row, value, work)
        return self._finish(work / diagonal[:, None])

    def draw(self, noise: Floats) -> Floats:
        """Turn columns of standard normal noise into ones with this precision."""
        if not self.size:
            return noise
        return self._finish(noise / np.sqrt(self._parts[3])[:, None])

    def variances(self, loadings: Sparse) -> Floats:
        """The diagonal of loadings · covariance · loadingsᵀ, for rows that may be dense."""
        loadings, found = sparse.csr_array(loadings), np.zeros(loadings.shape[0])
        used = np.flatnonzero(np.diff(loadings.indptr))
        for batch in np.array_split(used, len(used) // 256 + 1):
            block = loadings[batch].T.toarray()
            found[batch] = (block * self.solve(block)).sum(axis=0)
        return found.clip(0)

    def log_normaliser(self) -> float:
        """The log density at the centre of the normal distribution with this precision."""
        return 0.5 * float(np.log(self._parts[3] / (2 * np.pi)).sum())

    def _finish(self, work: Floats) -> Floats:
        start, row, value, _, order = self._parts
        work = np.ascontiguousarray(work)
        _backward(start, row, value, work)
        return work[np.argsort(order)]


def marginal_variances(precision: Sparse, loadings: Sparse) -> Floats:
    """The diagonal of loadings · precision⁻¹ · loadingsᵀ, from the few entries that it needs."""
    loadings = sparse.csr_array(loadings)
    if precision.shape[0] <= 1000:
        return Factor(precision).variances(loadings)
    # Entries too small to matter make the factor's pattern cover every pair that a row reads.
    pattern = loadings.astype(bool).astype(float)
    start, row, value, diagonal, order = Factor(precision + 1e-150 * (pattern.T @ pattern))._parts
    below, on = _selected_inverse(start, row, value, diagonal)
    columns = np.argsort(order)[loadings.indices]
    rows = ints(loadings.indptr), columns, loadings.data
    return _quadratic_forms(*rows, start, row, below, on).clip(0)


@compiled
def _upper_triangle(start: Ints, row: Any, value: Floats, ridge: float) -> tuple[Floats, Any, Any]:
    kept, rows, values = 0, np.empty_like(row), np.empty_like(value)
    starts = np.zeros(len(start), row.dtype)
    for j in range(len(start) - 1):
        for k in range(start[j], start[j + 1]):
            if row[k] <= j:
                rows[kept], values[kept] = row[k], value[k] + ridge * (row[k] == j)
                kept += 1
        starts[j + 1] = kept
    return values[:kept], rows[:kept], starts


@compiled
def _forward(start: Ints, row: Ints, value: Floats, work: Floats) -> None:
    for j in range(len(start) - 1):
        if work[j].any():
            for k in range(start[j], start[j + 1]):
                i, entry = row[k], value[k]
                for m in range(work.shape[1]):
                    work[i, m] -= entry * work[j, m]


@compiled
def _backward(start: Ints, row: Ints, value: Floats, work: Floats) -> None:
    for j in range(len(start) - 2, -1, -1):
        for k in range(start[j], start[j + 1]):
            i, entry = row[k], value[k]
            for m in range(work.shape[1]):
                work[j, m] -= entry * work[i, m]


@compiled
def _selected_inverse(
    start: Ints, row: Ints, value: Floats, diagonal: Floats
) -> tuple[Floats, Floats]:
    """Takahashi's recursion for the entries of the inverse that lie in the factor's pattern."""
    n = len(diagonal)
    below, on = np.zeros(len(value)), np.zeros(n)
    column, total = np.zeros(n), np.zeros(n)
    for j in range(n - 1, -1, -1):
        for k in range(start[j], start[j + 1]):
            column[row[k]], total[row[k]] = value[k], 0.0
        for k in range(start[j], start[j + 1]):
            i, entry = row[k], value[k]
            gathered = on[i] * entry
            for m in range(start[i], start[i + 1]):
                other = np.uint64(row[m])
                total[other] += below[m] * entry
                gathered += below[m] * column[other]
            total[i] += gathered
        on[j] = 1.0 / diagonal[j]
        for k in range(start[j], start[j + 1]):
            below[k] = -total[row[k]]
            on[j] -= value[k] * below[k]
            column[row[k]] = 0.0
    return below, on


@compiled
def _quadratic_forms(
    pointer: Ints, column: Ints, weight: Floats, start: Ints, row: Ints, below: Floats, on: Floats
) -> Floats:
    forms = np.zeros(len(pointer) - 1)
    for r in range(len(forms)):
        for a in range(pointer[r], pointer[r + 1]):
            j = column[a]
            forms[r] += weight[a] ** 2 * on[j]
            for b in range(pointer[r], pointer[r + 1]):
                if column[b] > j:
                    k = start[j] + np.searchsorted(row[start[j] : start[j + 1]], column[b])
                    forms[r] += 2.0 * weight[a] * weight[b] * below[k]
    return forms
