"""An SBML document becomes a Network."""

import math
import re

import libsbml

from ..errors import InputError, listing
from .calls import COBRA_PARAMETERS, check, has_own_law, items, symbols_in
from .genes import Rule, genes_of, parse_rule
from .model import Compartment, Enzyme, Gene, Network, Reaction, Species
from .refusals import (
    REPLACE,
    drop_repeated_parameters,
    law_inputs,
    refuse_bad_ids,
    refuse_unsupported,
)
from .units import Units, is_volume, model_units, unit_size, usual_unit_names

_EFFECTORS = dict.fromkeys((20, 206, 207, 536, 537, 597), "ki") | dict.fromkeys(
    (21, 459, 461, 462, 533, 534, 535), "ka"
)
_CATALYSTS = (13, 14, 252, 460)
_SBO_ROLES = {627: "exchange", 629: "biomass", 395: "drain"}
_ADDRESS = re.compile(r"(?:.*identifiers\.org/|urn:miriam:)?(?:([^/:]+)/)?(.*)", re.DOTALL)


def read_network(document: libsbml.SBMLDocument, origin: str, replace_laws: bool) -> Network:
    """The network as the file states it; `assign_roles` completes it."""
    model = document.getModel()
    refuse_unsupported(model, origin)
    elements = items(model.getListOfReactions())
    if not elements:
        raise InputError(f"{origin}: the model has no reactions")
    kept = [not replace_laws and has_own_law(element) for element in elements]
    network = Network(model.getId() or "model", {}, [], [])
    network.assumptions += drop_repeated_parameters(model, origin, any(kept))
    refuse_bad_ids(model, origin)
    network.assumptions += _settle_assignments(document, origin, any(kept))
    network.keeps_units = any(kept) or model.getNumRules() + model.getNumConstraints() > 0
    units = model_units(model)
    if network.keeps_units:
        network.concentration_unit = units.substance / units.volume
        network.time_unit = units.time
    _read_species(model, network, units, origin)
    index = {s.id: i for i, s in enumerate(network.species)}
    known = _symbols(model) if any(kept) else {}
    for element, keep in zip(elements, kept):
        where = f"{origin}, line {element.getLine()}: reaction {element.getId()}"
        network.reactions.append(reaction := _reaction(element, index, where))
        if keep:
            values = law_inputs(element, known, where)
            reaction.law = "kept"
            reaction.parameters = {key: x for key, x in values.items() if 0 < x < math.inf}
    _check_species(model, network, units, origin)
    _read_constraints(model, network, origin)
    _read_modifiers(model, network, index)
    return network


def _symbols(model: libsbml.Model) -> dict[str, libsbml.SBase]:
    kinds = ("FunctionDefinitions", "Compartments", "Species", "Parameters", "Reactions")
    known = {e.getId(): e for kind in kinds for e in items(getattr(model, f"getListOf{kind}")())}
    return known | {rule.getVariable(): rule for rule in model.getListOfRules()}


def _settle_assignments(document: libsbml.SBMLDocument, origin: str, keep: bool) -> list[str]:
    """Initial assignments would override the steady state that the file is to start at.

    One that ties a parameter to other constants becomes a rule, and so holds while they are fitted.
    """
    model = document.getModel()
    assignments = {a.getSymbol(): a for a in model.getListOfInitialAssignments()}
    if not assignments:
        return []
    constants = {c.getId() for c in model.getListOfCompartments()}
    constants |= {p.getId() for p in model.getListOfParameters() if p.getConstant()}
    ties = {
        name: assignment.getMath().deepCopy()
        for name, assignment in assignments.items()
        if keep and model.getParameter(name) is not None
        if (reads := set(symbols_in(assignment.getMath()))) and reads <= constants
    }
    libsbml.SBMLTransforms.expandInitialAssignments(model)
    if left := [a.getSymbol() for a in model.getListOfInitialAssignments()]:
        raise InputError(f"{origin}: the initial assignment to {listing(left)} has no value")
    for name, formula in ties.items():
        rule, parameter = model.createAssignmentRule(), model.getParameter(name)
        check(rule, rule.setVariable(name), rule.setMath(formula), parameter.setConstant(False))
    changes = {"assignment rules": list(ties), "their values": sorted(assignments.keys() - ties)}
    return [
        f"The initial assignments to {listing(names)} were replaced by {result}."
        for result, names in changes.items()
        if names
    ]


