"""The regulation that a large model needs and that no data name; see docs/theory.md.

It does nothing at the fitted state, so the fit never sees it. Its parameters follow from that
state, and are appended to z of one condition.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, Sparse, floats, ints, selection
from ..kinetics.kernel import ACTIVATOR, INHIBITOR, rates
from ..kinetics.laws import Binding, Edge, Laws, Linear, Variable
from ..network.model import Network, Reaction
from .engine import Condition, KernelEngine
from .part import Part

# The least elasticity that enzymes are given, and what is tried if that leaves a state unstable.
STRENGTHS = (0.6, 0.9)
# It is a guess, so each draw has its own from this range.
PLAUSIBLE = (0.4, 0.8)
QUANTITIES = ("feedback", "gain", "need", "setpoint")
# An enzyme answers to the species of whose turnover it has at least this share.
_SHARE = 0.05
# A buffer answers a doubled level with this many times the turnover of its species.
_BUFFER = 50.0
# The elasticity that one factor can add, which raises a rate at most tenfold.
_FAINTEST, _STRONGEST = 1e-30, 0.9


class Homeostasis:
    """One condition's `laws`, with feedback on its enzymes and a flexible biomass composition.

    Where z asks for none, they stay as they are. `only_for_z` leaves out the feedback that z does
    not need, and that other draws might.
    """

    def __init__(
        self, laws: Laws, condition: Condition, z: Floats, only_for_z: bool = False
    ) -> None:
        self.laws, self.condition = laws, replace(condition, index=0)
        self._strength = None if laws.homeostasis is None else laws.at(laws.homeostasis, 0)
        self.active = self._strength is not None and z[self._strength] > 0
        if not self.active:
            return
        self._reactants = _Reactants(laws, self.condition, z)
        self.laws = replace(
            laws,
            network=replace(laws.network, reactions=list(laws.network.reactions)),
            state=list(laws.state),
            edges=list(laws.edges),
            ids=set(laws.ids),
        )
        self._size = len(z)
        lacking = self._reactants.lacking(z, float(z[self._strength]))
        self._add_feedback(np.flatnonzero((lacking > 0) | (not only_for_z)))
        self._needs: dict[int, float] = {}
        self._add_buffers(z[laws.fluxes(0)])
        self._add_composition()

    @cached_property
    def engine(self) -> KernelEngine:
        return KernelEngine(self.laws, [self.condition])

    def extend(self, z: Floats) -> Floats:
        """z, or rows of it, with the values at which regulation leaves that state as it is."""
        if not self.active:
            return z
        if z.ndim > 1:
            return floats([self.extend(row) for row in z])
        strength, order = float(z[self._strength]), self._reactants.order[self._sensed]
        lacking = self._reactants.lacking(z, strength)[self._sensed]
        added = (lacking / _factors(order)).clip(_FAINTEST, _STRONGEST)
        extended = self._following @ z
        extended[self._constants] += np.sign(order) * np.log(1 / added - 1)
        np.add.at(extended, self._gains, -_factors(order) * np.log1p(-added))
        extended[list(self._needs)] = np.log(list(self._needs.values()))
        return extended

    def follow(self, loadings: Sparse) -> Sparse:
        """Rows for the extended z: what regulation aims at moves with the fitted state."""
        return self._following @ loadings if self.active else loadings

    @cached_property
    def _following(self) -> Sparse:
        laws, own = self.laws, np.arange(self._size)
        aims = {
            laws.at(~k, 0): laws.at(~variable.species, 0)
            for k, variable in enumerate(laws.state)
            if variable.quantity in ("feedback", "setpoint")
        }
        targets, sources = (np.concatenate([own, ints(list(k))]) for k in (aims, aims.values()))
        return selection(targets, laws.size(1)) @ selection(sources, self._size).T

    def _new(self, name: str, quantity: str, j: int, i: int = -1) -> int:
        return self.laws.add_state(Variable(name, quantity, j, i, log=quantity != "flux"))

    def _add_feedback(self, sensed: Ints) -> None:
        """Inhibitors and activators as the rate law knows them, and a gain that offsets them."""
        laws, condition, reactants = self.laws, self.condition, self._reactants
        constants, gains = [], []
        for k in sensed:
            e, i = condition.edges[reactants.edge[k]], condition.part.species[reactants.species[k]]
            edge, order = laws.edges[e], reactants.order[k]
            j, gain = edge.reaction, edge.gain
            names = laws.network.reactions[j].id, laws.network.species[i].id
            gain = gain or self._new(laws.new_id("gain", names[0]), "gain", j)
            constant = self._new(laws.new_id("KF", *names), "feedback", j, i)
            binding = Binding(INHIBITOR if order > 0 else ACTIVATOR, ~i, constant)
            laws.edges[e] = replace(
                edge,
                gain=gain,
                forward=Linear({**edge.forward.terms, gain: 1.0}, edge.forward.offset),
                bindings=edge.bindings + [binding] * int(_factors(order)),
            )
            constants.append(laws.at(constant, 0))
            gains.append(laws.at(gain, 0))
        self._sensed, self._constants, self._gains = sensed, ints(constants), ints(gains)

    def _add_buffers(self, flux: Floats) -> None:
        """No rate reads the common level of water or protons, so it drifts without an outlet."""
        laws, part, network = self.laws, self.condition.part, self.laws.network
        edges = [laws.edges[e] for e in self.condition.edges]
        growth = next((edge for edge in edges if edge.reaction == network.biomass), None)
        exchanged = {
            network.species[i].role
            for edge in edges
            if edge.law == "exchange"
            for i in network.reactions[edge.reaction].stoichiometry
        }
        turnover, first = part.imbalance(flux[part.reactions])[1], len(network.reactions)
        for role in ("water", "proton"):
            own = turnover * [network.species[i].role == role for i in part.species]
            if growth is not None and own.any() and role not in exchanged:
                need = _BUFFER * own.max() / flux[growth.reaction]
                self._add_surplus(growth, part.species[own.argmax()], need)
        if added := range(first, len(network.reactions)):
            # A buffer opens moieties. The copy keeps the unfinished stoichiometry out of the cache.
            opened = Part.of(replace(network), [*part.reactions, *added])
            self.condition = replace(self.condition, part=opened)

    def _add_composition(self) -> None:
        """A drain takes more of what abounds, as growth dilutes a pool."""
        laws, part = self.laws, self.condition.part
        # Taking out a member of a moiety would empty it.
        free = {i: k for k, i in enumerate(part.species) if not part.relations[:, k].any()}
        first, places = len(laws.network.reactions), []
        for drain in [laws.edges[e] for e in self.condition.edges]:
            for i, need in _precursors(laws.network, drain).items():
                if i in free:
                    self._add_surplus(drain, i, need)
                    places.append(free[i])
        columns = -selection(ints(places), len(part.species)).toarray()
        part = replace(
            part,
            reactions=np.concatenate([part.reactions, first + np.arange(len(places))]),
            stoichiometry=np.hstack([part.stoichiometry, columns]),
        )
        self.condition = replace(self.condition, part=part)

    def _add_surplus(self, drain: Edge, i: int, size: float) -> None:
        """A reaction that takes size · the drain's rate · (c/c₀ − 1)."""
        laws, network = self.laws, self.laws.network
        j, species = len(network.reactions), network.species[i]
        own, name = laws.new_id("surplus", species.id), f"Surplus of {species.name or species.id}"
        network.reactions.append(Reaction(own, {i: -1.0}, name, "composition", "composition", 0, 0))
        self._new(own, "flux", j)
        need = self._new(laws.new_id("need", species.id), "need", j, i)
        setpoint = self._new(laws.new_id("setpoint", species.id), "setpoint", j, i)
        surplus = Linear({~i: 1.0, setpoint: -1.0})
        edge = Edge(j, "composition", need, bindings=drain.bindings, drain=drain.reaction)
        edge.forward = drain.forward.plus(surplus).plus(Linear({need: 1.0}))
        edge.force, edge.sides = surplus.times(-1), (~i, setpoint)
        running = np.append(self.condition.edges, len(laws.edges))
        laws.edges.append(edge)
        self.condition, self._needs[laws.at(need, 0)] = replace(self.condition, edges=running), size


