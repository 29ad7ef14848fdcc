"""Our annotation: what a written file says about itself, and the way back to its input."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from xml.sax.saxutils import escape

import libsbml

from ..errors import InputError, listing
from .calls import (
    COBRA_PARAMETERS,
    check,
    formula_holders,
    holds_bounds,
    items,
    local_parameters,
    remove,
    symbols_in,
)
from .units import model_units

VERSION = 1
_FAMILY = "urn:sbmlparam:annotation:"
NAMESPACE = f"{_FAMILY}{VERSION}"
# The settings that name species and reactions.
OVERRIDES = ("roles", "laws")
_APPLY = re.compile("(<apply>(?:<plus/>|<times/>)?|</apply>)")
# The reactions whose laws we inserted, each with our annotation.
_Inserted: TypeAlias = list[tuple[libsbml.Reaction, libsbml.XMLNode]]


@dataclass
class Record:
    """The annotation of the model element."""

    settings: dict[str, Any] = field(default_factory=dict)
    # The rows that were fitted, as CSV in canonical units.
    data: str = ""
    # Constants measured together, each as the fields of a data.joint.Joint.
    joint: list[dict[str, Any]] = field(default_factory=list)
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
    # The reactions and global parameters that we added, and the species that we fixed or set free.
    reactions: list[str] = field(default_factory=list)
    parameters: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    freed: list[str] = field(default_factory=list)
    # The units of the written values: substance, volume and time in mmol, litres and seconds.
    units: list[float] = field(default_factory=list)

    def to_xml(self) -> str:
        text = escape(json.dumps(vars(self), separators=(",", ":")).replace("&", "\\u0026"))
        return f'<sbmlparam:fit xmlns:sbmlparam="{NAMESPACE}">{text}</sbmlparam:fit>'


def law_xml(attributes: dict[str, str], parameters: list[dict[str, str]]) -> str:
    """The annotation of a reaction whose law we inserted. Its values are SBML ids and numbers."""

    def spelled(pairs: dict[str, str]) -> str:
        return " ".join([f'{key}="{value}"' for key, value in pairs.items() if value])

    children = "".join(f"<sbmlparam:parameter {spelled(p)}/>" for p in parameters)
    return (
        f'<sbmlparam:law xmlns:sbmlparam="{NAMESPACE}" {spelled(attributes)}>'
        f"{children}</sbmlparam:law>"
    )


def set_annotation(element: libsbml.SBase, xml: str | None) -> None:
    """Replace our part of an element's annotation, and leave the rest alone."""
    # libSBML's own functions for this go by the element's name and not by its namespace, and
    # fail on RDF without a metaid.
    annotation = element.getAnnotation()
    if annotation is None:
        check(element, element.setAnnotation(xml) if xml else 0)
        return
    for k in reversed(range(annotation.getNumChildren())):
        if annotation.getChild(k).getURI().startswith(_FAMILY):
            annotation.removeChild(k)
    if xml is not None:
        check(element, annotation.addChild(libsbml.XMLNode.convertStringToXMLNode(xml)))
    elif not annotation.getNumChildren():
        check(element, element.unsetAnnotation())


def law_parameters(reaction: libsbml.Reaction) -> dict[str, str]:
    """The role of each parameter of a law that we inserted, by id."""
    node = _ours(reaction)
    children = () if node is None else _children(node)
    return {child.getAttrValue("id"): child.getAttrValue("role") for child in children}


def digest(law: libsbml.KineticLaw) -> str:
    """A fingerprint of a formula that survives being written and read again."""
    mathml = libsbml.writeMathMLToString(law.getMath()) if law.isSetMath() else ""
    body = "".join(mathml.partition("<math")[2].partition(">")[2].split())
    # libSBML merges a sum into the sum around it on some occasions and not on others.
    kept, opened = [], [("", False)]
    for token in _APPLY.split(body):
        merged = False
        if token.startswith("<apply>"):
            merged = token != "<apply>" and token == opened[-1][0]
            opened.append((token, merged))
        elif token == "</apply>":
            merged = opened.pop()[1]
        if not merged:
            kept.append(token)
    return hashlib.sha256("".join(kept).encode()).hexdigest()[:12]


