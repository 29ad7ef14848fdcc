"""The charts of a fit, for the report and for the notebook alike."""

import numpy as np
import pandas as pd

from ..posterior.posterior import Posterior
from . import findings
from .charts import ALARM, COLOURS, Intervals, Scatter, Series
from .page import cell

ROWS = 15
# More points than these hide each other, and only make the page heavy.
_POINTS, _ERROR_BARS = 2000, 60
_NAMES = {
    "km": "Michaelis constants",
    "ki": "Inhibition constants",
    "ka": "Activation constants",
    "kcat": "Turnover numbers",
    "kcat_reverse": "Reverse turnover numbers",
    "kv": "Velocity constants",
    "keq": "Equilibrium constants",
    "dgf": "Formation energies",
    "dgr": "Reaction energies",
    "concentration": "Concentrations",
    "flux": "Fluxes",
    "enzyme": "Enzyme levels",
    "protein": "Proteins",
    "growth_rate": "Growth rates",
    "parameter": "Parameters of the model's own laws",
}


def fit_charts(posterior: Posterior) -> list[Scatter]:
    """Measured against fitted, for each quantity."""
    misfits, charts = findings.misfits(posterior), []
    for quantity in posterior.tables["compared"].quantity.unique():
        rows = misfits[misfits.quantity == quantity]
        shown, log = _spread(rows, _POINTS), bool(rows.log.any())
        bars = len(rows) <= _ERROR_BARS
        groups = _by_condition(shown[~shown.conflict], posterior)
        series = [_measured(name or "no conflict", own, bars) for name, own in groups]
        if shown.conflict.any():
            series.append(_measured("conflict", shown[shown.conflict], bars, ALARM))
        note = f"{(rows.score.abs() <= 2).sum():,} of {len(rows):,} within 2 sd"
        note += f"; {len(shown):,} are drawn" * (len(shown) < len(rows))
        axes = _with_unit("fitted", rows), _with_unit("measured", rows)
        charts.append(Scatter(_NAMES.get(quantity, quantity), series, *axes, log, log, True, note))
    return charts


def _measured(name: str, rows: pd.DataFrame, bars: bool, colour: str = "") -> Series:
    labels = [
        f"{r.label}: measured {cell(r.measured)}, fitted {cell(r.fitted)} {r.unit}"
        for r in rows.itertuples()
    ]
    log = rows.log.astype(bool)
    lower, upper = (
        np.where(log, rows.measured * np.exp(step.clip(-20, 20)), rows.measured + step)
        if bars
        else None
        for step in (-2 * rows.error, 2 * rows.error)
    )
    return Series(name, rows.fitted, rows.measured, labels, lower, upper, colour=colour)


def prior_charts(constants: pd.DataFrame, most: int = ROWS) -> list[Intervals]:
    """Rows of `findings.constants` beside their priors, for each quantity."""
    charts = []
    for quantity, rows in constants.groupby("quantity", sort=False):
        shown = _spread(rows.sort_values("width", kind="stable"), most)
        note = f"{rows.narrowed.sum():,} of {len(rows):,} narrowed"
        note += f"; a spread of {most}" * (len(rows) > most)
        title, axis = _NAMES.get(quantity, quantity), _with_unit(quantity, rows)
        lines = _lines(shown, "id", "prior_lower", "prior_upper")
        charts.append(Intervals(title, lines, axis, bool(rows.gsd.notna().all()), note=note))
    return charts


def force_charts(forces: pd.DataFrame, condition: str) -> list[Scatter | Intervals]:
    """Rows of `findings.driving_forces` in one condition."""
    rows = forces[forces.condition == condition]
    if rows.empty:
        return []
    axis = _with_unit("driving force", rows)
    note = "" if condition == "default" else f"in {condition}"
    ends = {"Driving forces": rows}
    if len(rows) > ROWS:
        strongest = rows[ROWS:][::-1][:ROWS]
        ends = {"Nearest to equilibrium": rows[:ROWS], "Farthest from equilibrium": strongest}
    charts: list[Scatter | Intervals] = [
        Intervals(title, _lines(own, "reaction"), axis, bars=True, note=note)
        for title, own in ends.items()
    ]
    running = _spread(rows[(rows.flux != 0) & (rows.value > 0)], _POINTS)
    if len(running) > ROWS:
        labels = [f"{r.reaction}: {cell(r.value)} {r.unit}" for r in running.itertuples()]
        series = [Series("", running.flux.abs(), running.value, labels)]
        flux = "flux (mM/s)" if rows.unit.iloc[0] else "flux"
        charts.append(Scatter("Force against flux", series, flux, axis, True, True, note=note))
    return charts


def control_charts(posterior: Posterior) -> list[Intervals]:
    axis = "flux control coefficient"
    return [
        Intervals(f"Control over {target}", _lines(rows[:ROWS], "reaction"), axis, bars=True)
        for target, rows in findings.control(posterior).groupby("target")
    ]


def _lines(rows: pd.DataFrame, label: str, *more: str) -> pd.DataFrame:
    return rows[["value", "lower", "upper", *more]].assign(label=rows[label])


def _by_condition(rows: pd.DataFrame, posterior: Posterior) -> list[tuple[str, pd.DataFrame]]:
    """In the order of the fit, so that a condition keeps its colour from chart to chart."""
    names = posterior.facts["conditions"]
    if not 1 < len(names) <= len(COLOURS) or not rows.condition.isin(names).all() or rows.empty:
        return [("", rows)]
    return [(name, rows[rows.condition == name]) for name in names]


def _spread(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """Evenly spaced rows, with the first and the last."""
    count = min(most, len(rows))
    return rows.iloc[np.linspace(0, len(rows) - 1, count).round().astype(int)]


def _with_unit(name: str, rows: pd.DataFrame) -> str:
    return f"{name} ({unit})" if (unit := rows.unit.iloc[0]) else name