class _Reactants:
    """Each running enzyme with each of its reactants, as places in the condition."""

    def __init__(self, laws: Laws, condition: Condition, z: Floats) -> None:
        part, edges = condition.part, [laws.edges[e] for e in condition.edges]
        owners = ints([edge.reaction for edge in edges])
        columns = part.stoichiometry[:, np.searchsorted(part.reactions, owners)]
        self._kernel = laws.kernel([(e, 0, condition.temperature) for e in condition.edges])
        self._turnover = sparse.csr_array(np.abs(columns) / 2)
        exponent = floats([edge.cooperativity * (edge.kcat is not None) for edge in edges])
        solutes = np.array([not laws.network.species[i].solvent for i in part.species])
        orders = columns.T * solutes * (exponent * np.sign(z[laws.fluxes(0)[owners]]))[:, None]
        self.edge, self.species = np.nonzero(orders)
        # Negative for what the enzyme consumes.
        self.order = orders[self.edge, self.species]
        self._amount = np.abs(columns[self.species, self.edge])
        self._places = condition.species(laws)[self.species]

    def lacking(self, z: Floats, least: float) -> Floats:
        """The elasticity that feedback must add for each.

        Enzymes answer to their substrates, and as strongly to their products. So demand passes up
        a pathway, and supply down, without fading at every step.
        """
        edge, order = self.edge, self.order
        rate, slope = rates(self._kernel, z)[:2]
        slopes = self._kernel.matrix(slope, len(z))[edge, self._places]
        with np.errstate(all="ignore"):
            elasticity = np.nan_to_num(-slopes / rate[edge] / order)
        turnover = (self._turnover @ np.abs(rate))[self.species]
        main = self._amount * np.abs(rate[edge]) > _SHARE * turnover
        steepest, consumed = np.full(len(rate), least), main & (order < 0)
        np.maximum.at(steepest, edge[consumed], elasticity[consumed])
        wanted = np.where(order < 0, least, steepest[edge])
        return np.abs(order) * main * (wanted - elasticity).clip(0)


def _factors(order: Floats) -> Floats:
    """One for each molecule."""
    return np.abs(order).round().clip(1)


def _precursors(network: Network, edge: Edge) -> dict[int, float]:
    """What a drain of several species uses up, less what it gives back, as ATP is in ADP."""
    members = network.reactions[edge.reaction].stoichiometry if edge.law == "drain" else {}
    solutes = {i: n for i, n in members.items() if not network.species[i].solvent}
    taken = {i: -n for i, n in solutes.items() if n < 0}
    needs = {
        i: n - max((m for m in solutes.values() if 0.95 * n <= m <= n), default=0.0)
        for i, n in taken.items()
    }
    return {i: need for i, need in needs.items() if need and len(taken) > 1}
