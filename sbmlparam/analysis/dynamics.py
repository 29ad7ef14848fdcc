"""A kinetic SBML document in libRoadRunner: loading it, its draws, and its steady state."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import libsbml
import numpy as np
import pandas as pd

from ..arrays import Floats, floats
from ..errors import JobError
from ..network.calls import words_in
from ..network.model import Network
from ..steady.active import active_document, running_reactions
from ..steady.part import Part, Totals
from ..steady.powers import soften_powers
from ..steady.simulator import Simulator
from ..steady.stability import Dynamics

# In mM. Slopes are taken here for a species that has run out.
_TRACE = 1e-14
# In mM. The integrator's error takes such a species to either side of zero.
_NEGLIGIBLE = 1e-12


class Draws(NamedTuple):
    """One row per draw: the parameters `ids` in the file's units, and every species in mM."""

    ids: list[str]
    parameters: Floats
    concentrations: Floats

    def put(self, simulator: Simulator, number: int) -> None:
        simulator.handle(self.ids).set(self.parameters[number])
        free = np.flatnonzero([not s.ruled for s in simulator.network.species])
        simulator.set_concentrations(free, self.concentrations[number, free])


@dataclass
class Kinetics:
    """A document in which every reaction has a law."""

    document: libsbml.SBMLDocument
    network: Network
    # The flux in mM/s of a growth rate of 1/h, where the model grows.
    growth_unit: float | None = None
    # The global ids of local parameters, by `reaction/id`, where they differ from the local ones.
    renamed: Mapping[str, str] = field(default_factory=dict)

    @property
    def start(self) -> Floats:
        """The initial concentrations, in mM."""
        given = {s.getId(): s for s in self.document.getModel().getListOfSpecies()}
        unit = self.network.concentration_unit
        return floats(
            [
                given[s.id].getInitialConcentration() * unit
                if given[s.id].isSetInitialConcentration()
                else s.concentration
                for s in self.network.species
            ]
        )

    def load(
        self, changed: Collection[str] = (), every_parameter: bool = False
    ) -> tuple[Simulator, Part]:
        """The active part, with the symbols `changed`, or every parameter, open to change."""
        running = running_reactions(self.document, self.network, changed)
        document = active_document(self.document, self.network, running, changed)
        model = document.getModel()
        soften_powers(model)
        if changed or every_parameter:
            self._make_global(model, None if every_parameter else changed)
        return Simulator(document, self.network), Part.of(self.network, running)

    def _make_global(self, model: libsbml.Model, wanted: Collection[str] | None) -> None:
        """libRoadRunner cannot set a local parameter."""
        taken = {p.getId() for p in model.getListOfParameters()}
        for reaction in model.getListOfReactions():
            law = reaction.getKineticLaw()
            used = words_in(law.getMath())
            for local in [law.getParameter(k) for k in range(law.getNumParameters())]:
                old, value = local.getId(), local.getValue()
                name = self.renamed.get(f"{reaction.getId()}/{old}", old)
                if name in taken or old not in used or not value > 0:
                    continue
                if wanted is None or name in wanted:
                    taken.add(name)
                    law.removeLocalParameter(old) or law.removeParameter(old)
                    law.renameSIdRefs(old, name)
                    parameter = model.createParameter()
                    parameter.setId(name)
                    parameter.setValue(value)
                    parameter.setConstant(True)

    @property
    def outputs(self) -> pd.DataFrame:
        """The labels of every concentration, every flux and the growth rate."""
        network = self.network
        label = network.label
        rows = [(s.id, "concentration", "", label(s.id), "mM") for s in network.species]
        rows += [(r.id, "flux", label(r.id), "", "mM/s") for r in network.reactions]
        if self.growth_unit and (j := network.biomass) is not None:
            rows.append(("growth_rate", "growth_rate", label(network.reactions[j].id), "", "1/h"))
        table = pd.DataFrame(rows, columns=["id", "quantity", "reaction", "species", "unit"])
        return table if network.maud is None else table.assign(unit="")


def read_out(
    simulator: Simulator, concentrations: Floats, fluxes: Floats, start: Floats, unit: float | None
) -> Floats:
    """Rows of `Kinetics.outputs`. Species that were not loaded stay at `start`."""
    network = simulator.network
    loaded = np.isin(np.arange(len(start)), simulator.species(np.arange(len(start))).loaded)
    concentrations = np.where(
        (concentrations < 0) & (concentrations > -_NEGLIGIBLE), 0.0, concentrations
    )
    parts = [np.where(loaded, concentrations, start), fluxes]
    if unit and network.biomass is not None:
        parts.append(fluxes[..., [network.biomass]] / unit)
    return np.concatenate(parts, axis=-1)


def steady_state(kinetics: Kinetics) -> tuple[pd.DataFrame, bool]:
    """The state that the dynamics lead to, and whether it is stable."""
    simulator, part = kinetics.load()
    settle(simulator, part)
    concentrations = simulator.concentrations(np.arange(len(kinetics.network.species)))
    table = kinetics.outputs
    values = concentrations, simulator.fluxes(), kinetics.start, kinetics.growth_unit
    table.insert(4, "value", read_out(simulator, *values))
    return table, is_stable(simulator, part)


def settle(simulator: Simulator, part: Part) -> None:
    """Go to the steady state that the dynamics lead to from where the simulator is."""
    if not len(simulator.unsteady(part)):
        return
    start, x = simulator.concentrations(part.species), simulator.log_concentrations(part.species)
    settled = simulator.settle(part, Totals.conserved(part, x), follow=True)
    if not settled or (simulator.concentrations(part.species) < -_NEGLIGIBLE).any():
        simulator.set_concentrations(part.species, start)
        raise JobError(f"libRoadRunner finds no steady state: {_drift(simulator, part)}")


def _drift(simulator: Simulator, part: Part) -> str:
    """The first species to run away is the cause; in the end, most of them do."""
    network, elapsed = simulator.network, 0.0
    for duration in (1e2, 9e2, 9e3):
        state = simulator.concentrations(part.species)
        if not simulator.advance(duration):
            simulator.set_concentrations(part.species, state)
            break
        elapsed += duration
    rates = part.stoichiometry @ simulator.fluxes()[part.reactions] / part.volumes
    names = [
        f"{network.label(network.species[part.species[k]].id)} ({rates[k]:+.2g})"
        for k in np.argsort(-np.abs(rates))
        if not network.species[part.species[k]].solvent and rates[k]
    ]
    unit = ", in mM/s" if network.maud is None else ""
    return f"after {elapsed:g} s these still change most{unit}: {', '.join(names[:4])}"


def is_stable(simulator: Simulator, part: Part) -> bool:
    state = simulator.concentrations(part.species)
    lifted = np.where(state > 1e-30, state, _TRACE)
    simulator.set_concentrations(part.species, lifted)
    growing = Dynamics(part, simulator.elasticities(part), np.log(lifted)).growing()
    simulator.set_concentrations(part.species, state)
    return not len(growing)
