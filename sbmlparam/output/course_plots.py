"""Time courses as a Matplotlib figure, one panel for each output."""

import io
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..arrays import Floats, Ints
from .charts import COLOURS

# How many panels there are if the user chose the outputs, and if not.
_MOST_CHOSEN, _MOST_PANELS = 48, 12


def image(figure: Figure, suffix: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=suffix.lower().lstrip("."), dpi=110)
    return buffer.getvalue()


def panels(count: int, across: int = 3) -> tuple[Figure, list[Axes]]:
    across = min(count, across)
    down = math.ceil(count / across)
    figure = Figure(figsize=(max(4.0 * across, 6), 2.7 * down + 0.7), layout="constrained")
    axes = [figure.add_subplot(down, across, k + 1) for k in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def mark_steps(panel: Axes, times: Sequence[float]) -> None:
    for time in times:
        panel.axvline(time, color="0.6", linestyle=":", linewidth=1)


def course_figure(
    times: Floats,
    outputs: pd.DataFrame,
    values: Floats,
    band: Floats | None,
    failed: float,
    steps: Sequence[float],
    chosen: bool,
) -> Figure:
    most = _MOST_CHOSEN if chosen else _MOST_PANELS
    shown = np.arange(len(outputs))
    notes = []
    if len(shown) > most or not chosen:
        shown = _most_changed(outputs, values, most)
    if len(shown) < len(outputs):
        notes.append(f"{len(shown)} of {len(outputs)} outputs, by their change")
    if band is not None:
        notes.append(f"bands: 95% of the draws ({failed:.0%} failed)")
    figure, axes = panels(len(shown))
    for panel, k in zip(axes, shown):
        output = outputs.iloc[k]
        if band is not None:
            panel.fill_between(times, *band[:, :, k], color=COLOURS[0], alpha=0.2, linewidth=0)
        panel.plot(times, values[:, k], color=COLOURS[0])
        mark_steps(panel, steps)
        low, high = panel.dataLim.intervaly
        if output.quantity == "concentration" and low > 0 and high > 100 * low:
            panel.set_yscale("log")
        elif high - low < 0.01 * abs(high):
            # A steady line must not be magnified into its rounding errors.
            panel.set_ylim(*sorted((0, 1.5 * high)))
        name = "growth" if output.quantity == "growth_rate" else output.species or output.reaction
        panel.set_title(name, fontsize=11, parse_math=False)
        unit = f" ({output.unit})" if output.unit else ""
        panel.set_ylabel(output.quantity.replace("_", " ") + unit)
    figure.supxlabel("time (s)" if outputs.unit.any() else "time", fontsize=10)
    figure.suptitle("; ".join(notes), fontsize=10)
    return figure


def _most_changed(outputs: pd.DataFrame, values: Floats, most: int) -> Ints:
    """Growth, and the concentrations and fluxes that move most, in equal numbers if they can."""
    size, spread = np.abs(values).max(axis=0), np.ptp(values, axis=0)
    # Traces and rounding errors change by large factors, and interest nobody.
    typical = (
        pd.Series(size).where(size > 0).groupby(outputs.quantity.to_numpy()).transform("median")
    )
    change = (spread / (size + typical.fillna(1).to_numpy())).round(4)
    moving = (change > 0) | (outputs.quantity == "growth_rate").to_numpy()
    candidates = np.flatnonzero(moving if moving.sum() > 1 else (size > 0) | (not size.any()))
    ranks = pd.Series(-change[candidates]).groupby(outputs.quantity.to_numpy()[candidates])
    return np.sort(candidates[np.argsort(ranks.rank(method="first").to_numpy())[:most]])
