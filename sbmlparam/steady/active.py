"""Load the part of a written model that can carry flux into libRoadRunner."""

from collections.abc import Collection

import libsbml

from ..errors import JobError, listing
from ..network.model import Network
from ..network.record import law_parameters
from ..network.sbml import symbols_in
from .part import Part
from .simulator import Simulator

_LEVELS = ("enzyme", "capacity", "drain", "exchange_rate")


def running_reactions(
    document: libsbml.SBMLDocument, network: Network, changed: Collection[str] = ()
) -> list[int]:
    """All but those at level zero and the exchanges of untouched species.

    Parameters and species in `changed` are about to get other values.
    """
    model = document.getModel()
    values = {p.getId(): p.getValue() for p in model.getListOfParameters()}
    running, resting = [], []
    for j, reaction in enumerate(model.getListOfReactions()):
        roles = law_parameters(reaction)
        levels = [name for name, role in roles.items() if role in _LEVELS]
        if levels and not any(values.get(name, 1) or name in changed for name in levels):
            continue
        medium = [name for name, role in roles.items() if role == "medium"]
        members = [network.species[i] for i in network.reactions[j].stoichiometry]
        at_rest = medium and all(
            values[medium[0]] == model.getSpecies(s.id).getInitialConcentration()
            and s.id not in changed
            and medium[0] not in changed
            for s in members
        )
        (resting if at_rest else running).append(j)
    touched = {i for j in running for i in network.reactions[j].stoichiometry}
    return sorted(
        running + [j for j in resting if touched & network.reactions[j].stoichiometry.keys()]
    )


def load_active(
    document: libsbml.SBMLDocument, network: Network, running: Collection[int]
) -> tuple[Simulator, Part]:
    """The rates of the active part are those of the whole model, which is far slower to load."""
    if len(running) < len(network.reactions):
        document = _extract(document, [network.reactions[j].id for j in running])
    return Simulator(document, network), Part.of(network, running)


def confirm(document: libsbml.SBMLDocument, network: Network) -> tuple[Simulator, Part]:
    """Load the active part of a file that must start at a steady state."""
    simulator, part = load_active(document, network, running_reactions(document, network))
    if len(unsteady := simulator.unsteady(part)):
        names = listing(network.label(network.species[i].id) for i in unsteady)
        raise JobError(f"libRoadRunner does not find the fitted state steady for {names}")
    return simulator, part


def _extract(document: libsbml.SBMLDocument, reactions: Collection[str]) -> libsbml.SBMLDocument:
    """A copy of some reactions with what they read, and without annotations or packages."""
    source, wanted = document.getModel(), set(reactions)
    bare = libsbml.SBMLDocument(document.getLevel(), document.getVersion())
    model = bare.createModel()
    needed = {rule.getVariable() for rule in source.getListOfRules()}
    for rule in source.getListOfRules():
        needed.update(symbols_in(rule.getMath()))
        copy = model.createAssignmentRule()
        copy.setVariable(rule.getVariable())
        copy.setMath(rule.getMath())
    for function in source.getListOfFunctionDefinitions():
        _copy(function, model.createFunctionDefinition(), "Id", "Math")
    for compartment in source.getListOfCompartments():
        _copy(compartment, model.createCompartment(), "Id", "Size", "Constant")
    for reaction in (r for r in source.getListOfReactions() if r.getId() in wanted):
        copy = _copy(reaction, model.createReaction(), "Id", "Reversible")
        copy.setFast(False)
        for side in ("Reactant", "Product"):
            for reference in getattr(reaction, f"getListOf{side}s")():
                needed.add(reference.getSpecies())
                made = getattr(copy, f"create{side}")()
                _copy(reference, made, "Species", "Stoichiometry").setConstant(True)
        law = reaction.getKineticLaw()
        needed.update(symbols_in(law.getMath()))
        own = _copy(law, copy.createKineticLaw(), "Math")
        create = own.createLocalParameter if bare.getLevel() > 2 else own.createParameter
        for k in range(law.getNumParameters()):
            _copy(law.getParameter(k), create(), "Id", "Value")
    flags = ("HasOnlySubstanceUnits", "BoundaryCondition", "Constant")
    for species in (s for s in source.getListOfSpecies() if s.getId() in needed):
        start = "InitialAmount" if species.isSetInitialAmount() else "InitialConcentration"
        _copy(species, model.createSpecies(), "Id", "Compartment", start, *flags)
    for parameter in (p for p in source.getListOfParameters() if p.getId() in needed):
        _copy(parameter, model.createParameter(), "Id", "Value", "Constant")
    return bare


def _copy(source: libsbml.SBase, target: libsbml.SBase, *attributes: str) -> libsbml.SBase:
    for name in attributes:
        getattr(target, f"set{name}")(getattr(source, f"get{name}")())
    return target
