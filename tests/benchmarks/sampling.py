"""NUTS against Maud and enzax, and the approximations against NUTS."""

import json
import re
import shutil
import time
from pathlib import Path

import arviz
import numpy as np
import pandas as pd

import sbmlparam
from sbmlparam.analysis.changes import resolve
from sbmlparam.analysis.prediction import Prediction
from sbmlparam.posterior.nuts import target_of
from sbmlparam.posterior.posterior import interval_of
from tests.support import shared

from .measure import Result, ours, peer, process

# enzax's published rate on methionine, and the gradient time of the machine that it had it on.
ENZAX_RATE, ENZAX_GRADIENT = 3.4, 0.29e-3


def least_ess(path, names=None):
    posterior = arviz.from_netcdf(path).posterior
    return float(min(v.min() for v in arviz.ess(posterior, var_names=names).data_vars.values()))


def our_rate(name, folder, seed=0):
    arguments = "fit", shared(f"maud/{name}/input"), "--method", "nuts", "-o", folder / "nuts.xml"
    usage = ours(*arguments, "--seed", seed)
    ess = least_ess(folder / "nuts.draws.nc")
    return ess / usage.cpu, f"ESS {ess:.0f} in {usage.cpu:.1f} CPU s"


def our_gradient(fit):
    target = target_of(fit.problem, fit.posterior.state)
    density, phase = target.chain(), np.arange(target.dimension)
    path = 1.2 * np.sin(0.17 * np.arange(3000)[:, None] + phase)
    times = []
    for _ in range(3):
        start = time.process_time()
        for u in path:
            density(u)
        times.append(time.process_time() - start)
    return min(times) / len(path)


def bench_against_maud(folder):
    environment = peer("maud")
    our_rate("linear", folder)
    rate, detail = our_rate("linear", folder)
    # Maud's four chains are alike, so one gives its rate in a quarter of the time.
    shutil.copytree(shared("maud/linear/input"), folder / "input", copy_function=shutil.copyfile)
    config = folder / "input" / "config.toml"
    config.write_text(config.read_text().replace("chains = 4", "chains = 1"))
    usage = process(environment / "bin/maud", "sample", config.parent, cwd=folder)
    chains = [
        pd.read_csv(path, comment="#") for path in sorted(folder.glob("maud_output*/samples/*.csv"))
    ]
    sampled = [name for name in chains[0] if re.match(r"(dgf_free|\w+_z)\b", name)]
    kept = np.stack([chain[sampled].to_numpy()[-300:] for chain in chains])
    ess = min(arviz.ess(kept[:, :, k]) for k in range(len(sampled)))
    theirs = f"Maud: ESS {ess:.0f} in {usage.cpu:.0f} CPU s"
    yield Result(
        "linear, ESS per CPU s over Maud's",
        rate * usage.cpu / ess,
        100,
        detail=f"{detail}; {theirs}",
    )
    gradient = usage.cpu / sum(chain["n_leapfrog__"].sum() for chain in chains)
    own = our_gradient(sbmlparam.load(folder / "nuts.xml"))
    detail = f"{own * 1e6:.0f} µs; Maud {gradient * 1e3:.2f} ms"
    yield Result("linear, Maud's gradient time over ours", gradient / own, detail=detail)


def enzax_parameters(fit, c):
    laws = fit.laws
    network, z = laws.network, laws.one_condition(fit.posterior.state, c)
    tables = ("log_saturation_constant", "log_kcat", "log_enzyme", "log_tc", "log_drain", "dgf")
    found = {name: {} for name in (*tables, "log_conc_unbalanced")} | {"temperature": 298.15}
    state = {}
    for v, value in zip([*laws.constants, *laws.state], z.tolist()):
        species = network.species[v.species]
        if v.quantity in ("km", "ki", "kd_activator", "kd_inhibitor"):
            kind = v.quantity if len(v.quantity) == 2 else "dc"
            found["log_saturation_constant"][f"{kind}|{v.enzyme}|{species.compound}"] = value
        elif v.quantity in ("kcat", "enzyme", "transfer_constant"):
            found["log_tc" if v.quantity[0] == "t" else f"log_{v.quantity}"][v.enzyme] = value
        elif v.quantity == "compound_energy":
            found["dgf"][species.compound] = value
        elif v.quantity == "drain":
            found["log_drain"]["the_drain"] = np.log(value)
        elif v.quantity == "concentration" and species.fixed:
            found["log_conc_unbalanced"][species.compound] = value
        elif v.quantity == "concentration":
            state[species.compound] = np.exp(value)
    return {"parameters": found, "state": state}


