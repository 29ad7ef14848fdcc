"""The growing modes of a steady state."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ..arrays import Floats
from .part import Part, Totals
from .sensitivity import balance_jacobian, solve_scaled


class Dynamics:
    """The linearised balances, jacobian·u = λ · amounts·u, with the moiety totals held."""

    def __init__(self, part: Part, elasticities: Floats, x: Floats) -> None:
        self.rank = part.rank
        self.jacobian = balance_jacobian(part, elasticities, Totals.conserved(part, x), x)
        self.amounts = part.volumes * np.exp(x)
        self.amounts[part.rank :] = 0

    def growing(self) -> NDArray[Any]:
        """The eigenvalues with a positive real part, fastest first, one of each complex pair."""
        if not self.rank:
            return np.zeros(0, dtype=complex)
        # Rates span fifteen orders of magnitude. Inverting about their middle resolves both ends.
        rates = (np.abs(np.diag(self.jacobian))[: self.rank] / self.amounts[: self.rank]).clip(
            1e-12
        )
        shift = float(np.sqrt(rates.min() * min(rates.max(), 1e9)))
        mass = np.diag(self.amounts)
        inverse = solve_scaled(self.jacobian - shift * mass, mass[:, : self.rank])[: self.rank]
        if not np.isfinite(inverse).all():
            return np.array([np.inf + 0j])
        inverted = np.linalg.eigvals(inverse).astype(complex)
        values = shift + 1 / inverted[np.abs(inverted) * shift > 1e-13]
        values = values[(values.real > 1e-10 * (shift + np.abs(values))) & (values.imag >= 0)]
        return values[np.argsort(-values.real)]

    def mode(self, eigenvalue: complex) -> tuple[NDArray[Any], NDArray[Any]]:
        """Left and right vectors such that the eigenvalue moves by left · d(jacobian) · right."""
        pencil = self.jacobian - eigenvalue * (1 + 1e-9) * np.diag(self.amounts)
        pencil = pencil if eigenvalue.imag else pencil.real
        size = np.abs(pencil).max(axis=1)
        with warnings.catch_warnings():
            # Inverse iteration wants the matrix nearly singular.
            warnings.simplefilter("ignore", linalg.LinAlgWarning)
            factor = linalg.lu_factor(pencil / size[:, None], check_finite=False)
        left = right = np.cos(np.arange(len(size)))
        for _ in range(2):
            right = linalg.lu_solve(factor, self.amounts * right / size, check_finite=False)
            left = linalg.lu_solve(factor, self.amounts * left, 1, check_finite=False) / size
            left, right = left / np.abs(left).max(), right / np.abs(right).max()
        return left / (left @ (self.amounts * right)), right
