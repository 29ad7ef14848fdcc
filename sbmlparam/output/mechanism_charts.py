"""The charts of a mechanism: its free-energy profile, pair plots and isotope effects."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from ..arrays import Floats
from ..mechanism.readout import scheme_of
from ..posterior.posterior import Posterior
from .charts import Axis, Intervals, Scatter, Series
from .page import fill

_PROFILES, _DOTS, _PANEL = 60, 400, 88


def _draws(posterior: Posterior, ids: list[str], most: int | None = None) -> Floats:
    """Evenly spaced ones, on the fitted scale."""
    assert posterior.draws is not None
    stride = math.ceil(len(posterior.draws) / most) if most else 1
    return posterior.readout(posterior.draws[::stride])[:, posterior.locate(ids)]


def profile(posterior: Posterior) -> Markup:
    states = scheme_of(posterior).states
    levels = posterior.estimates[posterior.estimates.quantity == "free_energy"]
    # E + S is the zero of energy.
    numbers = np.pad(levels[["value", "lower", "upper"]].to_numpy(), [(1, 0), (0, 0)])
    draws = np.pad(_draws(posterior, list(levels.id), _PROFILES), [(0, 0), (1, 0)])
    y = Axis([numbers, draws], False, 330, 14)
    width = 800 / len(numbers)
    centres = (60 + width * (np.arange(len(numbers)) + 0.5)).round(1)
    edges = (centres[:, None] + [-width / 4, width / 4]).ravel().round(1)

    def line(energies: Floats) -> str:
        return " ".join(f"{a},{b}" for a, b in zip(edges, y.place(energies.repeat(2))))

    names = [name for j, state in enumerate(states) for name in (f"TS{j}", state)][1:]
    return Markup(
        fill(
            "mechanism_profile.html",
            y=y,
            half=round(width / 4, 1),
            levels=zip(names, centres, numbers.tolist()),
            draws=map(line, draws),
            mean=line(numbers[:, 0]),
        )
    )


def pairs(posterior: Posterior) -> Markup:
    """Histograms on the diagonal, draws below it and correlations above it."""
    ids = scheme_of(posterior).parameters
    logs = _draws(posterior, ids)
    spans = np.quantile(logs, [0.001, 0.999], axis=0).T
    panels = [
        _panel(Axis([span], False, 2, _PANEL - 6), column, dots)
        for span, column, dots in zip(spans, logs.T, _draws(posterior, ids, _DOTS).T)
    ]
    correlation = np.corrcoef(logs.T).tolist()
    return Markup(
        fill("mechanism_pairs.html", ids=ids, panel=_PANEL, panels=panels, correlation=correlation)
    )


def _panel(axis: Axis, logs: Floats, dots: Floats) -> dict[str, Any]:
    counts, edges = np.histogram(logs, 30, (axis.low, axis.high))
    heights = np.pad((counts / counts.max() * (_PANEL - 12)).round(1).repeat(2), 1)
    # Two values, with just enough digits to tell them apart.
    marks = axis.low + (axis.high - axis.low) * np.array([0.25, 0.75])
    digits = 1 + max(0, math.ceil(-math.log10((marks[1] - marks[0]) / 3)))
    values = [float(f"{value:.{digits}g}") for value in np.exp(marks)]
    texts = [f"{v:g}" if 0.01 <= v < 1e5 else f"{v:.{digits - 1}e}" for v in values]
    return {
        "places": [round(at) for at in axis.place(dots)],
        "outline": list(zip(axis.place(edges.repeat(2)), heights)),
        "ticks": list(zip(axis.place(np.log(values)), (re.sub(r"\+0?", "", t) for t in texts))),
    }


def isotope_effects(posterior: Posterior) -> list[Scatter]:
    scheme, priors = scheme_of(posterior), posterior.facts["priors"]
    charts = []
    for name in scheme.parameters[len(scheme.rates) :]:
        prior = priors.get(name, priors["isotope"])
        mean, sd = math.log(prior["median"]), math.log(prior["gsd"])
        logs = _draws(posterior, [name])[:, 0]
        density, edges = np.histogram(logs, 40, density=True)
        top = min(mean + 3 * sd, math.log(prior.get("upper", math.inf)))
        grid = np.linspace(min(mean - 3 * sd, edges[0]), max(top, edges[-1]), 100)
        curves = {
            "posterior": ((edges[1:] + edges[:-1]) / 2, density),
            "prior": (grid, np.exp(-(((grid - mean) / sd) ** 2) / 2) / sd / math.sqrt(math.tau)),
        }
        series = [
            Series(label, np.exp(x), y, lower=0 * y, upper=y, line=True)
            for label, (x, y) in curves.items()
        ]
        charts.append(Scatter(name, series, name, "density of the logarithm", log_x=True))
    return charts


def constants(posterior: Posterior, determination: pd.DataFrame) -> list[Intervals]:
    scheme = scheme_of(posterior)
    rates = posterior.estimates.loc[scheme.rates, ["id", "value", "lower", "upper"]]
    shares = determination.loc[[*scheme.parameters, *scheme.equilibria]]
    shares = pd.DataFrame({"label": shares.index, "value": shares.prior_share})
    return [
        Intervals(
            "Rate constants",
            rates.rename(columns={"id": "label"}),
            f"1/s; {' and '.join(scheme.associations)} in 1/(mM s)",
            log=True,
            note="With 95% intervals.",
        ),
        Intervals(
            "The prior's share",
            shares.assign(lower=np.nan, upper=np.nan),
            "share of the posterior's precision",
            bars=True,
            note="0: the data alone. 1: the prior alone.",
        ),
    ]


def agreement(compared: pd.DataFrame) -> Intervals:
    """The posterior of each measured quantity, in sds from its measurement."""
    rows = compared[["fitted", "lower", "upper"]].sub(compared.measured, axis=0)
    rows = rows.div(compared.sd, axis=0).rename(columns={"fitted": "value"})
    labels = compared.quantity.str.replace("_reverse", " rev.").str.replace("_over_", "/")
    return Intervals(
        "Fitted against measured",
        rows.assign(label=labels, prior_lower=-1.96, prior_upper=1.96).head(40),
        "sds from the measurement",
        note="95% intervals: the measurement's is pale.",
    )
