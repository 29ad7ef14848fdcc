"""An SBML document becomes a Network."""

import math
import re
from collections.abc import Iterator

import libsbml

from ..errors import InputError, listing
from .genes import Rule, genes_of, parse_rule
from .model import Compartment, Enzyme, Gene, Network, Reaction, Species
from .units import model_units, unit_size

_EFFECTORS = dict.fromkeys((20, 206, 207, 536, 537, 597), "ki") | dict.fromkeys(
    (21, 459, 461, 462, 533, 534, 535), "ka"
)
_CATALYSTS = (13, 14, 252, 460)
_SBO_ROLES = {627: "exchange", 629: "biomass"}
# The parameters in which COBRA files from before fbc keep their bounds.
COBRA_PARAMETERS = (
    "LOWER_BOUND",
    "UPPER_BOUND",
    "OBJECTIVE_COEFFICIENT",
    "FLUX_VALUE",
    "REDUCED_COST",
)


def read_network(document: libsbml.SBMLDocument, origin: str, replace_laws: bool) -> Network:
    """The network as the file states it; `assign_roles` completes it."""
    model = document.getModel()
    _refuse_unsupported(model, origin)
    # They would override the steady state that the file is to start at.
    if (assigned := model.getNumInitialAssignments()) and not document.expandInitialAssignments():
        raise InputError(f"{origin}: its initial assignments cannot be evaluated")
    model = document.getModel()
    units = model_units(model)
    compartments = {
        c.getId(): Compartment(c.getId(), c.getName(), _litres(model, c, units.volume))
        for c in model.getListOfCompartments()
    }
    species = [_species(model, s, compartments, units.substance) for s in model.getListOfSpecies()]
    network = Network(model.getId() or "model", compartments, species, [])
    _refuse_repeated_ids(model, origin)
    if homeless := [s.id for s in species if s.compartment not in compartments]:
        raise InputError(f"{origin}: the compartment of {listing(homeless)} is not declared")
    index = {s.id: i for i, s in enumerate(species)}
    for element in model.getListOfReactions():
        network.reactions.append(_reaction(model, element, index, origin, replace_laws))
    if not network.reactions:
        raise InputError(f"{origin}: the model has no reactions")
    _read_constraints(model, network, origin)
    _read_modifiers(model, network, index)
    network.keeps_units = network.keeps_laws or model.getNumRules() > 0
    if assigned:
        network.assumptions.append("Initial assignments were replaced by their values.")
    if network.keeps_units:
        network.concentration_unit = units.substance / units.volume
        network.time_unit = units.time
    return network


def has_own_law(reaction: libsbml.Reaction) -> bool:
    """Whether the kineticLaw is a rate law, and not a holder of flux bounds."""
    law = reaction.getKineticLaw()
    if law is None or not law.isSetMath():
        return False
    return not (law.getMath().isName() and law.getMath().getName() in COBRA_PARAMETERS)


def symbols_in(node: libsbml.ASTNode) -> Iterator[str]:
    """Every id that a formula refers to."""
    pending = [node]
    while pending:
        node = pending.pop()
        if node.getType() == libsbml.AST_NAME:
            yield node.getName()
        pending.extend(node.getChild(k) for k in range(node.getNumChildren()))


def _refuse_unsupported(model: libsbml.Model, origin: str) -> None:
    found = [f"event {e.getId() or e.getName()!r}" for e in model.getListOfEvents()]
    for rule in model.getListOfRules():
        variable = rule.getVariable()
        if rule.isAlgebraic():
            found.append(f"algebraic rule {libsbml.formulaToL3String(rule.getMath())!r}")
        elif rule.isRate():
            found.append(f"rate rule for {variable}")
        elif model.getCompartment(variable) is not None:
            found.append(f"assignment rule for the size of {variable}")
    if found:
        raise InputError(
            f"{origin}: a steady state cannot be fitted with these, so remove them: "
            f"{listing(found)}"
        )


