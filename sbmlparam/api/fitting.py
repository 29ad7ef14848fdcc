"""convert, fit and balance."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.table import Table
from ..errors import InputError
from ..inputs import read_inputs
from ..network.sources import Source
from ..output.files import check_outputs, companion
from ..pipeline import Options, run
from ..posterior.readout import constants_under
from ..posterior.sidecar import unpack
from ..result import Fit, load
from ..settings import read_settings
from .arguments import (
    PathName,
    at_least,
    choose,
    fit_files,
    job,
    open_source,
    paths_among,
    several,
    table_writer,
)


def convert(
    model: Any,
    output: PathName | None = None,
    *,
    in_place: bool = False,
    prune: bool = False,
    replace_laws: bool = False,
    settings: PathName | Mapping[str, Any] | None = None,
    roles: Mapping[str, str] | None = None,
    law: str | None = None,
) -> Fit:
    """Give a network rate laws and parameters from priors alone: `fit` without data."""
    source = open_source(model)
    source.data = []
    return fit(
        source,
        output=output,
        in_place=in_place,
        prune=prune,
        replace_laws=replace_laws,
        settings=settings,
        roles=roles,
        law=law,
    )


@job
def fit(
    model: Any,
    data: Table | Sequence[Table] = (),
    output: PathName | None = None,
    *,
    in_place: bool = False,
    prune: bool = False,
    replace_laws: bool = False,
    only_condition: str | Sequence[str] = (),
    fresh: bool = False,
    method: str = "laplace",
    draws: int | None = None,
    seed: int = 0,
    prior: PathName | Fit | None = None,
    engine: str = "kernel",
    condition: str | None = None,
    settings: PathName | Mapping[str, Any] | None = None,
    roles: Mapping[str, str] | None = None,
    law: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Fit:
    """Estimate the posterior, and write kinetic SBML, its sidecar, the estimates and a report."""
    choose("method", method, ("laplace", "ensemble", "nuts"))
    choose("engine", engine, ("kernel", "roadrunner"))
    at_least("draws", draws, 2)
    at_least("seed", seed, 0)
    at_least("workers", workers, 1)
    source = open_source(model)
    data = several(data) or source.data
    path = _output_path(source, output, in_place)
    protected = paths_among([*data, settings, None if in_place else source.path])
    previous = None if prior is None else load(prior)
    check_outputs(fit_files(path), protected + fit_files(previous.path if previous else None))
    changes = _changes(settings, roles, law)
    inputs = read_inputs(source, data, changes, several(only_condition), fresh, replace_laws)
    earlier = None if previous is None else previous.posterior.as_prior()
    if inputs.inherits and earlier is None and source.path is not None:
        earlier = unpack(companion(source.path, "posterior.npz"), None)[0].earlier
    options = Options(method, draws, seed, engine, condition, prune, scheduler, workers)
    return run(inputs, path, options, earlier)


@job
def balance(
    model: Any,
    data: Table | Sequence[Table] = (),
    output: PathName | None = None,
    *,
    replace_laws: bool = False,
    settings: PathName | Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Step 1 alone: thermodynamically consistent constants from priors and data on constants."""
    data, source = several(data), open_source(model)
    write = table_writer(output, paths_among([*data, settings, source.path]))
    inputs = read_inputs(source, data, read_settings(settings), replace_laws=replace_laws)
    problem = inputs.constants_problem()
    return write(constants_under(problem.gaussian, problem).reset_index(drop=True))


def _changes(
    settings: PathName | Mapping[str, Any] | None, roles: Mapping[str, str] | None, law: str | None
) -> dict[str, Any]:
    changes = read_settings(settings)
    if roles:
        changes["roles"] = {**changes.get("roles", {}), **roles}
    return changes | ({"law": law} if law else {})


def _output_path(source: Source, output: PathName | None, in_place: bool) -> Path:
    if not in_place:
        return Path(output or f"{Path(source.name).name}.kinetic.xml")
    if output is not None:
        raise InputError("give either an output or --in-place, not both")
    if not source.is_sbml or source.path is None:
        raise InputError(f"--in-place takes an SBML file, which {source.origin} is not; use -o")
    return source.path
