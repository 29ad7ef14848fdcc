"""convert, fit and balance."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.joint import Joint
from ..data.observations import by_cause, regulation_of
from ..data.quantities import QUANTITIES
from ..data.table import Table
from ..errors import InputError
from ..inputs import Inputs, read_inputs
from ..network.sources import Source
from ..output.files import check_outputs, companion, write_files
from ..output.sbtab import to_sbtab
from ..output.tables import to_format
from ..pipeline import Options, run
from ..posterior.constants import one_substrate
from ..posterior.sidecar import unpack
from ..posterior.step_one import balance_constants
from ..progress import log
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
    mechanisms: Mapping[str, PathName] | None = None,
    sbtab: PathName | None = None,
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
    protected += fit_files(previous.path if previous else None)
    check_outputs(fit_files(path), protected)
    for extra in paths_among([sbtab]):
        saved = [file for name in (mechanisms or {}).values() for file in fit_files(Path(name))]
        check_outputs([extra], protected + fit_files(source.path) + saved)
        if extra.resolve() in (file.resolve() for file in fit_files(path)):
            raise InputError(f"{extra} is another output of this job; give --sbtab its own name")
    joint = [_mechanism_data(name, saved, path) for name, saved in (mechanisms or {}).items()]
    changes = setting_changes(settings, roles, law)
    regulation = None if previous is None else regulation_of(previous.inputs.observations)
    inputs = read_inputs(
        source,
        data,
        changes,
        several(only_condition),
        fresh,
        replace_laws,
        joint,
        regulation=regulation,
    )
    for measured in joint:
        from ..mechanism.bridge import check_direction

        one_substrate(inputs.laws, measured)
        check_direction(measured, inputs.laws, inputs.energies, inputs.settings.temperature)
    earlier = None if previous is None else previous.posterior.as_prior()
    if inputs.inherits and earlier is None and source.path is not None:
        earlier = unpack(companion(source.path, "posterior.npz"), None)[0].earlier
    options = Options(method, draws, seed, engine, condition, prune, scheduler, workers)
    return run(inputs, path, options, earlier, None if sbtab is None else Path(sbtab))


@job
def balance(
    model: Any,
    data: Table | Sequence[Table] = (),
    output: PathName | None = None,
    *,
    replace_laws: bool = False,
    settings: PathName | Mapping[str, Any] | None = None,
    roles: Mapping[str, str] | None = None,
    law: str | None = None,
) -> pd.DataFrame:
    """Step 1 alone: thermodynamically consistent constants from priors and data on constants."""
    source = open_source(model)
    data = several(data) or source.data
    check_outputs(paths_among([output]), paths_among([*data, settings, *fit_files(source.path)]))
    changes = setting_changes(settings, roles, law)
    inputs = read_inputs(source, data, changes, replace_laws=replace_laws)
    if inputs.network.maud is not None:
        raise InputError(f"{source.origin}: a Maud model has priors of its own; use `fit`")
    if all(reaction.law == "kept" for reaction in inputs.network.reactions):
        raise InputError(
            f"{source.origin} has rate laws of its own; --replace-laws inserts ours, whose "
            "constants can be balanced"
        )
    table = balance_constants(inputs.laws, inputs.observations, inputs.settings, inputs.energies)
    table.reset_index(drop=True, inplace=True)
    _tell_left_out(inputs)
    for path in paths_among([output]):
        sbtab = path.suffix.lower() in (".tsv", ".sbtab")
        content = (
            to_sbtab(table, inputs.network, inputs.settings) if sbtab else to_format(table, path)
        )
        write_files({path: content})
    return table


def _tell_left_out(inputs: Inputs) -> None:
    if unused := inputs.observations.unused:
        causes = by_cause(unused)
        more = [f"and {len(causes) - 8} more causes; `sbmlparam check` lists them"]
        lines = causes[:8] + more * (len(causes) > 8)
        log.warning("\n  ".join([f"Left out {len(unused)} rows:", *lines]))
    if states := sum(QUANTITIES[row.quantity].state for row in inputs.observations.rows):
        log.warning(f"Left out {states} rows on steady states, which only `fit` uses.")


def _mechanism_data(reaction: str, saved: PathName, output: Path) -> Joint:
    from ..mechanism.bridge import as_data

    result = load(saved)
    check_outputs(fit_files(output), fit_files(result.path))
    return as_data(result.posterior, reaction, result.path.name)


def setting_changes(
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
