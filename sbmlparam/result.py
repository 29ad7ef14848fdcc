"""A saved fit."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .arrays import Floats
from .errors import InputError, JobError, listing
from .inputs import Inputs, read_inputs
from .kinetics.laws import Laws
from .network.sources import Source, parse_sbml, read_text, stem
from .output import figures, findings
from .output.charts import Intervals, Scatter
from .output.files import companion, recover
from .output.sbml import KineticModel
from .output.summary import summary, summary_html
from .posterior.ensemble import draw_ensemble
from .posterior.posterior import Posterior
from .posterior.problem import Problem
from .posterior.readout import describe
from .posterior.sidecar import unpack
from .steady.engine import Condition, running
from .steady.homeostasis import Homeostasis

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Fit:
    """The posterior of a model, as `convert`, `fit` and `load` return it."""

    def __init__(self, path: Path, posterior: Posterior, sbml: str) -> None:
        self.path, self.posterior = path, posterior
        # The model with all its reactions, also where the file was pruned.
        self._sbml = sbml
        self._drawn: dict[int, Floats] = {}

    @property
    def conditions(self) -> list[str]:
        return list(self.posterior.facts["conditions"])

    @property
    def estimates(self) -> pd.DataFrame:
        """The table of OUT.estimates.csv."""
        return self.posterior.estimates.reset_index(drop=True)

    @property
    def compared(self) -> pd.DataFrame:
        """Measured against fitted, with `conflict` marking the rows that the fit cannot meet."""
        return self.posterior.tables["compared"]

    @property
    def unused(self) -> pd.DataFrame:
        """The rows of data that were left out, each with its cause."""
        return self.posterior.tables["unused"]

    @property
    def summary(self) -> str:
        return summary(self.posterior)

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        return summary_html(self.posterior)

    def plot_fit(self) -> "Figure":
        """Measured against fitted, with a panel for each quantity."""
        return _draw(figures.fit_charts(self._of_network()), "measurements")

    def plot_priors(self, ids: Sequence[str] = ()) -> "Figure":
        """Prior against posterior, for the constants `ids` or a spread of those in use."""
        table = findings.constants(self._of_network())
        ids = [ids] if isinstance(ids, str) else list(ids)
        if unknown := listing(name for name in ids if name not in table.index):
            raise InputError(f"the fit has no constant {unknown}")
        charts = (
            figures.prior_charts(table.loc[ids], len(ids))
            if ids
            else figures.prior_charts(findings.kinetic(table))
        )
        return _draw(charts, "constants")

    def plot_driving_forces(self, condition: str | None = None) -> "Figure":
        """−ΔG of the running reactions, by default in the written condition."""
        forces = findings.driving_forces(self._of_network())
        name = self.conditions[self.condition_index(condition)]
        return _draw(figures.force_charts(forces, name), "driving forces")

    def plot_control(self) -> "Figure":
        """The enzymes with most control over the main fluxes of the written condition."""
        return _draw(figures.control_charts(self._of_network()), "control coefficients")

    def _of_network(self) -> Posterior:
        if self.posterior.is_mechanism:
            raise InputError("the charts of an enzyme's mechanism are in its report")
        return self.posterior

    def covariance(self, ids: Sequence[str]) -> pd.DataFrame:
        """Of the natural logarithms, except for energies and fluxes. `id@condition` is a state."""
        ids = [ids] if isinstance(ids, str) else list(ids)
        block = self.posterior.covariance(self.posterior.locate(ids))
        return pd.DataFrame(block, index=ids, columns=ids)

    def valid_draws(
        self, count: int, seed: int = 0, workers: int | None = None, scheduler: str | None = None
    ) -> Floats:
        """Rows of z that are steady and stable: the stored draws, or new ones if too few."""
        stored = self.posterior.draws
        if stored is not None and len(stored) >= count:
            return stored[np.sort(np.random.default_rng(seed).permutation(len(stored))[:count])]
        # A scan over many changes needs the same draws again and again.
        drawn = self._drawn.get(seed, np.zeros((0, len(self.posterior.state))))
        if len(drawn) < count:
            job = self.problem, self.posterior.state, count, seed, workers, scheduler
            drawn = np.vstack([drawn, draw_ensemble(*job, first=len(drawn)).draws])
            self._drawn = {seed: drawn}
        return drawn[:count].copy()

    def source(self) -> Source:
        return Source(parse_sbml(self._sbml, str(self.path)), stem(self.path), self.path)

    @cached_property
    def inputs(self) -> Inputs:
        if self.posterior.is_mechanism:
            raise InputError(f"{self.path} is one enzyme's mechanism, and this job needs a network")
        return read_inputs(self.source())

    @cached_property
    def laws(self) -> Laws:
        laws = self.inputs.laws
        ids = describe(laws, [], len(laws.constants), 1.0)[0].index[: len(laws.constants)]
        state = [f"{v.id}@{self.conditions[0]}" for v in laws.state]
        if [*ids, *state] != list(self.posterior.labels.index[: laws.size(1)]):
            raise JobError(f"{self.path}: its sidecar has other parameters than its rate laws")
        return laws

    @cached_property
    def problem(self) -> Problem:
        return self.inputs.problem(self.posterior.earlier)

    def condition_index(self, name: str | None) -> int:
        """The written condition, unless another is named."""
        name = name or self.posterior.facts["condition"]
        if name not in self.conditions:
            raise InputError(f"the fit has no condition {name}; it has {listing(self.conditions)}")
        return self.conditions.index(name)

    def temperature(self, c: int) -> float:
        return self.posterior.facts["temperatures"][c]

    def homeostasis(self, c: int, only_centre: bool = False) -> Homeostasis:
        z = self.laws.one_condition(self.posterior.state, c)
        condition = Condition.at(self.laws, z, self.conditions[c], self.temperature(c))
        return Homeostasis(self.laws, condition, z, only_centre)

    def running(self, conditions: Iterable[int]) -> set[str]:
        """The reactions that pruning keeps for some conditions."""
        laws, states = self.laws, self.posterior.state
        found = (running(laws, laws.one_condition(states, c))[1] for c in conditions)
        return {laws.network.reactions[j].id for reactions in found for j in reactions}

    def kinetic_model(
        self, condition: str | None = None, for_engine: bool = False, only_centre: bool = False
    ) -> KineticModel:
        """The SBML at the steady state of a condition; `move` puts it at a draw of that."""
        c = self.condition_index(condition)
        record = replace(self.inputs.record(), condition=self.conditions[c])
        estimates = None if for_engine else self.posterior.estimates
        document, homeostasis = self.inputs.source.document, self.homeostasis(c, only_centre)
        model = KineticModel(document, self.laws, record, estimates, for_engine, homeostasis)
        self.move(model, self.posterior.state, c)
        return model

    def move(self, model: KineticModel, z: Floats, c: int) -> None:
        model.set(self.laws.one_condition(z, c), self.temperature(c), self.conditions[c])


def _draw(charts: Sequence[Scatter | Intervals], what: str) -> "Figure":
    from .output.plots import draw

    return draw(charts, what)


def load(path: "str | PathLike[str] | Fit") -> Fit:
    """Open a saved fit: its SBML file, with the sidecar beside it."""
    if isinstance(path, Fit):
        return path
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; run `sbmlparam fit` on it, and give its output here")
    recover(path)
    text = read_text(path)
    posterior, unpruned = unpack(companion(path, "posterior.npz"), text)
    return Fit(path, posterior, unpruned or text)
