"""All sensitivities of a steady state from its elasticities, in one linear solve."""

import numpy as np

from ..arrays import Floats
from .part import Part, Totals


def balance_jacobian(part: Part, elasticities: Floats, totals: Totals, x: Floats) -> Floats:
    """The derivative in log concentrations of the independent balances and of the totals."""
    return np.vstack([part.stoichiometry[: part.rank] @ elasticities, totals.residual(x)[1]])


def solve_scaled(matrix: Floats, right: Floats) -> Floats:
    """Balances differ by many orders of magnitude; a singular system gets the least change."""
    size = np.abs(matrix).max(axis=1, keepdims=True, initial=1e-300)
    try:
        return np.linalg.solve(matrix / size, right / size)
    except np.linalg.LinAlgError:
        return np.linalg.lstsq(matrix / size, right / size)[0]


def response(
    part: Part, elasticities: Floats, direct: Floats, totals: Totals, x: Floats
) -> tuple[Floats, Floats]:
    """How log concentrations and fluxes respond to parameters and, after those, to the totals.

    `elasticities` and `direct` are the rates' derivatives in log concentrations and parameters.
    """
    count, pools = direct.shape[1], len(totals.pools)
    push = np.zeros((len(part.species), count + pools))
    push[: part.rank, :count] = -part.stoichiometry[: part.rank] @ direct
    push[part.rank :, count:] = np.eye(pools)
    concentrations = solve_scaled(balance_jacobian(part, elasticities, totals, x), push)
    fluxes = elasticities @ concentrations
    fluxes[:, :count] += direct
    return concentrations, fluxes
