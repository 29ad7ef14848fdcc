"""Maud folders to test with, and Maud's equations written out in plain Python."""

import json
import math
import tomllib

import numpy as np
import pandas as pd

from tests.support import shared

_MIC = ("metabolite", "compartment")
_PME = ("phosphorylation_modifying_enzyme",)
# What the parts of a parameter's id are.
KEYS = {
    "km": ("enzyme", *_MIC),
    "kcat": ("enzyme", "reaction"),
    "ki": ("enzyme", "reaction", *_MIC),
    "dissociation_constant": ("enzyme", *_MIC, "modification_type"),
    "transfer_constant": ("enzyme",),
    "kcat_pme": _PME,
    "dgf": ("metabolite",),
    "conc_enzyme": ("enzyme",),
    "conc_pme": _PME,
    "conc_unbalanced": _MIC,
    "conc_moiety_pool": ("conserved_moiety",),
    "drain": ("reaction",),
    "psi": (),
}
REVERSIBLE, IRREVERSIBLE = "reversible_michaelis_menten", "irreversible_michaelis_menten"
FILES = ("kinetic_model", "priors", "experiments")


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{k}" = {_toml(v)}' for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return repr(float(value)) if isinstance(value, float) else json.dumps(value)


def write(folder, content, **config):
    folder.mkdir(exist_ok=True)
    config |= {"name": "toy"} | {f"{name}_file": f"{name}.toml" for name in FILES}
    for name, table in (content | {"config": config}).items():
        lines = [f"{key} = {_toml(value)}\n" for key, value in table.items()]
        (folder / f"{name}.toml").write_text("".join(lines))
    return folder


def example(name):
    folder = shared(f"maud/{name}/input")
    config = tomllib.loads((folder / "config.toml").read_text())
    return {k: tomllib.loads((folder / config[f"{k}_file"]).read_text()) for k in FILES}


def reference(name, table, point=None):
    found = pd.read_csv(shared(f"maud/{name}/reference/{table}.csv"), keep_default_na=False)
    return found if point is None else found[found.point == point]


def priors(values, scale=None):
    """From {(table, id, experiment): value}: fixed there or, with `scale`, centred there."""
    tables = {}
    for (table, name, experiment), value in values.items():
        entry = dict(zip(KEYS[table], name.split("_")))
        entry |= {"experiment": experiment} if experiment else {}
        if scale is None:
            entry["fixed_value"] = value
        elif table in ("dgf", "drain", "psi"):
            entry |= {"location": value, "scale": scale / 10}
        else:
            entry |= {"exploc": value, "scale": scale}
        tables.setdefault(table, []).append(entry)
    return tables


def places(laws, conditions):
    """Where z holds each quantity, by Maud's (parameter, id, experiment)."""
    network, found = laws.network, {}
    entries = [(v, "") for v in laws.constants] + [(v, c) for c in conditions for v in laws.state]
    for k, (v, experiment) in enumerate(entries):
        species = network.species[v.species]
        mic, reaction = network.label(species.id), network.label(network.reactions[v.reaction].id)
        table, *parts = {
            "km": ("km", v.enzyme, mic),
            "kcat": ("kcat", v.enzyme, reaction),
            "ki": ("ki", v.enzyme, reaction, mic),
            "kd_inhibitor": ("dissociation_constant", v.enzyme, mic, "inhibition"),
            "kd_activator": ("dissociation_constant", v.enzyme, mic, "activation"),
            "compound_energy": ("dgf", species.compound),
            "enzyme": ("conc_enzyme", v.enzyme),
            "concentration": ("conc_unbalanced" if species.fixed else "conc", mic),
            "drain": ("drain", reaction),
            "flux": ("flux", reaction),
        }.get(v.quantity, (v.quantity, v.enzyme))
        found[table, "_".join(parts), experiment] = k, v.log
    return found


