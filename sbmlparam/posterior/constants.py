"""Priors and data of the constants: all linear in z."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse

from ..arrays import Floats, Sparse, ints, selection
from ..data.joint import Joint
from ..data.observations import Observation, Observations
from ..data.quantities import QUANTITIES
from ..data.regulation import enzyme_of
from ..data.uncertainty import fitted_value
from ..errors import InputError
from ..kinetics.laws import Edge, Laws, Linear
from ..network.names import Names
from ..settings import Settings
from ..thermo.energies import Energies
from .terms import TAIL, Row, Rows

_SAME_PRIOR = {
    "kd_inhibitor": "ki",
    "kd_activator": "ka",
    "kcat_kinase": "kcat",
    "kcat_phosphatase": "kcat",
}
# The unknown factor of relative data.
SCALE_SD = 30.0


def energy_prior(laws: Laws, energies: Energies, mean: Floats, settled: Collection[int]) -> Sparse:
    """Write eQuilibrator's estimates into `mean`, and return their precision."""
    chosen = [
        k
        for k, name in enumerate(energies.compounds)
        if name in laws.compounds and laws.compounds[name] not in settled
    ]
    index = ints([laws.compounds[energies.compounds[k]] for k in chosen])
    mean[index] = energies.mean[chosen]
    inverse = np.linalg.inv(energies.covariance[np.ix_(chosen, chosen)])
    scatter = selection(index, len(mean))
    return scatter @ sparse.csr_array((inverse + inverse.T) / 2) @ scatter.T


def constant_priors(
    rows: Rows,
    laws: Laws,
    settings: Settings,
    energies: Energies,
    fluxes: Sequence[Floats],
    mean: Floats,
    settled: Collection[int],
) -> None:
    """One prior per constant, but none for those that an earlier posterior has `settled`."""
    estimated = {laws.compounds.get(name) for name in energies.compounds}
    reactions = laws.network.reactions
    for k, variable in enumerate(laws.constants):
        quantity = _SAME_PRIOR.get(variable.quantity, variable.quantity)
        if k in settled or k in estimated or variable.quantity == "kcat":
            continue
        if quantity == "parameter":
            prior = math.log(laws.kept[k][1]), settings.prior(quantity)[1]
        elif quantity == "scale":
            prior = 0.0, SCALE_SD
        elif quantity == "compound_energy":
            prior = settings.prior("dgf")
        else:
            drain = quantity == "km" and reactions[variable.reaction].law == "drain"
            prior = settings.prior("drain_km" if drain else quantity)
        rows.add(Row({k: 1.0}, *prior))
    net_sign = np.sum([np.sign(flux) for flux in fluxes], axis=0) if fluxes else None
    for edge in laws.edges:
        if edge.kcat is None or edge.kcat in settled:
            continue
        j = edge.reaction
        log_keq = laws.lookup["keq", j, -1, ""][1]
        if not energies.known[j] and log_keq.terms:
            _add(rows, log_keq, *settings.prior("keq"), tail=2.0)
        known = _value(log_keq, mean) if energies.known[j] else 0.0
        direction = net_sign[j] if net_sign is not None and net_sign[j] else known
        _add(rows, turnover(laws, edge, direction < 0), *settings.prior("kcat"))


def constant_data(rows: Rows, laws: Laws, observations: Observations) -> None:
    for row in list(observations.rows):
        if QUANTITIES[row.quantity].state or row.quantity == "subunits" or math.isnan(row.value):
            continue
        found = laws.lookup.get(_key(row, laws))
        if found is None:
            observations.leave_out([row], f"no rate law depends on this {row.quantity}")
        else:
            _add(rows, found[1], fitted_value(row), row.error, TAIL).sources.append(row)


def one_substrate(laws: Laws, joint: Joint) -> tuple[int, dict[int, float]]:
    """The reaction that a mechanism is given for, and its two reactants."""
    network = laws.network
    j = Names.of_reactions(network).require(joint.reaction, joint.file)
    reaction = network.reactions[j]
    members = {i: n for i, n in reaction.stoichiometry.items() if not network.species[i].solvent}
    if sorted(members.values()) != [-1, 1] or reaction.law not in ("convenience", "thermokinetic"):
        raise InputError(
            f"{joint.file}: a mechanism fits a reversible enzyme with one substrate and one "
            f"product and a law of ours, which {joint.reaction} is not"
        )
    return j, members


def joint_data(rows: Rows, laws: Laws, joint: Joint) -> None:
    """Correlated measurements, as independent combinations of them."""
    j, members = one_substrate(laws, joint)
    reaction = laws.network.reactions[j]
    sides = {"": -1} | {"product" if n > 0 else "substrate": i for i, n in members.items()}
    measured = [
        laws.lookup[name, j, sides[side], "" if name == "keq" else reaction.enzymes[0].id][1]
        for name, side in joint.quantities
    ]
    for weights in np.linalg.inv(np.linalg.cholesky(joint.covariance)):
        combined = Linear({})
        for weight, linear in zip(weights, measured):
            combined = combined.plus(linear, weight)
        _add(rows, combined, weights @ joint.mean, 1.0)


def _key(row: Observation, laws: Laws) -> tuple[str, int, int, str]:
    if row.quantity == "parameter":
        return row.quantity, row.reaction, -1, row.parameter
    shared = row.quantity in ("dgf", "dgr", "keq")
    catalysed = not shared and laws.network.reactions[row.reaction].role == "enzyme"
    enzyme = enzyme_of(row, laws.network).id if catalysed else ""
    return row.quantity, row.reaction, row.one_species, enzyme


def turnover(laws: Laws, edge: Edge, backward: bool) -> Linear:
    quantity = "kcat_reverse" if backward and edge.reversible else "kcat"
    return laws.lookup[quantity, edge.reaction, -1, edge.enzyme][1]


def _value(linear: Linear, z: Floats) -> float:
    return linear.offset + sum(z[k] * weight for k, weight in linear.terms.items())


def _add(rows: Rows, linear: Linear, target: float, sd: float, tail: float = math.inf) -> Row:
    row = Row(linear.terms, target - linear.offset, sd, tail)
    rows.add(row)
    return row
