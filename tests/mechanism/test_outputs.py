import arviz
import libsbml
import numpy as np
import pandas as pd
import pytest
import roadrunner
from pytest import approx

import sbmlparam
from sbmlparam.mechanism.scheme import MICHAELIS, chain
from sbmlparam.output.mechanism_sbml import ENZYME, confirm, mechanism_sbml
from tests.support import command

IDS = chain().parameters


def assayed(runner, ligand, other):
    """kcat and KM from the rates to which time courses settle."""
    times = []
    for level in (1.0, 0.5):
        runner.reset()
        runner.integrator.absolute_tolerance, runner.integrator.relative_tolerance = 1e-14, 1e-10
        runner[f"[{ligand}]"], runner[f"[{other}]"] = level, 0.0
        runner.simulate(0, 1, 2)
        times.append(ENZYME / abs(runner["step1"]))
    kcat = 1 / (2 * times[0] - times[1])
    return [kcat, (times[1] - times[0]) * kcat]


@pytest.mark.parametrize("steps", [2, 3, 4, 7])
def test_roadrunner_finds_our_kcat_and_km(steps):
    scheme = chain(steps)
    x = np.random.default_rng(steps).normal(8, 1, len(scheme.parameters))
    sbml, names = mechanism_sbml(scheme, x), ["kcat", "km", "kcat_reverse", "km_reverse"]
    runner, ours = roadrunner.RoadRunner(sbml), list(scheme.values(x, names).values())
    assert assayed(runner, "S", "P") + assayed(runner, "P", "S") == approx(ours, rel=1e-5)
    assert [runner[name] for name in names] == approx(ours)
    document = libsbml.readSBMLFromString(sbml)
    assert document.checkConsistency() == 0, document.getErrorLog().toString()
    with pytest.raises(sbmlparam.JobError, match="another kcat"):
        confirm(sbml, scheme, x + 1e-3)


def test_copasi_and_tellurium_start_steady_at_half_saturation(isomerase):
    basico, tellurium = pytest.importorskip("basico"), pytest.importorskip("tellurium")
    runner = tellurium.loadSBMLModel(str(isomerase.path))
    expected = approx([ENZYME * runner["kcat"] / 2] * 4, rel=1e-5)
    assert runner.getReactionRates() == expected
    runner.steadyState()
    assert runner.getReactionRates() == expected
    basico.load_model(str(isomerase.path))
    basico.run_steadystate()
    assert list(basico.get_reactions().flux) == expected


def test_the_files_agree(isomerase):
    saved = sbmlparam.load(isomerase.path)
    pd.testing.assert_frame_equal(saved.estimates, isomerase.estimates)
    assert saved.summary == isomerase.summary
    table = pd.read_csv(isomerase.path.with_name("tim.estimates.csv"), index_col="id")
    draws = arviz.from_netcdf(isomerase.path.with_name("tim.draws.nc")).posterior
    assert list(draws) == IDS and draws.k1.shape == (4, 600)
    logs = np.log([draws[name].values.ravel() for name in IDS])
    assert list(table.value[IDS]) == approx(np.exp(logs.mean(axis=1)))
    assert saved.covariance(IDS).to_numpy() == approx(np.cov(logs))
    runner = roadrunner.RoadRunner(str(isomerase.path))
    assert [runner[name] for name in IDS] == approx(list(table.value[IDS]))
    assert np.linalg.matrix_rank(saved.covariance(MICHAELIS), 1e-10) == 4
    page = isomerase.path.with_name("tim.report.html").read_text("utf-8")
    assert all(f'label="{name}"' in page for name in ("Free-energy profile", "Pair plots", "Dk3r"))


def test_free_energies(isomerase):
    value, rt = isomerase.estimates.set_index("id").value, 8.314462618e-3 * 298.15
    frequency = 1.380649e-23 * 298.15 / 6.62607015e-34
    assert approx(-rt * np.log(value.keq)) == value.G_P
    assert approx(-rt * np.log(1000 * value.k1 / value.k1r)) == value.G_ES
    assert approx(rt * np.log(frequency / value.k3r)) == value.G_TS3 - value.G_EP
    assert approx(rt * np.log(frequency / (1000 * value.k4r))) == value.G_TS4 - value.G_P


def test_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a&b.csv").write_text("quantity,value,sd\nkcat,90,5\nkm,2,0.1\nkie_kcat,2,0.1\n")
    (tmp_path / "priors.toml").write_text("[priors.Dk3]\nmedian = 5\ngsd = 1.2\n")
    options = ["--steps=5", "--isotope=k3", "--diffusion=1", "--settings=priors.toml"]
    options += ["--draws=1000"]
    for bad in (["--steps", 2], ["--diffusion", "one"], ["--priors", "flat"], ["-o", "a&b.csv"]):
        assert command("mechanism", "a&b.csv", *options, *bad).exit_code == 2
    assert len(list(tmp_path.iterdir())) == 2
    result = command("mechanism", "a&b.csv", *options)
    assert result.exit_code == 0 and "EZ1 <=> EZ2" in result.stdout
    value = sbmlparam.load("a&b.mechanism.xml").estimates.set_index("id").value
    assert value.Dk3 == approx(5, rel=0.15) and "Dk2" not in value
    assert "a&b" not in (tmp_path / "a&b.mechanism.report.html").read_text("utf-8")
