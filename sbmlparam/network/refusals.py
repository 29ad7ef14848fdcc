"""What an SBML model must not hold, each refused by name."""

import math

import libsbml

from ..errors import InputError, listing
from .calls import items, kind_of, nodes_in
from .record import law_parameters

_OTHER_PACKAGES = ("qual", "multi", "spatial", "arrays", "dyn")
_CLOCKS = {libsbml.AST_NAME_TIME: "the time", libsbml.AST_FUNCTION_DELAY: "a delay"}
REPLACE = "or replace the model's rate laws with --replace-laws"


def refuse_unsupported(model: libsbml.Model, origin: str) -> None:
    """Whatever moves a model other than its reactions do has no place in a steady state."""
    found = [f"event {e.getId() or e.getName()!r}" for e in model.getListOfEvents()]
    for rule in model.getListOfRules():
        variable = rule.getVariable()
        if rule.isAlgebraic():
            found.append(f"algebraic rule {libsbml.formulaToL3String(rule.getMath())!r}")
        elif rule.isRate():
            found.append(f"rate rule for {variable}")
        elif model.getCompartment(variable) is not None:
            found.append(f"assignment rule for the size of {variable}")
        elif not (model.getParameter(variable) or model.getSpecies(variable)):
            found.append(f"assignment rule for {variable}, which is no species or parameter")
        elif not rule.isSetMath():
            found.append(f"assignment rule for {variable}, which has no formula")
    scaled = (e for e in (model, *items(model.getListOfSpecies())) if e.isSetConversionFactor())
    found += [f"conversion factor {name}" for name in {e.getConversionFactor() for e in scaled}]
    if (comp := model.getPlugin("comp")) is not None:
        found += [f"submodel {s.getId()} (flatten the model)" for s in comp.getListOfSubmodels()]
    document = model.getSBMLDocument()
    found += [f"package {name}" for name in _OTHER_PACKAGES if document.getPackageRequired(name)]
    if found:
        raise InputError(
            f"{origin}: a steady state cannot be fitted with these, so remove them: "
            f"{listing(found)}"
        )


def drop_repeated_parameters(model: libsbml.Model, origin: str, keeps_laws: bool) -> list[str]:
    """Parameter Balancing declares its parameters again each time that it runs on a file."""
    ids = [parameter.getId() for parameter in items(model.getListOfParameters())]
    first = {name: k for k, name in reversed(list(enumerate(ids)))}
    later = [k for k, name in enumerate(ids) if first[name] != k]
    if not later:
        return []
    cause = f"The parameters {listing(dict.fromkeys(ids[k] for k in later))} are declared twice"
    if keeps_laws:
        raise InputError(f"{origin}: t{cause[1:]}; mend that, {REPLACE}")
    for k in reversed(later):
        model.removeParameter(k)
    return [f"{cause}; the first of each was kept."]


def refuse_bad_ids(model: libsbml.Model, origin: str) -> None:
    seen = set()
    for kind in ("Compartments", "Species", "Parameters", "Reactions"):
        for element in items(getattr(model, f"getListOf{kind}")()):
            name = element.getId()
            if name in seen or not libsbml.SyntaxChecker.isValidSBMLSId(name):
                cause = "is used twice" if name in seen else "is not a valid SBML id"
                raise InputError(f"{origin}, line {element.getLine()}: the id {name!r} {cause}")
            seen.add(name)


def law_inputs(
    reaction: libsbml.Reaction, known: dict[str, libsbml.SBase], where: str
) -> dict[tuple[str, bool], float]:
    """The parameters that a kept law reads, also through rules, by (id, whether it is local).

    `known` holds what each id of the model stands for: its rule, if it has one.
    """

    def refuse(cause: str) -> InputError:
        return InputError(f"{where} {cause}; mend that, {REPLACE}")

    if reaction.getFast():
        raise refuse("is marked as fast, which simulators do not honour")
    law, values, seen = reaction.getKineticLaw(), {}, set()
    pending = [law]
    while pending:
        holder = pending.pop()
        for node in nodes_in(holder.getMath()):
            kind, name = kind_of(node), node.getName()
            if kind in _CLOCKS:
                raise refuse(f"has a rate that depends on {_CLOCKS[kind]}")
            if kind not in (libsbml.AST_NAME, libsbml.AST_FUNCTION):
                continue
            local = law.getParameter(name) if holder is law else None
            element = local or known.get(name)
            if element is None:
                raise refuse(f"has a rate that reads {name}, which the model does not define")
            if isinstance(element, libsbml.Reaction) and not _follows(reaction, element):
                raise refuse(f"has a rate that reads the rate of {name}")
            if isinstance(element, libsbml.Parameter):
                if not element.isSetValue() or math.isnan(element.getValue()):
                    raise refuse(f"has a rate that reads {name}, which has no value")
                values[name, local is not None] = element.getValue()
            elif isinstance(element, libsbml.Rule) and name not in seen:
                seen.add(name)
                pending.append(element)
    return values


def _follows(reaction: libsbml.Reaction, drain: libsbml.Reaction) -> bool:
    """Whether this is a surplus of homeostasis, which reads the rate of one of our drains."""
    own, theirs = (law_parameters(element).values() for element in (reaction, drain))
    return "need" in own and "capacity" in theirs
