"""Exports, read by the programs that they are meant for."""

import json
import subprocess
import sys
import zipfile
from importlib.util import find_spec

import libsbml
import numpy as np
import pandas as pd
import pytest
import roadrunner

import sbmlparam
from sbmlparam import exporting
from tests.support import command

# These run in a process of their own, since their libraries take over libSBML's classes.
TELLURIUM = """
import json, sys, libcombine, libsedml, matplotlib, tellurium
from tellurium.sedml.tesedml import executeCombineArchive
matplotlib.use("agg")
tellurium.setDefaultPlottingEngine("matplotlib")
archive = libcombine.CombineArchive()
assert archive.initializeFromArchive(sys.argv[1])
experiment = archive.extractEntryToString(archive.getMasterFile().getLocation())
assert libsedml.readSedMLFromString(experiment).getNumErrors() == 0
(result,) = executeCombineArchive(sys.argv[1]).values()
print(json.dumps({k.split("_", 1)[-1]: v.flat[-1] for k, v in result["dataGenerators"].items()}))
"""
COPASI = """
import json, sys, basico
basico.load_model(sys.argv[1])
assert basico.get_scheduled_tasks() == ["Time-Course"]
last = basico.run_time_course(use_sbml_id=True).iloc[-1]
reactions = basico.get_reactions()
print(json.dumps({"elapsed": last.name, **last, **dict(zip(reactions.sbml_id, reactions.flux))}))
"""


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    """`textbook`, with and without oxygen."""
    data = pd.DataFrame(
        {
            "quantity": "lower_bound",
            "reaction": "EX_o2_e",
            "condition": ["air", "no air"],
            "value": [-1000, 0],
            "unit": "mmol/gDW/h",
        }
    )
    return sbmlparam.fit("textbook", data, tmp_path_factory.mktemp("export") / "two.xml")


@pytest.fixture(scope="module")
def archive(two):
    path = two.path.with_name("no air.omex")
    return sbmlparam.export(two, path, condition="no air", prune=True, duration=50)


def state(fit, condition):
    return fit.estimates[fit.estimates.condition == condition].set_index("id").value


def test_sbml_of_another_condition_stays_at_its_steady_state(two, tmp_path):
    path = tmp_path / "other.xml"
    assert command("export", two.path, "--condition", "no air", "-o", path).exit_code == 0
    runner, expected = roadrunner.RoadRunner(str(path)), state(two, "no air")
    runner.simulate(0, 100, 2)
    assert expected["R_PFL"] > 0 == state(two, "air")["R_PFL"]
    for name in ("R_PFL", "R_PGI", "R_Biomass_Ecoli_core"):
        assert runner[name] / runner["c"] == pytest.approx(expected[name], rel=1e-4)
    assert runner.model.getNumReactions() >= 95


def test_the_written_condition_is_exported_as_it_was_written(threonine, tmp_path):
    path = sbmlparam.export(threonine.path, tmp_path / "same.xml")
    assert path.read_bytes() == threonine.path.read_bytes()


@pytest.mark.parametrize(
    ("program", "script"),
    [("tellurium", TELLURIUM), ("basico", COPASI)],
    ids=["Tellurium", "COPASI"],
)
def test_other_programs_run_the_archive(two, archive, tmp_path, program, script):
    if find_spec(program) is None:
        pytest.skip(f"needs {program}")
    arguments = [sys.executable, "-c", script, archive]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    last, expected = json.loads(done.stdout.splitlines()[-1]), state(two, "no air")
    assert last["elapsed"] == 50
    for name in ("M_atp_c", "M_pyr_c", "M_etoh_c"):
        assert last[name] == pytest.approx(expected[name], rel=1e-3)
    assert last["R_PFL"] / last["R_PGI"] == pytest.approx(expected.R_PFL / expected.R_PGI, rel=1e-3)


def test_an_unpacked_archive_is_a_saved_fit(two, archive, tmp_path):
    zipfile.ZipFile(archive).extractall(tmp_path)
    fit = sbmlparam.load(tmp_path / "model.xml")
    pd.testing.assert_frame_equal(fit.estimates, two.estimates)
    assert fit.covariance("M_atp_c").values == two.covariance("M_atp_c@no air").values
    # It is pruned, stays so, and still has what its other condition needs.
    back = libsbml.readSBML(str(sbmlparam.export(fit, tmp_path / "air.xml.gz", condition="air")))
    names = {reaction.getId() for reaction in back.getModel().getListOfReactions()}
    assert {"R_CYTBD", "R_PFL"} <= names and "R_ICL" not in names
    # The control of one condition is not passed off as another's.
    assert "R_CYTBD" not in set(fit.posterior.tables["control"].reaction)


def test_covariance_blocks(two, tmp_path):
    def block(*options):
        assert command("export", two.path, "-o", tmp_path / "c.csv", *options).exit_code == 0
        return pd.read_csv(tmp_path / "c.csv", index_col="id")

    table = block("--id", "kcat_PFK", "--id", "KM_PFK_*", "--id", "R_PGI@*", "--id", "kcat_PFK")
    constants = two.estimates.query("quantity == 'km' and reaction == 'R_PFK'")
    assert (
        list(table) == list(table.index) == ["kcat_PFK", *constants.id, "R_PGI@air", "R_PGI@no air"]
    )
    assert np.sqrt(np.diag(table))[1:-2] == pytest.approx(np.log(constants.gsd))
    assert table.values == pytest.approx(two.covariance(table.index).values)
    table = block("--quantity", "growth_rate", "--id", "R_PGI", "--condition", "no air")
    assert list(table) == ["R_PGI@no air", "growth_rate@no air"]


def test_by_default_the_block_is_all_that_is_uncertain(threonine, tmp_path, monkeypatch):
    table = pd.read_csv(sbmlparam.export(threonine, tmp_path / "all.csv"), index_col="id")
    assert len(table) == (threonine.estimates.sd > 0).sum()
    monkeypatch.setattr(exporting, "MOST_IDS", 10)
    with pytest.raises(sbmlparam.InputError, match="up to 10 ids"):
        sbmlparam.export(threonine, tmp_path / "all.csv")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "a.txt"], "end it in .xml"),
        (["-o", "a.xml", "--condition", "none"], "no condition none; it has steady"),
        (["-o", "a.csv", "--condition", "none"], "no condition none"),
        (["-o", "a.csv", "--id", "KM_none*"], "has no KM_none*"),
        (["-o", "a.csv", "--quantity", "kd"], "no quantity kd"),
        (["--id", "kcat_AK"], "add -o NAME.csv"),
        (["--duration", "nan"], "duration must be"),
        (["-o", "absent/a.omex"], "does not exist"),
    ],
)
def test_bad_requests_write_nothing(threonine, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    result = command("export", threonine.path, *options)
    assert result.exit_code == 2 and cause in result.stderr
    assert not list(tmp_path.iterdir())


def test_no_saved_fit_is_overwritten(threonine, two):
    for path in (threonine.path, threonine.path.with_name("threonine.estimates.csv"), two.path):
        before = path.read_bytes()
        assert command("export", threonine.path, "-o", path).exit_code == 2
        assert path.read_bytes() == before