def _refuse_repeated_ids(model: libsbml.Model, origin: str) -> None:
    seen = set()
    for element in (*model.getListOfSpecies(), *model.getListOfReactions()):
        name = element.getId()
        if name in seen or not libsbml.SyntaxChecker.isValidSBMLSId(name):
            cause = "is used twice" if name in seen else "is not a valid SBML id"
            raise InputError(f"{origin}, line {element.getLine()}: the id {name!r} {cause}")
        seen.add(name)


def _litres(model: libsbml.Model, compartment: libsbml.Compartment, default: float) -> float:
    size = compartment.getSize() if compartment.isSetSize() else math.nan
    return size * unit_size(model, compartment.getUnits(), default) if size > 0 else default


def _identifiers(element: libsbml.SBase) -> tuple[str, ...]:
    """Annotations as `namespace:accession`."""
    found = []
    for number in range(element.getNumCVTerms()):
        term = element.getCVTerm(number)
        if term.getBiologicalQualifierType() in (libsbml.BQB_HAS_PART, libsbml.BQB_IS_DESCRIBED_BY):
            continue
        for k in range(term.getNumResources()):
            address = re.sub(r"^.*identifiers\.org/|^urn:miriam:", "", term.getResourceURI(k))
            found.append(re.sub(r"^([^/:]+)/", r"\1:", address).replace("%3A", ":"))
    return tuple(found)


def _note(element: libsbml.SBase, key: str) -> str:
    if not element.isSetNotes():
        return ""
    found = re.search(rf"{key}:([^<]*)", element.getNotesString(), re.IGNORECASE)
    return found[1].strip() if found else ""


def _species(
    model: libsbml.Model,
    element: libsbml.Species,
    compartments: dict[str, Compartment],
    substance: float,
) -> Species:
    species = Species(
        element.getId(),
        element.getCompartment(),
        element.getName(),
        fixed=element.getBoundaryCondition() or element.getConstant(),
        identifiers=_identifiers(element),
        amount=element.getHasOnlySubstanceUnits(),
        ruled=model.getAssignmentRule(element.getId()) is not None,
    )
    species.fixed |= species.ruled
    if species.compartment in compartments:
        substance = unit_size(model, element.getSubstanceUnits(), substance)
        compartment = model.getCompartment(species.compartment)
        if element.isSetInitialAmount():
            litres = compartments[species.compartment].size
            species.concentration = element.getInitialAmount() * substance / litres
        elif element.isSetInitialConcentration():
            volume = unit_size(model, compartment.getUnits(), model_units(model).volume)
            species.concentration = element.getInitialConcentration() * substance / volume
    fbc = element.getPlugin("fbc")
    if fbc is not None:
        species.formula, species.charge = fbc.getChemicalFormula(), fbc.getCharge()
    else:
        species.formula = _note(element, "FORMULA")
        charge = _note(element, "CHARGE")
        species.charge = int(charge) if re.fullmatch(r"[+-]?\d+", charge) else element.getCharge()
    return species


def _reaction(
    model: libsbml.Model,
    element: libsbml.Reaction,
    index: dict[str, int],
    origin: str,
    replace_laws: bool,
) -> Reaction:
    where = f"{origin}, line {element.getLine()}: reaction {element.getId()}"
    net: dict[int, float] = {}
    for sign, references in ((-1, element.getListOfReactants()), (1, element.getListOfProducts())):
        for reference in references:
            name, amount = reference.getSpecies(), reference.getStoichiometry()
            if name not in index:
                raise InputError(f"{where} uses the species {name}, which the model lacks")
            if reference.isSetStoichiometryMath() or math.isinf(amount):
                raise InputError(f"{where} needs a fixed number as the stoichiometry of {name}")
            if math.isnan(amount):
                reference.setStoichiometry(amount := 1.0)
            net[index[name]] = net.get(index[name], 0.0) + sign * amount
    reaction = Reaction(
        element.getId(),
        {i: n for i, n in net.items() if n},
        element.getName(),
        role=_SBO_ROLES.get(element.getSBOTerm(), "enzyme"),
        lower=-math.inf if element.getReversible() else 0.0,
        identifiers=_identifiers(element),
        enzymes=[Enzyme(element.getId())],
    )
    if not replace_laws and has_own_law(element):
        reaction.law = "kept"
        reaction.parameters = _kept_parameters(model, element.getKineticLaw())
    return reaction


