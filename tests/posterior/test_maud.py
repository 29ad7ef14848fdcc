"""Maud's model against the values that Maud computes, and against its equations."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import sbmlparam
from sbmlparam.inputs import read_inputs
from sbmlparam.network.sources import open_model
from sbmlparam.posterior.likelihood import pointwise
from sbmlparam.steady.batch import rate_factors
from tests import models
from tests.posterior import mauds
from tests.posterior.mauds import reference
from tests.support import shared

EXAMPLES = ("linear", "example_ode", "methionine")
POINTS = [(name, "prior_median") for name in EXAMPLES]
POINTS += [("linear", "perturbed"), ("example_ode", "perturbed"), ("methionine", "maud_inits")]


def close(expected):
    return approx(expected, rel=1e-6, abs=0)


def fixed_folder(folder, name, point):
    """A copy of an example in which nothing is free."""
    content, table = mauds.example(name), reference(name, "parameters", point)
    keys = zip(table.parameter, table.id, table.experiment)
    content["priors"] = mauds.priors(dict(zip(keys, table.value)))
    return mauds.write(folder, content)


@pytest.fixture(scope="module", params=POINTS, ids="-".join)
def pinned(request, tmp_path_factory):
    """The fit at a reference point, and a way to read that point's tables."""
    folder = tmp_path_factory.mktemp("pinned")
    name, point = request.param
    steady = reference(name, "fluxes", point).experiment.unique().tolist()
    model = fixed_folder(folder / "input", name, point)
    fit = sbmlparam.fit(model, output=folder / "out.xml", only_condition=steady)
    return fit, lambda table: reference(name, table, point)


def state(fit, quantity, condition):
    table = fit.estimates.query("quantity == @quantity and condition == @condition")
    return dict(zip(table.reaction if quantity == "flux" else table.species, table.value))


def test_steady_states_and_fluxes_equal_mauds(pinned):
    fit, expected = pinned
    for name, rows in expected("concentrations").groupby("experiment"):
        assert state(fit, "concentration", name) == close(dict(zip(rows.mic, rows.value)))
    for name, rows in expected("fluxes").groupby("experiment"):
        assert state(fit, "flux", name) == close(dict(zip(rows.reaction, rows.value)))


def test_rate_factors_equal_mauds(pinned):
    fit, expected = pinned
    laws, z = fit.laws, fit.posterior.state
    table = expected("rate_factors").set_index(["experiment", "edge"])
    for c, condition in enumerate(fit.problem.conditions):
        factors = rate_factors(fit.problem.kernel_engine, z[None], c)[0]
        for e, (ahead, free, reversibility, _, allostery, _) in zip(condition.edges, factors):
            edge = laws.edges[e]
            if edge.kcat is not None:
                reaction = laws.network.label(laws.network.reactions[edge.reaction].id)
                row = table.loc[condition.name, f"{edge.enzyme}_{reaction}"]
                saturation = ahead / allostery / math.exp(z[edge.kcat] + z[laws.at(edge.level, c)])
                columns = ["free_enzyme_ratio", "saturation", "reversibility", "allostery"]
                assert [free, saturation, reversibility, allostery] == close(list(row[columns]))


def test_log_likelihoods_equal_mauds(pinned):
    fit, expected = pinned
    ours = pointwise(fit.problem, fit.posterior.state[None], np.random.default_rng(0))
    theirs = expected("log_likelihood_pointwise")
    for name, rows in theirs.groupby("experiment"):
        own = [label.split(" #")[0].endswith(f" {name}") for label in ours.names]
        pairs = np.array(sorted(zip(ours.observed[own].round(14), ours.log_likelihood[0, own])))
        assert pairs == close(np.array(sorted(zip(rows.measured.round(14), rows.log_likelihood))))
    totals = expected("log_likelihood").query("experiment != 'ALL'").total
    assert ours.log_likelihood.sum() == close(totals.sum())


