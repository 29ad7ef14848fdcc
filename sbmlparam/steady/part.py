"""The part of a network that runs in one condition."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, ints
from ..errors import listing
from ..network.model import Network
from ..network.moieties import dependence, moieties, null_basis
from .solver import pool_equations


@dataclass(frozen=True)
class Part:
    """The first `rank` species have independent balances; each of the others has a moiety."""

    reactions: Ints
    species: Ints
    rank: int
    stoichiometry: Floats
    volumes: Floats
    relations: Floats

    @classmethod
    def of(cls, network: Network, running: Iterable[int]) -> "Part":
        reactions = ints(sorted(set(running)))
        matrix = network.stoichiometry[:, reactions].tocsr()
        species = np.flatnonzero((np.diff(matrix.indptr) > 0) & network.floating)
        dense = matrix[species].toarray()
        independent, dependent, link = dependence(dense.T)
        # With hubs such as ATP last, eliminating the Jacobian keeps most of its zeros.
        degree = np.count_nonzero(dense[independent], axis=1)
        order = np.concatenate([independent[np.argsort(degree, kind="stable")], dependent])
        relations = null_basis(independent, dependent, link)[:, order]
        species = species[order]
        return cls(
            reactions, species, len(independent), dense[order], network.volumes[species], relations
        )

    @cached_property
    def pools(self) -> Floats:
        """The conserved moieties, as rows that multiply concentrations."""
        return moieties(self.relations) * self.volumes

    @cached_property
    def modes(self) -> Floats:
        """A basis of the steady fluxes, as columns."""
        return null_basis(*dependence(self.stoichiometry[: self.rank])).T

    def drift(self, network: Network, start: Floats, end: Floats) -> str:
        """What became of the log concentrations, on a way that led to no steady state."""
        change = np.nan_to_num(end, nan=np.inf).clip(-30) - start.clip(-3)
        order = np.argsort(change)
        sides = {
            "piled up": [k for k in order[::-1][:3] if change[k] > 1],
            "ran out": [k for k in order[:3] if change[k] < -20],
        }
        causes = [
            f"{listing(network.label(network.species[i].id) for i in self.species[side])} {verb}"
            for verb, side in sides.items()
            if side
        ]
        return " and ".join(causes) or "it kept moving"

    def imbalance(self, flux: Floats) -> tuple[Floats, Floats]:
        """Each species' net rate, and its turnover."""
        return np.abs(self.stoichiometry @ flux), np.abs(self.stoichiometry) @ np.abs(flux) / 2


@dataclass(frozen=True)
class Totals:
    """The equations ln(plus·c + gain) − ln(minus·c + loss) = value, one for each moiety."""

    pools: Floats
    # Columns: gain, loss, value.
    numbers: Floats

    @classmethod
    def conserved(cls, part: Part, x: Floats) -> "Totals":
        """What the dynamics conserve, starting from the log concentrations x."""
        pools = part.relations * part.volumes
        total = pools @ np.exp(x)
        return cls(pools, np.column_stack([(-total).clip(0), total.clip(0), 0 * total]))

    @classmethod
    def parameters(cls, pools: Floats, x: Floats) -> "Totals":
        """One free number per moiety: the log of its total, or of the ratio of its two sides."""
        zero = np.zeros(len(pools))
        totals = cls(pools, np.column_stack([zero, ~(pools < 0).any(axis=1), zero]))
        return totals.shifted(totals.residual(x)[0])

    def shifted(self, change: Floats) -> "Totals":
        return Totals(self.pools, self.numbers + np.outer(change, [0, 0, 1]))

    def residual(self, x: Floats) -> tuple[Floats, Floats]:
        """The left sides less the right, and their derivatives in x."""

        residual, slopes = np.zeros(len(self.pools)), np.zeros(self.pools.shape)
        pool_equations(self.pools, self.numbers, np.exp(x), residual, slopes)
        return residual, slopes
