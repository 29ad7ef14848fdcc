import cobra
from pytest import approx

import sbmlparam
from sbmlparam.network.sources import open_model
from tests import models


def test_pruned_textbook_has_the_same_rates_and_optimum(core, tmp_path):
    fit = sbmlparam.convert("textbook", tmp_path / "pruned.xml", prune=True)
    whole, pruned = (models.rates(models.runner(f.path)) for f in (core, fit))
    assert pruned == approx({name: whole[name] for name in pruned}, rel=1e-4)
    assert {name for name, rate in whole.items() if rate} <= pruned.keys() < whole.keys()
    assert models.complaints(fit.path) == []
    assert cobra.io.read_sbml_model(str(fit.path)).slim_optimize() == approx(0.873922, rel=1e-5)
    assert "kcat_FRD7" not in fit.path.read_text()
    assert "kcat_FRD7" in set(sbmlparam.load(fit.path).estimates.id)


def test_groups_overrides_and_rules_follow_what_is_left(tmp_path):
    model = models.cobra_model()
    model.add_groups([cobra.core.Group("g", members=[model.reactions.CAT, model.reactions.IDLE])])
    path, roles = tmp_path / "out.xml", {"DM_q_c": "drain", "q_c": "metabolite"}
    sbmlparam.convert(model, path, prune=True, roles=roles)
    sbmlparam.convert(path, in_place=True)
    written = cobra.io.read_sbml_model(str(path))
    assert [member.id for member in written.groups.g.members] == ["CAT"]
    assert "q_c" not in written.metabolites
    assert written.slim_optimize() == approx(2 / 3)
    assert models.complaints(path) == []

    document = open_model(model).document
    watched = document.getModel().createParameter()
    watched.setId("watched")
    watched.setConstant(False)
    models.add_formula(document, "AssignmentRule", "watched", "2 * M_q_c")
    sbmlparam.convert(document, path, prune=True)
    assert models.complaints(path, units=False) == []
    assert "R_DM_q_c" not in models.rates(models.runner(path))


def test_an_old_cobra_file_can_be_pruned(tmp_path):
    fit = sbmlparam.convert(models.old_cobra(), tmp_path / "out.xml", prune=True)
    written = cobra.io.read_sbml_model(str(fit.path))
    assert "IDLE" not in written.reactions
    assert written.slim_optimize() == approx(2 / 3)
