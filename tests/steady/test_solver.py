"""The compiled solver, and the algebra on many draws, against libRoadRunner."""

import libsbml
import numpy as np
import pytest
from pytest import approx

from sbmlparam.output.sbml import KineticModel
from sbmlparam.posterior.laplace import laplace
from sbmlparam.steady.batch import flux_control, surely_stable
from sbmlparam.steady.part import Totals
from tests import models
from tests.kinetics.networks import inputs_of, table

REACTIONS = {"R1": "X + P -> A + Q", "R2": "A -> 2 B", "R3": "B + Q -> Y + P", "R4": "B -> Y"}


@pytest.fixture(scope="module")
def pathway():
    """Two compartments of unequal size, and a conserved moiety."""
    species = models.ENDS | {"B": {"place": "vesicle"}, "Q": {"place": "vesicle"}}
    inputs = inputs_of(models.build(REACTIONS, species, sizes={"cell": 2.0, "vesicle": 0.3}))
    problem = inputs.problem()
    return inputs, problem, laplace(problem).centre


def simulator_at(inputs, z):
    import roadrunner

    model = KineticModel(inputs.source.document, inputs.laws, inputs.record())
    model.set(z, 298.15, "")
    simulator = roadrunner.RoadRunner(libsbml.writeSBMLToString(model.document))
    simulator.integrator.absolute_tolerance, simulator.integrator.relative_tolerance = 1e-16, 1e-10
    return simulator


@pytest.mark.parametrize("seed", range(4))
def test_a_far_start_ends_where_the_dynamics_end(pathway, seed):
    inputs, problem, z = pathway
    rng, (condition,), laws = np.random.default_rng(seed), problem.conditions, problem.laws
    species = condition.species(laws)
    z = z + 0.3 * problem.parameters * rng.standard_normal(len(z))
    z[species] += rng.normal(0, 3, len(species))
    simulator, totals = simulator_at(inputs, z), Totals.conserved(condition.part, z[species])
    simulator.simulate(0, 1e10, 3)
    expected = [simulator[f"[{s.id}]"] for s in laws.network.species]
    for follow in (False, True):
        found = z.copy()
        assert problem.kernel_engine.settle(found, 0, totals, follow)
        assert np.exp(found[laws.concentrations(0)]) == approx(expected, rel=1e-6)
        assert 2 * found[laws.fluxes(0)] == approx(simulator.getReactionRates(), rel=1e-5)


def test_a_species_that_piles_up_has_no_steady_state():
    inputs = inputs_of(models.build(), law="irreversible")
    problem = inputs.problem()
    z, (condition,) = np.zeros(problem.size), problem.conditions
    totals = Totals.conserved(condition.part, z[condition.species(problem.laws)])
    # With every constant at 1, the inflow is E/2 and the outflows stay below 1.
    for level, steady in ((1.5, True), (2.5, False)):
        found = z.copy()
        found[problem.levels[0]] = np.log(level)
        assert problem.kernel_engine.settle(found, 0, totals) == steady
        assert not steady or np.exp(found[condition.species(problem.laws)]) == approx([3, 3])


def test_control_of_many_draws_equals_the_response_to_each_enzyme(pathway):
    inputs, problem, z = pathway
    found = flux_control(problem.kernel_engine, np.stack([z, z]), 0, np.ones(4, dtype=bool))[1]
    simulator = simulator_at(inputs, z)
    for k, name in enumerate(REACTIONS):
        level, ends = simulator[f"E_{name}"], []
        for factor in (np.exp(1e-3), np.exp(-1e-3), 1.0):
            simulator[f"E_{name}"] = level * factor
            simulator.simulate(0, 1e9, 3)
            ends.append(np.log(np.abs(simulator.getReactionRates())))
        assert found[:, k] == approx((ends[0] - ends[1]) / 2e-3, abs=1e-4)


def test_stability_of_many_draws_follows_libroadrunners_eigenvalues():
    regulation = table(("ka", "R1", "B", None, 1), ("ki", "R3", "B", None, 1))
    inputs = inputs_of(models.build(), [regulation])
    problem = inputs.problem()
    draws = np.random.default_rng(0).normal(0, 1.5, (40, problem.size))
    simulator, expected = simulator_at(inputs, draws[0]), []
    model = KineticModel(inputs.source.document, inputs.laws, inputs.record())
    for z in draws:
        for variable, value in zip(model.symbols.variables, model.symbols.values(z, 298.15)):
            simulator[variable.id] = value
        for species, x in zip(inputs.network.species, z[inputs.laws.concentrations(0)]):
            simulator[f"[{species.id}]"] = np.exp(x)
        expected.append(np.linalg.eigvals(simulator.getFullJacobian()).real.max() < 0)
    assert 0 < sum(expected) < len(expected)
    assert list(surely_stable(problem.kernel_engine, draws, 0)) == expected
