import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from sbmlparam.mechanism.density import density_of
from sbmlparam.mechanism.measurements import read_measurements
from sbmlparam.mechanism.modes import find_modes
from sbmlparam.mechanism.priors import FAMILIES, prior_of
from sbmlparam.mechanism.scheme import MICHAELIS, chain
from sbmlparam.output.mechanism_report import summary
from tests.mechanism.enzymes import EVEN, SPREAD, measured, posterior_for, reference_scores
from tests.support import shared

FOUR = chain()


def table(*rows):
    return pd.DataFrame(rows, columns=["quantity", "value", "sd"])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("enzyme", ["alanine_racemase", "triosephosphate_isomerase"])
def test_reference_posteriors(enzyme, seed):
    chains = posterior_for(shared(f"mechanism/{enzyme}.csv"), FOUR, seed=seed)[1]
    assert reference_scores(enzyme, chains).max() < 4.5


def test_racemase_binding_is_known_only_as_a_ratio():
    posterior = posterior_for(shared("mechanism/alanine_racemase.csv"), FOUR)[0]
    source = posterior.tables["determination"].set_index("id").set_by
    assert set(source[["k1", "k1r", "k4", "k4r"]]) == {"prior"}
    assert set(source[["k2", "k3r", "Dk2", "Dk3r", "keq1", "keq4", "kcat"]]) == {"data"}
    assert "k4 and k4r are known only through their ratio" in summary(posterior)


@pytest.mark.parametrize(("truth", "family"), [(EVEN, "paper"), (SPREAD, "lognormal")])
def test_simulation_study(truth, family):
    fine, coarse = (
        posterior_for(measured(FOUR, truth, error), FOUR, family)[0].estimates.loc[FOUR.parameters]
        for error in (0.01, 0.1)
    )
    for estimates in (fine, coarse):
        assert ((estimates.lower < truth) & (estimates.upper > truth)).all()
    assert fine.value.to_numpy() == approx(truth, rel=0.1)
    assert (coarse.gsd > fine.gsd).all()


def test_precise_data_win_against_a_mode_of_the_paper_priors():
    estimates = posterior_for(measured(FOUR, SPREAD, 0.01), FOUR)[0].estimates
    assert estimates.value[FOUR.parameters].to_numpy() == approx(SPREAD, rel=0.1)


def test_two_modes_have_the_weights_that_importance_sampling_gives():
    data = read_measurements([rows := measured(FOUR, SPREAD, 0.018)], FOUR)[0]
    density = density_of(FOUR, data, prior := prior_of(FOUR, FAMILIES["paper"], data), 0.3)
    proposals = [
        stats.multivariate_t(mode.centre, 2 * mode.whitening @ mode.whitening.T, df=4, seed=0)
        for mode in find_modes(density, 0)
    ]
    c = np.vstack([proposal.rvs(20_000) for proposal in proposals])
    x = density.chart.place(c)
    weights = np.exp([density(point)[0] for point in c]) * prior.within_limits(x)
    expected = np.average(x[:, 6] > 12, weights=weights / sum(p.pdf(c) for p in proposals))

    posterior, chains = posterior_for(rows, FOUR)
    assert 0.15 < expected < 0.85 and "2 modes" in summary(posterior)
    assert (chains.parameters[..., 6] > 12).mean() == approx(expected, abs=0.04)


def test_paper_priors_with_their_limits_against_importance_sampling():
    rng, scheme, count = np.random.default_rng(0), chain(3, []), 400_000
    priors = {"beta": {"shape": 3, "rate": 3000}, "binding": {"upper": 2.0}}
    k = rng.exponential(size=(count, 6)) / rng.gamma(3, 1 / 3000, (count, 1))
    k[:, 0], k[:, 5] = k[:, 1] * rng.uniform(0, 2, count), k[:, 4] / rng.exponential(20, count)
    kcat = k[:, 2] * k[:, 4] / k[:, 2:5].sum(axis=1)
    weights = np.exp(-(((kcat - 500) / 200) ** 2) / 2) * (k[:, [2, 4]] > 500).all(axis=1)
    mean = np.average(np.log(k), 0, weights)
    sd = np.sqrt(np.average((np.log(k) - mean) ** 2, 0, weights))

    posterior, chains = posterior_for(table(("kcat", 500, 200)), scheme, priors=priors, draws=2000)
    x = chains.parameters.reshape(-1, 6)
    assert len(x) == 8000 and x[:, [2, 4]].min() > np.log(500)
    assert (x.mean(axis=0) - mean) / sd == approx(0, abs=0.08)
    assert x.std(axis=0) == approx(sd, rel=0.08)
    assert posterior.facts["pressed"] == ["keq1"]


def test_lognormal_priors_and_their_share_against_the_closed_form():
    data = pd.DataFrame({"quantity": ["k2"], "value": [100.0], "gsd": [np.e]})
    priors = {"k2": {"median": 1e4, "gsd": np.e**2}, "first_order": {"gsd": 3}}
    posterior = posterior_for(data, FOUR, "lognormal", priors, draws=2000)[0]
    logs = np.log(posterior.estimates.loc[["k2", "k3"], ["value", "gsd"]].to_numpy())
    expected = [[0.8 * np.log(100) + 0.2 * np.log(1e4), 0.8**0.5], [np.log(1e4), np.log(3)]]
    assert logs == approx(np.array(expected), abs=0.07)
    share = posterior.tables["determination"].set_index("id").prior_share
    assert list(share[["k2", "k3", "Dk2"]]) == approx([0.2, 1, 1], abs=0.07)


@pytest.mark.parametrize("steps", [2, 3, 6])
def test_written_point_meets_precise_constants_when_the_slowest_step_is_unknown(steps):
    values = [1740, 1280, 5.4, 4.0]
    data = table(*((name, value, value / 200) for name, value in zip(MICHAELIS, values)))
    posterior = posterior_for(data, scheme := chain(steps), "lognormal", draws=1000)[0]
    written = scheme.values(posterior.state[: len(scheme.parameters)], MICHAELIS[:4])
    assert list(written.values()) == approx(values, rel=0.05)


def test_data_that_break_haldanes_relation_are_flagged():
    data = measured(FOUR, EVEN, 0.05)
    data.loc[data.quantity == "keq", ["value", "sd"]] *= 5
    posterior = posterior_for(data, FOUR)[0]
    assert posterior.tables["compared"].conflict.any()
    assert "do not agree" in summary(posterior)
