"""What a written file holds, and that nothing of the input is lost."""

import gzip
import re

import cobra
import libsbml
import pytest
from pytest import approx

import sbmlparam
from sbmlparam import JobError
from sbmlparam.inputs import read_inputs
from sbmlparam.network.record import NAMESPACE, law_parameters
from sbmlparam.network.sources import open_model
from sbmlparam.output import sbml
from tests import models
from tests.models import cobra_model, complaints
from tests.support import command, shared

ODD = "<b>&\"'</b> ]]> =1+1 ü"
NOTE = '<p xmlns="http://www.w3.org/1999/xhtml">from a  &lt;paper&gt;</p>'
FOREIGN = '<lab:law xmlns:lab="urn:lab" by="me">kept &amp; safe</lab:law>'


def optimum(path):
    return cobra.io.read_sbml_model(str(path)).slim_optimize()


def as_cobrapy_sees(model):
    """Everything but the parameters and laws, which cobrapy does not keep."""
    groups = {g.id: sorted(member.id for member in g.members) for g in model.groups}
    return cobra.io.model_to_dict(model, sort=True), groups


@pytest.mark.parametrize("name", ["threonine", "core"])
def test_the_file_is_valid_with_consistent_units(name, request):
    assert complaints(request.getfixturevalue(name).path) == []


def test_every_reaction_has_a_law_that_describes_itself(core):
    document = models.read(core.path)
    model = document.getModel()
    for reaction in model.getListOfReactions():
        assert reaction.getKineticLaw().isSetSBOTerm()
        for name in law_parameters(reaction):
            assert model.getParameter(name).isSetUnits()
            assert model.getParameter(name).isSetSBOTerm()
    annotation = model.getReaction("R_PGI").getAnnotationString()
    assert NAMESPACE in annotation
    spread = re.search(r'id="KM_PGI_g6p_c" role="km" species="M_g6p_c" sd="(.*?)"', annotation)
    assert float(spread[1]) == approx(core.estimates.set_index("id").sd["KM_PGI_g6p_c"], rel=1e-3)
    assert model.getParameter("KM_PGI_g6p_c").getValue() == approx(
        models.estimate(core, "KM_PGI_g6p_c")
    )


def test_cobrapy_sees_textbook_unchanged(core):
    written, given = cobra.io.read_sbml_model(str(core.path)), cobra.io.load_model("textbook")
    assert as_cobrapy_sees(written) == as_cobrapy_sees(given)
    assert written.slim_optimize() == approx(0.873922, rel=1e-5)


def annotated(path):
    model = cobra_model()
    model.name = model.reactions.CAT.name = model.metabolites.p_c.name = ODD
    model.reactions.CAT.gene_reaction_rule = "(g1 and g2) or g3"
    model.reactions.CAT.annotation = {"ec-code": "1.1.1.1", "sbo": "SBO:0000176"}
    model.metabolites.p_c.annotation = {"lab": "p"}
    model.add_groups([cobra.core.Group("paths", ODD, [model.reactions.CAT, model.reactions.IDLE])])
    document = open_model(model).document
    top = document.getModel()
    for element in (top, top.getReaction("R_CAT"), top.getSpecies("M_p_c")):
        assert element.setNotes(NOTE) == element.appendAnnotation(FOREIGN) == 0
    return models.save(document, path)


def test_ids_notes_annotations_groups_and_fbc_survive_two_runs(tmp_path):
    given = annotated(tmp_path / "in.xml")
    before = as_cobrapy_sees(cobra.io.read_sbml_model(str(given)))
    for _ in range(2):
        sbmlparam.convert(given, in_place=True)
        assert as_cobrapy_sees(cobra.io.read_sbml_model(str(given))) == before
        text = given.read_text()
        assert (text.count(FOREIGN), text.count("from a  &lt;paper&gt;")) == (3, 3)
        assert text.count("<sbmlparam:fit") == 1
        assert complaints(given) == []
    document = models.read(given)
    assert document.getModel().getReaction("R_CAT").getName() == ODD


def test_rdf_without_a_metaid_does_not_cost_us_our_annotation(tmp_path):
    text = annotated(tmp_path / "in.xml").read_text().replace('metaid="meta_R_CAT"', "")
    (tmp_path / "in.xml").write_text(text)
    fit = sbmlparam.convert(tmp_path / "in.xml", in_place=True)
    assert fit.path.read_text().count("<sbmlparam:law") == 8
    assert "1.1.1.1" in fit.path.read_text()


