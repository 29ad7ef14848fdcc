"""Leave reactions without flux out of a written model."""

from collections.abc import Collection
from dataclasses import replace

import libsbml

from ..network.calls import check, formula_holders, items, remove, symbols_in
from ..network.names import plain_id
from ..network.record import Record, law_parameters, set_annotation
from .helpers import NO_FLUX


def pruned(
    document: libsbml.SBMLDocument, record: Record, keep: Collection[str]
) -> libsbml.SBMLDocument:
    """A copy with only the reactions `keep`, and the species and parameters that they need."""
    document = document.clone()
    model = document.getModel()
    needed = {name for holder in formula_holders(model) for name in symbols_in(holder.getMath())}
    needed |= {rule.getVariable() for rule in model.getListOfRules()}
    stay = {*keep, *needed, *record.reactions}
    gone = remove(model.getListOfReactions(), lambda r: r.getId() not in stay)
    dropped = sorted({*record.pruned, *(plain_id(name) for name in gone if name.isidentifier())})
    for reaction in items(model.getListOfReactions()):
        for side in ("Reactants", "Products", "Modifiers"):
            needed.update(r.getSpecies() for r in items(getattr(reaction, f"getListOf{side}")()))
        needed.update(law_parameters(reaction) or symbols_in(reaction.getKineticLaw().getMath()))
    ours = set(record.parameters) - needed - {NO_FLUX}
    gone |= remove(model.getListOfSpecies(), lambda s: s.getId() not in needed)
    gone |= remove(model.getListOfParameters(), lambda p: p.getId() in ours)
    _remove_references(model, gone)
    record = replace(
        record,
        written={name: x for name, x in record.written.items() if name.split("/")[0] not in gone},
        parameters=[name for name in record.parameters if name not in gone],
        pruned=dropped,
    )
    set_annotation(model, record.to_xml())
    return document


def _remove_references(model: libsbml.Model, gone: set[str]) -> None:
    if (fbc := model.getPlugin("fbc")) is not None:
        remove(fbc.getListOfFluxBounds(), lambda bound: bound.getReaction() in gone)
        for objective in fbc.getListOfObjectives():
            remove(objective.getListOfFluxObjectives(), lambda term: term.getReaction() in gone)
        active = fbc.getActiveObjectiveId()
        if active in remove(fbc.getListOfObjectives(), lambda o: not o.getNumFluxObjectives()):
            check(model, fbc.unsetActiveObjectiveId())
    if (groups := model.getPlugin("groups")) is not None:
        for group in groups.getListOfGroups():
            members = group.getListOfMembers()
            remove(members, lambda m: not gone.isdisjoint((m.getIdRef(), f"#{m.getMetaIdRef()}")))
    if (layouts := model.getPlugin("layout")) is not None:
        for layout in layouts.getListOfLayouts():
            _remove_glyphs(layout, set(gone))


def _remove_glyphs(layout: libsbml.Layout, gone: set[str]) -> None:
    gone |= remove(layout.getListOfReactionGlyphs(), lambda g: g.getReactionId() in gone)
    gone |= remove(layout.getListOfSpeciesGlyphs(), lambda g: g.getSpeciesId() in gone)
    remove(
        layout.getListOfTextGlyphs(),
        lambda g: not gone.isdisjoint((g.getOriginOfTextId(), g.getGraphicalObjectId())),
    )
