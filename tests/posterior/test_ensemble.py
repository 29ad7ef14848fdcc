import arviz
import numpy as np
import pytest

import sbmlparam
from sbmlparam import parallel
from sbmlparam.kinetics.kernel import rates
from sbmlparam.posterior import ensemble
from sbmlparam.posterior.ensemble import draw_ensemble


def drawn(fit, count=6, seed=3, **options):
    return draw_ensemble(fit.problem, fit.posterior.state, count, seed, **options).draws


def test_every_draw_is_steady_stable_and_downhill(glucose):
    problem, laws = glucose.problem, glucose.laws
    condition, engine = problem.conditions[0], problem.kernel_engine
    species, part = condition.species(laws), condition.part
    forces = (glucose.posterior.labels.quantity == "driving_force").to_numpy()
    owners = glucose.posterior.locate(list(glucose.posterior.labels.reaction[forces]))
    for z in drawn(glucose, 15):
        net, turnover = part.imbalance(rates(engine.kernel, z).rate)
        assert (net <= 1e-8 * turnover).all()
        jacobian = part.stoichiometry @ engine.slopes(z, 0, species) / np.exp(z[species])
        assert np.linalg.eigvals(jacobian).real.max() < 1e-6
        assert (glucose.posterior.readout(z)[forces] * z[owners] > 0).all()
        assert z[laws.fluxes(0)[laws.network.biomass]] / 0.1208 == pytest.approx(0.65, abs=0.06)


def test_an_ensemble_has_the_spread_of_a_nearly_gaussian_posterior(threonine, tmp_path):
    fit = sbmlparam.fit("threonine", output=tmp_path / "e.xml", method="ensemble", draws=300)
    ids = [v.id for v in fit.laws.constants]
    ratio = np.sqrt(np.diag(fit.covariance(ids)) / np.diag(threonine.covariance(ids)))
    assert ratio.min() > 0.8 and ratio.max() < 1.25
    assert "300 draws" in fit.summary
    assert arviz.from_netcdf(tmp_path / "e.draws.nc").posterior["km"].shape == (1, 300, 20)
    assert np.array_equal(sbmlparam.load(fit.path).posterior.draws, fit.posterior.draws)
    assert sorted(p.name[0] for p in tmp_path.iterdir()) == ["e"] * 5


def test_a_seed_gives_the_same_draws_however_they_are_shared(core, monkeypatch):
    distributed = pytest.importorskip("distributed")
    alone = drawn(core, workers=1)
    monkeypatch.setattr(parallel, "_WORTH_SHARING", 0.0)
    assert drawn(core, workers=2) == pytest.approx(alone, rel=1e-9)
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with distributed.LocalCluster(
        processes=False, protocol="tcp", host="127.0.0.1", **options
    ) as cluster:
        assert drawn(core, scheduler=cluster.scheduler_address) == pytest.approx(alone, rel=1e-9)
    assert not np.allclose(drawn(core, seed=4), alone)


def test_an_interrupted_run_resumes(threonine, tmp_path, monkeypatch):
    whole, refit, calls = drawn(threonine), ensemble._Refit.__call__, []

    def interrupted(self, number):
        calls.append(number)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return refit(self, number)

    monkeypatch.setattr(ensemble._Refit, "__call__", interrupted)
    with pytest.raises(KeyboardInterrupt):
        drawn(threonine, workers=1, checkpoints=tmp_path / "saved")
    assert drawn(threonine, workers=1, checkpoints=tmp_path / "saved") == pytest.approx(whole)
    assert calls == [0, 1, 2, 3, 3, 4, 5]
