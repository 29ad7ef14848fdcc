"""From a model and tables, as the user gives them, to the problem that is fitted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from .data.match import observe
from .data.observations import Observations, from_csv
from .data.regulation import declare_regulation
from .data.table import Table, read_table
from .data.uncertainty import assign_errors
from .kinetics.build import build_laws
from .kinetics.laws import Laws
from .network.model import Network
from .network.record import Record, read_record, restore_input
from .network.roles import assign_roles
from .network.sbml import read_network
from .network.sources import Source
from .posterior.conditions import open_closed_network, set_up
from .posterior.problem import Earlier, Problem, pose
from .progress import stage
from .settings import Settings
from .thermo.energies import Energies, formation_energies


@dataclass
class Inputs:
    """A model without any rate laws of ours, and the data that fit it."""

    source: Source
    network: Network
    settings: Settings
    observations: Observations

    @cached_property
    def energies(self) -> Energies:
        stage("Looking up formation energies")
        return formation_energies(self.network, self.settings)

    @cached_property
    def laws(self) -> Laws:
        model = self.source.document.getModel()
        lists = (model.getListOfParameters(), model.getListOfCompartments(), model.getListOfFunctionDefinitions())
        taken = [element.getId() for elements in lists for element in elements]
        scales = dict.fromkeys(row.scale for row in self.observations.rows if row.scale)
        surroundings = self.energies.surroundings
        return build_laws(self.network, surroundings, [*taken, *self.network.genes], scales)

    def problem(self, earlier: Earlier | None = None) -> Problem:
        parts = self.observations, self.settings, self.energies
        if self.network.maud is not None:
            from .posterior.maud import pose_maud

            return pose_maud(self.laws, self.observations, earlier)
        return pose(self.laws, set_up(self.laws, *parts), *parts, earlier)

    def record(self) -> Record:
        return Record(
            asdict(self.settings),
            self.observations.to_csv(),
            labels=self.network.labels,
            maud=self.network.maud,
        )


def read_inputs(
    source: Source,
    data: Sequence[Table] = (),
    changes: Mapping[str, Any] | None = None,
    only: Collection[str] = (),
    fresh: bool = False,
    replace_laws: bool = False,
) -> Inputs:
    """A file that we wrote is taken back to its input, and brings its settings and data along."""
    stage("Reading the model and the data")
    origin = source.origin
    record = read_record(source.document, origin)
    if record is not None:
        restore_input(source.document, record, origin, replace_laws)
        source.labels, source.maud = record.labels, record.maud
    settings = Settings().updated(record.settings if record else {}).updated(changes or {})
    network = read_network(source.document, origin, replace_laws)
    network.labels = source.labels
    if source.maud is None:
        assign_roles(network, settings)
    else:
        from .network.maud import apply_maud

        apply_maud(network, source.maud)
    earlier = from_csv(record.data) if record and record.data and not fresh else None
    tables = [read_table(table) for table in data]
    observations = observe(tables, network, settings, only, earlier)
    assign_errors(observations)
    declare_regulation(network, observations)
    open_closed_network(network, observations, settings)
    return Inputs(source, network, settings, observations)
