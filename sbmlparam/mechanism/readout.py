"""From draws of a mechanism to a labelled posterior, and what the data have to do with it."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.constants import Boltzmann, Planck

from ..arrays import Floats, floats, ints
from ..kinetics.build import GAS_CONSTANT
from ..posterior.posterior import Posterior
from .priors import UPPER
from .sampling import Sample
from .scheme import MICHAELIS, OBSERVABLES, Scheme

# A quantity is said to be set by the data, or by the prior, below and above these shares.
DATA_BELOW, PRIOR_ABOVE = 0.25, 0.5
CONFLICT = 3.0


def scheme_of(posterior: Posterior) -> Scheme:
    return Scheme(**posterior.facts["scheme"])


def posterior_of(scheme: Scheme, sample: Sample, facts: dict[str, Any]) -> Posterior:
    """z holds the parameters and the observables, since those are not linear in them."""
    x = sample.chains.parameters.reshape(-1, len(scheme.parameters))
    names = [*scheme.parameters, *(name for name in OBSERVABLES if name in scheme.formulas)]
    observables = scheme.compiled(names[x.shape[1] :])
    draws = np.hstack([x, observables.logs(x)])
    written, facts["moved"] = _written_point(scheme, sample, x)
    levels, slopes, offset = _profile(scheme, facts["temperature"], facts["standard_concentration"])
    derivation = np.vstack([scheme.compiled(scheme.equilibria).exponents, slopes])
    derivation = np.pad(derivation, [(0, 0), (0, len(names) - x.shape[1])])
    rows = [(name, _quantity(name, scheme), scheme.unit(name), True) for name in names]
    rows += [(name, "step_keq", scheme.unit(name), True) for name in scheme.equilibria]
    rows += [(name, "free_energy", "kJ/mol", False) for name in levels]
    labels = pd.DataFrame(rows, columns=["id", "quantity", "unit", "log"])
    labels = labels.assign(reaction="", species="", condition="").set_axis(list(labels.id))
    return Posterior(
        labels,
        state=np.concatenate([written, observables.logs(written)]),
        derivation=sparse.csr_array(derivation),
        offset=np.concatenate([np.zeros(scheme.steps), offset]),
        loadings=sparse.csr_array((len(labels), 0)),
        precision=sparse.csr_array((0, 0)),
        own=ints([]),
        draws=draws,
        facts=facts,
    )


def _quantity(name: str, scheme: Scheme) -> str:
    return name if name in OBSERVABLES else "rate_constant" if name in scheme.rates else "kie"


def _written_point(scheme: Scheme, sample: Sample, x: Floats) -> tuple[Floats, bool]:
    """The mean, unless it misses kcat or KM, as it does when the slowest step is unknown."""
    constants, mean = scheme.compiled(MICHAELIS), x.mean(axis=0)
    logs = constants.logs(x)
    gap = np.abs(constants.logs(mean) - logs.mean(axis=0))
    if (gap < np.maximum(2 * logs.std(axis=0), 0.05)).all():
        return mean, False
    chart = sample.density.chart
    return chart.place(chart.locate(x).mean(axis=0, keepdims=True))[0], True


def _profile(scheme: Scheme, kelvin: float, standard: float) -> tuple[list[str], Floats, Floats]:
    """Free energies above E + S, by Eyring's equation: their ids, slopes in x and offsets."""
    size = len(scheme.parameters)
    # The last column is the constant.
    barriers = np.column_stack(
        [-np.eye(size), np.full(size, math.log(Boltzmann * kelvin / Planck))]
    )
    barriers[[0, len(scheme.rates) - 1], -1] -= math.log(standard)
    barriers[1::2] *= -1
    levels = GAS_CONSTANT * kelvin * np.cumsum(barriers[: len(scheme.rates)], axis=0)
    ends = enumerate([*scheme.complexes, "P"], 1)
    names = [name for j, state in ends for name in (f"G_TS{j}", f"G_{state}")]
    return names, levels[:, :-1], levels[:, -1]


def compared(data: pd.DataFrame, posterior: Posterior) -> pd.DataFrame:
    """Each measurement beside the posterior of its quantity."""
    own = posterior.estimates.loc[data.quantity].reset_index(drop=True)
    apart = np.log(own.value / data.value.where(data.log)).fillna(own.value - data.value)
    return data[["file", "row", "quantity"]].assign(
        measured=data.value,
        sd=data.error.where(~data.log, data.error * data.value),
        fitted=own.value,
        lower=own.lower,
        upper=own.upper,
        unit=own.unit,
        score=apart / data.error,
        conflict=(apart / data.error).abs() > CONFLICT,
    )


def determination(scheme: Scheme, sample: Sample) -> pd.DataFrame:
    """For each quantity, the share of its posterior precision that comes from the prior.

    A prior that moves by d moves the mean of f by −Cov(f, d · ∇ ln prior). With d the regression of
    the parameters on f, that is 1 if the data say nothing, and 0 if they say all.
    """
    x = sample.unlimited[:: len(sample.unlimited) // 20_000 + 1]
    logs = scheme.compiled(scheme.formulas).logs(x)
    slopes = sample.density.prior_slopes(x)
    logs, x = logs - logs.mean(axis=0), x - x.mean(axis=0)
    variance = (logs**2).sum(axis=0)
    share = -((logs.T @ slopes) * (logs.T @ x)).sum(axis=1) / (variance * len(x))
    # How far f itself moves along d; less than 1 where f is curved.
    reach = ((logs.T @ x) * np.linalg.lstsq(x, logs)[0].T).sum(axis=1) / variance
    share = (share / reach).clip(0, 1)
    source = np.select([share < DATA_BELOW, share > PRIOR_ABOVE], ["data", "prior"], "both")
    return pd.DataFrame({"id": list(scheme.formulas), "prior_share": share, "set_by": source})


def pressed_limits(sample: Sample) -> list[str]:
    """The quantities that reach an upper limit of the prior."""
    prior = sample.density.prior
    z = sample.chains.parameters.reshape(-1, len(prior.names)) @ prior.forms.T
    near = floats(z > prior.table[:, UPPER] - 0.1).mean(axis=0)
    return [name for name, share in zip(prior.names, near) if share > 0.03]
