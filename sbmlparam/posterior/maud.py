"""Maud's experiments as conditions, with its priors and its likelihood."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..arrays import Floats, floats, from_rows, ints
from ..data.observations import Observation, Observations
from ..errors import InputError
from ..kinetics.kernel import KINASE, PHOSPHATASE
from ..kinetics.laws import OFF, Edge, Laws
from ..network.fluxes import FluxProblem
from ..network.maud import Entry, section, species_by_mic
from ..steady.engine import Condition
from ..steady.part import Part
from .balancing import Gaussian
from .conditions import Setup, free_flow, resting_reactions
from .constants import SCALE_SD, constant_data
from .maud_priors import MaudPriors, Prior
from .measurements import add_measurements
from .problem import Earlier, Problem, first_posterior, inherit
from .terms import Row, Rows


def experiments(laws: Laws, kind: str = "") -> list[Entry]:
    """All of them, or those that are `is_train` or `is_test`."""
    assert laws.network.maud is not None
    found = section(laws.network.maud, "experiments").entries("experiment")
    return [entry for entry in found if not kind or entry.get(kind, bool)]


def pose_maud(laws: Laws, observations: Observations, earlier: Earlier | None) -> Problem:
    """The problem of the training experiments."""
    assert laws.network.maud is not None
    training = experiments(laws, "is_train")
    if not training:
        raise InputError(f"{laws.network.maud['files']['experiments']}: no experiment is_train")
    names = [entry.get("id") for entry in training]
    for name in set(observations.conditions) - set(names):
        observations.leave_out_condition(name, f"the Maud model has no training experiment {name}")
    if laws.network.maud["likelihood"]:
        observations.rows += [row for entry in training for row in measurements(laws, entry)]
    priors = MaudPriors(laws)
    blocks = [Block(laws, priors, entry, c) for c, entry in enumerate(training)]
    problem = pose_experiments(laws, blocks, priors, observations, earlier)
    # Asking for the priors of every experiment shows which ones nothing asks for.
    others = [entry for entry in experiments(laws) if entry.get("id") not in names]
    for entry in others:
        Block(laws, priors, entry, 0).add(
            Rows(laws.size(1)), Rows(laws.size(1)), np.zeros(laws.size(1))
        )
    observations.unused += priors.unmatched([entry.get("id") for entry in experiments(laws)])
    return problem


def pose_experiments(
    laws: Laws,
    blocks: list["Block"],
    priors: MaudPriors,
    observations: Observations,
    earlier: Earlier | None = None,
) -> Problem:
    base, precision, settled = inherit(laws, earlier, len(blocks))
    linear, rows = Rows(len(base)), Rows(len(base))
    joint, covered = priors.joint_energies(base, settled)
    base[list(laws.pinned)] = list(laws.pinned.values())
    for k, variable in enumerate(laws.constants):
        if k in laws.pinned or k in covered:
            continue
        prior = Prior(0.0, SCALE_SD) if variable.quantity == "scale" else priors.of(variable)
        if k not in settled:
            _add_prior(linear, base, k, prior)
    for block in blocks:
        block.add(linear, rows, base)
    setups = [block.setup(observations) for block in blocks]
    for setup in setups:
        add_measurements(rows, laws, observations, setup)
    start = Gaussian(base, sparse.csr_array(precision + joint))
    prior_only = first_posterior(start, linear)
    constant_data(linear, laws, observations)
    return Problem(
        laws, setups, prior_only, first_posterior(start, linear, prior_only.support), linear, rows
    )


def measurements(laws: Laws, experiment: Entry) -> list[Observation]:
    network, name = laws.network, experiment.get("id")
    mics = species_by_mic(network)
    reactions = {network.label(r.id): j for j, r in enumerate(network.reactions)}
    enzymes = {edge.enzyme: edge.reaction for edge in laws.edges if edge.enzyme}
    found = []
    for entry in experiment.entries("measurements"):
        entry.where = f"{entry.where} of {name}"
        kind = entry.choice("target_type", ("mic", "flux", "enzyme"))
        value = entry.get("value", float) if kind == "flux" else entry.positive("value")
        quantity = "concentration" if kind == "mic" else kind
        row = Observation(quantity, value, math.nan, math.nan, entry.file, entry.number, name)
        row.error = entry.positive("error_scale")
        if kind == "mic":
            row.species_text = entry.mic(mics)
            row.species = {mics[row.species_text]: 1.0}
        elif kind == "flux":
            row.reaction_text = entry.choice("reaction", reactions)
            row.reactions = {reactions[row.reaction_text]: 1.0}
        else:
            row.parameter = entry.choice("enzyme", enzymes)
            row.reactions = {enzymes[row.parameter]: 1.0}
        found.append(row)
    return found


def _add_prior(linear: Rows, base: Floats, place: int, prior: Prior) -> None:
    base[place] = prior.location
    if prior.scale:
        linear.add(Row({place: 1.0}, *prior))


class Block:
    """One experiment's block of z."""

    def __init__(self, laws: Laws, priors: MaudPriors, entry: Entry, index: int) -> None:
        self.laws, self.priors, self.entry, self.name = laws, priors, entry, entry.get("id")
        known = {
            q: [v.enzyme for v in laws.state if v.quantity == q] for q in ("enzyme", "modifier")
        }
        self.absent = {
            ("enzyme", e.choice("enzyme", known["enzyme"]))
            for e in entry.entries("enzyme_knockouts")
        } | {
            ("modifier", e.choice("pme", known["modifier"])) for e in entry.entries("pme_knockouts")
        }
        edges = [e for e, edge in enumerate(laws.edges) if self._runs(edge)]
        part = Part.of(laws.network, (laws.edges[e].reaction for e in edges))
        temperature = entry.positive("temperature", 298.15)
        self.condition = Condition(
            self.name, index, temperature, ints(edges), part, resting_reactions(laws.network, part)
        )

    def _runs(self, edge: Edge) -> bool:
        """An enzyme is also off if it is phosphorylated, and nothing undoes that."""
        modifying = {
            b.kind
            for b in edge.bindings
            if b.kind in (KINASE, PHOSPHATASE)
            and ("modifier", self.laws.variable(b.level).enzyme) not in self.absent
        }
        return ("enzyme", edge.enzyme) not in self.absent and modifying != {KINASE}

    def add(self, linear: Rows, rows: Rows, base: Floats) -> None:
        laws, c = self.laws, self.condition.index
        base[laws.concentrations(c)] = self._initial_state(experiments(laws))
        for k, variable in enumerate(laws.state):
            balanced = variable.quantity == "concentration" and not laws.network.species[k].fixed
            if variable.quantity != "flux" and not balanced:
                prior = self.priors.of(variable, self.name)
                gone = (variable.quantity, variable.enzyme) in self.absent
                _add_prior(linear, base, laws.at(~k, c), Prior(OFF, 0.0) if gone else prior)
        places = self.condition.species(laws)
        for pool, prior in zip(*self.totals()):
            rows.add(Row(rows.pool(places, pool), prior.location, prior.scale or 1e-6))
            base[places[pool > 0]] += prior.location - rows.pool_value(pool, base[places])

    def _initial_state(self, others: Sequence[Entry] = ()) -> Floats:
        """As stated, or else as measured in this experiment, or else in the `others`."""
        laws = self.laws
        assert laws.network.maud is not None
        mics = species_by_mic(laws.network)
        x = np.full(len(mics), math.log(laws.network.maud["initial_concentration"]))
        for experiment in (*others, self.entry):
            for row in measurements(laws, experiment):
                x[list(row.species)] = math.log(abs(row.value) or 1.0)
        for entry in self.entry.entries("initial_state"):
            x[mics[entry.mic(mics)]] = math.log(entry.positive("value"))
        return x

    def totals(self) -> tuple[Floats, list[Prior]]:
        """A declared moiety has a log-normal total. Any other keeps that of the initial state."""
        laws, part = self.laws, self.condition.part
        assert laws.network.maud is not None
        mics, options = species_by_mic(laws.network), []
        for entry in section(laws.network.maud, "kinetic_model").entries("conserved_moiety"):
            members = [
                mics[entry.among(m, "species", mics)] for m in entry.get("moiety_group", list)
            ]
            pool = floats(np.isin(part.species, members))
            if np.abs(pool @ part.stoichiometry).max(initial=0) > 1e-9:
                raise entry.fault("the reactions do not conserve the sum of these species")
            options.append(
                (pool, self.priors.named("conc_moiety_pool", entry.get("id"), self.name))
            )
        for pool in part.pools:
            total = Rows.pool_value(pool, self._initial_state()[part.species])
            options.append((pool, Prior(total, 0.0)))
        pools, priors = np.zeros((0, len(part.species))), []
        for pool, prior in options:
            if np.linalg.matrix_rank(np.vstack([pools, pool])) > len(pools):
                pools = np.vstack([pools, pool])
                priors.append(prior)
        return pools, priors

    def setup(self, observations: Observations) -> Setup:
        """Starting fluxes from the measured ones and from the priors of the drains."""
        laws, count = self.laws, len(self.laws.network.reactions)
        rows = observations.of("flux", condition=self.name)
        known = [(row.reactions, row.value, row.error) for row in rows if not row.scale]
        for edge in laws.edges:
            if edge.law == "drain":
                location, scale = self.priors.of(laws.variable(edge.level), self.name)
                if abs(location) > scale:
                    known.append(({edge.reaction: 1.0}, location, scale or 0.01 * abs(location)))
        upper = np.where(np.isin(np.arange(count), self.condition.part.reactions), np.inf, 0.0)
        unit = max((abs(value) for _, value, _ in known), default=0.0) or 1.0
        value, sd = (floats([row[k] for row in known]) / unit for k in (1, 2))
        measured = from_rows([row[0] for row in known], count)
        flux = free_flow(FluxProblem(laws.network, -upper, upper, measured, value, sd), 0.1)
        return Setup(self.condition, flux * unit, -upper, upper)
