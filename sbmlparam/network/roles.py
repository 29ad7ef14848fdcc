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
        {"h2o", "water", "cpd00001"},
        {"kegg.compound:c00001", "bigg.metabolite:h2o", "chebi:chebi:15377", "chebi:15377"},
    ),
    "proton": (
        {"H", "H1"},
        {"h+", "h(+)", "hplus", "h_plus", "proton", "protons", "hydron", "cpd00067"},
        {"kegg.compound:c00080", "bigg.metabolite:h", "chebi:chebi:15378", "chebi:15378"},
    ),
}
_SHARED_NAMESPACES = ("bigg.metabolite", "metanetx.chemical", "kegg.compound")

_PLACE_FORMS = ("_{}", "[{}]", "({})", "_{}_", "_LSQBKT_{}_RSQBKT_", "_LPAREN_{}_RPAREN_")


def assign_roles(network: Network, settings: Settings) -> None:
    """Fill in compounds, roles and laws."""
    network.cytosol = _cytosol(network)
    _fix_old_boundary(network)
    for species in network.species:
        species.role = _species_role(species, network)
    _override_species(network, settings)
    _name_compounds(network)
    for reaction in network.reactions:
        reaction.role = _reaction_role(reaction, network)
    _override_reactions(network, settings)
    idle = [r.id for r in network.reactions if r.role != "enzyme" and r.enzymes[0].effectors]
    if idle:
        network.assumptions.append(
            f"Drains and exchanges have no effectors, so those of {listing(idle)} do not act."
        )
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
    return _without_place(plain_id(species.id), species) or species.id


def _without_place(name: str, species: Species) -> str:
    # Old files put `atp_c` into `Cytosol`; Human-GEM has `MAM01371c`.
    place = species.compartment.removeprefix("C_")
    marks = [place, place[:1].lower(), *["b"] * species.fixed]
    for ending in (form.format(mark) for mark in marks for form in _PLACE_FORMS):
        if name.endswith(ending):
            return name.removesuffix(ending).rstrip()
    bare = name.removesuffix(place)
    return bare if bare[-4:].isdigit() else name


def _plain_name(species: Species) -> str:
    """`ATP [cytoplasm]` and `ATP_c0` give `ATP`."""
    return _without_place(re.sub(r"\s+[\[(][^\[(]*[\])]$", "", species.name), species)


def _cytosol(network: Network) -> str:
    counts = Counter(s.compartment for s in network.species)

    def rank(c: Compartment) -> tuple[bool, bool, bool, int]:
        named = c.id in ("c", "c0", "C_c") or re.search(
            "cyto[sp]|^cyto? ", f"{c.id} {c.name}", re.I
        )
        return counts[c.id] > 0, bool(named), not is_outside(c), counts[c.id]

    return max(network.compartments.values(), key=rank).id


def _fix_old_boundary(network: Network) -> None:
    """Old COBRA files end exchanges in a species `x_b`, and not all mark it as a boundary."""
    uses = Counter(i for reaction in network.reactions for i in reaction.stoichiometry)
    for reaction in network.reactions:
        if network.has_bounds and len(reaction.stoichiometry) == 2:
            for i in reaction.stoichiometry:
                network.species[i].fixed |= uses[i] == 1 and network.species[i].id.endswith("_b")


def _species_role(species: Species, network: Network) -> str:
    base = base_id(species)
    called = {base.lower(), _plain_name(species).lower()}
    identifiers = {identifier.lower() for identifier in species.identifiers}
    for role, (formulas, names, accessions) in _SOLVENTS.items():
        # Databases annotate hydroxide as water, so a formula overrules them.
        same = species.formula in formulas if species.formula else identifiers & accessions
        if same or called & names:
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
    balanced = network.has_objective or network.keeps_laws
    for i, species in enumerate(network.species):
        role = chosen.get(i)
        if role in ("metabolite", "water", "proton"):
            species.role = role
        if role in ("fixed", "free"):
            species.fixed = role == "fixed" or species.ruled
        elif species.solvent and not balanced:
            # Outside COBRA models nothing balances water or protons.
            species.fixed = True


