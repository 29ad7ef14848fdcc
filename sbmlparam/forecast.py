"""The stages of `predict` and `sample`, from a saved fit."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import libsbml
import numpy as np
import pandas as pd
from scipy import sparse

from .analysis.changes import resolve
from .analysis.prediction import OverDraws, Prediction, no_steady_state
from .arrays import Floats, floats
from .data.table import Table
from .errors import InputError, JobError, listing
from .inputs import read_inputs
from .output.files import check_outputs, write_files
from .output.prune import pruned
from .output.summary import omissions
from .parallel import run_tasks
from .pipeline import Options, estimate
from .posterior.ensemble import checkpoints_of, draw_ensemble, forget
from .posterior.posterior import HIDDEN, summarise, summarise_draws
from .posterior.readout import describe
from .progress import log, stage, tick
from .result import Fit
from .steady.active import confirm
from .steady.homeostasis import Homeostasis
from .steady.roadrunner_engine import RoadRunnerEngine

# Refitting a draw takes many seconds beyond this many parameters and states.
_MOST_FOR_ENSEMBLE = 6000
_DRAW_FILE = re.compile(r"draw_\d+\.xml")


class Draws(NamedTuple):
    number: int
    seed: int
    workers: int | None
    scheduler: str | None


def forecast(
    fit: Fit,
    scale: Mapping[str, float],
    levels: Mapping[str, float],
    data: Sequence[Table],
    condition: str | None,
    method: str | None,
    draws: Draws,
) -> pd.DataFrame:
    # First, so that a mistyped id does not wait for a fit.
    changes = resolve(fit.laws, scale, levels)
    if data:
        fit, names = _with_conditions(fit, data, condition)
        changes = resolve(fit.laws, scale, levels)
    else:
        names = [fit.conditions[fit.condition_index(condition)]]
    if method is None:
        quick = fit.posterior.draws is not None or fit.problem.free.sum() <= _MOST_FOR_ENSEMBLE
        method = "ensemble" if quick else "analytic"
    stored = fit.posterior.draws
    if stored is not None and 2 * len(stored) >= draws.number:
        draws = draws._replace(number=min(draws.number, len(stored)))
    rows = None
    tables, lines = [], []
    for name in names:
        stage(f"Predicting ({name})")
        c = fit.condition_index(name)
        homeostasis = fit.homeostasis(c)
        before = homeostasis.extend(fit.laws.one_condition(fit.posterior.state, c))
        prediction = Prediction(homeostasis.laws, changes, before, name, fit.temperature(c))
        prediction.check()
        if fit.laws.network.keeps_laws:
            model = fit.kinetic_model(name, for_engine=True)
            parts = [prediction.condition], model.document, model.symbols
            prediction.record_engine = RoadRunnerEngine(fit.laws, *parts)
        if method == "ensemble" and rows is None:
            rows = fit.valid_draws(*draws)
        table = _table(fit, prediction, homeostasis, c, rows, draws)
        tables.append(table)
        lines.append(_account(name, table, rows))
    table = pd.concat(tables, ignore_index=True)
    table.attrs["summary"] = "\n".join(lines + _left_out(fit, data))
    return table


def _with_conditions(fit: Fit, data: Sequence[Table], only: str | None) -> tuple[Fit, list[str]]:
    """Fit the new conditions together with the old, whose data inform the shared constants."""
    inputs = read_inputs(fit.source(), data)
    posterior, problem, _ = estimate(inputs, Options(), fit.posterior.earlier)
    joint = Fit(fit.path, posterior, "")
    joint.inputs, joint.laws, joint.problem = inputs, inputs.laws, problem
    new = [name for name in joint.conditions if name not in fit.conditions]
    if not new:
        lost = [
            text for text in posterior.facts["assumptions"] if text.startswith("Left out whole")
        ]
        if lost:
            raise JobError("\n".join(lost))
        raise InputError(
            f"the data name no new condition; the fit has {listing(fit.conditions)}. Give the "
            "rows another name in the column `condition`, or add them with `sbmlparam fit`."
        )
    if only not in (None, *new):
        raise InputError(f"the data have no new condition {only}; they have {listing(new)}")
    return joint, [only] if only else new


def _table(
    fit: Fit,
    prediction: Prediction,
    homeostasis: Homeostasis,
    c: int,
    rows: Floats | None,
    draws: Draws,
) -> pd.DataFrame:
    laws, name = prediction.laws, fit.conditions[c]
    size = laws.size(1)
    labels, derivation, offset = describe(
        laws, [prediction.condition], size, fit.inputs.settings.flux_unit
    )
    state = ((labels.condition == name) & ~labels.quantity.isin(HIDDEN)).to_numpy()
    readout = sparse.vstack([sparse.eye_array(size), derivation], format="csr")[state]
    offset, labels = np.concatenate([np.zeros(size), offset])[state], labels[state]
    before, failed = prediction.reference, 0.0
    if rows is None:
        after = prediction.settled(before) if prediction.changes else before
        if after is None:
            raise no_steady_state("the posterior's centre")
        block = fit.laws.one_condition(np.arange(len(fit.posterior.state)), c)
        loadings = homeostasis.follow(fit.posterior.loadings[block])
        if prediction.changes:
            loadings = prediction.derivative(before, after) @ loadings
        sd = np.sqrt(fit.posterior.factor.variances(readout @ loadings))
        table = summarise(labels, readout @ after + offset, sd)
    else:
        states = homeostasis.extend(fit.laws.one_condition(rows, c))
        before = states.mean(axis=0)
        if prediction.changes:
            task = OverDraws(prediction, states)
            found = run_tasks(task, range(len(rows)), draws.workers, draws.scheduler)
            states = floats([z for z in found if z is not None])
        if not len(states):
            raise no_steady_state(f"each of the {len(rows)} draws")
        failed = 1 - len(states) / len(rows)
        table = summarise_draws(labels, (readout @ states.T).T + offset)
    unchanged = summarise(labels, readout @ before + offset, np.zeros(len(labels))).value
    return table.assign(before=unchanged, no_steady_state=failed)


def _account(name: str, table: pd.DataFrame, rows: Floats | None) -> str:
    where = "" if name == "default" else f"{name}: "
    if rows is None:
        text = f"{where}intervals from the linear propagation of the covariance."
    else:
        share = table.no_steady_state.iloc[0]
        text = (
            f"{where}{round(share * len(rows))} of {len(rows)} draws ({share:.0%}) have no stable "
            f"steady state here; the intervals are those of the others."
        )
    for row in table[table.quantity == "growth_rate"].itertuples():
        before = f", from {row.before:.3g}" if not np.isclose(row.before, row.value) else ""
        text += f"\nGrowth per hour: {row.value:.3g} ({row.lower:.3g} to {row.upper:.3g}){before}."
    return text


def _left_out(fit: Fit, data: Sequence[Table]) -> list[str]:
    if not data:
        return []
    return [f"Left out: {line}" for line in omissions(fit.unused)]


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
            confirm(model.document, model.laws.network)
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
