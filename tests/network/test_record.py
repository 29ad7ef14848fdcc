"""Fitting a fitted file: its data come along, and edits are honoured or refused."""

import shutil

import cobra
import libsbml
import pandas as pd
import pytest
from pytest import approx

import sbmlparam
from sbmlparam import InputError
from sbmlparam.network.record import set_annotation
from sbmlparam.output import sbml
from tests import models
from tests.support import THREONINE, command


def numbers(fit):
    return fit.estimates.set_index(["id", "condition"])[["value", "sd"]].sort_index()


def test_a_refit_keeps_earlier_data_and_counts_none_twice(threonine, tmp_path):
    data, path = pd.read_csv(THREONINE / "data.csv"), tmp_path / "fit.xml"
    sbmlparam.fit(THREONINE / "threonine.xml", data[:30], path)
    both = sbmlparam.fit(path, data[20:], in_place=True)
    pd.testing.assert_frame_equal(numbers(both), numbers(threonine), rtol=1e-3)
    text = path.read_text()
    assert sbmlparam.fit(path, in_place=True).path.read_text() == text
    again = sbmlparam.fit(path, THREONINE / "data.csv", in_place=True)
    pd.testing.assert_frame_equal(numbers(again), numbers(both), rtol=1e-6)
    fresh = sbmlparam.fit(path, in_place=True, fresh=True)
    bare = sbmlparam.convert("threonine", tmp_path / "bare.xml")
    pd.testing.assert_frame_equal(numbers(fresh), numbers(bare), rtol=1e-6)


def test_the_sbml_alone_describes_the_fit(threonine, tmp_path):
    alone = shutil.copy(threonine.path, tmp_path / "alone.xml")
    assert sbmlparam.fit(alone, in_place=True).path.read_text() == threonine.path.read_text()


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    path = tmp_path_factory.mktemp("record") / "cell.xml"
    return sbmlparam.convert(models.cobra_model(), path, roles={"q_c": "fixed"}).path


def edited(path, edit, folder):
    document = models.read(path)
    edit(document.getModel())
    return models.save(document, folder / "edited.xml")


def rewrite(model, old, new):
    law = model.getReaction("R_CAT").getKineticLaw()
    formula = libsbml.formulaToL3String(law.getMath())
    assert old in formula
    law.setMath(libsbml.parseL3Formula(formula.replace(old, new, 1)))


def shadow(model):
    local = model.getReaction("R_CAT").getKineticLaw().createLocalParameter()
    local.setId("kcat_CAT")
    local.setValue(3.0)


def assign(kind, target, formula):
    return lambda model: models.add_formula(model.getSBMLDocument(), kind, target, formula)


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (lambda m: m.getParameter("kcat_CAT").setValue(3.0), "kcat_CAT"),
        (lambda m: m.getParameter("E_IDLE").setValue(1e-12), "E_IDLE"),
        (lambda m: m.getSpecies("M_s_c").setInitialConcentration(3.0), "M_s_c"),
        (lambda m: m.getSpecies("M_s_c").setInitialAmount(3.0), "M_s_c"),
        (lambda m: m.getSpecies("M_q_c").setBoundaryCondition(False), "M_q_c is fixed"),
        (lambda m: rewrite(m, "E_CAT", "2 * E_CAT"), "rate law of R_CAT"),
        (lambda m: rewrite(m, "(kcat_CAT *", "kcat_CAT * ("), "rate law of R_CAT"),
        (lambda m: m.getReaction("R_CAT").unsetKineticLaw(), "rate law of R_CAT"),
        (shadow, "local R_CAT/kcat_CAT"),
        (assign("InitialAssignment", "M_s_c", "3"), "assignment to M_s_c"),
        (assign("AssignmentRule", "E_CAT", "3"), "assignment to E_CAT"),
        (lambda m: m.getUnitDefinition("sbmlparam_mmol").getUnit(0).setScale(-6), "units"),
    ],
)
def test_edits_that_a_fit_would_undo_are_refused(edit, named, converted, tmp_path):
    path = edited(converted, edit, tmp_path)
    before = path.read_bytes()
    result = command("fit", path, "--in-place")
    assert (result.exit_code, path.read_bytes()) == (2, before)
    assert named in result.stderr
    assert not models.network_of(path, replace_laws=True).keeps_laws


