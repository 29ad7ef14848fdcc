"""Name the entries of z, and derive the quantities that follow from them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import Floats, Sparse, floats, from_rows
from ..data.quantities import QUANTITIES
from ..data.uncertainty import is_logarithmic
from ..kinetics.laws import Laws, Linear, Variable
from ..steady.engine import Condition
from .balancing import Gaussian
from .factor import Factor, marginal_variances
from .laplace import Laplace
from .mode import hessian
from .objective import Objective
from .posterior import HIDDEN, LABELS, Posterior, summarise
from .problem import Problem
from .terms import TAIL

_UNITS = {name: quantity.unit for name, quantity in QUANTITIES.items()} | {
    "medium": "mM",
    "modifier": "mM",
    "capacity": "mM/s",
    "exchange_rate": "1/s",
    "driving_force": "kJ/mol",
}


def describe(
    laws: Laws, conditions: Sequence[Condition], size: int, flux_unit: float
) -> tuple[pd.DataFrame, Sparse, Floats]:
    """The labels of z and of what it implies, and the matrix and offset that give the latter."""
    network = laws.network
    entries = [(v, "") for v in laws.constants]
    entries += [(v, c.name) for c in conditions for v in laws.state]
    entries += [
        (Variable(f"inherited{k}", "inherited", log=False), "") for k in range(size - len(entries))
    ]
    entries += [(v, "") for v, _ in laws.derived]
    derived = [linear for _, linear in laws.derived]
    for condition in conditions:
        for variable, linear in _derived_state(laws, condition, flux_unit):
            entries.append((variable, condition.name))
            derived.append(Linear(laws.placed(linear.terms, condition.index), linear.offset))
    reactions = [network.label(r.id) for r in network.reactions] + [""]
    species = [network.label(s.id) for s in network.species] + [""]
    units = _UNITS if network.maud is None else {}
    labels = pd.DataFrame(
        [
            (v.id, v.quantity, reactions[v.reaction], species[v.species], name)
            + (units.get(v.quantity, ""), v.log)
            for v, name in entries
        ],
        columns=[*LABELS, "unit", "log"],
        index=[f"{v.id}@{name}" if name else v.id for v, name in entries],
    )
    matrix = from_rows([linear.terms for linear in derived], size)
    return labels, matrix, floats([linear.offset for linear in derived])


def _derived_state(
    laws: Laws, condition: Condition, flux_unit: float
) -> list[tuple[Variable, Linear]]:
    network = laws.network
    found = {}
    if (j := network.biomass) is not None:
        rate = Linear({~(len(network.species) + j): 1 / flux_unit})
        found["growth_rate"] = Variable("growth_rate", "growth_rate", j, log=False), rate
    thermal = laws.gas_constant * condition.temperature
    for edge in (laws.edges[e] for e in condition.edges):
        if edge.reversible and edge.kcat is not None:
            name = f"force_{network.reactions[edge.reaction].id}"
            force = edge.energy.plus(edge.force, thermal).times(-1 / edge.cooperativity)
            found[name] = Variable(name, "driving_force", edge.reaction, log=False), force
    return list(found.values())


def posterior_of(problem: Problem, laplace: Laplace, flux_unit: float) -> Posterior:
    labels, derivation, offset = describe(problem.laws, problem.conditions, problem.size, flux_unit)
    loadings = sparse.vstack([laplace.tangent, derivation @ laplace.tangent], format="csr")
    return Posterior(
        labels, laplace.centre, derivation, offset, loadings, laplace.precision, laplace.own
    )


def constants_under(gaussian: Gaussian, problem: Problem) -> pd.DataFrame:
    """The estimates of the constants, free and derived, under the prior or after step 1."""
    labels, derivation, offset = describe(problem.laws, [], len(problem.laws.constants), 1.0)
    readout = sparse.vstack([sparse.eye_array(derivation.shape[1]), derivation], format="csr")
    readout.resize(readout.shape[0], problem.size)
    centre = readout @ gaussian.mean + np.concatenate([np.zeros(derivation.shape[1]), offset])
    support = gaussian.support
    variances = marginal_variances(gaussian.precision[support][:, support], readout[:, support])
    table = summarise(labels, centre, np.sqrt(variances))
    return table[table.quantity != "compound_energy"]


def prior_of(problem: Problem, posterior: Posterior) -> pd.DataFrame:
    """What would be believed of the constants without any data, priors on the state included."""
    if not problem.anchored:
        return constants_under(problem.prior, problem)
    labels = posterior.labels
    own = ((labels.condition == "") & ~labels.quantity.isin(HIDDEN)).to_numpy()
    priors = problem.rows.without_data()
    if problem.prior is problem.gaussian and len(priors.rows) == len(problem.rows.rows):
        return posterior.estimates[posterior.estimates.condition == ""]
    # One Gauss-Newton step from the fit, on the objective without the data.
    linear = Objective(problem.prior, priors.terms(), priors.features()).linearise(posterior.state)
    tangent, loadings = posterior.loadings[: problem.size], posterior.loadings[own]
    precision = hessian(problem.prior.precision, linear.rows, tangent)
    precision = precision + 1e-12 * sparse.eye_array(precision.shape[0])
    step = Factor(precision).solve(tangent.T @ linear.gradient)
    centre = posterior.readout(posterior.state)[own] - loadings @ step
    return summarise(labels[own], centre, np.sqrt(marginal_variances(precision, loadings)))


def compare(problem: Problem, draws: Floats) -> pd.DataFrame:
    """Measured against the mean of the draws, for each row of data or each enzyme's proteins."""
    lines = []
    data, residuals = problem.residuals(draws)
    for row, residual in zip(data, residuals.mean(axis=0)):
        source, sd = row.sources[0], row.whole_sd
        pair = np.array([row.measured, row.measured + residual])
        log = is_logarithmic(source)
        score = residual * source.widening / sd * (row.below if residual < 0 else 1.0)
        lines.append(
            (source.file, source.row, source.quantity)
            + (" ".join(dict.fromkeys(s.about for s in row.sources)), source.condition)
            + (*(np.exp(pair.clip(-690, 690)) if log else pair), sd, log, score)
        )
    columns = [
        "file",
        "row",
        "quantity",
        "about",
        "condition",
        "measured",
        "fitted",
        "error",
        "log",
        "score",
    ]
    table = pd.DataFrame(lines, columns=columns)
    units = _UNITS if problem.laws.network.maud is None else {}
    return table.assign(
        unit=[units.get(name, "") for name in table.quantity], conflict=table.score.abs() > TAIL
    )
