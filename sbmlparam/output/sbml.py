"""Write rate laws, parameters and a steady state into the user's SBML."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

import libsbml
import numpy as np
import pandas as pd

from ..arrays import Floats
from ..errors import JobError
from ..kinetics import kernel
from ..kinetics.formula import Formula, formula, symbols
from ..kinetics.laws import Edge, Laws, Linear, Variable
from ..network.calls import (
    COBRA_PARAMETERS,
    check,
    create_local,
    has_own_law,
    holds_bounds,
    items,
    local_parameters,
    remove,
)
from ..network.model import Network, Reaction
from ..network.names import Names
from ..network.record import OVERRIDES, Record, digest, find_parameter, law_xml, set_annotation
from ..network.units import model_units
from ..settings import SPECIES_ROLES
from ..steady.homeostasis import QUANTITIES, Homeostasis
from .helpers import add_helper
from .units import declare_units, unit_of

# Simulators load thousands of global parameters slowly, but Tellurium cannot set local ones.
# Beyond this many parameters, only those that differ between conditions are global.
ALL_GLOBAL = 2000
_LAW_TERMS = {"composition": 1, "exchange": 42, "drain": 150, "convenience": 528}
_MODULAR_LAW, _ANY_PARAMETER, _ANY_MODIFIER = 527, 2, 19
_TERMS = {
    "km": 27,
    "kcat": 320,
    "kcat_reverse": 321,
    "kcat_kinase": 25,
    "kcat_phosphatase": 25,
    "ki": 261,
    "ka": 363,
    "kd_inhibitor": 282,
    "kd_activator": 282,
    "enzyme": 505,
    "modifier": 505,
    "capacity": 186,
    "drain": 186,
    "medium": 196,
    "exchange_rate": 9,
}
_MODIFIER_TERMS = dict.fromkeys((kernel.INHIBITOR, kernel.TENSE), 20) | {
    kernel.COMPETITOR: 206,
    kernel.ACTIVATOR: 459,
    kernel.RELAXED: 459,
}

# libSBML's parser would read these ids as constants.
_RESERVED = re.compile(
    r"\b(?:pi|time|inf|infinity|nan|notanumber|true|false|avogadro|exponentiale)\b", re.IGNORECASE
)


class KineticModel:
    """A copy of the input with our laws in it, whose values can be set again and again.

    `estimates` supply the uncertainties in the annotations. `for_engine` makes every parameter
    global, those of kept laws too. `homeostasis` adds its regulation to the laws.
    """

    def __init__(
        self,
        document: libsbml.SBMLDocument,
        laws: Laws,
        record: Record,
        estimates: pd.DataFrame | None = None,
        for_engine: bool = False,
        homeostasis: Homeostasis | None = None,
    ) -> None:
        self._homeostasis, laws = homeostasis, homeostasis.laws if homeostasis else laws
        self.document, self.laws = document.clone(), laws
        self.model, network = self.document.getModel(), laws.network
        self._uncertainty = _uncertainties(estimates, record.condition)
        self.record = replace(record, parameters=[], fixed=[], freed=[], given={})
        self._add_reactions(network.reactions[self.model.getNumReactions() :])
        declare_units(self.model, network)
        self.record.units = list(model_units(self.model))
        self.record.settings = _by_sbml_id(record.settings, network)
        edges: dict[int, list[Edge]] = defaultdict(list)
        for edge in laws.edges:
            edges[edge.reaction].append(edge)
        formulas = {j: formula(laws, own, document.getLevel() > 2) for j, own in edges.items()}
        count = sum(len(f.parameters) for f in formulas.values())
        self._all_global = for_engine or count <= ALL_GLOBAL or network.maud is not None
        self._bounded_below = _bounded_below(self.model)
        self._species = items(self.model.getListOfSpecies())
        self._parameters: dict[Variable, Linear] = {}
        # For each of them, its name in the record and its element.
        self._elements: list[tuple[str, libsbml.Parameter]] = []
        for j, rate in formulas.items():
            self._insert(self.model.getReaction(j), edges[j], rate)
        for reference, (path, value) in laws.kept.items():
            self._keep(reference, path, value, for_engine)
        self.symbols = symbols(laws, self._parameters)
        self._prepare_species()
        _complete_reactions(self.model)

    def set(self, z: Floats, temperature: float, condition: str) -> None:
        """`z` holds the constants and one condition's state."""
        written = {}
        for (name, element), value in zip(self._elements, self.values(z, temperature)):
            written[name] = _stored(value)
            check(element, element.setValue(written[name]))
        network = self.laws.network
        values = np.exp(z[self.laws.concentrations(0)]) / network.concentration_unit
        for species, element, value in zip(network.species, self._species, values):
            if not species.ruled:
                written[species.id] = _stored(value)
                check(element, element.setInitialConcentration(written[species.id]))
        self.record = replace(self.record, written=written, condition=condition)
        set_annotation(self.model, self.record.to_xml())

    def values(self, z: Floats, temperature: float) -> Floats:
        """Those of `symbols`."""
        regulated = self._homeostasis.extend(z) if self._homeostasis else z
        return self.symbols.values(regulated, temperature)

    def _add_reactions(self, reactions: list[Reaction]) -> None:
        self.record.reactions = [reaction.id for reaction in reactions]
        if reactions and (self.model.getLevel(), self.model.getVersion()) == (2, 1):
            # Version 1 does not let a law read another reaction's rate.
            self.document.setLevelAndVersion(2, 4, False)
        for reaction in reactions:
            self.record.parameters += add_helper(self.model, self.laws.network, reaction)

    def _prepare_species(self) -> None:
        network = self.laws.network
        reacting = {network.species[i].id for r in network.reactions for i in r.stoichiometry}
        for species, element in zip(network.species, self._species):
            if not math.isnan(species.concentration):
                given = species.concentration / network.concentration_unit
                self.record.given[species.id] = _stored(given)
            boundary, constant = element.getBoundaryCondition(), element.getConstant()
            if not species.ruled and species.fixed != (boundary or constant):
                (self.record.fixed if species.fixed else self.record.freed).append(species.id)
                boundary, constant = species.fixed, False
            check(
                element,
                # A species that is set by other means may react only if it is a boundary species.
                element.setBoundaryCondition(boundary or species.fixed and species.id in reacting),
                element.setConstant(constant),
                element.setHasOnlySubstanceUnits(species.amount),
            )

    def _insert(self, reaction: libsbml.Reaction, edges: list[Edge], rate: Formula) -> None:
        network, first = self.laws.network, edges[0]
        law = reaction.getKineticLaw()
        if not holds_bounds(law):
            law = reaction.createKineticLaw()
        elif has_own_law(reaction):
            remove(local_parameters(law), lambda p: p.getId() not in COBRA_PARAMETERS)
        check(reaction, law.setMath(_parse(f"{network.cytosol} * ({rate.text})")))
        _set_term(law, _LAW_TERMS.get(first.law, _MODULAR_LAW))
        if reaction.getFast():
            check(reaction, reaction.setFast(False))
        described = []
        for variable, linear in rate.parameters.items():
            if variable not in self._parameters:
                self._declare(variable, linear, reaction)
            species = network.species[variable.species].id if variable.species >= 0 else ""
            role = {"id": variable.id, "role": variable.quantity, "species": species}
            described.append(role | self._uncertainty.get(variable.id, {}))
        attributes = {
            "name": first.law,
            "digest": digest(law),
            "modifiers": " ".join(self._add_modifiers(reaction, edges, rate)),
            "cooperativity": f"{first.cooperativity:g}" if first.cooperativity < 1 else "",
        }
        if first.reversible and reaction.isSetReversible() and not reaction.getReversible():
            self._make_reversible(reaction)
            attributes["wasIrreversible"] = "true"
        set_annotation(reaction, law_xml(attributes, described))

    def _make_reversible(self, reaction: libsbml.Reaction) -> None:
        """Without a lower bound, fbc version 1 takes the direction from the attribute."""
        check(reaction, reaction.setReversible(True))
        if self._bounded_below is not None and reaction.getId() not in self._bounded_below:
            bound = self.model.getPlugin("fbc").createFluxBound()
            named = bound.setReaction(reaction.getId())
            check(reaction, named, bound.setOperation("greaterEqual"), bound.setValue(0.0))

    def _declare(self, variable: Variable, linear: Linear, reaction: libsbml.Reaction) -> None:
        name, of_state = variable.id, min(linear.terms, default=-1) < 0
        if self._all_global or (of_state and variable.quantity not in QUANTITIES):
            element = self.model.createParameter()
            check(element, element.setConstant(True))
            self.record.parameters.append(name)
        else:
            element = create_local(reaction.getKineticLaw())
            name = f"{reaction.getId()}/{name}"
        check(element, element.setId(variable.id), element.setUnits(unit_of(variable.quantity)))
        _set_term(element, _TERMS.get(variable.quantity, _ANY_PARAMETER))
        self._parameters[variable] = linear
        self._elements.append((name, element))

    def _add_modifiers(
        self, reaction: libsbml.Reaction, edges: list[Edge], rate: Formula
    ) -> list[str]:
        terms = {~b.level: _MODIFIER_TERMS.get(b.kind) for edge in edges for b in edge.bindings}
        added = []
        for i in sorted(rate.species):
            name = self.laws.network.species[i].id
            listed = (reaction.getReactant, reaction.getProduct, reaction.getModifier)
            if all(find(name) is None for find in listed):
                modifier = reaction.createModifier()
                check(reaction, modifier.setSpecies(name))
                _set_term(modifier, terms.get(i) or _ANY_MODIFIER)
                added.append(name)
        return added

    def _keep(self, reference: int, path: str, value: float, promote: bool) -> None:
        variable, element = self.laws.constants[reference], find_parameter(self.model, path)
        owner, _, local = path.partition("/")
        if promote and local:
            law = self.model.getReaction(owner).getKineticLaw()
            remove(local_parameters(law), lambda p: p.getId() == local)
            law.renameSIdRefs(local, variable.id)
            element = self.model.createParameter()
            check(element, element.setId(variable.id), element.setConstant(True))
        self.record.given[path] = value
        self._parameters[variable] = Linear({reference: 1.0})
        self._elements.append((path, element))