def test_an_edited_local_parameter_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sbml, "ALL_GLOBAL", 0)
    path = sbmlparam.convert(models.build(), tmp_path / "local.xml").path
    edit = lambda m: m.getReaction("R2").getKineticLaw().getParameter(0).setValue(3.0)  # noqa: E731
    with pytest.raises(InputError, match="R2/kcat_R2"):
        models.network_of(edited(path, edit, tmp_path))


def test_edits_to_the_network_are_honoured(converted, tmp_path):
    def edit(model):
        model.getReaction("R_BIOMASS").getReactant(0).setStoichiometry(20)
        model.getReaction("R_CAT").setName("renamed")
        model.getCompartment("e").setSize(4.0)
        added = model.removeReaction("R_IDLE")
        model.removeReaction("R_DM_q_c")
        model.removeSpecies("M_q_c")
        set_annotation(added, None)
        added.unsetKineticLaw()
        added.setId("R_NEW")
        added.getProduct(0).setSpecies("M_w_c")
        model.addReaction(added)

    fit = sbmlparam.fit(edited(converted, edit, tmp_path), in_place=True)
    assert models.estimate(fit, "growth_rate") == approx(0.5, rel=0.05)
    text = fit.path.read_text()
    assert "kcat_NEW" in text and "renamed" in text and "kcat_IDLE" not in text
    assert models.runner(fit.path)["e"] == 4.0
    assert models.complaints(fit.path) == []


def test_a_law_without_our_annotation_is_the_users(tmp_path):
    def edit(model):
        reaction = model.getReaction("R2")
        set_annotation(reaction, None)
        models.set_law(model.getSBMLDocument(), "R2", "cell * E_R2 * kcat_R2 * A / KM_R2_A")

    path = sbmlparam.convert(models.build(), tmp_path / "chain.xml").path
    fit = sbmlparam.fit(edited(path, edit, tmp_path), in_place=True)
    s = models.runner(fit.path)
    assert s["R2"] == approx(s["E_R2"] * s["kcat_R2"] * s["[A]"] / s["KM_R2_A"])
    assert models.is_steady(s)
    assert models.complaints(fit.path) == []


def test_a_file_that_libsbml_saved_again_is_unchanged(converted, tmp_path):
    path = edited(converted, lambda model: None, tmp_path)
    assert sbmlparam.fit(path, in_place=True).path.read_text() == converted.read_text()


def test_a_file_that_cobrapy_saved_again_is_a_plain_model(converted, tmp_path):
    model = cobra.io.read_sbml_model(str(converted))
    model.reactions.EX_s_e.lower_bound = -5
    fit = sbmlparam.convert(model, tmp_path / "again.xml")
    assert models.estimate(fit, "growth_rate") == approx(1 / 3, rel=0.05)


def test_a_file_that_copasi_saved_again_is_refused_until_its_laws_are_replaced(threonine, tmp_path):
    basico, path = pytest.importorskip("basico"), tmp_path / "copasi.xml"
    basico.load_model(str(threonine.path))
    basico.save_model(str(path), type="sbml", sbml_level=3, sbml_version=1)
    with pytest.raises(InputError, match="another program.*--replace-laws"):
        sbmlparam.fit(path, in_place=True)
    fit = sbmlparam.fit(path, in_place=True, replace_laws=True)
    pd.testing.assert_frame_equal(numbers(fit), numbers(threonine), rtol=1e-3)
    assert models.complaints(path) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("annotation:1", "annotation:2", "newer sbmlparam"),
        ("{&quot;settings", "[&quot;settings", "damaged"),
        ("&quot;pruned&quot;:[]", "&quot;pruned&quot;:3", "damaged"),
    ],
)
def test_an_annotation_that_cannot_be_read(old, new, message, converted, tmp_path):
    (tmp_path / "bad.xml").write_text(converted.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        models.network_of(tmp_path / "bad.xml")
