"""Exact sampling: against Maud's posterior, closed forms and simulated truths."""

import warnings

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import sbmlparam
from sbmlparam.inputs import read_inputs
from sbmlparam.network.sources import open_model
from sbmlparam.posterior.laplace import laplace
from sbmlparam.posterior.nuts import target_of
from sbmlparam.posterior.sampler import sample
from tests import models
from tests.posterior import mauds
from tests.support import command, shared

with warnings.catch_warnings(action="ignore"):
    import arviz


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    output = tmp_path_factory.mktemp("nuts") / "linear.xml"
    return sbmlparam.fit(shared("maud/linear/input"), output=output, method="nuts")


@pytest.fixture(scope="module")
def trace(linear):
    return arviz.from_netcdf(linear.path.with_suffix(".draws.nc"))


def test_the_posterior_of_linear_is_mauds(linear):
    scores = mauds.against_summary(linear, mauds.reference("linear", "posterior_summary"))
    assert scores.abs().max() < 4 and scores.std() < 1.3
    assert linear.posterior.facts["rhat"] < 1.01 and linear.posterior.facts["divergences"] <= 4


def test_the_outputs_hold_the_moments_of_the_draws(linear, trace):
    draws = np.log(trace.posterior["kcat"].values.reshape(-1, 3))
    ids = list(trace.posterior["kcat_id"].values)
    assert sbmlparam.load(linear.path).covariance(ids).to_numpy() == approx(np.cov(draws.T))
    simulator = models.runner(linear.path)
    assert [simulator[name] for name in ids] == approx(np.exp(draws.mean(axis=0)))
    assert models.is_steady(simulator)


def test_arviz_reads_every_group(trace):
    for name in ("derived", "sample_stats", "posterior_predictive", "predictions", "control"):
        assert trace[name].sizes["chain"] == 4
    # Of Maud's 26, no rate reads the formation energy of M2.
    assert sum(v.shape[-1] for v in trace.posterior.data_vars.values()) == 25
    assert float(trace["derived"]["dgf"].sel(dgf_id="dgf_M2_c").var()) == approx(0.05, rel=0.1)
    assert trace["observed_data"]["data"].shape == (15,)
    with warnings.catch_warnings(action="ignore"):
        assert np.isfinite(arviz.loo(trace, pointwise=True).pareto_k).all()
    assert (np.asarray(arviz.bfmi(trace.sample_stats["energy"].values)) > 0.3).all()


def test_stored_factors_multiply_to_the_flux_and_control_sums_to_one(trace):
    factors = trace["rate_factors"].sel(edge="r1_r1@condition2")
    rate = trace.posterior["kcat"].sel(kcat_id="kcat_r1").values
    rate = rate * trace.posterior["enzyme"].sel(enzyme_id="E_r1@condition2").values
    for name in ("saturation", "reversibility", "regulation", "allostery", "phosphorylation"):
        rate = rate * factors[name].values
    np.testing.assert_allclose(rate, trace["derived"]["flux"].sel(flux_id="r1@condition2"), 1e-6)
    control = trace["control"]["flux_control"]
    own = (control.flux == "r3") & (control.condition == "condition1")
    np.testing.assert_allclose(control.values[..., own.values].sum(axis=-1), 1, 1e-4)


def test_a_seed_reproduces_the_run_on_any_number_of_workers(tmp_path):
    def draws(seed, workers):
        options = {"method": "nuts", "seed": seed, "workers": workers, "draws": 500}
        folder = shared("maud/example_ode/input")
        return sbmlparam.fit(folder, output=tmp_path / "out.xml", **options).posterior.draws

    assert np.array_equal(draws(5, 1), draws(5, 2))


def test_an_unconverged_run_fails_and_writes_nothing(tmp_path):
    result = command("fit", "threonine", "--method", "nuts", "--draws", 8, "-o", tmp_path / "o.xml")
    assert result.exit_code == 1 and "R-hat" in result.stderr
    assert not list(tmp_path.iterdir())


def test_threonine_is_sampled_about_as_widely_as_the_gaussian(threonine, tmp_path):
    fit = sbmlparam.fit("threonine", output=tmp_path / "out.xml", method="nuts")
    assert fit.posterior.facts["rhat"] < 1.01
    assert models.is_steady(models.runner(fit.path))
    exact, gaussian = (f.estimates.query("quantity == 'km'") for f in (fit, threonine))
    assert np.median(np.log(exact.gsd) / np.log(gaussian.gsd)) == approx(1, abs=0.1)


class TwoModes:
    dimension = 1

    def chain(self):
        return lambda u: (-200 * float(u[0] ** 2 - 1) ** 2, -800 * u * (u**2 - 1))

    def parameters(self, u):
        return u


def test_chains_in_different_modes_do_not_pass():
    with pytest.raises(sbmlparam.JobError, match="disagree"):
        sample(TwoModes(), seed=1, draws=200, tune=100)


class HalfNormal(TwoModes):
    def chain(self):
        return lambda u: (-0.5 * float(u @ u) if u[0] > -0.5 else -np.inf, -u)


def test_a_boundary_is_no_divergence_and_is_sampled_exactly():
    chains = sample(HalfNormal(), seed=0, walled=True)
    assert chains.divergences == 0 and "no steady state" in chains.account
    truth = stats.truncnorm(-0.5, np.inf)
    assert chains.parameters.mean() == approx(truth.mean(), abs=4 * truth.std() / chains.ess**0.5)


def test_a_second_steady_state_does_not_capture_the_solver(tmp_path):
    # Far from the mode this network has a state in which A and B pile up and X runs low.
    problem = read_inputs(open_model(mauds.write(tmp_path, mauds.everything(0.3)[0]))).problem()
    target = target_of(problem, laplace(problem).centre)
    density, centre = target.chain(), np.zeros(target.dimension)
    expected = density(centre)[0]
    for u in 4 * np.random.default_rng(0).standard_normal((100, target.dimension)):
        density(u)
        assert density(centre)[0] == approx(expected, abs=1e-3)


def test_simulation_based_calibration_gives_uniform_ranks(tmp_path):
    ranks = np.array([mauds.calibration_ranks(tmp_path, seed) for seed in range(24)])
    assert mauds.least_uniformity(ranks, 4) > 0.01
    # Ranks that are uniform on 0..19 spread this much; too narrow a posterior spreads them more.
    assert ranks.std() == approx(np.sqrt((20**2 - 1) / 12), rel=0.12)