def bench_against_enzax(folder):
    environment = peer("enzax")
    fit = sbmlparam.fit(shared("maud/methionine/input"), output=folder / "mode.xml")
    experiments = [enzax_parameters(fit, c) for c in range(len(fit.conditions))]
    (folder / "experiments.json").write_text(json.dumps(experiments))
    script = Path(__file__).parent / "peers" / "enzax_gradient.py"
    theirs = float(process(environment / "bin/python", script, folder / "experiments.json").stdout)
    own = our_gradient(fit)
    detail = f"{own * 1e6:.0f} µs; enzax {theirs * 1e6:.0f} µs"
    yield Result("methionine, enzax's gradient time over ours", theirs / own, 5, detail=detail)
    scaled = ENZAX_RATE * ENZAX_GRADIENT / theirs
    for seed in range(3):
        rate, detail = our_rate("methionine", folder, seed)
        detail += f"; enzax {scaled:.1f} per s, scaled by its gradient time"
        yield Result(
            f"methionine, seed {seed}, ESS per CPU s over enzax's", rate / scaled, 10, detail=detail
        )


def predictions(fit, draws, scale):
    """The predicted concentrations and fluxes of the first condition, for draws that have any."""
    laws, before = fit.laws, fit.laws.one_condition(fit.posterior.state, 0)
    prediction = Prediction(laws, resolve(laws, scale), before, "", fit.temperature(0))
    read = np.concatenate([prediction.condition.species(laws), prediction.condition.fluxes(laws)])
    states = (prediction.settled(z) for z in laws.one_condition(draws, 0))
    return np.array([z[read] for z in states if z is not None])


def bench_approximations(folder):
    models = {"threonine": "threonine"}
    models |= {name: shared(f"maud/{name}/input") for name in ("linear", "methionine")}
    for name, model in models.items():
        exact = sbmlparam.fit(model, output=folder / "nuts.xml", method="nuts")
        laplace = sbmlparam.fit(model, output=folder / "laplace.xml")
        ensemble = sbmlparam.fit(
            model, output=folder / "ensemble.xml", method="ensemble", draws=400
        )
        own = np.flatnonzero(exact.problem.parameters)
        truth = exact.posterior.draws[:, own]
        for method, fit in (("Laplace", laplace), ("ensemble", ensemble)):
            sd = np.sqrt(np.diag(fit.posterior.covariance(own)))
            low, high = np.quantile(sd / truth.std(axis=0), [0.05, 0.95])
            shift = np.abs(fit.posterior.mean[own] - truth.mean(axis=0)) / truth.std(axis=0)
            detail = f"sd over NUTS's {low:.2f} to {high:.2f} for nine in ten"
            yield Result(
                f"{name}, {method}: largest shift of a mean in sd", shift.max(), detail=detail
            )
        raw = laplace.posterior.gaussian_draws(400, np.random.default_rng(0))
        enzymes = [e.enzyme for e in exact.laws.edges if e.enzyme][:5]
        for method, draws in (("Gaussian", raw), ("ensemble", ensemble.posterior.draws)):
            covered, widths = [], []
            for enzyme in enzymes:
                true = predictions(exact, exact.posterior.draws[::20], {enzyme: 0.7})
                lower, upper = interval_of(predictions(exact, draws, {enzyme: 0.7}))
                covered.append(((lower <= true) & (true <= upper)).mean())
                widths.append(np.median((upper - lower) / np.ptp(interval_of(true), axis=0)))
            limits = (0.9, 0.99) if method == "ensemble" else (None, None)
            detail = f"{np.mean(widths):.2f} times as wide as NUTS's"
            yield Result(
                f"{name}, {method}: predictions cover NUTS's", np.mean(covered), *limits, detail
            )
