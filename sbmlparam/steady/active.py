"""Load the part of a written model that can carry flux into libRoadRunner."""

import math
import re
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor

import libsbml

from ..errors import JobError, listing
from ..network.calls import create_local, kind_of, symbols_in, words_in
from ..network.model import Network
from ..network.record import law_parameters
from .part import Part
from .simulator import Simulator


def running_reactions(
    document: libsbml.SBMLDocument, network: Network, changed: Collection[str] = ()
) -> list[int]:
    """All but those whose law has a factor of zero, and the exchanges of untouched species.

    Parameters and species in `changed` are about to get other values.
    """
    model = document.getModel()
    if model.getNumEvents() or not all(rule.isAssignment() for rule in model.getListOfRules()):
        return list(range(len(network.reactions)))
    varying = {*changed, *(rule.getVariable() for rule in model.getListOfRules())}
    values = {p.getId(): p.getValue() for p in model.getListOfParameters()}
    values |= {s.getId(): s.getInitialConcentration() for s in model.getListOfSpecies()}
    values = {name: value for name, value in values.items() if name not in varying}
    floating = {s.id for s in network.species if not s.fixed}
    zeros = {name for name, value in values.items() if value == 0} - floating
    watched = {name for rule in model.getListOfRules() for name in symbols_in(rule.getMath())}
    running: list[int] = []
    resting: list[int] = []
    for j, reaction in enumerate(model.getListOfReactions()):
        law, members = reaction.getKineticLaw(), network.reactions[j].stoichiometry
        factors = _factors(law.getMath(), zeros) if law and law.isSetMath() else ()
        if (
            factors
            and reaction.getId() not in watched
            and all(law.getParameter(name) is None for name in factors)
        ):
            continue
        at_rest = (
            len(members) == 1 and reaction.getId() not in watched and _at_rest(reaction, values)
        )
        (resting if at_rest else running).append(j)
    # A law may read the rate of another reaction, as those of homeostasis do.
    laws = (model.getReaction(j).getKineticLaw() for j in running)
    read = {word for law in laws if law for word in words_in(law.getMath())}
    running += [j for j, reaction in enumerate(network.reactions) if reaction.id in read]
    touched = {i for j in running for i in network.reactions[j].stoichiometry}
    resting = [j for j in resting if touched & network.reactions[j].stoichiometry.keys()]
    return sorted({*running, *resting})


def _factors(node: libsbml.ASTNode, zeros: set[str]) -> set[str]:
    """The symbols among `zeros` that make a formula vanish; none if it does not."""
    kind = kind_of(node)
    children = map(node.getChild, range(node.getNumChildren()))
    if kind == libsbml.AST_NAME:
        return {node.getName()} & zeros
    if kind == libsbml.AST_DIVIDE:
        return _factors(next(children), zeros)
    if kind == libsbml.AST_TIMES:
        return next(filter(None, (_factors(child, zeros) for child in children)), set())
    found: set[str] = set()
    for child in children if kind == libsbml.AST_PLUS else ():
        if not (own := _factors(child, zeros)):
            return set()
        found |= own
    return found


def _at_rest(reaction: libsbml.Reaction, values: dict[str, float]) -> bool:
    """Whether this is an exchange of ours whose species is at the medium's concentration."""
    if "medium" not in law_parameters(reaction).values():
        return False
    formula = libsbml.formulaToL3String(reaction.getKineticLaw().getMath())
    sides = re.fullmatch(r"[\w* (]+\* \((\w+) - (\w+)\)+", formula)
    return sides is not None and values.get(sides[1], math.nan) == values.get(sides[2])


def active_document(
    document: libsbml.SBMLDocument,
    network: Network,
    running: Collection[int],
    changed: Collection[str] = (),
) -> libsbml.SBMLDocument:
    """A copy with the rates of the whole model, which is far slower to load."""
    if len(running) == len(network.reactions):
        return document.clone()
    return _extract(document, [network.reactions[j].id for j in running], changed)


def confirm(document: libsbml.SBMLDocument, network: Network) -> Future[tuple[Simulator, Part]]:
    """Start loading the active part of a file that must be at a steady state.

    libRoadRunner compiles without the interpreter, so the caller can work meanwhile.
    """
    running = running_reactions(document, network)
    background = ThreadPoolExecutor(1)
    loading = background.submit(
        _load, active_document(document, network, running), network, running
    )
    background.shutdown(wait=False)
    return loading


def _load(
    document: libsbml.SBMLDocument, network: Network, running: list[int]
) -> tuple[Simulator, Part]:
    simulator, part = Simulator(document, network), Part.of(network, running)
    if len(unsteady := simulator.unsteady(part)):
        names = listing(network.label(network.species[i].id) for i in unsteady)
        raise JobError(f"libRoadRunner does not find the fitted state steady for {names}")
    return simulator, part


def _extract(
    document: libsbml.SBMLDocument, reactions: Collection[str], also: Collection[str]
) -> libsbml.SBMLDocument:
    """A copy of some reactions with what they read, and without annotations or packages."""
    source, wanted = document.getModel(), set(reactions)
    bare = libsbml.SBMLDocument(document.getLevel(), document.getVersion())
    model = bare.createModel()
    needed = {*also, *(rule.getVariable() for rule in source.getListOfRules())}
    for rule in source.getListOfRules():
        needed.update(symbols_in(rule.getMath()))
        copy = model.createAssignmentRule()
        copy.setVariable(rule.getVariable())
        copy.setMath(rule.getMath())
    for function in source.getListOfFunctionDefinitions():
        _copy(function, model.createFunctionDefinition(), "Id", "Math")
    for compartment in source.getListOfCompartments():
        size = ["Size"] * compartment.isSetSize()
        _copy(compartment, model.createCompartment(), "Id", "Constant", *size)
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
        for k in range(law.getNumParameters()):
            _copy(law.getParameter(k), create_local(own), "Id", "Value")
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
