"""A posterior over every constant and state, with labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import Floats, Ints, Sparse, ints
from ..errors import InputError, listing
from ..steady.homeostasis import QUANTITIES
from .factor import Factor, marginal_variances
from .problem import Earlier

Z95 = 1.959963984540054
# Coordinates of the fit that mean nothing to a user, and what homeostasis derives from a state.
HIDDEN = ("compound_energy", "inherited", "homeostasis", *QUANTITIES)
LABELS = ["id", "quantity", "reaction", "species", "condition"]


@dataclass
class Posterior:
    """Positive quantities are held as natural logarithms.

    The first entries are those of z; `derivation` gives the others from them. Without draws, the
    covariance is loadings · precision⁻¹ · loadingsᵀ.
    """

    # LABELS, `unit` and `log`, indexed by the ids of `covariance`.
    labels: pd.DataFrame
    # The steady states that are written.
    state: Floats
    derivation: Sparse
    offset: Floats
    loadings: Sparse
    precision: Sparse
    # The entries of z that are the first coordinates of `precision`.
    own: Ints
    # Draws of z, by row.
    draws: Floats | None = None
    earlier: Earlier | None = None
    # Plain facts about the fit, and tables: `compared`, `unused` and `prior`.
    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def is_mechanism(self) -> bool:
        """Whether this is of one enzyme's elementary steps, and not of a network."""
        return self.facts.get("kind") == "mechanism"

    def readout(self, z: Floats) -> Floats:
        """Every entry, for one z or for rows of them."""
        return np.concatenate([z, (self.derivation @ z.T).T + self.offset], axis=-1)

    @cached_property
    def mean(self) -> Floats:
        return self.readout(self.state if self.draws is None else self.draws.mean(axis=0))

    @cached_property
    def factor(self) -> Factor:
        return Factor(self.precision)

    def locate(self, ids: Sequence[str]) -> Ints:
        """A state's id means the written condition, unless it is spelled `id@condition`."""
        index = self.labels.index
        keys = [name if name in index else f"{name}@{self.facts['condition']}" for name in ids]
        found = index.get_indexer(keys)
        if (found < 0).any():
            unknown = listing(name for name, k in zip(ids, found) if k < 0)
            raise InputError(f"the fit has no {unknown}; the estimates table lists its ids")
        return ints(found)

    def covariance(self, index: Ints) -> Floats:
        if self.draws is not None:
            return np.atleast_2d(np.cov(self.readout(self.draws)[:, index], rowvar=False))
        rows = self.loadings[index]
        batches = np.array_split(np.arange(len(index)), len(index) // 256 + 1)
        block = np.hstack([rows @ self.factor.solve(rows[b].T.toarray()) for b in batches])
        return (block + block.T) / 2

    def gaussian_draws(self, count: int, rng: np.random.Generator) -> Floats:
        """Rows of z from the Gaussian, as in the 2006 paper. Their states are only linearised."""
        if self.draws is not None:
            centre = self.draws.mean(axis=0)
            mix = rng.standard_normal((count, len(self.draws))) / np.sqrt(len(self.draws) - 1)
            return centre + mix @ (self.draws - centre)
        noise = rng.standard_normal((count, self.factor.size)).T
        return self.state + (self.loadings[: len(self.state)] @ self.factor.draw(noise)).T

    def as_prior(self) -> Earlier:
        """For a later fit, which shares its constants by id."""
        constant = (self.labels.condition == "") & (self.labels.quantity != "inherited")
        constant = constant.to_numpy()[self.own]
        if self.facts["method"] == "nuts" and self.draws is not None:
            index = self.own[constant]
            precision = sparse.csr_array(np.linalg.inv(self.covariance(index)))
            return Earlier(self.mean[index], precision, list(self.labels.index[index]))
        mean, ids = np.zeros(self.precision.shape[0]), [""] * self.precision.shape[0]
        for k in np.flatnonzero(constant):
            mean[k], ids[k] = self.state[self.own[k]], self.labels.index[self.own[k]]
        return Earlier(mean, self.precision, ids)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        if self.draws is None:
            sd = np.sqrt(marginal_variances(self.precision, self.loadings))
            table = summarise(self.labels, self.mean, sd)
        else:
            table = summarise_draws(self.labels, self.readout(self.draws))
        table = table[~table.quantity.isin(HIDDEN)]
        return pd.concat([table, self.tables["predicted"]]) if "predicted" in self.tables else table


def summarise(
    labels: pd.DataFrame, centre: Floats, sd: Floats, interval: Floats | None = None
) -> pd.DataFrame:
    """The columns of the estimates table, from numbers on the fitted scale."""
    log = labels.log.to_numpy(dtype=bool)
    lower, upper = (centre - Z95 * sd, centre + Z95 * sd) if interval is None else interval

    def natural(values: Floats) -> Floats:
        return np.where(log, np.exp(values.clip(-690, 690)) * (centre > -5000), values)

    value = natural(centre)
    with np.errstate(over="ignore"):
        spread = (value * np.sqrt(np.expm1((sd**2).clip(max=690)))).clip(max=1e300)
    columns = {name: labels[name].array for name in LABELS} | {
        "value": value,
        "sd": np.where(log, spread, sd),
        "lower": natural(lower),
        "upper": natural(upper),
        "unit": labels.unit.array,
        "gsd": np.where(log, np.exp(sd.clip(max=690)), np.nan),
    }
    return pd.DataFrame(columns, labels.index)


def interval_of(draws: Floats) -> Floats:
    """The order statistics between which a new draw falls 95% of the time."""
    return np.quantile(draws, [0.025, 0.975], axis=0, method="weibull")


def summarise_draws(labels: pd.DataFrame, draws: Floats) -> pd.DataFrame:
    interval = interval_of(draws)
    centre = draws.mean(axis=0).clip(*interval)
    return summarise(labels, centre, draws.std(axis=0, ddof=len(draws) > 1), interval)
