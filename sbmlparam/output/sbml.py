"""Write rate laws, parameters and a steady state into the user's SBML."""

import math
from collections import defaultdict
from dataclasses import replace

import libsbml
import numpy as np
import pandas as pd

from ..arrays import Floats
from ..kinetics import kernel
from ..kinetics.formula import Formula, formula, symbols
from ..kinetics.laws import Edge, Laws, Linear, Variable
from ..network.record import NAMESPACE, Record, digest, find_parameter, law_xml
from .units import declare_units, unit_of

# Simulators load thousands of global parameters slowly, but Tellurium cannot set local ones.
# Beyond this many parameters, only those that differ between conditions are global.
ALL_GLOBAL = 2000
_LAW_TERMS = {"exchange": 42, "drain": 150, "convenience": 528}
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


class KineticModel:
    """A copy of the input with our laws in it, whose values can be set again and again.

    `estimates` supply the uncertainties in the annotations. `for_engine` makes every parameter
    global, those of kept laws too.
    """

    def __init__(
        self,
        document: libsbml.SBMLDocument,
        laws: Laws,
        record: Record,
        estimates: pd.DataFrame | None = None,
        for_engine: bool = False,
    ) -> None:
        self.document, self.laws = document.clone(), laws
        self.model, network = self.document.getModel(), laws.network
        self.record = replace(record, parameters=[], fixed=[], given={})
        self._uncertainty = _uncertainties(estimates, record.condition)
        declare_units(self.model, network)
        edges: dict[int, list[Edge]] = defaultdict(list)
        for edge in laws.edges:
            edges[edge.reaction].append(edge)
        formulas = {j: formula(laws, own, document.getLevel() > 2) for j, own in edges.items()}
        count = sum(len(f.parameters) for f in formulas.values())
        self._all_global = for_engine or count <= ALL_GLOBAL or network.maud is not None
        self._parameters: dict[Variable, Linear] = {}
        # For each of them, its name in the record and its element.
        self._elements: list[tuple[str, libsbml.Parameter]] = []
        for j, rate in formulas.items():
            self._insert(self.model.getReaction(j), edges[j], rate)
        for reference, (path, value) in laws.kept.items():
            self._keep(reference, path, value, for_engine)
        self.symbols = symbols(laws, self._parameters)
        self._prepare_species()

    def set(self, z: Floats, temperature: float, condition: str) -> None:
        """`z` holds the constants and one condition's state."""
        written = {}
        for (name, element), value in zip(self._elements, self.symbols.values(z, temperature)):
            written[name] = _stored(value)
            element.setValue(written[name])
        network = self.laws.network
        values = np.exp(z[self.laws.concentrations(0)]) / network.concentration_unit
        for species, element, value in zip(network.species, self.model.getListOfSpecies(), values):
            if not species.ruled:
                written[species.id] = _stored(value)
                element.unsetInitialAmount()
                element.setInitialConcentration(written[species.id])
        self.record = replace(self.record, written=written, condition=condition)
        annotate(self.model, self.record)

    def _prepare_species(self) -> None:
        network = self.laws.network
        for species, element in zip(network.species, self.model.getListOfSpecies()):
            if not math.isnan(species.concentration):
                self.record.given[species.id] = species.concentration / network.concentration_unit
            if not species.fixed:
                element.setBoundaryCondition(False)
                element.setConstant(False)
            elif not (element.getBoundaryCondition() or element.getConstant() or species.ruled):
                element.setBoundaryCondition(True)
                self.record.fixed.append(species.id)

    def _insert(self, reaction: libsbml.Reaction, edges: list[Edge], rate: Formula) -> None:
        network, first = self.laws.network, edges[0]
        law = reaction.getKineticLaw()
        if law is None or not network.has_bounds or not law.getParameter("LOWER_BOUND"):
            law = reaction.createKineticLaw()
        law.setMath(_parse(f"{network.cytosol} * ({rate.text})", self.model))
        law.setSBOTerm(_LAW_TERMS.get(first.law, _MODULAR_LAW))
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
        if first.reversible and not reaction.getReversible():
            reaction.setReversible(True)
            attributes["wasIrreversible"] = "true"
        reaction.appendAnnotation(law_xml(attributes, described))

    def _declare(self, variable: Variable, linear: Linear, reaction: libsbml.Reaction) -> None:
        name = variable.id
        if self._all_global or min(linear.terms, default=-1) < 0:
            element = self.model.createParameter()
            element.setConstant(True)
            self.record.parameters.append(name)
        else:
            law = reaction.getKineticLaw()
            element = law.createLocalParameter() if law.getLevel() > 2 else law.createParameter()
            name = f"{reaction.getId()}/{name}"
        element.setId(variable.id)
        element.setUnits(unit_of(variable.quantity))
        element.setSBOTerm(_TERMS.get(variable.quantity, _ANY_PARAMETER))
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
                modifier.setSpecies(name)
                modifier.setSBOTerm(terms.get(i) or _ANY_MODIFIER)
                added.append(name)
        return added

    def _keep(self, reference: int, path: str, value: float, promote: bool) -> None:
        variable, element = self.laws.constants[reference], find_parameter(self.model, path)
        owner, _, local = path.partition("/")
        if promote and local:
            law = self.model.getReaction(owner).getKineticLaw()
            law.removeLocalParameter(local) or law.removeParameter(local)
            law.renameSIdRefs(local, variable.id)
            element = self.model.createParameter()
            element.setId(variable.id)
            element.setConstant(True)
        self.record.given[path] = value
        self._parameters[variable] = Linear({reference: 1.0})
        self._elements.append((path, element))


def annotate(model: libsbml.Model, record: Record) -> None:
    model.removeTopLevelAnnotationElement("fit", NAMESPACE)
    model.appendAnnotation(record.to_xml())


def _parse(text: str, model: libsbml.Model) -> libsbml.ASTNode:
    """The parser reads ids such as `pi` as constants, unless it is given the model (slowly)."""
    reserved = {"pi", "time", "inf", "infinity", "nan", "notanumber", "true", "false", "avogadro"}
    words = set(text.lower().replace("(", " ").replace(")", " ").split())
    if words & (reserved | {"exponentiale"}):
        return libsbml.parseL3FormulaWithModel(text, model)
    return libsbml.parseL3Formula(text)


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
