"""Priors of what differs between conditions: concentrations, levels and fluxes."""

import math

import numpy as np

from ..arrays import Floats
from ..data.observations import Observations
from ..kinetics.kernel import PRODUCT, SUBSTRATE
from ..kinetics.laws import OFF, Edge, Laws, Linear
from ..settings import Settings
from ..steady.homeostasis import STRENGTHS
from .conditions import Setup
from .constants import turnover
from .terms import EFFICACY, MAGNITUDE, Row, Rows

# The concentration, in mM, of what the medium lacks.
ABSENT = math.log(1e-6)
# The share of a prior's variance that all conditions have in common.
_SHARED = 0.85
_SOLVENT_SD = {"water": 0.02, "proton": 0.5}
# ln E rises with ln |flux| at this slope; the enzyme prior is that of this flux in mM/s.
_ENZYME_SLOPE, _TYPICAL_FLUX = 0.3, 0.005
# The same for ln kcat.
_TURNOVER_SLOPE, _TURNOVER = 0.5, (2.4, 2.0)
_EFFICACY_SD = 1.0
# No metabolite dissolves much beyond this.
_CEILING = math.log(500.0)
# The calibration of a whole proteome against the fluxes, which rests on a cell volume.
_ACTIVITY_SD = 0.1
# An exchange turns its species over this many times faster than its flux does.
EXCHANGE_SPEED = 50.0
# By default, a condition in which more reactions run gets homeostasis.
_LARGE = 120


def _across_conditions(terms: dict[int, float], mean: float, sd: float, group: object) -> Row:
    own, shared = sd * math.sqrt(1 - _SHARED), sd * math.sqrt(_SHARED)
    return Row(terms, mean, own, group=group, shared_sd=shared)


