"""A Maud input folder becomes an SBML document and a Network."""

import difflib
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import libsbml

from ..errors import InputError, listing
from ..settings import read_toml
from .model import Enzyme, Network

_LAWS = {
    "reversible_michaelis_menten": "thermokinetic",
    "irreversible_michaelis_menten": "irreversible",
    "drain": "drain",
}
_ALLOSTERY = {"activation": "kd_activator", "inhibition": "kd_inhibitor"}
_PHOSPHORYLATION = {"activation": "kcat_phosphatase", "inhibition": "kcat_kinase"}
_TABLES = (
    "name",
    "compartment",
    "metabolite",
    "metabolite_in_compartment",
    "enzyme",
    "enzyme_reaction",
    "reaction",
    "allostery",
    "competitive_inhibition",
    "phosphorylation",
    "conserved_moiety",
)
_KINDS = {str: "text", float: "a number", bool: "true or false", list: "a list", dict: "a table"}
_FILES = ("kinetic_model", "priors", "experiments")


class Entry:
    """One table of a Maud file, whose faults name their place."""

    def __init__(self, table: Any, file: str, section: str, number: int = 0) -> None:
        self.file, self.number = file, number
        self.where = f"{file}, {section}" + (f" number {number}" if number else "")
        if not isinstance(table, dict):
            raise InputError(f"{self.where}: this must be a table")
        self.table: dict[str, Any] = table

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.where}: {cause}")

    def get(self, key: str, kind: Any = str, default: Any = None) -> Any:
        value = self.table.get(key, default)
        if value is None:
            raise self.fault(f"{key} is missing")
        if key not in self.table and (near := difflib.get_close_matches(key, self.table, 1, 0.9)):
            raise self.fault(f"unknown key {near[0]}; did you mean {key}?")
        number = type(value) in (int, float) and math.isfinite(value)
        if not (number if kind is float else isinstance(value, kind)):
            raise self.fault(f"{key} must be {_KINDS[kind]}, not {value!r}")
        return value

    def positive(self, key: str, default: float | None = None) -> float:
        if not (value := self.get(key, float, default)) > 0:
            raise self.fault(f"{key} must be positive, not {value}")
        return value

    def choice(self, key: str, options: Iterable[str]) -> str:
        return self.among(self.get(key), key, options)

    def among(self, value: str, what: str, options: Iterable[str]) -> str:
        if not isinstance(value, str) or value not in options:
            raise self.fault(f"unknown {what} {value!r}; there are {listing(options, 14)}")
        return value

    def mic(self, options: Iterable[str], suffix: str = "") -> str:
        """The id of a metabolite in a compartment."""
        name = f"{self.get('metabolite' + suffix)}_{self.get('compartment' + suffix)}"
        return self.among(name, "metabolite in compartment", options)

    def entries(self, key: str) -> list["Entry"]:
        tables = self.get(key, list, [])
        return [Entry(table, self.file, key, k + 1) for k, table in enumerate(tables)]


def section(maud: dict[str, Any], name: str) -> Entry:
    return Entry(maud[name], maud["files"][name], "top level")


def open_maud(folder: Path) -> tuple[libsbml.SBMLDocument, dict[str, Any], dict[str, str]]:
    """The bare network as SBML, the folder's content, and Maud's id for each SBML id."""
    config = Entry(read_toml(folder / "config.toml"), str(folder / "config.toml"), "top level")
    paths = {name: folder / config.get(f"{name}_file") for name in _FILES}
    maud: dict[str, Any] = {name: read_toml(path) for name, path in paths.items()}
    maud["files"] = {name: path.name for name, path in paths.items()}
    maud["likelihood"] = config.get("likelihood", bool, True)
    maud["drain_corrector"] = config.positive("drain_small_conc_corrector", 1e-6)
    maud["initial_concentration"] = config.positive("default_initial_concentration", 0.01)
    seen: dict[str, None] = {}
    for entry in section(maud, "experiments").entries("experiment"):
        seen[_once(entry, entry.get("id"), seen)] = None
    document, labels = _document(section(maud, "kinetic_model"), config.get("name", str, "model"))
    return document, maud, labels


def _once(entry: Entry, label: str, seen: dict[str, Any]) -> str:
    if label in seen:
        raise entry.fault(f"{label} is declared twice")
    return label


