"""steady_state and simulate."""

from typing import Any

import numpy as np
import pandas as pd

from ..analysis.dynamics import is_stable, kinetic_network, settle
from ..network.record import read_record
from ..steady.active import load_active, running_reactions
from .arguments import PathName, at_least, fit_files, job, open_source, table_writer


@job
def steady_state(model: Any, output: PathName | None = None) -> pd.DataFrame:
    """The concentrations and fluxes that libRoadRunner finds for a kinetic SBML file."""
    source = open_source(model)
    write = table_writer(output, fit_files(source.path))
    record = read_record(source.document, source.origin)
    network = kinetic_network(source.document, source.origin, record.labels if record else {})
    simulator, part = load_active(
        source.document, network, running_reactions(source.document, network)
    )
    settle(simulator, part)
    concentrations = np.array([s.concentration for s in network.species])
    concentrations[part.species] = simulator.concentrations(part.species)
    rows = [
        (s.id, "concentration", "", network.label(s.id), c, "mM")
        for s, c in zip(network.species, concentrations)
    ]
    rows += [
        (r.id, "flux", network.label(r.id), "", v, "mM/s")
        for r, v in zip(network.reactions, simulator.fluxes())
    ]
    table = pd.DataFrame(rows, columns=["id", "quantity", "reaction", "species", "value", "unit"])
    table.attrs["stable"] = is_stable(simulator, part)
    return write(table)


@job
def simulate(
    model: Any, output: PathName | None = None, *, duration: float = 600.0, points: int = 101
) -> pd.DataFrame:
    """A time course from the file's initial state, by libRoadRunner."""
    at_least("duration", duration, 1e-12)
    at_least("points", points, 2)
    source = open_source(model)
    write = table_writer(output, fit_files(source.path))
    record = read_record(source.document, source.origin)
    network = kinetic_network(source.document, source.origin, record.labels if record else {})
    simulator, part = load_active(
        source.document, network, running_reactions(source.document, network)
    )
    times = np.linspace(0, duration, points)
    concentrations, fluxes = simulator.course(times, part.species)
    columns = [network.species[i].id for i in part.species] + [
        network.reactions[j].id for j in part.reactions
    ]
    table = pd.DataFrame(np.hstack([concentrations, fluxes[:, part.reactions]]), columns=columns)
    table.insert(0, "time", times)
    return write(table)
