"""From a model and tables, as the user gives them, to the problem that is fitted."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from .arrays import Floats
from .data.joint import Joint
from .data.match import observe
from .data.observations import Observations, from_csv
from .data.priors import apply_prior_limits, with_table_settings
from .data.regulation import declare_regulation
from .data.rows import DataFile
from .data.table import Table, read_file
from .data.uncertainty import assign_errors
from .errors import listing
from .kinetics.build import build_laws
from .kinetics.laws import Laws
from .network.model import Network
from .network.names import Names
from .network.record import Record, read_record, restore_input
from .network.roles import assign_roles
from .network.sbml import read_network
from .network.sources import Source
from .output.sbml import KineticModel
from .posterior.conditions import open_closed_network, set_up
from .posterior.problem import Earlier, Problem, pose
from .progress import stage
from .settings import Settings
from .steady.roadrunner_engine import RoadRunnerEngine
from .thermo.energies import Energies, formation_energies


@dataclass
class Inputs:
    """A model without any rate laws of ours, and the data that fit it."""

    source: Source
    network: Network
    settings: Settings
    observations: Observations
    # Whether the model is an earlier fit that had a posterior as its prior.
    inherits: bool = False
    joint: list[Joint] = field(default_factory=list)

    @cached_property
    def energies(self) -> Energies:
        stage("Looking up formation energies")
        return formation_energies(self.network, self.settings)

    @cached_property
    def laws(self) -> Laws:
        model = self.source.document.getModel()
        lists = [
            model.getListOfParameters(),
            model.getListOfCompartments(),
            model.getListOfFunctionDefinitions(),
        ]
        for package, name in (("groups", "getListOfGroups"), ("fbc", "getListOfObjectives")):
            if (plugin := model.getPlugin(package)) is not None:
                lists.append(getattr(plugin, name)())
        taken = [element.getId() for elements in lists for element in elements]
        scales = dict.fromkeys(row.scale for row in self.observations.rows if row.scale)
        surroundings = self.energies.surroundings
        return build_laws(self.network, surroundings, [*taken, *self.network.genes], scales)

    def problem(self, earlier: Earlier | None = None, engine: str = "kernel") -> Problem:
        parts = self.observations, self.settings, self.energies
        if self.network.maud is not None:
            from .posterior.maud import pose_maud

            problem = pose_maud(self.laws, self.observations, earlier)
        else:
            problem = pose(self.laws, set_up(self.laws, *parts), *parts, earlier, self.joint)
        if engine == "roadrunner" or self.network.keeps_laws:
            model = KineticModel(self.source.document, self.laws, self.record(), for_engine=True)
            model.set(
                self.laws.one_condition(problem.gaussian.mean, 0), self.settings.temperature, ""
            )
            problem.record_engine = RoadRunnerEngine(
                self.laws, problem.conditions, model.document, model.symbols
            )
        return problem

    def assumptions(self, problem: Problem, z: Floats) -> list[str]:
        """What the fit at z took for granted, in plain words."""
        network, settings = self.network, self.settings
        if network.maud is not None:
            return [
                "Laws, priors and errors are Maud's; numbers carry no units.",
                *network.assumptions,
            ]
        counts = Counter(r.law for r in network.reactions)
        lines = ["Rate laws: " + ", ".join(f"{n} {law}" for law, n in counts.items()) + "."]
        if compounds := self.laws.compounds:
            estimated = len(compounds.keys() & set(self.energies.compounds))
            places = self.energies.milieus
            ph = listing(f"{m.ph:g} ({name})" for name, m in places.items())
            lines.append(
                f"Formation energies: eQuilibrator's for {estimated} of {len(compounds)} compounds"
                + (f", at pH {ph} and {settings.temperature:g} K." if estimated else ".")
            )
        if network.has_objective:
            lines.append(
                "Unmeasured fluxes stay near a parsimonious solution; the cell volume is "
                f"{settings.cell_volume:g} mL/gDW."
            )
        if pools := len(problem.conditions[0].part.relations):
            lines.append(f"Conserved moieties, which keep their totals: {pools}.")
        lines += [
            f"The constants of {j.reaction} follow the mechanism {j.file}." for j in self.joint
        ]
        return lines + _homeostasis(problem, z) + network.assumptions

    def record(self) -> Record:
        return Record(
            asdict(self.settings),
            self.observations.to_csv(),
            joint=[asdict(measured) for measured in self.joint],
            labels=self.network.labels,
            maud=self.network.maud,
            inherits=self.inherits,
            pruned=sorted(self.network.pruned),
        )


def _homeostasis(problem: Problem, z: Floats) -> list[str]:
    asked, kept = (problem.regulated_conditions(own) for own in (problem.gaussian.mean, z))
    texts = {
        "Homeostasis is assumed in {}: feedback and a flexible biomass composition stand in for "
        "unknown regulation. They leave the estimates as they are, and shape every response to "
        "a change.": kept,
        "Homeostasis was dropped in {}, where it left the state unstable. Even a small change may "
        "find no steady state there.": [c for c in asked if c not in kept],
    }
    return [
        text.format(
            "this model"
            if len(own) == len(problem.conditions)
            else listing(problem.conditions[c].name for c in own)
        )
        for text, own in texts.items()
        if own
    ]


def read_inputs(
    source: Source,
    data: Sequence[Table | DataFile] = (),
    changes: Mapping[str, Any] | None = None,
    only: Collection[str] = (),
    fresh: bool = False,
    replace_laws: bool = False,
    joint: Sequence[Joint] = (),
    strict: bool = True,
    regulation: pd.DataFrame | None = None,
) -> Inputs:
    """A file that we wrote is taken back to its input, and brings its settings and data along."""
    stage("Reading the model and the data")
    origin = source.origin
    record = read_record(source.document, origin)
    if record is not None:
        restore_input(source.document, record, origin, replace_laws)
        source.labels, source.maud = record.labels, record.maud
    tables = [read_file(table) for table in data]
    settings = Settings().updated(record.settings if record else {})
    settings = with_table_settings(settings, tables).updated(changes or {})
    network = read_network(source.document, origin, replace_laws)
    network.labels = source.labels
    network.pruned = frozenset(record.pruned if record else ())
    if source.maud is None:
        assign_roles(network, settings)
    else:
        from .network.maud import apply_maud, train_only

        apply_maud(network, source.maud)
        train_only(source.maud, only)
        only = ()
    earlier = from_csv(record.data) if record and record.data and not fresh else None
    if regulation is not None:
        earlier = pd.concat([earlier, regulation], ignore_index=True)
    observations = observe(tables, network, settings, only, earlier, strict)
    apply_prior_limits(observations, settings)
    assign_errors(observations)
    declare_regulation(network, observations)
    open_closed_network(network, observations, settings)
    inherits = record is not None and record.inherits and not fresh
    # A reaction has one mechanism, and a later one replaces the earlier.
    stored = [Joint(**fields) for fields in record.joint] if record and not fresh else []
    names = Names.of_reactions(network)
    stored = [measured for measured in stored if names.find(measured.reaction)]
    latest = {names.require(j.reaction, j.file): j for j in (*stored, *joint)}
    return Inputs(source, network, settings, observations, inherits, list(latest.values()))
