"""The one model that stands for a set of draws."""

import numpy as np

from ..arrays import Floats
from .charts import ParameterChart, with_levels
from .problem import Problem
from .repair import stabilise


def central_state(problem: Problem, mode: Floats, draws: Floats) -> tuple[Floats, bool]:
    """The steady state at the mean, and whether a stable point near it had to serve instead.

    With reference fluxes the mean is that of constants, concentrations and fluxes, and levels
    follow from it. The mean log levels would not carry the fitted fluxes.
    """
    mean = np.where(np.ptp(draws, axis=0) > 0, draws.mean(axis=0), draws[0])
    if problem.anchored:
        repair = stabilise(problem, problem.objective, with_levels(problem, mean))
        return (mode, True) if repair.unstable else (repair.z, repair.steps > 0)
    chart, z = ParameterChart(problem), mode
    goal = (
        np.mean([chart.coordinates(draw) for draw in draws], axis=0)
        if chart.width > len(chart.own)
        else mean[chart.own]
    )
    # From the mode towards the mean, for as long as there is a stable steady state.
    share, reached = 1.0, False
    while share > 1e-3 and not reached:
        step = share * (goal - chart.coordinates(z))
        change = np.zeros(len(z))
        change[chart.own] = step[: len(chart.own)]
        moved = chart.move(z, step, change)
        if moved is None:
            share /= 3
        else:
            z, reached, share = moved, share == 1.0, min(1.0, 1.5 * share)
    return np.where(problem.free, z, mean), not reached
