"""The rate laws of a network, and the layout of the vector z that they read.

z holds the constants, then one block of state for each condition. A reference is an index among
the constants or, as ~k, the k-th variable of whichever condition is meant.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Ints, combine, floats, ints, starts
from ..network.model import Network
from ..network.names import plain_id
from .kernel import Kernel

# The logarithm of a level that is zero.
OFF = -1e4


@dataclass(frozen=True)
class Variable:
    id: str
    quantity: str
    reaction: int = -1
    species: int = -1
    enzyme: str = ""
    log: bool = True


class Linear(NamedTuple):
    """offset + Σ coefficient · z[reference]"""

    terms: Mapping[int, float]
    offset: float = 0.0

    def plus(self, other: "Linear", weight: float = 1.0) -> "Linear":
        terms = combine((1.0, self.terms), (weight, other.terms))
        return Linear(terms, self.offset + weight * other.offset)

    def times(self, weight: float) -> "Linear":
        return Linear({}).plus(self, weight)


class Binding(NamedTuple):
    kind: int
    level: int
    constant: int
    order: float = 1.0


@dataclass
class Edge:
    """One enzyme's share of a reaction."""

    reaction: int
    law: str
    # The enzyme level, or the capacity of a drain or an exchange.
    level: int
    enzyme: str = ""
    kcat: int | None = None
    forward: Linear = Linear({})
    # The reaction energy over RT is force + energy / RT.
    force: Linear = Linear({})
    energy: Linear = Linear({})
    bindings: list[Binding] = field(default_factory=list)
    subunits: float = 1.0
    # Below 1, it scales down the exponents of a lumped reaction that would overflow.
    cooperativity: float = 1.0
    # Water or protons outside the cytosol: (level, the cytosol's or None, usual ratio, exponent).
    gradients: list[tuple[int, int | None, float, float]] = field(default_factory=list)
    # For an exchange: the levels on its two sides, and which of them is the medium.
    sides: tuple[int, int] = (0, 0)
    medium: int | None = None
    # Of homeostasis: the factor that offsets an enzyme's feedback, and the reaction whose rate a
    # change of composition is proportional to. Its `sides` are the level and the setpoint.
    gain: int | None = None
    drain: int | None = None

    @property
    def reversible(self) -> bool:
        return self.law in ("convenience", "thermokinetic", "exchange", "composition")


@dataclass
class Laws:
    network: Network
    gas_constant: float
    # The temperature at which equilibrium constants are stated.
    temperature: float
    constants: list[Variable] = field(default_factory=list)
    state: list[Variable] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    # Constants that follow from the free ones, on the scale on which they are fitted.
    derived: list[tuple[Variable, Linear]] = field(default_factory=list)
    # Every constant, free or derived, by (quantity, reaction, species, enzyme).
    lookup: dict[tuple[str, int, int, str], tuple[Variable, Linear]] = field(default_factory=dict)
    # Constants that are not estimated.
    pinned: dict[int, float] = field(default_factory=dict)
    # For the parameters of kept laws: `reaction/id` or a global id, and the file's value.
    kept: dict[int, tuple[str, float]] = field(default_factory=dict)
    # The factor from measured protein to active enzyme that all proteins of a condition share.
    activity: int | None = None
    # The reference of each compound's formation energy.
    compounds: dict[str, int] = field(default_factory=dict)
    # The logarithm of the usual level of each water and proton species.
    solvent_levels: dict[int, float] = field(default_factory=dict)
    # The least elasticity that homeostasis gives the enzymes of a condition; 0 is none.
    homeostasis: int | None = None
    # Every id of the SBML file.
    ids: set[str] = field(default_factory=set)

    def new_id(self, prefix: str, *parts: str) -> str:
        name = re.sub(r"\W", "_", "_".join([prefix, *map(plain_id, parts)]), flags=re.ASCII)
        while name in self.ids:
            name += "_"
        self.ids.add(name)
        return name

    def add_state(self, variable: Variable) -> int:
        self.state.append(variable)
        return ~(len(self.state) - 1)

    def variable(self, reference: int) -> Variable:
        return self.constants[reference] if reference >= 0 else self.state[~reference]

    def size(self, conditions: int) -> int:
        return len(self.constants) + conditions * len(self.state)

    def at(self, reference: int, condition: int) -> int:
        """The index in z of a reference."""
        return reference if reference >= 0 else self.size(condition) + ~reference

    def placed(self, terms: Mapping[int, float], condition: int) -> dict[int, float]:
        start = self.size(condition)
        return {r if r >= 0 else start + ~r: value for r, value in terms.items()}

    def concentrations(self, condition: int) -> Ints:
        return self.size(condition) + np.arange(len(self.network.species))

    def fluxes(self, condition: int) -> Ints:
        return self.size(condition) + self._fluxes

    @cached_property
    def _fluxes(self) -> Ints:
        return np.flatnonzero([variable.quantity == "flux" for variable in self.state])

    def levels(self, edges: Iterable[int], condition: int) -> Ints:
        return ints([self.at(self.edges[e].level, condition) for e in edges])

    def one_condition(self, z: NDArray[Any], condition: int) -> NDArray[Any]:
        """The constants and one condition's state, laid out as if it were the only one."""
        block = z[..., self.size(condition) : self.size(condition + 1)]
        return np.concatenate([z[..., : len(self.constants)], block], axis=-1)

    def kernel(self, members: Sequence[tuple[int, int, float]]) -> Kernel:
        """The kernel of some (edge, condition, temperature) triples."""
        edges = [self.edges[e] for e, _, _ in members]
        entries: list[tuple[int, float, float]] = []
        bindings: list[tuple[int, int, int, float]] = []
        counts, signed, force_offset = [], [], []
        for edge, (_, condition, temperature) in zip(edges, members):
            force = edge.force.plus(edge.energy, 1 / (self.gas_constant * temperature))
            bound = [r for b in edge.bindings for r in (b.level, b.constant)]
            used = dict.fromkeys([edge.level, *edge.forward.terms, *force.terms, *bound])
            entry = {reference: len(entries) + k for k, reference in enumerate(used)}
            entries += [
                (self.at(r, condition), edge.forward.terms.get(r, 0.0), force.terms.get(r, 0.0))
                for r in used
            ]
            bindings += [
                (b.kind, entry[b.level], entry[b.constant], b.order) for b in edge.bindings
            ]
            counts.append(len(used))
            signed.append(-1 if self.variable(edge.level).log else entry[edge.level])
            force_offset.append(force.offset)
        column, forward, pull = floats(entries).reshape(-1, 3).T.copy()
        kind, level, constant, order = floats(bindings).reshape(-1, 4).T.copy()
        return Kernel(
            starts(counts),
            starts([len(edge.bindings) for edge in edges]),
            floats([edge.forward.offset for edge in edges]),
            floats(force_offset),
            np.array([edge.reversible for edge in edges], dtype=bool),
            np.array([edge.law == "convenience" for edge in edges], dtype=bool),
            floats([edge.subunits for edge in edges]),
            ints(signed),
            ints(column),
            forward,
            pull,
            ints(kind),
            ints(level),
            ints(constant),
            order,
        )