def _document(spec: Entry, name: str) -> tuple[libsbml.SBMLDocument, dict[str, str]]:
    labels: dict[str, str] = {}

    def declare(element: libsbml.SBase, label: str, title: str = "") -> libsbml.SBase:
        sbml_id = re.sub(r"\W|^(?=\d)|^$", "_", label, flags=re.ASCII)
        while sbml_id in labels:
            sbml_id += "_"
        labels[sbml_id] = label
        element.setId(sbml_id)
        element.setName(title or label)
        return element

    for key in spec.table:
        spec.among(key, "table", _TABLES)
    document = libsbml.SBMLDocument(3, 1)
    model = document.createModel()
    compartments: dict[str, str] = {}
    for entry in spec.entries("compartment"):
        label = _once(entry, entry.get("id"), compartments)
        element = declare(model.createCompartment(), label, entry.get("name", str, ""))
        element.setConstant(True)
        # Maud's balances do not use the volume.
        element.setSize(1.0)
        compartments[label] = element.getId()
    titles = {e.get("id"): e.get("name", str, "") for e in spec.entries("metabolite")}
    species: dict[str, libsbml.Species] = {}
    for entry in spec.entries("metabolite_in_compartment"):
        metabolite, place = entry.get("metabolite_id"), entry.choice("compartment_id", compartments)
        label = _once(entry, f"{metabolite}_{place}", species)
        species[label] = element = declare(model.createSpecies(), label, titles.get(metabolite, ""))
        element.setCompartment(compartments[place])
        element.setBoundaryCondition(not entry.get("balanced", bool))
        element.setHasOnlySubstanceUnits(False)
        element.setConstant(False)
    reactions: dict[str, None] = {}
    for entry in spec.entries("reaction"):
        reactions[_once(entry, entry.get("id"), reactions)] = None
        element = declare(model.createReaction(), entry.get("id"), entry.get("name", str, ""))
        element.setFast(False)
        element.setReversible(_LAWS[entry.choice("mechanism", _LAWS)] != "irreversible")
        members = Entry(entry.get("stoichiometry", dict), entry.file, "reaction", entry.number)
        for label in members.table:
            member = species[entry.among(label, "metabolite in compartment", species)]
            if n := members.get(label, float):
                (element.addProduct if n > 0 else element.addReactant)(member, float(abs(n)))
    declare(model, name)
    return document, labels


def train_only(maud: dict[str, Any], names: Iterable[str]) -> None:
    """Narrow the training experiments to `names`, if any."""
    entries = section(maud, "experiments").entries("experiment")
    known = [entry.get("id") for entry in entries]
    chosen = {section(maud, "experiments").among(name, "experiment", known) for name in names}
    for entry in entries if chosen else ():
        entry.table["is_train"] = entry.get("id") in chosen


def species_by_mic(network: Network) -> dict[str, int]:
    return {network.label(s.id): i for i, s in enumerate(network.species)}


def apply_maud(network: Network, maud: dict[str, Any]) -> None:
    """Give the network of `open_maud` its laws, enzymes and regulation."""
    spec, mics = section(maud, "kinetic_model"), species_by_mic(network)
    network.maud, network.cytosol = maud, next(iter(network.compartments))
    reactions = {network.label(r.id): r for r in network.reactions}
    declared = [entry.get("id") for entry in spec.entries("reaction")]
    if strangers := reactions.keys() ^ set(declared):
        raise InputError(f"{listing(sorted(strangers))}: change a Maud model in its own folder")
    for entry in spec.entries("metabolite_in_compartment"):
        network.species[mics[entry.mic(mics, "_id")]].compound = entry.get("metabolite_id")
    for entry in spec.entries("reaction"):
        reaction = reactions[entry.get("id")]
        reaction.law, reaction.enzymes = _LAWS[entry.get("mechanism")], []
        reaction.role = "drain" if reaction.law == "drain" else "enzyme"
        reaction.water = entry.get("water_stoichiometry", float, 0.0)
        reaction.charge = entry.get("transported_charge", float, 0.0)
    subunits = {e.get("id"): e.positive("subunits", 1) for e in spec.entries("enzyme")}
    uses: dict[str, dict[str, Enzyme]] = {}
    for entry in spec.entries("enzyme_reaction"):
        name, label = entry.get("enzyme_id"), entry.choice("reaction_id", reactions)
        if reactions[label].role == "drain":
            raise entry.fault(f"{label} is a drain, which has no enzyme")
        _once(entry, label, uses.setdefault(name, {}))
        uses[name][label] = enzyme = Enzyme(name, subunits.get(name, 1))
        reactions[label].enzymes.append(enzyme)
    if bare := [name for name, r in reactions.items() if r.role == "enzyme" and not r.enzymes]:
        raise spec.fault(f"no enzyme_reaction gives an enzyme to {listing(bare)}")
    for entry in spec.entries("allostery"):
        quantity = _ALLOSTERY[entry.choice("modification_type", _ALLOSTERY)]
        for enzyme in uses[entry.choice("enzyme_id", uses)].values():
            enzyme.effectors.append((quantity, mics[entry.mic(mics, "_id")]))
    for entry in spec.entries("competitive_inhibition"):
        own = uses[entry.choice("enzyme_id", uses)]
        own[entry.choice("reaction_id", own)].effectors.append(("ki", mics[entry.mic(mics, "_id")]))
    for entry in spec.entries("phosphorylation"):
        quantity = _PHOSPHORYLATION[entry.choice("modification_type", _PHOSPHORYLATION)]
        for enzyme in uses[entry.choice("modified_enzyme_id", uses)].values():
            enzyme.modifiers.append((quantity, entry.get("modifying_enzyme_id")))
