"""The stages of `convert` and `fit`, from matched inputs to written files."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import libsbml
import numpy as np
import pandas as pd

from .analysis.control import leading_control
from .analysis.experiments import Tested, predict_tests
from .data.observations import Unused
from .errors import InputError, JobError, listing
from .inputs import Inputs
from .output.files import companion, sbml_content, write_files
from .output.prune import pruned
from .output.report import render
from .output.sbml import KineticModel
from .output.sbtab import to_sbtab
from .output.tables import to_csv
from .posterior.centre import central_state
from .posterior.ensemble import checkpoints_of, draw_ensemble, forget
from .posterior.laplace import Laplace, laplace
from .posterior.posterior import Posterior, interval_of, summarise_draws
from .posterior.problem import Earlier, Problem
from .posterior.readout import compare, posterior_of, prior_of
from .posterior.sidecar import pack
from .progress import stage
from .result import Fit
from .steady.active import confirm
from .steady.batch import flux_control
from .steady.homeostasis import Homeostasis
from .steady.part import Part
from .steady.simulator import Simulator

if TYPE_CHECKING:
    from .posterior.sampler import Chains


@dataclass(frozen=True)
class Options:
    method: str = "laplace"
    draws: int | None = None
    seed: int = 0
    engine: str = "kernel"
    condition: str | None = None
    prune: bool = False
    scheduler: str | None = None
    workers: int | None = None


def estimate(
    inputs: Inputs, options: Options, earlier: Earlier | None, checkpoints: Path | None = None
) -> tuple[Posterior, Problem, bytes | None]:
    """The posterior, its problem and, if there are draws, the content of OUT.draws.nc."""
    inputs.inherits = earlier is not None
    problem = inputs.problem(earlier, options.engine)
    names = [condition.name for condition in problem.conditions]
    if options.condition not in (None, *names):
        raise InputError(f"the fit has no condition {options.condition}; it has {listing(names)}")
    mode = laplace(problem)
    posterior = posterior_of(problem, mode, inputs.settings.flux_unit)
    posterior.earlier = earlier
    posterior.facts = _facts(inputs, problem, mode, options, options.condition or names[0])
    chains = (
        None if options.method == "laplace" else _draw(problem, posterior, options, checkpoints)
    )
    tested = _test_experiments(problem, posterior, options.seed)
    posterior.tables |= _tables(inputs, problem, posterior)
    if posterior.draws is None:
        return posterior, problem, None
    from .output.samples import draws_file

    stage("Summarising the draws")
    return posterior, problem, draws_file(problem, posterior, chains, tested, options.seed)


def _draw(
    problem: Problem, posterior: Posterior, options: Options, checkpoints: Path | None
) -> "Chains | None":
    """Give the posterior its draws, and move its state to their centre."""
    mode, facts, chains = posterior.state, posterior.facts, None
    if options.method == "nuts":
        from .posterior.nuts import sample_posterior

        sampled = sample_posterior(problem, mode, options.seed, options.draws, options.workers)
        posterior.draws, account, chains = sampled.draws, sampled.account, sampled.chains
        facts |= {"rhat": chains.rhat, "ess": chains.ess, "divergences": chains.divergences}
    else:
        sharing = options.workers, options.scheduler, checkpoints
        ensemble = draw_ensemble(problem, mode, options.draws or 200, options.seed, *sharing)
        posterior.draws, account = ensemble.draws, ensemble.account
        facts |= {"repaired": ensemble.repaired, "rejected": ensemble.rejected}
    posterior.state, moved = central_state(problem, mode, posterior.draws)
    facts |= {"repair_cost": 0.0, "sampling": [account]}
    if moved:
        facts["sampling"].append(
            "The mean of the draws has no stable steady state; the nearest point that has one is "
            "written."
        )
    return chains


def _test_experiments(problem: Problem, posterior: Posterior, seed: int) -> Tested | None:
    """Predict Maud's test experiments. Those that were not fitted join the estimates."""
    if problem.laws.network.maud is None:
        return None
    rng = np.random.default_rng(seed)
    draws = posterior.gaussian_draws(400, rng) if posterior.draws is None else posterior.draws
    tested = predict_tests(problem.laws, draws, rng)
    if tested is None:
        return None
    tables = []
    for name, own in tested.labels.groupby("condition", sort=False).indices.items():
        values = tested.values[:, own]
        steady = np.isfinite(values).all(axis=1)
        if not steady.all():
            posterior.facts["sampling"].append(
                f"In the test experiment {name}, {1 - steady.mean():.1%} of the draws have no "
                "stable steady state; its predictions are those of the others."
            )
        if name not in posterior.facts["conditions"] and steady.any():
            tables.append(summarise_draws(tested.labels.iloc[own], values[steady]))
    if tables:
        posterior.tables["predicted"] = pd.concat(tables)
    return tested