def against_summary(fit, summary):
    """Each quantity's distance from a reference posterior, in Monte Carlo standard errors.

    Quantiles are compared through the share of our draws that lie below the reference's.
    """
    import arviz

    where, scores = places(fit.laws, fit.conditions), {}
    for row in summary.to_dict("records"):
        key = row["parameter"], row["id"], row["experiment"]
        k, log = where[key]
        draws = fit.posterior.draws[:, k].reshape(4, -1)
        for share, column in ((0.05, "5%"), (0.5, "50%"), (0.95, "95%")):
            below = 1.0 * (draws < (math.log(row[column]) if log else row[column]))
            ours = float(arviz.ess(below, method="mean"))
            # The reference states no tail ESS, which is usually about half the bulk's.
            error = math.sqrt(share * (1 - share) * (1 / ours + 2 / row["ess_bulk"]))
            scores[(*key, column)] = (below.mean() - share) / error
    return pd.Series(scores)


def _reaction(name, mechanism, members, **more):
    stoichiometry = {f"{m}_c": n for m, n in members.items()}
    return {"id": name, "mechanism": mechanism, "stoichiometry": stoichiometry, **more}


def network(reactions, enzymes, unbalanced, **tables):
    names = dict.fromkeys(m[:-2] for r in reactions for m in r["stoichiometry"])
    return {
        "compartment": [{"id": "c", "volume": 1}],
        "metabolite": [{"id": m} for m in names],
        "metabolite_in_compartment": [
            {"metabolite_id": m, "compartment_id": "c", "balanced": m not in unbalanced}
            for m in names
        ],
        "reaction": reactions,
        "enzyme_reaction": [{"enzyme_id": e, "reaction_id": r} for e, r in enzymes],
        **tables,
    }


def _effector(enzyme, metabolite, **more):
    return {"enzyme_id": enzyme, "metabolite_id": metabolite, "compartment_id": "c", **more}


def _phosphorylation(modifier, kind):
    names = {"modifying_enzyme_id": modifier, "modified_enzyme_id": "e1"}
    return names | {"modification_type": kind}


EDGES = [("e1", "r1"), ("e2a", "r2"), ("e2b", "r2"), ("both", "r3"), ("both", "r4")]
SUBUNITS = {"e1": 2, "e2a": 1, "e2b": 3, "both": 1}
# The drain, and what else is special, in each experiment of `everything`.
EXPERIMENTS = {
    "plain": (0.02, {}),
    "warm": (0.02, {"temperature": 310.0}),
    "feed": (-0.03, {}),
    "shut": (0.0, {}),
    "noe2a": (0.01, {"enzyme_knockouts": [{"enzyme": "e2a"}]}),
    "nokinase": (0.02, {"pme_knockouts": [{"pme": "kin"}]}),
}


