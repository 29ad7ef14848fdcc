"""Draws that are working models: perturb priors and data by their errors, and fit again."""

import hashlib
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, floats
from ..errors import JobError
from ..parallel import run_tasks
from ..progress import stage, tick
from ..steady.homeostasis import PLAUSIBLE
from .charts import ParameterChart, StateChart
from .mode import find_mode
from .problem import Problem
from .repair import stabilise
from .start import settled

_ATTEMPTS = 10


class Draws(NamedTuple):
    """Which draws are wanted, and where they are made."""

    number: int
    seed: int
    workers: int | None
    scheduler: str | None


class Ensemble(NamedTuple):
    draws: Floats
    repaired: int
    rejected: int

    @property
    def account(self) -> str:
        return (
            f"{len(self.draws)} draws, each steady and stable: {self.repaired} needed a repair "
            f"to be stable, and {self.rejected} more were rejected and drawn again."
        )


@dataclass
class _Refit:
    problem: Problem
    mode: Floats
    seed: int

    def __getstate__(self) -> dict[str, object]:
        return {"problem": self.problem, "mode": self.mode, "seed": self.seed}

    @cached_property
    def chart(self) -> StateChart | ParameterChart:
        return StateChart(self.problem) if self.problem.anchored else ParameterChart(self.problem)

    def __call__(self, number: int) -> Floats:
        """One draw, followed by whether it was repaired and how many were rejected before it."""
        problem = self.problem
        for attempt in range(_ATTEMPTS):
            rng = np.random.default_rng([self.seed, number, attempt])
            mean = problem.gaussian.draw(rng)
            objective = problem.objective.perturbed(self.mode, mean, rng)
            # A draw lies half a unit of log density per parameter from the mode anyway.
            tolerance = problem.free.sum() * (0.002 if problem.anchored else 0.0003)
            fit = find_mode(objective, self.chart, self.mode.copy(), tolerance, 100)
            if not fit.converged:
                continue
            strengths = list(problem.regulated_conditions(fit.z).values())
            fit.z[strengths] = rng.uniform(*PLAUSIBLE)
            repair = stabilise(problem, objective, fit.z)
            if repair.unstable and not problem.laws.network.keeps_laws:
                continue
            z = settled(problem, repair.z) if repair.steps and not problem.anchored else repair.z
            return np.concatenate([problem.complete(z, mean), [repair.steps > 0, attempt]])
        raise JobError(f"{_ATTEMPTS} draws in a row gave no stable steady state; try --method nuts")


def draw_ensemble(
    problem: Problem,
    mode: Floats,
    count: int,
    seed: int,
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoints: Path | None = None,
    first: int = 0,
) -> Ensemble:
    """The draws with the numbers from `first` up to `count`.

    Finished draws wait in the folder `checkpoints`, from which an interrupted run resumes.
    """
    key = hashlib.sha256(mode.round(9).tobytes() + f"{seed}".encode()).hexdigest()[:16]
    done: dict[int, Floats] = {}
    if checkpoints is not None:
        checkpoints.mkdir(exist_ok=True)
        for path in checkpoints.glob(f"{key}-*.npy"):
            done[int(path.stem.partition("-")[2])] = np.load(path)
    wanted = [number for number in range(first, count) if number not in done]
    resumed = f", resuming after {count - len(wanted)}" if len(wanted) < count else ""
    stage(f"Drawing {count} models{resumed}")
    try:
        for draw, number in zip(
            run_tasks(_Refit(problem, mode, seed), wanted, workers, scheduler), wanted
        ):
            done[number] = draw
            tick(f"{len(done)} done")
            if checkpoints is not None:
                np.save(checkpoints / "partial.npy", draw)
                (checkpoints / "partial.npy").replace(checkpoints / f"{key}-{number}.npy")
    except (JobError, OSError) as error:
        forget(checkpoints)
        raise JobError(str(error)) from error
    table = floats([done[number] for number in range(first, count)])
    return Ensemble(table[:, :-2], int(table[:, -2].sum()), int(table[:, -1].sum()))


def checkpoints_of(output: Path) -> Path:
    return output.resolve().with_name(f".{output.resolve().name}.sbmlparam-draws")


def forget(checkpoints: Path | None) -> None:
    if checkpoints is not None:
        shutil.rmtree(checkpoints, ignore_errors=True)
