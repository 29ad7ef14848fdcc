"""report and export."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..network.sources import stem
from ..output.files import check_outputs, companion, sbml_content, write_files
from ..output.report import render
from ..result import Fit, load
from .arguments import PathName, at_least, fit_files, job, several

_ENDINGS = (".xml", ".sbml", ".xml.gz", ".csv", ".omex")


@job
def report(model: PathName | Fit, output: PathName | None = None) -> Path:
    """Write the HTML report of a saved fit, by default beside it. Returns its path."""
    fit = load(model)
    own = companion(fit.path, "report.html")
    path = own if output is None else Path(output)
    check_outputs([path], [file for file in fit_files(fit.path) if file != own])
    write_files({path: render(fit.posterior).encode()})
    return path


@job
def export(
    model: PathName | Fit,
    output: PathName | None = None,
    *,
    condition: str | None = None,
    prune: bool = False,
    ids: str | Sequence[str] = (),
    quantity: str | Sequence[str] = (),
    duration: float = 600.0,
) -> Path:
    """Write SBML (.xml), a block of the covariance (.csv) or a COMBINE archive (.omex).

    The ending of `output` chooses; by default it is an archive. Returns the path.
    """
    from ..exporting import covariance_csv, restate

    at_least("duration", duration, 1e-12)
    fit = load(model)
    path = Path(f"{stem(fit.path)}.omex" if output is None else output)
    check_outputs([path], fit_files(fit.path))
    ending = next((e for e in _ENDINGS if path.name.lower().endswith(e)), None)
    if ending is None:
        raise InputError(f"{path}: end it in .xml (SBML), .csv (covariance) or .omex (archive)")
    if ending == ".csv":
        content = covariance_csv(fit, several(ids), several(quantity), condition)
    elif several(ids) or several(quantity):
        raise InputError("--id and --quantity choose a block of the covariance; add -o NAME.csv")
    elif ending == ".omex":
        content = restate(fit, condition, prune).archive(duration)
    elif path.exists() and companion(path, "posterior.npz").exists():
        raise InputError(f"{path} is a saved fit, and would lose its sidecar; choose another name")
    else:
        content = sbml_content(path, restate(fit, condition, prune).sbml)
    write_files({path: content})
    return path