def _read_species(model: libsbml.Model, network: Network, units: Units, origin: str) -> None:
    """Where a file keeps its units, every number is taken in the usual ones, as simulators do."""

    def size(name: str, usual: float) -> float:
        return unit_size(model, name, usual) if name and not network.keeps_units else usual

    volumes = {}
    for c in model.getListOfCompartments():
        volumes[c.getId()] = unit = size(c.getUnits() if is_volume(c) else "", units.volume)
        given = c.getSize() if c.isSetSize() and 0 < c.getSize() < math.inf else 1.0
        network.compartments[c.getId()] = Compartment(c.getId(), c.getName(), given * unit)
    elements = items(model.getListOfSpecies())
    if homeless := [s.getId() for s in elements if s.getCompartment() not in volumes]:
        raise InputError(f"{origin}: the compartment of {listing(homeless)} is not declared")
    ruled = {rule.getVariable() for rule in model.getListOfRules()}
    for element in elements:
        network.species.append(species := _species(element, element.getId() in ruled))
        substance = size(element.getSubstanceUnits(), units.substance)
        if element.isSetInitialAmount():
            litres = network.compartments[species.compartment].size
            species.concentration = element.getInitialAmount() * substance / litres
        elif element.isSetInitialConcentration():
            volume = volumes[species.compartment]
            species.concentration = element.getInitialConcentration() * substance / volume


def _check_species(model: libsbml.Model, network: Network, units: Units, origin: str) -> None:
    """Say how the initial values were understood, and refuse those that cannot be."""
    free = [s for s in network.species if not s.ruled]
    if odd := [s for s in free if s.concentration < 0 or s.concentration == math.inf]:
        cause = f"the initial value of {listing(s.id for s in odd)} is negative or infinite"
        if network.keeps_laws:
            raise InputError(f"{origin}: {cause}; mend that, {REPLACE}")
        network.assumptions.append(f"T{cause[1:]}, and was not used.")
        for species in odd:
            species.concentration = math.nan
    name = usual_unit_names(model)[0]
    if any(s.concentration > 0 for s in free):
        if name == "substance" and model.getUnitDefinition(name) is None:
            network.assumptions.append("The model's amounts are in mol, the default of level 2.")
        elif not name:
            network.assumptions.append("The model declares no units; mM and s are assumed.")
    if not network.keeps_units:
        return
    reacting = {i for reaction in network.reactions for i in reaction.stoichiometry}
    others = []
    for i in sorted(reacting):
        element = model.getSpecies(i)
        place = model.getCompartment(element.getCompartment())
        substance = unit_size(model, element.getSubstanceUnits(), units.substance)
        volume = unit_size(model, place.getUnits() if is_volume(place) else "", units.volume)
        if (substance, volume) != units[:2]:
            others.append(element.getId())
    if others:
        raise InputError(
            f"{origin}: the amount or volume of {listing(others)} is in another unit than those "
            f"of the other species; mend that, {REPLACE}"
        )


def _identifiers(element: libsbml.SBase) -> tuple[str, ...]:
    """Annotations as `namespace:accession`."""
    found = []
    for number in range(element.getNumCVTerms()):
        term = element.getCVTerm(number)
        if term.getBiologicalQualifierType() in (libsbml.BQB_HAS_PART, libsbml.BQB_IS_DESCRIBED_BY):
            continue
        for k in range(term.getNumResources()):
            space, accession = _ADDRESS.findall(term.getResourceURI(k))[0]
            found.append((f"{space}:{accession}" if space else accession).replace("%3A", ":"))
    return tuple(found)