def everything(scale=None):
    """A folder's content with every feature of the law, and the values of its parameters."""
    model = network(
        [
            _reaction("r1", REVERSIBLE, {"S": -1, "X": -1, "A": 1, "Y": 1}),
            _reaction("r2", REVERSIBLE, {"A": -1, "B": 2}),
            _reaction("r3", REVERSIBLE, {"B": -2, "P": 1}, transported_charge=1),
            _reaction("r4", IRREVERSIBLE, {"Y": -1, "X": 1}),
            _reaction("out", "drain", {"A": -1}),
        ],
        EDGES,
        "SP",
        enzyme=[{"id": name, "subunits": n} for name, n in SUBUNITS.items()],
        allostery=[
            _effector("e2b", "B", modification_type="inhibition"),
            _effector("e2b", "S", modification_type="activation"),
        ],
        competitive_inhibition=[_effector("both", "A", reaction_id="r3")],
        phosphorylation=[
            _phosphorylation("kin", "inhibition"),
            _phosphorylation("pho", "activation"),
        ],
        conserved_moiety=[{"id": "xy", "moiety_group": ["X_c", "Y_c"]}],
    )
    model["reaction"][2]["water_stoichiometry"] = 1
    bound = {"e1": "SXAY", "e2a": "AB", "e2b": "AB", "both": "BPY"}
    keys = [("km", f"{e}_{m}_c", "") for e, own in bound.items() for m in own]
    keys += [("kcat", f"{e}_{r}", "") for e, r in EDGES]
    keys += [
        ("dissociation_constant", f"e2b_{x}", "") for x in ("B_c_inhibition", "S_c_activation")
    ]
    keys += [("ki", "both_r3_A_c", ""), ("transfer_constant", "e2b", "")]
    keys += [("kcat_pme", "kin", ""), ("kcat_pme", "pho", "")]
    for name in EXPERIMENTS:
        keys += [("conc_enzyme", e, name) for e in SUBUNITS] + [("conc_moiety_pool", "xy", name)]
        keys += [("conc_pme", e, name) for e in ("kin", "pho")]
        keys += [("conc_unbalanced", m, name) for m in ("S_c", "P_c")]
    values = dict(zip(keys, np.random.default_rng(3).lognormal(0, 0.3, len(keys)).tolist()))
    values["kcat", "both_r3", ""] = 8.0
    energies = {"S": 0.0, "X": 3.0, "Y": 0.0, "A": -2.0, "B": -3.0, "P": 141.0}
    values |= {("dgf", m, ""): g for m, g in energies.items()}
    for name, (drain, _) in EXPERIMENTS.items():
        values |= {("drain", "out", name): drain, ("psi", "", name): -0.03}
    measured = [
        {"target_type": "mic", "metabolite": "A", "compartment": "c", "value": 0.2},
        {"target_type": "flux", "reaction": "r2", "value": 0.1},
        {"target_type": "enzyme", "enzyme": "both", "value": 1.3},
    ]
    common = {"is_train": True, "is_test": False}
    common["measurements"] = [row | {"error_scale": 0.3} for row in measured]
    experiments = [{"id": name, **common, **more} for name, (_, more) in EXPERIMENTS.items()]
    content = dict(zip(FILES, (model, priors(values, scale), {"experiment": experiments})))
    return content, values


def fluxes_of_everything(values, experiment, c):
    """Maud's theory page, for concentrations `c` by metabolite."""

    def p(table, name=""):
        return values.get((table, name, experiment), values.get((table, name, "")))

    def y(enzyme, m):
        return c[m] / p("km", f"{enzyme}_{m}_c")

    def turnover(enzyme, reaction):
        absent = (experiment, enzyme) == ("noe2a", "e2a")
        return p("conc_enzyme", enzyme) * p("kcat", f"{enzyme}_{reaction}") * (not absent)

    def reversibility(more=0.0, **members):
        thermal = 0.008314 * (310.0 if experiment == "warm" else 298.15)
        energy = sum(n * (p("dgf", m) + thermal * math.log(c[m])) for m, n in members.items())
        return 1 - math.exp((energy + more) / thermal)

    alpha = p("kcat_pme", "kin") * p("conc_pme", "kin") * (experiment != "nokinase")
    beta = p("kcat_pme", "pho") * p("conc_pme", "pho")
    s, x, a, w = (y("e1", m) for m in "SXAY")
    r1 = turnover("e1", "r1") * s * x / ((1 + s) * (1 + x) + (1 + a) * (1 + w) - 1)
    free = {e: 1 / (y(e, "A") + (1 + y(e, "B")) ** 2) for e in ("e2a", "e2b")}
    tense = 1 + c["B"] / p("dissociation_constant", "e2b_B_c_inhibition")
    relaxed = 1 + c["S"] / p("dissociation_constant", "e2b_S_c_activation")
    active = {"e2a": 1.0}
    active["e2b"] = 1 / (1 + p("transfer_constant", "e2b") * (free["e2b"] * tense / relaxed) ** 3)
    r2 = sum(turnover(e, "r2") * y(e, "A") * free[e] * active[e] for e in free)
    crowd = (1 + y("both", "B")) ** 2 + y("both", "P") + c["A"] / p("ki", "both_r3_A_c")
    r3 = turnover("both", "r3") * y("both", "B") / crowd
    return {
        "r1": r1 * reversibility(S=-1, X=-1, A=1, Y=1) * (beta / (alpha + beta)) ** 2,
        "r2": r2 * reversibility(A=-1, B=2),
        "r3": r3 * reversibility(-150.9 + 96.5 * p("psi"), B=-2, P=1),
        "r4": turnover("both", "r4") * y("both", "Y") / (1 + y("both", "Y")),
        "out": p("drain", "out") * c["A"] / (c["A"] + 1e-6),
    }


