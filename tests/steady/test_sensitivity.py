"""The one linear solve, where rounding would ruin it."""

import numpy as np
from pytest import approx

from sbmlparam.steady.part import Part, Totals
from sbmlparam.steady.sensitivity import response
from tests import models


def test_a_trace_pathway_into_a_busy_pool_keeps_its_digits():
    """A chain with weak feedback makes a cofactor, which turns over 10^12 times faster."""
    steps, rng = 10, np.random.default_rng(0)
    names = ["X", *(f"S{k}" for k in range(1, steps)), "N"]
    reactions = {f"R{k}": f"{names[k]} -> {names[k + 1]}" for k in range(steps)}
    reactions |= {"USE": "N -> Y", "RED": "N -> NH", "OX": "NH -> N"}
    network = models.network_of(models.build(reactions))
    part = Part.of(network, range(len(reactions)))
    place = {network.species[i].id: k for k, i in enumerate(part.species)}
    flux = np.array([1e-9] * (steps + 1) + [1e3, 1e3])
    push, pull = rng.uniform(0.5, 1, steps + 1), rng.uniform(0.1, 0.3, steps)
    scaled = np.zeros((len(flux), len(place)))
    for k in range(steps):
        scaled[k, place[names[k + 1]]], scaled[k + 1, place[names[k + 1]]] = -pull[k], push[k + 1]
    scaled[-2:, [place["N"], place["NH"]]] = [[0.7, -0.3], [-0.1, 0.9]]
    x = np.zeros(len(place))
    found = response(part, scaled * flux[:, None], np.diag(flux), Totals.conserved(part, x), x)[1]
    # The connectivity theorem gives the ratio of the control of neighbouring steps.
    expected = np.cumprod([1, *(pull / push[1:])])
    assert found[steps, : steps + 1] / 1e-9 == approx(expected / expected.sum(), rel=1e-6)
