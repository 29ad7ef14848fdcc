"""Time courses with step changes, of one model or of each draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..arrays import Floats, Ints, floats
from ..errors import InputError, JobError, listing
from ..parallel import successes
from ..steady.simulator import Simulator
from .dynamics import Draws, Kinetics, read_out
from .steps import Step

_T = TypeVar("_T")


@dataclass
class Course:
    """Gives the outputs `columns` at `times`. A row at the time of a step precedes it."""

    simulator: Simulator
    times: Floats
    steps: Sequence[Step]
    columns: Ints
    growth_unit: float | None
    draws: Draws | None = None

    @classmethod
    def of(
        cls, kinetics: Kinetics, times: Floats, steps: Sequence[Step], columns: Ints
    ) -> "Course":
        changed = sorted({name for step in steps for name in step.levels})
        simulator = kinetics.load(changed)[0]
        if lost := np.delete(changed, simulator.handle(changed).loaded).tolist():
            raise InputError(f"the file no longer has {listing(lost)}, which the step would change")
        return cls(simulator, times, steps, columns, kinetics.growth_unit)

    def run(self, start: Floats) -> Floats:
        """From where the simulator is. `start` gives the species that it has not loaded."""
        simulator, species = self.simulator, np.arange(len(start))
        handles = [simulator.handle(list(step.levels)) for step in self.steps]
        bases = [handle.get() for handle in handles]
        pieces, now = [simulator.course(self.times[:1], species)], self.times[0]
        for k, end in enumerate([*(step.time for step in self.steps), self.times[-1]]):
            if end > now:
                inside = self.times[(self.times > now) & (self.times <= end)]
                grid = np.unique(np.concatenate([[now], inside, [end]]))
                course = simulator.course(grid, species)
                pieces.append((course[0][1 : len(inside) + 1], course[1][1 : len(inside) + 1]))
                now = end
            if k < len(self.steps):
                factor, value = floats(list(self.steps[k].levels.values())).reshape(-1, 2).T
                handles[k].set(factor * bases[k] + value)
        concentrations, fluxes = map(np.concatenate, zip(*pieces))
        return read_out(simulator, concentrations, fluxes, start, self.growth_unit)[:, self.columns]

    def __call__(self, number: int) -> Floats | None:
        assert self.draws is not None
        self.draws.put(self.simulator, number)
        try:
            return self.run(self.draws.concentrations[number])
        except JobError:
            return None


def over_draws(
    task: Callable[[int], _T | None], count: int, workers: int | None, scheduler: str | None
) -> tuple[list[_T], float]:
    """The results of the draws that have one, and the share that has none."""
    results = successes(task, count, workers, scheduler)
    if not results:
        raise JobError(f"libRoadRunner failed on every one of the {count} draws")
    return results, 1 - len(results) / count
