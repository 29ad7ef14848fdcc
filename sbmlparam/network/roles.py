"""Recognise what each species and reaction is, and let the user say otherwise."""

import re
from collections import Counter

from ..errors import InputError, listing
from ..settings import REACTION_ROLES, Settings
from .model import Compartment, Network, Reaction, Species
from .names import Names, plain_id

_SOLVENTS = {
    "water": (
        {"H2O", "OH2"},
        {"h2o", "water"},
        {"kegg.compound:c00001", "bigg.metabolite:h2o", "chebi:chebi:15377", "chebi:15377"},
    ),
    "proton": (
        {"H", "H1"},
        {"h+", "hplus", "proton", "protons"},
        {"kegg.compound:c00080", "bigg.metabolite:h", "chebi:chebi:15378", "chebi:15378"},
    ),
}
_SHARED_NAMESPACES = ("bigg.metabolite", "metanetx.chemical", "kegg.compound")


def assign_roles(network: Network, settings: Settings) -> None:
    """Fill in compounds, roles and laws."""
    network.cytosol = _cytosol(network)
    for species in network.species:
        species.role = _species_role(species, network)
    _override_species(network, settings)
    _name_compounds(network)
    for reaction in network.reactions:
        reaction.role = _reaction_role(reaction, network)
    _override_reactions(network, settings)
    ruled = {
        network.species[i].id
        for r in network.reactions
        for i in r.stoichiometry
        if r.law != "kept" and network.species[i].ruled
    }
    if ruled:
        raise InputError(
            f"assignment rules set {listing(sorted(ruled))}, which inserted rate laws would "
            "have to read; remove those rules, or keep the model's own laws"
        )


def is_outside(compartment: Compartment) -> bool:
    return bool(
        re.fullmatch(r"(c_)?(e|e0|ex|ext|out)", compartment.id.lower())
        or re.search(
            r"extra|external|medium|outside", f"{compartment.id} {compartment.name}".lower()
        )
    )


def base_id(species: Species) -> str:
    """The id without its prefix and its compartment: `M_atp_c` and `atp[c]` give `atp`."""
    place = re.escape(species.compartment.removeprefix("C_"))
    ending = rf"(_({place}|b)|[\[(]{place}[\])]|_{place}_)$"
    return re.sub(ending, "", plain_id(species.id)) or species.id


def _cytosol(network: Network) -> str:
    counts = Counter(s.compartment for s in network.species)
    for compartment in network.compartments.values():
        named = "cyto" in f"{compartment.id} {compartment.name}".lower()
        if counts[compartment.id] and (named or compartment.id in ("c", "c0", "C_c")):
            return compartment.id
    return max(
        network.compartments, key=lambda c: (not is_outside(network.compartments[c]), counts[c])
    )


def _species_role(species: Species, network: Network) -> str:
    base = base_id(species)
    identifiers = {identifier.lower() for identifier in species.identifiers}
    for role, (formulas, names, accessions) in _SOLVENTS.items():
        if species.formula:
            found = species.formula in formulas
        else:
            found = bool({base.lower(), species.name.lower()} & names or identifiers & accessions)
        if found:
            return role
    # A bare `H` may be the eighth species of a toy model.
    return "proton" if base == "h" and network.has_bounds and not species.formula else "metabolite"


def _override_species(network: Network, settings: Settings) -> None:
    names = Names.of_species(network)
    chosen = {
        names.require(name, "roles"): role
        for name, role in settings.roles.items()
        if role not in REACTION_ROLES
    }
    for i, species in enumerate(network.species):
        role = chosen.get(i)
        if role in ("metabolite", "water", "proton"):
            species.role = role
        if role in ("fixed", "free"):
            species.fixed = role == "fixed" or species.ruled
        elif species.solvent and not network.has_objective and not network.keeps_laws:
            # Outside COBRA models nothing balances water or protons.
            species.fixed = True


def _name_compounds(network: Network) -> None:
    """Give one compound to the species that are the same substance in different places."""
    compounds: dict[str, str] = {}
    members: dict[str, list[Species]] = {}
    for species in network.species:
        keys = [base_id(species)]
        if keys[0] == plain_id(species.id):
            keys += [i for i in species.identifiers if i.startswith(_SHARED_NAMESPACES)]
            keys.append("name:" + re.sub(r"\s*[\[(][^\[(]*[\])]$", "", species.name or species.id))
        if species.solvent:
            keys = [species.role]
        for key in keys:
            others = members.get(compounds.get(key, ""), [])
            if others and (species.solvent or all(_may_match(species, o) for o in others)):
                species.compound = compounds[key]
                break
        else:
            name = base_id(species)
            species.compound = species.id if name in members else name
            compounds.update({key: species.compound for key in keys if key not in compounds})
        members.setdefault(species.compound, []).append(species)


def _may_match(one: Species, other: Species) -> bool:
    heavy = [sorted(re.findall(r"(?!H(?![a-z]))[A-Z][a-z]?\d*", s.formula)) for s in (one, other)]
    apart = one.compartment != other.compartment or "_b" in (one.id[-2:], other.id[-2:])
    return apart and (heavy[0] == heavy[1] or not all(heavy))


def _reaction_role(reaction: Reaction, network: Network) -> str:
    members = [network.species[i] for i in reaction.stoichiometry]
    coefficients = list(reaction.stoichiometry.values())
    substrates = sum(n < 0 for n in coefficients)
    called_exchange = plain_id(reaction.id).startswith("EX_") or reaction.role == "exchange"
    if len(members) == 1:
        outside = is_outside(network.compartments[members[0].compartment])
        supplies = reaction.lower < 0 if substrates else network.has_bounds or reaction.lower < 0
        if _is_biomass(reaction) and reaction.objective and substrates:
            return "biomass"
        if supplies or (network.has_bounds and (outside or called_exchange)):
            return "exchange"
        return "drain"
    if called_exchange and sorted(coefficients) == [-1, 1] and sum(s.fixed for s in members) == 1:
        return "exchange"
    lumped = substrates >= 8 and any(n % 1 for n in coefficients)
    one_sided = substrates in (0, len(members))
    if (_is_biomass(reaction) and (one_sided or len(members) > 3 or reaction.objective)) or (
        reaction.objective and lumped
    ):
        return "biomass"
    return "drain" if one_sided or (lumped and reaction.lower >= 0) else "enzyme"


def _is_biomass(reaction: Reaction) -> bool:
    named = re.search(r"biomass|\bgrowth\b", f"{plain_id(reaction.id)} {reaction.name}", re.I)
    return reaction.role == "biomass" or named is not None


def _override_reactions(network: Network, settings: Settings) -> None:
    names = Names.of_reactions(network)
    for name, role in settings.roles.items():
        if role in REACTION_ROLES:
            reaction = network.reactions[names.require(name, "roles")]
            if role == "exchange" and len(reaction.stoichiometry) != 1:
                raise InputError(f"roles: {name} cannot be an exchange, which has one species")
            reaction.role = role
    chosen = {names.require(name, "laws"): law for name, law in settings.laws.items()}
    for j, reaction in enumerate(network.reactions):
        if reaction.law != "kept" or j in chosen:
            by_role = "exchange" if reaction.role == "exchange" else "drain"
            reaction.law = chosen.get(j, settings.law) if reaction.role == "enzyme" else by_role
            reaction.parameters = {}
