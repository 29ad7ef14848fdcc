"""The stable posterior mode, and the Gaussian there."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, Sparse, ints, selection
from ..errors import JobError, listing
from ..progress import stage
from .charts import ParameterChart, StateChart
from .mode import find_mode
from .problem import Problem
from .repair import Repair, stabilise
from .start import first_state, settled


@dataclass(frozen=True)
class Laplace:
    """z ≈ centre + tangent · w, with w normal around 0. The first coordinates are z[own]."""

    centre: Floats
    tangent: Sparse
    precision: Sparse
    own: Ints
    # Negative log posterior at the centre, and how much of it stability cost.
    value: float
    repair_cost: float
    iterations: int
    converged: bool
    # For kept laws, which are never repaired: the conditions whose steady state is unstable.
    unstable: list[int]


def chart_of(problem: Problem) -> StateChart | ParameterChart:
    in_state = problem.anchored and problem.record_engine is None
    return StateChart(problem) if in_state else ParameterChart(problem)


def tolerance_of(problem: Problem) -> float:
    return 1e-5 * problem.free.sum() if problem.anchored else 1e-8


def laplace(problem: Problem) -> Laplace:
    z = first_state(problem)
    objective, tolerance = problem.objective, tolerance_of(problem)
    chart = chart_of(problem)
    stage("Fitting the steady states")
    first = StateChart(problem) if problem.anchored else chart
    if not problem.anchored:
        z = settled(problem, _stable(problem, stabilise(problem, objective, z)).z)
    # Far from the mode, good data would look like outliers.
    rough = find_mode(replace(objective, convex=True), first, z, max(1000 * tolerance, 0.1))
    mode = find_mode(objective, first, rough.z, tolerance)
    if type(first) is not type(chart):
        mode = find_mode(objective, chart, settled(problem, mode.z), tolerance, 20)
    stage("Checking stability")
    repair = _stable(problem, stabilise(problem, objective, mode.z, drop=True))
    value = objective.value(repair.z)
    centre = problem.complete(repair.z)
    tangent, precision, own = gaussian_at(problem, chart, centre)
    return Laplace(
        centre,
        tangent,
        precision,
        own,
        value,
        value - objective.value(mode.z),
        rough.iterations + mode.iterations,
        mode.converged,
        list(repair.unstable),
    )


def gaussian_at(
    problem: Problem, chart: StateChart | ParameterChart, z: Floats
) -> tuple[Sparse, Sparse, Ints]:
    """The covariance of equation 13, in the passive entries and the chart's coordinates."""
    passive = problem.elimination.passive
    rows, active = problem.objective.linearise(z).rows, chart.tangent(z)
    jacobian = rows @ active
    information = sparse.block_diag(
        [sparse.csr_array((len(passive), len(passive))), sparse.csr_array(jacobian.T @ jacobian)]
    )
    tangent = sparse.hstack([selection(passive, len(z)), sparse.csr_array(active)], format="csr")
    precision = information + tangent.T @ problem.gaussian.precision @ tangent
    targets, sources = ints(problem.copies).reshape(-1, 2).T
    tangent = tangent + selection(targets, len(z)) @ tangent[sources]
    ridge = 1e-12 * sparse.eye_array(precision.shape[0])
    return tangent, sparse.csr_array(precision + ridge), np.concatenate([passive, chart.own])


def _stable(problem: Problem, repair: Repair) -> Repair:
    network = problem.laws.network
    for c, species in repair.unstable.items() if not network.keeps_laws else ():
        names = listing(network.label(network.species[i].id) for i in species)
        raise JobError(
            f"found no stable steady state in the condition {problem.conditions[c].name}: "
            f"a disturbance of {names} grows, whatever the saturation of the enzymes"
        )
    return repair
