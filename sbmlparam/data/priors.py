"""What SBtab prior tables ask of the settings and of the data."""

import math
from collections.abc import Iterable

from ..settings import Settings
from .observations import Observation, Observations
from .rows import DataFile


def with_table_settings(settings: Settings, files: Iterable[DataFile]) -> Settings:
    for data in files:
        settings = settings.updated(data.settings, data.name) if data.settings else settings
    return settings


def apply_prior_limits(observations: Observations, settings: Settings) -> None:
    """Leave out values beyond a prior's range, and give rows without an error the prior's own."""
    for quantity, prior in settings.priors.items():
        lowest, highest = prior.get("lowest", -math.inf), prior.get("highest", math.inf)
        rows = (row for row in observations.of(quantity) if not row.scale)
        if outside := [row for row in rows if row.value < lowest or row.value > highest]:
            cause = f"the {quantity} is outside its prior's range, {lowest:g} to {highest:g}"
            observations.leave_out(outside, cause)
    observations.rows = [_with_error(row, settings) for row in observations.rows]


def _with_error(row: Observation, settings: Settings) -> Observation:
    """A copy, so that a fitted file records the row as it was given."""
    prior = settings.priors.get(row.quantity, {})
    if row.sd > 0 or row.gsd > 1 or not ("data_gsd" in prior or "data_sd" in prior):
        return row
    copy = Observation(**vars(row))
    copy.sd, copy.gsd = prior.get("data_sd", math.nan), prior.get("data_gsd", math.nan)
    return copy
