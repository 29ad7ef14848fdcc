"""The HTML report of a fit."""

import pandas as pd

from ..posterior.posterior import Posterior
from . import figures, findings
from .page import Bullets, Gallery, Section, Table, page
from .summary import assumptions, growth, headline, omissions
from .trust import counted, verdict

_INTERVAL = {"value": "estimate", "lower": "95% from", "upper": "to"}


def render(posterior: Posterior) -> str:
    if posterior.is_mechanism:
        from . import mechanism_report

        return mechanism_report.render(posterior)
    constants, misfits = findings.constants(posterior), findings.misfits(posterior)
    sections = {
        "Can it be trusted?": [verdict(posterior)],
        "Measured against fitted": _fit(posterior, misfits),
        "Prior against posterior": _priors(constants),
        "Conflicting and unused data": _conflicts(misfits) + _unused(posterior.tables["unused"]),
        "Driving forces": _forces(posterior),
        "Control": _control(posterior),
        "Unidentified": _unidentified(posterior, constants),
        "Assumptions": [Bullets(assumptions(posterior.facts))],
        "Steady states": _states(posterior),
    }
    return page(
        f"Kinetic fit of {posterior.facts['model'] or 'a model'}",
        " ".join([headline(posterior), *growth(posterior)]),
        [Section(title, blocks) for title, blocks in sections.items()],
    )


def _table(rows: pd.DataFrame, title: str, *columns: str | dict[str, str], note: str = "") -> Table:
    """A mapping gives columns other headings. Those that are empty throughout are left out."""
    names: dict[str, str] = {}
    for column in columns:
        names |= {column: column} if isinstance(column, str) else column
    filled = [name for name in names if (rows[name].notna() & (rows[name] != "")).any()]
    return Table(rows[filled].rename(columns=names), title, note)


def _compared(rows: pd.DataFrame, title: str) -> Table:
    columns = ("quantity", "about", "condition", "measured", "fitted", "unit")
    note = "The miss is fitted minus measured, in standard deviations of the measurement."
    return _table(rows, title, *columns, {"score": "miss (sd)"}, "file", "row", note=note)


def _fit(posterior: Posterior, misfits: pd.DataFrame) -> list:
    if misfits.empty:
        return ["There are no measurements to compare with."]
    return [
        "A point on the dashed line is met exactly, and bars span two standard deviations of the "
        "measurement. Point at a mark to see what it is. The fit has seen these data, so "
        "agreement shows that they are consistent, not that the model predicts well.",
        Gallery(figures.fit_charts(posterior)),
        _compared(misfits, "All measurements, the worst met first"),
    ]


def _priors(constants: pd.DataFrame) -> list:
    if constants.empty:
        return ["The fit has no constants."]
    rows = constants.assign(left=100 * constants.width).sort_values("left", kind="stable")
    prior = {"prior_lower": "prior from", "prior_upper": "prior to", "left": "width left (%)"}
    return [
        "The grey bar is the 95% interval of the prior. The dot and the line are the estimate and "
        "its 95% interval after the fit. A constant counts as narrowed when at most half of the "
        "width is left. The charts keep to reactions that carry flux.",
        Gallery(figures.prior_charts(findings.kinetic(constants))),
        _table(rows, "All constants", "id", "quantity", "reaction", _INTERVAL, "unit", prior),
    ]


def _conflicts(misfits: pd.DataFrame) -> list:
    rows = misfits[misfits.conflict]
    if rows.empty:
        return ["No measurement conflicts with the rest."]
    return [
        "A measurement conflicts when the fit misses it by more than three standard deviations: "
        "it disagrees with other data, with the mass balances or with thermodynamics. Look for a "
        "wrong unit, another organism or assay, or a reaction that the model lacks.",
        _compared(rows, counted(len(rows), "conflict")),
    ]


def _unused(rows: pd.DataFrame) -> list:
    if rows.empty:
        return ["No row of data was left out."]
    columns = ("file", "row", "quantity", "about", "condition", "cause")
    return [
        "These rows of data were left out:",
        Bullets(omissions(rows)),
        _table(rows, counted(len(rows), "unused row"), *columns),
    ]


def _forces(posterior: Posterior) -> list:
    rows = findings.driving_forces(posterior)
    if rows.empty:
        return ["No running reaction has a rate law that states its thermodynamics."]
    return [
        "The driving force is −ΔG in the direction in which a reaction runs. Below about 3 kJ/mol "
        "the backward rate is over 30% of the forward one: the reaction needs extra enzyme, and "
        "seldom controls a flux. A Gaussian interval may reach below zero; the force cannot.",
        Gallery(figures.force_charts(rows, posterior.facts["condition"])),
        _table(rows, "All driving forces", "reaction", "condition", _INTERVAL, "unit", "flux"),
    ]


def _control(posterior: Posterior) -> list:
    rows, condition = findings.control(posterior), posterior.facts["condition"]
    if rows.empty:
        return ["No enzyme's control over a flux was computed for this fit."]
    where = "" if condition == "default" else f" in the condition {condition}"
    caution = (
        "These values hold at the estimate alone, and may be far from certain. "
        if rows.lower.isna().all()
        else "Lines are 95% intervals. "
    )
    return [
        f"A coefficient of 0.5 means that 1% more of the enzyme gives 0.5% more flux{where}. "
        f"{caution}The control command ranks the enzymes for any flux, with intervals.",
        Gallery(figures.control_charts(posterior)),
        _table(rows, "Leading enzymes", {"target": "flux", "reaction": "enzyme"}, _INTERVAL),
    ]


def _unidentified(posterior: Posterior, constants: pd.DataFrame) -> list:
    working = findings.kinetic(constants)
    rows = working[working.unidentified]
    blocks: list = [
        f"{len(rows):,} of the {counted(len(working), 'constant')} in reactions that carry flux "
        "(derived ones included) stay unidentified: more than half of the prior's interval is "
        f"left, and it spans more than a factor of {findings.KNOWN:g}. Such an estimate is a "
        "typical value, not a finding."
    ]
    if idle := (~constants.working & ~constants.quantity.isin(findings.RESTATED)).sum():
        blocks.append(
            f"Reactions without flux have another {counted(idle, 'constant')}, about which the "
            "steady states say nothing directly."
        )
    if rows.empty:
        return blocks
    control = findings.control(posterior)
    rows = rows.assign(
        control=rows.reaction.map(control.value.abs().groupby(control.reaction).max())
    )
    rows = rows.sort_values(["control", "fold"], ascending=False)
    columns = ("id", "quantity", "reaction", _INTERVAL, "unit", {"control": "enzyme's control"})
    note = "Those of the enzymes with most control come first."
    return [*blocks, _table(rows, "Unidentified constants", *columns, note=note * len(control[:1]))]


def _states(posterior: Posterior) -> list:
    rows = posterior.estimates
    rows = rows[(rows.condition != "") & (rows.quantity != "driving_force")]
    rows = rows[(rows.sd > 0) | ((rows.value != 0) & rows.quantity.isin(("concentration", "flux")))]
    if rows.empty:
        return ["The estimates file lists the state."]
    rows = rows.loc[
        rows.value.abs()
        .where(rows.quantity == "flux")
        .sort_values(ascending=False, kind="stable")
        .index
    ]
    note = "Idle reactions are left out; the estimates file has everything, with all digits."
    columns = ("id", "quantity", "condition", _INTERVAL, "unit")
    return [
        _table(rows, "Fluxes (the largest first), concentrations and enzymes", *columns, note=note)
    ]
