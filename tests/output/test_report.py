"""The verdict, the tables behind the report, and the notebook's view of a fit."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import roadrunner

import sbmlparam
from sbmlparam.output import findings
from sbmlparam.output.report import render
from sbmlparam.output.summary import assumptions, omissions, summary
from sbmlparam.output.trust import verdict
from tests.support import THREONINE, command


def changed(fit, tables=None, **facts):
    posterior = fit.posterior
    tables = posterior.tables | (tables or {})
    return replace(posterior, facts=posterior.facts | facts, tables=tables)


def test_a_sound_fit_is_trusted_and_priors_alone_are_not(threonine, core):
    assert verdict(threonine.posterior).level == "good"
    assert verdict(core.posterior).text == "Use this fit with care: it rests on priors alone."


@pytest.mark.parametrize(
    ("facts", "level", "words"),
    [
        ({"converged": False}, "bad", "short of convergence"),
        ({"repair_cost": 0.4}, "good", "nearest stable point"),
        ({"repair_cost": 6.0}, "warn", "cost of 6.0"),
        ({"repair_cost": 300.0}, "bad", "far from the best fit"),
        ({"unstable": ["steady"]}, "warn", "unstable in steady"),
        ({"sampling": ["A test experiment failed."]}, "good", "A test experiment failed."),
    ],
)
def test_each_doubt_reaches_the_verdict_the_summary_and_the_page(threonine, facts, level, words):
    posterior = changed(threonine, **facts)
    assert verdict(posterior).level == level
    assert words in summary(posterior)
    assert words in render(posterior).partition("</section>")[0]


@pytest.mark.parametrize(
    ("count", "facts", "words"),
    [
        (200, {"repaired": 10, "rejected": 3}, "agrees with its data"),
        (200, {"repaired": 40, "rejected": 30}, "repaired or rejected"),
        (20, {}, "only 20 draws"),
        (200, {"method": "nuts", "divergences": 2}, "divergences"),
        (200, {"method": "nuts", "converged": False}, "agrees with its data"),
    ],
)
def test_draws_are_judged(threonine, count, facts, words):
    posterior = changed(threonine, **{"method": "ensemble", "sampling": ["An account."], **facts})
    posterior.draws = posterior.gaussian_draws(count, np.random.default_rng(0))
    assert words in verdict(posterior).text
    assert "An account." in summary(posterior)


def test_wrong_data_are_named_and_a_fit_that_misses_most_is_not_trusted(threonine, tmp_path):
    data = pd.read_csv(THREONINE / "data.csv")
    data.loc[(data.quantity == "flux") & (data.reaction == "HK"), "value"] *= 3
    fit = sbmlparam.fit(THREONINE / "threonine.xml", data, tmp_path / "wrong.xml")
    assert findings.misfits(fit.posterior).label.iloc[0] == "flux HK"
    assert "1 measurement in conflict with the rest, and given less weight: flux HK" in fit.summary
    missed = threonine.compared.assign(score=np.resize([0.0, 2.5], len(threonine.compared)))
    text = verdict(changed(threonine, {"compared": missed})).text
    assert text == "Do not rely on this fit: it misses 50% of the data."


def test_a_condition_that_was_left_out_is_a_doubt(threonine):
    row = ("m.csv", 2, "flux", "AK", "xylose", "condition xylose: nothing is taken up")
    unused = pd.DataFrame([row], columns=threonine.unused.columns)
    assert verdict(changed(threonine, {"unused": unused})).text.endswith("it leaves out xylose.")


def test_without_data_no_michaelis_constant_is_identified(core):
    table = findings.constants(core.posterior)
    assert table.unidentified[table.quantity == "km"].all()
    assert table.width["KM_PFK_atp_c"] == pytest.approx(1, abs=0.1)
    assert table.working["KM_PFK_atp_c"] and not table.working["KM_ICL_icit_c"]


def test_widths_are_those_of_the_covariance(threonine):
    row = findings.constants(threonine.posterior).query("quantity == 'km'").iloc[0]
    sd = np.sqrt(threonine.covariance([row.id]).iloc[0, 0])
    assert row.fold == pytest.approx(np.exp(2 * 1.96 * sd), rel=1e-3)
    assert row.narrowed and not row.unidentified


def test_driving_forces_point_along_the_flux(core):
    forces = findings.driving_forces(core.posterior).set_index("reaction")
    assert (forces.flux < 0).any()
    assert (forces.value > 0).all() and (forces.lower <= forces.value).all()
    # PGM runs backwards, from 3pg to 2pg.
    state = roadrunner.RoadRunner(str(core.path))
    keq = core.estimates.set_index("id").value["Keq_PGM"]
    ratio = state["[M_3pg_c]"] / state["[M_2pg_c]"] / keq
    thermal = 8.314462618e-3 * core.temperature(0)
    assert forces.value["R_PGM"] == pytest.approx(thermal * np.log(ratio), rel=1e-4)


def test_sections_come_in_order_with_or_without_control(threonine):
    control = pd.DataFrame({"target": "TSY", "reaction": ["AK", "HK"], "value": [0.2, 0.8]})
    text = html.unescape(render(changed(threonine, {"control": control})))
    titles = re.findall("<h2>(.*?)</h2>", text)
    assert titles[:3] == [
        "Can it be trusted?",
        "Measured against fitted",
        "Prior against posterior",
    ]
    assert text.index("<title>HK: 0.8</title>") < text.index("<title>AK: 0.2</title>")
    bare = changed(threonine)
    bare.tables.pop("control", None)
    assert "Control over" not in render(bare)


def test_assumptions_that_differ_only_in_their_condition_are_merged():
    lines = ["Fluxes in a were rerouted.", "Laws: 5.", "Fluxes in b were rerouted."]
    merged = assumptions({"assumptions": lines, "conditions": ["a", "b"]})
    assert merged == ["Fluxes in a, b were rerouted.", "Laws: 5."]


def test_a_typo_is_not_buried_under_a_proteome(threonine):
    rows = [("p.csv", k, "protein", "", "", f"the model has no gene b{k}") for k in range(2, 30)]
    rows += [("k.csv", 7, "km", "", "", "the model has no reaction AKK (nearest: AK)")]
    unused = pd.DataFrame(rows, columns=threonine.unused.columns)
    assert omissions(unused) == [
        "k.csv: row 7: the model has no reaction AKK (nearest: AK)",
        "p.csv: 28 rows, such as row 2: the model has no gene b2",
    ]
    assert len(omissions(unused[:3])) == 3


def test_the_command_writes_the_page_of_the_fit_again(threonine, tmp_path):
    assert command("report", threonine.path, "-o", tmp_path / "again.html").exit_code == 0
    written = threonine.path.with_name("threonine.report.html")
    assert (tmp_path / "again.html").read_bytes() == written.read_bytes()
    refused = command("report", threonine.path, "-o", threonine.path)
    assert refused.exit_code == 2 and "is an input" in refused.stderr


def test_plots_show_the_numbers_of_the_fit(threonine, core):
    axes = threonine.plot_fit().axes[0]
    rows = threonine.compared[threonine.compared.quantity == threonine.compared.quantity[0]]
    assert sorted(axes.lines[1].get_xdata()) == pytest.approx(sorted(rows.fitted))
    (axes,) = core.plot_priors("KM_ICL_icit_c").axes
    assert list(axes.lines[0].get_xdata()) == [
        core.estimates.set_index("id").value["KM_ICL_icit_c"]
    ]
    bars = threonine.plot_driving_forces().axes[0].patches
    forces = threonine.estimates.query("quantity == 'driving_force'").value
    assert [bar.get_width() for bar in bars] == pytest.approx(sorted(forces))
    # By the summation theorem, since every reaction of the chain is an enzyme.
    bars = threonine.plot_control().axes[0].patches
    assert sum(bar.get_width() for bar in bars) == pytest.approx(1, abs=1e-4)
    with pytest.raises(sbmlparam.InputError, match="no measurements"):
        core.plot_fit()
    with pytest.raises(sbmlparam.InputError, match="no constant KM_none"):
        core.plot_priors(["KM_none"])
    assert verdict(threonine.posterior).text in threonine._repr_html_()
