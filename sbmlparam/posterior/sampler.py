"""nutpie's NUTS on any log density, run until it has converged."""

import ctypes
import inspect
import math
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..arrays import Floats, Ints, floats
from ..errors import JobError
from ..progress import stage

CHAINS = 4
MOST_RHAT, LEAST_ESS, MOST_DIVERGENT = 1.01, 400, 0.005
_STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "n_steps": "n_steps",
    "depth": "tree_depth",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
}


class Target(Protocol):
    """A log density in coordinates u in which it is roughly standard normal."""

    dimension: int

    def chain(self) -> Callable[[Floats], tuple[float, Floats]]:
        """A function, for one chain's use, from u to the log density and its gradient."""

    def parameters(self, u: Floats) -> Floats:
        """The sampled parameters for rows of u. Convergence is judged on them."""


@dataclass(frozen=True)
class Chains:
    """Arrays by chain and draw."""

    positions: Floats
    parameters: Floats
    statistics: dict[str, Any]
    rhat: float
    ess: float

    @property
    def divergences(self) -> int:
        return int(self.statistics["diverging"].sum())

    @property
    def converged(self) -> bool:
        few = self.divergences <= MOST_DIVERGENT * self.statistics["diverging"].size
        return self.rhat < MOST_RHAT and self.ess >= LEAST_ESS and few

    def keeping(self, draws: Ints) -> "Chains":
        """Only some draws, by chain, with the diagnostics of those."""
        if draws.shape == self.positions.shape[:2]:
            return self
        chain = np.arange(len(draws))[:, None]
        statistics = {name: values[chain, draws] for name, values in self.statistics.items()}
        return _diagnosed(self.positions[chain, draws], self.parameters[chain, draws], statistics)

    @property
    def account(self) -> str:
        chains, draws = self.positions.shape[:2]
        walls = int(self.statistics["at_boundary"].sum())
        return (
            f"{chains} chains of {draws} draws {'agree' if self.rhat < MOST_RHAT else 'disagree'} "
            f"(largest R-hat {self.rhat:.3f}, wanted below {MOST_RHAT}), are worth at least "
            f"{self.ess:.0f} independent draws (bulk ESS, wanted {LEAST_ESS}), and had "
            f"{self.divergences} divergences"
        ) + f"; {walls} trajectories ended where the model has no steady state" * bool(walls)


def sample(
    target: Target,
    seed: int,
    draws: int | None = None,
    usual_draws: int = 1000,
    tune: int = 400,
    accept: float = 0.85,
    workers: int | None = None,
    low_rank: bool = False,
    walled: bool = False,
) -> Chains:
    """A run that has not converged is repeated with more care, and then fails.

    Only the default number of draws grows; a number that the user gave stays. A `walled` density
    may drop to zero at once, where steady states end.
    """
    count = draws or usual_draws
    for attempt in range(3):
        stage(f"Sampling {CHAINS} chains of {count} draws" + " with more care" * bool(attempt))
        chains = run_chains(target, seed + attempt, count, tune, accept, workers, low_rank, walled)
        if chains.converged:
            return chains
        if chains.divergences:
            accept, tune = 1 - (1 - accept) / 3, 2 * tune
        elif draws:
            break
        count = draws or count * (1 + (chains.rhat >= MOST_RHAT or chains.ess < LEAST_ESS))
    raise JobError(
        f"the sampler did not converge: {chains.account}. Ask for more --draws, or give priors "
        "or data for what is least known."
    )


def run_chains(
    target: Target,
    seed: int,
    draws: int,
    tune: int,
    accept: float,
    workers: int | None = None,
    low_rank: bool = False,
    walled: bool = False,
) -> Chains:
    with warnings.catch_warnings(action="ignore"):
        import nutpie
        from nutpie.compiled_pyfunc import from_pyfunc

    walls = _Walls()
    model = from_pyfunc(
        target.dimension,
        lambda: _resident(walls.watching(target.chain()) if walled else target.chain()),
        lambda *_: lambda u: {"u": u.copy(), "wall": np.array([float(walls.met)])},
        [np.dtype(float)] * 2,
        [(target.dimension,), (1,)],
        ["u", "wall"],
        make_initial_point_fn=lambda seed: _start(target, seed),
    )
    metric: dict[str, Any] = {}
    if low_rank:
        renamed = "adaptation" in inspect.signature(nutpie.sample).parameters
        metric = {"adaptation": "low_rank"} if renamed else {"low_rank_modified_mass_matrix": True}
        metric["mass_matrix_eigval_cutoff"] = 2.0
    running = nutpie.sample(
        model,
        draws=draws,
        tune=tune,
        chains=CHAINS,
        cores=workers,
        seed=seed,
        target_accept=accept,
        progress_bar=False,
        save_warmup=False,
        # Blocking, nutpie would answer Ctrl-C with a shortened run.
        blocking=False,
        **metric,
    )
    try:
        trace = running.wait()
    except RuntimeError as error:
        raise JobError(f"the sampler could not start: {error}") from error
    except BaseException:
        running.cancel()
        raise
    positions = floats(trace.posterior["u"])
    flat = target.parameters(positions.reshape(-1, target.dimension))
    statistics = {ours: np.asarray(trace.sample_stats[name]) for name, ours in _STATISTICS.items()}
    statistics["at_boundary"] = statistics["diverging"] & floats(trace.posterior["wall"]).any(-1)
    statistics["diverging"] = statistics["diverging"] & ~statistics["at_boundary"]
    return _diagnosed(positions, flat.reshape(CHAINS, draws, -1), statistics)


class _Walls(threading.local):
    """Tells, in a chain's own thread, whether its last trajectory ended at the density's edge.

    Turning back there is exact, though nutpie counts it as a divergence. A step that a steep
    gradient threw over the edge is a true one.
    """

    def __init__(self) -> None:
        self.last: list[Any] = [0.0, None]

    def watching(self, density: Callable[..., Any]) -> Callable[..., Any]:
        last = self.last

        def watched(u: Floats) -> tuple[float, Floats]:
            found = density(u)
            last[0] = found[0]
            if found[0] > -math.inf:
                last[1] = found[1]
            return found

        return watched

    @property
    def met(self) -> bool:
        value, gradient = self.last
        if value > -math.inf or gradient is None:
            return False
        return bool(np.linalg.norm(gradient) < 10 + 2 * math.sqrt(len(gradient)))


def _resident(density: Callable[..., Any]) -> Callable[..., Any]:
    """Keep the Python state of the calling thread, which nutpie would rebuild for each gradient."""
    ctypes.pythonapi.PyGILState_Ensure()
    return density


def _diagnosed(positions: Floats, parameters: Floats, statistics: dict[str, Any]) -> Chains:
    import arviz
    import xarray

    dataset = xarray.Dataset({"p": (("chain", "draw", "id"), parameters)})
    rhat, ess = np.max(arviz.rhat(dataset)["p"].values), np.min(arviz.ess(dataset)["p"].values)
    return Chains(positions, parameters, statistics, float(rhat), float(ess))


def _start(target: Target, seed: int) -> Floats:
    """A dispersed point, drawn towards the mode until its density is reasonable."""
    u = np.random.default_rng(seed).standard_normal(target.dimension)
    floor = target.chain()(0 * u)[0] - 2 * target.dimension - 10
    for _ in range(20):
        if target.chain()(u)[0] > floor:
            break
        u *= 0.6
    return u
