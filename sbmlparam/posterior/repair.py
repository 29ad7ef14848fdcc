"""Make a steady state stable by stronger homeostasis, or by moving saturation constants."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Floats, Sparse, floats
from ..kinetics.kernel import rates
from ..progress import tick
from ..steady.homeostasis import STRENGTHS
from ..steady.stability import Dynamics
from .charts import growing_modes, with_levels
from .factor import Factor
from .objective import Objective
from .problem import Problem

_BINDING_CONSTANTS = ("km", "ki", "ka", "kd_inhibitor", "kd_activator")
_MOST_STEPS = 60


class Repair(NamedTuple):
    z: Floats
    steps: int
    # For each condition that is still unstable, the species that its fastest mode moves most.
    unstable: dict[int, list[int]]


def stabilise(problem: Problem, objective: Objective, z: Floats, drop: bool = False) -> Repair:
    """The state is held. `drop` lets homeostasis go where no strength of it serves."""
    everyone, z = range(len(problem.setups)), z.copy()
    watched, metric = list(everyone), None
    for steps in range(_MOST_STEPS + 1):
        growing = _growing(problem, z, watched)
        if not growing and len(watched) < len(everyone):
            growing = _growing(problem, z, [c for c in everyone if c not in watched])
        if not growing or steps == _MOST_STEPS or problem.laws.network.keeps_laws:
            break
        watched = sorted({c for c, _, _ in growing})
        tick(f"step {steps}, {len(growing)} growing modes")
        if regulated := [k for c, k in problem.regulated_conditions(z).items() if c in watched]:
            stronger = [min((s for s in STRENGTHS if s > z[k]), default=0.0) for k in regulated]
            if not (all(stronger) or drop):
                break
            z[regulated] = stronger
            continue
        # The step that costs the least posterior density against the growing modes.
        metric = metric or _Metric(problem, objective, z)
        # Past zero by a margin, in proportion to each eigenvalue.
        excess = np.array([1.5 * value.real + 0.02 * abs(value) for _, _, value in growing])
        gradients = np.array([_gradient(problem, z, *mode) for mode in growing]) / excess[:, None]
        rate = rates(problem.kernel_engine.kernel, z).rate
        moved = with_levels(problem, z + metric.step(gradients), _flowing(rate))
        if not np.isfinite(moved).all():
            break
        z = moved
    unstable = {}
    for c, system, value in reversed(growing):
        order = np.argsort(-np.abs(system.mode(value)[1]))[:3]
        unstable[c] = problem.conditions[c].part.species[order].tolist()
    return Repair(z, steps, unstable)


def _flowing(rate: Floats) -> Floats:
    """A reaction at equilibrium stays there at any level."""
    return np.where(np.abs(rate) > 1e-14 * np.abs(rate).max(initial=0), rate, 0.0)


def _growing(
    problem: Problem, z: Floats, conditions: list[int]
) -> list[tuple[int, Dynamics, complex]]:
    found = {c: growing_modes(problem, z, c) for c in conditions}
    return [(c, system, value) for c, (system, values) in found.items() for value in values[:6]]


def _log_slopes(problem: Problem, z: Floats) -> tuple[Floats, Floats]:
    kernel = problem.kernel_engine.kernel
    rate, slope = rates(kernel, z)[:2]
    rate = _flowing(rate)
    per_entry = np.repeat(rate, np.diff(kernel.entry_start))
    return rate, np.divide(slope, per_entry, out=np.zeros(len(slope)), where=per_entry != 0)


def _gradient(problem: Problem, z: Floats, c: int, system: Dynamics, value: complex) -> Floats:
    """The derivative of an eigenvalue's real part in z, at fixed fluxes and concentrations.

    Mixed derivatives commute: the change of an elasticity with a constant, along the mode, is
    the change along the mode of the rate's logarithmic slope in that constant.
    """
    engine, condition = problem.kernel_engine, problem.conditions[c]
    left, right = system.mode(value)
    rate, slopes = _log_slopes(problem, z)
    along = np.zeros(len(slopes), dtype=complex)
    for unit, direction in ((1, right.real), (1j, right.imag)):
        if direction.any():
            moved = z.copy()
            moved[condition.species(problem.laws)] += 1e-7 * direction
            along += unit * (_log_slopes(problem, moved)[1] - slopes) / 1e-7
    per_flux = np.zeros(len(z), dtype=complex)
    rank = condition.part.rank
    per_flux[condition.fluxes(problem.laws)] = left[:rank] @ condition.part.stoichiometry[:rank]
    weight = np.repeat(per_flux[engine.system.flux] * rate, np.diff(engine.kernel.entry_start))
    return floats(np.bincount(engine.kernel.column, np.nan_to_num((weight * along).real), len(z)))


class _Metric:
    """The posterior's curvature in the kinetic constants, with the state held."""

    def __init__(self, problem: Problem, objective: Objective, z: Floats) -> None:
        kinds = np.array([v.quantity for v in problem.laws.constants])
        free = problem.free[: len(kinds)]
        self.index = np.flatnonzero(free & np.isin(kinds, (*_BINDING_CONSTANTS, "kcat")))
        self.binding = kinds[self.index] != "kcat"
        kernel = problem.kernel_engine.kernel
        follow: Sparse = -kernel.matrix(_log_slopes(problem, z)[1], len(z))[:, self.index]
        rows = objective.linearise(z).rows
        jacobian = rows[:, self.index] + rows[:, problem.levels] @ follow
        precision = objective.gaussian.precision[self.index][:, self.index]
        self.factor = Factor(
            precision + jacobian.T @ jacobian + 0.05 * sparse.eye_array(len(self.index))
        )
        self.size = len(z)

    def step(self, gradients: Floats) -> Floats:
        """The cheapest step that lowers each gradient's function by one, cut to a safe length."""
        gradients = gradients[:, self.index] * self.binding
        directions = self.factor.solve(gradients.T)
        gram = gradients @ directions
        gram += np.diag(1e-2 * np.diag(gram) + 1e-300)
        step = -directions @ np.linalg.solve(gram, np.ones(len(gram))).clip(0)
        full = np.zeros(self.size)
        full[self.index] = step / max(1.0, np.abs(step).max(initial=0))
        return full
