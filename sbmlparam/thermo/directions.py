"""Keep flux distributions out of loops and away from uphill reactions."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, Mask, floats, from_rows
from ..errors import listing
from ..kinetics.build import GAS_CONSTANT
from ..network.fluxes import FluxProblem, NoFluxError, parsimonious
from ..network.model import Network
from ..network.programme import Programme
from .energies import Energies

# How far the logarithm of a level may stray: metabolites from 0.1 µM to 100 mM, against 1 M.
_RANGES = {
    "metabolite": (math.log(1e-7), math.log(0.1)),
    "proton": (-1.5, 1.5),
    "water": (-0.05, 0.05),
}
# The share of the objective, or of the fit to the data, that avoiding uphill steps may cost.
_GIVE = 0.02
_ROUNDS = 12
# Bounds give way to measured fluxes by the first of these factors that is enough.
_LOOSENINGS = (1.0, 1.25, 1.6, 2.5, 5.0)


@dataclass
class Directed:
    """A flux distribution, and what thermodynamics changed about it."""

    flux: Floats
    # Reactions that were turned off or round, and uphill ones that the model cannot do without.
    changed: list[int] = field(default_factory=list)
    uphill: list[int] = field(default_factory=list)


def in_loops(network: Network, flux: Floats) -> Mask:
    """The reactions of cycles that run without converting anything."""
    inner = np.flatnonzero((flux != 0) & _reversible(network))
    looping = np.zeros(len(flux), dtype=bool)
    if len(inner):
        directed = network.stoichiometry[:, inner] @ sparse.diags_array(np.sign(flux[inner]))
        zero = np.zeros(directed.shape[0])
        programme = Programme(directed, zero, zero, np.zeros(len(inner)), np.ones(len(inner)))
        cycle = programme.minimise(-np.ones(len(inner)))
        looping[inner] = cycle is not None and cycle > 1e-6
    return looping


def without_loops(network: Network, flux: Floats) -> Floats:
    """The least flux that makes the same net conversion, which flows down a potential."""
    if not in_loops(network, flux).any():
        return flux
    inner = np.flatnonzero((flux != 0) & _reversible(network))
    matrix = network.stoichiometry[:, inner].toarray()
    flux = flux.copy()
    flux[inner] = np.linalg.lstsq(matrix, matrix @ flux[inner])[0]
    return np.where(np.abs(flux) > 1e-9 * np.abs(flux).max(initial=1e-3), flux, 0.0)


def at_equilibrium(network: Network, running: Ints, modes: Floats) -> Mask:
    """Of the running reactions, those that no steady state can drive, whatever the kinetics.

    The columns of `modes` span their steady fluxes.
    """
    rng, inner = np.random.default_rng(0), _reversible(network)[running]
    flux = modes @ rng.standard_normal(modes.shape[1])
    size = np.abs(flux).max(initial=0)
    # What remains of a generic flux once its loops are gone, with generic conductances.
    conductance = rng.uniform(0.5, 1.5, inner.sum())
    matrix = network.stoichiometry[:, running[inner]].toarray()
    flux[inner] = np.linalg.lstsq(matrix * conductance, matrix @ flux[inner])[0]
    return inner & (np.abs(flux) <= 1e-10 * size)


def reference_fluxes(problem: FluxProblem, energies: Energies) -> Directed:
    """The optimum's own routes if they fit the data, since new ones would only fit the noise."""
    if not len(problem.value):
        return downhill_fluxes(problem, energies)
    blind = replace(problem, measured=problem.measured[:0], value=np.zeros(0), sd=np.zeros(0))
    with suppress(NoFluxError):
        if _fit_on(problem.loosened(_LOOSENINGS[-1]), parsimonious(blind)) is not None:
            usual = downhill_fluxes(blind, energies)
            for factor in _LOOSENINGS:
                if (flux := _fit_on(problem.loosened(factor), usual.flux)) is not None:
                    return replace(usual, flux=flux)
    return downhill_fluxes(problem.loosened(1.0), energies)


def _fit_on(problem: FluxProblem, routes: Floats) -> Floats | None:
    flux = parsimonious(problem.closing(routes <= 0, routes >= 0))
    misfit = np.abs(problem.measured @ flux - problem.value) / problem.sd
    # Noise alone gives a mean of 0.8, with a standard deviation of 0.6 / √n.
    return flux if misfit.mean() <= 0.8 + 1.2 / len(misfit) ** 0.5 and misfit.max() <= 3.5 else None


