import gzip
import json
import struct
import zlib

import cobra
import libsbml
import pytest

from sbmlparam import InputError, JobError
from sbmlparam.network import limits, sources
from sbmlparam.network.sources import open_model
from tests import models
from tests.models import build, cobra_model, network_of

TEXT = libsbml.writeSBMLToString(build(species=models.ENDS | {"A": {"name": "Äpfelsäure µ"}}))
MATHML = '<kineticLaw><math xmlns="http://www.w3.org/1998/Math/MathML">{}</math></kineticLaw>'
MAT_HEADER = b"MATLAB 5.0".ljust(124) + b"\0\1IM"


def file(folder, content, name="model.xml"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def in_reaction(xml):
    return TEXT.replace("</reaction>", f"{xml}</reaction>", 1)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.partition("\n")[2].encode(),
        TEXT.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        TEXT.replace("UTF-8", "windows-1252").encode("cp1252"),
        TEXT.replace("UTF-8", "UTF-16").encode("utf-16"),
        gzip.compress(TEXT.encode()),
    ],
    ids=["bom", "crlf", "undeclared", "latin-1", "windows", "utf-16", "gzip"],
)
def test_encodings(content, tmp_path):
    assert network_of(file(tmp_path, content)).species[1].name == "Äpfelsäure µ"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1"),
        ("quantity,value\n", "not readable as XML"),
        ("<html/>", "not an SBML model"),
        (TEXT[:900], "line"),
        (TEXT.encode("latin-1"), r"line \d+"),
        (TEXT.replace("UTF-8", "klingon"), "klingon"),
        (gzip.compress(TEXT.encode())[:200], "ended before"),
        (TEXT.replace('stoichiometry="1"', 'stoichiometry="1,5"'), "stoichiometry"),
        (TEXT.replace('Concentration="5"', 'Concentration="5 mM"'), "initialConcentration"),
        (in_reaction(MATHML.format("<apply><nothing/><ci>A</ci></apply>")), "nothing"),
        (TEXT.replace("listOfProducts", "listOfProduct"), "listOfProduct"),
        (TEXT.replace("stoichiometry", "stoichometry"), "stoichometry"),
        (TEXT.replace("<speciesReference", "<reference"), "line"),
    ],
    ids=range(13),
)
def test_broken_files_are_refused(content, message, tmp_path):
    with pytest.raises(InputError, match=f"model.xml.*{message}"):
        open_model(file(tmp_path, content))


@pytest.mark.parametrize(
    "doctype", ['[<!ENTITY x SYSTEM "{}">]', 'SYSTEM "{}"', '[<!ENTITY x "inner">]']
)
def test_entities_are_never_resolved(doctype, tmp_path):
    private = file(tmp_path, "private words", "private.txt")
    head, _, body = TEXT.partition("\n")
    body = body.replace("</listOfReactions>", "&x;</listOfReactions>")
    path = file(tmp_path, f"{head}<!DOCTYPE sbml {doctype.format(private.as_uri())}>{body}")
    with pytest.raises(InputError, match="DOCTYPE") as caught:
        open_model(path)
    assert "private words" not in str(caught.value)


@pytest.mark.parametrize(
    "xml",
    [
        "<annotation>" + "<a>" * 100_000 + "</a>" * 100_000 + "</annotation>",
        MATHML.format("<apply><minus/>" * 5000 + "<ci>A</ci>" + "</apply>" * 5000),
        MATHML.format("<apply><plus/>" + "<ci>A</ci>" * 200_000 + "</apply>"),
        '<notes><p xmlns="http://www.w3.org/1999/xhtml">GENE_ASSOCIATION: '
        + ("(" * 5000 + "a" + ")" * 5000 + "</p></notes>"),
    ],
    ids=["annotation", "deep formula", "long formula", "gene rule"],
)
def test_nesting_is_limited(xml, tmp_path):
    with pytest.raises(InputError, match="than the limit"):
        network_of(file(tmp_path, in_reaction(xml)))


def test_what_is_just_within_the_limits_is_read(tmp_path):
    terms = "<apply><plus/>" + "<ci>A</ci>" * (limits.FORMULA_ELEMENTS - 5) + "</apply>"
    rule = "(a and " * limits.NESTING + "b" + ")" * limits.NESTING
    note = f'<notes><p xmlns="http://www.w3.org/1999/xhtml">GENE_ASSOCIATION: {rule}</p></notes>'
    network = network_of(file(tmp_path, in_reaction(note + MATHML.format(terms))))
    assert network.reactions[0].law == "kept"
    assert set(network.genes) == {"a", "b"}


@pytest.mark.parametrize("name", ["m.xml", "m.json", "m.yml", "m.mat"])
def test_sizes_are_limited(name, tmp_path, monkeypatch):
    with open(tmp_path / name, "wb") as sparse:
        sparse.truncate(limits.SBML_SIZE * 10**6 + 1)
    with pytest.raises(InputError, match="file is larger than the limit"):
        open_model(tmp_path / name)
    monkeypatch.setattr(sources, "SBML_SIZE", 1)
    monkeypatch.setattr(sources, "COBRA_SIZE", 1)
    with pytest.raises(InputError, match="unpacked, it is larger than the limit of 1 MB"):
        open_model(file(tmp_path, gzip.compress(bytes(2 * 10**6)), f"{name}.gz"))


def test_cobrapys_formats_cannot_balloon_or_nest(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "COBRA_SIZE", 1)
    aliases = "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(60))
    packed = zlib.compress(bytes(2 * 10**6))
    arrays = b"".join(struct.pack("<II", 14, 8 * k) for k in reversed(range(5000)))
    tree = cobra.io.model_to_dict(cobra_model())
    tree["reactions"][0]["gene_reaction_rule"] = "(a and (b or " * 300 + "c" + "))" * 300
    for name, content, message in (
        ("m.yml", f"a0: &a0 [x]\n{aliases}", "larger than the limit"),
        ("m.yml", "[" * 600 + "]" * 600, "nested"),
        ("m.json", "[" * 100_000 + "]" * 100_000, "nested"),
        ("m.json", json.dumps(tree), "nested"),
        ("m.json", "{}", "cobrapy cannot read"),
        ("m.mat", MAT_HEADER + struct.pack("<II", 15, len(packed)) + packed, "larger than"),
        ("m.mat", MAT_HEADER + arrays, "nested"),
    ):
        with pytest.raises(InputError, match=f"{name}.*{message}"):
            open_model(file(tmp_path, content, name))


def test_cobra_models_may_have_any_compartment_id_or_none():
    model = cobra_model()
    for metabolite in model.metabolites:
        metabolite.compartment = {"c": None, "e": "the outside"}[metabolite.compartment]
    assert set(network_of(model).compartments) == {"c", "C_the_outside"}
    assert model.metabolites.s_c.compartment is None


def test_the_callers_document_is_not_touched():
    document = build()
    open_model(document).document.getModel().setId("other")
    assert document.getModel().getId() == "toy"


@pytest.mark.parametrize("model", ["textbok", 5])
def test_what_is_no_model(model):
    with pytest.raises(InputError, match="textbook|not a model"):
        open_model(model)


def test_a_file_that_changes_after_reading_is_noticed(tmp_path):
    source = open_model(file(tmp_path, TEXT))
    source.check_unchanged()
    file(tmp_path, TEXT + "\n")
    with pytest.raises(JobError, match="changed while the job ran"):
        source.check_unchanged()
