"""Compiled steady states: Newton in log concentrations, with a pseudo-transient fallback."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..kinetics.kernel import Kernel, Rates, evaluate, inlined, lean

# Logarithms of concentrations: a species below the first has run out, above the second away.
EMPTY, RUNAWAY = -46.0, 25.0


class System(NamedTuple):
    """The balance equations of several conditions, one after the other."""

    kernel: Kernel
    # Per condition.
    edge_start: Ints
    species_start: Ints
    rank: Ints
    # Per species: its place in z.
    species: Ints
    volume: Floats
    # Per edge: the place of its reaction's flux in z, and its run of stoichiometric entries.
    flux: Ints
    member_start: Ints
    member: Ints
    coefficient: Floats
    # Per kernel entry: the species of the condition that it reads, or -1.
    reads: Ints
    # Per edge: whether it is at equilibrium in every steady state.
    resting: Mask


class Workspace(NamedTuple):
    """After a solve, `factor`, `pivot` and `scale` hold the factored Jacobian."""

    rates: Rates
    jacobian: Floats
    factor: Floats
    pivot: Ints
    scale: Floats
    residual: Floats
    step: Floats
    concentration: Floats


def workspace(rates: Rates, species: int) -> Workspace:
    square, vector = (lambda: np.zeros((species, species))), (lambda: np.zeros(species))
    pivot = np.zeros(species, dtype=np.int64)
    return Workspace(rates, square(), square(), pivot, vector(), vector(), vector(), vector())


@lean
def pool_equations(
    pools: Floats, numbers: Floats, concentration: Floats, residual: Floats, slopes: Floats
) -> None:
    for p in range(pools.shape[0]):
        plus, minus = numbers[p, 0], numbers[p, 1]
        for i in range(pools.shape[1]):
            if pools[p, i] > 0:
                plus += pools[p, i] * concentration[i]
            else:
                minus -= pools[p, i] * concentration[i]
        residual[p] = np.log(plus / minus) - numbers[p, 2]
        for i in range(pools.shape[1]):
            slopes[p, i] = pools[p, i] * concentration[i] / (plus if pools[p, i] > 0 else minus)


@inlined
def steady_rates(system: System, c: int, z: Floats, rates: Rates) -> None:
    """Rates and slopes, but a reaction that rests at equilibrium runs at its driving force.

    The steady states are the same, and no longer hide behind one-way rates of 1e-30.
    """
    kernel = system.kernel
    evaluate(kernel, z, system.edge_start[c], system.edge_start[c + 1], rates)
    for e in range(system.edge_start[c], system.edge_start[c + 1]):
        if system.resting[e]:
            rates.rate[e] = -kernel.force_offset[e]
            for k in range(kernel.entry_start[e], kernel.entry_start[e + 1]):
                rates.rate[e] -= kernel.force[k] * z[kernel.column[k]]
                rates.slope[k] = -kernel.force[k]


@inlined
def _linearise(
    system: System, c: int, z: Floats, pools: Floats, numbers: Floats, work: Workspace
) -> None:
    kernel, jacobian, residual = system.kernel, work.jacobian, work.residual
    first, rank = system.species_start[c], system.rank[c]
    n = system.species_start[c + 1] - first
    steady_rates(system, c, z, work.rates)
    for i in range(n):
        residual[i] = 0.0
        for j in range(n):
            jacobian[i, j] = 0.0
    for e in range(system.edge_start[c], system.edge_start[c + 1]):
        for m in range(system.member_start[e], system.member_start[e + 1]):
            i, coefficient = system.member[m], system.coefficient[m]
            residual[i] += coefficient * work.rates.rate[e]
            for k in range(kernel.entry_start[e], kernel.entry_start[e + 1]):
                if system.reads[k] >= 0:
                    jacobian[i, system.reads[k]] += coefficient * work.rates.slope[k]
    if n > rank:
        for i in range(n):
            work.concentration[i] = np.exp(z[system.species[first + i]])
        pool_equations(pools, numbers, work.concentration, residual[rank:], jacobian[rank:])


@inlined
def _factorise(system: System, c: int, z: Floats, inertia: float, work: Workspace) -> float:
    """LU of the Jacobian less inertia · amounts. Returns the determinant's sign, or 0."""
    first, a = system.species_start[c], work.factor
    n = system.species_start[c + 1] - first
    for i in range(n):
        for j in range(n):
            a[i, j] = work.jacobian[i, j]
        if inertia > 0.0 and i < system.rank[c]:
            a[i, i] -= inertia * system.volume[first + i] * np.exp(z[system.species[first + i]])
        largest = 0.0
        for j in range(n):
            largest = max(largest, abs(a[i, j]))
        if not 0.0 < largest < np.inf:
            return 0.0
        work.scale[i] = 1.0 / largest
        for j in range(n):
            a[i, j] *= work.scale[i]
    sign = 1.0
    for k in range(n):
        best = k
        for i in range(k + 1, n):
            if abs(a[i, k]) > abs(a[best, k]):
                best = i
        work.pivot[k] = best
        if best != k:
            sign = -sign
            for j in range(n):
                a[k, j], a[best, j] = a[best, j], a[k, j]
        if not abs(a[k, k]) > 0.0:
            return 0.0
        sign *= np.sign(a[k, k])
        # Unsigned indices let the inner loop vectorise; skipping zeros exploits the sparsity.
        for i in range(k + 1, n):
            if a[i, k] != 0.0:
                a[i, k] /= a[k, k]
                multiple = a[i, k]
                for column in range(np.uint64(k + 1), np.uint64(n)):
                    a[i, column] -= multiple * a[k, column]
    return sign