def _name_compounds(network: Network) -> None:
    """Give one compound to the species that are the same substance in different places."""
    compounds: dict[str, str] = {}
    members: dict[str, list[Species]] = {}
    for species in network.species:
        keys = [base_id(species)]
        if keys[0] == plain_id(species.id):
            keys.append(f"name:{_plain_name(species) or species.id}")
            keys += [i for i in species.identifiers if i.startswith(_SHARED_NAMESPACES)]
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
    beyond = any(s.fixed and s.id.endswith("_b") for s in (one, other))
    apart = one.compartment != other.compartment or beyond
    return apart and (heavy[0] == heavy[1] or not all(heavy))


def _reaction_role(reaction: Reaction, network: Network) -> str:
    label = f"{plain_id(reaction.id)} {reaction.name}"
    called_exchange = label.startswith("EX_") or reaction.role == "exchange"
    inner = _lone_species(reaction, network)
    if inner is not None and (len(reaction.stoichiometry) == 1 or network.has_bounds):
        consumed = reaction.stoichiometry[inner] < 0
        outside = is_outside(network.compartments[network.species[inner].compartment])
        supplies = reaction.lower < 0 or (network.has_bounds and not consumed)
        if _is_biomass(reaction, label) and reaction.objective and consumed:
            return "biomass"
        if supplies or (network.has_bounds and (outside or called_exchange)):
            return "exchange"
        return "drain"
    if inner is not None and called_exchange:
        return "exchange"
    coefficients = list(reaction.stoichiometry.values())
    substrates = sum(n < 0 for n in coefficients)
    lumped = substrates >= 8 and any(n % 1 for n in coefficients)
    one_sided = substrates in (0, len(coefficients))
    if _is_biomass(reaction, label) and (one_sided or len(coefficients) > 3 or reaction.objective):
        return "biomass"
    if reaction.objective and lumped:
        return "biomass"
    pseudo = reaction.role == "drain" or re.search(r"pseudo.?reaction|SLIME rxn", label, re.I)
    return "drain" if one_sided or ((lumped or pseudo) and reaction.lower >= 0) else "enzyme"


def _lone_species(reaction: Reaction, network: Network, any_partner: bool = False) -> int | None:
    """The one species that a reaction adds or removes, perhaps against its twin on the boundary."""
    members = sorted(reaction.stoichiometry, key=lambda i: network.species[i].fixed)
    if len(members) == 1:
        return members[0]
    if sorted(reaction.stoichiometry.values()) != [-1, 1]:
        return None
    inner, outer = (network.species[i] for i in members)
    called = reaction.role == "exchange" or plain_id(reaction.id).startswith("EX_")
    twin = any_partner or called or outer.id.endswith("_b") or "boundary" in _place(outer, network)
    return members[0] if outer.fixed and not inner.fixed and twin else None


def _place(species: Species, network: Network) -> str:
    return f"{species.compartment} {network.compartments[species.compartment].name}".lower()


def _is_biomass(reaction: Reaction, label: str) -> bool:
    # Not `non-growth associated maintenance`, nor a growth factor.
    growth = "growth" in (plain_id(reaction.id).lower(), reaction.name.lower())
    pattern = r"biomass|\bgrowth\b" if growth or reaction.objective else "biomass"
    return reaction.role == "biomass" or re.search(pattern, label, re.I) is not None


def _override_reactions(network: Network, settings: Settings) -> None:
    names = Names.of_reactions(network)
    for name, role in settings.roles.items():
        if role in REACTION_ROLES:
            reaction = network.reactions[names.require(name, "roles")]
            if role == "exchange" and _lone_species(reaction, network, any_partner=True) is None:
                raise InputError(f"roles: {name} cannot be an exchange, which has one species")
            reaction.role = role
    chosen = {names.require(name, "laws"): law for name, law in settings.laws.items()}
    for j, reaction in enumerate(network.reactions):
        if reaction.law != "kept" or j in chosen:
            by_role = "exchange" if reaction.role == "exchange" else "drain"
            reaction.law = chosen.get(j, settings.law) if reaction.role == "enzyme" else by_role
            reaction.parameters = {}
