"""Made-up enzymes, and their observables by plain linear algebra on the rate equations."""

import arviz
import numpy as np
import pandas as pd

from sbmlparam.mechanism.estimate import estimate
from sbmlparam.mechanism.priors import mechanism_settings
from tests.support import shared

# The two enzymes that Barr 2021 simulates, as k1, k1r, …, k4r, Dk2, Dk3r.
EVEN = np.array([1e4] * 8 + [2.5] * 2)
SPREAD = np.array([2e4, 5e3, 1e3, 1e8, 1e7, 2e4, 1e4, 1e5, 3.5, 1.5])


def occupancy(k, s, p):
    """The steady shares of E and the complexes."""
    n = len(k) // 2
    rates = np.zeros((n, n))
    for j in range(n):
        rates[(j + 1) % n, j] += k[2 * j] * (s if j == 0 else 1)
        rates[j, (j + 1) % n] += k[2 * j + 1] * (p if j == n - 1 else 1)
    rates -= np.diag(rates.sum(axis=0))
    rates[0] = 1
    return np.linalg.solve(rates, np.eye(n)[0])


def michaelis(k):
    """kcat and KM from the rates at two concentrations."""
    times = [1 / (occupancy(k, s, 0)[-1] * k[-2]) for s in (1.0, 0.5)]
    kcat = 1 / (2 * times[0] - times[1])
    return kcat, (times[1] - times[0]) * kcat


def observables(scheme, values):
    n, z = scheme.steps, scheme.intermediate or 1
    k, effects = values[: 2 * n], dict(zip(scheme.isotope, values[2 * n :]))
    found = {"keq": k[::2].prod() / k[1::2].prod()}
    for way, order in (("", 1), ("_reverse", -1)):
        slowed = [effects.get(r, 1) if r.endswith("r") == bool(way) else 1 for r in scheme.rates]
        (kcat, km), (heavy, heavy_km) = michaelis(k[::order]), michaelis((k / slowed)[::order])
        found |= {
            f"kcat{way}": kcat,
            f"km{way}": km,
            f"kie_kcat{way}": kcat / heavy,
            f"kie_kcat_over_km{way}": kcat / km * heavy_km / heavy,
        }
    kcat, km = michaelis(k / np.repeat([1 + (j in scheme.diffusion) for j in range(1, n + 1)], 2))
    found["viscosity_slope"] = found["kcat"] / found["km"] * km / kcat - 1
    # The chance that each complex ends as P.
    walk = np.diag(k[1:-1:2] + k[2::2]) - np.diag(k[2:-2:2], 1) - np.diag(k[3:-1:2], -1)
    onward = np.linalg.solve(walk, np.eye(n - 1)[-1] * k[-2])[z - 1]
    found["partition_ratio"] = (1 - onward) / onward
    bound = occupancy(k, 1.0, found["keq"])[1:]
    return found | {"intermediate_fraction": bound[z - 1] / bound.sum()}


def measured(scheme, values, error, seed=None):
    """A data table with a relative error; with a seed, noise of that size is added."""
    exact = pd.Series(observables(scheme, values))
    noise = 0 if seed is None else np.random.default_rng(seed).normal(0, error, len(exact))
    table = pd.DataFrame({"value": exact * (1 + noise), "sd": exact * error})
    return table.rename_axis("quantity").reset_index()


def posterior_for(table, scheme, family="paper", priors=None, seed=0, draws=1000):
    settings = mechanism_settings({"priors": priors or {}}, family, scheme)
    return estimate([table], scheme, settings, seed, draws)


def reference_scores(enzyme, chains):
    """For each reference quantile, the Monte Carlo errors by which our mass below it is off."""
    reference = pd.read_csv(shared(f"mechanism/{enzyme}.reference.csv"), index_col="id")
    scores = []
    for row, logs in zip(reference.itertuples(), np.moveaxis(chains.parameters, -1, 0)):
        for share, quantile in ((0.05, row.q05), (0.5, row.median), (0.95, row.q95)):
            below = 1.0 * (np.exp(logs) < quantile)
            ess = arviz.ess(below, method="mean"), row.ess_bulk
            error = np.sqrt(share * (1 - share) * (1 / ess[0] + 1 / ess[1]))
            scores.append((below.mean() - share) / error)
    return np.abs(scores)