def _by_sbml_id(settings: dict[str, Any], network: Network) -> dict[str, Any]:
    settings = dict(settings)
    for key in filter(settings.get, OVERRIDES):
        species, reactions = Names.of_species(network), Names.of_reactions(network)
        settings[key] = {
            names.ids[k]: choice
            for name, choice in settings[key].items()
            for names in [species if choice in SPECIES_ROLES else reactions]
            for k in names.find(name)
        }
    return settings


def _bounded_below(model: libsbml.Model) -> set[str] | None:
    """The reactions that have a lower bound, if the model uses fbc version 1."""
    fbc = model.getPlugin("fbc")
    if fbc is None or fbc.getPackageVersion() > 1:
        return None
    bounds = items(fbc.getListOfFluxBounds())
    return {b.getReaction() for b in bounds if not b.getOperation().startswith("less")}


def _complete_reactions(model: libsbml.Model) -> None:
    """Level 3 requires attributes that many files leave out, and simulators then refuse them."""
    if model.getLevel() < 3:
        return
    for reaction in items(model.getListOfReactions()):
        if not reaction.isSetReversible():
            check(reaction, reaction.setReversible(True))
        if model.getVersion() == 1 and not reaction.isSetFast():
            check(reaction, reaction.setFast(False))
        for side in (reaction.getListOfReactants(), reaction.getListOfProducts()):
            for reference in items(side):
                if not reference.isSetConstant():
                    check(reaction, reference.setConstant(True))


