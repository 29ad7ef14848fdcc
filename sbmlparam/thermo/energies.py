"""The prior of the formation energies, and what compartments add to them."""

import math
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask, from_rows
from ..kinetics.build import FARADAY, GAS_CONSTANT, Surroundings
from ..network.model import Network, Species
from ..network.roles import base_id
from ..settings import Settings
from .compartments import Milieu, milieus
from .equilibrator import NAMESPACES, Compound, candidates, estimates

_WATER = 55_500.0
# kJ/mol for each compound: the cell is not the buffer that the estimates were made for.
_CELL_ERROR = 1.0
# kJ/mol along each direction that eQuilibrator's training data leave open.
_OPEN_ERROR = 100.0


@dataclass(frozen=True)
class Energies:
    """Transformed formation energies at the cytosol's pH, of the compounds that have estimates."""

    surroundings: Surroundings
    milieus: dict[str, Milieu]
    compounds: list[str]
    mean: Floats
    covariance: Floats
    # Per reaction: whether the estimates give its energy, and how well in kJ/mol.
    known: Mask
    reaction_sd: Floats


def formation_energies(network: Network, settings: Settings) -> Energies:
    places = milieus(network, settings)
    use = settings.equilibrator and network.maud is None
    found = _identify(network) if use else {}
    implicit = _implicit_water(network, found)
    if (
        found
        and not network.has_bounds
        and not _conserves_atoms(network, found, implicit is not None)
    ):
        network.assumptions.append(
            "The reactions leave out reactants, so that tabulated energies do not apply to them."
        )
        found, implicit = {}, None
    _drop_unbalanced(network, found, implicit is not None)
    names, temperature = list(found), settings.temperature
    mean, covariance, open_part = np.zeros(0), np.zeros((0, 0)), np.zeros((0, 0))
    water = 0.0
    if found:
        mean, root, open_part = estimates(list(found.values()))
        mean += [c.transform(places[network.cytosol], temperature) for c in found.values()]
        covariance = root @ root.T + _CELL_ERROR**2 * np.eye(len(found))
    if implicit is not None:
        water = estimates([implicit])[0][0] + implicit.transform(
            places[network.cytosol], temperature
        )
    column = {name: k for k, name in enumerate(names)}
    member = from_rows(
        [{column[s.compound]: 1.0} if s.compound in column else {} for s in network.species],
        len(names),
    )
    change = network.stoichiometry.T @ member
    known = np.array([_is_covered(network, r.stoichiometry, found) for r in network.reactions])
    known &= np.abs(change @ open_part).sum(axis=1) < 1e-6
    reaction_sd = np.sqrt(change.multiply(change @ covariance).sum(axis=1))
    covariance = covariance + _OPEN_ERROR**2 * open_part @ open_part.T
    surroundings = _surroundings(network, places, found, temperature, water)
    return Energies(surroundings, places, names, mean, covariance, known, reaction_sd)


def _elements(formula: str) -> Counter[str]:
    atoms: Counter[str] = Counter()
    for element, count in re.findall(r"([A-Z][a-z]*)(\d*)", formula):
        atoms[element] += int(count or 1)
    return atoms


def _heavy(atoms: dict[str, int]) -> dict[str, int]:
    return {element: n for element, n in atoms.items() if n and element not in ("H", "e-")}


def _identify(network: Network) -> dict[str, Compound]:
    """eQuilibrator's compound for each of ours, where the formulas agree."""
    first: dict[str, Species] = {}
    identifiers: dict[str, list[str]] = {}
    inserted = {i for r in network.reactions if r.law != "kept" for i in r.stoichiometry}
    for species in (network.species[i] for i in sorted(inserted)):
        if species.role != "proton":
            first.setdefault(species.compound, species)
            own = [i for i in species.identifiers if i.partition(":")[0].lower() in NAMESPACES]
            # Only a formula can confirm that an id which looks like BiGG's is BiGG's.
            if species.formula:
                base = base_id(species)
                modern = re.sub(r"(?<!_)_([DLRS])$", r"__\1", base)
                own += [f"bigg.metabolite:{modern}", f"seed.compound:{base}"]
            known = identifiers.setdefault(species.compound, [])
            known += [identifier for identifier in own if identifier not in known]
    found = {}
    for (name, species), options in zip(first.items(), candidates(list(identifiers.values()))):
        atoms = _heavy(_elements(species.formula))
        fitting = [c for c in options if not atoms or _heavy(c.atoms) == atoms]
        if fitting:
            found[name] = fitting[0]
    return found


