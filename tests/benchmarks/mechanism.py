"""Minimum bulk ESS per CPU second of a whole `sbmlparam mechanism` process, against CmdStan's."""

import json
import os
import shutil
from pathlib import Path

import arviz
import numpy as np
import pandas as pd

from sbmlparam.mechanism.scheme import chain
from tests.benchmarks.measure import Result, ours, peer, process
from tests.mechanism.enzymes import posterior_for, reference_scores
from tests.support import shared

TARGETS = {"alanine_racemase": 20, "triosephosphate_isomerase": 5}
IDS = ["k1", "k1r", "k2", "k2r", "k3", "k3r", "k4", "k4r", "Dk2", "Dk3r"]
# The order in which mechanism.stan reads the data.
OBSERVED = [
    name + way
    for name in ("kcat", "km", "kie_kcat", "kie_kcat_over_km")
    for way in ("", "_reverse")
] + ["viscosity_slope", "partition_ratio", "intermediate_fraction", "keq"]


def compile_stan(folder):
    """Compiling is not counted."""
    home = peer("stan")
    shutil.copy(Path(__file__).with_suffix(".stan"), folder / "model.stan")
    env = os.environ | {"PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    for compiler in (home / "bin").glob("*-conda-*-g++"):
        env["CXX"] = compiler.name
    process("make", folder / "model", cwd=home / "bin" / "cmdstan", env=env)
    return folder / "model"


def run_stan(program, enzyme, folder):
    """The paper's run of four chains of 4,000 + 1,000, started at the answer."""
    data = pd.read_csv(shared(f"mechanism/{enzyme}.csv"), index_col="quantity").loc[OBSERVED]
    (folder / "data.json").write_text(json.dumps(data[["value", "sd"]].to_dict("list")))
    k = pd.read_csv(shared(f"mechanism/{enzyme}.reference.csv"), index_col="id")["median"]
    start = {"keq1": k.k1 / k.k1r, "keq4": k.k4 / k.k4r, "beta": 7 / k[IDS[1:7]].sum()}
    (folder / "start.json").write_text(json.dumps(k.to_dict() | start))
    cpu, chains = 0.0, []
    for number in range(1, 5):
        options = (
            "sample num_warmup=4000 num_samples=1000 adapt delta=0.85 algorithm=hmc engine=nuts "
            f"max_depth=12 id={number} data file=data.json init=start.json random seed=1 "
            "output file=chain.csv refresh=0"
        )
        cpu += process(program, *options.split(), cwd=folder).cpu
        chains.append(pd.read_csv(folder / "chain.csv", comment="#"))
    return min(float(arviz.ess(np.array([c[name] for c in chains]))) for name in IDS), cpu


def bench_against_stan(folder):
    program = compile_stan(folder)
    # Fills Numba's cache, as compiling does for Stan.
    ours("mechanism", shared(f"mechanism/{next(iter(TARGETS))}.csv"), "--draws", 500, cwd=folder)
    for enzyme, target in TARGETS.items():
        usage = ours("mechanism", shared(f"mechanism/{enzyme}.csv"), "-o", "out.xml", cwd=folder)
        draws = arviz.from_netcdf(folder / "out.draws.nc").posterior
        ess = min(float(arviz.ess(draws[name].values)) for name in IDS)
        stan_ess, stan_cpu = run_stan(program, enzyme, folder)
        yield Result(
            f"{enzyme}, minimum ESS per CPU second over Stan's",
            (ess / usage.cpu) / (stan_ess / stan_cpu),
            at_least=target,
            detail=f"{ess:.0f} in {usage.cpu:.1f} s against {stan_ess:.0f} in {stan_cpu:.1f} s",
        )


def bench_ten_seeds(folder):
    """Of 300 standard normal scores, the largest is below 4 in 98 runs of 100."""
    for enzyme in TARGETS:
        data = shared(f"mechanism/{enzyme}.csv")
        runs = [posterior_for(data, chain(), seed=seed, draws=None)[1] for seed in range(10)]
        worst = [reference_scores(enzyme, chains).max() for chains in runs]
        yield Result(
            f"{enzyme}, seeds with all reference quantiles within 4 Monte Carlo errors",
            sum(score < 4 for score in worst),
            at_least=10,
            detail=f"worst {max(worst):.1f}, largest R-hat {max(run.rhat for run in runs):.3f}",
        )
