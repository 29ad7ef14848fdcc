"""The short account that ends a fit: what was fitted, how well, assumed and left out."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ..errors import listing
from ..posterior.posterior import Posterior


def summary(posterior: Posterior) -> str:
    facts, compared = posterior.facts, posterior.tables["compared"]
    lines = [headline(posterior), *growth(posterior), *agreement(compared), *verdicts(facts)]
    conflicts = compared[compared.conflict.astype(bool)].sort_values(
        "score", key=abs, ascending=False
    )
    if len(conflicts):
        names = (
            " ".join(filter(None, (r.quantity, r.about, r.condition)))
            for r in conflicts.itertuples()
        )
        lines.append(
            f"{len(conflicts)} rows conflict with the rest, and count less: {listing(names, 4)}."
        )
    lines += ["Assumed:", *(f"  {text}" for text in facts["assumptions"])]
    if left_out := omissions(posterior.tables["unused"]):
        lines += [f"Left out {len(posterior.tables['unused'])} rows (the report lists them all):"]
        lines += [f"  {text}" for text in left_out]
    return "\n".join(lines)


def headline(posterior: Posterior) -> str:
    facts = posterior.facts
    conditions = facts["conditions"]
    where = f" in {listing(conditions)}" if conditions != ["default"] else ""
    data = f"{facts['rows']} rows of data{where}" if facts["rows"] else "priors alone"
    return (
        f"{facts['model']}: {facts['constants']} constants of {facts['reactions']} reactions "
        f"({facts['running']} with flux) estimated from {data}."
    )


def growth(posterior: Posterior) -> list[str]:
    rates = posterior.estimates[posterior.estimates.quantity == "growth_rate"]
    parts = [
        f"{r.value:.3g} ± {r.sd:.2g}" + (f" ({r.condition})" if len(rates) > 1 else "")
        for r in rates.itertuples()
    ]
    return [f"Growth per hour: {', '.join(parts)}."] if parts else []


def agreement(compared: pd.DataFrame) -> list[str]:
    """For each quantity, how many measurements the fit meets."""
    lines = []
    for quantity, rows in compared.groupby("quantity", sort=False):
        text = f"  {quantity}: {(rows.score.abs() <= 2).sum()} of {len(rows)} within 2 sd"
        if rows.log.all():
            factor = np.exp(np.median(np.abs(np.log(rows.fitted / rows.measured))))
            text += f", median factor {factor:.2f}"
        lines.append(text)
    return lines


def verdicts(facts: dict[str, Any]) -> list[str]:
    """Whether the fit can be trusted, in plain words."""
    lines = []
    if not facts["converged"]:
        lines.append(
            f"The search for the mode stopped after {facts['iterations']} iterations, short of convergence."
        )
    if facts["repair_steps"]:
        lines.append(
            "The mode was not stable. The nearest stable point is written, at a cost of "
            f"{facts['repair_cost']:.1f} in log posterior density."
        )
    if facts["unstable"]:
        lines.append(
            f"The steady state is unstable in {listing(facts['unstable'])}: the model's own laws "
            "oscillate or switch there, and were left as they are."
        )
    if facts["equilibrium"]:
        lines.append("The network is closed: its steady state is an equilibrium, without flux.")
    lines += facts["sampling"]
    state = "steady" if facts["unstable"] else "stable steady"
    return [*lines, f"libRoadRunner confirmed the {state} state of the written model."]


def omissions(unused: pd.DataFrame) -> list[str]:
    """Unused rows by file and kind of cause, with one example each."""
    kinds = unused.cause.astype(str).str.split().str[:4].str.join(" ")
    kinds = kinds.where(kinds.str.match("the model has no|condition"), unused.quantity)
    counts = Counter(zip(unused.file, kinds))
    lines = []
    for (file, kind), count in counts.most_common(8):
        first = unused[(unused.file == file) & (kinds == kind)].iloc[0]
        example = "row" if count == 1 else f"{count} rows, such as row"
        lines.append(f"{file}: {example} {first.row}: {first.cause}")
    return lines + [f"and {len(counts) - 8} more kinds"] * (len(counts) > 8)
