"""Control analysis against its theorems, closed forms, COPASI and finite differences."""

import shutil

import libsbml
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import sbmlparam
from sbmlparam import InputError, JobError
from sbmlparam.analysis.control import Analysis, leading_control
from sbmlparam.steady.active import confirm
from tests import models
from tests.benchmarks.control import copasi_control, load_in_copasi
from tests.support import command, shared

SPECIES = models.ENDS | {"A": {"c": 1.0}, "B": {"c": 1.0}}


def matrix(table, coefficient, column="value"):
    rows = table[table.coefficient == coefficient]
    return rows.pivot(index="target", columns="source", values=column)


def linear_chain(forward, backward):
    steps = zip(models.CHAIN, ("X", "A", "B"), ("A", "B", "Y"), forward, backward)
    laws = {r: (f"kf * {s} - kb * {p}", {"kf": f, "kb": b}) for r, s, p, f, b in steps}
    return models.build(species=SPECIES, laws=laws)


@pytest.fixture(scope="module")
def table(core):
    return sbmlparam.control(core, draws=0)


@pytest.mark.parametrize("seed", range(4))
def test_a_linear_chain_has_its_closed_form(seed):
    forward, backward = np.exp(np.random.default_rng(seed).normal(size=(2, 3)))
    found = sbmlparam.control(linear_chain(forward, backward), flux="R1")
    resistance = np.cumprod([1, *(backward / forward)[:2]]) / forward
    expected = resistance / resistance.sum()
    assert matrix(found, "flux_control").to_numpy() == approx(np.tile(expected, (3, 1)), abs=1e-8)
    ranks = matrix(found, "flux_control", "rank").loc["R1"]
    assert ranks.idxmin() == f"R{expected.argmax() + 1}"
    response = matrix(found, "flux_response").loc["R1"]
    assert response["R2_kf"] + response["R2_kb"] == approx(expected[1])
    assert response["X"] == approx(1 / (1 - 0.1 / 5 * np.prod(backward / forward)))


def test_summation_theorems(table):
    assert len(matrix(table, "flux_control")) > 40
    assert matrix(table, "flux_control").sum(axis=1).to_numpy() == approx(1, abs=1e-5)
    assert matrix(table, "concentration_control").sum(axis=1).to_numpy() == approx(0, abs=1e-5)


def test_connectivity_theorems_hold_within_the_moieties(core, table):
    flux, concentration = matrix(table, "flux_control"), matrix(table, "concentration_control")
    reactions, species = flux.index, concentration.index
    elasticity = matrix(table, "elasticity").reindex(index=reactions, columns=species).fillna(0)
    runner = models.runner(core.path)
    full = runner.getFullStoichiometryMatrix()
    stoichiometry = pd.DataFrame(np.array(full), full.rownames, full.colnames)
    # Each reaction moves the logarithms in a direction that keeps all totals.
    moves = stoichiometry.loc[species, reactions].div([runner[name] for name in species], axis=0)
    moves /= moves.abs().max()
    assert (flux[reactions] @ elasticity @ moves).to_numpy() == approx(0, abs=1e-5)
    back = concentration[reactions] @ elasticity @ moves
    assert back.to_numpy() == approx(-moves.to_numpy(), abs=1e-5)


@pytest.mark.parametrize("name", ["threonine", "textbook"])
def test_copasi_finds_the_same_coefficients(name, tmp_path):
    fit = sbmlparam.fit(name, output=tmp_path / "fit.xml", prune=True)
    found = sbmlparam.control(fit, draws=0)
    load_in_copasi(fit.path)
    for coefficient, theirs in copasi_control().items():
        ours = matrix(found, coefficient)
        ours = ours.reindex(columns=ours.columns.intersection(theirs.columns)).fillna(0)
        assert ours.size >= 20
        expected = theirs.loc[ours.index, ours.columns].to_numpy()
        assert ours.to_numpy() == approx(expected, rel=2e-3, abs=2e-3), coefficient


@pytest.mark.parametrize(
    ("source", "moves"),
    [
        ("E_AK", {"E_AK": 1}),
        ("KI_HDH_thr", {"KI_HDH_thr": 1}),
        ("asp", {"[asp]": 1}),
        ("kcat_ASD", {"kcat_ASD": 1, "kcatr_ASD": 1}),
        ("KM_AK_asp", {"KM_AK_asp": 1, "kcatr_AK": -1}),
        ("KM_AK_adp", {"KM_AK_adp": 1, "kcatr_AK": 1}),
        ("Keq_AK", {"kcatr_AK": -1}),
    ],
)
def test_responses_equal_finite_differences_at_a_fixed_keq(threonine, source, moves):
    found = sbmlparam.control(threonine, draws=0, all_responses=True)
    sides = []
    for step in (1e-3, -1e-3):
        runner = models.runner(threonine.path)
        for name, power in moves.items():
            runner[name] *= np.exp(power * step)
        runner.integrator.relative_tolerance = 1e-11
        runner.simulate(0, 1e6, 2)
        sides.append(np.log([runner["HK"], runner["[hs]"]]))
    ours = (
        matrix(found, "flux_response").loc["HK"],
        matrix(found, "concentration_response").loc["hs"],
    )
    assert [row[source] for row in ours] == approx((sides[0] - sides[1]) / 2e-3, rel=1e-4)