def read_record(document: libsbml.SBMLDocument, origin: str) -> Record | None:
    node = _ours(document.getModel())
    if node is None:
        return None
    if node.getURI() != NAMESPACE:
        raise InputError(f"{origin}: a newer sbmlparam wrote this file ({node.getURI()}); upgrade")
    try:
        record = Record(**json.loads("".join(child.getCharacters() for child in _children(node))))
        for name, empty in vars(Record()).items():
            if empty is not None and not isinstance(getattr(record, name), type(empty)):
                raise TypeError(f"{name} is not a {type(empty).__name__}")
        for values in (record.written, record.given):
            values.update({name: float(value) for name, value in values.items()})
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{origin}: the sbmlparam annotation is damaged: {error}") from error
    return record


def restore_input(
    document: libsbml.SBMLDocument, record: Record, origin: str, discard_edits: bool
) -> None:
    """Take out what an earlier run inserted, and refuse to lose a change made since."""
    model = document.getModel()
    values = _valued_elements(model)
    ours = [(r, node) for r in items(model.getListOfReactions()) if (node := _ours(r)) is not None]
    # What the user's own formulas read of ours is now theirs, at the value that it has.
    adopted = set(record.parameters) & _read_by_others(model, ours)
    added, written = set(record.parameters) - adopted, record.written.keys() - adopted
    shared = {name for r, _ in ours if adopted for name in law_parameters(r)} & adopted
    edited = [name for name in written if _differs(values.get(name), record.written[name])]
    edited = sorted(edited) + _other_edits(model, ours, values, record)
    edited += [f"a formula of your own that reads {name}" for name in sorted(shared)]
    if edited and not discard_edits:
        raise InputError(
            f"{origin}: changed since it was written, by hand or by another program: "
            f"{listing(edited)}. A new fit would undo that. Give such values as rows of a data "
            "table; to keep a changed law, delete the sbmlparam:law annotation of its reaction. "
            "--replace-laws lets the changes go, and replaces every rate law."
        )
    for name in written - added:
        if name in values:
            _restore_value(values[name], record.given.get(name))
    for names, fixed in ((record.fixed, False), (record.freed, True)):
        for species in filter(None, map(values.get, names)):
            check(species, species.setBoundaryCondition(fixed))
    for reaction, node in ours:
        _take_out_law(reaction, node)
    helpers = remove(model.getListOfReactions(), lambda r: r.getId() in record.reactions)
    if (fbc := model.getPlugin("fbc")) is not None:
        remove(fbc.getListOfFluxBounds(), lambda bound: bound.getReaction() in helpers)
    remove(model.getListOfParameters(), lambda p: p.getId() in added)
    remove(model.getListOfRules(), lambda rule: rule.getVariable() in added)
    remove(model.getListOfInitialAssignments(), lambda a: a.getSymbol() in added)
    set_annotation(model, None)
    # Overrides go by SBML id, and lapse with what was pruned or deleted.
    present = {*values, *(reaction.getId() for reaction in items(model.getListOfReactions()))}
    for key in OVERRIDES:
        if isinstance(chosen := record.settings.get(key), dict):
            record.settings[key] = {name: x for name, x in chosen.items() if name in present}


def _valued_elements(model: libsbml.Model) -> dict[str, libsbml.SBase]:
    """Species and parameters by their names in the record."""
    lists = model.getListOfSpecies(), model.getListOfParameters()
    found = {element.getId(): element for elements in lists for element in items(elements)}
    for reaction in items(model.getListOfReactions()):
        if (law := reaction.getKineticLaw()) is not None:
            owner = reaction.getId()
            found |= {f"{owner}/{p.getId()}": p for p in items(local_parameters(law))}
    return found