def _note(element: libsbml.SBase, key: str) -> str:
    if not element.isSetNotes():
        return ""
    found = re.search(rf"{key}:([^<]*)", element.getNotesString(), re.IGNORECASE)
    return found[1].strip() if found else ""


def _species(element: libsbml.Species, ruled: bool) -> Species:
    species = Species(
        element.getId(),
        element.getCompartment(),
        element.getName(),
        fixed=element.getBoundaryCondition() or element.getConstant() or ruled,
        identifiers=_identifiers(element),
        amount=element.getHasOnlySubstanceUnits(),
        ruled=ruled,
    )
    fbc = element.getPlugin("fbc")
    if fbc is not None:
        species.formula, species.charge = fbc.getChemicalFormula(), fbc.getCharge()
    else:
        species.formula = _note(element, "FORMULA")
        charge = _note(element, "CHARGE")
        species.charge = int(charge) if re.fullmatch(r"[+-]?\d+", charge) else element.getCharge()
    return species


def _reaction(element: libsbml.Reaction, index: dict[str, int], where: str) -> Reaction:
    net: dict[int, float] = {}
    for sign, references in ((-1, element.getListOfReactants()), (1, element.getListOfProducts())):
        for reference in items(references):
            name, amount = reference.getSpecies(), reference.getStoichiometry()
            if name not in index:
                raise InputError(f"{where} uses the species {name}, which the model lacks")
            if reference.isSetStoichiometryMath() or math.isinf(amount):
                raise InputError(f"{where} needs a fixed number as the stoichiometry of {name}")
            if math.isnan(amount):
                check(reference, reference.setStoichiometry(amount := 1.0))
            net[index[name]] = net.get(index[name], 0.0) + sign * amount
    return Reaction(
        element.getId(),
        {i: n for i, n in net.items() if n},
        element.getName(),
        role=_SBO_ROLES.get(element.getSBOTerm(), "enzyme"),
        lower=-math.inf if element.getReversible() or not element.isSetReversible() else 0.0,
        identifiers=_identifiers(element),
        enzymes=[Enzyme(element.getId())],
    )


def _read_constraints(model: libsbml.Model, network: Network, origin: str) -> None:
    """Bounds, objective and gene rules, from fbc or from where older COBRA files keep them."""
    by_id = {r.id: r for r in network.reactions}
    values = {p.getId(): p.getValue() for p in model.getListOfParameters()}
    for element, reaction in zip(items(model.getListOfReactions()), network.reactions):
        law, fbc = element.getKineticLaw(), element.getPlugin("fbc")
        where = f"{origin}, line {element.getLine()}: reaction {reaction.id}"
        if fbc is not None and (fbc.isSetLowerFluxBound() or fbc.isSetUpperFluxBound()):
            network.has_bounds = True
            for name in filter(None, (fbc.getLowerFluxBound(), fbc.getUpperFluxBound())):
                if math.isnan(values.get(name, math.nan)):
                    raise InputError(f"{where}: its bound {name} is not a parameter with a value")
            reaction.lower = values.get(fbc.getLowerFluxBound(), reaction.lower)
            reaction.upper = values.get(fbc.getUpperFluxBound(), reaction.upper)
        elif law is not None:
            for name, attribute in zip(COBRA_PARAMETERS, ("lower", "upper", "objective")):
                if (parameter := law.getParameter(name)) is not None:
                    network.has_bounds = True
                    setattr(reaction, attribute, parameter.getValue())
        if fbc is not None and fbc.isSetGeneProductAssociation():
            reaction.rule = _rule(fbc.getGeneProductAssociation().getAssociation())
        else:
            try:
                reaction.rule = parse_rule(_note(element, "GENE[ _]ASSOCIATION"))
            except ValueError as error:
                raise InputError(f"{where}: {error}") from error
        network.genes.update({gene: Gene(gene) for gene in genes_of(reaction.rule)})
    if (fbc := model.getPlugin("fbc")) is not None:
        _read_fbc_lists(fbc, network, by_id, origin)
    if odd := [r.id for r in network.reactions if not math.isfinite(r.objective)]:
        raise InputError(f"{origin}: the objective coefficient of {listing(odd)} is not a number")
    if crossed := [r.id for r in network.reactions if not r.lower <= r.upper]:
        raise InputError(f"{origin}: the lower bound is above the upper for {listing(crossed)}")


