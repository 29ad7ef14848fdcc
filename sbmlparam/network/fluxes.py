"""The flux distribution that a condition starts from: parsimonious, and close to the data."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..arrays import Floats, Mask, Sparse, floats
from ..errors import JobError, listing
from .model import Network
from .programme import Programme

ZERO = 1e-10
# Stands in for an infinite bound, so that no programme is unbounded.
_LARGEST = 1e6
_ONE_WAY = ("drain", "irreversible")


class NoFluxError(JobError):
    """No steady flux distribution serves the condition."""


@dataclass(frozen=True)
class FluxProblem:
    """Bounds and measurements of one condition. `measured @ flux` is near `value`."""

    network: Network
    lower: Floats
    upper: Floats
    measured: Sparse
    value: Floats
    sd: Floats
    # What a unit of each reaction's flux counts for in the total that parsimony minimises.
    price: Floats | float = 1.0

    def loosened(self, factor: float) -> "FluxProblem":
        """Bounds keep their signs, but reach further by a factor, and up to a measured value."""
        lower = self.lower * np.where(self.lower < 0, factor, 1 / factor)
        upper = self.upper * np.where(self.upper > 0, factor, 1 / factor)
        rows = sparse.csr_array(self.measured)
        for k in np.flatnonzero(np.diff(rows.indptr) == 1):
            j, value = rows.indices[rows.indptr[k]], self.value[k] / rows.data[rows.indptr[k]]
            if value * lower[j] > 0:
                lower[j] = min(lower[j], value)
            if value * upper[j] > 0:
                upper[j] = max(upper[j], value)
        return replace(self, lower=lower, upper=upper)

    def closing(self, forward: Mask, backward: Mask) -> "FluxProblem":
        """The same problem with some directions forbidden."""
        upper = np.where(forward, np.minimum(self.upper, np.maximum(self.lower, 0)), self.upper)
        lower = np.where(backward, np.maximum(self.lower, np.minimum(self.upper, 0)), self.lower)
        return replace(self, lower=lower, upper=upper)


class _Split:
    """The programme in non-negative parts: forward, backward, excess, shortfall, leaks."""

    def __init__(self, problem: FluxProblem, leaky: bool = False) -> None:
        network = problem.network
        balance = network.stoichiometry.tocsr()[network.floating]
        species, self.reactions = balance.shape
        self.rows = len(problem.value)
        one_way = np.array([r.law in _ONE_WAY for r in network.reactions])
        lower = np.where(one_way, np.maximum(problem.lower, 0), problem.lower).clip(-_LARGEST)
        upper = np.maximum(problem.upper, lower).clip(max=_LARGEST)
        misfit, leak = sparse.eye_array(self.rows), sparse.eye_array(species, species * leaky)
        matrix = sparse.block_array(
            [
                [balance, -balance, None, None, leak, -leak],
                [problem.measured, -problem.measured, -misfit, misfit, None, None],
            ]
        )
        self.width = matrix.shape[1]
        rest = self.width - 2 * self.reactions
        target = np.concatenate([np.zeros(species), problem.value])
        self.programme = Programme(
            matrix,
            target,
            target,
            np.concatenate([lower.clip(0), (-upper).clip(0), np.zeros(rest)]),
            np.concatenate([upper.clip(0), (-lower).clip(0), np.full(rest, np.inf)]),
        )
        self.misfit = self.cost(misfit=1 / problem.sd)

    def cost(
        self,
        forward: Floats | float = 0.0,
        backward: Floats | float = 0.0,
        misfit: Floats | float = 0.0,
        leak: Floats | float = 0.0,
    ) -> Floats:
        leaks = self.width // 2 - self.reactions - self.rows
        sizes = (self.reactions, self.reactions, self.rows, self.rows, leaks, leaks)
        parts = (forward, backward, misfit, misfit, leak, leak)
        return np.concatenate([np.broadcast_to(p, n) for p, n in zip(parts, sizes)])

    def flux(self, solution: Floats) -> Floats:
        flux = solution[: self.reactions] - solution[self.reactions : 2 * self.reactions]
        return np.where(np.abs(flux) > ZERO, flux, 0.0)

    def leaks(self, solution: Floats) -> Floats:
        return np.abs(solution[2 * (self.reactions + self.rows) :].reshape(2, -1)).sum(axis=0)

    def settle(self, cost: Floats, give: float = 0.0) -> Floats | None:
        """Minimise a cost, and keep it within the share `give` of that minimum from now on."""
        solution = self.programme.minimise(cost)
        if solution is not None and give:
            best = float(cost @ solution)
            self.programme.limit(cost, best + give * abs(best) + 1e-7)
        elif solution is not None:
            self.programme.stay_optimal()
        return solution


def parsimonious(problem: FluxProblem, avoid: Floats | None = None, give: float = 0.0) -> Floats:
    """Fit the measurements, then maximise the objective, then minimise the total flux.

    `avoid` marks directions (+1 or -1) to use as little as possible, at the price of the share
    `give` of the fit and of the objective.
    """
    split = _Split(problem)
    objective = floats([r.objective for r in problem.network.reactions])
    stages = [(split.misfit, give)] if split.rows else []
    stages.append((split.cost(-objective, objective), give))
    if avoid is not None:
        stages.append((split.cost(avoid.clip(0), (-avoid).clip(0)), 1e-7))
    for cost, share in stages:
        if split.settle(cost, share) is None:
            raise NoFluxError(_diagnosis(problem))
    solution = split.programme.minimise(split.cost(problem.price, problem.price))
    if solution is None:
        raise NoFluxError(_diagnosis(problem))
    flux = split.flux(solution)
    if not flux.any() or (not split.rows and objective.max() > 0 and objective @ flux < 1e-8):
        raise NoFluxError(_diagnosis(problem))
    return flux


def throughflow(problem: FluxProblem, typical: float) -> Floats:
    """For a network without objective: fit the measurements, and run all else that can run."""
    network, count = problem.network, len(problem.lower)
    one_way = np.array([r.law in _ONE_WAY for r in network.reactions])
    # Each reaction is measured, weakly, at the typical flux, with a steep price for less.
    widened = replace(
        problem,
        measured=sparse.vstack([problem.measured, sparse.eye_array(count)]),
        value=np.concatenate([problem.value, np.where(problem.upper > 0, typical, -typical)]),
        sd=np.concatenate([problem.sd, np.full(count, np.inf)]),
    )
    split = _Split(widened)
    fitted = split.programme.minimise(split.misfit)
    if fitted is None:
        raise NoFluxError(_diagnosis(problem))
    cost = split.cost(misfit=np.concatenate([np.zeros(len(problem.sd)), np.ones(count)]))
    shortfall = slice(2 * (count + split.rows) - count, 2 * (count + split.rows))
    cost[shortfall] *= np.where(one_way, 1000, 10) * (1 + np.arange(count) / (7 * count))
    solution = split.programme.minimise(cost)
    assert solution is not None
    running = split.flux(solution)
    # A little of the running distribution keeps reactions on that the data leave open.
    return running if not len(problem.value) else 0.98 * split.flux(fitted) + 0.02 * running


def unbalanced_species(problem: FluxProblem) -> list[int]:
    """The fewest species that must be fixed for the measured fluxes to be steady."""
    split = _Split(problem, leaky=True)
    scale = float(np.median(problem.sd))
    solution = split.programme.minimise(split.misfit + split.cost(1e-3, 1e-3, leak=0.05) / scale)
    if solution is None:
        return []
    return np.flatnonzero(problem.network.floating)[split.leaks(solution) > 2 * scale].tolist()


def _diagnosis(problem: FluxProblem) -> str:
    """Name the species that would have to leak for the bounds and the objective to be met."""
    network = problem.network
    forced = [
        network.label(r.id)
        for r, low, high in zip(network.reactions, problem.lower, problem.upper)
        if low > 0 or high < 0
    ]
    goals = [j for j, r in enumerate(network.reactions) if r.objective > 0]
    goal = listing(network.label(network.reactions[j].id) for j in goals)
    plain = _Split(problem)
    if plain.programme.minimise(plain.cost()) is None:
        cause = f"no steady flux meets the bounds of {listing(forced)}"
    else:
        cause = f"{goal or 'the network'} cannot carry flux"
        lower = problem.lower.copy()
        lower[goals] = np.minimum(1.0, problem.upper[goals])
        problem = replace(problem, lower=lower)
    if closed := [network.label(network.reactions[j].id) for j in goals if problem.upper[j] <= 0]:
        return f"the bounds of {listing(closed)} allow no flux"
    split = _Split(problem, leaky=True)
    solution = split.programme.minimise(split.cost(leak=1.0))
    if solution is None:
        return cause
    leaks = split.leaks(solution)
    floating = np.flatnonzero(network.floating)
    worst = [floating[k] for k in np.argsort(-leaks) if leaks[k] > ZERO]
    names = listing(network.label(network.species[i].id) for i in worst)
    uptakes = listing(
        network.label(r.id)
        for r, low in zip(network.reactions, problem.lower)
        if r.role == "exchange" and low < 0
    )
    return (
        f"{cause}: nothing can supply or remove enough of {names or 'its species'} "
        f"(open for uptake: {uptakes or 'nothing'})"
    )
