"""Exact sampling of a fit: its density for NUTS, and the draws that come back."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numba
import numpy as np
from scipy import linalg, sparse

from ..arrays import Floats, floats, from_rows, starts
from ..errors import JobError
from ..kinetics.kernel import allocate
from ..progress import stage
from ..steady.batch import surely_stable
from ..steady.solver import workspace
from . import density
from .charts import ParameterChart, StateChart, growing_modes
from .mode import hessian
from .objective import csr
from .problem import Problem
from .sampler import Chains, sample

# Dense algebra per gradient makes NUTS impractical beyond this many parameters.
MOST_PARAMETERS = 3000


class Sampled(NamedTuple):
    """Rows of z, one chain after the other."""

    draws: Floats
    chains: Chains
    # Draws that were dropped as unstable.
    unstable: int

    @property
    def account(self) -> str:
        dropped = f" {self.unstable} draws were left out as unstable." if self.unstable else ""
        return f"NUTS converged: {self.chains.account}.{dropped}"


def _bound(function: Any, space: Any) -> Callable[..., Any]:
    """Calling the compiled entry point spares each gradient the typing of a large tuple."""
    entry = function.compile((numba.typeof(space), numba.float64[::1]))
    return partial(entry, space)


def _disjoint(groups: set[Any]) -> bool:
    return sum(map(len, groups)) == len({k for group in groups for k in group})


def _root(precision: Any) -> Floats:
    """R with R·Rᵀ the covariance; the symmetric one keeps each u close to its own parameter."""
    precision = precision.toarray() if sparse.issparse(precision) else precision
    scale = 1 / np.sqrt(np.diag(precision))
    values, vectors = np.linalg.eigh(scale[:, None] * precision * scale)
    return scale[:, None] * (vectors / np.sqrt(values.clip(1e-14))) @ vectors.T


class _Target:
    def __init__(self, problem: Problem, mode: Floats, chart: ParameterChart | StateChart) -> None:
        self.problem, self.mode, self.objective = problem, mode, problem.objective
        self.rows, self.tangent = self.objective.linearise(mode).rows, chart.tangent(mode)
        self.precision = hessian(self.objective.gaussian.precision, self.rows, self.tangent)
        self.root = _root(self.precision)
        self.dimension = len(self.root)


class ParameterTarget(_Target):
    """The posterior of the paper's θ, which is also Maud's."""

    def __init__(self, problem: Problem, mode: Floats) -> None:
        self.chart = chart = ParameterChart(problem)
        super().__init__(problem, mode, chart)
        self.sampled = chart.own

    def space(self) -> density.ParameterSpace:
        engine, chart = self.problem.kernel_engine, self.chart
        totals = [chart.totals(self.mode, c) for c in range(len(chart.pools))]
        widest = max(t.pools.shape[1] for t in totals)
        pools = [np.pad(t.pools, ((0, 0), (0, widest - t.pools.shape[1]))) for t in totals]
        space = density.ParameterSpace(
            engine.system,
            workspace(allocate(engine.kernel), widest),
            self.objective.compiled,
            self.objective.scratch(),
            self._shear(),
            chart.coordinates(self.mode),
            self.root,
            chart.own,
            starts([len(t.pools) for t in totals]),
            np.ascontiguousarray(np.vstack(pools)),
            np.ascontiguousarray(np.vstack([t.numbers for t in totals])),
            self.mode,
            np.zeros(len(totals)),
            self.mode.copy(),
            np.zeros(len(self.mode)),
            np.zeros((len(engine.system.species), widest + 2)),
        )
        # The first solve sets the orientation.
        density.parameter_states(space, np.zeros((1, self.dimension)))
        return space

    def _shear(self) -> density.Shear:
        problem, laws, z = self.problem, self.problem.laws, self.mode
        place = {k: n for n, k in enumerate(self.chart.own.tolist())}
        uses = np.bincount(problem.levels, minlength=len(z))
        members: list[tuple[int, int, float]] = []
        sizes, levels, movers = [], [], set()
        for condition in problem.conditions:
            for _, own in groupby(condition.edges, lambda e: laws.edges[e].reaction):
                edges = list(own)
                entries = laws.levels(edges, condition.index).tolist()
                kcats = tuple(laws.edges[e].kcat for e in edges)
                if None not in kcats and all(k in place and uses[k] == 1 for k in entries):
                    members += [(e, condition.index, condition.temperature) for e in edges]
                    sizes.append(len(edges))
                    levels.append(tuple(entries))
                    movers |= {levels[-1]} | ({kcats} if all(k in place for k in kcats) else set())
        if not _disjoint(movers):
            # Knockouts split isoenzymes differently in different conditions.
            movers = set(levels)
        kernel, first = laws.kernel(members), starts(sizes)
        force = (kernel.matrix(kernel.force, len(z)) @ z + kernel.force_offset)[first[:-1]]
        knee = np.where(np.abs(force) > 1e-3, np.minimum(np.abs(force), 1.0), 0.0)
        shear = density.Shear(
            kernel._replace(reversible=np.zeros(len(members), dtype=bool)),
            allocate(kernel),
            z.copy(),
            first,
            np.sign(force),
            knee,
            np.zeros(len(sizes)),
            np.zeros(len(kernel.column)),
            csr(self._mix(levels, sorted(movers), place)),
            np.zeros(len(sizes)),
        )
        density.curved_parts(shear)
        slope = shear.rates.slope.copy()
        linear = np.bincount(
            np.repeat(np.arange(len(sizes)), sizes), kernel.matrix(slope, len(z)) @ z
        )
        return shear._replace(log_rate=shear.curved - linear, log_slope=slope)

    def _mix(self, levels: list[Any], movers: list[Any], place: dict[int, int]) -> Floats:
        """How the best turnover numbers and levels answer a change in each group's log rate."""
        scaling, moving = (
            from_rows([{place[k]: 1.0 for k in own} for own in groups], self.dimension).T.toarray()
            for groups in (levels, movers)
        )
        effect = self.tangent @ scaling
        effect[self.chart.own] = 0
        coupling = (self.rows @ self.tangent @ moving).T @ (self.rows @ effect)
        mix = -np.linalg.solve(moving.T @ self.precision @ moving, coupling)
        return moving @ np.where(np.abs(mix) > 0.01, mix, 0.0)

    def chain(self) -> Callable[[Floats], tuple[float, Floats]]:
        return _bound(density.parameter_density, density.hold(self.space()))

    def parameters(self, u: Floats) -> Floats:
        place = _bound(density.place_parameters, self.space())
        return floats([place(row) for row in u])

    def states(self, u: Floats) -> Floats:
        """Rows of z, solved to full precision; NaN where there is no steady state."""
        return density.parameter_states(self.space(), np.ascontiguousarray(u))