def _read_fbc_lists(
    fbc: libsbml.SBasePlugin, network: Network, by_id: dict[str, Reaction], origin: str
) -> None:
    def target(element: libsbml.SBase) -> Reaction:
        if element.getReaction() not in by_id:
            raise InputError(
                f"{origin}, line {element.getLine()}: a {element.getElementName()} names the "
                f"reaction {element.getReaction()}, which the model lacks"
            )
        return by_id[element.getReaction()]

    for bound in items(fbc.getListOfFluxBounds()):
        network.has_bounds = True
        if not bound.getOperation().startswith("less"):
            target(bound).lower = bound.getValue()
        if not bound.getOperation().startswith("greater"):
            target(bound).upper = bound.getValue()
    if (objective := fbc.getActiveObjective() or fbc.getObjective(0)) is not None:
        sign = -1 if objective.getType() == "minimize" else 1
        for term in objective.getListOfFluxObjectives():
            target(term).objective = sign * term.getCoefficient()
    for gene in fbc.getListOfGeneProducts():
        names = (gene.getLabel(), gene.getName(), *_identifiers(gene))
        network.genes[gene.getId()] = Gene(gene.getId(), tuple(filter(None, names)))


def _rule(association: libsbml.FbcAssociation | None) -> Rule | None:
    if association is None:
        return None
    if association.isGeneProductRef():
        return association.getGeneProduct()
    parts = (_rule(association.getAssociation(k)) for k in range(association.getNumAssociations()))
    return "and" if association.isFbcAnd() else "or", tuple(filter(None, parts))


def _read_modifiers(model: libsbml.Model, network: Network, index: dict[str, int]) -> None:
    """Modifiers become effectors or the enzyme itself, as far as the file says which."""
    converted = {i for r in network.reactions for i in r.stoichiometry}
    unexplained, constraint_based = [], network.has_objective
    for element, reaction in zip(items(model.getListOfReactions()), network.reactions):
        if reaction.law == "kept":
            continue
        enzyme = reaction.enzymes[0]
        terms = {m.getSpecies(): m.getSBOTerm() for m in items(element.getListOfModifiers())}
        if element.getNumReactants() + element.getNumProducts() > len(reaction.stoichiometry):
            both_sides = (r.getSpecies() for r in element.getListOfReactants())
            terms |= {s: 13 for s in both_sides if index[s] not in converted}
        for name, term in terms.items():
            if name not in index or network.species[index[name]].ruled:
                unexplained.append(f"{name} of {reaction.id}")
            elif term in _EFFECTORS:
                enzyme.effectors.append((_EFFECTORS[term], index[name]))
            elif _is_enzyme(model.getSpecies(index[name]), term) and index[name] not in converted:
                if enzyme.species is not None:
                    unexplained.append(f"{name} of {reaction.id}")
                elif not constraint_based:
                    enzyme.species = index[name]
            else:
                unexplained.append(f"{name} of {reaction.id}")
    if unexplained:
        network.assumptions.append(
            "Modifiers that are not marked as inhibitor, activator or enzyme act only if a ki or "
            f"ka row names them: {listing(unexplained)}."
        )


def _is_enzyme(species: libsbml.Species, term: int) -> bool:
    named = re.search(r"enzyme|ase\b|^E(\d|_|\b)", f"{species.getId()} {species.getName()}")
    return term in _CATALYSTS or species.getSBOTerm() in _CATALYSTS or named is not None
