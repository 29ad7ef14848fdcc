"""predict and sample."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from ..data.table import Table
from ..errors import InputError
from ..forecast import forecast
from ..posterior.ensemble import Draws
from ..result import Fit, load
from ..sampling import write_samples
from .arguments import (
    PathName,
    at_least,
    choose,
    fit_files,
    job,
    paths_among,
    several,
    table_writer,
)


@job
def predict(
    model: PathName | Fit,
    output: PathName | None = None,
    *,
    scale: Mapping[str, float] | None = None,
    set: Mapping[str, float] | None = None,
    data: Table | Sequence[Table] = (),
    condition: str | None = None,
    method: str | None = None,
    draws: int = 200,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """The steady state after a change or in a new condition, with 95% intervals.

    `attrs["summary"]` of the table says how it was made, and how many draws have no such state.
    """
    if method is not None:
        choose("method", method, ("ensemble", "analytic"))
    fit, data = load(model), several(data)
    write = table_writer(output, fit_files(fit.path) + paths_among(data))
    wanted = _draws(draws, 2, seed, workers, scheduler)
    return write(forecast(fit, scale or {}, set or {}, data, condition, method, wanted))


@job
def sample(
    model: PathName | Fit,
    n: int = 100,
    output: PathName | None = None,
    *,
    condition: str | None = None,
    raw: bool = False,
    prune: bool = False,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[Path]:
    """Write one SBML file for each of n draws into a folder, and return their paths."""
    fit = load(model)
    folder = Path(f"{fit.path.name.partition('.')[0]}.draws" if output is None else output)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder")
    wanted = _draws(n, 1, seed, workers, scheduler)
    return write_samples(fit, folder, condition, raw, prune, wanted)


def _draws(count: int, least: int, seed: int, workers: int | None, scheduler: str | None) -> Draws:
    at_least("the number of draws", count, least)
    at_least("seed", seed, 0)
    at_least("workers", workers, 1)
    return Draws(count, seed, workers, scheduler)
