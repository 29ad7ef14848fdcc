"""Rates, stability and control of many draws of a small model at once."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..arrays import Floats, Mask
from ..kinetics.kernel import Kernel, Rates, compiled, evaluate
from .engine import KernelEngine


@compiled
def _evaluate_draws(
    kernel: Kernel, draws: Floats, first: int, last: int, out: Rates
) -> tuple[Floats, Floats]:
    entries = slice(kernel.entry_start[first], kernel.entry_start[last])
    slopes = np.empty((len(draws), len(out.slope[entries])))
    factors = np.empty((len(draws), last - first, out.factors.shape[1]))
    for k in range(len(draws)):
        evaluate(kernel, draws[k], first, last, out)
        for entry in range(slopes.shape[1]):
            slopes[k, entry] = out.slope[entries.start + entry]
        for e in range(last - first):
            for f in range(factors.shape[2]):
                factors[k, e, f] = out.factors[first + e, f]
    return slopes, factors


def _evaluated(engine: KernelEngine, draws: Floats, c: int) -> tuple[Floats, Floats]:
    edges, draws = engine.edges(c), np.ascontiguousarray(draws)
    return _evaluate_draws(engine.kernel, draws, edges.start, edges.stop, engine.work.rates)


def rate_factors(engine: KernelEngine, draws: Floats, c: int) -> Floats:
    """By draw, running edge and kernel.FACTORS."""
    return _evaluated(engine, draws, c)[1]


def _reduced(engine: KernelEngine, draws: Floats, c: int) -> Iterator[tuple[Floats, Floats]]:
    """In batches: the rates' derivatives in the independent amounts, and the fluxes."""
    condition, edges, system = engine.conditions[c], engine.edges(c), engine.system
    part, fluxes = condition.part, condition.fluxes(engine.laws)
    shape = len(fluxes), len(part.species)
    starts = engine.kernel.entry_start[edges.start : edges.stop + 1]
    reads = system.reads[starts[0] : starts[-1]]
    cell = (
        np.repeat(np.searchsorted(fluxes, system.flux[edges]), np.diff(starts)) * shape[1] + reads
    )
    used = np.flatnonzero(reads >= 0)
    gather = sparse.csr_array(
        (np.ones(len(used)), (cell[used], used)), shape=(shape[0] * shape[1], len(reads))
    )
    # Independent amounts decide the others through the conservation relations.
    link = np.vstack([np.eye(part.rank), -part.relations[:, : part.rank]])
    for batch in np.array_split(draws, len(draws) * shape[0] * shape[1] // 10**6 + 1):
        slopes = (gather @ _evaluated(engine, batch, c)[0].T).T.reshape(len(batch), *shape)
        amounts = part.volumes * np.exp(batch[:, condition.species(engine.laws)])
        yield np.nan_to_num(slopes / amounts[:, None, :]) @ link, batch[:, fluxes]


def surely_stable(engine: KernelEngine, draws: Floats, c: int) -> Mask:
    """The draws whose slowest mode decays by far more than rounding could explain."""
    part, stable = engine.conditions[c].part, []
    for slopes, _ in _reduced(engine, draws, c):
        values = np.linalg.eigvals(part.stoichiometry[: part.rank] @ slopes)
        slowest = values.real.max(axis=1, initial=-np.inf)
        stable.append(slowest < -1e-13 * np.abs(values).max(axis=1, initial=0))
    return np.concatenate(stable)


def flux_control(engine: KernelEngine, draws: Floats, c: int, wanted: Mask) -> Floats:
    """Scaled control coefficients by draw, wanted flux and controlling reaction.

    Reactions that come after those of `wanted` are left out of both.
    """
    part, found = engine.conditions[c].part, []
    targets = np.pad(wanted, (0, len(part.reactions) - len(wanted)))
    balance = part.stoichiometry[: part.rank]
    for slopes, flux in _reduced(engine, draws, c):
        adjoint = np.linalg.solve((balance @ slopes).mT, slopes[:, targets].mT).mT
        unscaled = np.eye(len(targets))[targets] - adjoint @ balance
        with np.errstate(all="ignore"):
            found.append(unscaled * flux[:, None, :] / flux[:, targets, None])
    return np.concatenate(found)[..., : len(wanted)]