def test_intervals_are_those_of_the_draws_own_files(threonine):
    found = sbmlparam.control(threonine, draws=12, seed=3, workers=1)
    model, values = threonine.kinetic_model(), []
    for z in threonine.valid_draws(12, 3):
        threonine.move(model, z, 0)
        values.append(matrix(sbmlparam.control(model.document), "flux_control").loc["TSY"])
    values = pd.DataFrame(values)
    for column, expected in (
        ("lower", values.min()),
        ("upper", values.max()),
        ("sd", values.std()),
    ):
        assert dict(matrix(found, "flux_control", column).loc["TSY"]) == approx(
            dict(expected), 1e-4
        )
    leads = matrix(found, "flux_control", "leads").loc["TSY"]
    assert leads["AK"] == approx((values.idxmax(axis=1) == "AK").mean())


def test_failed_draws_are_counted(threonine, monkeypatch):
    original = Analysis.__call__
    monkeypatch.setattr(Analysis, "__call__", lambda self, k: original(self, k) if k % 4 else None)
    result = command("control", threonine.path, "--draws", 8, "--workers", 1)
    assert "8 draws, of which 25.0% failed" in result.stdout


def test_local_parameters_respond_like_global_ones(threonine, tmp_path, monkeypatch):
    monkeypatch.setattr("sbmlparam.output.sbml.ALL_GLOBAL", 0)
    local = sbmlparam.fit("threonine", output=tmp_path / "local.xml")
    assert models.read(local.path).getModel().getParameter("KM_AK_asp") is None
    ours, expected = (
        matrix(sbmlparam.control(fit, draws=0), "flux_response") for fit in (local, threonine)
    )
    pd.testing.assert_frame_equal(ours, expected, atol=1e-7)


def test_every_condition_of_a_maud_fit(tmp_path):
    fit = sbmlparam.fit(shared("maud/linear/input"), output=tmp_path / "linear.xml")
    values = []
    for name in fit.conditions:
        state = sbmlparam.steady_state(fit, condition=name).set_index("id")
        expected = fit.estimates[fit.estimates.condition == name].set_index("id").value
        assert dict(state.value) == approx(dict(expected[state.index]))
        assert not state.unit.any()
        values.append(matrix(sbmlparam.control(fit, condition=name, draws=0), "flux_control"))
        assert values[-1].sum(axis=1).to_numpy() == approx(1)
    assert not np.allclose(values[0], values[1], atol=1e-3)


def test_leading_control_is_for_growth_and_glucose(core, table):
    leading = leading_control(*confirm(core.source().document, core.inputs.network).result())
    assert list(leading.target.unique()) == ["R_Biomass_Ecoli_core", "R_EX_glc__D_e"]
    top = table[(table.coefficient == "flux_control") & (table["rank"] <= 15)]
    both = leading.merge(top, left_on=["target", "reaction"], right_on=["target", "source"])
    assert len(both) == 30 and list(both.value_x) == approx(list(both.value_y), abs=1e-6)


def test_what_has_no_control_coefficients_is_refused(core, threonine):
    with pytest.raises(JobError, match="R_FRD7 carries no flux"):
        sbmlparam.control(core, flux="FRD7", draws=0)
    with pytest.raises(JobError, match="asp is fixed"):
        sbmlparam.control(threonine, species="asp", draws=0)
    with pytest.raises(InputError, match="no reaction AKK"):
        sbmlparam.control(threonine, flux="AKK")
    with pytest.raises(JobError, match="equilibrium"):
        sbmlparam.control(linear_chain([1, 1, 1], [50, 1, 1]))
    loose = models.build(species=SPECIES, laws={"R1": "X", "R2": "X", "R3": "5 * B"})
    with pytest.raises(JobError, match="singular"):
        sbmlparam.control(loose)


def test_the_command_ranks_and_writes(threonine, tmp_path):
    result = command("control", threonine.path, "--flux", "HK", "-o", tmp_path / "c.csv")
    lines = result.stdout.splitlines()
    assert lines[0] == "Control over the flux of HK:" and lines[2].split()[0] == "AK"
    written = pd.read_csv(tmp_path / "c.csv")
    assert written.coefficient.nunique() == 4 and (written.lower < written.upper).all()
    assert command("control", threonine.path, "-o", threonine.path).exit_code == 2


def test_an_edited_file_does_not_get_the_old_intervals(threonine, tmp_path):
    shutil.copytree(threonine.path.parent, tmp_path, dirs_exist_ok=True)
    path, document = tmp_path / threonine.path.name, models.read(threonine.path)
    enzyme = document.getModel().getParameter("E_ASD")
    enzyme.setValue(enzyme.getValue() / 50)
    libsbml.writeSBMLToFile(document, str(path))
    refused = command("control", path)
    assert refused.exit_code == 2 and "--draws 0" in refused.stderr
    assert command("control", path, "--draws", 0).stdout.splitlines()[2].split()[0] == "ASD"