class StateTarget(_Target):
    """The posterior of a fit with reference fluxes, whose priors are stated on the state."""

    def __init__(self, problem: Problem, mode: Floats) -> None:
        self.chart = chart = StateChart(problem)
        super().__init__(problem, mode, chart)
        self.sampled = np.flatnonzero(problem.parameters)

    def space(self) -> density.StateSpace:
        chart = self.chart
        force = chart.affinity @ self.mode + chart.affinity_offset
        slope = chart.affinity @ chart.basis @ self.root
        spread = np.linalg.norm(slope, axis=1)
        # Of forces that depend on each other, those nearest to zero are the ones that are bent.
        near = np.flatnonzero(force < 8 * spread)
        weighted = slope[near] / (spread * np.exp(force / spread).clip(max=1e4))[near, None]
        triangle, order = linalg.qr(weighted.T, mode="r", pivoting=True)
        kept = np.abs(np.diag(triangle)) > 0.05 * np.linalg.norm(weighted[order], axis=1)
        bent = near[order[kept]]
        knee = np.minimum(force, spread)[bent]
        return density.StateSpace(
            chart.kernel,
            allocate(chart.kernel),
            self.objective.compiled,
            self.objective.scratch(),
            self.problem.levels,
            chart.flux,
            csr(chart.basis),
            self.root,
            force[bent],
            np.ascontiguousarray(slope[bent]),
            np.ascontiguousarray(np.linalg.pinv(slope[bent]).T),
            knee,
            self.mode,
            self.mode.copy(),
            np.zeros(len(self.mode)),
        )

    def chain(self) -> Callable[[Floats], tuple[float, Floats]]:
        return _bound(density.state_density, density.hold(self.space()))

    def parameters(self, u: Floats) -> Floats:
        return self.states(u)[:, self.sampled]

    def states(self, u: Floats) -> Floats:
        space = self.space()
        place, found = _bound(density.place_state, space), np.zeros((len(u), len(self.mode)))
        for row, z in zip(u, found):
            place(row)
            z[:] = space.z
        return found


