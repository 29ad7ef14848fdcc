"""Whether a fit can be trusted: a few checks in plain words, and their verdict."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import listing
from ..posterior.posterior import Posterior
from . import findings
from .page import Check, Level, Verdict

# The share of normal errors beyond two standard deviations.
_BEYOND = 0.0455


class _Finding(NamedTuple):
    level: Level
    title: str
    text: str
    # How the verdict names it, if it is a cause for doubt.
    doubt: str = ""


def verdict(posterior: Posterior) -> Verdict:
    facts = posterior.facts
    found = [
        *_steady_state(facts),
        _search(facts),
        *_data(posterior),
        *_omissions(posterior.tables["unused"]),
        *_knowledge(posterior),
        *_sampling(posterior),
    ]
    checks = [Check(f.level, f.title, f.text) for f in found]
    openings: dict[Level, str] = {
        "bad": "Do not rely on this fit",
        "warn": "Use this fit with care",
    }
    for level, opening in openings.items():
        if doubts := [f.doubt for f in found if f.level == level]:
            return Verdict(level, f"{opening}: {'; '.join(doubts)}.", checks)
    return Verdict("good", "This fit converged, is stable and agrees with its data.", checks)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _steady_state(facts: dict[str, Any]) -> Iterator[_Finding]:
    state = "steady" if facts["unstable"] else "stable steady"
    text = f"libRoadRunner confirmed the {state} state of the written model."
    yield _Finding("good", "Steady state", text)
    if facts["equilibrium"]:
        text = "The network is closed: its steady state is an equilibrium, without flux."
        yield _Finding("note", "Equilibrium", text)
    if facts["unstable"]:
        text = (
            f"The steady state is unstable in {listing(facts['unstable'])}: the model's own laws "
            "oscillate or switch there, and were left as they are."
        )
        yield _Finding("warn", "Stability", text, "its steady state is unstable")
    if cost := facts["repair_cost"]:
        text = (
            "The mode was not stable. The nearest stable point is written, at a cost of "
            f"{cost:.1f} in log posterior density."
        )
        # Two standard deviations in one direction cost 2; a typical draw, ½ for each constant.
        far = cost > max(10, facts["constants"] / 2)
        level: Level = "bad" if far else "warn" if cost > 2 else "note"
        doubt = f"it had to move {'far ' * far}from the best fit to become stable"
        yield _Finding(level, "Stability", text, doubt)


def _search(facts: dict[str, Any]) -> _Finding:
    steps = counted(facts["iterations"], "iteration")
    if facts["converged"]:
        return _Finding("good", "Search", f"The search for the mode converged in {steps}.")
    text = f"The search for the mode stopped after {steps}, short of convergence."
    # For NUTS the mode is only a place to start.
    level: Level = "note" if facts["method"] == "nuts" else "bad"
    return _Finding(level, "Search", text, "the search did not converge")


def _data(posterior: Posterior) -> Iterator[_Finding]:
    table = findings.agreement(posterior)
    if table.empty:
        if posterior.earlier is not None:
            yield _Finding("note", "Data", "There are no data besides those of the earlier fit.")
        else:
            text = "Without measurements, every number is the prior's."
            yield _Finding("warn", "Data", text, "it rests on priors alone")
        return
    count, met = int(table.measured.sum()), int(table.met.sum())
    text = f"{met:,} of {counted(count, 'measurement')} are met within 2 sd, where 95% should be."
    poor = table[_too_many(table.measured - table.met, table.measured)]
    if len(poor):
        shares = listing(f"{r.quantity} ({r.met} of {r.measured})" for r in poor.itertuples())
        text += f" The fit meets too few for {shares}."
    if met < 2 / 3 * count and _too_many(count - met, count):
        yield _Finding("bad", "Agreement", text, f"it misses {1 - met / count:.0%} of the data")
    elif len(poor) or _too_many(count - met, count):
        kinds = f" ({listing(poor.quantity)})" if len(poor) else ""
        yield _Finding("warn", "Agreement", text, f"it misses too many measurements{kinds}")
    else:
        yield _Finding("good", "Agreement", text)
    conflicts = findings.misfits(posterior).query("conflict")
    if conflicts.empty:
        yield _Finding("good", "Conflicts", "No measurement conflicts with the rest.")
        return
    which = counted(len(conflicts), "measurement")
    text = (
        f"{which} in conflict with the rest, and given less weight: "
        f"{listing(dict.fromkeys(conflicts.label), 4)}."
    )
    # Extracts from databases always hold a few outliers.
    level: Level = "warn" if len(conflicts) > 0.03 * count else "note"
    yield _Finding(level, "Conflicts", text, f"it conflicts with {which}")


def _too_many(missed: Any, count: Any) -> Any:
    """More than chance explains, by three standard deviations."""
    expected = _BEYOND * count
    return missed > np.maximum(expected + 3 * np.sqrt(expected), 2 * expected)


def _omissions(unused: pd.DataFrame) -> Iterator[_Finding]:
    if unused.empty:
        return
    text = f"{counted(len(unused), 'row')} could not be used."
    lost = [
        c for c, why in zip(unused.condition, unused.cause) if why.startswith(f"condition {c}:")
    ]
    if names := listing(dict.fromkeys(lost)):
        text += f" These conditions were left out whole: {names}."
    yield _Finding("warn" if lost else "note", "Unused data", text, f"it leaves out {names}")


def _knowledge(posterior: Posterior) -> Iterator[_Finding]:
    table = findings.kinetic(findings.constants(posterior))
    if len(table):
        text = (
            f"Of {counted(len(table), 'constant')} of reactions with flux, derived ones included, "
            f"the data narrowed {table.narrowed.sum():,}, and {table.unidentified.sum():,} stay "
            "unidentified."
        )
        share = table.unidentified.mean()
        # Without data, the verdict says so already.
        guessed = share > 0.5 and len(posterior.tables["compared"])
        level: Level = "warn" if guessed else "note" if share else "good"
        yield _Finding(level, "Constants", text, "most constants stay unidentified")


def _sampling(posterior: Posterior) -> Iterator[_Finding]:
    facts, draws = posterior.facts, posterior.draws
    account = " ".join(facts["sampling"])
    if draws is None:
        text = "They are a Gaussian approximation. With --method ensemble they come from draws."
        yield _Finding("note", "Intervals", text)
        yield from [_Finding("note", "Sampling", account)] if account else []
        return
    # Chains that have not converged give no fit at all.
    mended = facts.get("repaired", 0) + facts.get("rejected", 0)
    doubts = {
        f"its intervals rest on only {len(draws)} draws": len(draws) < 100,
        "many draws had to be repaired or rejected": mended > len(draws) / 4,
        "the sampler had divergences": facts.get("divergences", 0) > 0,
    }
    doubt = "; ".join(text for text, holds in doubts.items() if holds)
    yield _Finding("warn" if doubt else "good", "Sampling", account, doubt)
