"""What the functions do with their arguments before any work starts."""

import functools
import gc
from collections.abc import Callable, Collection, Sequence
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeAlias, TypeVar

import pandas as pd
from threadpoolctl import ThreadpoolController

from ..errors import InputError
from ..network.sources import Source, open_model
from ..output.files import COMPANIONS, check_outputs, companion, recover, write_files
from ..output.tables import to_csv
from ..progress import stage

PathName: TypeAlias = str | PathLike[str]
_P = ParamSpec("_P")
_R = TypeVar("_R")


@functools.cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes longer than a small job. SciPy has a BLAS of its own."""
    import_module("scipy.linalg")
    return ThreadpoolController()


def job(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Our dense matrices are small, and threads in BLAS only slow them down.

    A job also builds many objects that all stay alive, and looking for garbage there is wasted.
    """

    @functools.wraps(function)
    def limited(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        usual = gc.get_threshold()
        gc.set_threshold(500_000)
        try:
            with _thread_pools().limit(limits=1):
                return function(*args, **kwargs)
        finally:
            gc.set_threshold(*usual)

    return limited


def several(value: Any) -> list[Any]:
    """A lone path, name or frame stands for a list of one."""
    if value is None:
        return []
    return [value] if isinstance(value, str | PathLike | pd.DataFrame) else list(value)


def paths_among(values: Sequence[Any]) -> list[Path]:
    return [Path(value) for value in values if isinstance(value, str | PathLike)]


def choose(what: str, value: str, allowed: Collection[str]) -> None:
    if value not in allowed:
        raise InputError(f"unknown {what} {value!r}; use {' or '.join(allowed)}")


def at_least(what: str, value: float | None, least: float) -> None:
    if value is not None and not least <= value < float("inf"):
        raise InputError(f"{what} must be at least {least:g}, not {value}")


def open_source(model: Any) -> Source:
    """Any model, a fit included."""
    if isinstance(model, Source):
        return model
    stage("Opening the model")
    model = getattr(model, "path", model)
    if isinstance(model, str | PathLike):
        recover(Path(model))
    return open_model(model)


def fit_files(path: Path | None) -> list[Path]:
    return [path, *(companion(path, ending) for ending in COMPANIONS)] if path else []


def table_writer(
    output: PathName | None, inputs: Sequence[Path]
) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """Checks the output now, and returns a function that writes a table there if asked to."""
    if output is not None:
        check_outputs([Path(output)], inputs)

    def write(table: pd.DataFrame) -> pd.DataFrame:
        if output is not None:
            write_files({Path(output): to_csv(table)})
        return table

    return write
