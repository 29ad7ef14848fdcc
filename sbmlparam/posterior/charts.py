"""Coordinates on the set of steady states: the state itself, or the parameters."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..arrays import Floats, Ints, Sparse, scale_rows, selection, starts
from ..kinetics.kernel import rates
from ..steady.part import Totals
from ..steady.sensitivity import response
from ..steady.stability import Dynamics
from .problem import Problem

# Driving forces, in RT, stay above this: below, a written rate would lose its digits.
LEAST_FORCE = 1e-6


class Chart(Protocol):
    # The entries of z that are coordinates themselves; any other coordinates come after them.
    own: Ints
    # Whether the entries that the Gaussian of step 1 covers are all coordinates.
    flat: bool

    def tangent(self, z: Floats) -> Sparse | Floats:
        """The derivative of z in the coordinates."""

    def barrier(self, z: Floats, gradient: Floats) -> Sparse | None:
        """Rows of curvature that the chart's own bending adds."""

    def reach(self, z: Floats, change: Floats) -> float:
        """How much of a change in z is worth trying."""

    def move(self, z: Floats, step: Floats, change: Floats) -> Floats | None:
        """The steady state at a step from z, of which `change` is the linear forecast."""


class FlatChart:
    """Some entries of z, with nothing that depends on them."""

    flat = True

    def __init__(self, own: Ints, size: int) -> None:
        self.own, self._tangent = own, selection(own, size)

    def tangent(self, z: Floats) -> Sparse:
        return self._tangent

    def barrier(self, z: Floats, gradient: Floats) -> Sparse | None:
        return None

    def reach(self, z: Floats, change: Floats) -> float:
        return 1.0

    def move(self, z: Floats, step: Floats, change: Floats) -> Floats | None:
        return z + change


class StateChart:
    """Constants, concentrations and flux modes. Levels follow in closed form, without a solve."""

    flat = True

    def __init__(self, problem: Problem) -> None:
        self.problem, size = problem, problem.size
        self.kernel = kernel = problem.kernel_engine.kernel
        self.flux = problem.kernel_engine.system.flux
        self.own = np.flatnonzero(problem.free & ~problem.mask(problem.levels, problem.fluxes))
        modes = sparse.block_diag(
            [s.flux[s.condition.part.reactions, None] * s.modes for s in problem.setups]
        )
        parts = [selection(self.own, size), selection(problem.fluxes, size) @ modes]
        self.basis = sparse.hstack(parts, format="csr")
        self.sign, self.affinity, self.affinity_offset = directed_forces(problem)
        # The pattern of dz = (1 + follow) · basis · dw, where the levels follow all that they read.
        self._entries = np.diff(kernel.entry_start)
        rows = np.concatenate(
            [np.repeat(problem.levels, self._entries), problem.levels, np.arange(size)]
        )
        self._order = np.argsort(rows, kind="stable")
        columns = np.concatenate([kernel.column, self.flux, np.arange(size)])
        self._pattern = columns[self._order], starts(np.bincount(rows))

    def tangent(self, z: Floats) -> Sparse:
        rate, slope = rates(self.kernel, z)[:2]
        values = np.concatenate(
            [-slope / np.repeat(rate, self._entries), 1 / rate, np.ones(len(z))]
        )
        return (
            sparse.csr_array((values[self._order], *self._pattern), shape=(len(z), len(z)))
            @ self.basis
        )

    def barrier(self, z: Floats, gradient: Floats) -> Sparse:
        reversible = self.kernel.reversible
        force = (self.affinity @ z + self.affinity_offset).clip(max=50)
        bend = gradient[self.problem.levels[reversible]].clip(1e-12) * np.exp(-force)
        return scale_rows(np.sqrt(bend) / -np.expm1(-force), self.affinity)

    def reach(self, z: Floats, change: Floats) -> float:
        force = self.affinity @ z + self.affinity_offset - LEAST_FORCE
        fall = np.concatenate(
            [-(self.affinity @ change) / force, -change[self.flux] / z[self.flux]]
        )
        return min(1.0, 0.9 / fall.max(initial=1e-9))

    def move(self, z: Floats, step: Floats, change: Floats) -> Floats | None:
        return with_levels(self.problem, z + self.basis @ step)


