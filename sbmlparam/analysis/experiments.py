"""Predictions for the test experiments of a Maud model."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Floats, floats
from ..data.observations import Observations
from ..kinetics.laws import Laws
from ..posterior.maud import Block, experiments, pose_experiments
from ..posterior.maud_priors import MaudPriors
from ..posterior.readout import describe
from ..steady.batch import surely_stable
from ..steady.part import Totals


class Tested(NamedTuple):
    labels: pd.DataFrame
    # By draw and label; NaN in an experiment where the draw has no stable steady state.
    values: Floats


def predict_tests(laws: Laws, constants: Floats, rng: np.random.Generator) -> Tested | None:
    """As in Maud: constants from the posterior, an experiment's own parameters from its prior."""
    tests = experiments(laws, "is_test")
    if not tests:
        return None
    given = MaudPriors(laws)
    blocks = [Block(laws, given, entry, c) for c, entry in enumerate(tests)]
    problem = pose_experiments(laws, blocks, given, Observations())
    engine, count = problem.kernel_engine, len(laws.constants)
    draws = problem.prior.draws(len(constants), rng)
    draws[:, :count] = constants[:, :count]
    for c, condition in enumerate(problem.conditions):
        species = condition.species(laws)
        start = draws[0, species]
        solved = np.zeros(len(draws), dtype=bool)
        pools, priors = blocks[c].totals()
        location, spread = floats(priors).reshape(-1, 2).T
        totals = Totals.parameters(pools, start)
        totals = totals.shifted(location - totals.numbers[:, 2])
        for k, z in enumerate(draws):
            z[species] = start
            own = totals.shifted(spread * rng.standard_normal(len(pools))) if priors else totals
            solved[k] = engine.settle(z, c, own)
        solved[solved] = surely_stable(engine, draws[solved], c)
        draws[~solved, laws.size(c) : laws.size(c + 1)] = np.nan
    labels = describe(laws, problem.conditions, problem.size, 1.0)[0]
    return Tested(labels[count : problem.size], draws[:, count:])