def calibration_ranks(folder, seed, kept=19):
    """One round of simulation-based calibration: the truth's rank among `kept` draws.

    S → A → P with a reversible and an irreversible enzyme; the truth is solved by bisection.
    """
    from scipy.optimize import brentq

    from sbmlparam.inputs import read_inputs
    from sbmlparam.network.sources import open_model
    from sbmlparam.posterior.laplace import laplace
    from sbmlparam.posterior.nuts import target_of
    from sbmlparam.posterior.sampler import run_chains

    rng = np.random.default_rng([7, seed])
    keys = [("kcat", "e1_r1", ""), ("kcat", "e2_r2", "")]
    keys += [("km", name, "") for name in ("e1_S_c", "e1_A_c", "e2_A_c")]
    keys += [("conc_enzyme", "e1", "x"), ("conc_enzyme", "e2", "x")]
    keys += [("conc_unbalanced", "S_c", "x")]
    truth = rng.normal(0, 0.5, len(keys))
    k1, k2, ks, ka, km, e1, e2, s = np.exp(truth)
    keq = math.exp(4 / (0.008314 * 298.15))

    def out(a):
        return e2 * k2 * a / (km + a)

    a = brentq(lambda a: e1 * k1 * (s - a / keq) / ks / (1 + s / ks + a / ka) - out(a), 0, s * keq)
    measured = [
        {"target_type": "mic", "metabolite": "A", "compartment": "c"}
        | {"value": a * rng.lognormal(0, 0.2), "error_scale": 0.2},
        {"target_type": "flux", "reaction": "r2"}
        | {"value": rng.normal(out(a), 0.05), "error_scale": 0.05},
    ]
    reactions = [
        _reaction("r1", REVERSIBLE, {"S": -1, "A": 1}),
        _reaction("r2", IRREVERSIBLE, {"A": -1, "P": 1}),
    ]
    given = priors(dict.fromkeys(keys, 1.0), 0.5)
    given |= priors({("dgf", m, ""): g for m, g in zip("SAP", (0.0, -4.0, -9.0))})
    experiment = {"id": "x", "is_train": True, "is_test": False, "measurements": measured}
    content = network(reactions, [("e1", "r1"), ("e2", "r2")], "SP"), given
    write(folder, dict(zip(FILES, (*content, {"experiment": [experiment]}))))
    problem = read_inputs(open_model(folder)).problem()
    target = target_of(problem, laplace(problem).centre)
    chains = run_chains(target, seed, 40, 100, 0.9, 1, True)
    z = target.states(chains.positions[:, 7::8].reshape(-1, target.dimension)[:kept])
    where = places(problem.laws, ["x"])
    columns = [where[key][0] for key in (*keys, ("conc", "A_c", "x"), ("flux", "r2", "x"))]
    return (z[:, columns] < [*truth, math.log(a), out(a)]).sum(axis=0)


def least_uniformity(ranks, bins):
    """The smallest χ² p-value over the quantities, times their number. Ranks are 0 to 19."""
    from scipy.stats import chisquare

    counts = [np.bincount(own * bins // 20, minlength=bins) for own in np.transpose(ranks)]
    return min(1.0, len(counts) * chisquare(counts, axis=1).pvalue.min())
