"""What steady_state, simulate and control work on: a file alone, or a fit with its draws."""

from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import libsbml
import numpy as np

from ..analysis.dynamics import Draws, Kinetics
from ..arrays import Floats, floats
from ..errors import InputError, listing
from ..inputs import read_inputs
from ..kinetics.laws import Laws
from ..network.model import Network
from ..network.names import Names
from ..network.record import law_parameters, read_record, restore_input, set_annotation
from ..network.roles import assign_roles
from ..network.sbml import read_network
from ..network.sources import Source
from ..output.files import companion
from ..output.sbml import KineticModel
from ..result import Fit, load
from ..settings import REACTION_ROLES, Settings
from .arguments import open_source


class OpenFile:
    """A kinetic SBML file as it stands, hand edits included. `events` admits rate rules too."""

    def __init__(self, source: Source, events: bool = False) -> None:
        self.source, self.record = source, read_record(source.document, source.origin)
        self.settings = Settings().updated(self.record.settings if self.record else {})
        document = self._plain = source.document
        if document.getModel().getNumInitialAssignments():
            libsbml.SBMLTransforms.expandInitialAssignments(document.getModel())
        if events:
            self._plain = _without_events(document)
        network = self._network()
        grows = self.record is not None and network.maud is None
        self.kinetics = Kinetics(document, network, self.settings.flux_unit if grows else None)

    def _network(self) -> Network:
        origin, record = self.source.origin, self.record
        network = read_network(self._plain, origin, replace_laws=False)
        if bare := [r.id for r in network.reactions if r.law != "kept"]:
            raise InputError(
                f"{origin}: no rate law for {listing(bare)}; run `sbmlparam convert` first"
            )
        network.labels = record.labels if record else self.source.labels
        assign_roles(network, Settings(roles=self._reaction_roles(network)))
        if record is not None and record.maud is not None:
            network.maud, network.cytosol = record.maud, next(iter(network.compartments))
            for reaction, element in zip(
                network.reactions, self._plain.getModel().getListOfReactions()
            ):
                reaction.role = "drain" if "drain" in law_parameters(element).values() else "enzyme"
        return network

    def _reaction_roles(self, network: Network) -> dict[str, str]:
        """The file itself says which species are fixed."""
        names, roles = Names.of_reactions(network), self.settings.roles
        return {k: role for k, role in roles.items() if role in REACTION_ROLES and names.find(k)}

    @cached_property
    def laws(self) -> Laws:
        """For the ids and roles of the parameters; their values are the file's."""
        document = self._plain.clone()
        if self.record is not None:
            record = replace(self.record, fixed=[], freed=[])
            restore_input(document, record, self.source.origin, discard_edits=True)
            bare = replace(record, data="", joint=[], written={}, parameters=[], units=[])
            set_annotation(document.getModel(), bare.to_xml())
        source = replace(self.source, document=document)
        laws = read_inputs(source, changes={"equilibrator": False}).laws
        self.kinetics.renamed = {path: laws.constants[k].id for k, (path, _) in laws.kept.items()}
        return laws


def _without_events(document: libsbml.SBMLDocument) -> libsbml.SBMLDocument:
    model = document.getModel()
    if not model.getNumEvents() and not any(rule.isRate() for rule in model.getListOfRules()):
        return document
    document = document.clone()
    model = document.getModel()
    model.getListOfEvents().clear()
    for k in reversed(range(model.getNumRules())):
        rule = model.getRule(k)
        if rule.isRate() and model.getCompartment(rule.getVariable()) is None:
            model.removeRule(k)
    return document


class OpenFit:
    """One condition of a fit, with every parameter open to the draws."""

    def __init__(self, fit: Fit, condition: str | None) -> None:
        self.fit, self.laws, self.c = fit, fit.laws, fit.condition_index(condition)
        self.model = fit.kinetic_model(condition, for_engine=True)
        network = self.model.laws.network
        unit = fit.inputs.settings.flux_unit if network.maud is None else None
        self.kinetics = Kinetics(self.model.document, network, unit)

    def draws(self, count: int, seed: int, workers: int | None, scheduler: str | None) -> Draws:
        rows = self.fit.valid_draws(count, seed, workers, scheduler)
        return draws_of(
            self.model, self.laws.one_condition(rows, self.c), self.fit.temperature(self.c)
        )


def draws_of(model: KineticModel, rows: Floats, temperature: float) -> Draws:
    """`rows` hold the constants and one condition's state."""
    return Draws(
        [variable.id for variable in model.symbols.variables],
        floats([model.values(z, temperature) for z in rows]),
        np.exp(rows[:, model.laws.concentrations(0)]),
    )


def path_of(model: Any) -> Path | None:
    """The file of a model, if it has one."""
    model = getattr(model, "path", model)
    return Path(model) if isinstance(model, str | PathLike) and Path(model).is_file() else None


def has_sidecar(path: Path | None) -> bool:
    return path is not None and companion(path, "posterior.npz").is_file()


def open_kinetics(
    model: Any, condition: str | None, draws: bool, events: bool = False
) -> OpenFile | OpenFit:
    """Only draws, and conditions other than the written one, need the sidecar."""
    path = path_of(model)
    alone = "Without --condition and with --draws 0, the file is taken as it stands."
    if not (draws and has_sidecar(path)):
        source = open_source(model)
        record = read_record(source.document, source.origin)
        if not draws and condition in (None, record.condition if record else None):
            return OpenFile(source, events)
        if not has_sidecar(path):
            raise InputError(f"{source.origin}: draws and conditions need a fit's sidecar. {alone}")
    assert path is not None
    try:
        fit = load(path)
    except InputError as error:
        raise InputError(f"{str(error).rstrip('.')}. {alone}") from error
    return OpenFit(fit, condition)
