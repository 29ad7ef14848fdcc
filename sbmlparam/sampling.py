"""The stages of `sample`: one SBML file for each draw of a saved fit."""

import re
from functools import partial
from pathlib import Path

import libsbml
import numpy as np

from .errors import InputError, JobError
from .output.files import check_outputs, write_files
from .output.prune import pruned
from .posterior.ensemble import Draws, checkpoints_of, draw_ensemble, forget
from .progress import log, stage, tick
from .result import Fit
from .steady.active import confirm

_DRAW_FILE = re.compile(r"draw_\d+\.xml")


def write_samples(
    fit: Fit, folder: Path, condition: str | None, raw: bool, prune: bool, draws: Draws
) -> list[Path]:
    """Draws replace those that an earlier run left in the folder, and nothing else."""
    c, stored = fit.condition_index(condition), fit.posterior.draws
    paths = [
        folder / f"draw_{k + 1:0{max(4, len(str(draws.number)))}}.xml" for k in range(draws.number)
    ]
    earlier = [path for path in folder.glob("*.xml") if _DRAW_FILE.fullmatch(path.name)]
    if not folder.resolve().parent.is_dir():
        raise InputError(f"{folder}: the folder {folder.resolve().parent} does not exist")
    for path in earlier:
        check_outputs([path], [fit.path])
    checkpoints = checkpoints_of(folder)
    if raw:
        rows = fit.posterior.gaussian_draws(draws.number, np.random.default_rng(draws.seed))
        log.warning("Raw Gaussian draws need not be steady, stable or close to the data.")
    elif stored is not None and len(stored) >= draws.number:
        rows = fit.valid_draws(*draws)
    else:
        ensemble = draw_ensemble(fit.problem, fit.posterior.state, *draws, checkpoints)
        rows = ensemble.draws
        log.warning(ensemble.account)
    stage("Writing the models")
    model = fit.kinetic_model(condition)
    keep = fit.running([c])

    def text(k: int) -> bytes:
        tick(f"{k + 1} of {len(rows)}")
        fit.move(model, rows[k], c)
        document = model.document
        if prune or fit.posterior.facts["pruned"]:
            document = pruned(document, model.record, keep)
        if k == 0 and not raw:
            confirm(model.document, model.laws.network).result()
        return libsbml.writeSBMLToString(document).encode()

    made = not folder.exists()
    try:
        folder.mkdir(exist_ok=True)
        stale = dict.fromkeys(set(earlier) - set(paths))
        write_files({path: partial(text, k) for k, path in enumerate(paths)} | stale)
    except OSError as error:
        raise JobError(f"cannot write to {folder}: {error.strerror}") from error
    finally:
        if made and folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
    forget(checkpoints)
    return paths
