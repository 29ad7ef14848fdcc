"""Conservation relations and flux modes: the two null spaces of the stoichiometry."""

import numpy as np
from scipy import linalg

from ..arrays import Floats, Ints, ints
from .programme import Programme

_RANK_TOLERANCE = 1e-11


def dependence(matrix: Floats) -> tuple[Ints, Ints, Floats]:
    """Independent columns, dependent ones, and `link` with dependent = independent @ link."""
    if not matrix.size:
        return ints([]), np.arange(matrix.shape[1]), np.zeros((0, matrix.shape[1]))
    size = np.abs(matrix).max(axis=1, keepdims=True)
    triangle, order = linalg.qr(matrix / np.where(size > 0, size, 1), mode="r", pivoting=True)
    pivots = np.abs(np.diag(triangle))
    rank = int(np.sum(pivots > _RANK_TOLERANCE * pivots[0]))
    link = linalg.solve_triangular(triangle[:rank, :rank], triangle[:rank, rank:])
    link[np.abs(link) < _RANK_TOLERANCE] = 0
    return ints(order[:rank]), ints(order[rank:]), link


def null_basis(independent: Ints, dependent: Ints, link: Floats) -> Floats:
    """One null vector per row, from the result of `dependence`."""
    basis = np.zeros((len(dependent), len(independent) + len(dependent)))
    basis[:, independent] = -link.T
    basis[np.arange(len(dependent)), dependent] = 1
    return basis


def moieties(relations: Floats) -> Floats:
    """The same relations as small pools with positive coefficients, where there are such."""
    if not (relations < 0).any():
        return relations
    count = len(relations)
    members = np.flatnonzero(np.abs(relations).sum(axis=0))
    weights, free = relations[:, members].T, np.full(count, np.inf)
    found = np.zeros((0, relations.shape[1]))
    covered = np.zeros(relations.shape[1], dtype=bool)
    # Species outside every pool found so far are the likeliest to reveal a new one.
    for first_pass, k in ((p, k) for p in (True, False) for k in range(len(members))):
        if len(found) == count or first_pass == covered[members[k]]:
            continue
        least = np.eye(1, len(members), k)[0]
        programme = Programme(weights, least, np.full(len(members), np.inf), -free, free)
        if (mix := programme.minimise(weights.sum(axis=0))) is not None:
            pool = np.round(mix @ relations, 12).clip(0)
            found = _extended(found, pool)
            covered |= pool > 0
    for relation in relations:
        found = _extended(found, relation)
    return found


def _extended(basis: Floats, row: Floats) -> Floats:
    longer = np.vstack([basis, row])
    return longer if np.linalg.matrix_rank(longer, rtol=1e-9) == len(longer) else basis


def flux_modes(stoichiometry: Floats, flux: Floats) -> tuple[Floats, Floats]:
    """`flux` balanced exactly, and an orthonormal basis of the relative changes that keep it so.

    Fluxes span many orders of magnitude, so each one counts relative to its own size.
    """
    independent = dependence(stoichiometry.T)[0]
    scaled = stoichiometry[independent] * flux
    scaled /= np.abs(scaled).max(axis=1, keepdims=True, initial=1e-300)
    basis = linalg.qr(scaled.T)[0][:, len(independent) :]
    return flux * (basis @ basis.sum(axis=0)), basis
