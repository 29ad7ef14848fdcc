"""Written files in libRoadRunner, Tellurium and COPASI, without any code of ours between."""

import subprocess
import sys

import numpy as np
import pytest
from pytest import approx

import sbmlparam
from tests import models

# 1 mmol/gDW/h in mM/s, at 2.3 mL/gDW.
FLUX_UNIT = 1000 / 2.3 / 3600
GROWTH = "R_Biomass_Ecoli_core"
LONG = 1e7


@pytest.fixture(params=["threonine", "core", "glucose", "regulated"])
def path(request):
    return request.getfixturevalue(request.param).path


def levels(simulator):
    model = simulator.model
    return dict(zip(model.getFloatingSpeciesIds(), model.getFloatingSpeciesConcentrations()))


def kicked(simulator):
    """Concentrations after every running reaction has advanced a little, which keeps moieties."""
    matrix = simulator.getFullStoichiometryMatrix()
    start = np.array([simulator[f"[{name}]"] for name in matrix.rownames])
    matrix, running = np.array(matrix), simulator.getReactionRates() != 0
    reach = np.where(matrix != 0, start[:, None] / np.abs(matrix).clip(1e-30), np.inf).min(axis=0)
    extents = np.random.default_rng(1).uniform(-0.02, 0.02, len(reach)) * reach * running
    return dict(zip(simulator.getFullStoichiometryMatrix().rownames, start + matrix @ extents))


def run(simulator, duration):
    simulator.integrator.absolute_tolerance = 1e-14
    simulator.integrator.relative_tolerance = 1e-9
    simulator.integrator.maximum_num_steps = 100_000
    simulator.simulate(0, duration, 11)


@pytest.mark.parametrize("program", ["roadrunner", "tellurium"])
def test_the_state_is_steady_and_returns_after_a_kick(path, program):
    load = models.runner if program == "roadrunner" else pytest.importorskip(program).loadSBMLModel
    simulator = load(str(path))
    start, rates, kick = levels(simulator), models.rates(simulator), kicked(simulator)
    assert models.is_steady(simulator)
    assert rates == approx(models.rates(models.runner(path)))
    simulator.simulate(0, 3600, 11)
    assert levels(simulator) == approx(start, rel=1e-3)
    for name, value in kick.items():
        simulator[f"[{name}]"] = value
    assert levels(simulator) != approx(start, rel=5e-3)
    run(simulator, LONG)
    assert levels(simulator) == approx(start, rel=1e-4)


def test_copasi_agrees_stays_and_returns(path):
    basico, simulator = pytest.importorskip("basico"), models.runner(path)
    start, kick = levels(simulator), kicked(simulator)
    inner = basico.load_model(str(path)).getModel()

    def course(duration):
        """Where a time course ends."""
        table = basico.run_time_course(
            duration=duration, intervals=10, use_sbml_id=True, a_tol=1e-14, r_tol=1e-9
        )
        assert table.index[-1] == approx(duration)
        return dict(table[list(start)].iloc[-1])

    def fluxes():
        inner.applyInitialValues()
        return {r.getSBMLId(): r.getFlux() for r in inner.getReactions()}

    assert fluxes() == approx(models.rates(simulator), rel=1e-6, abs=1e-12)
    assert course(3600) == approx(start, rel=1e-3)
    for species in inner.getMetabolites():
        if (value := kick.get(species.getSBMLId())) is not None:
            species.setInitialConcentration(value)
            inner.updateInitialValues(species.getInitialConcentrationReference())
            simulator[f"[{species.getSBMLId()}]"] = value
    assert fluxes() == approx(models.rates(simulator), rel=1e-6, abs=1e-12)
    assert course(LONG) == approx(start, rel=1e-4)


def test_enzyme_levels_can_be_set_from_tellurium(core):
    simulator = pytest.importorskip("tellurium").loadSBMLModel(str(core.path))
    before = simulator.R_PGI
    simulator.E_PGI *= 2
    assert approx(2 * before) == simulator.R_PGI


def test_textbook_grows_at_its_optimum(core):
    assert models.runner(core.path)[GROWTH] / FLUX_UNIT == approx(0.8739, rel=0.05)


def test_growth_on_glucose_is_near_the_measured(glucose):
    assert 0.55 < models.runner(glucose.path)[GROWTH] / FLUX_UNIT < 0.8


@pytest.mark.parametrize("name", ["core", "glucose"])
def test_blocking_respiration_stops_oxidative_atp_synthesis(name, request):
    simulator = models.runner(request.getfixturevalue(name).path)
    before = simulator["R_ATPS4r"]
    simulator["E_CYTBD"] = 0
    simulator.simulate(0, 3600, 11)
    assert before > 0
    assert simulator["R_ATPS4r"] < 0.02 * before


def test_jobs_work_in_a_process_that_has_imported_tellurium(threonine):
    code = (
        "import sys, libsbml, tellurium, libsedml, sbmlparam\n"
        "print(sbmlparam.control(sys.argv[1], draws=0).value.abs().sum())"
    )
    done = subprocess.run([sys.executable, "-c", code, threonine.path], capture_output=True)
    expected = sbmlparam.control(threonine.path, draws=0).value.abs().sum()
    assert float(done.stdout) == pytest.approx(expected), done.stderr