class StatePriors:
    """Adds rows that are linear in free entries to `linear`, and all others to `rows`.

    What is not estimated gets its value in `base`.
    """

    def __init__(
        self,
        laws: Laws,
        settings: Settings,
        observations: Observations,
        linear: Rows,
        rows: Rows,
        base: Floats,
    ) -> None:
        self.laws, self.settings, self.observations = laws, settings, observations
        self.linear, self.rows, self.base = linear, rows, base
        self.anchored, self.keeps_laws = laws.network.anchored, laws.network.keeps_laws
        self.informed = bool(observations.of("concentration", "flux", "growth_rate"))
        # Pairs of entries that are equal: the medium of an idle exchange, and its species.
        self.copies: list[tuple[int, int]] = []
        self.media: list[int] = []

    def add(self, setup: Setup) -> None:
        laws, c = self.laws, setup.condition.index
        running = set(setup.condition.edges.tolist())
        rows = self.observations.of("concentration", condition=setup.condition.name)
        measured = {i for row in rows for i in row.species}
        decided: set[int] = set()
        for e, edge in enumerate(laws.edges):
            if e not in running and edge.level < -len(laws.network.species):
                self.base[laws.at(edge.level, c)] = OFF
            if edge.medium is not None:
                decided |= self._medium(setup, edge, e in running, measured)
        for e in running:
            (self._anchored_level if self.anchored else self._free_level)(setup, laws.edges[e])
        for k, variable in enumerate(laws.state):
            if variable.quantity == "modifier":
                prior = self.settings.prior("enzyme")
                self.linear.add(_across_conditions({laws.at(~k, c): 1.0}, *prior, ("level", k)))
        if laws.activity is not None and self.observations.of(
            "protein", condition=setup.condition.name
        ):
            terms = {laws.at(laws.activity, c): 1.0}
            self.linear.add(Row(terms, 0.0, _ACTIVITY_SD, group="activity", shared_sd=_ACTIVITY_SD))
        self._concentrations(setup, measured, decided)
        if self.anchored:
            self._fluxes(setup)
            self._homeostasis(setup)
        else:
            self._totals(setup, measured)

    def _concentrations(self, setup: Setup, measured: set[int], decided: set[int]) -> None:
        laws, network = self.laws, self.laws.network
        places = laws.concentrations(setup.condition.index)
        dynamic = set(setup.condition.part.species.tolist())
        flowing = np.abs(network.stoichiometry) @ np.abs(setup.flux) > 0
        enzymes = {e.species for r in network.reactions for e in r.enzymes}
        for i, species in enumerate(network.species):
            mean, sd = self.settings.prior("enzyme" if i in enzymes else "concentration")
            given = species.concentration > 0
            if given or (self.keeps_laws and species.concentration == 0):
                mean = math.log(species.concentration) if given else OFF
            if species.solvent and not (given and (species.fixed or self.keeps_laws)):
                mean, sd = laws.solvent_levels[i], _SOLVENT_SD[species.role]
            self.base[places[i]] = self.base[places[i]] if i in decided else mean
            if i in dynamic:
                # Laws of the user's own, and equilibrium, leave no room for a prior on the state.
                if self.keeps_laws or not flowing[i]:
                    continue
                sd *= 1.0 if self.anchored else 1.5
            elif i in decided or species.solvent or species.ruled:
                continue
            elif i not in measured and (given or mean == OFF):
                if not self.informed or mean == OFF:
                    continue
                sd = 0.5
            elif mean == OFF:
                mean = self.settings.prior("concentration")[0]
            self.linear.add(_across_conditions({places[i]: 1.0}, mean, sd, ("species", i)))

    def _medium(self, setup: Setup, edge: Edge, running: bool, measured: set[int]) -> set[int]:
        """Returns the species whose concentration this settles."""
        laws, c, j = self.laws, setup.condition.index, edge.reaction
        assert edge.medium is not None
        inner = edge.sides[edge.sides[0] == edge.medium]
        species = laws.network.species[~inner]
        medium, outer = laws.at(edge.medium, c), {~edge.medium}
        if running:
            if not self._supplied(setup, edge):
                self.base[medium] = ABSENT
                return outer
            if self.anchored:
                self.media.append(medium)
            elif laws.variable(edge.medium).quantity == "medium":
                self.linear.add(Row({medium: 1.0}, *self.settings.prior("concentration")))
            return outer if self.anchored else set()
        self.copies.append((medium, laws.at(inner, c)))
        if ~inner in setup.condition.part.species or setup.lower[j] == setup.upper[j]:
            return outer
        # An idle exchange stays on, and holds its species at the medium's level.
        self.base[laws.at(edge.level, c)] = 0.0
        if self._supplied(setup, edge) or ~inner in measured or species.concentration > 0:
            return outer
        self.base[laws.at(inner, c)] = ABSENT
        return outer | {~inner}

    def _supplied(self, setup: Setup, edge: Edge) -> bool:
        outward = edge.sides[1] == edge.medium
        solvent = self.laws.network.species[~edge.sides[not outward]].solvent
        j = edge.reaction
        return solvent or bool(setup.lower[j] < 0 if outward else setup.upper[j] > 0)

    def _force(self, setup: Setup, edge: Edge) -> Linear:
        thermal = self.laws.gas_constant * setup.condition.temperature
        force = edge.force.plus(edge.energy, 1 / thermal)
        return Linear(self.laws.placed(force.terms, setup.condition.index), force.offset)

    def _anchored_level(self, setup: Setup, edge: Edge) -> None:
        laws, rows, c, j = self.laws, self.rows, setup.condition.index, edge.reaction
        level = laws.at(edge.level, c)
        magnitude = rows.feature(MAGNITUDE, {laws.fluxes(c)[j]: 1.0})
        if edge.law == "exchange" and self._supplied(setup, edge):
            inner = laws.at(edge.sides[edge.sides[0] == edge.medium], c)
            rows.add(Row({level: 1.0, inner: 1.0, magnitude: -1.0}, math.log(EXCHANGE_SPEED), 0.3))
        for binding in edge.bindings:
            if binding.kind in (SUBSTRATE, PRODUCT) or edge.law == "drain":
                consumed = edge.law == "drain" or (binding.kind == SUBSTRATE) == (setup.flux[j] > 0)
                side = "drain" if edge.law == "drain" else "substrate" if consumed else "product"
                prior = self.settings.prior(f"{side}_saturation")
                terms = {laws.at(binding.level, c): 1.0, binding.constant: -1.0}
                rows.add(
                    _across_conditions(terms, *prior, ("saturation", binding.constant, consumed))
                )
        if edge.kcat is None:
            return
        # The level is taken at the reference flux, so that this prior does not pull on the flux.
        mean, sd = self.settings.prior("enzyme")
        reference = math.log(abs(setup.flux[j]))
        mean += _ENZYME_SLOPE * (reference - math.log(_TYPICAL_FLUX)) - reference
        rows.add(_across_conditions({level: 1.0, magnitude: -1.0}, mean, sd, ("level", j)))
        if "kcat" not in self.settings.priors:
            self._turnover(setup, edge)
        if edge.reversible and edge.bindings:
            efficacy = rows.feature(EFFICACY, *self._force(setup, edge))
            rows.add(_across_conditions({efficacy: 1.0}, 0.0, _EFFICACY_SD, ("efficacy", j)))

    def _turnover(self, setup: Setup, edge: Edge) -> None:
        """Enzymes that carry much flux are fast, and a reversible one is usable both ways."""
        j, flux = edge.reaction, setup.flux[edge.reaction]
        mean, sd = _TURNOVER
        mean += _TURNOVER_SLOPE * math.log(abs(flux) / _TYPICAL_FLUX)
        both = edge.reversible and setup.lower[j] < 0 < setup.upper[j]
        for backward in (False, True) if both else (flux < 0,):
            kcat, along = turnover(self.laws, edge, backward), backward == (flux < 0)
            group = "turnover", j, backward, along
            row = _across_conditions(
                dict(kcat.terms), mean - kcat.offset, sd * (1 if along else 1.3), group
            )
            row.tail = math.inf if along else 2.0
            self.rows.add(row)

    def _free_level(self, setup: Setup, edge: Edge) -> None:
        laws, j = self.laws, edge.reaction
        variable = laws.variable(edge.level)
        if variable.quantity != "concentration":
            usual = math.log(abs(setup.flux[j]) or _TYPICAL_FLUX)
            priors = {"capacity": (usual + 1, 2.0), "exchange_rate": (usual + 4, 2.0)}
            prior = priors.get(variable.quantity) or self.settings.prior("enzyme")
            level = laws.at(edge.level, setup.condition.index)
            self.linear.add(_across_conditions({level: 1.0}, *prior, ("level", j)))
        one_way = setup.lower[j] >= 0 or setup.upper[j] <= 0
        if edge.reversible and setup.flux[j] and (one_way or not self.informed):
            # A preference for the stated direction, which data can overrule.
            force = self._force(setup, edge).times(np.sign(setup.flux[j]))
            sd = 0.3 if one_way else 2.0
            self.rows.add(Row(force.terms, -0.5 - force.offset, sd, tail=3.0, below=0.0))

    def _fluxes(self, setup: Setup) -> None:
        """Each reaction counts by its leverage, so that a long pathway is one flux, not many."""
        condition, sd = setup.condition, self.settings.prior("flux")[1]
        leverage = (setup.modes**2).sum(axis=1)
        for place, j, share in zip(condition.fluxes(self.laws), condition.part.reactions, leverage):
            magnitude = self.rows.feature(MAGNITUDE, {place: 1.0})
            self.rows.add(Row({magnitude: 1.0}, math.log(abs(setup.flux[j])), sd / share**0.5))

    def _homeostasis(self, setup: Setup) -> None:
        assert self.laws.homeostasis is not None
        choice, large = self.settings.homeostasis, len(setup.condition.edges) > _LARGE
        if choice == "on" or (choice == "auto" and large):
            self.base[self.laws.at(self.laws.homeostasis, setup.condition.index)] = STRENGTHS[0]

    def _totals(self, setup: Setup, measured: set[int]) -> None:
        """Each moiety keeps roughly its initial total: closely, if the file states all of it."""
        part, places = setup.condition.part, setup.condition.species(self.laws)
        species = self.laws.network.species
        for pool in part.pools:
            members = part.species[pool != 0].tolist()
            total = float(pool @ np.exp(self.base[places]).clip(1e-12))
            stated = all(species[i].concentration >= 0 for i in members) and total > 1e-9
            sd = 2.0 if not stated or measured & set(members) else 0.5 if self.informed else 0.01
            if (pool >= 0).all():
                self.rows.add(Row(self.rows.pool(places, pool), math.log(total), sd))
            else:
                self.rows.add(Row(self.rows.pool(places, pool, total), 0.0, sd))
        for place in places if not self.keeps_laws else ():
            ceiling = max(_CEILING, self.base[place] + 2)
            self.rows.add(Row({place: 1.0}, ceiling, 0.5, below=0.0))
