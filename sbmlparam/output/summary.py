"""The short account that ends a fit: what was fitted, how well, assumed and left out."""

from collections import defaultdict
from typing import Any

import pandas as pd

from ..errors import listing
from ..posterior.posterior import Posterior
from . import findings
from .page import fill
from .trust import counted, verdict

# The other checks speak only when they doubt; the report has them all.
_ALWAYS = ("Steady state", "Equilibrium", "Stability", "Sampling")
_KINDS_SHOWN = 8


def summary(posterior: Posterior) -> str:
    if posterior.is_mechanism:
        from . import mechanism_report

        return mechanism_report.summary(posterior)
    judged, unused = verdict(posterior), posterior.tables["unused"]
    lines = [headline(posterior), *growth(posterior), judged.text]
    lines += [
        f"  {check.text}"
        for check in judged.checks
        if check.title in _ALWAYS
        or (check.title == "Conflicts" and check.level != "good")
        or (check.level in ("warn", "bad") and check.title != "Agreement")
    ]
    if met := _agreement(posterior):
        lines += ["Measurements met within 2 sd:", *met]
    lines += ["Assumed:", *(f"  {text}" for text in assumptions(posterior.facts))]
    if len(unused):
        lines += [f"Left out {counted(len(unused), 'row')} (the report lists them all):"]
        lines += [f"  {text}" for text in omissions(unused)]
    return "\n".join(lines)


def summary_html(posterior: Posterior) -> str:
    """For a notebook."""
    if posterior.is_mechanism:
        return fill("notebook.html", text=summary(posterior), verdict=None)
    text = " ".join([headline(posterior), *growth(posterior)])
    return fill("notebook.html", text=text, verdict=verdict(posterior))


def headline(posterior: Posterior) -> str:
    facts = posterior.facts
    conditions = facts["conditions"]
    data = f"{counted(facts['rows'], 'row')} of data" if facts["rows"] else "priors alone"
    named = f"condition{'s' * (len(conditions) > 1)} {listing(conditions)}"
    return (
        f"{facts['model'] or 'The model'}: {counted(facts['constants'], 'constant')} of "
        f"{counted(facts['reactions'], 'reaction')} ({facts['running']:,} with flux) "
        f"estimated from {data}{f' ({named})' * (conditions != ['default'])}."
    )


def growth(posterior: Posterior) -> list[str]:
    rates = posterior.estimates[posterior.estimates.quantity == "growth_rate"]
    parts = [
        f"{r.value:.3g} ± {r.sd:.2g}" + (f" ({r.condition})" if len(rates) > 1 else "")
        for r in rates.itertuples()
    ]
    return [f"Growth per hour: {listing(parts)}."] if parts else []


def _agreement(posterior: Posterior) -> list[str]:
    return [
        f"  {r.quantity:<14} {r.met:>5} of {r.measured}"
        + (f", typically within a factor of {r.factor:.2f}" if r.factor == r.factor else "")
        for r in findings.agreement(posterior).itertuples()
    ]


def assumptions(facts: dict[str, Any]) -> list[str]:
    """Sentences that differ only in their condition become one."""
    merged: dict[tuple[str, str], list[str]] = defaultdict(list)
    for text in facts["assumptions"]:
        name = next((c for c in facts["conditions"] if f" in {c} " in text), "")
        before, _, after = text.partition(f" in {name} ") if name else (text, "", "")
        merged[before, after].append(name)
    return [
        f"{before} in {', '.join(names)} {after}" if names[0] else before
        for (before, after), names in merged.items()
    ]


def omissions(unused: pd.DataFrame) -> list[str]:
    """Each of a few unused rows; of many, an example for each file and kind of cause.

    Rare kinds come first, since a typo matters more than the rest of a proteome.
    """
    kinds = unused.cause.str.split(n=5).str[:5].str.join(" ")
    kinds = kinds.where(kinds.str.match("the model has no|condition"), unused.quantity)
    keys = [unused.file, kinds] if len(unused) > _KINDS_SHOWN else unused.index
    groups = sorted((rows for _, rows in unused.groupby(keys, sort=False)), key=len)
    lines = []
    for rows in groups[:_KINDS_SHOWN]:
        first = rows.iloc[0]
        example = "row" if len(rows) == 1 else f"{len(rows):,} rows, such as row"
        lines.append(f"{first.file}: {example} {first.row}: {first.cause}")
    if more := sum(map(len, groups[_KINDS_SHOWN:])):
        lines.append(f"and {counted(more, 'more row')}")
    return lines
