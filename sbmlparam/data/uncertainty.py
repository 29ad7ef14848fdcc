"""The error that each row is fitted with."""

import math
from collections import defaultdict
from statistics import median

from .observations import Observation, Observations
from .quantities import BOUNDS, QUANTITIES

# A flux without an error is not known better than this share of the largest in its condition.
_DEFAULT_FLUX_RESOLUTION = 0.01
# Repeats that lie further apart than this, in the logarithm, hold an outlier.
_WIDEST_SCATTER = 1.2


def fitted_value(row: Observation) -> float:
    """The value on the scale on which its error is normal."""
    return math.log(abs(row.value)) if is_logarithmic(row) else row.value


def is_logarithmic(row: Observation) -> bool:
    return QUANTITIES[row.quantity].log or bool(row.scale)


def assign_errors(observations: Observations) -> None:
    """Stated errors or defaults, raised to the floor and to the scatter among repeats."""
    largest: dict[str, float] = defaultdict(float)
    for row in observations.of("flux"):
        if not row.scale:
            largest[row.condition] = max(largest[row.condition], abs(row.value))
    repeats = defaultdict(list)
    for row in observations.rows:
        if row.quantity not in BOUNDS and not math.isnan(row.value):
            row.error = _own_error(row, largest[row.condition])
            repeats[row.subject].append(row)
    for rows in repeats.values():
        if len(rows) > 1:
            _widen_to_scatter(rows)


def _own_error(row: Observation, largest_flux: float) -> float:
    quantity = QUANTITIES[row.quantity]
    if is_logarithmic(row):
        stated = math.sqrt(math.log1p((row.sd / row.value) ** 2)) if row.sd > 0 else 0.0
        stated = math.log(row.gsd) if row.gsd > 1 else stated
        return max(stated or quantity.default_error, quantity.error_floor)
    stated = row.sd if row.sd > 0 else abs(row.value) * math.log(row.gsd) if row.gsd > 1 else 0.0
    if not quantity.state:
        return max(stated or quantity.default_error, quantity.error_floor)
    reference = largest_flux if row.quantity == "flux" and largest_flux else abs(row.value) or 0.1
    if stated:
        floor = max(quantity.error_floor * abs(row.value), 0 if row.value else 1e-4 * reference)
        return max(stated, floor)
    return max(quantity.default_error * abs(row.value), _DEFAULT_FLUX_RESOLUTION * reference)


def _widen_to_scatter(rows: list[Observation]) -> None:
    """Repeats that disagree beyond their error bars show that the bars are too small."""
    values = [fitted_value(row) for row in rows]
    centre = median(values)
    deviations = [abs(value - centre) for value in values]
    if median(deviation / row.error for deviation, row in zip(deviations, rows)) > 1.5:
        # The median deviation lets a single outlier be an outlier.
        scatter = 1.4826 * median(deviations)
        scatter = min(scatter, _WIDEST_SCATTER) if is_logarithmic(rows[0]) else scatter
        for row in rows:
            row.widening = max(1.0, scatter / row.error)
            row.error *= row.widening
