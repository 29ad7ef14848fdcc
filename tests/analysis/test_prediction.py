import libsbml
import numpy as np
import pandas as pd
import pytest
import roadrunner

import sbmlparam
from sbmlparam.analysis.changes import resolve
from sbmlparam.analysis.prediction import Prediction
from tests.support import THREONINE, command, ecoli_data


def predicted(fit, z, scale=None, levels=None):
    changes = resolve(fit.laws, scale, levels)
    return Prediction(fit.laws, changes, fit.posterior.state, "", 298.15).settled(z)


def values(table, quantity):
    return table[table.quantity == quantity].set_index("id")


def test_the_new_state_is_the_one_that_libroadrunner_reaches(threonine):
    table = sbmlparam.predict(threonine, scale={"AK": 2}, set={"asp": 5}, method="analytic")
    runner = roadrunner.RoadRunner(str(threonine.path))
    runner["E_AK"] *= 2
    runner["[asp]"] = 5
    runner.simulate(0, 1e6, 2)
    for name, row in values(table, "concentration").iterrows():
        assert row.value == pytest.approx(runner[f"[{name}]"], rel=1e-5)
    assert values(table, "flux").value["TSY"] == pytest.approx(runner["TSY"], rel=1e-5)
    assert values(table, "concentration").sd["asp"] == 0


def test_the_analytic_derivative_equals_finite_differences(core):
    z = core.posterior.state
    prediction = Prediction(core.laws, resolve(core.laws, {"PGI": 0.9}), z, "", 298.15)
    direction = core.posterior.gaussian_draws(1, np.random.default_rng(0))[0] - z
    sides = [prediction.settled(z + step * direction) for step in (1e-6, -1e-6)]
    exact = prediction.derivative(z, prediction.settled(z)) @ direction
    assert exact == pytest.approx((sides[0] - sides[1]) / 2e-6, rel=1e-3, abs=1e-3)


def test_analytic_and_ensemble_intervals_agree_for_a_small_change(threonine):
    flux = [
        values(sbmlparam.predict(threonine, scale={"HK": 1.1}, method=method), "flux").loc["HK"]
        for method in ("analytic", "ensemble")
    ]
    assert flux[1].value == pytest.approx(flux[0].value, rel=0.03)
    assert flux[1].sd == pytest.approx(flux[0].sd, rel=0.25)


def test_knocking_out_g6pdh_stops_the_oxidative_branch_and_raises_pgi(glucose):
    table = sbmlparam.predict(glucose, scale={"G6PDH2r": 0}, draws=40)
    flux = values(table, "flux")
    assert flux.value[["R_G6PDH2r", "R_PGL", "R_GND"]].abs().max() < 1e-9
    before, after = (-flux[k]["R_PGI"] / flux[k]["R_EX_glc__D_e"] for k in ("before", "value"))
    assert before < 0.75 < 0.9 < after
    share = table.no_steady_state.iloc[0]
    assert f"{round(40 * share)} of 40 draws" in table.attrs["summary"]
    assert ("not 95%" in table.attrs["summary"]) == (round(40 * share) > 1)


def test_a_fit_keeps_its_draws_and_adds_to_them(threonine):
    fit = sbmlparam.load(threonine.path)
    few, more = fit.valid_draws(3, seed=4), fit.valid_draws(5, seed=4)
    assert np.array_equal(few, more[:3])
    assert np.array_equal(more, sbmlparam.load(threonine.path).valid_draws(5, seed=4))
    assert not np.array_equal(few, fit.valid_draws(3, seed=5))


def test_genes_act_through_their_rules(core):
    def factors(**scale):
        return {c.variable.id: c.factor for c in resolve(core.laws, scale)}

    assert factors(b1852=0) == {"E_G6PDH2r": 0}
    # One of two isoenzymes, and one subunit of two complexes.
    assert factors(b3916=0) == {"E_PFK": 0.5}
    assert factors(b3916=0, b1723=0) == {"E_PFK": 0}
    assert factors(b0116=0.3) == {"E_AKGDH": 0.3, "E_PDH": 0.3}


def test_set_switches_an_idle_enzyme_on(core):
    z, flux = core.posterior.state, core.posterior.locate(["R_ME2"])[0]
    assert z[flux] == 0
    assert abs(predicted(core, z, levels={"ME2": 1e-5})[flux]) > 1e-9
    with pytest.raises(sbmlparam.InputError, match="--set"):
        sbmlparam.predict(core, scale={"ME2": 2}, method="analytic")


