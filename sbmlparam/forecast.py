"""The stages of `predict`, from a saved fit."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from .analysis.changes import resolve
from .analysis.prediction import OverDraws, Prediction
from .arrays import Floats, floats
from .data.table import Table
from .errors import InputError, JobError, listing
from .inputs import read_inputs
from .output.summary import omissions
from .parallel import successes
from .pipeline import Options, estimate
from .posterior.ensemble import Draws
from .posterior.posterior import HIDDEN, summarise, summarise_draws
from .posterior.readout import describe
from .progress import stage
from .result import Fit
from .steady.homeostasis import Homeostasis
from .steady.roadrunner_engine import RoadRunnerEngine

# Refitting a draw takes many seconds beyond this many parameters and states.
_MOST_FOR_ENSEMBLE = 6000
_LARGE, _PROBES = 200, 10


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
            _probe(fit, prediction, homeostasis, c, draws)
            rows = fit.valid_draws(*draws)
        table = _table(fit, prediction, homeostasis, c, rows, draws)
        tables.append(table)
        lines.append(_account(name, table, rows))
        unregulated = fit.laws.network.anchored and not homeostasis.active
        untried = unregulated and fit.inputs.settings.homeostasis != "on"
        if untried and table.no_steady_state.iloc[0] > 0.1:
            lines.append('More draws settle if the fit has the setting homeostasis = "on".')
    table = pd.concat(tables, ignore_index=True)
    table.attrs["summary"] = "\n".join(lines + _left_out(fit, data))
    return table


def _probe(
    fit: Fit, prediction: Prediction, homeostasis: Homeostasis, c: int, draws: Draws
) -> None:
    """Draws of a large model take minutes, so a few show first whether any will serve."""
    large = fit.posterior.draws is None and len(prediction.condition.edges) > _LARGE
    if large and prediction.changes and prediction.settled(prediction.reference) is None:
        few = draws._replace(number=min(draws.number, _PROBES))
        states = homeostasis.extend(fit.laws.one_condition(fit.valid_draws(*few), c))
        if not len(_settled(prediction, states, draws)):
            what = f"the central model, like each of the first {few.number} draws,"
            raise prediction.failure(what, prediction.reference)


def _settled(prediction: Prediction, states: Floats, draws: Draws) -> Floats:
    """The new states of those that have one."""
    task = OverDraws(prediction, states)
    return floats(successes(task, len(states), draws.workers, draws.scheduler))


def _with_conditions(fit: Fit, data: Sequence[Table], only: str | None) -> tuple[Fit, list[str]]:
    """Fit the new conditions together with the old, whose data inform the shared constants."""
    inputs = read_inputs(fit.source(), data)
    posterior, problem, _ = estimate(inputs, Options(), fit.posterior.earlier)
    joint = Fit(fit.path, posterior, "")
    joint.inputs, joint.laws, joint.problem = inputs, inputs.laws, problem
    new = [name for name in joint.conditions if name not in fit.conditions]
    if not new:
        if lost := inputs.observations.lost_conditions:
            raise JobError("\n".join(lost.values()))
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
            raise prediction.failure("the posterior's centre", before)
        block = fit.laws.one_condition(np.arange(len(fit.posterior.state)), c)
        loadings = homeostasis.follow(fit.posterior.loadings[block])
        if prediction.changes:
            loadings = prediction.derivative(before, after) @ loadings
        sd = np.sqrt(fit.posterior.factor.variances(readout @ loadings))
        table = summarise(labels, readout @ after + offset, sd)
    else:
        states = homeostasis.extend(fit.laws.one_condition(rows, c))
        before = states.mean(axis=0)
        found = _settled(prediction, states, draws) if prediction.changes else states
        if not len(found):
            raise prediction.failure(f"the first of {len(rows)} draws, like all others,", states[0])
        failed = 1 - len(found) / len(rows)
        table = summarise_draws(labels, (readout @ found.T).T + offset)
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
        # The range of n draws holds a new one with the chance (n − 1) / (n + 1).
        if (kept := round((1 - share) * len(rows))) < 39:
            cover = (kept - 1) / (kept + 1)
            text += f" They cover about {cover:.0%}, not 95%: ask for more --draws."
    for row in table[table.quantity == "growth_rate"].itertuples():
        before = f", from {row.before:.3g}" if not np.isclose(row.before, row.value) else ""
        text += f"\nGrowth per hour: {row.value:.3g} ({row.lower:.3g} to {row.upper:.3g}){before}."
    return text


def _left_out(fit: Fit, data: Sequence[Table]) -> list[str]:
    if not data:
        return []
    return [f"Left out: {line}" for line in omissions(fit.unused)]
