"""Charts as Matplotlib figures, for notebooks and papers."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..errors import InputError
from .charts import COLOURS, PALE, Axis, Intervals, Scatter


def draw(charts: Sequence[Scatter | Intervals], what: str) -> Figure:
    """One panel for each chart."""
    if not charts:
        raise InputError(f"this fit has no {what} to plot")
    columns = min(3, len(charts))
    rows = math.ceil(len(charts) / columns)
    figure = pyplot.figure(figsize=(4.4 * columns, 3.8 * rows), layout="constrained")
    for k, chart in enumerate(charts, 1):
        axes = figure.add_subplot(rows, columns, k)
        if isinstance(chart, Scatter):
            _scatter(axes, chart)
        else:
            _intervals(axes, chart)
        axes.set_title(_plain(f"{chart.title}\n{chart.note}".strip()), loc="left", fontsize=9)
        axes.set_xlabel(_plain(chart.x_label))
        axes.spines[["top", "right"]].set_visible(False)
    # A notebook shows the figure that is returned, and would show an open one a second time.
    pyplot.close(figure)
    return figure


def _scatter(axes: Axes, chart: Scatter) -> None:
    x, y = chart.axes((0, 1), (0, 1))
    axes.set(xscale=_scale(x), yscale=_scale(y), xlim=_limits(x), ylim=_limits(y))
    axes.set_ylabel(_plain(chart.y_label))
    if chart.diagonal:
        axes.plot(_limits(x), _limits(y), "--", color="grey", linewidth=1)
    marks = []
    for series, colour in chart.coloured():
        style = "-" if series.line else "o"
        marks += axes.plot(series.x, series.y, style, color=colour, markersize=4, alpha=0.75)
        if series.lower is not None and series.upper is not None:
            spread = axes.fill_between if series.line else axes.vlines
            spread(series.x, series.lower, series.upper, color=colour, alpha=0.3)
    if len(marks) > 1:
        axes.legend(marks, [_plain(s.name) for s in chart.series], frameon=False, fontsize=8)


def _intervals(axes: Axes, chart: Intervals) -> None:
    rows, x = chart.rows, chart.axis(0, 1)
    places = np.arange(len(rows))
    axes.set(xscale=_scale(x), xlim=_limits(x), ylim=(len(rows) - 0.4, -0.6))
    axes.set_yticks(places, [_plain(label) for label in rows.label], fontsize=8)
    if "prior_lower" in rows:
        axes.hlines(places, rows.prior_lower, rows.prior_upper, color=PALE, linewidth=7)
    if chart.bars:
        axes.barh(places, rows.value, 0.65, color=COLOURS[0], alpha=0.5)
    else:
        axes.plot(rows.value, places, "o", color=COLOURS[0], markersize=4)
    axes.hlines(places, rows.lower, rows.upper, color=COLOURS[0], linewidth=1.3)


def _scale(axis: Axis) -> str:
    return "log" if axis.log else "linear"


def _limits(axis: Axis) -> list[float]:
    ends = np.array([axis.low, axis.high])
    # Matplotlib's tick locator overflows near the ends of the floating-point range.
    return (10 ** ends.clip(-200, 200) if axis.log else ends).tolist()


def _plain(text: str) -> str:
    """Dollar signs in the user's ids are not formulas."""
    return text.replace("$", r"\$")
