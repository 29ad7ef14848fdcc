"""Whether NUTS samples the right posterior: against a peer's, and against simulated truths."""

import numpy as np

import sbmlparam
from tests.benchmarks.measure import Result
from tests.posterior import mauds
from tests.support import shared

ROUNDS = 500


def bench_methionine(folder):
    fit = sbmlparam.fit(shared("maud/methionine/input"), output=folder / "out.xml", method="nuts")
    facts, draws = fit.posterior.facts, len(fit.posterior.draws)
    yield Result("largest R-hat, less 1", facts["rhat"] - 1, at_most=0.01)
    yield Result("smallest bulk ESS", facts["ess"], at_least=400, detail=f"of {draws} draws")
    yield Result("divergences", facts["divergences"], at_most=draws / 1000)
    scores = mauds.against_summary(fit, mauds.reference("methionine", "posterior_summary_enzax"))
    name = "distance of the 5%, 50% and 95% quantiles from enzax's, in Monte Carlo errors"
    yield Result(f"typical {name}", np.sqrt((scores**2).mean()), at_most=1.2)
    detail = f"{' '.join(scores.abs().idxmax())}, of {len(scores)} quantiles"
    yield Result(f"largest {name}", scores.abs().max(), at_most=4.5, detail=detail)


def bench_calibration(folder):
    ranks = np.array([mauds.calibration_ranks(folder, seed) for seed in range(ROUNDS)])
    yield Result(
        "p-value of uniform ranks (χ², Bonferroni)",
        mauds.least_uniformity(ranks, 10),
        at_least=0.01,
        detail=f"{ROUNDS} rounds, {ranks.shape[1]} quantities",
    )
    inside = ((ranks > 0) & (ranks < 19)).mean()
    yield Result("truths inside the 90% intervals", inside, at_least=0.88, at_most=0.92)
