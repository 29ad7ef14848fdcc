"""The compiled log posterior and its gradient, in the coordinates that NUTS moves in."""

from typing import Any, NamedTuple

import numpy as np
from numba.typed import List

from ..arrays import Floats, Ints
from ..kinetics.kernel import Kernel, Rates, compiled, evaluate, lean
from ..steady.solver import System, Workspace, settle, solve_transposed
from .objective import Compiled, Csr, Scratch, add_product, add_transposed, objective_gradient

# Newton stops after a step this small, which leaves an error near its square.
_TOLERANCE = 2e-3
# A state whose log concentrations lie further from the mode's may be on another branch of steady
# states. Starting the next solve from it would keep the chain there.
_REACH = 2.5


class Shear(NamedTuple):
    """Straightens the ridges along which saturation is traded against turnover.

    Data fix a reaction's rate at the measured state. The curved part of its log rate there is
    taken out of its turnover numbers and levels, which do not change that part, so volume is
    preserved. A group is one reaction's edges in one condition; the kernel is one-way.
    """

    kernel: Kernel
    rates: Rates
    reference: Floats
    group_start: Ints
    # Per group: the sign of its driving force and the size below which that is smoothed, or 0.
    direction: Floats
    knee: Floats
    # The linear part of each group's log rate.
    log_rate: Floats
    log_slope: Floats
    # From each group's curved part to the coordinates.
    mix: Csr
    curved: Floats


class ParameterSpace(NamedTuple):
    """θ = centre + root·u. The steady state is solved, and differentiated implicitly."""

    system: System
    work: Workspace
    objective: Compiled
    scratch: Scratch
    shear: Shear
    centre: Floats
    root: Floats
    own: Ints
    pool_start: Ints
    pools: Floats
    numbers: Floats
    mode: Floats
    # Per condition: the sign of the Jacobian's determinant at the mode; a saddle has the other.
    orientation: Floats
    # The last steady states, from which the next solve starts.
    z: Floats
    gradient: Floats
    # Per species: the scale, the pivot and the row of its condition's factored Jacobian.
    factors: Floats


@compiled
def hold(space: Any) -> Any:
    """Compiled code takes a typed list from Python at once, and a tuple array by array."""
    held = List()
    held.append(space)
    return held


@lean
def curved_parts(shear: Shear) -> None:
    """Leaves each group's curved part in `curved`, and its slopes in those of `rates`."""
    kernel, z, slope = shear.kernel, shear.reference, shear.rates.slope
    evaluate(kernel, z, 0, len(shear.rates.rate), shear.rates)
    for g in range(len(shear.curved)):
        first, last = shear.group_start[g], shear.group_start[g + 1]
        total = 0.0
        for e in range(first, last):
            total += shear.rates.rate[e]
        value = np.log(total) - shear.log_rate[g]
        for k in range(kernel.entry_start[first], kernel.entry_start[last]):
            slope[k] = slope[k] / total - shear.log_slope[k]
            value -= shear.log_slope[k] * z[kernel.column[k]]
        if shear.knee[g] > 0.0:
            force = kernel.force_offset[first]
            for k in range(kernel.entry_start[first], kernel.entry_start[first + 1]):
                force += kernel.force[k] * z[kernel.column[k]]
            straight = shear.direction[g] * force
            length = np.sqrt(straight**2 + shear.knee[g] ** 2)
            positive = (straight + length) / 2.0
            value += np.log(-np.expm1(-positive))
            change = shear.direction[g] * positive / length / np.expm1(min(positive, 300.0))
            for k in range(kernel.entry_start[first], kernel.entry_start[first + 1]):
                slope[k] += change * kernel.force[k]
        shear.curved[g] = value


@lean
def _bend(space: ParameterSpace, theta: Floats) -> None:
    """From root·u to θ."""
    shear = space.shear
    for k in range(len(theta)):
        theta[k] += space.centre[k]
    for k in range(len(space.own)):
        shear.reference[space.own[k]] = theta[k]
    curved_parts(shear)
    add_product(shear.mix, shear.curved, theta)


@compiled
def place_parameters(space: ParameterSpace, u: Floats) -> Floats:
    theta = space.root @ u
    _bend(space, theta)
    return theta


@lean
def _orientation(work: Workspace, n: int) -> float:
    sign = 1.0
    for i in range(n):
        sign *= np.sign(work.factor[i, i]) * (1.0 if work.pivot[i] == i else -1.0)
    return sign


@lean
def _solve(space: ParameterSpace, theta: Floats, tolerance: float) -> bool:
    """From root·u in `theta` to the steady states in z, and their Jacobians in `factors`."""
    system, z, work, count = space.system, space.z, space.work, len(space.own)
    factors = space.factors
    _bend(space, theta)
    for k in range(count):
        z[space.own[k]] = theta[k]
    for p in range(len(space.numbers)):
        space.numbers[p, 2] = theta[count + p]
    for c in range(len(system.rank)):
        first, last = system.species_start[c], system.species_start[c + 1]
        pools = space.pools[space.pool_start[c] : space.pool_start[c + 1]]
        numbers = space.numbers[space.pool_start[c] : space.pool_start[c + 1]]
        near, solved = True, False
        for i in range(first, last):
            near &= abs(z[system.species[i]] - space.mode[system.species[i]]) < _REACH
        for attempt in range(2):
            if attempt or not near:
                for i in range(first, last):
                    z[system.species[i]] = space.mode[system.species[i]]
            if settle(system, c, z, pools, numbers, work, attempt > 0, tolerance):
                sign = _orientation(work, last - first)
                if sign != -space.orientation[c]:
                    space.orientation[c], solved = sign, True
                    break
        if not solved:
            for i in range(first, last):
                z[system.species[i]] = space.mode[system.species[i]]
            return False
        for i in range(last - first):
            factors[first + i, 0], factors[first + i, 1] = work.scale[i], work.pivot[i]
            for j in range(last - first):
                factors[first + i, 2 + j] = work.factor[i, j]
    return True


