"""Step 1 and the Gaussian algebra against dense formulas."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse, stats

import sbmlparam
from sbmlparam.posterior.factor import Factor, marginal_variances
from sbmlparam.posterior.readout import constants_under
from tests import models
from tests.kinetics.networks import inputs_of, table

RT = 8.314462618e-3 * 298.15
MEMBERS = {"R1": {"X": -1, "A": 2}, "R2": {"A": -1, "B": 1}, "R3": {"B": -2, "Y": 1}}
REACTIONS = {"R1": "X -> 2 A", "R2": "A -> B", "R3": "2 B -> Y"}
DATA = [
    ("km", "R1", "A", None, 0.3, 1.5),
    ("kcat", "R1", None, None, 20.0, 1.4),
    ("kcat_reverse", "R1", None, None, 4.0, 2.0),
    ("kv", "R2", None, None, 11.0, 1.3),
    ("keq", "R2", None, None, 3.0, 1.2),
    ("km", "R2", "A", None, 0.08, 2.0),
    ("kcat_reverse", "R2", None, None, 7.0, 1.6),
    ("keq", "R3", None, None, 40.0, 1.5),
]


def test_step_one_is_equation_10():
    names = [f"G_{s}" for s in "XABY"] + [f"kcat_{r}" for r in MEMBERS]
    names += [f"KM_{r}_{s}" for r, own in MEMBERS.items() for s in own]
    # Each quantity as a row over the free parameters, and a last entry for its offset.
    *free, one = np.eye(len(names) + 1)
    q = dict(zip(names, free))
    for r, own in MEMBERS.items():
        q[f"Keq_{r}"] = sum(n * (math.log(1000) * one - q[f"G_{s}"] / RT) for s, n in own.items())
        binding = sum(n * q[f"KM_{r}_{s}"] for s, n in own.items())
        q[f"kcatr_{r}"] = q[f"kcat_{r}"] - q[f"Keq_{r}"] + binding
        q[f"kV_{r}"] = (q[f"kcat_{r}"] + q[f"kcatr_{r}"]) / 2
    priors = {"G": (0, 2000), "kcat": (1.95, 3.3), "KM": (-1.77, 3.0), "Keq": (0, 5.3)}
    rows = [(q[k], *priors[k.split("_")[0]]) for k in q if k.split("_")[0] in priors]
    prefix = {"km": "KM", "kcat": "kcat", "kcat_reverse": "kcatr", "kv": "kV", "keq": "Keq"}
    for quantity, r, s, _, value, gsd in DATA:
        name = "_".join(filter(None, (prefix[quantity], r, s)))
        rows.append((q[name], math.log(value), math.log(gsd)))
    design, x, sd = map(np.array, zip(*rows))
    weighted = design[:, :-1] / sd[:, None]
    covariance = np.linalg.inv(weighted.T @ weighted)
    mean = np.append(covariance @ weighted.T @ ((x - design[:, -1]) / sd), 1)

    problem = inputs_of(models.build(REACTIONS), [table(*DATA)]).problem()
    found = constants_under(problem.gaussian, problem)
    for name in list(q)[4:]:
        expected = q[name] @ mean, math.sqrt(q[name][:-1] @ covariance @ q[name][:-1])
        assert np.log([found.value[name], found.gsd[name]]) == approx(expected, rel=1e-5), name


@pytest.mark.parametrize("size", [1, 40, 1100])
def test_the_sparse_factor_equals_dense_algebra(size):
    rng = np.random.default_rng(size)
    root = sparse.random_array((size, size), density=min(1, 1.5 / size), rng=rng)
    precision = sparse.csr_array(root @ root.T + sparse.diags_array(rng.uniform(0.01, 1, size)))
    loadings = sparse.random_array((60, size), density=min(1, 3 / size), rng=rng).tocsr()
    covariance, factor = np.linalg.inv(precision.toarray()), Factor(precision)
    expected = np.diag(loadings @ covariance @ loadings.T)
    assert marginal_variances(precision, loadings) == approx(expected, rel=1e-9)
    np.testing.assert_allclose(factor.solve(np.eye(size)), covariance, atol=1e-9)
    spread = factor.draw(np.eye(size))
    np.testing.assert_allclose(spread @ spread.T, covariance, atol=1e-9)
    if size < 100:
        normal = stats.multivariate_normal(cov=covariance)
        assert factor.log_normaliser() == approx(normal.logpdf(np.zeros(size)))


def test_the_covariance_of_a_fit_is_the_dense_inverse(threonine):
    fit = sbmlparam.load(threonine.path)
    posterior, shown = fit.posterior, fit.posterior.estimates
    loadings = posterior.loadings[posterior.locate(list(shown.index))].toarray()
    expected = loadings @ np.linalg.solve(posterior.precision.toarray(), loadings.T)
    found = fit.covariance(list(shown.index)).to_numpy()
    scale = np.sqrt(np.outer(np.diag(expected), np.diag(expected))).clip(1e-12)
    assert np.abs((found - expected) / scale).max() < 1e-5
    assert np.log(shown.gsd).fillna(shown.sd).to_numpy() == approx(np.diag(expected) ** 0.5, 1e-5)


def constants(fit):
    ids = list(fit.estimates.query("quantity in ('km', 'kcat', 'kcat_reverse', 'keq')").id)
    return np.log([models.estimate(fit, name) for name in ids]), fit.covariance(ids).to_numpy()


def test_an_earlier_fit_as_prior_equals_the_joint_fit_and_survives_a_refit(tmp_path):
    # Nothing flows in a closed network, so that the constants meet linear terms alone.
    def fit(name, rows, model=None, **options):
        model = model or models.build(REACTIONS, {})
        return sbmlparam.fit(model, [table(*rows)] if rows else [], tmp_path / name, **options)

    first = fit("first.xml", DATA[:3])
    second = fit("second.xml", DATA[3:6], prior=first.path)
    for file in tmp_path.glob("first.*"):
        file.unlink()
    for staged, rows in (
        (second, DATA[:6]),
        (fit("again.xml", [], second.path), DATA[:6]),
        (fit("third.xml", DATA[5:], second.path), DATA),
    ):
        for found, expected in zip(constants(staged), constants(fit("joint.xml", rows))):
            np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def km_given(values, gsd):
    rows = [("km", "R2", "A", None, value, gsd) for value in values]
    problem = inputs_of(models.build(), [table(*rows)]).problem()
    return constants_under(problem.gaussian, problem).loc["KM_R2_A"]


def test_repeats_that_agree_narrow_the_interval():
    found = km_given([0.9, 1.0, 1.1, 1.05], 1.5)
    assert math.log(found.gsd) == approx((4 / math.log(1.5) ** 2 + 1 / 9) ** -0.5)


def test_repeats_that_scatter_keep_an_honest_interval():
    values = np.exp(np.linspace(-1.5, 1.5, 9))
    found = km_given(values, 1.06)
    assert math.log(found.gsd) == approx(stats.sem(np.log(values)), rel=0.3)
    assert found.lower < 1 < found.upper


def test_an_outlier_is_outvoted_and_reported(tmp_path):
    rows = [("km", "R2", "A", None, value, 1.2) for value in (0.9, 1.0, 1.1, 1.05, 1000.0)]
    fit = sbmlparam.fit(models.build(), table(*rows), tmp_path / "out.xml")
    assert models.estimate(fit, "KM_R2_A") == approx(1.0, rel=0.1)
    assert list(fit.compared.query("conflict").measured) == approx([1000])


def test_a_row_given_twice_counts_once(tmp_path):
    once = sbmlparam.fit(models.build(REACTIONS), table(*DATA), tmp_path / "once.xml")
    twice = sbmlparam.fit(once.path, table(*DATA), tmp_path / "twice.xml")
    pd.testing.assert_frame_equal(once.estimates, twice.estimates, rtol=1e-5, atol=1e-6)
