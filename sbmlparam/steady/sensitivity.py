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

    The rates must change by a flux mode: elasticities·dx + direct = modes·da. The balances say the
    same, but they add the rates of trace cofactors to those of ATP, and rounding loses them.
    """
    count, pools, size = direct.shape[1], len(totals.pools), len(part.species)
    modes = part.modes
    steepest = np.abs(elasticities).max(axis=1, keepdims=True, initial=0)
    # Modes as large as the slopes beside them, so that they do not decide a row's scale.
    reach = (np.abs(modes) / np.where(steepest > 0, steepest, np.inf)).max(axis=0, initial=0)
    modes = modes / np.where(reach > 0, reach, 1)
    matrix = np.block(
        [[elasticities, -modes], [totals.residual(x)[1], np.zeros((pools, modes.shape[1]))]]
    )
    push = np.zeros((len(matrix), count + pools))
    push[: len(direct), :count] = -direct
    push[len(direct) :, count:] = np.eye(pools)
    change = solve_scaled(matrix, push)
    # At genome scale, responses span sixteen orders of magnitude; refining restores the small ones.
    for _ in range(3):
        missed = push - matrix @ change
        terms = np.abs(matrix) @ np.abs(change).sum(axis=1) + np.abs(push).sum(axis=1)
        if not (np.abs(missed).sum(axis=1) > 1e-8 * terms).any():
            break
        change += solve_scaled(matrix, missed)
    return change[:size], modes @ change[size:]
