"""Whole genome-scale models: time, memory, and agreement with the E. coli data."""

import multiprocessing
import time
from functools import partial

import numpy as np
import pandas as pd

import sbmlparam
from sbmlparam.analysis.changes import resolve
from sbmlparam.analysis.prediction import Prediction
from sbmlparam.inputs import read_inputs
from sbmlparam.network.sources import open_model
from sbmlparam.pipeline import Options, estimate
from sbmlparam.settings import Settings
from tests.support import ecoli_data, shared

from .measure import Result, best_time, cobrapy_baseline, ours

FOLDS = 5
CENTRAL = ("PGI", "PFK", "GAPD", "ENO", "PDH", "CS", "MDH", "GND", "TKT1", "PPC")


def data_options():
    return [word for path in ecoli_data() for word in ("--data", path)]


def ratio(name, usage, baseline, most):
    detail = f"{usage.wall:.1f} s and {usage.gigabytes:.1f} GB; baseline {baseline.wall:.1f} s"
    return Result(name, usage.wall / baseline.wall, at_most=most, detail=detail)


def bench_textbook(folder):
    arguments = "fit", "textbook", "--only-condition", "glucose", *data_options()
    ours(*arguments, cwd=folder)
    yield ratio(
        "glucose fit over cobrapy", ours(*arguments, cwd=folder), cobrapy_baseline("textbook"), 3
    )


def bench_convert(folder):
    ours("convert", "textbook", cwd=folder)
    coli = ours("convert", "iJO1366", cwd=folder)
    yield ratio("convert iJO1366 over cobrapy", coli, cobrapy_baseline("iJO1366"), 2)
    human = ours("convert", shared("models/Recon3D.xml.gz"), cwd=folder)
    yield ratio("convert Recon3D over iJO1366", human, coli, 6)


def bench_six_conditions(folder):
    baseline = cobrapy_baseline("iJO1366")
    six = ours("fit", "iJO1366", *data_options(), "-o", "six.xml", cwd=folder)
    yield ratio("six conditions over cobrapy", six, baseline, 12)
    yield Result("six conditions, GB", six.gigabytes, at_most=4)
    some = [w for name in ("acetate", "fructose", "glucose") for w in ("--only-condition", name)]
    yield ratio(
        "six conditions over three",
        six,
        ours("fit", "iJO1366", *data_options(), *some, cwd=folder),
        2.5,
    )
    fit = sbmlparam.load(folder / "six.xml")
    rows = fit.compared[fit.compared.quantity == "flux"]
    stated = pd.read_csv(shared("ecoli/fluxes.csv")).sd.to_numpy()[rows.row - 2]
    measured, fitted = (rows[k].to_numpy() / Settings().flux_unit for k in ("measured", "fitted"))
    allowed = np.max([2 * stated, 0.1 * np.abs(measured), np.full(len(rows), 0.2)], axis=0)
    yield Result("fluxes matched", np.mean(np.abs(fitted - measured) <= allowed), 0.85)
    rows = fit.compared[fit.compared.quantity == "concentration"]
    yield Result(
        "concentrations within twofold",
        np.mean(np.abs(np.log2(rows.fitted / rows.measured)) <= 1),
        0.85,
    )
    rows = fit.compared[fit.compared.quantity == "growth_rate"]
    detail = ", ".join(
        f"{r.condition} {r.fitted:.2f} for {r.measured:.2f}" for r in rows.itertuples()
    )
    yield Result(
        "growth rates within 10%",
        np.mean(np.abs(rows.fitted / rows.measured - 1) < 0.1),
        detail=detail,
    )
    yield Result("cost of stability in log density", fit.posterior.facts["repair_cost"])


def bench_cross_validation(folder):
    constants = pd.concat(map(pd.read_csv, ecoli_data("kcat", "km")), ignore_index=True)
    reactions = np.random.default_rng(0).permutation(constants.reaction.unique())
    found = []
    for fold in range(FOLDS):
        withheld = constants.reaction.isin(reactions[fold::FOLDS])
        data = [*ecoli_data("media", "fluxes", "metabolites", "proteins"), constants[~withheld]]
        table = estimate(read_inputs(open_model("iJO1366"), data), Options(), None)[0].estimates
        table = table.assign(reaction=table.reaction.str[2:], species=table.species.str[2:])
        keys = ["quantity", "reaction", "species"]
        found.append(constants[withheld].fillna("").merge(table, on=keys, suffixes=("", "_fit")))
    rows = pd.concat(found)
    for name, own in (("kcat", rows[rows.quantity != "km"]), ("KM", rows[rows.quantity == "km"])):
        error = np.log(own.value_fit / own.value)
        decades = np.sqrt(np.mean(error**2)) / np.log(10)
        yield Result(
            f"{name}, RMSE in decades",
            decades,
            at_most=0.8 if name == "kcat" else None,
            detail=f"{len(own)} values",
        )
        # The default measurement error of both is a factor of e.
        covered = np.mean(np.abs(error) < 1.96 * np.hypot(np.log(own.gsd), 1))
        yield Result(f"{name}, covered by 95% intervals", covered, 0.85, 0.99)


def bench_new_steady_state(folder, patience=60):
    import basico

    fit = sbmlparam.convert("iJO1366", folder / "coli.xml", prune=True)
    homeostasis, times = fit.homeostasis(0), {}
    z, *draws = homeostasis.extend(np.vstack([fit.posterior.state, fit.valid_draws(5)]))
    for factor in (1.1, 2, 0.5):
        reached = []
        for enzyme in CENTRAL:
            changes = resolve(fit.laws, {enzyme: factor})
            prediction = Prediction(homeostasis.laws, changes, z, "", 298.15)
            reached.append([prediction.settled(start) is not None for start in (z, *draws)])
            if factor == 1.1 and reached[-1][0]:
                times[enzyme] = best_time(partial(prediction.settled, z))
        yield Result(
            f"ten enzymes times {factor}, steady states of the centre",
            np.sum(reached, axis=0)[0],
            10 if factor == 1.1 else None,
            detail=f"{np.mean(np.array(reached)[:, 1:]):.0%} of those of five draws",
        )
    enzyme = sorted(times, key=times.get)[len(times) // 2]
    own = times[enzyme]
    basico.load_model(str(fit.path))
    level = basico.get_parameters(f"E_{enzyme}", exact=True).initial_value.iloc[0]
    basico.set_parameters(f"E_{enzyme}", exact=True, initial_value=1.1 * level)
    task = multiprocessing.get_context("fork").Process(target=basico.run_steadystate)
    start = time.perf_counter()
    task.start()
    task.join(patience)
    theirs, unfinished = time.perf_counter() - start, task.is_alive()
    task.kill()
    detail = f"{enzyme}: {own:.3f} s with the stability check; COPASI {theirs:.1f} s"
    detail += ", stopped unfinished" * unfinished
    yield Result("COPASI's steady state over ours", theirs / own, 100, detail=detail)


def bench_ensemble(folder):
    arguments = "--only-condition", "glucose", "--method", "ensemble", "--draws", 100
    usage = ours("fit", "iJO1366", *data_options(), *arguments, "-o", "draws.xml", cwd=folder)
    yield ratio("fit and 100 valid draws over cobrapy", usage, cobrapy_baseline("iJO1366"), 10)
    facts = sbmlparam.load(folder / "draws.xml").posterior.facts
    yield Result("draws repaired", facts["repaired"], detail=f"{facts['rejected']} rejected")
