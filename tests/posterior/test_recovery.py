"""Fits to data whose truth is known, through both engines."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import sbmlparam
from tests import models
from tests.kinetics.networks import inputs_of, table
from tests.support import shared


def assert_same_posterior(one, other, shift, spread):
    """Centres within `shift` standard deviations, and those within the share `spread`."""
    one, other = (f.estimates.query("gsd > 1.001 and value > 0") for f in (one, other))
    assert list(one.id) == list(other.id)
    width = np.log(one.gsd)
    assert (np.abs(np.log(one.value / other.value)) / width).max() < shift
    assert np.abs(np.log(other.gsd) / width - 1).max() < spread


def test_both_engines_reach_the_same_posterior_on_threonine(threonine, tmp_path):
    fit = sbmlparam.fit("threonine", output=tmp_path / "out.xml", engine="roadrunner")
    assert fit.posterior.facts["engine"] == "roadrunner"
    assert_same_posterior(threonine, fit, 0.002, 0.002)


def test_libroadrunner_fits_textbook(core, tmp_path):
    fit = sbmlparam.fit("textbook", output=tmp_path / "out.xml", engine="roadrunner")
    assert models.estimate(fit, "growth_rate") == approx(0.8739, rel=0.05)
    assert_same_posterior(core, fit, 0.1, 0.05)


def test_the_intervals_of_branch_point_cover_its_true_constants(tmp_path):
    model, data = shared("sbtab/branch_point.xml"), shared("sbtab/branch_point_state.tsv")
    fit = sbmlparam.fit(model, data, tmp_path / "out.xml", replace_laws=True)
    names = {"Michaelis constant": "km", "equilibrium constant": "keq"}
    names |= {"substrate catalytic rate constant": "kcat"}
    names |= {"product catalytic rate constant": "kcat_reverse"}
    lines = shared("sbtab/branch_point_truth.tsv").read_text().splitlines()
    truth = [line.split("\t")[:4] for line in lines if line.split("\t")[0] in names]
    found = fit.estimates.query("condition == ''").set_index(["quantity", "reaction", "species"])
    rows = found.loc[[(names[quantity], r, s) for quantity, r, s, _ in truth]]
    values = np.array([float(row[3]) for row in truth])
    assert len(values) == 15
    assert ((rows.lower < values) & (values < rows.upper)).sum() >= 13
    assert not fit.compared.conflict.any()


def test_parameters_of_kept_laws_are_recovered(tmp_path):
    path = shared("models/BIOMD0000000066.xml")
    held = {"asp": 2.0, "thr": 2.0, "atp": 10.0, "adp": 0.2, "nadph": 2.0, "nadp": 0.2, "phos": 1.0}
    document, truth = models.read(path), {"vm5": 0.0434 * 1.8, "vm2f": 0.1812 * 0.6}
    model = document.getModel()
    for reaction, name in (("vtsy", "vm5"), ("vasd", "vm2f")):
        model.getReaction(reaction).getKineticLaw().getParameter(name).setValue(truth[name])
    for name in held:
        model.getSpecies(name).setBoundaryCondition(True)
    simulator, rows = models.runner(models.save(document, tmp_path / "truth.xml")), []
    for condition, change in {"a": {}, "b": {"thr": 0.1}, "c": {"asp": 0.2}}.items():
        for name, value in (held | change).items():
            simulator[f"[{name}]"] = value
        simulator.simulate(0, 1e5, 3)
        for name in (*held, "aspp", "asa", "hs", "hsp"):
            rows.append(("concentration", None, name, condition, simulator[f"[{name}]"], 1.1))
        rows.append(("flux", "vtsy", None, condition, simulator["vtsy"] / 60, 1.02))
    # Without these, an affinity would stand in for the turnover.
    known = pd.DataFrame({"parameter": ["k5hsp"], "value": [0.31]})
    data = [table(*rows), known.assign(quantity="parameter", gsd=1.02)]
    fit = sbmlparam.fit(path, data, tmp_path / "out.xml", roles=dict.fromkeys(held, "fixed"))
    found = fit.estimates.set_index("id")
    assert found.value["vm5"] == approx(truth["vm5"], rel=0.05) and found.gsd["vm5"] < 1.1
    assert found.lower["vm2f"] < truth["vm2f"] < found.upper["vm2f"]
    assert fit.compared.score.abs().max() < 1
    assert models.is_steady(models.runner(fit.path))


def test_a_kept_oscillator_is_reported_and_not_repaired(tmp_path):
    # The Brusselator rests at x = a, y = b/a, which is unstable for b > 1 + a².
    reactions = {"R1": "S => x", "R2": "2 x + y => 3 x", "R3": "x => y", "R4": "x => P"}
    species = {name: {"c": 1.0, "fixed": name in "SP"} for name in "SxyP"}
    laws = {"R1": "a * S", "R2": "k * x^2 * y", "R3": "b * x", "R4": "d * x"}
    constants = {"a": 1.0, "b": 3.0, "k": 1.0, "d": 1.0}
    document = models.build(reactions, species, laws=laws, parameters=constants)
    fit = sbmlparam.convert(document, tmp_path / "out.xml")
    simulator = models.runner(fit.path)
    assert {name: simulator[name] for name in constants} == approx(constants)
    assert (simulator["[x]"], simulator["[y]"]) == approx((1, 3))
    assert "unstable" in fit.summary


@pytest.mark.parametrize("quantity", ["concentration", "flux"])
def test_relative_data_recover_their_factor(quantity, tmp_path):
    about = ("R2", None) if quantity == "flux" else (None, "A")
    levels = {"a": 0.2, "b": 0.5, "c": 0.35}
    absolute = table(*[(quantity, *about, c, levels[c], 1.1) for c in "ab"])
    relative = table(*[(quantity, *about, c, 4e4 * x, 1.1) for c, x in levels.items()])
    fit = sbmlparam.fit(
        models.build(), [absolute, relative.assign(scale="peak")], tmp_path / "o.xml"
    )
    found = fit.estimates.set_index(["id", "condition"])
    assert found.value["scale_peak", ""] == approx(4e4, rel=0.05)
    assert math.log(found.gsd["scale_peak", ""]) == approx(0.1, rel=0.2)
    assert found.value["".join(filter(None, about)), "c"] == approx(0.35, rel=0.05)


def test_proteins_map_through_complexes_isoenzymes_and_shared_enzymes():
    model = models.cobra_model(
        {
            "EX_s_e": ("s_e <=>", -10, 1000),
            "UPT": ("s_e --> s_c", 0, 1000),
            "ISO": ("s_c --> a_c", 0, 1000),
            "ONE": ("a_c --> b_c", 0, 1000),
            "TWO": ("b_c --> 3 c_c", 0, 1000),
            "PART": ("c_c --> d_c", 0, 1000),
            "REST": ("3 d_c --> p_c", 0, 1000),
            "IDLE": ("s_c --> q_c", 0, 1000),
            "BIOMASS": ("15 p_c -->", 0, 1000),
        }
    )
    rules = {"UPT": "u1 and u2", "ISO": "i1 or (i2 and i3) or unmeasured", "IDLE": "idle"}
    rules |= {"ONE": "both", "TWO": "both", "PART": "x and y", "REST": "x"}
    for name, rule in rules.items():
        model.reactions.get_by_id(name).gene_reaction_rule = rule
    proteins = {"u1": 5, "u2": 2, "i1": 1, "i2": 3, "i3": 4, "both": 6, "x": 8, "y": 9, "idle": 1}
    data = pd.DataFrame({"gene": list(proteins), "value": list(proteins.values())})
    inputs = inputs_of(model, [data.assign(quantity="protein", unit="uM", condition="a")])
    problem, found = inputs.problem(), {}
    z = np.random.default_rng(0).normal(size=problem.size)
    level = {v.id: math.exp(x) for v, x in zip(inputs.laws.state, z[inputs.laws.size(0) :])}
    for row, residual in zip(*[np.ravel(x) for x in problem.residuals(z[None])]):
        used = math.exp(row.target + residual) * level["activity"]
        found[row.sources[0].gene[2:], len(row.sources)] = 1000 * math.exp(row.target), used
    assert found == {
        ("u1", 2): approx((2, level["E_UPT"])),
        ("i1", 3): approx((4, level["E_ISO"])),
        ("both", 1): approx((6, level["E_ONE"] + level["E_TWO"])),
        # PART carries three times the flux of REST.
        ("x", 2): approx((6, level["E_PART"])),
        ("x", 1): approx((2, level["E_REST"])),
    }
    assert len(inputs.observations.unused) == 1
