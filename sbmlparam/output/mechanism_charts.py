"""The charts of a mechanism: its free-energy profile, pair plots and isotope effects."""

import math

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
    logs, dots = _draws(posterior, ids), np.exp(_draws(posterior, ids, _DOTS))
    ranges = np.exp(np.quantile(logs, [0.001, 0.999], axis=0)).T
    axes = [Axis([span], True, 2, _PANEL - 6) for span in ranges]
    outlines = []
    for axis, column in zip(axes, logs.T):
        counts, edges = np.histogram(column / math.log(10), 30, (axis.low, axis.high))
        heights = np.pad((counts / counts.max() * (_PANEL - 12)).round(1).repeat(2), 1)
        outlines.append(list(zip(axis.place(10 ** edges.repeat(2)), heights)))
    return Markup(
        fill(
            "mechanism_pairs.html",
            ids=ids,
            panel=_PANEL,
            places=[[round(p) for p in axis.place(column)] for axis, column in zip(axes, dots.T)],
            ticks=[_two_ticks(axis, column) for axis, column in zip(axes, logs.T)],
            outlines=outlines,
            correlation=np.corrcoef(logs.T).tolist(),
        )
    )


def _two_ticks(axis: Axis, logs: Floats) -> list[tuple[float, str]]:
    """Round values that lie far enough apart for a small panel."""
    marks = [mark for mark in axis.ticks if 10 < mark[0] < _PANEL - 14]
    if len(marks) > 1 and marks[-1][0] - marks[0][0] > 32:
        return [marks[0], marks[-1]]
    value = float(f"{np.exp(np.median(logs)):.2g}")
    return [(axis.place([value])[0], f"{value:g}".replace("e+0", "e").replace("e+", "e"))]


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
