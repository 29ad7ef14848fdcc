"""Prior, first and second posterior, drawn as in figures 4 to 6 of Liebermeister and Klipp 2006."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..analysis.stages import SYMBOLS, Stage
from ..arrays import Floats
from .charts import ALARM
from .course_plots import mark_steps, panels

_COLOURS, _MARKERS, _LINES = ("#8ecae6", "#1d4e9e", "#a23bb0"), "o*D", ("--", "-.", "-")
_TRUE: dict[str, Any] = {
    "marker": "s",
    "color": "black",
    "fillstyle": "none",
    "linestyle": "",
    "label": "true",
}


def marginals(stages: Sequence[Stage], data: Floats, truth: Floats | None) -> Figure:
    """Figure 4. The energy constants are far wider than the rest, so they get their own axes."""
    coordinates = stages[0].coordinates
    groups = [coordinates.of_quantity(*names) for names in (list(SYMBOLS)[:1], list(SYMBOLS)[1:])]
    figure = Figure(figsize=(13, 8), layout="constrained")
    grid = figure.subplots(2, 2, sharex="col", width_ratios=[len(g) + 1 for g in groups])
    for row, pair in zip(grid, ((0, 1), (1, 2))):
        for panel, group in zip(row, groups):
            places = np.arange(len(group))
            for shift, k in zip((-0.25, 0.25), pair):
                sd = np.sqrt(np.diag(stages[k].covariance))[group]
                style = {"fmt": _MARKERS[k], "color": _COLOURS[k], "label": stages[k].name}
                panel.errorbar(places + shift, stages[k].mean[group], sd, markersize=5, **style)
            own = data[np.isin(data[:, 0], group)]
            if pair[0] == 0 and len(own):
                at = np.searchsorted(group, own[:, 0])
                panel.errorbar(at, *own[:, 1:].T, fmt="o", color=ALARM, mfc="none", label="data")
            if truth is not None:
                panel.plot(places, coordinates.of(truth)[group], **_TRUE)
            ids = [coordinates.variables[k].id for k in group]
            panel.set_xticks(places, ids, rotation=90, fontsize=8)
            panel.spines[["top", "right"]].set_visible(False)
        row[0].set_ylabel("ln kG = G / RT")
        row[1].set_ylabel("ln value (mM, 1/s)")
        row[1].legend(ncols=4, frameon=False, loc="upper left")
    figure.suptitle("Marginal distributions: mean and standard deviation")
    return figure


def spectra(stages: Sequence[Stage]) -> Figure:
    """Figure 5."""
    coordinates = stages[0].coordinates
    figure = Figure(figsize=(13, 5), layout="constrained")
    left, *maps = figure.subplots(1, 3, width_ratios=(2.6, 3, 3))
    for stage, colour, line in zip(stages, _COLOURS, _LINES):
        values = stage.directions()[0]
        ranks = np.arange(1, len(values) + 1)
        left.semilogx(values, ranks, line, color=colour, marker=".", label=stage.name)
    left.set(xlabel="eigenvalue of the covariance", ylabel="direction")
    left.set_ylim(len(values) + 0.5, 0.5)
    left.legend(frameon=False, loc="upper right", fontsize=8)
    groups = {symbol: coordinates.of_quantity(name) + 1 for name, symbol in SYMBOLS.items()}
    groups = {symbol: g for symbol, g in groups.items() if len(g) and g[0] <= len(values)}
    edges = (0.5, len(values) + 0.5, len(values) + 0.5, 0.5)
    for panel, stage in zip(maps, stages[1:]):
        vectors = stage.directions()[1]
        largest = np.take_along_axis(vectors, np.abs(vectors).argmax(axis=1)[:, None], axis=1)
        drawn = panel.imshow(
            vectors / largest, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", extent=edges
        )
        panel.set_xticks([g.mean() for g in groups.values()], list(groups))
        panel.vlines([g[0] - 0.5 for g in groups.values()], *edges[:2], color="0.4", linewidth=0.6)
        panel.set_title(f"Eigenvectors of the {stage.name}", fontsize=11)
    figure.colorbar(drawn, ax=maps, label="share of the largest element")
    return figure


def bands(
    names: Sequence[str],
    times: Floats,
    stages: dict[str, Floats],
    truth: Floats | None,
    steps: Sequence[float],
) -> Figure:
    """Figure 6. Each stage has a mean and a standard deviation, by time and species.

    The bands of the wider ones leave the picture, so a second panel compares their widths.
    """
    figure, axes = panels(2 * len(names), 4)
    figure.set_size_inches(13, figure.get_size_inches()[1] + 0.6)
    for k, (panel, widths, name) in enumerate(zip(axes[::2], axes[1::2], names)):
        for (label, (mean, sd)), colour, line in zip(stages.items(), _COLOURS, _LINES):
            edges = mean[:, k] - sd[:, k], mean[:, k] + sd[:, k]
            panel.fill_between(times, *edges, color=colour, alpha=0.55, linewidth=0, label=label)
            widths.semilogy(times[1:], sd[1:, k], line, color=colour)
        if truth is not None:
            panel.plot(times, truth[:, k], markevery=8, markersize=4, **_TRUE)
        panel.set(ylim=(0, 2.5 * edges[1].max()), ylabel="concentration (mM)")
        widths.set_ylabel("standard deviation (mM)")
        for one in (panel, widths):
            mark_steps(one, steps)
            one.set_xlabel("time (s)")
            one.set_title(name, fontsize=11, parse_math=False)
    handles = axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle("Time courses of the draws: mean ± standard deviation")
    return figure