def test_libroadrunner_reaches_mauds_values_from_the_written_file(pinned, tmp_path):
    fit, expected = pinned
    ids = {label: name for name, label in fit.laws.network.labels.items()}
    for name in fit.conditions:
        simulator = models.runner(sbmlparam.export(fit, tmp_path / f"{name}.xml", condition=name))
        for species in simulator.model.getFloatingSpeciesIds():
            simulator[f"[{species}]"] *= 1.2
        simulator.integrator.absolute_tolerance = 1e-17
        simulator.integrator.relative_tolerance = 1e-10
        simulator.simulate(0, 1e6, 3)
        for row in expected("concentrations").query("experiment == @name").itertuples():
            assert simulator[f"[{ids[row.mic]}]"] == close(row.value)
        for row in expected("fluxes").query("experiment == @name").itertuples():
            assert simulator[ids[row.reaction]] == close(row.value)
        for row in expected("log_likelihood_pointwise").query("experiment == @name").itertuples():
            if row.type == "flux":
                found = stats.norm(simulator[ids[row.target]], row.error_scale)
            else:
                symbol = f"[{ids[row.target]}]" if row.type == "conc" else f"E_{row.target}"
                found = stats.lognorm(row.error_scale, scale=simulator[symbol.replace("-", "_")])
            assert found.logpdf(row.measured) == approx(row.log_likelihood, rel=1e-6, abs=1e-6)


