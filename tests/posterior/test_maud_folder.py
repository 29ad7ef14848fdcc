"""A Maud folder as MODEL: what is written from it, and what is wrong with it."""

import shutil

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import sbmlparam
from tests import models
from tests.posterior import mauds
from tests.support import command, shared


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    model = mauds.write(folder / "input", mauds.everything(0.2)[0])
    return sbmlparam.fit(model, output=folder / "toy.xml")


@pytest.fixture(scope="module")
def methionine(tmp_path_factory):
    output = tmp_path_factory.mktemp("methionine") / "methionine.xml"
    return sbmlparam.fit(shared("maud/methionine/input"), output=output)


@pytest.fixture(params=["toy", "methionine"])
def fit(request):
    return request.getfixturevalue(request.param)


def test_the_file_is_valid_and_steady(fit):
    assert fit.posterior.facts["converged"]
    assert models.complaints(fit.path) == []
    assert models.is_steady(models.runner(fit.path))


def test_copasi_runs_the_file(fit):
    basico, simulator = pytest.importorskip("basico"), models.runner(fit.path)
    inner = basico.load_model(str(fit.path)).getModel()
    inner.applyInitialValues()
    fluxes = {r.getSBMLId(): r.getFlux() for r in inner.getReactions()}
    assert fluxes == approx(models.rates(simulator), rel=1e-6)
    course = basico.run_time_course(duration=100, intervals=4, use_sbml_id=True, a_tol=1e-16)
    for name in simulator.model.getFloatingSpeciesIds():
        assert course[name].iloc[-1] == approx(simulator[f"[{name}]"], rel=1e-4)


def test_the_file_alone_refits_to_the_same_posterior(fit, tmp_path):
    again = sbmlparam.fit(shutil.copy(fit.path, tmp_path), output=tmp_path / "again.xml")
    pd.testing.assert_frame_equal(again.estimates, fit.estimates, rtol=1e-4)


def test_a_table_adds_to_mauds_data(toy, tmp_path):
    row = {"quantity": "kcat", "reaction": "r1", "value": 2.0, "gsd": 1.06}
    more = sbmlparam.fit(toy.path, pd.DataFrame([row]), tmp_path / "more.xml")
    assert 1.7 < models.estimate(more, "kcat_e1_r1") < 2.0
    assert len(more.compared) == len(toy.compared) + 1


@pytest.mark.parametrize("given", ["folder", "file"])
@pytest.mark.parametrize(
    "arguments",
    [
        "convert -o out.xml",
        "check",
        "steady-state -o out.csv",
        "simulate -o out.csv",
        "control --draws 3 --workers 1 -o out.csv",
        "predict --scale r1=2 --draws 3 --workers 1 -o out.csv",
        "sample -n 2 --workers 1 -o out",
        "report -o out.html",
        "export -o out.omex",
    ],
)
def test_every_command_takes_a_folder_or_its_fit(arguments, given, linear, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    verb, *options = arguments.split()
    model = linear.path if given == "file" else shared("maud/linear/input")
    result = command(verb, model, *options)
    if given == "folder" and verb not in ("convert", "check"):
        assert result.exit_code == 2 and not list(tmp_path.iterdir())
    else:
        assert result.exit_code == 0, result.stderr
        assert not options or (tmp_path / options[-1]).exists()


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    output = tmp_path_factory.mktemp("linear") / "linear.xml"
    return sbmlparam.fit(shared("maud/linear/input"), output=output)


def test_a_prior_that_matches_nothing_is_listed(tmp_path):
    content, _ = mauds.everything(0.2)
    content["priors"]["kcat"][0]["enzyme"] = "e11"
    folder = mauds.write(tmp_path / "input", content)
    fit = sbmlparam.fit(folder, output=tmp_path / "out.xml", only_condition="plain")
    assert list(fit.unused.cause) == ["the model has no kcat e11_r1 (nearest: e1_r1)"]


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("config", "priors.toml", "gone.toml", "gone.toml"),
        ("config", "priors_file", "prior_file", "priors_file is missing"),
        ("priors", "km = [", "km = [[", "priors.toml"),
        ("priors", "km = ", "kmm = ", "unknown kind of parameter 'kmm'"),
        ("priors", '"scale" = 0.2', '"scale" = -1', "km number 1: scale must be positive"),
        ("priors", '"scale" = 0.2', '"scale" = inf', "km number 1: scale must be"),
        ("priors", '"scale" = 0.2', '"scale" = true', "km number 1: scale must be"),
        ("priors", '"exploc"', '"median"', "location is missing"),
        ("kinetic_model", '"S_c" = -1', '"Z_c" = -1', "unknown metabolite in compartment 'Z_c'"),
        ("kinetic_model", '"S_c" = -1', '"S_c" = "one"', "S_c must be a"),
        ("kinetic_model", '"id" = "r2"', '"id" = "r1"', "r1 is declared twice"),
        ("kinetic_model", '"drain"', '"sink"', "unknown mechanism 'sink'"),
        ("kinetic_model", '["X_c", "Y_c"]', '["X_c", "A_c"]', "do not conserve"),
        ("kinetic_model", '["X_c", "Y_c"]', '[["X_c"]]', "unknown species"),
        ("experiments", '"value" = 0.2', '"value" = 0', "of plain: value must be positive"),
        ("experiments", '"id" = "warm"', '"id" = "plain"', "plain is declared twice"),
        ("experiments", '"enzyme" = "e2a"', '"enzyme" = "e9"', "unknown enzyme 'e9'"),
        ("experiments", "enzyme_knockouts", "enzyme_knockout", "enzyme_knockout"),
    ],
)
def test_damage_is_named(file, old, new, words, tmp_path):
    path = mauds.write(tmp_path / "input", mauds.everything(0.2)[0]) / f"{file}.toml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(sbmlparam.InputError, match=words) as error:
        sbmlparam.fit(path.parent, output=tmp_path / "out.xml")
    assert ".toml" in str(error.value)
    assert not (tmp_path / "out.xml").exists()


def _slots(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from _slots(inner[:3] if isinstance(inner, list) else inner)


def test_any_damaged_value_is_read_or_refused_as_bad_input(tmp_path):
    from sbmlparam.inputs import read_inputs
    from sbmlparam.network.sources import open_model

    rng, refused = np.random.default_rng(0), 0
    for _ in range(60):
        content, _ = mauds.everything(0.2)
        slots = list(_slots(content[rng.choice(mauds.FILES)]))
        table, key = slots[rng.integers(len(slots))]
        table[key] = ["", "x", 0, -1.5, float("inf"), [], [[1]], {}, True][rng.integers(9)]
        try:
            read_inputs(open_model(mauds.write(tmp_path, content)), only=["plain"]).problem()
        except sbmlparam.InputError:
            refused += 1
    assert refused > 20
