"""What a chart shows, and where its marks go. The page draws it as SVG, `plots` with Matplotlib."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Floats

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#555555")
ALARM, PALE = "#c8102e", "#cdd5de"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Series:
    """Points with error bars from `lower` to `upper`, or a line with that band."""

    name: str
    x: ArrayLike
    y: ArrayLike
    # What each point is, for its tooltip.
    labels: Sequence[str] = ()
    lower: ArrayLike | None = None
    upper: ArrayLike | None = None
    line: bool = False
    # By default, the colour of its place among the series.
    colour: str = ""


@dataclass(frozen=True)
class Scatter:
    title: str
    series: Sequence[Series]
    x_label: str = ""
    y_label: str = ""
    log_x: bool = False
    log_y: bool = False
    # Gives both axes one range, and draws y = x.
    diagonal: bool = False
    note: str = ""

    def coloured(self) -> Iterator[tuple[Series, str]]:
        return ((s, s.colour or COLOURS[k % len(COLOURS)]) for k, s in enumerate(self.series))

    def axes(self, width: tuple[float, float], height: tuple[float, float]) -> tuple["Axis", ...]:
        x = [s.x for s in self.series]
        y = [part for s in self.series for part in (s.y, s.lower, s.upper) if part is not None]
        if self.diagonal:
            x = y = x + y
        return Axis(x, self.log_x, *width), Axis(y, self.log_y, *height)


@dataclass(frozen=True)
class Intervals:
    """One line for each row, top down.

    The columns are `label`, `value`, `lower` and `upper`; `prior_lower` and `prior_upper` add a
    pale bar behind. An interval may be NaN.
    """

    title: str
    rows: pd.DataFrame
    x_label: str = ""
    log: bool = False
    # Draws each value as a bar from zero.
    bars: bool = False
    note: str = ""

    def axis(self, start: float, end: float) -> "Axis":
        values = [self.rows.drop(columns="label").to_numpy(dtype=float), [0.0] * self.bars]
        return Axis(values, self.log, start, end)


class Axis:
    """Spans the values that can be drawn, between two pixels."""

    def __init__(self, parts: Sequence[ArrayLike], log: bool, start: float, end: float) -> None:
        self.log, self.start, self.end = log, start, end
        values = np.concatenate([[], *(self._scaled(part).ravel() for part in parts)])
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
        if log and high - low < 0.8:
            low, high = (low + high) / 2 - 0.4, (low + high) / 2 + 0.4
        size = max(abs(low), abs(high))
        margin = 0.05 * (high - low) if high - low > 1e-3 * size else 0.1 * size or 1.0
        self.low, self.high = float(low - margin), float(high + margin)

    def _scaled(self, values: ArrayLike) -> Floats:
        numbers = np.asarray(values, dtype=float)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log10(numbers) if self.log else numbers

    def place(self, values: ArrayLike) -> list[float]:
        """Pixels. What lies off the scale, as 0 does on a logarithmic one, goes to its edge."""
        share = (self._scaled(values).clip(self.low, self.high) - self.low) / (self.high - self.low)
        return (self.start + share * (self.end - self.start)).round(1).tolist()

    @property
    def ticks(self) -> list[tuple[float, str]]:
        span = self.high - self.low
        if self.log:
            step, digits = math.ceil(span / 6), (1, 2, 5) if span < 2 else (1,)
            powers = range(max(math.floor(self.low), -307), min(math.floor(self.high), 307) + 1)
            marks = [d * 10.0**p for p in powers if p % step == 0 for d in digits]
            marks = [m for m in marks if self.low <= math.log10(m) <= self.high]
        else:
            unit = 10.0 ** math.floor(math.log10(span / 6))
            size = next(d * unit for d in (1, 2, 5, 10) if span <= 6 * d * unit)
            steps = range(math.ceil(self.low / size), math.floor(self.high / size) + 1)
            marks = [k * size for k in steps]
        return list(zip(self.place(marks), map(_tick_text, marks)))


def _tick_text(value: float) -> str:
    digits, power = f"{value:.4e}".split("e")
    if -4 < int(power) < 5:
        return f"{value:g}".replace("-", "−")
    factor = "" if float(digits) == 1 else f"{float(digits):g}·".replace("-", "−")
    return f"{factor}10{str(int(power)).translate(_SUPERSCRIPTS)}"