def _read_by_others(model: libsbml.Model, ours: _Inserted) -> set[str]:
    """The ids that the user's own laws and rules read."""
    inserted = {reaction.getId() for reaction, _ in ours}
    laws = [
        r.getKineticLaw() for r in items(model.getListOfReactions()) if r.getId() not in inserted
    ]
    holders = [*filter(None, laws), *formula_holders(model)]
    return {name for holder in holders for name in symbols_in(holder.getMath())}


def _other_edits(
    model: libsbml.Model,
    ours: _Inserted,
    values: dict[str, libsbml.SBase],
    record: Record,
) -> list[str]:
    edits, added = [], set(record.parameters)
    for reaction, node in ours:
        law = reaction.getKineticLaw()
        if law is None or digest(law) != node.getAttrValue("digest"):
            edits.append(f"the rate law of {reaction.getId()}")
    edits += [f"the local {name}" for name in values if name.partition("/")[2] in added]
    ruled = [rule.getVariable() for rule in model.getListOfRules()]
    ruled += [assignment.getSymbol() for assignment in model.getListOfInitialAssignments()]
    edits += [f"the assignment to {name}" for name in ruled if name in record.written]
    for names, fixed in ((record.fixed, True), (record.freed, False)):
        flipped = (n for n in names if n in values and values[n].getBoundaryCondition() != fixed)
        edits += [f"whether {name} is fixed" for name in flipped]
    if not all(map(_same, model_units(model), record.units)):
        edits.append("the model's units")
    return edits


def _take_out_law(reaction: libsbml.Reaction, node: libsbml.XMLNode) -> None:
    law = reaction.getKineticLaw()
    if holds_bounds(law):
        names = {child.getAttrValue("id") for child in _children(node)}
        remove(local_parameters(law), lambda p: p.getId() in names)
        holder = next(name for name in ("FLUX_VALUE", *COBRA_PARAMETERS) if law.getParameter(name))
        check(reaction, law.setMath(libsbml.parseL3Formula(holder)))
    else:
        check(reaction, reaction.unsetKineticLaw())
    for name in node.getAttrValue("modifiers").split():
        reaction.removeModifier(name)
    if node.getAttrValue("wasIrreversible"):
        check(reaction, reaction.setReversible(False))
    set_annotation(reaction, None)


def find_parameter(model: libsbml.Model, name: str) -> libsbml.Parameter | None:
    """A global parameter, or the local one that `reaction/parameter` names."""
    owner, _, local = name.partition("/")
    if not local:
        return model.getParameter(name)
    reaction = model.getReaction(owner)
    law = reaction.getKineticLaw() if reaction is not None else None
    return law.getParameter(local) if law is not None else None


def _restore_value(element: libsbml.SBase, given: float | None) -> None:
    if isinstance(element, libsbml.Species):
        check(element, element.unsetInitialConcentration(), element.unsetInitialAmount())
        if given is not None:
            check(element, element.setInitialConcentration(given))
    elif given is not None:
        check(element, element.setValue(given))


def _differs(element: libsbml.SBase | None, written: float) -> bool:
    """What has been removed cannot be undone by a fit, and does not count."""
    if not isinstance(element, libsbml.Species):
        return element is not None and not _same(element.getValue(), written)
    if element.isSetInitialAmount():
        place = element.getModel().getCompartment(element.getCompartment())
        return place is None or not _same(element.getInitialAmount(), written * place.getSize())
    return not _same(element.getInitialConcentration(), written)


def _same(one: float, other: float) -> bool:
    return abs(one - other) <= 1e-9 * abs(other)


def _children(node: libsbml.XMLNode) -> Iterator[libsbml.XMLNode]:
    return (node.getChild(k) for k in range(node.getNumChildren()))


def _ours(element: libsbml.SBase) -> libsbml.XMLNode | None:
    annotation = element.getAnnotation()
    if annotation is None:
        return None
    return next((n for n in _children(annotation) if n.getURI().startswith(_FAMILY)), None)
