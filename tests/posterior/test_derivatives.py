"""Every derivative of the posterior against finite differences."""

import numpy as np
import pytest
from pytest import approx

from sbmlparam.inputs import read_inputs
from sbmlparam.network.sources import open_model
from sbmlparam.posterior.charts import ParameterChart, StateChart
from sbmlparam.posterior.laplace import laplace
from sbmlparam.posterior.nuts import target_of
from tests import models
from tests.kinetics.networks import differences, inputs_of, same_slopes, table
from tests.posterior import mauds

CELL = {
    "EX_s_e": ("s_e <=>", -10, 1000),
    "EX_w_e": ("w_e -->", 0, 1000),
    "UPT": ("s_e <=> s_c", -1000, 1000),
    "CAT": ("s_c + adp_c --> p_c + atp_c", 0, 1000),
    "BURN": ("p_c + 2 adp_c --> w_c + 2 atp_c", 0, 1000),
    "OUT": ("w_e <=> w_c", -1000, 1000),
    "ATPM": ("atp_c --> adp_c", 1, 1000),
    "BIOMASS": ("10 p_c + 20 atp_c --> 20 adp_c", 0, 1000),
}


def problem_of(name, folder):
    if name == "maud":
        content, _ = mauds.everything(0.3)
        return read_inputs(open_model(mauds.write(folder, content))).problem()
    if name == "pathway":
        reactions = {"R1": "X + P -> A + Q", "R2": "A -> 2 B", "R3": "B + Q -> Y + P"}
        reactions["R4"] = "B -> Y"
        rows = [("concentration", None, s, c, 0.4, 1.3) for s in ("A", "P + Q") for c in "ab"]
        rows += [("flux", "R1", None, c, v, 1.1) for c, v in (("a", 0.01), ("b", 0.02))]
        rows += [("ki", "R1", "B"), ("concentration", None, "A", "a", 900.0, 1.1)]
        return inputs_of(models.build(reactions), [table(*rows)]).problem()
    rows = [("concentration", None, "atp_c + adp_c", c, 3.0, 1.3) for c in "ab"]
    rows += [("flux", "UPT", None, "b", 1.0, 1.1), ("ka", "CAT", "p_c")]
    return inputs_of(models.cobra_model(CELL), [table(*rows)]).problem()


@pytest.fixture(scope="module", params=["maud", "pathway", "cell"])
def mode(request, tmp_path_factory):
    problem = problem_of(request.param, tmp_path_factory.mktemp("input"))
    assert problem.anchored == (request.param == "cell")
    assert all(len(c.part.relations) for c in problem.conditions)
    return problem, laplace(problem).centre


def test_the_gradient_of_the_objective(mode):
    problem, z = mode
    z = z * (1 + 1e-3 * np.random.default_rng(0).standard_normal(len(z)))
    linear, expected = problem.objective.linearise(z), differences(problem.objective.value, z, 1e-7)
    assert linear.gradient[problem.free] == same_slopes(expected[problem.free])


def test_the_tangents_of_the_charts(mode):
    problem, z = mode
    for chart in [ParameterChart(problem)] + ([StateChart(problem)] if problem.anchored else []):
        tangent = chart.tangent(z) @ np.eye(chart.tangent(z).shape[1])

        def move(step, chart=chart, tangent=tangent):
            # No forecast of the state, so that the solver alone finds it.
            change = np.zeros(len(z))
            change[chart.own] = step[: len(chart.own)]
            return chart.move(z, step, change)

        expected = differences(move, np.zeros(tangent.shape[1]), 1e-5)
        np.testing.assert_allclose(tangent, expected, rtol=1e-4, atol=1e-6)


def test_the_gradient_of_the_nuts_density(mode):
    target = target_of(*mode)
    density = target.chain()
    # Near the mode, repeated calls polish the steady state beyond the sampler's tolerance.
    u = 0.1 * np.random.default_rng(1).standard_normal(target.dimension)

    def converged(u):
        density(u), density(u)
        return density(u)

    assert np.isfinite(converged(u)[0])
    assert converged(u)[1] == same_slopes(differences(lambda u: converged(u)[0], u, 1e-5), 1e-4)


def test_the_nuts_density_is_the_posterior_with_the_jacobian_of_its_coordinates(mode):
    problem, _ = mode
    target, offsets = target_of(*mode), []
    for seed in range(3):
        u = 0.3 * np.random.default_rng(seed).standard_normal(target.dimension)
        z = target.states(u[None])[0]
        if problem.anchored:
            inverse = np.linalg.pinv(target.chart.basis.toarray())
            slopes = inverse @ differences(lambda u: target.states(u[None])[0], u)
        else:
            moves = 1e-6 * np.eye(len(u))
            slopes = (target.parameters(u + moves) - target.parameters(u - moves)) / 2e-6
        expected = np.linalg.slogdet(slopes)[1] - problem.objective.value(z)
        offsets.append(target.chain()(u)[0] - expected)
    assert offsets == approx([offsets[0]] * 3, abs=2e-3)
