"""Array types and constructors that every package shares."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Sparse: TypeAlias = Any


def ints(values: Any) -> Ints:
    return np.asarray(values, dtype=np.int64)


def floats(values: Any) -> Floats:
    return np.asarray(values, dtype=np.float64)


def starts(lengths: Any) -> Ints:
    """Where each of several consecutive runs starts, and where the last one ends."""
    return ints(np.concatenate([[0], np.cumsum(lengths)]))


def from_rows(rows: Sequence[Mapping[int, float]], width: int) -> Sparse:
    """A CSR matrix from one {column: value} mapping per row."""
    columns = ints([column for row in rows for column in row])
    values = floats([value for row in rows for value in row.values()])
    pointer = starts([len(row) for row in rows])
    return sparse.csr_array((values, columns, pointer), shape=(len(rows), width))


def selection(index: Ints, size: int) -> Sparse:
    """The matrix that scatters a short vector into the entries `index` of a long one."""
    count = len(index)
    return sparse.csr_array((np.ones(count), (index, np.arange(count))), shape=(size, count))


def combine(*parts: tuple[float, Mapping[int, float]]) -> dict[int, float]:
    """The weighted sum of sparse rows."""
    total: dict[int, float] = {}
    for weight, row in parts:
        for column, value in row.items():
            total[column] = total.get(column, 0.0) + weight * value
    return {column: value for column, value in total.items() if value}


def scale_rows(factors: Floats, matrix: Sparse) -> Sparse:
    """diag(factors) · matrix, with the matrix's pattern kept."""
    scaled = sparse.csr_array(matrix, copy=True)
    scaled.data *= np.repeat(factors, np.diff(scaled.indptr))
    return scaled