def test_a_point_without_a_steady_state_is_refused(tmp_path):
    folder = fixed_folder(tmp_path / "input", "methionine", "prior_median")
    with pytest.raises(sbmlparam.JobError, match="dataset1"):
        sbmlparam.fit(folder, output=tmp_path / "out.xml")
    assert [path.name for path in tmp_path.iterdir()] == ["input"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_priors_equal_mauds(name):
    problem = read_inputs(open_model(shared(f"maud/{name}/input"))).problem()
    where = mauds.places(problem.laws, [c.name for c in problem.conditions])
    own, covariance = problem.prior.support, np.zeros((problem.size, problem.size))
    covariance[np.ix_(own, own)] = np.linalg.inv(problem.prior.precision[own][:, own].toarray())
    table = reference(name, "priors")
    if not any(r.charge for r in problem.laws.network.reactions):
        table = table.query("parameter != 'psi'")
    for row in table.itertuples():
        k, log = where[row.parameter, row.id, row.experiment]
        fixed = row.family == "fixed"
        assert fixed or log == (row.family == "lognormal")
        found = problem.prior.mean[k], covariance[k, k] ** 0.5
        assert found == approx((row.location, row.scale), rel=1e-7, abs=1e-9), row
    assert len(own) == (table.family != "fixed").sum()
    joint = reference(name, "prior_dgf_covariance").set_index("id")
    index = [where["dgf", compound, ""][0] for compound in joint.index]
    assert covariance[np.ix_(index, index)] == approx(joint.to_numpy(), rel=1e-6, abs=1e-12)


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    folder, (content, values) = tmp_path_factory.mktemp("everything"), mauds.everything()
    return sbmlparam.fit(mauds.write(folder / "input", content), output=folder / "out.xml"), values


@pytest.mark.parametrize("name", mauds.EXPERIMENTS)
def test_every_feature_of_the_law_equals_the_equations(everything, name, tmp_path):
    fit, values = everything
    c = {mic[0]: value for mic, value in state(fit, "concentration", name).items()}
    v = mauds.fluxes_of_everything(values, name, c)
    assert state(fit, "flux", name) == approx(v, rel=1e-6, abs=1e-12)
    assert [v["r2"] + v["out"], v["r3"], v["r4"]] == close([v["r1"], v["r2"], v["r1"]])
    assert c["X"] + c["Y"] == close(values["conc_moiety_pool", "xy", name])
    simulator = models.runner(sbmlparam.export(fit, tmp_path / "one.xml", condition=name))
    for metabolite, factor in zip("ABXY", (3.0, 0.4, 0.1, 5.0)):
        simulator[f"[{metabolite}_c]"] = c[metabolite] = c[metabolite] * factor
    assert models.rates(simulator) == approx(mauds.fluxes_of_everything(values, name, c), rel=1e-9)


@pytest.mark.parametrize("scale", [None, 1e-4])
def test_without_its_phosphatase_an_enzyme_is_off(scale, tmp_path):
    content, _ = mauds.everything(scale)
    feed = content["experiments"]["experiment"][2]
    feed["pme_knockouts"] = [{"pme": "pho"}]
    folder = mauds.write(tmp_path / "input", content)
    fit = sbmlparam.fit(folder, output=tmp_path / "out.xml", only_condition="feed")
    expected = {"r1": 0, "r2": 0.03, "r3": 0.03, "r4": 0, "out": -0.03}
    assert state(fit, "flux", "feed") == approx(expected, rel=1e-3, abs=1e-9)


def test_an_undeclared_moiety_keeps_the_total_of_the_initial_state(tmp_path):
    content, _ = mauds.everything()
    del content["kinetic_model"]["conserved_moiety"], content["priors"]["conc_moiety_pool"]
    plain, warm = content["experiments"]["experiment"][:2]
    plain["initial_state"] = [{"metabolite": "X", "compartment": "c", "value": 2.0}]
    warm["measurements"] = [warm["measurements"][0] | {"metabolite": "Y"}]
    folder = mauds.write(tmp_path / "input", content)
    fit = sbmlparam.fit(folder, output=tmp_path / "out.xml", only_condition="plain")
    found = state(fit, "concentration", "plain")
    assert found["X_c"] + found["Y_c"] == close(2.0 + 0.01)


def test_without_the_likelihood_the_posterior_is_the_prior(tmp_path):
    content, values = mauds.everything(0.2)
    folder = mauds.write(tmp_path / "input", content, likelihood=False)
    fit = sbmlparam.fit(folder, output=tmp_path / "out.xml")
    table = fit.estimates.set_index(["id", "condition"])
    for key, name in (("km", "e1_S_c"), ("kcat", "both_r4"), ("ki", "both_r3_A_c")):
        row = table.loc[f"{key if key == 'kcat' else key.upper()}_{name}", ""]
        assert (row.value, row.gsd) == approx((values[key, name, ""], math.exp(0.2)), rel=1e-4)
    assert table.value["E_e2a", "noe2a"] == 0
    share = np.array([table.value[m, "plain"] for m in ("X_c", "Y_c")])
    variance = share @ fit.covariance(["X_c", "Y_c"]).to_numpy() @ share / share.sum() ** 2
    assert variance == approx(0.2**2, rel=1e-4)


def test_an_experiment_that_is_only_tested_is_predicted(tmp_path):
    content, values = mauds.everything()
    for experiment in content["experiments"]["experiment"][1:]:
        experiment |= {"is_train": False, "is_test": True}
    fit = sbmlparam.fit(mauds.write(tmp_path / "input", content), output=tmp_path / "out.xml")
    assert fit.conditions == ["plain"]
    for name in mauds.EXPERIMENTS:
        c = {mic[0]: value for mic, value in state(fit, "concentration", name).items()}
        v = mauds.fluxes_of_everything(values, name, c)
        assert state(fit, "flux", name) == approx(v, rel=1e-6, abs=1e-12)
        assert c["X"] + c["Y"] == close(values["conc_moiety_pool", "xy", name])


def test_a_start_is_found_although_no_enzyme_level_can_move(tmp_path):
    content = mauds.example("methionine")
    table = reference("methionine", "parameters", "prior_median")
    table = table[table.parameter == "conc_enzyme"]
    keys = zip(table.parameter, table.id, table.experiment)
    content["priors"] |= mauds.priors(dict(zip(keys, table.value)))
    fit = sbmlparam.fit(mauds.write(tmp_path / "input", content), output=tmp_path / "out.xml")
    assert fit.posterior.facts["converged"]
    assert (fit.compared.score**2).mean() < 4
