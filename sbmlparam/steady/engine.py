"""What an engine of steady states offers, and the compiled one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, floats, ints, starts
from ..kinetics.kernel import allocate, evaluate
from ..kinetics.laws import OFF, Laws
from .part import Part, Totals
from .solver import System, settle, steady_rates, workspace


@dataclass(frozen=True)
class Condition:
    """One steady state: its block of z, and what runs in it."""

    name: str
    index: int
    temperature: float
    edges: Ints
    part: Part
    # The reactions that are at equilibrium in every steady state.
    resting: frozenset[int] = frozenset()

    @classmethod
    def at(cls, laws: Laws, z: Floats, name: str, temperature: float) -> "Condition":
        """What runs at z of one condition."""
        edges, reactions = running(laws, z)
        return cls(name, 0, temperature, edges, Part.of(laws.network, reactions))

    def species(self, laws: Laws) -> Ints:
        """Where z holds the concentrations that the steady state decides."""
        return laws.concentrations(self.index)[self.part.species]

    def fluxes(self, laws: Laws) -> Ints:
        return laws.fluxes(self.index)[self.part.reactions]


def running(laws: Laws, z: Floats) -> tuple[Ints, set[int]]:
    """Edges and reactions. The exchange of a species that nothing uses stays at rest."""
    reactions = laws.network.reactions
    on = [e for e, edge in enumerate(laws.edges) if z[laws.at(edge.level, 0)] > OFF / 2]
    inner = {laws.edges[e].reaction for e in on if laws.edges[e].law != "exchange"}
    inner |= {j for j, reaction in enumerate(reactions) if reaction.law == "kept"}
    used = {i for j in inner for i in reactions[j].stoichiometry}
    edges = [
        e
        for e in on
        if (edge := laws.edges[e]).law != "exchange"
        or used & reactions[edge.reaction].stoichiometry.keys()
        or z[laws.at(edge.sides[0], 0)] != z[laws.at(edge.sides[1], 0)]
    ]
    return ints(edges), inner | {laws.edges[e].reaction for e in edges}


class Engine(Protocol):
    def settle(self, z: Floats, c: int, totals: Totals, follow: bool = False) -> bool:
        """Put the steady state of the c-th condition into z; `follow` trusts only dynamics."""

    def slopes(self, z: Floats, c: int, columns: Ints, static: bool = False) -> Floats:
        """The derivatives of the running reactions' rates in some entries of z.

        `static` ones need only give the steady state's response, and not its dynamics.
        """


class KernelEngine:
    def __init__(self, laws: Laws, conditions: Sequence[Condition]) -> None:
        self.laws, self.conditions = laws, conditions
        self.kernel = laws.kernel(
            [(e, c.index, c.temperature) for c in conditions for e in c.edges]
        )
        self.system = self._system()
        largest = max(len(c.part.species) for c in conditions)
        self.work = workspace(allocate(self.kernel), largest)

    def _system(self) -> System:
        laws, conditions = self.laws, self.conditions
        species = [c.species(laws) for c in conditions]
        local = np.full(laws.size(max(c.index for c in conditions) + 1), -1)
        balances, fluxes = [], []
        for condition, places in zip(conditions, species):
            part = condition.part
            local[places] = np.arange(len(places))
            owners = ints([laws.edges[e].reaction for e in condition.edges])
            columns = part.stoichiometry[: part.rank, np.searchsorted(part.reactions, owners)]
            balances.append(sparse.csc_array(columns))
            fluxes.append(laws.fluxes(condition.index)[owners])
        return System(
            self.kernel,
            starts([len(c.edges) for c in conditions]),
            starts([len(places) for places in species]),
            ints([c.part.rank for c in conditions]),
            ints(np.concatenate(species)),
            floats(np.concatenate([c.part.volumes for c in conditions])),
            ints(np.concatenate(fluxes)),
            starts(np.concatenate([np.diff(b.indptr) for b in balances])),
            ints(np.concatenate([b.indices for b in balances])),
            floats(np.concatenate([b.data for b in balances])),
            ints(local[self.kernel.column]),
            np.array(
                [laws.edges[e].reaction in c.resting for c in conditions for e in c.edges], bool
            ),
        )

    def edges(self, c: int) -> slice:
        return slice(*self.system.edge_start[c : c + 2])

    def settle(self, z: Floats, c: int, totals: Totals, follow: bool = False) -> bool:
        species = self.conditions[c].species(self.laws)
        start = z[species]
        pools, numbers = np.ascontiguousarray(totals.pools), np.ascontiguousarray(totals.numbers)
        for transient in (True,) if follow else (False, True):
            z[species] = start
            if settle(self.system, c, z, pools, numbers, self.work, transient, 1e-7):
                return True
        return False

    def slopes(self, z: Floats, c: int, columns: Ints, static: bool = False) -> Floats:
        edges, kernel = self.edges(c), self.kernel
        if static:
            steady_rates(self.system, c, z, self.work.rates)
        else:
            evaluate(kernel, z, edges.start, edges.stop, self.work.rates)
        entries = slice(kernel.entry_start[edges.start], kernel.entry_start[edges.stop])
        fluxes = self.conditions[c].fluxes(self.laws)
        owners = np.searchsorted(fluxes, self.system.flux[edges])
        rows = np.repeat(owners, np.diff(kernel.entry_start)[edges])
        # All other entries go into one more column, which is dropped.
        place, slopes = np.full(len(z), -1), np.zeros((len(fluxes), len(columns) + 1))
        place[columns] = np.arange(len(columns))
        np.add.at(slopes, (rows, place[kernel.column[entries]]), self.work.rates.slope[entries])
        return slopes[:, :-1]