def _is_covered(network: Network, members: dict[int, float], found: dict[str, Compound]) -> bool:
    """Whether every compound that the reaction makes or uses up has an estimate."""
    net: dict[str, float] = {}
    for i, n in members.items():
        species = network.species[i]
        if species.role != "proton" and species.compound not in found:
            net[species.compound] = net.get(species.compound, 0.0) + n
    return not any(net.values())


def _implicit_water(network: Network, found: dict[str, Compound]) -> Compound | None:
    """Water, for a model that leaves it out of its hydrolyses."""
    if not found or any(s.role == "water" for s in network.species):
        return None
    if len(_unbalanced(network, found, True)) == len(_unbalanced(network, found, False)):
        return None
    return candidates([["bigg.metabolite:h2o"]])[0][0]


def _unbalanced(network: Network, found: dict[str, Compound], add_water: bool) -> list[set[str]]:
    """The compounds of each estimated reaction that does not balance atoms and electrons."""
    faulty = []
    for reaction in network.reactions:
        if reaction.role != "enzyme" or not _is_covered(network, reaction.stoichiometry, found):
            continue
        excess: dict[str, float] = {}
        members = [(network.species[i].compound, n) for i, n in reaction.stoichiometry.items()]
        for compound, n in members:
            atoms = _balanced_atoms(found[compound], add_water) if compound in found else {}
            for element, count in atoms.items():
                excess[element] = excess.get(element, 0.0) + n * count
        if any(abs(n) > 1e-6 for n in excess.values()):
            faulty.append({compound for compound, _ in members if compound in found})
    return faulty


def _conserves_atoms(network: Network, found: dict[str, Compound], add_water: bool) -> bool:
    """Whether the compounds without an estimate can have formulas that balance every reaction."""
    inner = [j for j, reaction in enumerate(network.reactions) if reaction.role == "enzyme"]
    names = sorted({s.compound for s in network.species if s.role != "proton"})
    column = {name: k for k, name in enumerate(names)}
    rows = [{column[s.compound]: 1.0} if s.compound in column else {} for s in network.species]
    change = (network.stoichiometry[:, inner].T @ from_rows(rows, len(names))).toarray()
    elements = sorted(
        {element for c in found.values() for element in _balanced_atoms(c, add_water)}
    )
    known = np.array([name in found for name in names])
    counts = [_balanced_atoms(found[name], add_water) for name in names if name in found]
    excess = change[:, known] @ np.array([[own.get(e, 0) for e in elements] for own in counts])
    rest = change[:, ~known] @ np.linalg.lstsq(change[:, ~known], excess)[0]
    return bool(np.abs(excess - rest).max(initial=0) < 1e-6)


def _balanced_atoms(compound: Compound, add_water: bool) -> dict[str, int]:
    """What a reaction must conserve: all but hydrogen, and but oxygen where water is implied."""
    atoms = {element: n for element, n in compound.atoms.items() if element != "H"}
    if add_water:
        atoms["e-"] = atoms.get("e-", 0) - 10 * atoms.pop("O", 0)
    return atoms


def _drop_unbalanced(network: Network, found: dict[str, Compound], add_water: bool) -> None:
    """An unbalanced reaction would get a meaningless energy; its rarest compound loses its own."""
    uses = Counter(network.species[i].compound for r in network.reactions for i in r.stoichiometry)
    for compounds in _unbalanced(network, found, add_water):
        if compounds <= found.keys():
            del found[min(compounds, key=lambda name: (uses[name], name))]


def _surroundings(
    network: Network,
    places: dict[str, Milieu],
    found: dict[str, Compound],
    temperature: float,
    implicit_water: float,
) -> Surroundings:
    inside = places[network.cytosol]
    transformed, electrochemical, levels = {}, {}, {}
    for i, species in enumerate(network.species):
        place, compound = places[species.compartment], found.get(species.compound)
        per_proton = GAS_CONSTANT * temperature * math.log(10) * (place.ph - inside.ph)
        proton = species.role == "proton"
        charge = 1.0 if proton else species.charge
        protons = 1 if proton else _elements(species.formula)["H"]
        if place != inside and not proton:
            transformed[i] = protons * per_proton
            if compound is not None and species.formula:
                here, there = (compound.transform(p, temperature) for p in (place, inside))
                transformed[i] = here - there
        work = charge * FARADAY * (place.potential - inside.potential) - protons * per_proton
        electrochemical[i] = work - (implicit_water * compound.atoms.get("O", 0) if compound else 0)
        if species.solvent:
            levels[i] = (3 - place.ph) * math.log(10) if proton else math.log(_WATER)
    return Surroundings(temperature, transformed, electrochemical, levels)
