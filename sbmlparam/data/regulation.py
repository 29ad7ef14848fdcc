"""Rows that declare regulation change the enzymes of the network."""

from ..network.model import Enzyme, Network
from .observations import Observation, Observations
from .quantities import EFFECTORS


def enzyme_of(row: Observation, network: Network) -> Enzyme:
    enzymes = network.reactions[row.reaction].enzymes
    return next((enzyme for enzyme in enzymes if enzyme.id == row.parameter), enzymes[0])


def declare_regulation(network: Network, observations: Observations) -> None:
    for row in observations.of(*EFFECTORS):
        enzyme = enzyme_of(row, network)
        if (row.quantity, row.one_species) not in enzyme.effectors:
            enzyme.effectors.append((row.quantity, row.one_species))
    for row in observations.of("subunits"):
        enzyme_of(row, network).subunits = row.value
    for row in observations.of("kcat_kinase", "kcat_phosphatase"):
        enzyme = enzyme_of(row, network)
        if all(quantity != row.quantity for quantity, _ in enzyme.modifiers):
            enzyme.modifiers.append((row.quantity, f"{row.quantity[5:]}_{enzyme.id}"))
