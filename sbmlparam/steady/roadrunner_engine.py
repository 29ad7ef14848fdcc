"""Steady states and sensitivities from libRoadRunner, for any rate law."""

from collections.abc import Sequence

import libsbml
import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, selection
from ..kinetics.formula import Symbols
from ..kinetics.laws import Laws
from .engine import Condition
from .part import Totals
from .simulator import Simulator


class RoadRunnerEngine:
    """`document` has every one of `symbols` as a global parameter."""

    def __init__(
        self,
        laws: Laws,
        conditions: Sequence[Condition],
        document: libsbml.SBMLDocument,
        symbols: Symbols,
    ) -> None:
        self.laws, self.conditions, self.symbols = laws, conditions, symbols
        self.simulator = Simulator(document, laws.network)
        self._parameters = self.simulator.handle([v.id for v in symbols.variables])
        self._species = np.flatnonzero([not s.ruled for s in laws.network.species])

    def __reduce__(self) -> tuple[object, ...]:
        text = libsbml.writeSBMLToString(self.simulator.document)
        return _restore, (self.laws, self.conditions, text, self.symbols)

    def load(self, z: Floats, c: int) -> None:
        condition = self.conditions[c]
        own = self.laws.one_condition(z, condition.index)
        self._parameters.set(self.symbols.values(own, condition.temperature))
        x = own[self.laws.concentrations(0)[self._species]]
        self.simulator.set_concentrations(self._species, np.exp(x))

    def settle(self, z: Floats, c: int, totals: Totals, follow: bool = False) -> bool:
        condition, simulator = self.conditions[c], self.simulator
        self.load(z, c)
        settled = simulator.settle(condition.part, totals, follow)
        z[condition.species(self.laws)] = simulator.log_concentrations(condition.part.species)
        z[condition.fluxes(self.laws)] = simulator.fluxes()[condition.part.reactions]
        return settled

    def slopes(self, z: Floats, c: int, columns: Ints, static: bool = False) -> Floats:
        laws, condition, simulator = self.laws, self.conditions[c], self.simulator
        self.load(z, c)
        symbols = self.symbols
        per_unit = sparse.diags_array(np.where(symbols.log, 1.0, symbols.scale))
        by_parameter = simulator.slopes(self._parameters, symbols.log) @ per_unit @ symbols.matrix
        places = selection(laws.concentrations(0)[self._species], laws.size(1))
        by_species = simulator.slopes(simulator.species(self._species)) @ places.T
        block = laws.one_condition(np.arange(len(z)), condition.index)
        slopes = (by_parameter + by_species)[condition.part.reactions] @ selection(block, len(z)).T
        return slopes[:, columns].toarray()


def _restore(
    laws: Laws, conditions: Sequence[Condition], text: str, symbols: Symbols
) -> RoadRunnerEngine:
    return RoadRunnerEngine(laws, conditions, libsbml.readSBMLFromString(text), symbols)