class ParameterChart:
    """Constants, levels, fixed concentrations and moiety totals: the paper's θ."""

    flat = False

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.own = np.flatnonzero(problem.parameters)
        counts = [len(c.part.relations) for c in problem.conditions]
        self.pools = np.split(len(self.own) + np.arange(sum(counts)), np.cumsum(counts)[:-1])
        self.width = len(self.own) + sum(counts)

    def totals(self, z: Floats, c: int) -> Totals:
        condition = self.problem.conditions[c]
        return Totals.parameters(condition.part.pools, z[condition.species(self.problem.laws)])

    def coordinates(self, z: Floats) -> Floats:
        totals = (self.totals(z, c).numbers[:, 2] for c in range(len(self.pools)))
        return np.concatenate([z[self.own], *totals])

    def tangent(self, z: Floats) -> Floats:
        problem, laws = self.problem, self.problem.laws
        tangent = np.zeros((len(z), self.width))
        tangent[self.own, np.arange(len(self.own))] = 1
        for c, condition in enumerate(problem.conditions):
            species = condition.species(laws)
            slopes = problem.engine.slopes(z, c, np.concatenate([species, self.own]), static=True)
            by_species, direct = np.hsplit(slopes, [len(species)])
            responses = response(condition.part, by_species, direct, self.totals(z, c), z[species])
            columns = np.concatenate([np.arange(len(self.own)), self.pools[c]])
            for rows, values in zip((species, condition.fluxes(laws)), responses):
                tangent[np.ix_(rows, columns)] = values
        return tangent

    def barrier(self, z: Floats, gradient: Floats) -> None:
        return None

    def reach(self, z: Floats, change: Floats) -> float:
        return min(1.0, 3.0 / np.abs(change[self.problem.dynamic]).max(initial=1e-9))

    def move(self, z: Floats, step: Floats, change: Floats) -> Floats | None:
        problem, moved = self.problem, z + change
        for c, pools in enumerate(self.pools):
            if not problem.engine.settle(moved, c, self.totals(z, c).shifted(step[pools])):
                return None
            # A kept law may oscillate by design, and a reference flux is repaired afterwards.
            exempt = problem.laws.network.keeps_laws or problem.anchored
            if not exempt and len(growing_modes(problem, moved, c)[1]):
                return None
        return moved


def directed_forces(problem: Problem) -> tuple[Floats, Sparse, Floats]:
    """For the reversible running edges: the starting flux's sign, and the force along it."""
    kernel, laws = problem.kernel_engine.kernel, problem.laws
    flux = [s.flux[laws.edges[e].reaction] for s in problem.setups for e in s.condition.edges]
    sign = np.sign(flux)[kernel.reversible]
    along = np.where(sign, -sign, 1.0)
    matrix = (
        sparse.diags_array(along) @ kernel.matrix(kernel.force, problem.size)[kernel.reversible]
    )
    return sign, matrix, along * kernel.force_offset[kernel.reversible]


def with_levels(problem: Problem, z: Floats, wanted: Floats | None = None) -> Floats:
    """z with the levels at which each edge runs at `wanted`, by default its reaction's flux."""
    engine, z = problem.kernel_engine, z.copy()
    wanted = z[engine.system.flux] if wanted is None else wanted
    free = problem.free[problem.levels]
    signed = (engine.kernel.signed >= 0) & free
    with np.errstate(all="ignore"):
        ratio = wanted / rates(engine.kernel, z).rate
        moves = (wanted != 0) & free & ~signed & (problem.anchored | (ratio > 0))
        z[problem.levels[moves]] += np.log(ratio[moves])
    z[problem.levels[signed]] *= np.nan_to_num(ratio[signed], nan=1.0)
    return z


def growing_modes(problem: Problem, z: Floats, c: int) -> tuple[Dynamics, NDArray[Any]]:
    regulated, own = problem.regulated(z, c)
    condition, species = regulated.condition, regulated.condition.species(regulated.laws)
    if problem.record_engine is None or regulated.active:
        slopes = regulated.engine.slopes(own, 0, species)
    else:
        slopes = problem.record_engine.slopes(z, c, problem.conditions[c].species(problem.laws))
    system = Dynamics(condition.part, slopes, own[species])
    # The second law makes an equilibrium stable, however slowly it is reached.
    closed = len(condition.resting) == len(condition.part.reactions)
    return system, np.zeros(0) if closed else system.growing()
