"""Steady states and time courses of a kinetic SBML file, by libRoadRunner."""

import libsbml
import numpy as np

from ..errors import InputError, JobError, listing
from ..network.model import Network
from ..network.roles import assign_roles
from ..network.sbml import read_network
from ..settings import Settings
from ..steady.part import Part, Totals
from ..steady.simulator import Simulator
from ..steady.stability import Dynamics


def kinetic_network(document: libsbml.SBMLDocument, origin: str, labels: dict[str, str]) -> Network:
    """The network of a file in which every reaction has a law, ours or not."""
    network = read_network(document, origin, replace_laws=False)
    if bare := [r.id for r in network.reactions if r.law != "kept"]:
        raise InputError(
            f"{origin}: no rate law for {listing(bare)}; run `sbmlparam convert` first"
        )
    network.labels = labels
    assign_roles(network, Settings())
    return network


def settle(simulator: Simulator, part: Part) -> None:
    """Go to the steady state that the dynamics lead to from where the simulator is."""
    if not len(simulator.unsteady(part)):
        return
    start = simulator.log_concentrations(part.species)
    if not simulator.settle(part, Totals.conserved(part, start), follow=True):
        network = simulator.network
        growth = simulator.log_concentrations(part.species) - start
        names = (
            network.label(network.species[i].id) for i in part.species[np.argsort(-growth)[:3]]
        )
        raise JobError(f"libRoadRunner finds no steady state: {listing(names)} did not settle")


def is_stable(simulator: Simulator, part: Part) -> bool:
    x = simulator.log_concentrations(part.species)
    return not len(Dynamics(part, simulator.elasticities(part), x).growing())
