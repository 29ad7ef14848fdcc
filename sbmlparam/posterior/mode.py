"""Step 2: Gauss-Newton on equation 9, which is the iteration of equation 13."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Floats, Sparse
from ..progress import tick
from .charts import Chart
from .factor import Factor
from .objective import Objective


class Mode(NamedTuple):
    z: Floats
    value: float
    iterations: int
    converged: bool


def hessian(precision: Sparse, rows: Sparse, tangent: Sparse | Floats) -> Sparse | Floats:
    jacobian = rows @ tangent
    return tangent.T @ (precision @ tangent) + jacobian.T @ jacobian


def find_mode(
    objective: Objective, chart: Chart, z: Floats, tolerance: float, most: int = 300
) -> Mode:
    """Stops when a full step promises less than `tolerance` in log density."""
    factor, first, damping, value = None, None, 0.0, np.inf
    for iteration in range(most):
        linear = objective.linearise(z)
        value, tangent = linear.value, chart.tangent(z)
        parts = [linear.rows, linear.barrier, chart.barrier(z, linear.gradient)]
        parts = [part for part in parts if part is not None]
        rows = sparse.vstack(parts, format="csr") if len(parts) > 1 else linear.rows
        gradient, jacobian = tangent.T @ linear.gradient, rows @ tangent
        if first is None or not chart.flat:
            first = tangent.T @ (objective.gaussian.precision @ tangent)
            identity = sparse.eye_array if sparse.issparse(first) else np.eye
            first = first + 1e-12 * identity(len(gradient))
        curvature = first + jacobian.T @ jacobian
        if sparse.issparse(curvature):
            factor = Factor(curvature, factor, damping)
            step = -factor.solve(gradient)
        else:
            step = -np.linalg.solve(curvature + damping * np.eye(len(gradient)), gradient)
        promise = -float(gradient @ step)
        tick(f"iteration {iteration}, −ln posterior {value:.1f}, {promise:.2g} to gain")
        if abs(promise) < tolerance and damping < 0.01:
            return Mode(z, value, iteration, True)
        change = tangent @ step
        share = reach = chart.reach(z, change)
        for _ in range(12):
            trial = chart.move(z, share * step, share * change)
            if (
                trial is not None
                and (new := objective.value(trial)) < value - 0.1 * share * promise
            ):
                z, value = trial, new
                break
            share /= 2.5
        else:
            if damping > 1e3 or abs(promise) < tolerance:
                return Mode(z, value, iteration, abs(promise) < max(tolerance, 0.01))
        damping = (
            max(5 * damping, 0.01)
            if share < 0.3 * min(1.0, 10 * reach) and share < reach
            else damping / 5
        )
    return Mode(z, value, most, False)
