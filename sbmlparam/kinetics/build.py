"""Give every reaction of a network its rate law and parameters."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from scipy import constants

from ..network.model import Enzyme, Network, Reaction
from . import kernel
from .laws import Binding, Edge, Laws, Linear, Variable

# In kJ/mol, per kelvin and per volt.
GAS_CONSTANT, FARADAY = constants.R / 1000, constants.e * constants.N_A / 1000
# Maud's own values, so that its models mean here what they mean there.
_MAUD_GAS_CONSTANT, MAUD_FARADAY, _MAUD_WATER = 0.008314, 96.5, -150.9
# No concentration is raised to a higher power than this.
_HIGHEST_ORDER = 8.0
_PREFIXES = {"km": "KM", "ki": "KI", "ka": "KA", "kd_inhibitor": "KT", "kd_activator": "KR"}
_KINDS = {
    "ki": kernel.INHIBITOR,
    "ka": kernel.ACTIVATOR,
    "kd_inhibitor": kernel.TENSE,
    "kd_activator": kernel.RELAXED,
    "kcat_kinase": kernel.KINASE,
    "kcat_phosphatase": kernel.PHOSPHATASE,
}


@dataclass(frozen=True)
class Surroundings:
    """What the compartments add to the energy of each species, in kJ/mol."""

    temperature: float
    # The formation energy at the species' pH, less that of its compound at the cytosol's.
    transformed: Mapping[int, float] = field(default_factory=dict)
    # The work of moving its charge and protons there from the cytosol.
    electrochemical: Mapping[int, float] = field(default_factory=dict)
    # The logarithm of the usual level, in mM, of each water and proton species.
    solvent_levels: Mapping[int, float] = field(default_factory=dict)


def build_laws(
    network: Network,
    surroundings: Surroundings,
    taken: Iterable[str] = (),
    scales: Iterable[str] = (),
) -> Laws:
    """`taken` are the ids that the SBML file already uses; `scales` name relative data."""
    builder = _Builder(network, surroundings, taken)
    for j, reaction in enumerate(network.reactions):
        builder.add(j, reaction)
    laws = builder.laws
    if network.genes:
        laws.activity = laws.add_state(Variable(laws.new_id("activity"), "activity"))
    if network.anchored:
        strength = Variable(laws.new_id("homeostasis"), "homeostasis", log=False)
        laws.homeostasis = laws.add_state(strength)
    for name in scales:
        builder.constant(Variable(laws.new_id("scale", name), "scale", enzyme=name))
    return laws


class _Builder:
    def __init__(self, network: Network, surroundings: Surroundings, taken: Iterable[str]) -> None:
        self.network, self.surroundings = network, surroundings
        self.maud = network.maud is not None
        gas_constant = _MAUD_GAS_CONSTANT if self.maud else GAS_CONSTANT
        self.laws = laws = Laws(network, gas_constant, surroundings.temperature)
        # Energies refer to 1 M, and concentrations are in mM.
        self.standard = 0.0 if self.maud else math.log(1000)
        laws.ids = {*taken, *(s.id for s in network.species), *(r.id for r in network.reactions)}
        self.shared: dict[tuple[object, ...], int] = {}
        laws.solvent_levels = dict(surroundings.solvent_levels)
        for i, species in enumerate(network.species):
            self.laws.add_state(Variable(species.id, "concentration", species=i))
        for j, reaction in enumerate(network.reactions):
            self.laws.add_state(Variable(reaction.id, "flux", reaction=j, log=False))
        self.inner_solvent = {
            s.role: i
            for i, s in enumerate(network.species)
            if s.solvent and s.compartment == network.cytosol and not s.fixed
        }
        energetic = {
            i
            for r in network.reactions
            if r.law != "kept" and (r.role == "enzyme" or self.maud)
            for i in r.stoichiometry
        }
        for i in sorted(energetic):
            self.formation_energy(i)

    def constant(self, variable: Variable) -> int:
        self.laws.constants.append(variable)
        reference = len(self.laws.constants) - 1
        self.register(variable, Linear({reference: 1.0}))
        return reference

    def derive(self, variable: Variable, linear: Linear) -> None:
        self.laws.derived.append((variable, linear))
        self.register(variable, linear)

    def register(self, v: Variable, linear: Linear) -> None:
        self.laws.lookup[v.quantity, v.reaction, v.species, v.enzyme] = v, linear

    def once(self, prefix: str, names: tuple[str, ...], template: Variable, state: bool) -> int:
        """A variable that every edge with the same names shares."""
        key = (prefix, *names)
        if key not in self.shared:
            variable = replace(template, id=self.laws.new_id(prefix, *names))
            self.shared[key] = self.laws.add_state(variable) if state else self.constant(variable)
        elif not state:
            first = self.laws.constants[self.shared[key]]
            self.register(replace(template, id=first.id), Linear({self.shared[key]: 1.0}))
        return self.shared[key]

    def formation_energy(self, i: int) -> None:
        species = self.network.species[i]
        if species.role == "proton":
            return
        if species.compound not in self.laws.compounds:
            name = self.laws.new_id("G", species.compound)
            variable = Variable(name, "compound_energy", species=i, log=False)
            self.laws.compounds[species.compound] = self.constant(variable)
        shift = self.surroundings.transformed.get(i, 0.0)
        self.derive(
            Variable(self.laws.new_id("dgf", species.id), "dgf", species=i, log=False),
            Linear({self.laws.compounds[species.compound]: 1.0}, shift),
        )

    def add(self, j: int, reaction: Reaction) -> None:
        if reaction.law == "kept":
            for name, local in reaction.parameters:
                self.kept_parameter(j, name, local)
        elif reaction.law == "exchange":
            self.laws.edges.append(self.exchange(j, reaction))
        elif reaction.role != "enzyme":
            self.laws.edges.append(self.drain(j, reaction))
        else:
            energy, log_keq = self.thermodynamics(j, reaction)
            for enzyme in reaction.enzymes:
                self.laws.edges.append(self.catalysed(j, enzyme, energy, log_keq))

    def kept_parameter(self, j: int, name: str, local: bool) -> None:
        owner = self.network.reactions[j].id
        path = f"{owner}/{name}" if local else name
        if ("parameter", path) not in self.shared:
            uses = sum(key[0] == name for r in self.network.reactions for key in r.parameters)
            unique = not local or (uses == 1 and name not in self.laws.ids)
            variable = Variable(
                name if unique else self.laws.new_id(owner, name), "parameter", j, -1, name
            )
            self.laws.ids.add(variable.id)
            self.shared["parameter", path] = reference = self.constant(variable)
            self.laws.kept[reference] = path, self.network.reactions[j].parameters[name, local]
        reference = self.shared["parameter", path]
        variable = Variable(self.laws.constants[reference].id, "parameter", j, -1, name)
        self.register(variable, Linear({reference: 1.0}))

    def exchange(self, j: int, reaction: Reaction) -> Edge:
        level = self.laws.add_state(
            Variable(self.laws.new_id("k", reaction.id), "exchange_rate", reaction=j)
        )
        members = sorted(reaction.stoichiometry, key=lambda i: self.network.species[i].fixed)
        inner = members[0]
        if len(members) > 1:
            medium = ~members[1]
        else:
            name = self.laws.new_id("medium", self.network.species[inner].id)
            medium = self.laws.add_state(Variable(name, "medium", reaction=j, species=inner))
        left, right = (~inner, medium) if reaction.stoichiometry[inner] < 0 else (medium, ~inner)
        edge = Edge(j, "exchange", level, sides=(left, right), medium=medium)
        edge.forward = Linear({level: 1.0, left: 1.0})
        edge.force = Linear({right: 1.0, left: -1.0})
        return edge

    def drain(self, j: int, reaction: Reaction) -> Edge:
        name = self.laws.new_id("Vmax", reaction.id)
        quantity = "drain" if self.maud else "capacity"
        level = self.laws.add_state(Variable(name, quantity, reaction=j, log=not self.maud))
        edge = Edge(j, "drain", level, forward=Linear({} if self.maud else {level: 1.0}))
        for i, n in reaction.stoichiometry.items():
            if n < 0 and not self.network.species[i].solvent:
                name = self.laws.new_id("KM", reaction.id, self.network.species[i].id)
                constant = self.constant(Variable(name, "km", j, i))
                edge.bindings.append(Binding(kernel.ACTIVATOR, ~i, constant))
                if self.network.maud is not None:
                    self.laws.pinned[constant] = math.log(self.network.maud["drain_corrector"])
        return edge

    def thermodynamics(self, j: int, reaction: Reaction) -> tuple[Linear, Linear]:
        """The standard reaction energy, and ln Keq for concentrations in mM."""
        terms: dict[int, float] = {}
        offset, order = _MAUD_WATER * reaction.water, 0.0
        for i, n in reaction.stoichiometry.items():
            species = self.network.species[i]
            offset += n * self.surroundings.electrochemical.get(i, 0.0)
            offset += n * self.surroundings.transformed.get(i, 0.0)
            order += 0.0 if species.solvent else n
            if species.role != "proton":
                reference = self.laws.compounds[species.compound]
                terms[reference] = terms.get(reference, 0.0) + n
        energy = Linear({reference: n for reference, n in terms.items() if n}, offset)
        thermal = self.laws.gas_constant * self.laws.temperature
        log_keq = Linear({}, order * self.standard).plus(energy, -1 / thermal)
        self.derive(Variable(self.laws.new_id("dgr", reaction.id), "dgr", j, log=False), energy)
        self.derive(Variable(self.laws.new_id("Keq", reaction.id), "keq", j), log_keq)
        return energy, log_keq

    def catalysed(self, j: int, enzyme: Enzyme, energy: Linear, log_keq: Linear) -> Edge:
        reaction, species = self.network.reactions[j], self.network.species
        names = (reaction.id,) if enzyme.id == reaction.id else (enzyme.id, reaction.id)
        if enzyme.species is not None:
            level = ~enzyme.species
        else:
            level = self.once("E", (enzyme.id,), Variable("", "enzyme", j, enzyme=enzyme.id), True)
        kcat = self.constant(
            Variable(self.laws.new_id("kcat", *names), "kcat", j, enzyme=enzyme.id)
        )
        edge = Edge(j, reaction.law, level, enzyme.id, kcat, subunits=enzyme.subunits)
        members = {i: n for i, n in reaction.stoichiometry.items() if not species[i].solvent}
        if reaction.law == "convenience":
            highest = max(map(abs, members.values()), default=1.0)
            edge.cooperativity = min(1.0, _HIGHEST_ORDER / highest)
        h = edge.cooperativity
        forward, haldane = {level: 1.0, kcat: 1.0}, {kcat: 1.0}
        for i, n in members.items():
            if n < 0 or edge.reversible:
                template = Variable("", "km", j, i, enzyme.id)
                km = self.once("KM", (enzyme.id, species[i].id), template, False)
                kind = kernel.SUBSTRATE if n < 0 else kernel.PRODUCT
                edge.bindings.append(Binding(kind, ~i, km, h * abs(n)))
                haldane[km] = h * n
                if n < 0:
                    exponent = -h * n if reaction.law == "convenience" else 1.0
                    forward |= {~i: exponent, km: -exponent}
        edge.forward = Linear(forward)
        if edge.reversible:
            edge.force = Linear(
                {~i: h * n for i, n in members.items()}, -h * self.standard * sum(members.values())
            )
            edge.energy = energy.times(h)
            self.gradients(edge, reaction)
            reverse = Linear(haldane).plus(log_keq, -h)
            mean = reverse.plus(Linear({kcat: 1.0})).times(0.5)
            for prefix, quantity, linear in (
                ("kcatr", "kcat_reverse", reverse),
                ("kV", "kv", mean),
            ):
                self.derive(
                    Variable(self.laws.new_id(prefix, *names), quantity, j, -1, enzyme.id), linear
                )
        self.regulate(edge, enzyme, names)
        return edge

    def gradients(self, edge: Edge, reaction: Reaction) -> None:
        """Water and protons act through their level relative to the cytosol's.

        That makes the proton-motive force a state, and still gives each species one potential.
        """
        usual = self.laws.solvent_levels
        for i, n in reaction.stoichiometry.items():
            species = self.network.species[i]
            inner = self.inner_solvent.get(species.role)
            if species.solvent and not species.fixed and i != inner:
                ratio = usual[i] - (0.0 if inner is None else usual[inner])
                gradient = Linear({~i: 1.0} | ({} if inner is None else {~inner: -1.0}), -ratio)
                exponent = edge.cooperativity * n
                edge.force = edge.force.plus(gradient, exponent)
                edge.forward = edge.forward.plus(gradient, -exponent / 2)
                edge.gradients.append((~i, None if inner is None else ~inner, ratio, exponent))
        if reaction.charge:
            psi = self.once("psi", (), Variable("", "psi", log=False), True)
            edge.energy = edge.energy.plus(Linear({psi: reaction.charge * MAUD_FARADAY}))

    def regulate(self, edge: Edge, enzyme: Enzyme, names: tuple[str, ...]) -> None:
        j = edge.reaction
        for quantity, i in enzyme.effectors:
            owner = names if quantity in ("ki", "ka") else (enzyme.id,)
            template = Variable("", quantity, j, i, enzyme.id)
            name = (*owner, self.network.species[i].id)
            constant = self.once(_PREFIXES[quantity], name, template, False)
            competes = quantity == "ki" and edge.law != "convenience"
            kind = kernel.COMPETITOR if competes else _KINDS[quantity]
            edge.bindings.append(Binding(kind, ~i, constant))
        if any(b.kind in (kernel.TENSE, kernel.RELAXED) for b in edge.bindings):
            template = Variable("", "transfer_constant", j, enzyme=enzyme.id)
            constant = self.once("L", (enzyme.id,), template, False)
            edge.bindings.append(Binding(kernel.TRANSFER, constant, constant))
        for quantity, modifier in enzyme.modifiers:
            level = self.once("E", (modifier,), Variable("", "modifier", j, enzyme=modifier), True)
            constant = self.once(
                "kcat", (modifier,), Variable("", quantity, j, -1, modifier), False
            )
            self.register(
                Variable(self.laws.constants[constant].id, quantity, j, -1, enzyme.id),
                Linear({constant: 1.0}),
            )
            edge.bindings.append(Binding(_KINDS[quantity], level, constant))
