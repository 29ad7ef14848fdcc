"""Leave reactions without flux out of a written model."""

from collections.abc import Callable, Collection
from dataclasses import replace

import libsbml

from ..network.names import plain_id
from ..network.record import Record
from ..network.sbml import symbols_in
from .sbml import annotate


def pruned(
    document: libsbml.SBMLDocument, record: Record, keep: Collection[str]
) -> libsbml.SBMLDocument:
    """A copy with only the reactions `keep`, and the species and parameters that they need."""
    document = document.clone()
    model = document.getModel()
    gone = _remove(model.getListOfReactions(), lambda r: r.getId() not in keep)
    dropped = sorted({*record.pruned, *(plain_id(name) for name in gone if name.isidentifier())})
    needed = {name for rule in model.getListOfRules() for name in symbols_in(rule.getMath())}
    needed |= {rule.getVariable() for rule in model.getListOfRules()}
    for reaction in model.getListOfReactions():
        for side in ("Reactants", "Products", "Modifiers"):
            needed.update(r.getSpecies() for r in getattr(reaction, f"getListOf{side}")())
        needed.update(symbols_in(reaction.getKineticLaw().getMath()))
    ours = set(record.parameters) - needed
    gone |= _remove(model.getListOfSpecies(), lambda s: s.getId() not in needed)
    gone |= _remove(model.getListOfParameters(), lambda p: p.getId() in ours)
    _remove_references(model, gone)
    written = {name: x for name, x in record.written.items() if name.split("/")[0] not in gone}
    parameters = [name for name in record.parameters if name not in gone]
    annotate(model, replace(record, written=written, parameters=parameters, pruned=dropped))
    return document


def _remove(elements: libsbml.ListOf, unwanted: Callable[[libsbml.SBase], bool]) -> set[str]:
    """Returns the ids of what was removed, and its metaids after a `#`."""
    names = set()
    for k in reversed(range(elements.size())):
        if unwanted(element := elements.get(k)):
            names |= {element.getId(), f"#{element.getMetaId()}"}
            elements.remove(k)
    return names - {"", "#"}


def _remove_references(model: libsbml.Model, gone: set[str]) -> None:
    if (fbc := model.getPlugin("fbc")) is not None:
        _remove(fbc.getListOfFluxBounds(), lambda bound: bound.getReaction() in gone)
        for objective in fbc.getListOfObjectives():
            _remove(objective.getListOfFluxObjectives(), lambda term: term.getReaction() in gone)
        active = fbc.getActiveObjectiveId()
        if active in _remove(fbc.getListOfObjectives(), lambda o: not o.getNumFluxObjectives()):
            fbc.unsetActiveObjectiveId()
    if (groups := model.getPlugin("groups")) is not None:
        for group in groups.getListOfGroups():
            members = group.getListOfMembers()
            _remove(members, lambda m: not gone.isdisjoint((m.getIdRef(), f"#{m.getMetaIdRef()}")))