@pytest.mark.parametrize("ending", ["json", "yml", "mat", "json.gz"])
def test_cobrapys_formats_with_odd_ids(ending, tmp_path):
    model = cobra_model()
    model.reactions.CAT.id, model.metabolites.p_c.id = "=2-CAT(x)", "p-α[c]"
    model.repair()
    path = tmp_path / f"cell.{ending}"
    kind = {"yml": "yaml", "mat": "matlab"}.get(ending, "json")
    getattr(cobra.io, f"save_{kind}_model")(model, str(path))
    if ending.endswith("gz"):
        path.write_bytes(gzip.compress(path.read_bytes()))
    fit = sbmlparam.convert(path, tmp_path / "out.xml")
    assert optimum(fit.path) == approx(2 / 3)
    assert complaints(fit.path) == []
    assert "=2-CAT(x)" in set(fit.estimates.reaction)
    assert "p-α[c]" in set(sbmlparam.convert(fit.path, in_place=True).estimates.species)
    assert command("convert", path, "--in-place").exit_code == 2


def fbc_version_1():
    document = open_model(cobra_model()).document
    options = libsbml.ConversionProperties()
    options.addOption("convert fbc v2 to fbc v1", True)
    assert document.convert(options) == 0
    # Only the attribute `reversible` now keeps this one from supplying q.
    bounds = document.getModel().getPlugin("fbc").getListOfFluxBounds()
    for k in reversed(range(bounds.size())):
        if bounds[k].getReaction() == "R_IDLE":
            bounds.remove(k)
    return document


@pytest.mark.parametrize("make", [models.old_cobra, fbc_version_1])
@pytest.mark.parametrize("all_global", [2000, 0])
def test_older_cobra_files_keep_their_bounds(make, all_global, tmp_path, monkeypatch):
    monkeypatch.setattr(sbml, "ALL_GLOBAL", all_global)
    path, texts = models.save(make(), tmp_path / "old.xml"), []
    bounds = {r.id: r.bounds for r in cobra.io.read_sbml_model(str(path)).reactions}
    for _ in range(3):
        fit = sbmlparam.convert(path, in_place=True)
        texts.append(path.read_text())
    assert texts[1] == texts[2]
    written = cobra.io.read_sbml_model(str(path))
    assert {r.id: r.bounds for r in written.reactions} == bounds
    assert written.slim_optimize() == approx(2 / 3)
    assert models.estimate(fit, "growth_rate") == approx(2 / 3, rel=0.05)
    assert complaints(path, units=False) == []
    assert models.is_steady(models.runner(path))


def test_a_gzipped_file_stays_gzipped_in_place(tmp_path):
    path = tmp_path / "cell.xml.gz"
    path.write_bytes(gzip.compress(annotated(tmp_path / "plain.xml").read_bytes()))
    assert command("convert", path, "--in-place").exit_code == 0
    assert b"kineticLaw" in gzip.decompress(path.read_bytes())
    assert optimum(path) == approx(2 / 3)
    assert sbmlparam.load(path).covariance(["kcat_CAT"]).iloc[0, 0] > 0


def test_a_large_model_has_local_constants_and_the_same_rates(tmp_path, monkeypatch):
    small = sbmlparam.convert(cobra_model(), tmp_path / "small.xml")
    monkeypatch.setattr(sbml, "ALL_GLOBAL", 0)
    large = sbmlparam.convert(cobra_model(), tmp_path / "large.xml")
    simulator = models.runner(large.path)
    assert models.rates(simulator) == approx(models.rates(models.runner(small.path)))
    assert "E_CAT" in simulator.model.getGlobalParameterIds()
    assert "kcat_CAT" not in simulator.model.getGlobalParameterIds()
    assert complaints(large.path) == []


def test_a_model_without_objective_is_still_valid(tmp_path):
    fit = sbmlparam.convert(cobra_model(objective=None), tmp_path / "out.xml")
    assert complaints(fit.path) == []


@pytest.mark.parametrize(
    ("closed", "forced", "culprit"),
    [("OUT", None, "w_c"), ("EX_s_e", None, "BIOMASS"), ("DM_q_c", "IDLE", "IDLE.*q_c")],
)
def test_a_model_that_cannot_carry_flux_names_the_culprits(closed, forced, culprit, tmp_path):
    model = cobra_model()
    model.reactions.get_by_id(closed).bounds = 0, 0
    if forced:
        model.reactions.get_by_id(forced).lower_bound = 1
    with pytest.raises(JobError, match=culprit):
        sbmlparam.convert(model, tmp_path / "out.xml")
    assert not list(tmp_path.iterdir())


def test_a_curated_models_annotations_survive_new_laws():
    def described(document):
        ours = r"(?s)<sbmlparam:law.*</sbmlparam:law>|\s"
        model = document.getModel()
        return [
            (e.getId(), e.getNotesString(), re.sub(ours, "", e.getAnnotationString()))
            for e in (model, *model.getListOfSpecies(), *model.getListOfReactions())
            if e.getNumCVTerms()
        ]

    path = shared("sbtab/teusink.xml")
    inputs = read_inputs(open_model(path), changes={"equilibrator": False}, replace_laws=True)
    written = sbml.KineticModel(inputs.source.document, inputs.laws, inputs.record())
    again = libsbml.readSBMLFromString(libsbml.writeSBMLToString(written.document))
    assert described(again) == described(models.read(path)) != []
