"""The results of Liebermeister and Klipp 2006 on the threonine pathway."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import linalg

from sbmlparam import InputError
from sbmlparam.analysis.stages import meet_data, stages_of
from sbmlparam.api.figures import figures
from sbmlparam.inputs import read_inputs
from sbmlparam.network.sources import open_model
from tests.support import THREONINE, command

TRUTH = THREONINE / "truth.csv"


@pytest.fixture(scope="module")
def stages(threonine):
    return stages_of(threonine.problem, threonine.posterior)


@pytest.fixture(scope="module")
def true():
    z, loose = meet_data(read_inputs(open_model("threonine"), [TRUTH]).problem())
    assert not len(loose)
    return z


def test_the_true_parameters_give_the_true_flux(threonine, true):
    z, problem = true.copy(), threonine.problem
    rates = problem.engine.slopes(z, 0, problem.levels).sum(axis=1)
    assert list(rates) == approx(list(pd.read_csv(TRUTH).query("quantity == 'flux'").value))


def test_the_density_at_the_truth_rises_in_both_steps(stages, true):
    prior, first, second = (stage.log_density(true) for stage in stages)
    assert prior < first < second


def test_both_steps_narrow_every_direction(stages):
    prior, first, second = (stage.directions()[0] for stage in stages)
    assert (first <= prior * 1.001).all() and (second <= first * 1.001).all()
    assert second[0] < first[0] / 2 < prior[0] / 20


@pytest.mark.parametrize("k", [1, 2])
def test_the_six_widest_directions_leave_every_keq_unchanged(threonine, stages, k):
    values, vectors = stages[k].directions()
    coordinates = stages[k].coordinates
    energies = coordinates.of_quantity("compound_energy")
    species = [coordinates.variables[e].species for e in energies]
    silent = np.zeros((len(values), 6))
    silent[energies] = linalg.null_space(threonine.laws.network.stoichiometry.toarray()[species].T)
    assert linalg.subspace_angles(vectors[-6:].T, silent).max() < 1e-5
    assert values[-6] > 1000 * values[-7]


def test_one_command_draws_the_figures_and_the_bands_narrow(tmp_path):
    folder = tmp_path / "figures"
    result = command("figures", "threonine", "--scale", "asp=50", "--at", 300, "-o", folder)
    assert sorted(path.name for path in folder.iterdir()) == [f"figure{k}.png" for k in (4, 5, 6)]
    rows = [line.split()[-6:] for line in result.stdout.splitlines()[1:4]]
    density, failed, *widths = np.array(rows, dtype=float).T
    assert (np.diff(density) > 0).all() and (failed < 0.05).all()
    assert (np.diff(widths) < 0).all()


def test_what_cannot_be_drawn_is_refused(tmp_path):
    with pytest.raises(InputError, match="leaves open the true value of E_AK"):
        figures(
            "threonine", output=tmp_path, truth=pd.read_csv(TRUTH).query("quantity != 'enzyme'")
        )
    with pytest.raises(InputError, match="at most 200 constants"):
        figures("textbook", output=tmp_path)
    assert not list(tmp_path.iterdir())