def downhill_fluxes(problem: FluxProblem, energies: Energies) -> Directed:
    """The parsimonious distribution, rerouted where it loops or runs against the energies."""
    network = problem.network
    first = flux = parsimonious(problem)
    needed = np.zeros(len(flux), dtype=bool)
    suspects = needed.copy()
    measured = np.abs(problem.measured).sum(axis=0) > 0
    for _ in range(_ROUNDS):
        uphill = _uphill(network, energies, flux, needed) & ~needed
        if not uphill.any():
            break
        suspects |= uphill
        gentler = parsimonious(problem, np.sign(flux) * uphill, _GIVE)
        # Parsimony spends the tolerance of the programme on the shorter, uphill route.
        avoidable = uphill & (gentler * np.sign(flux) <= np.minimum(1e-6, 0.01 * np.abs(flux)))
        trial = problem.closing(avoidable & (flux > 0), avoidable & (flux < 0))
        rerouted = parsimonious(trial) if avoidable.any() else flux
        needed |= uphill & ~avoidable
        if _objective(network, rerouted) < _objective(network, first) - 2 * _GIVE * abs(
            _objective(network, first)
        ):
            break
        problem, flux = trial, rerouted
    while (looping := in_loops(network, flux)).any():
        suspects |= looping
        forced = (problem.lower > 0) | (problem.upper < 0)
        free = np.flatnonzero(looping & ~forced)
        names = listing(network.label(network.reactions[j].id) for j in np.flatnonzero(looping))
        if not len(free):
            raise NoFluxError(f"the bounds force a cycle through {names}, against the second law")
        weakest = np.arange(len(flux)) == min(free, key=lambda j: (measured[j], abs(flux[j])))
        problem = problem.closing(weakest & (flux > 0), weakest & (flux < 0))
        try:
            flux = parsimonious(problem)
        except NoFluxError as error:
            raise NoFluxError(
                f"the only flux is a cycle through {names}, against the second law"
            ) from error
    changed = suspects & (flux * first <= 0) & (first != 0)
    uphill = _uphill(network, energies, flux, needed) if suspects.any() else suspects
    return Directed(flux, np.flatnonzero(changed).tolist(), np.flatnonzero(uphill).tolist())


def _objective(network: Network, flux: Floats) -> float:
    return float(floats([r.objective for r in network.reactions]) @ flux)


def _reversible(network: Network) -> Mask:
    return np.array([r.law in ("convenience", "thermokinetic") for r in network.reactions])


def _uphill(network: Network, energies: Energies, flux: Floats, excused: Mask) -> Mask:
    """The reactions that no plausible concentrations can drive, within their energies' errors."""
    running = np.flatnonzero((flux != 0) & _reversible(network))
    uphill = np.zeros(len(flux), dtype=bool)
    if not energies.compounds or not len(running):
        return uphill
    around = energies.surroundings
    thermal = GAS_CONSTANT * around.temperature
    estimate = dict(zip(energies.compounds, energies.mean))
    potential = floats(
        [
            estimate.get(s.compound, 0.0) + around.transformed.get(i, 0) + around.electrochemical[i]
            for i, s in enumerate(network.species)
        ]
    )
    # The energy of a compound without an estimate is free.
    unknown: dict[str, int] = {}
    rows = [
        {}
        if s.compound in estimate or s.role == "proton"
        else {unknown.setdefault(s.compound, len(unknown)): 1.0}
        for s in network.species
    ]
    directed = (network.stoichiometry[:, running] @ sparse.diags_array(np.sign(flux[running]))).T
    members = from_rows(rows, len(unknown))
    covered = np.abs(directed @ members).sum(axis=1) == 0
    doubt = np.where(covered & ~energies.known[running], 1e3, 3 * energies.reaction_sd[running])
    count, free = len(running), np.full(len(unknown), np.inf)
    lower, upper = floats([_RANGES[s.role] for s in network.species]).T
    programme = Programme(
        sparse.hstack([directed, directed @ members, -sparse.eye_array(count)]),
        np.full(count, -np.inf),
        (doubt - directed @ potential) / thermal,
        np.concatenate([lower, -free, np.zeros(count)]),
        np.concatenate([upper, free, np.full(count, np.inf)]),
    )
    # Blaming the transport of water or protons would excuse every reaction that they drive.
    plain = np.abs(directed) @ np.array([not s.solvent for s in network.species]) == 0
    cost = np.concatenate(
        [
            np.zeros(len(lower) + len(free)),
            np.where(excused[running], 0.5, 1.0) * np.where(plain, 100, 1),
        ]
    )
    solution = programme.minimise(cost)
    uphill[running] = solution is not None and solution[-count:] > 1e-6
    return uphill
