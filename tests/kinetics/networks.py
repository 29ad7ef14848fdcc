"""Random networks with cycles, effectors and membranes, at arbitrary parameters."""

import numpy as np
import pandas as pd
from pytest import approx

from sbmlparam.inputs import read_inputs
from sbmlparam.network.sources import open_model
from tests import models

SOLVENTS = {"h2o_c": "water", "h2o_e": "water", "h_c": "proton", "h_e": "proton"}
METABOLITES = [f"m{k}_c" for k in range(5)] + ["m0_e", "m1_e"]


def table(*rows):
    """Rows of (quantity, reaction, species, condition, value, gsd), cut short at will."""
    columns = ["quantity", "reaction", "species", "condition", "value", "gsd"]
    return pd.DataFrame([dict(zip(columns, row)) for row in rows])


def inputs_of(model, data=(), **settings):
    return read_inputs(open_model(model), data, {"equilibrator": False} | settings)


def random_network(seed, law="convenience"):
    """The inputs, the stoichiometries, and a z. There are more reactions than species."""
    rng, members, regulation = np.random.default_rng(seed), {}, []
    for j in range(14):
        names = rng.permutation(METABOLITES)[: rng.integers(2, 5)].tolist()
        sizes = [1, 1, 1, 2, 3, 0.5, 1.75] + [12, 59.81] * (law == "convenience")
        signs = [-1, 1, *rng.choice([-1, 1], 4)]
        names += rng.permutation(list(SOLVENTS))[: rng.integers(3)].tolist()
        members[f"R{j}"] = {name: sign * rng.choice(sizes) for name, sign in zip(names, signs)}
        for quantity in ("ki", "ka", "kd_inhibitor", "kd_activator"):
            if rng.random() < 0.3:
                regulation.append((quantity, f"R{j}", rng.choice(METABOLITES), None, 1.0))
        if rng.random() < 0.3:
            regulation += [(q, f"R{j}", None, None, 2) for q in ("kcat_kinase", "kcat_phosphatase")]
        regulation.append(("subunits", f"R{j}", None, None, rng.integers(1, 5)))

    def side(own, sign):
        return " + ".join(f"{abs(n)} {name}" for name, n in own.items() if n * sign > 0)

    equations = {name: f"{side(own, -1)} -> {side(own, 1)}" for name, own in members.items()}
    species = {name: {"place": name[-1]} for name in (*METABOLITES, *SOLVENTS)}
    for name, role in SOLVENTS.items():
        species[name]["name"] = role
    document = models.build(equations, species, sizes={"c": 2.0, "e": 5.0})
    roles = dict.fromkeys(SOLVENTS, "free") | dict.fromkeys(members, "enzyme")
    inputs = inputs_of(document, [table(*regulation)], law=law, roles=roles)
    laws = inputs.laws
    z = rng.normal(0, 1, laws.size(1))
    for i, level in laws.solvent_levels.items():
        z[laws.concentrations(0)[i]] = level + rng.normal(0, 0.1)
    return inputs, members, z, regulation


def differences(function, x, step=1e-6):
    """Central differences, with the entries of x along the last axis."""
    moves = step * np.eye(len(x))
    return np.stack([(function(x + h) - function(x - h)) / (2 * step) for h in moves], axis=-1)


def same_slopes(expected, tolerance=1e-5):
    return approx(expected, rel=tolerance, abs=tolerance * np.abs(expected).max())
