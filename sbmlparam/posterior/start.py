"""A first steady state: from fluxes, to energies and concentrations that drive them, to levels."""

import math
from contextlib import suppress

import numpy as np
from scipy import sparse

from ..arrays import Floats, floats, selection
from ..data.quantities import DEFAULT_CONDITION
from ..errors import JobError, listing
from ..progress import stage
from ..steady.part import Totals
from .charts import FlatChart, directed_forces, with_levels
from .mode import find_mode
from .objective import Objective
from .problem import Problem
from .states import EXCHANGE_SPEED
from .terms import TOTAL, Features, Terms

# The driving force, in RT, that every running reaction is asked for at first.
_MARGIN = 0.5
_DRAWS = 200


def first_state(problem: Problem) -> Floats:
    """From the mean of step 1 or, if that has no steady state, from one of its draws."""
    stage("Finding a first steady state")
    try:
        return _state_from(problem, problem.gaussian.mean.copy())
    except JobError:
        measured = any(row.sources for row in problem.rows.rows)
        as_given = problem.laws.network.keeps_laws and not measured
        if problem.anchored or as_given or not problem.parameters.any():
            raise
        rng, own = np.random.default_rng(0), problem.parameters
        for _ in range(_DRAWS // 5 if problem.record_engine else _DRAWS):
            z = np.where(own, problem.gaussian.draw(rng), problem.gaussian.mean)
            with suppress(JobError):
                return _state_from(problem, z, drawn=True)
        raise


def _state_from(problem: Problem, z: Floats, drawn: bool = False) -> Floats:
    if problem.laws.network.keeps_laws:
        return settled(problem, _at_measured_levels(problem, z), follow=True)
    if drawn:
        return settled(problem, z)
    z = _driven(problem, z)
    for setup in problem.setups:
        z[problem.laws.fluxes(setup.condition.index)] = setup.flux
    _near_media(problem, z)
    engine = problem.kernel_engine
    flux = engine.system.flux
    isoenzymes = np.bincount(flux)[flux]
    z[problem.levels[(engine.kernel.signed >= 0) & problem.free[problem.levels]]] = 1.0
    z = with_levels(problem, z, z[flux] / isoenzymes)
    return z if problem.anchored else settled(problem, z)


def settled(problem: Problem, z: Floats, follow: bool = False) -> Floats:
    """z at the steady states that keep its moiety totals."""
    laws, z = problem.laws, z.copy()
    for c, condition in enumerate(problem.conditions):
        species = condition.species(laws)
        z[species] = start = z[species].clip(-300)
        if not problem.engine.settle(z, c, Totals.conserved(condition.part, start), follow):
            network = laws.network
            where = "" if condition.name == DEFAULT_CONDITION else f" in {condition.name}"
            option = "--role ID=fixed" if network.maud is None else "balanced = false"
            raise JobError(
                f"the model has no steady state{where}: "
                f"{condition.part.drift(network, start, z[species])}. "
                f"Hold the species that the surroundings supply or remove with {option}."
            )
    return z


def _near_media(problem: Problem, z: Floats) -> None:
    """Put each medium concentration as close to its species as a quick exchange has it."""
    laws, media = problem.laws, set(problem.media)
    for setup in problem.setups:
        for edge in (laws.edges[e] for e in setup.condition.edges):
            left, right = (laws.at(side, setup.condition.index) for side in edge.sides)
            gap = np.sign(setup.flux[edge.reaction]) / EXCHANGE_SPEED
            if edge.medium is not None and right in media:
                z[right] = z[left] - gap
            elif edge.medium is not None and left in media:
                z[left] = z[right] + gap


def _at_measured_levels(problem: Problem, z: Floats) -> Floats:
    """Fixed species and enzymes start at their measured values."""
    for row in problem.rows.rows:
        if row.sources and len(row.terms) == 1:
            (k,) = row.terms
            if k < len(z) and k not in problem.fluxes and k not in problem.dynamic:
                z[k] = row.target
    return z


def _driven(problem: Problem, z: Floats) -> Floats:
    """The likeliest energies and concentrations that drive each starting flux the right way."""
    sign, affinity, offset = directed_forces(problem)
    full, size = problem.objective, problem.size
    own = problem.free & ~problem.mask(problem.fluxes)
    own &= ~problem.mask(problem.levels) | problem.mask(problem.gaussian.support)
    # The rows of step 2 that read nothing but those entries.
    features = full.features
    readable = [
        kind == TOTAL and own[features.column[first:last]].all()
        for kind, first, last in zip(features.kind, features.start, features.start[1:])
    ]
    usable = np.concatenate([own, np.array(readable, dtype=bool)])
    terms = full.terms.rows(np.abs(full.terms.matrix) @ ~usable == 0)
    loose = np.setdiff1d(np.flatnonzero(own), problem.gaussian.support)
    z[loose] = z[loose].clip(math.log(1e-9))
    anchor = selection(loose, terms.matrix.shape[1]).T / 10
    affinity.resize(len(sign), terms.matrix.shape[1])
    extended = np.concatenate([z, np.zeros(len(readable))])
    chart, weight = FlatChart(np.flatnonzero(own), size), np.where(sign, 2.0, 100.0)
    for _ in range(12):
        hinges = sparse.diags_array(-weight) @ affinity
        wanted = np.where(sign, _MARGIN, 0.0)
        count = len(loose) + len(sign)
        combined = Terms(
            sparse.vstack([terms.matrix, anchor, hinges], format="csr"),
            np.concatenate([terms.target, anchor @ extended, -weight * (wanted - offset)]),
            np.concatenate([terms.tail, np.full(count, np.inf)]),
            np.concatenate([terms.below, np.ones(len(loose)), floats(sign == 0)]),
        )
        objective = Objective(full.gaussian, combined, _harmless(features), convex=True)
        z = find_mode(objective, chart, z, 1.0, 8).z
        force = affinity[:, :size] @ z + offset
        weak = np.where(sign, force < 0.005, np.abs(force) > 1e-3)
        if not weak.any():
            return z
        weight[weak | ((sign != 0) & (force < 0.05))] *= 3
    if not problem.anchored:
        return z
    laws = problem.laws
    edges = np.concatenate([c.edges for c in problem.conditions])
    stuck = edges[problem.kernel_engine.kernel.reversible][weak]
    names = (laws.network.label(laws.network.reactions[laws.edges[e].reaction].id) for e in stuck)
    raise JobError(f"no energies and concentrations can drive the fluxes of {listing(names)}")


def _harmless(features: Features) -> Features:
    """Features that need fluxes are not read yet, and must not be infinite."""
    return features._replace(offset=np.where(features.kind == TOTAL, features.offset, 1e30))
