"""Metabolic control analysis from libRoadRunner's elasticities, in one linear solve."""

import re

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..network.model import Network
from ..steady.part import Part, Totals
from ..steady.sensitivity import response
from ..steady.simulator import Simulator


def main_fluxes(network: Network, flux: Floats) -> list[int]:
    """Growth and the largest uptake, by carbon where formulas tell; else the largest flux."""
    uptakes = {}
    for j in np.flatnonzero(flux):
        for i, n in network.reactions[j].stoichiometry.items():
            species = network.species[i]
            supplied = n * flux[j] > 0 and not species.fixed and not species.solvent
            if network.reactions[j].role == "exchange" and supplied:
                carbon = re.search(r"C(?![a-z])(\d*)", species.formula)
                atoms = int(carbon[1] or 1) if carbon else 0
                uptakes[int(j)] = atoms * n * flux[j], n * flux[j]
    found = [j for j in [network.biomass] if j is not None and flux[j]]
    found += sorted(uptakes, key=uptakes.__getitem__)[-1:]
    # In a chain the fluxes are equal but for rounding, which must not choose among them.
    largest = np.flatnonzero(np.abs(flux) > (1 - 1e-5) * np.abs(flux).max())
    return found or largest[-1:].tolist()


def leading_control(simulator: Simulator, part: Part, count: int = 15) -> pd.DataFrame:
    """The enzymes with the largest scaled control over each of the main fluxes."""
    network, flux = simulator.network, simulator.fluxes()
    elasticities = simulator.elasticities(part)
    v = flux[part.reactions]
    v[np.abs(v) <= 1e-10 * np.abs(elasticities).sum(axis=1)] = 0
    flux[part.reactions] = v
    rows = []
    if v.any():
        x = simulator.log_concentrations(part.species)
        control = response(part, elasticities, np.diag(v), Totals.conserved(part, x), x)[1]
        enzymes = np.flatnonzero([network.reactions[j].role == "enzyme" for j in part.reactions])
        names = [network.label(network.reactions[j].id) for j in part.reactions]
        for k in np.searchsorted(part.reactions, main_fluxes(network, flux)):
            values = control[k] / v[k]
            leading = enzymes[np.argsort(-np.abs(values[enzymes]))[:count]]
            rows += [(names[k], names[j], values[j]) for j in leading if v[j]]
    return pd.DataFrame(rows, columns=["target", "reaction", "value"]).astype({"value": float})
