"""Reference fluxes that would break the second law."""

import cobra
import pytest
from pytest import approx

import sbmlparam
from tests import models
from tests.kinetics.networks import table

FLUX_UNIT = 1000 / 2.3 / 3600
LOOP = {
    "EX_s_e": ("s_e <=>", -10, 1000),
    "UPT": ("s_e <=> a_c", -1000, 1000),
    "AB": ("a_c <=> b_c", -1000, 1000),
    "BC": ("b_c <=> c_c", -1000, 1000),
    "CA": ("c_c <=> a_c", -1000, 1000),
    "BIOMASS": ("15 b_c -->", 0, 1000),
}


def fluxes(fit):
    rows = fit.estimates.query("quantity == 'flux'")
    return dict(zip(rows.reaction.str.removeprefix("R_"), rows.value / FLUX_UNIT))


def test_measurements_cannot_make_a_loop_run(tmp_path):
    uptake = "flux", "EX_s_e", None, "a", -10 * FLUX_UNIT, 1.02
    data = table(("flux", "AB", None, "a", 14 * FLUX_UNIT, 1.05), uptake)
    fit = sbmlparam.fit(models.cobra_model(LOOP), data, tmp_path / "out.xml")
    v = fluxes(fit)
    assert v["AB"] > 9 and v["BC"] <= 0 and v["CA"] <= 0
    assert "rerouted to avoid loops" in " ".join(fit.posterior.facts["assumptions"])


def test_bounds_that_force_a_loop_are_refused(tmp_path):
    forced = LOOP | {name: (LOOP[name][0], 1, 1000) for name in ("AB", "BC", "CA")}
    with pytest.raises(sbmlparam.JobError, match="cycle through .*AB.*BC.*CA"):
        sbmlparam.convert(models.cobra_model(forced), tmp_path / "out.xml")


def phosphorylating(detour):
    """A cell that needs PEP. Making it from pyruvate and phosphate alone costs 50 kJ/mol."""
    reactions = {f"EX_{m}_c": (f"{m}_c <=>", -1000, 1000) for m in ("pi", "h2o")}
    reactions |= {
        "EX_pyr_c": ("pyr_c <=>", -10, 1000),
        "UPHILL": ("pyr_c + pi_c <=> pep_c + h2o_c", -1000, 1000),
        "BIOMASS": ("15 pep_c -->", 0, 1000),
    }
    if detour:
        reactions |= {f"EX_{m}_c": (f"{m}_c <=>", -1000, 1000) for m in ("atp", "amp")}
        reactions["PPS"] = ("pyr_c + atp_c + h2o_c --> pep_c + amp_c + pi_c", 0, 1000)
    model = models.cobra_model(reactions)
    formulas = {"pi": "HO4P", "h2o": "H2O", "pyr": "C3H3O3", "pep": "C3H2O6P"}
    formulas |= {"atp": "C10H12N5O13P3", "amp": "C10H12N5O7P"}
    for metabolite in model.metabolites:
        metabolite.formula = formulas[metabolite.id[:-2]]
    assert cobra.flux_analysis.pfba(model).fluxes["UPHILL"] > 1
    return model


def test_an_uphill_step_is_bypassed_and_reported(tmp_path):
    fit = sbmlparam.convert(phosphorylating(detour=True), tmp_path / "out.xml")
    assert (fluxes(fit)["UPHILL"], fluxes(fit)["PPS"]) == approx((0, 10), rel=0.05)
    assert any("rerouted" in x and "UPHILL" in x for x in fit.posterior.facts["assumptions"])


def test_an_uphill_step_without_another_route_is_kept_and_reported(tmp_path):
    fit = sbmlparam.convert(phosphorylating(detour=False), tmp_path / "out.xml")
    assert fluxes(fit)["UPHILL"] == approx(10, rel=0.05)
    assert any("against the" in x and "UPHILL" in x for x in fit.posterior.facts["assumptions"])