def run(
    inputs: Inputs,
    output: Path,
    options: Options,
    earlier: Earlier | None = None,
    sbtab: Path | None = None,
) -> Fit:
    posterior, problem, draws = estimate(inputs, options, earlier, checkpoints_of(output))
    names = posterior.facts["conditions"]
    c = names.index(posterior.facts["condition"])
    stage("Computing the uncertainties")
    posterior.tables["prior"] = prior_of(problem, posterior)[["value", "lower", "upper"]]
    estimates = posterior.estimates

    stage("Writing the rate laws")
    record = replace(inputs.record(), condition=names[c])
    z, condition = inputs.laws.one_condition(posterior.state, c), problem.conditions[c]
    homeostasis = Homeostasis(inputs.laws, condition, z, only_for_z=True)
    model = KineticModel(
        inputs.source.document, inputs.laws, record, estimates, homeostasis=homeostasis
    )
    model.set(z, condition.temperature, names[c])
    stage("Confirming the steady state in libRoadRunner")
    loading = confirm(model.document, model.laws.network)
    table = to_csv(estimates)
    whole = text = libsbml.writeSBMLToString(model.document)
    fit = Fit(output, posterior, whole)
    fit.inputs, fit.laws, fit.problem = inputs, inputs.laws, problem
    if options.prune:
        keep = fit.running(range(len(names)))
        text = libsbml.writeSBMLToString(pruned(model.document, model.record, keep))
    _compare(*loading.result(), problem, posterior, c)

    stage("Writing the report and the files")
    with ThreadPoolExecutor(1) as background:
        # Compression needs no interpreter, so it runs beside the rest.
        sidecar = background.submit(pack, posterior, text, whole if options.prune else "")
        content, report = sbml_content(output, text), render(posterior).encode()
    if inputs.source.is_sbml and inputs.source.path == output:
        inputs.source.check_unchanged()
    write_files(
        {
            output: content,
            companion(output, "posterior.npz"): sidecar.result(),
            companion(output, "estimates.csv"): table,
            companion(output, "report.html"): report,
            companion(output, "draws.nc"): draws,
        }
        | ({sbtab: to_sbtab(estimates, inputs.network, inputs.settings)} if sbtab else {})
    )
    forget(checkpoints_of(output))
    return fit


def _compare(
    simulator: Simulator, part: Part, problem: Problem, posterior: Posterior, c: int
) -> None:
    """libRoadRunner must find our fluxes in the written state, and adds their control."""
    network, ours = simulator.network, posterior.state[problem.laws.fluxes(c)]
    theirs = simulator.fluxes()[: len(ours)]
    differ = ~np.isclose(theirs, ours, rtol=1e-5, atol=1e-9 * max(np.abs(ours).max(), 1.0))
    if differ.any():
        names = listing(network.label(network.reactions[j].id) for j in np.flatnonzero(differ))
        raise JobError(f"libRoadRunner computes other rates than the fit for {names}")
    control = leading_control(simulator, part).assign(lower=np.nan, upper=np.nan)
    if posterior.draws is not None and not network.keeps_laws and len(control):
        running = problem.conditions[c].part.reactions
        names = pd.Index([network.label(network.reactions[j].id) for j in running])
        targets = names.isin(control.target)
        draws = posterior.draws[:: len(posterior.draws) // 500 + 1]
        regulated, rows = problem.regulated(draws, c)
        found = flux_control(regulated.engine, rows, 0, targets)
        own = found[
            :, names[targets].get_indexer(control.target), names.get_indexer(control.reaction)
        ]
        known = control.reaction.isin(names) & control.target.isin(names)
        control["lower"], control["upper"] = np.where(known, interval_of(own), np.nan)
    posterior.tables["control"] = control


def _facts(
    inputs: Inputs, problem: Problem, mode: Laplace, options: Options, condition: str
) -> dict[str, Any]:
    network, conditions = inputs.network, problem.conditions
    flux = np.array([mode.centre[problem.laws.fluxes(c.index)] for c in conditions])
    equilibrium = not any(setup.flux.any() for setup in problem.setups)
    data = [row for rows in (problem.linear, problem.rows) for row in rows.rows]
    return {
        "model": network.id,
        "method": options.method,
        "engine": "roadrunner" if problem.record_engine else "kernel",
        "seed": options.seed,
        "pruned": options.prune,
        "conditions": [c.name for c in conditions],
        "temperatures": [c.temperature for c in conditions],
        "condition": condition,
        "reactions": len(network.reactions),
        "running": 0 if equilibrium else int(flux.any(axis=0).sum()),
        "constants": len(problem.laws.constants) - len(problem.laws.pinned),
        "rows": len({id(source) for row in data for source in row.sources}),
        "objective": float(mode.value),
        "iterations": mode.iterations,
        "converged": bool(mode.converged),
        "repair_cost": float(mode.repair_cost),
        "unstable": [conditions[c].name for c in mode.unstable],
        "equilibrium": equilibrium,
        "sampling": [],
        "assumptions": inputs.assumptions(problem, mode.centre),
    }


def _tables(inputs: Inputs, problem: Problem, posterior: Posterior) -> dict[str, pd.DataFrame]:
    unused = pd.DataFrame(
        map(asdict, inputs.observations.unused), columns=[f.name for f in fields(Unused)]
    )
    draws = posterior.state[None] if posterior.draws is None else posterior.draws
    tables = {"compared": compare(problem, draws), "unused": unused}
    for table in tables.values():
        # Folders are the user's private matter, and these tables will be shared.
        table["file"] = [Path(name).name for name in table.file]
    return tables
