"""The regulation of large models, switched on for small ones where that is quicker."""

import cobra
import libsbml
import numpy as np
import pytest
from pytest import approx

import sbmlparam
from sbmlparam.kinetics.kernel import rates
from sbmlparam.posterior import repair
from tests import models

ON = {"homeostasis": "on"}
GROWTH = "R_Biomass_Ecoli_core"


@pytest.fixture(scope="module")
def coli(tmp_path_factory):
    return sbmlparam.convert("iJO1366", tmp_path_factory.mktemp("fit") / "coli.xml", prune=True)


def fluxes(table):
    return table[table.quantity == "flux"].set_index("id").value


def settle(simulator):
    simulator.integrator.absolute_tolerance = 1e-14
    simulator.integrator.maximum_num_steps = 100_000
    simulator.simulate(0, 1e11, 11)
    return models.rates(simulator)


def test_the_estimates_and_the_written_rates_stay_as_they_are(regulated, core):
    assert "Homeostasis is assumed" in regulated.summary
    assert "Homeostasis" not in core.summary
    own = regulated.estimates[regulated.estimates.quantity.isin(["flux", "concentration"])]
    assert own.value.to_numpy() == approx(core.estimates.value[own.index].to_numpy(), rel=1e-9)
    written, plain = (models.rates(models.runner(fit.path)) for fit in (regulated, core))
    assert written == approx(dict.fromkeys(written, 0) | plain, rel=1e-6, abs=1e-12)
    assert not models.complaints(regulated.path)


def test_every_enzyme_answers_to_its_main_reactants(regulated):
    table = sbmlparam.control(regulated, draws=0).query("coefficient == 'elasticity'")
    slopes = table.set_index(["target", "source"]).value
    for reaction, substrate, product in (("PGL", "6pgl", "6pgc"), ("ICDHyr", "icit", "akg")):
        supply, demand = (slopes[f"R_{reaction}", f"M_{name}_c"] for name in (substrate, product))
        assert supply > 0.6 - 1e-6
        assert -demand > min(supply, 0.9) - 1e-6
    assert not table.target.str.startswith("surplus").any()


def test_the_kernel_has_the_rates_of_the_file_away_from_the_fitted_state(regulated):
    homeostasis, simulator = regulated.homeostasis(0), models.runner(regulated.path)
    laws, condition = homeostasis.laws, homeostasis.condition
    z = homeostasis.extend(regulated.posterior.state)
    z[condition.species(laws)] += np.random.default_rng(0).normal(
        0, 0.5, len(condition.part.species)
    )
    for i in condition.part.species:
        simulator[f"[{laws.network.species[i].id}]"] = np.exp(z[laws.concentrations(0)[i]])
    theirs = [simulator[laws.network.reactions[j].id] for j in condition.part.reactions]
    assert rates(homeostasis.engine.kernel, z).rate == approx(theirs, rel=1e-8)


def test_control_counts_the_flexible_composition(regulated):
    table = sbmlparam.control(regulated, draws=0).set_index(["coefficient", "target", "source"])
    sides = [
        fluxes(sbmlparam.predict(regulated, scale={"PGI": factor}, method="analytic"))[GROWTH]
        for factor in (1.001, 1 / 1.001)
    ]
    expected = np.log(sides[0] / sides[1]) / (2 * np.log(1.001))
    assert table.value["flux_control", GROWTH, "R_PGI"] == approx(expected, rel=1e-3)


def test_the_linear_intervals_of_no_change_are_those_of_the_fit(regulated):
    table = sbmlparam.predict(regulated, scale={"PGI": 1 + 1e-9}, method="analytic")
    own = table[table.quantity == "concentration"].set_index("id").sd
    fitted = regulated.estimates.set_index("id").sd[own.index]
    assert own.to_numpy() == approx(fitted.to_numpy(), rel=1e-3)


def test_an_essential_enzyme_stays_essential(regulated):
    simulator = models.runner(regulated.path)
    before, simulator["E_GLNS"] = simulator[GROWTH], 0
    simulator.simulate(0, 1e5, 11)
    assert simulator[GROWTH] < 1e-3 * before


def test_each_draw_is_steady_with_regulation_of_its_own(regulated, tmp_path):
    simulators = list(map(models.runner, sbmlparam.sample(regulated, 3, tmp_path, prune=True)))
    assert all(map(models.is_steady, simulators))
    assert len({simulator["gain_PGL"] for simulator in simulators}) == 3


def two_precursors(kind, path):
    """The small cell, whose biomass also takes a fifth of its waste."""
    document = models.old_cobra()
    if kind != "level 2 version 1":
        cobra.io.write_sbml_model(models.cobra_model(), path)
        document = models.read(path)
    if kind == "fbc 1":
        properties = libsbml.ConversionProperties()
        properties.addOption("convert fbc v2 to fbc v1", True)
        assert document.convert(properties) == 0
    reactant = document.getModel().getReaction("R_BIOMASS").createReactant()
    reactant.setSpecies("M_w_c"), reactant.setStoichiometry(3), reactant.setConstant(True)
    return models.save(document, path)