def test_an_outside_species_means_its_medium(core):
    assert [c.variable.id for c in resolve(core.laws, {"glc__D_e": 0.5})] == ["medium_glc__D_e"]


def test_a_new_condition_follows_its_measured_enzyme(threonine):
    truth = pd.read_csv(THREONINE / "truth.csv")
    fixed = truth.species.isin(["asp", "atp", "adp", "nadph", "nadp", "phos", "thr"])
    new = truth[(truth.quantity == "enzyme") | (fixed & (truth.quantity == "concentration"))]
    new = new.assign(condition="double", gsd=1.1)
    new.loc[new.quantity == "enzyme", "value"] *= 2
    flux = values(sbmlparam.predict(threonine, data=new, draws=100), "flux").loc["TSY"]
    assert flux.condition == "double"
    assert flux.lower < 2 * truth[truth.quantity == "flux"].value.iloc[0] < flux.upper


def test_a_new_medium_turns_other_enzymes_on(glucose):
    media = pd.read_csv(ecoli_data("media")[0]).query("condition == 'acetate'")
    flux = values(sbmlparam.predict(glucose, data=media, method="analytic"), "flux").value
    assert flux["R_ICL"] > 0 and flux["R_EX_ac_e"] < 0 and flux["R_GLCpts"] == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [("AKK=2", "nearest: AK"), ("AK=-1", "0 or more"), ("AK=x", "0 or more"), ("hs=2", "decides")],
)
def test_a_bad_change_is_named(threonine, tmp_path, change, cause):
    result = command("predict", threonine.path, "--scale", change, "-o", tmp_path / "out.csv")
    assert result.exit_code == 2 and cause in result.stderr
    assert not list(tmp_path.iterdir())


def test_sampled_files_start_steady_and_differ(core, tmp_path):
    (tmp_path / "mine.xml").write_text("kept")
    sbmlparam.sample(core, 4, tmp_path, prune=True)
    paths = sbmlparam.sample(core, 3, tmp_path, prune=True)
    assert sorted(tmp_path.iterdir()) == [*paths, tmp_path / "mine.xml"]
    growth = set()
    for path in paths:
        runner = roadrunner.RoadRunner(str(path))
        rates, matrix = runner.getReactionRates(), np.array(runner.getFullStoichiometryMatrix())
        assert (np.abs(matrix @ rates) <= 1e-6 * np.abs(matrix) @ np.abs(rates)).all()
        growth.add(runner["R_Biomass_Ecoli_core"])
    assert len(growth) == 3


def test_raw_draws_have_the_covariance_of_the_sidecar(threonine, tmp_path):
    paths = sbmlparam.sample(threonine, 150, tmp_path / "raw", raw=True)
    documents = [libsbml.readSBMLFromFile(str(path)) for path in paths]
    logs = np.log([d.getModel().getParameter("KM_AK_asp").getValue() for d in documents])
    assert logs.var() == pytest.approx(threonine.covariance(["KM_AK_asp"]).iloc[0, 0], rel=0.35)


def test_an_earlier_posterior_brings_its_regulators_along(tmp_path):
    ki = {"quantity": ["ki"], "reaction": ["TSY"], "species": ["hs"], "value": [0.5], "gsd": [1.2]}
    first = sbmlparam.fit("threonine", pd.DataFrame(ki), tmp_path / "first.xml")
    kcat = pd.DataFrame({"quantity": ["kcat"], "reaction": ["AK"], "value": [10]})
    second = sbmlparam.fit("threonine", kcat, tmp_path / "second.xml", prior=first)
    assert values(second.estimates, "ki").value["KI_TSY_hs"] == pytest.approx(0.5, rel=0.05)
    assert second.covariance(["KI_TSY_hs"]).iloc[0, 0] == pytest.approx(np.log(1.2) ** 2, rel=0.05)


@pytest.mark.parametrize("reaction", ["EX_glc__D_e", "GAPD"])
def test_a_measured_flux_outranks_the_size_of_a_bound(core, tmp_path, reaction):
    usual = values(core.estimates, "flux").value
    row = {"quantity": "flux", "reaction": reaction, "value": 1.5 * usual[f"R_{reaction}"]}
    data = pd.DataFrame([row | {"sd": 0.05, "unit": "mM/s"}])
    flux = values(sbmlparam.fit("textbook", data, tmp_path / "fast.xml").estimates, "flux").value
    assert flux[f"R_{reaction}"] == pytest.approx(row["value"], rel=0.03)
    assert (flux != 0).equals(usual != 0)