@compiled
def parameter_density(held: list[ParameterSpace], u: Floats) -> tuple[float, Floats]:
    space = held[0]
    vector = space.root @ u
    value = _parameter_gradient(space, vector)
    if not np.isfinite(value + vector.sum()):
        return -np.inf, np.zeros(len(u))
    return value, vector @ space.root


@lean
def _parameter_gradient(space: ParameterSpace, pull: Floats) -> float:
    """The log density at root·u, which `pull` holds and exchanges for the gradient there."""
    system, work, gradient, kernel = space.system, space.work, space.gradient, space.system.kernel
    if not _solve(space, pull, _TOLERANCE):
        return -np.inf
    value = objective_gradient(space.objective, space.z, space.scratch, gradient)
    factors, count, slope, multiplier = space.factors, len(space.own), work.rates.slope, work.step
    for c in range(len(system.rank)):
        first, rank = system.species_start[c], system.rank[c]
        n = system.species_start[c + 1] - first
        for i in range(n):
            multiplier[i] = gradient[system.species[first + i]]
            work.scale[i], work.pivot[i] = factors[first + i, 0], int(factors[first + i, 1])
            for j in range(n):
                work.factor[i, j] = factors[first + i, 2 + j]
        for e in range(system.edge_start[c], system.edge_start[c + 1]):
            for k in range(kernel.entry_start[e], kernel.entry_start[e + 1]):
                if system.reads[k] >= 0:
                    multiplier[system.reads[k]] += gradient[system.flux[e]] * slope[k]
        solve_transposed(n, work, multiplier)
        for e in range(system.edge_start[c], system.edge_start[c + 1]):
            weight = gradient[system.flux[e]]
            for m in range(system.member_start[e], system.member_start[e + 1]):
                weight -= multiplier[system.member[m]] * system.coefficient[m]
            for k in range(kernel.entry_start[e], kernel.entry_start[e + 1]):
                gradient[kernel.column[k]] += weight * slope[k]
        for i in range(rank, n):
            pull[count + space.pool_start[c] + i - rank] = multiplier[i]
    for k in range(count):
        pull[k] = gradient[space.own[k]]

    shear = space.shear
    for g in range(len(shear.curved)):
        shear.curved[g] = 0.0
    add_transposed(shear.mix, pull, shear.curved)
    entry_start = shear.kernel.entry_start
    for g in range(len(shear.curved)):
        for k in range(entry_start[shear.group_start[g]], entry_start[shear.group_start[g + 1]]):
            gradient[shear.kernel.column[k]] += shear.curved[g] * shear.rates.slope[k]
    for k in range(len(pull)):
        pull[k] = -(gradient[space.own[k]] if k < count else pull[k])
    return -value


class StateSpace(NamedTuple):
    """z = mode + basis·root·u, bent so that independent driving forces stay positive."""

    kernel: Kernel
    rates: Rates
    objective: Compiled
    scratch: Scratch
    levels: Ints
    flux: Ints
    basis: Csr
    root: Floats
    # Forces at the mode, their slopes in u, and the least change in u that moves one alone.
    force: Floats
    force_slope: Floats
    lift: Floats
    # Below about this size, a force is bent towards zero.
    knee: Floats
    mode: Floats
    z: Floats
    gradient: Floats


@compiled
def place_state(space: StateSpace, u: Floats) -> tuple[float, Floats]:
    """Put the state at u into z. Returns the log Jacobian, and each force's bend."""
    straight = space.force + space.force_slope @ u
    share = 1.0 / (1.0 + np.exp(-straight / space.knee))
    force = space.knee * np.logaddexp(0.0, straight / space.knee)
    z = space.z
    z[:] = space.mode
    add_product(space.basis, space.root @ (u + (force - straight) @ space.lift), z)
    evaluate(space.kernel, z, 0, len(space.levels), space.rates)
    for e in range(len(space.levels)):
        # A flux that has changed sign, or lost its force, has no level.
        if not z[space.flux[e]] * space.mode[space.flux[e]] > 0.0:
            return np.nan, share
        z[space.levels[e]] += np.log(z[space.flux[e]] / space.rates.rate[e])
    return np.log(share).sum(), share


@compiled
def state_density(held: list[StateSpace], u: Floats) -> tuple[float, Floats]:
    space = held[0]
    kernel, gradient, z = space.kernel, space.gradient, space.z
    jacobian, share = place_state(space, u)
    value = objective_gradient(space.objective, z, space.scratch, gradient) - jacobian
    if not np.isfinite(value):
        return -np.inf, np.zeros(len(u))
    for e in range(len(space.levels)):
        weight = gradient[space.levels[e]]
        gradient[space.flux[e]] += weight / z[space.flux[e]]
        for k in range(kernel.entry_start[e], kernel.entry_start[e + 1]):
            gradient[kernel.column[k]] -= weight * space.rates.slope[k] / space.rates.rate[e]
    pull = np.zeros(len(u))
    add_transposed(space.basis, gradient, pull)
    pull = pull @ space.root
    per_force = (share - 1.0) * (space.lift @ pull + 1.0 / space.knee)
    return -value, -(pull + per_force @ space.force_slope)


@compiled
def parameter_states(space: ParameterSpace, positions: Floats) -> Floats:
    found = np.full((len(positions), len(space.z)), np.nan)
    for k in range(len(positions)):
        if _solve(space, space.root @ positions[k], 1e-7):
            found[k] = space.z
    return found
