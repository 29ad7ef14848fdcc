"""The tables behind the report, the summary and the plots."""

import numpy as np
import pandas as pd

from ..posterior.posterior import Posterior

# These restate other constants.
RESTATED = ("kv", "dgf", "dgr")
# A constant is narrowed when its 95% interval is at most this share of the prior's.
NARROWED = 0.5
# Otherwise it is unidentified, unless the prior alone holds it within this factor.
KNOWN = 10.0


def agreement(posterior: Posterior) -> pd.DataFrame:
    """For each quantity, how many measurements the fit meets."""
    lines = []
    for quantity, rows in posterior.tables["compared"].groupby("quantity", sort=False):
        factor = np.nan
        if rows.log.all():
            factor = np.exp(np.log(rows.fitted / rows.measured).abs().median())
        lines.append((quantity, len(rows), int((rows.score.abs() <= 2).sum()), factor))
    return pd.DataFrame(lines, columns=["quantity", "measured", "met", "factor"])


def misfits(posterior: Posterior) -> pd.DataFrame:
    """Measured against fitted, the worst first, each with a `label`."""
    table = posterior.tables["compared"].astype({"conflict": bool, "score": float})
    # The genes of a large complex would fill a line.
    about = table.about.astype(str).str.replace(r"^(.{32}\S*) .+", r"\1 …", regex=True)
    several = len(posterior.facts["conditions"]) > 1
    labels = [
        " ".join(filter(None, (quantity, name, f"in {c}" if several and c else "")))
        for quantity, name, c in zip(table.quantity, about, table.condition)
    ]
    return table.assign(label=labels).sort_values("score", key=abs, ascending=False, kind="stable")


def constants(posterior: Posterior) -> pd.DataFrame:
    """Each constant beside its prior.

    `width` is the share of the prior's interval that is left, and `fold` the ratio of the ends of
    its own. `working` leaves out reactions that have no flux in any condition.
    """
    estimates = posterior.estimates
    table = estimates[estimates.condition == ""].join(
        posterior.tables["prior"].add_prefix("prior_")
    )
    log = table.gsd.notna()

    def span(lower: pd.Series, upper: pd.Series) -> pd.Series:
        return (np.log(upper.where(log)) - np.log(lower.where(log))).where(log, upper - lower)

    with np.errstate(divide="ignore", over="ignore"):
        after, before = span(table.lower, table.upper), span(table.prior_lower, table.prior_upper)
        fold = np.exp(after.where(log))
    fluxes = estimates[estimates.quantity == "flux"]
    idle = set(fluxes.reaction) - set(fluxes.reaction[fluxes.value != 0])
    width = after / before.where(before > 1e-9)
    return table.assign(
        width=width,
        fold=fold,
        working=posterior.facts["equilibrium"] | ~table.reaction.isin(idle),
        narrowed=width <= NARROWED,
        unidentified=(width > NARROWED) & (fold > KNOWN),
    )


def kinetic(table: pd.DataFrame) -> pd.DataFrame:
    """Of `constants`, the uncertain ones that the steady states depend on."""
    return table[table.working & table.width.notna() & ~table.quantity.isin(RESTATED)]


def driving_forces(posterior: Posterior) -> pd.DataFrame:
    """−ΔG in the direction in which each reaction runs, the smallest first."""
    estimates = posterior.estimates
    fluxes = estimates[estimates.quantity == "flux"].set_index(["reaction", "condition"])
    table = estimates[estimates.quantity == "driving_force"].join(
        fluxes.value.rename("flux"), on=["reaction", "condition"]
    )
    back = table.flux < 0
    return table.assign(
        value=table.value.mask(back, -table.value),
        lower=table.lower.mask(back, -table.upper),
        upper=table.upper.mask(back, -table.lower),
    ).sort_values("value", kind="stable")


def control(posterior: Posterior) -> pd.DataFrame:
    """Scaled flux control coefficients in the written condition, the largest first."""
    columns = ["target", "reaction", "value", "lower", "upper"]
    table = posterior.tables.get("control", pd.DataFrame()).reindex(columns=columns)
    table = table.astype(dict.fromkeys(columns[2:], float))
    return table.sort_values("value", key=abs, ascending=False, kind="stable")