def target_of(problem: Problem, mode: Floats) -> ParameterTarget | StateTarget:
    if problem.laws.network.keeps_laws:
        raise JobError("NUTS needs our compiled laws; use --method ensemble, or --replace-laws")
    count = int(problem.parameters.sum())
    if not 0 < count <= MOST_PARAMETERS:
        raise JobError(
            f"NUTS samples 1 to {MOST_PARAMETERS} parameters, and this fit has {count}; "
            "use --method ensemble"
        )
    compiled = replace(problem, record_engine=None) if problem.record_engine else problem
    return (StateTarget if problem.anchored else ParameterTarget)(compiled, mode)


def sample_posterior(
    problem: Problem, mode: Floats, seed: int, draws: int | None, workers: int | None
) -> Sampled:
    """The chains run over all steady states; dropping unstable draws conditions on stability."""
    stage("Preparing the sampler")
    target = target_of(problem, mode)
    # In parameter coordinates the Hessian at the mode misses more of the posterior's shape.
    curved = not problem.anchored
    usual, accept = (2000, 0.94) if curved else (1000, 0.9)
    chains = sample(
        target, seed, draws, usual, accept=accept, workers=workers, low_rank=curved, walled=curved
    )
    stage("Checking that every draw is steady and stable")
    z = np.stack([target.states(positions) for positions in chains.positions])
    valid = np.stack([stable_draws(target.problem, chain) for chain in z])
    length = valid.sum(axis=1).min()
    if length < 0.2 * valid.shape[1]:
        raise JobError("most of the posterior has unstable steady states; use --method ensemble")
    kept = np.stack([np.flatnonzero(chain)[:length] for chain in valid])
    chains = chains.keeping(kept)
    z = np.take_along_axis(z, kept[:, :, None], axis=1)
    if not chains.converged:
        raise JobError(f"too few draws are stable: {chains.account}; ask for more --draws")
    rows = z.reshape(-1, z.shape[-1])
    if len(problem.elimination.passive) or problem.copies:
        means = problem.gaussian.draws(len(rows), np.random.default_rng(seed))
        rows = floats([problem.complete(row, mean) for row, mean in zip(rows, means)])
    return Sampled(rows, chains, int((~valid).sum()))


def stable_draws(problem: Problem, draws: Floats) -> Any:
    valid = np.asarray(np.isfinite(draws).all(axis=1))
    finite = np.where(valid[:, None], draws, np.nan_to_num(draws[valid.argmax()]))
    for c in range(len(problem.setups)):
        regulated, rows = problem.regulated(finite, c)
        doubtful = valid & ~surely_stable(regulated.engine, rows, 0)
        for k in np.flatnonzero(doubtful):
            valid[k] = not len(growing_modes(problem, draws[k], c)[1])
    return valid