def _set_term(element: libsbml.SBase, term: int) -> None:
    code = element.setSBOTerm(term)
    # Level 2 version 1 has no SBO terms.
    if code != libsbml.LIBSBML_UNEXPECTED_ATTRIBUTE:
        check(element, code)


def _parse(text: str) -> libsbml.ASTNode:
    formula = libsbml.parseL3Formula(_RESERVED.sub(r"sbmlparam_id_\g<0>", text))
    if formula is None:
        raise JobError(f"libSBML cannot parse a rate law: {libsbml.getLastParseL3Error()}")
    for name in set(_RESERVED.findall(text)):
        formula.renameSIdRefs(f"sbmlparam_id_{name}", name)
    return formula


def _stored(value: float) -> float:
    """The value as libSBML will write it."""
    return float(f"{value:.15g}") if abs(value) > 1e-300 else 0.0


def _uncertainties(estimates: pd.DataFrame | None, condition: str) -> dict[str, dict[str, str]]:
    if estimates is None:
        return {}
    own = estimates[estimates.condition.isin(["", condition])]
    spreads = ("sd", "gsd", "lower", "upper")
    return {
        name: {key: f"{x:.4g}" for key, x in zip(spreads, numbers) if x == x}
        for name, numbers in zip(own.id, own[list(spreads)].to_numpy().tolist())
    }