@inlined
def _newton_step(n: int, work: Workspace) -> None:
    a, step = work.factor, work.step
    for i in range(n):
        step[i] = -work.residual[i] * work.scale[i]
    for i in range(n):
        step[i], step[work.pivot[i]] = step[work.pivot[i]], step[i]
    for i in range(n):
        for j in range(i):
            step[i] -= a[i, j] * step[j]
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            step[i] -= a[i, j] * step[j]
        step[i] /= a[i, i]


@inlined
def solve_transposed(n: int, work: Workspace, vector: Floats) -> None:
    """Replace `vector` by Jacobian⁻ᵀ · vector."""
    a = work.factor
    for i in range(n):
        vector[i] /= a[i, i]
        for j in range(i + 1, n):
            vector[j] -= a[i, j] * vector[i]
    for i in range(n - 1, -1, -1):
        for j in range(i):
            vector[j] -= a[i, j] * vector[i]
    for i in range(n - 1, -1, -1):
        vector[i], vector[work.pivot[i]] = vector[work.pivot[i]], vector[i]
    for i in range(n):
        vector[i] *= work.scale[i]


@lean
def settle(
    system: System,
    c: int,
    z: Floats,
    pools: Floats,
    numbers: Floats,
    work: Workspace,
    transient: bool,
    tolerance: float,
) -> bool:
    """Move z to a steady state of condition c. `transient` follows the dynamics there."""
    first = system.species_start[c]
    n = system.species_start[c + 1] - first
    inertia, orientation, fresh = 0.0, 0.0, True
    for _ in range(600 if transient else 25):
        if fresh:
            _linearise(system, c, z, pools, numbers, work)
        if transient and orientation == 0.0:
            orientation, inertia = _factorise(system, c, z, 1e30, work), 1e-9
            for i in range(system.rank[c]):
                amount = system.volume[first + i] * np.exp(z[system.species[first + i]])
                inertia = max(inertia, abs(work.residual[i]) / amount)
        sign = _factorise(system, c, z, inertia, work)
        size = np.inf
        if sign != 0.0:
            _newton_step(n, work)
            size = 0.0
            for i in range(n):
                x, step = z[system.species[first + i]], work.step[i]
                if not np.isfinite(step):
                    size = np.inf
                elif not transient or x > EMPTY + 16.0 or step > 0.0 and x > EMPTY:
                    size = max(size, abs(step))
        if not transient and size == np.inf:
            return False
        # A step that is long, or that outruns a growing mode, is taken again more slowly.
        fresh = not transient or (size <= 2.0 and sign == orientation)
        if not fresh:
            inertia = max(4.0 * inertia, 1e-16)
            if inertia > 1e25:
                return False
            continue
        for i in range(n):
            step = work.step[i] if transient else work.step[i] / max(1.0, size / 2.0)
            if transient and step > 0.0:
                step = np.log1p(step)
            x = z[system.species[first + i]] + max(step, -2.0)
            x = max(x, EMPTY) if transient else x
            if x > RUNAWAY:
                return False
            z[system.species[first + i]] = x
        if size <= tolerance and inertia <= 1e-16:
            _store_fluxes(system, c, z, work)
            return True
        inertia *= max(0.01 if size < 0.01 else 0.15, min(size, 1.0) * 0.9)
    return False


@inlined
def _store_fluxes(system: System, c: int, z: Floats, work: Workspace) -> None:
    """The rates, carried along the last step to first order."""
    kernel = system.kernel
    for e in range(system.edge_start[c], system.edge_start[c + 1]):
        z[system.flux[e]] = 0.0
    for e in range(system.edge_start[c], system.edge_start[c + 1]):
        rate = work.rates.rate[e]
        for k in range(kernel.entry_start[e], kernel.entry_start[e + 1]):
            if system.reads[k] >= 0:
                rate += work.rates.slope[k] * max(work.step[system.reads[k]], -1.0)
        z[system.flux[e]] += 0.0 if system.resting[e] else rate
