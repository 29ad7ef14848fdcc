"""The stages of `convert` and `fit`, from matched inputs to written files."""

import gzip
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import libsbml
import numpy as np
import pandas as pd

from .data.observations import Unused
from .errors import InputError, JobError, listing
from .inputs import Inputs
from .output.files import companion, write_files
from .output.prune import pruned
from .output.report import render
from .output.sbml import KineticModel
from .output.tables import to_csv
from .posterior.laplace import Laplace, laplace
from .posterior.posterior import Posterior
from .posterior.problem import Earlier, Problem
from .posterior.readout import compare, constants_under, posterior_of
from .posterior.sidecar import pack
from .progress import stage
from .result import Fit
from .steady.active import load_active, running_reactions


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


def run(inputs: Inputs, output: Path, options: Options, earlier: Earlier | None = None) -> Fit:
    inputs.inherits = earlier is not None
    problem = inputs.problem(earlier, options.engine)
    names = [condition.name for condition in problem.conditions]
    if options.condition not in (None, *names):
        raise InputError(f"the fit has no condition {options.condition}; it has {listing(names)}")
    c = names.index(options.condition or names[0])
    mode = laplace(problem)
    posterior = posterior_of(problem, mode, inputs.settings.flux_unit)
    posterior.earlier = earlier
    posterior.facts = _facts(inputs, problem, mode, options, names[c])
    draws = None
    if options.method != "laplace":
        from .sampling import add_draws

        draws = add_draws(problem, posterior, options, output)
    stage("Computing the uncertainties")
    posterior.tables |= _tables(inputs, problem, posterior)
    estimates = posterior.estimates

    stage("Writing the rate laws")
    record = replace(inputs.record(), condition=names[c])
    model = KineticModel(inputs.source.document, inputs.laws, record, estimates)
    model.set(
        inputs.laws.one_condition(posterior.state, c), problem.conditions[c].temperature, names[c]
    )
    stage("Confirming the steady state in libRoadRunner")
    _confirm(model.document, problem, posterior, c)
    whole = text = libsbml.writeSBMLToString(model.document)
    if options.prune:
        keep = {
            inputs.network.reactions[j].id for k in problem.conditions for j in k.part.reactions
        }
        text = libsbml.writeSBMLToString(pruned(model.document, model.record, keep))

    stage("Writing the report and the files")
    content = text.encode()
    write_files(
        {
            output: gzip.compress(content, 6, mtime=0) if output.suffix == ".gz" else content,
            companion(output, "posterior.npz"): pack(
                posterior, text, whole if options.prune else ""
            ),
            companion(output, "estimates.csv"): to_csv(estimates),
            companion(output, "report.html"): render(posterior).encode(),
            companion(output, "draws.nc"): draws,
        }
    )
    fit = Fit(output, posterior, whole)
    fit.inputs, fit.laws, fit.problem = inputs, inputs.laws, problem
    return fit


def _confirm(
    document: libsbml.SBMLDocument, problem: Problem, posterior: Posterior, c: int
) -> None:
    """libRoadRunner must find the written state steady, with the fluxes that we report."""
    network = problem.laws.network
    simulator, part = load_active(document, network, running_reactions(document, network))
    if len(unsteady := simulator.unsteady(part)):
        names = listing(network.label(network.species[i].id) for i in unsteady)
        raise JobError(f"libRoadRunner does not find the fitted state steady for {names}")
    theirs, ours = simulator.fluxes(), posterior.state[problem.laws.fluxes(c)]
    differ = ~np.isclose(theirs, ours, rtol=1e-5, atol=1e-9 * max(np.abs(ours).max(), 1.0))
    if differ.any():
        names = listing(network.label(network.reactions[j].id) for j in np.flatnonzero(differ))
        raise JobError(f"libRoadRunner computes other rates than the fit for {names}")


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
        "repair_steps": mode.repair_steps,
        "repair_cost": float(mode.repair_cost),
        "unstable": [conditions[c].name for c in mode.unstable],
        "equilibrium": equilibrium,
        "sampling": [],
        "assumptions": inputs.assumptions(problem),
    }


def _tables(inputs: Inputs, problem: Problem, posterior: Posterior) -> dict[str, pd.DataFrame]:
    unused = pd.DataFrame(
        map(asdict, inputs.observations.unused), columns=[f.name for f in fields(Unused)]
    )
    tables = {"compared": compare(problem, posterior.state), "unused": unused}
    for table in tables.values():
        # Folders are the user's private matter, and these tables will be shared.
        table["file"] = [Path(name).name for name in table.file]
    return tables | {"prior": constants_under(problem.prior, problem)[["value", "lower", "upper"]]}
