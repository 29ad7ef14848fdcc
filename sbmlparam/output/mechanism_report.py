"""The summary and the report of a mechanism."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import listing
from ..mechanism.readout import CONFLICT, scheme_of
from ..mechanism.scheme import MICHAELIS
from ..posterior.posterior import Posterior
from . import mechanism_charts as charts
from .page import Bullets, Check, Gallery, Section, Table, Verdict, cell, page

_SOURCES = {
    "data": "Determined by the data",
    "both": "By the data and the prior together",
    "prior": "Mainly by the prior",
}


def summary(posterior: Posterior) -> str:
    scheme, table = scheme_of(posterior), _estimates(posterior)
    lines = [f"{posterior.facts['model']}: {_headline(posterior)}"]
    for r in table.loc[[*scheme.parameters, *MICHAELIS]].itertuples():
        interval = f"({cell(r.lower)} to {cell(r.upper)})"
        lines.append(f"  {r.id:<13}{cell(r.value):>9} {r.unit:<9}{interval:<24}{r.set_by}")
    lines += _findings(posterior) + [check.text for check in _checks(posterior)]
    lines += ["Assumed:", *(f"  {text}" for text in posterior.facts["assumptions"])]
    unused = posterior.tables["unused"]
    lines += [f"Left out {r.file}, row {r.row}: {r.cause}." for r in unused[:8].itertuples()]
    return "\n".join(lines + [f"Left out {len(unused) - 8} more rows."] * (len(unused) > 8))


def render(posterior: Posterior) -> str:
    facts, tables, estimates = posterior.facts, posterior.tables, _estimates(posterior)
    checks = _checks(posterior)
    verdict = Verdict("good", "The sampler converged, and the mechanism fits the data.", checks)
    if any(check.level == "warn" for check in checks):
        verdict = Verdict("warn", "Use these estimates with care.", checks)
    shown = ["id", "value", "lower", "upper", "unit", "set_by", "prior_share"]
    sections: dict[str, list[Any]] = {
        "Verdict": [verdict],
        "What the data determine": [
            Bullets(_findings(posterior)),
            Gallery(charts.constants(posterior, estimates)),
            Table(estimates[shown].round({"prior_share": 2}), "Estimates", "With 95% intervals."),
        ],
        "Free energy": [
            f"By Eyring's equation at {facts['temperature']:g} K, with S and P at "
            f"{facts['standard_concentration']:g} mM. Boxes are 95% intervals, thin lines are "
            "single draws, and TS is the transition state of a step.",
            charts.profile(posterior),
        ],
        "Isotope effects": [Gallery(charts.isotope_effects(posterior))],
        "Pairs": [
            "Draws on logarithmic scales, and above the diagonal their correlations.",
            charts.pairs(posterior),
        ],
        "Data": [
            Gallery([charts.agreement(tables["compared"])]),
            Table(tables["compared"], "Measured and fitted", "The score is in sds."),
            *[Table(tables["unused"], "Left out")] * bool(len(tables["unused"])),
        ],
        "Assumptions": [Bullets(facts["assumptions"])],
    }
    if not scheme_of(posterior).isotope:
        del sections["Isotope effects"]
    title = f"Mechanism of {facts['model']}"
    return page(title, _headline(posterior), [Section(*item) for item in sections.items()])


def _estimates(posterior: Posterior) -> pd.DataFrame:
    return posterior.estimates.join(posterior.tables["determination"].set_index("id"))


def _headline(posterior: Posterior) -> str:
    states, count = scheme_of(posterior).states, len(posterior.tables["compared"])
    return f"{' <=> '.join(states)}, estimated from {count} measurement{'s' * (count > 1)}."


def _findings(posterior: Posterior) -> list[str]:
    """What the data determine, and what only the prior does."""
    scheme, table = scheme_of(posterior), _estimates(posterior)
    sources = table.set_by[scheme.parameters]
    lines = [
        f"{text}: {listing(sources.index[sources == source], 60)}."
        for source, text in _SOURCES.items()
        if (sources == source).any()
    ]
    for j, name in enumerate(scheme.equilibria, 1):
        ratio, pair = table.loc[name], [f"k{j}", f"k{j}r"]
        covariance = posterior.covariance(posterior.locate(pair))
        correlation = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
        loose, binding = (sources[pair] == "prior").all(), j in (1, scheme.steps)
        if ratio.set_by != "prior" and (loose or binding):
            known = "known only through" if loose else "tied by"
            lines.append(
                f"{' and '.join(pair)} are {known} their ratio, the "
                f"{'binding' if binding else 'equilibrium'} constant {name} = "
                f"{f'{cell(ratio.value)} {ratio.unit}'.strip()} ({cell(ratio.lower)} to "
                f"{cell(ratio.upper)}); their correlation is {correlation:.2f}."
            )
    return lines


def _checks(posterior: Posterior) -> list[Check]:
    facts, compared = posterior.facts, posterior.tables["compared"]
    met = (
        f"{(compared.score.abs() <= 2).sum()} of {len(compared)} measurements are met within 2 sd."
    )
    checks = [
        Check("good" if facts["converged"] else "warn", "Sampling", text)
        for text in facts["sampling"]
    ]
    if len(conflicts := compared[compared.conflict.astype(bool)]):
        names = listing(f"{r.quantity} ({r.score:+.1f} sd)" for r in conflicts.itertuples())
        text = (
            f"{met} More than {CONFLICT:g} sd off: {names}. The data, the scheme and the priors "
            "do not agree, so the intervals are too narrow."
        )
        checks.append(Check("warn", "Data", text))
    else:
        checks.append(Check("good", "Data", met))
    if len(facts["modes"]) > 1:
        shares = listing(f"{share:.0%}" for share in facts["modes"])
        text = (
            f"The posterior has {len(facts['modes'])} modes, with {shares} of the draws. The "
            "intervals span them all, and the pair plots tell them apart."
        )
        checks.append(Check("warn", "Modes", text))
    if facts["pressed"]:
        text = (
            f"The prior's upper limit cuts off {listing(facts['pressed'])}; raise it in the "
            "settings, or use --priors lognormal."
        )
        checks.append(Check("warn", "Limits", text))
    written = scheme_of(posterior).values(
        posterior.state[: len(scheme_of(posterior).parameters)], MICHAELIS[:4]
    )
    point = (
        "The mean log rate constants would miss kcat or KM, so the SBML holds a central point that "
        "meets them"
        if facts["moved"]
        else "The SBML holds the mean log rate constants"
    )
    values = ", ".join(f"{name} {cell(value)}" for name, value in written.items())
    return [*checks, Check("good", "SBML", f"{point}; libRoadRunner confirmed {values} there.")]
