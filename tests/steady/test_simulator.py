"""libRoadRunner's wrapper, and the choice of what it loads."""

import pickle

import numpy as np
import pytest
from pytest import approx

from sbmlparam import JobError
from sbmlparam.steady.active import confirm, running_reactions
from sbmlparam.steady.powers import soften_powers
from sbmlparam.steady.simulator import Simulator
from tests import models

SPECIES = models.ENDS | {"A": {"c": 2.0}, "B": {"c": 0.5}}


def chain(first="k * X", second="A^2 / (1 + B)", **parameters):
    laws = {"R1": first, "R2": second, "R3": "B"}
    document = models.build(species=SPECIES, laws=laws, parameters={"k": 1.0} | parameters)
    return document, models.network_of(document)


def test_slopes_are_the_derivatives_in_the_logarithms():
    simulator = Simulator(*chain())
    slopes = simulator.slopes(simulator.handle(["A", "B", "k", "absent"])).toarray()
    assert slopes == approx(np.array([[0, 0, 5, 0], [16 / 3, -8 / 9, 0, 0], [0, 0.5, 0, 0]]))


def test_a_simulator_can_be_sent_to_a_worker():
    assert list(pickle.loads(pickle.dumps(Simulator(*chain()))).fluxes()) == approx([5, 8 / 3, 0.5])


@pytest.mark.parametrize(
    ("law", "runs"),
    [
        ("off * X / (1 + A)", False),
        ("off * X + k * off * A", False),
        ("off * X + k * A", True),
        ("X / (off + A)", True),
        (("off * X", {"off": 1.0}), True),
    ],
)
def test_only_a_factor_of_zero_stops_a_reaction(law, runs):
    document, network = chain(law, off=0.0)
    assert (0 in running_reactions(document, network)) == runs
    assert 0 in running_reactions(document, network, changed=["off"])


def test_the_active_part_has_the_rates_of_the_whole(core):
    simulator, part = confirm(core.source().document, core.inputs.network).result()
    assert len(part.reactions) < 70
    whole = list(models.rates(models.runner(core.path)).values())
    assert list(simulator.fluxes()) == approx(whole, rel=1e-9, abs=1e-9)


def test_an_unsteady_file_is_not_confirmed():
    with pytest.raises(JobError, match="steady for (A, B|B, A)"):
        confirm(*chain()).result()


def test_a_square_root_can_be_followed_to_zero():
    document, network = chain("0 * X", "(A / k)^0.5")
    soften_powers(document.getModel())
    times = np.linspace(0, 10, 11)
    found = Simulator(document, network).course(times, np.array([1]))[0][:, 0]
    assert list(found) == approx((2**0.5 - times / 2).clip(0) ** 2, abs=1e-6)


def test_a_rate_that_is_no_number_is_an_error():
    with pytest.raises(JobError, match="integrator failed|R2 is not a number"):
        Simulator(*chain(second="ln(1 - A)")).course(np.array([0.0, 1.0]), np.array([1]))
