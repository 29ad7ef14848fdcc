"""Formation energies from the data that eQuilibrator ships, read without any network access."""

import contextlib
import math
import os
import pickle
import sqlite3
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from equilibrator_cache_data import MINI_COMPOUND_CACHE_PATH
from platformdirs import user_cache_path

from ..arrays import Floats, floats
from ..progress import stage
from .compartments import Milieu

# Ours, and eQuilibrator's name for each; the more specific identifiers come first.
NAMESPACES = {
    "bigg.metabolite": "bigg.metabolite",
    "kegg.compound": "kegg",
    "metanetx.chemical": "metanetx.chemical",
    "chebi": "chebi",
    "obo.chebi": "chebi",
    "seed.compound": "seed",
    "hmdb": "hmdb",
}
# eQuilibrator's own gas constant, its physiological pMg, and the formation of Mg2+ in kJ/mol.
_GAS_CONSTANT, _PMG, _MG_ENERGY, _MG_ENTHALPY = 8.31e-3, 3.0, -455.3, -467.0


@dataclass(frozen=True)
class Compound:
    """A compound that component contribution can estimate."""

    # Its coordinates among the training compounds and groups.
    vector: Floats
    # Atoms by element, and electrons as "e-".
    atoms: dict[str, int]
    # One row per microspecies: charge, protons, magnesium ions, and energy over RT.
    microspecies: Floats

    def transform(self, milieu: Milieu, temperature: float) -> float:
        """Alberty's Legendre transform, in kJ/mol, with the extended Debye-Hückel equation."""
        charge, protons, magnesium, energy = self.microspecies.T
        thermal, root = _GAS_CONSTANT * temperature, math.sqrt(milieu.ionic_strength)
        slope = np.polyval([4.95199e-8, -1.284668e-5, 9.20483e-3, 0], temperature)
        ion = _MG_ENTHALPY + (_MG_ENERGY - _MG_ENTHALPY) * temperature / 298.15
        screening = slope * root / (1 + 1.6 * root) * (charge**2 - protons - 4 * magnesium)
        binding = math.log(10) * (protons * milieu.ph + magnesium * _PMG)
        # The stored energies are over RT at 298.15 K.
        energy = energy * 298.15 / temperature
        energy = energy + binding - (magnesium * ion + screening) / thermal
        return -thermal * float(np.logaddexp.reduce(-energy))


def candidates(identifier_lists: Sequence[Sequence[str]]) -> list[list[Compound]]:
    """For each list of `namespace:accession`, the estimable compounds that it names."""
    if not any(identifier_lists):
        return [[] for _ in identifier_lists]
    address = f"{MINI_COMPOUND_CACHE_PATH.resolve().as_uri()}?immutable=1"
    with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
        return [
            list(filter(None, (_compound(database, key) for key in _keys(database, identifiers))))
            for identifiers in identifier_lists
        ]


def estimates(compounds: Sequence[Compound]) -> tuple[Floats, Floats, Floats]:
    """Untransformed means, a root of their covariance, and the directions that no data fix."""
    tables = _tables()
    vectors = floats([compound.vector for compound in compounds])
    return vectors @ tables["mean"], vectors @ tables["known"].T, vectors @ tables["unknown"].T


def _keys(database: sqlite3.Connection, identifiers: Sequence[str]) -> Iterator[int]:
    seen = set()
    for ours, theirs in NAMESPACES.items():
        for namespace, _, accession in (name.partition(":") for name in identifiers):
            if namespace.lower() != ours:
                continue
            if theirs == "chebi":
                accession = "CHEBI:" + accession.rpartition(":")[2]
            for (key,) in database.execute(
                "SELECT compound_id FROM compound_identifiers JOIN registries "
                "ON registries.id = registry_id WHERE accession = ? AND namespace = ?",
                (accession, theirs),
            ):
                if key not in seen:
                    seen.add(key)
                    yield key
        if len(seen) >= 3:
            return


def _compound(database: sqlite3.Connection, key: int) -> Compound | None:
    query = "SELECT atom_bag, group_vector FROM compounds WHERE id = ?"
    # These pickles are part of an installed package, never of a user's file.
    atoms, groups = (b and pickle.loads(b) for b in database.execute(query, (key,)).fetchone())
    microspecies = _microspecies(database).get(key)
    tables = _tables()
    vector = np.zeros(len(tables["mean"]))
    trained = np.flatnonzero(tables["trained"] == key)
    if not atoms or not microspecies or not (len(trained) or groups):
        return None
    if len(trained):
        vector[trained] = 1
    else:
        vector[len(tables["trained"]) :] = groups
    return Compound(vector, atoms, floats(microspecies))


_MICROSPECIES: dict[int, list[tuple[float, ...]]] = {}


def _microspecies(database: sqlite3.Connection) -> dict[int, list[tuple[float, ...]]]:
    """The table has no index, so one scan serves every compound."""
    if not _MICROSPECIES:
        for key, *row in database.execute(
            "SELECT compound_id, charge, number_protons, number_magnesiums, ddg_over_rt "
            "FROM compound_microspecies WHERE ddg_over_rt IS NOT NULL"
        ):
            _MICROSPECIES.setdefault(key, []).append(tuple(row))
    return _MICROSPECIES


@cache
def _tables() -> dict[str, Floats]:
    """Component contribution's trained model, kept on disk because it is slow to set up."""
    folder = Path(os.environ.get("SBMLPARAM_CACHE") or user_cache_path("sbmlparam"))
    path = folder / f"component-contribution-{version('component-contribution')}.npz"
    if path.exists():
        with np.load(path) as stored:
            return dict(stored)
    stage("Preparing eQuilibrator's formation energies (first run only)")
    with warnings.catch_warnings(action="ignore"):
        from component_contribution import CCModelParameters
        from component_contribution.preprocessor import Preprocessor

    parameters = CCModelParameters.load_default()
    model = Preprocessor(parameters)
    tables = {
        "trained": floats(parameters.train_G.index),
        "mean": model.mu,
        "known": model.L_c,
        "unknown": model.L_inf,
    }
    # Without a writable cache every run pays for the set-up, and still works.
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            np.savez(file, **tables)
        os.replace(file.name, path)
    return tables
