"""Control matrices against COPASI, and all sensitivities against a loop over getCC."""

import math
import multiprocessing
import resource
import time

import libsbml
import numpy as np
import pytest
import roadrunner
from threadpoolctl import threadpool_limits

import sbmlparam
from sbmlparam.analysis.control import Control
from sbmlparam.analysis.dynamics import settle
from sbmlparam.api.arguments import open_source
from sbmlparam.api.opening import OpenFile
from sbmlparam.posterior.charts import ParameterChart

from .measure import Result, best_time


def load_in_copasi(path):
    """COPASI labels its matrices by name, so it gets a copy with none but the ids."""
    document = libsbml.readSBMLFromFile(str(path))
    model = document.getModel()
    for element in (*model.getListOfSpecies(), *model.getListOfReactions()):
        element.unsetName()
    pytest.importorskip("basico").load_model_from_string(libsbml.writeSBMLToString(document))


def copasi_control():
    basico = pytest.importorskip("basico")
    basico.run_mca()
    found = {
        "elasticity": basico.get_elasticities(),
        "flux_control": basico.get_flux_control_coefficients(),
        "concentration_control": basico.get_concentration_control_coefficients(),
    }

    def plain(name):
        return name.strip("()")

    return {kind: table.rename(index=plain, columns=plain) for kind, table in found.items()}


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return result, time.process_time() - start


def _copasi(path, patience, sender):
    """Sends the CPU time of loading, then the matrices with theirs, unless patience runs out."""
    sender.send(timed(load_in_copasi, path)[1])
    limit = math.ceil(time.process_time() + patience)
    resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))
    sender.send(timed(copasi_control))


def bench_matrices(folder, patience=120):
    pytest.importorskip("basico")
    path = sbmlparam.convert("iJO1366", folder / "ijo.xml", prune=True).path
    (simulator, part), loading = timed(lambda: OpenFile(open_source(path)).kinetics.load())

    def ours():
        settle(simulator, part)
        control = Control(simulator, part)
        assert control.regular
        return control.scaled

    with threadpool_limits(1):
        scaled, seconds = timed(ours)
    names = [simulator.network.reactions[j].id for j in part.reactions]
    # A surplus has no flux, and so no scaled control.
    flowing = [k for k, name in enumerate(names) if not name.startswith("surplus_")]
    error = np.abs(scaled[flowing].sum(axis=1) - 1).max()
    receiver, sender = multiprocessing.Pipe(duplex=False)
    multiprocessing.get_context("fork").Process(
        target=_copasi, args=(path, patience, sender)
    ).start()
    sender.close()
    their_loading = receiver.recv()
    try:
        theirs, their_seconds = receiver.recv()
        other = theirs["flux_control"].reindex(index=names, columns=names).to_numpy()
        outcome = f"median difference {np.median(np.abs(other - scaled[: len(names)])):.1g}"
    except EOFError:
        their_seconds, outcome = patience, "COPASI was stopped unfinished, so this is a lower bound"
    yield Result(
        f"control matrices of pruned iJO1366 ({len(names)} reactions), times faster than COPASI",
        their_seconds / seconds,
        at_least=10,
        detail=f"{seconds:.2f} against {their_seconds:.1f} CPU s; {outcome}; our flux control "
        f"sums to 1 within {error:.1g}",
    )
    yield Result(
        "the same with reading and loading the file",
        (their_loading + their_seconds) / (loading + seconds),
        detail=f"{loading + seconds:.1f} against {their_loading + their_seconds:.1f} CPU s",
    )


def bench_sensitivities(folder, sample=40):
    fit = sbmlparam.convert("textbook", folder / "core.xml", prune=True)
    problem, rng = fit.problem, np.random.default_rng(0)
    chart, mode = ParameterChart(problem), fit.posterior.state
    totals, start = chart.totals(mode, 0), mode.copy()
    start[problem.dynamic] += 0.001 * rng.standard_normal(len(problem.dynamic))

    def ours():
        z = start.copy()
        assert problem.kernel_engine.settle(z, 0, totals)
        return chart.tangent(z)

    with threadpool_limits(1):
        tangent, seconds = ours(), best_time(ours, 10)
    runner = roadrunner.RoadRunner(str(fit.path))
    runner.conservedMoietyAnalysis = True
    index = fit.posterior.labels.id
    levels = [k for k, z in enumerate(chart.own) if index.iloc[z].startswith("E_")]
    times, gaps = [], []
    for flux, k in zip(rng.choice(problem.fluxes, sample), rng.choice(levels, sample)):
        runner.resetAll()
        try:
            value, spent = timed(runner.getCC, index.iloc[flux], index.iloc[chart.own[k]])
        except RuntimeError:
            continue
        times.append(spent)
        gaps.append(abs(value - tangent[flux, k] / mode[flux]))
    pairs = (len(problem.dynamic) + len(problem.fluxes)) * len(chart.own)
    yield Result(
        "steady state and all sensitivities of textbook, times faster than a loop over getCC",
        np.median(times) * pairs / seconds,
        at_least=100,
        detail=f"{1e3 * seconds:.1f} ms against {pairs} pairs at {1e3 * np.median(times):.1f} ms, "
        f"the median of a sample of {sample}, of which getCC failed on {sample - len(times)}; "
        f"median difference {np.median(gaps):.1g}",
    )
