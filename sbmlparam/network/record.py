"""Our annotation: what a written file says about itself, and the way back to its input."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import libsbml

from ..errors import InputError, listing
from .sbml import COBRA_PARAMETERS

VERSION = 1
_FAMILY = "urn:sbmlparam:annotation:"
NAMESPACE = f"{_FAMILY}{VERSION}"


@dataclass
class Record:
    """The annotation of the model element."""

    settings: dict[str, Any] = field(default_factory=dict)
    # The rows that were fitted, as CSV in canonical units.
    data: str = ""
    # The condition at whose steady state the file starts.
    condition: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    maud: dict[str, Any] | None = None
    # Whether an earlier posterior, which the sidecar holds, was the prior.
    inherits: bool = False
    # Reactions that --prune took out.
    pruned: list[str] = field(default_factory=list)
    # Every value that we wrote, by id; `reaction/parameter` for a local parameter.
    written: dict[str, float] = field(default_factory=dict)
    # What the input held in their place, where it held anything.
    given: dict[str, float] = field(default_factory=dict)
    # The global parameters that we added, and the species that we fixed.
    parameters: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)

    def to_xml(self) -> str:
        text = escape(json.dumps(asdict(self), separators=(",", ":")).replace("&", "\\u0026"))
        return f'<sbmlparam:fit xmlns:sbmlparam="{NAMESPACE}">{text}</sbmlparam:fit>'


def law_xml(attributes: dict[str, str], parameters: list[dict[str, str]]) -> str:
    """The annotation of a reaction whose law we inserted."""

    def spelled(pairs: dict[str, str]) -> str:
        return " ".join(f"{key}={quoteattr(value)}" for key, value in pairs.items() if value)

    children = "".join(f"<sbmlparam:parameter {spelled(p)}/>" for p in parameters)
    return (
        f'<sbmlparam:law xmlns:sbmlparam="{NAMESPACE}" {spelled(attributes)}>'
        f"{children}</sbmlparam:law>"
    )


def law_parameters(reaction: libsbml.Reaction) -> dict[str, str]:
    """The role of each parameter of a law that we inserted, by id."""
    node = _ours(reaction)
    children = () if node is None else _children(node)
    return {child.getAttrValue("id"): child.getAttrValue("role") for child in children}


def digest(law: libsbml.KineticLaw) -> str:
    """A fingerprint of a formula that survives being written and read again."""
    formula = libsbml.formulaToL3String(law.getMath()) or ""
    return hashlib.sha256(re.sub(r"[\s()]", "", formula).encode()).hexdigest()[:12]


def read_record(document: libsbml.SBMLDocument, origin: str) -> Record | None:
    node = _ours(document.getModel())
    if node is None:
        return None
    if node.getURI() != NAMESPACE:
        raise InputError(f"{origin}: a newer sbmlparam wrote this file ({node.getURI()}); upgrade")
    try:
        return Record(**json.loads("".join(child.getCharacters() for child in _children(node))))
    except (ValueError, TypeError) as error:
        raise InputError(f"{origin}: the sbmlparam annotation is damaged: {error}") from error


def restore_input(
    document: libsbml.SBMLDocument, record: Record, origin: str, discard_edits: bool
) -> None:
    """Take out what an earlier run inserted, and refuse to lose a value changed by hand."""
    model = document.getModel()
    edited = [name for name, value in record.written.items() if _differs(model, name, value)]
    for reaction in model.getListOfReactions():
        node, law = _ours(reaction), reaction.getKineticLaw()
        if node is None:
            continue
        if law is not None:
            if digest(law) != node.getAttrValue("digest"):
                edited.append(f"the rate law of {reaction.getId()}")
            for child in _children(node):
                name = child.getAttrValue("id")
                law.removeLocalParameter(name) or law.removeParameter(name)
            if holders := [name for name in COBRA_PARAMETERS if law.getParameter(name)]:
                law.setMath(libsbml.parseL3Formula(holders[-1]))
            else:
                reaction.unsetKineticLaw()
        for name in node.getAttrValue("modifiers").split():
            reaction.removeModifier(name)
        if node.getAttrValue("wasIrreversible"):
            reaction.setReversible(False)
        reaction.removeTopLevelAnnotationElement("law", NAMESPACE)
    if edited and not discard_edits:
        raise InputError(
            f"{origin}: changed by hand since it was written: {listing(edited)}. A new fit would "
            "undo that. Give such values as rows of a data table, and add --replace-laws to let "
            "the edits go."
        )
    added = set(record.parameters)
    for k in reversed(range(model.getNumParameters())):
        if model.getParameter(k).getId() in added:
            model.removeParameter(k)
    for name in record.written.keys() - added:
        _restore_value(model, name, record.given.get(name))
    for name in record.fixed:
        if (species := model.getSpecies(name)) is not None:
            species.setBoundaryCondition(False)
    model.removeTopLevelAnnotationElement("fit", NAMESPACE)


def find_parameter(model: libsbml.Model, name: str) -> libsbml.Parameter | None:
    """A global parameter, or the local one that `reaction/parameter` names."""
    owner, _, local = name.partition("/")
    if not local:
        return model.getParameter(name)
    reaction = model.getReaction(owner)
    law = reaction.getKineticLaw() if reaction is not None else None
    return law.getParameter(local) if law is not None else None


def _restore_value(model: libsbml.Model, name: str, given: float | None) -> None:
    if (species := model.getSpecies(name)) is not None:
        species.unsetInitialConcentration()
        species.unsetInitialAmount()
        if given is not None:
            species.setInitialConcentration(given)
    elif given is not None and (parameter := find_parameter(model, name)) is not None:
        parameter.setValue(given)


def _differs(model: libsbml.Model, name: str, written: float) -> bool:
    if (species := model.getSpecies(name)) is not None:
        amount = species.isSetInitialAmount()
        value = species.getInitialAmount() if amount else species.getInitialConcentration()
        return not _same(value, written)
    parameter = find_parameter(model, name)
    return parameter is not None and not _same(parameter.getValue(), written)


def _same(one: float, other: float) -> bool:
    return abs(one - other) <= 1e-9 * abs(other)


def _children(node: libsbml.XMLNode) -> Iterator[libsbml.XMLNode]:
    return (node.getChild(k) for k in range(node.getNumChildren()))


def _ours(element: libsbml.SBase) -> libsbml.XMLNode | None:
    annotation = element.getAnnotation()
    if annotation is None:
        return None
    return next((n for n in _children(annotation) if n.getURI().startswith(_FAMILY)), None)