@pytest.mark.parametrize("kind", ["fbc 2", "fbc 1", "level 2 version 1"])
def test_fba_does_not_see_it_and_a_new_fit_takes_it_out(kind, tmp_path):
    given = two_precursors(kind, tmp_path / "given.xml")
    path = sbmlparam.convert(given, tmp_path / "on.xml", settings=ON).path
    assert not models.complaints(path, units=False)
    written = cobra.io.read_sbml_model(path)
    helpers = [r for r in written.reactions if r.id.startswith("surplus")]
    assert helpers and all(r.bounds == (0, 0) for r in helpers)
    assert written.slim_optimize() == approx(2 / 3)
    assert models.is_steady(models.runner(path))
    again = sbmlparam.convert(path, tmp_path / "again.xml").path
    assert models.rates(models.runner(again)).keys() == models.rates(models.runner(path)).keys()
    text = sbmlparam.convert(path, tmp_path / "off.xml", settings={"homeostasis": "off"}).path
    assert not any(word in text.read_text() for word in ("surplus", "KF_", "sbmlparam_no_flux"))


@pytest.mark.parametrize("change", [{"PFK": 1.1}, {"CS": 0.5}])
def test_a_genome_scale_model_settles_where_libroadrunner_does(coli, change):
    predicted = fluxes(sbmlparam.predict(coli, scale=change, method="analytic"))
    simulator = models.runner(coli.path)
    for name, factor in change.items():
        simulator[f"E_{name}"] *= factor
    reached = settle(simulator)
    assert reached == approx(predicted[list(reached)].to_dict(), rel=1e-3, abs=1e-9)
    assert reached["R_CS"] != approx(fluxes(coli.estimates)["R_CS"], rel=1e-4)


def test_a_lethal_knockout_says_that_growth_stops(coli):
    with pytest.raises(sbmlparam.JobError, match="growth stopped, while .* piled up"):
        sbmlparam.predict(coli, scale={"ASPK": 0}, method="analytic")


def test_an_unstable_state_gets_stronger_homeostasis_and_then_a_repair(tmp_path, monkeypatch):
    tried, real = [], repair.growing_modes

    def unstable_while_regulated(problem, z, c):
        system, values = real(problem, z, c)
        tried.append(z[problem.laws.at(problem.laws.homeostasis, c)])
        return system, np.ones(1, dtype=complex) if tried[-1] else values

    monkeypatch.setattr(repair, "growing_modes", unstable_while_regulated)
    fit = sbmlparam.convert("textbook", tmp_path / "core.xml", settings=ON)
    assert tried[:3] == [0.6, 0.9, 0]
    assert "Homeostasis was dropped" in fit.summary
    assert "surplus" not in fit.path.read_text()
    assert sbmlparam.steady_state(fit).stable.all()


def test_the_report_of_an_ensemble_has_the_control_that_libroadrunner_finds(tmp_path):
    fit = sbmlparam.fit("textbook", (), tmp_path / "a.xml", settings=ON, method="ensemble", draws=8)
    ours = fit.posterior.tables["control"].set_index(["target", "reaction"])
    theirs = sbmlparam.control(fit, draws=8).query("coefficient == 'flux_control'")
    theirs = theirs.set_index(["target", "source"]).loc[ours.index]
    assert ours.upper.to_numpy() == approx(theirs.upper.to_numpy(), rel=1e-3, abs=1e-6)


def test_water_and_protons_without_an_exchange_are_buffered(tmp_path):
    """The two routes use as much water as they make, but only in the fitted proportion."""
    model = models.cobra_model(
        {
            "EX_s_e": ("s_e <=>", -10, 1000),
            "UPT": ("s_e <=> s_c", -1000, 1000),
            "MAKE": ("s_c --> p_c + h2o_c", 0, 1000),
            "USE": ("s_c + h2o_c --> q_c", 0, 1000),
            "BIOMASS": ("5 p_c + 5 q_c -->", 0, 1000),
        }
    )
    fit = sbmlparam.convert(model, tmp_path / "cell.xml", settings=ON)
    predicted = fluxes(sbmlparam.predict(fit, scale={"USE": 0.7}, method="analytic"))
    simulator = models.runner(fit.path)
    simulator["E_USE"] *= 0.7
    assert settle(simulator) == approx(predicted.to_dict(), rel=1e-4, abs=1e-10)
    assert predicted["surplus_h2o_c"] == approx(predicted["R_MAKE"] - predicted["R_USE"])
    assert predicted["surplus_h2o_c"] > 0 and predicted["surplus_q_c"] < 0
