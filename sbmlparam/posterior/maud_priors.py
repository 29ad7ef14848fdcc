"""Maud's priors, as its own program reads them."""

import difflib
import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Floats, Sparse, floats, ints, selection
from ..data.observations import Unused
from ..kinetics.laws import Laws, Variable
from ..network.maud import Entry, section

_PME = "phosphorylation_modifying_enzyme"
_MIC = ("metabolite", "compartment")
_KINETIC = (-0.69, 1.0)
# Each table of priors.toml: the keys that identify an entry, and the default location and scale.
_TABLES = {
    "km": (("enzyme", *_MIC), _KINETIC),
    "kcat": (("enzyme", "reaction"), _KINETIC),
    "ki": (("enzyme", "reaction", *_MIC), _KINETIC),
    "dissociation_constant": (("enzyme", *_MIC, "modification_type"), _KINETIC),
    "transfer_constant": (("enzyme",), _KINETIC),
    "kcat_pme": ((_PME,), _KINETIC),
    "dgf": (("metabolite",), (0.0, math.sqrt(10))),
    "conc_enzyme": (("enzyme", "experiment"), (0.5, 1.0)),
    "conc_pme": ((_PME, "experiment"), (0.1, 2.0)),
    "conc_unbalanced": ((*_MIC, "experiment"), (-2.3, 2.0)),
    "conc_moiety_pool": (("conserved_moiety", "experiment"), (-2.3, 2.0)),
    "drain": (("reaction", "experiment"), (0.0, 1.0)),
    "psi": (("experiment",), (0.0, 2.0)),
}
_NORMAL = ("dgf", "drain", "psi")
# The distance between the 1st and the 99th percentile, in standard deviations.
_PERCENTILE_SPAN = 4.6526957480816815


class Prior(NamedTuple):
    """On the scale on which the parameter is fitted. A scale of 0 fixes it."""

    location: float
    scale: float


class MaudPriors:
    def __init__(self, laws: Laws) -> None:
        assert laws.network.maud is not None
        self.laws, self.spec = laws, section(laws.network.maud, "priors")
        self.given: dict[tuple[str, str], tuple[Prior, Entry]] = {}
        self.asked: set[tuple[str, str]] = set()
        for table, content in self.spec.table.items():
            self.spec.among(table, "kind of parameter", _TABLES)
            if table == "dgf" and isinstance(content, dict):
                continue
            for entry in self.spec.entries(table):
                name = "_".join(entry.get(key) for key in _TABLES[table][0])
                prior = _prior(entry, table)
                if self.given.setdefault((table, name), (prior, entry))[0] != prior:
                    raise entry.fault(f"{name} already has another prior")

    def named(self, table: str, *parts: str) -> Prior:
        key = table, "_".join(parts)
        self.asked.add(key)
        return self.given[key][0] if key in self.given else Prior(*_TABLES[table][1])

    def of(self, variable: Variable, experiment: str = "") -> Prior:
        network, enzyme = self.laws.network, variable.enzyme
        species = network.species[variable.species]
        mic, reaction = (
            network.label(species.id),
            network.label(network.reactions[variable.reaction].id),
        )
        return self.named(
            *{
                "km": ("km", enzyme, mic),
                "kcat": ("kcat", enzyme, reaction),
                "ki": ("ki", enzyme, reaction, mic),
                "ka": ("ki", enzyme, reaction, mic),
                "kd_inhibitor": ("dissociation_constant", enzyme, mic, "inhibition"),
                "kd_activator": ("dissociation_constant", enzyme, mic, "activation"),
                "transfer_constant": ("transfer_constant", enzyme),
                "kcat_kinase": ("kcat_pme", enzyme),
                "kcat_phosphatase": ("kcat_pme", enzyme),
                "compound_energy": ("dgf", species.compound),
                "enzyme": ("conc_enzyme", enzyme, experiment),
                "modifier": ("conc_pme", enzyme, experiment),
                "concentration": ("conc_unbalanced", mic, experiment),
                "drain": ("drain", reaction, experiment),
                "psi": ("psi", experiment),
            }[variable.quantity]
        )

    def joint_energies(self, mean: Floats, settled: set[int]) -> tuple[Sparse, set[int]]:
        """Write a multivariate prior into `mean`; return its precision, and what it covers."""
        table = self.spec.table.get("dgf")
        if not isinstance(table, dict):
            return sparse.csr_array((len(mean), len(mean))), set()
        entry, compounds = Entry(table, self.spec.file, "dgf"), self.laws.compounds
        names, fixed = entry.get("ids", list), entry.get("fixed_values", dict, {})
        known = [species.compound for species in self.laws.network.species]
        for name in (*names, *fixed):
            entry.among(name, "metabolite", known)
        used = [k for k, name in enumerate(names) if compounds.get(name, -1) not in {-1, *settled}]
        free = [k for k in used if names[k] not in fixed]
        index = ints([compounds[names[k]] for k in free])
        try:
            mean[index] = floats(entry.get("mean_vector", list)).reshape(len(names))[free]
            covariance = floats(entry.get("covariance_matrix", list)).reshape(
                len(names), len(names)
            )
            root = np.linalg.inv(np.linalg.cholesky(covariance[np.ix_(free, free)]))
            pinned = {compounds[n]: float(x) for n, x in fixed.items() if n in compounds}
        except (TypeError, ValueError) as error:
            raise entry.fault(
                f"the mean and a positive definite covariance must fit the ids: {error}"
            ) from error
        mean[list(pinned)] = list(pinned.values())
        scatter = selection(index, len(mean))
        return scatter @ sparse.csr_array(root.T @ root) @ scatter.T, {*index.tolist(), *pinned}

    def unmatched(self, experiments: list[str]) -> list[Unused]:
        """The priors that belong to no parameter, which Maud would pass over in silence."""
        # A potential is a parameter of every experiment, whether or not any charge moves.
        asked = self.asked | {("psi", name) for name in experiments}
        unused = []
        for (table, name), (_, entry) in self.given.items():
            if (table, name) not in asked:
                options = [other for kind, other in asked if kind == table]
                nearest = "".join(
                    f" (nearest: {n})" for n in difflib.get_close_matches(name, options, 1, 0)
                )
                cause = f"the model has no {table} {name}{nearest}"
                unused.append(Unused(entry.file, entry.number, table, name, "", cause))
        return unused


def _prior(entry: Entry, table: str) -> Prior:
    def scaled(key: str) -> float:
        return entry.get(key, float) if table in _NORMAL else math.log(entry.positive(key))

    if "fixed_value" in entry.table:
        return Prior(scaled("fixed_value"), 0.0)
    if "pct1" in entry.table or "pct99" in entry.table:
        low, high = scaled("pct1"), scaled("pct99")
        if not low < high:
            raise entry.fault("pct1 must be below pct99")
        location, scale = (low + high) / 2, (high - low) / _PERCENTILE_SPAN
    else:
        median = "exploc" in entry.table and table not in _NORMAL
        location = scaled("exploc") if median else entry.get("location", float)
        scale = entry.positive("scale")
    # Maud takes the scale of a formation energy for its variance.
    return Prior(location, math.sqrt(scale) if table == "dgf" else scale)