def _kept_parameters(
    model: libsbml.Model, law: libsbml.KineticLaw
) -> dict[tuple[str, bool], float]:
    """The positive constants that a law reads, also through assignment rules."""
    found = {}
    pending = [(name, True) for name in symbols_in(law.getMath())]
    seen = set()
    while pending:
        name, in_law = pending.pop()
        local = law.getParameter(name) if in_law else None
        parameter = local or model.getParameter(name)
        rule = model.getAssignmentRule(name)
        if local is None and rule is not None:
            if name not in seen:
                pending += [(inner, False) for inner in symbols_in(rule.getMath())]
            seen.add(name)
        elif parameter and parameter.getValue() > 0:
            found[name, local is not None] = parameter.getValue()
    return found


def _read_constraints(model: libsbml.Model, network: Network, origin: str) -> None:
    """Bounds, objective and gene rules, from fbc or from where older COBRA files keep them."""
    by_id = {r.id: r for r in network.reactions}
    values = {p.getId(): p.getValue() for p in model.getListOfParameters()}
    for element in model.getListOfReactions():
        reaction, law, fbc = (
            by_id[element.getId()],
            element.getKineticLaw(),
            element.getPlugin("fbc"),
        )
        if fbc is not None and (fbc.isSetLowerFluxBound() or fbc.isSetUpperFluxBound()):
            network.has_bounds = True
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
            reaction.rule = parse_rule(_note(element, "GENE[ _]ASSOCIATION"))
        network.genes.update({gene: Gene(gene) for gene in genes_of(reaction.rule)})
    if (fbc := model.getPlugin("fbc")) is not None:
        _read_fbc_lists(fbc, network, by_id)
    if crossed := [r.id for r in network.reactions if not r.lower <= r.upper]:
        raise InputError(f"{origin}: the lower bound is above the upper for {listing(crossed)}")


def _read_fbc_lists(fbc: libsbml.SBasePlugin, network: Network, by_id: dict[str, Reaction]) -> None:
    for bound in fbc.getListOfFluxBounds():
        if reaction := by_id.get(bound.getReaction()):
            network.has_bounds = True
            if not bound.getOperation().startswith("less"):
                reaction.lower = bound.getValue()
            if not bound.getOperation().startswith("greater"):
                reaction.upper = bound.getValue()
    if (objective := fbc.getActiveObjective()) is not None:
        sign = -1 if objective.getType() == "minimize" else 1
        for term in objective.getListOfFluxObjectives():
            if reaction := by_id.get(term.getReaction()):
                reaction.objective = sign * term.getCoefficient()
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
    unexplained = []
    for element, reaction in zip(model.getListOfReactions(), network.reactions):
        if reaction.law == "kept":
            continue
        enzyme = reaction.enzymes[0]
        terms = {m.getSpecies(): m.getSBOTerm() for m in element.getListOfModifiers()}
        if element.getNumReactants() + element.getNumProducts() > len(reaction.stoichiometry):
            both_sides = (r.getSpecies() for r in element.getListOfReactants())
            terms |= {s: 13 for s in both_sides if index[s] not in converted}
        for name, term in terms.items():
            if name not in index or network.species[index[name]].ruled:
                unexplained.append(f"{name} of {reaction.id}")
            elif term in _EFFECTORS:
                enzyme.effectors.append((_EFFECTORS[term], index[name]))
            elif _is_enzyme(model.getSpecies(name), term) and index[name] not in converted:
                if not network.has_objective:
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
