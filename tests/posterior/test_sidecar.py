import io
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.linalg import splu

import sbmlparam
from sbmlparam import InputError
from sbmlparam.output.files import companion
from sbmlparam.posterior import sidecar
from tests import models

FROZEN = Path(__file__).parents[1] / "output" / "version1"


@pytest.fixture
def pair(threonine, tmp_path):
    stored = shutil.copy(companion(threonine.path, "posterior.npz"), tmp_path / "m.posterior.npz")
    return shutil.copy(threonine.path, tmp_path / "m.xml"), stored


def rewrite(path, **changes):
    with np.load(path) as stored:
        arrays = dict(stored) | changes
    np.savez_compressed(path, **arrays)


def test_a_saved_fit_is_the_fit(threonine):
    loaded, ids = sbmlparam.load(threonine.path), ["kcat_AK", "Keq_AK", "aspp"]
    pd.testing.assert_frame_equal(loaded.estimates, threonine.estimates)
    pd.testing.assert_frame_equal(loaded.covariance(ids), threonine.covariance(ids))
    assert loaded.summary == threonine.summary


def test_numpy_and_scipy_suffice(threonine):
    with np.load(companion(threonine.path, "posterior.npz"), allow_pickle=False) as file:
        stored = dict(file)

    def matrix(name):
        parts = tuple(stored[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
        return sparse.csr_array(parts, shape=stored[f"{name}_shape"])

    ids = ["kcat_AK", "KM_AK_asp", "kcatr_HK"]
    index = [list(stored["ids"]).index(name) for name in ids]
    rows = matrix("loadings")[index]
    covariance = rows @ splu(matrix("precision").tocsc()).solve(rows.T.toarray())
    assert covariance == pytest.approx(threonine.covariance(ids).to_numpy(), rel=1e-5)
    assert covariance == pytest.approx(stored["covariance"][np.ix_(index, index)], rel=1e-5)
    simulator = models.runner(threonine.path)
    assert np.exp(stored["mean"][index]) == pytest.approx([simulator[name] for name in ids])


def test_a_mismatched_pair_is_refused(pair, tmp_path):
    path, stored = pair
    text = path.read_text()
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert sbmlparam.load(path).conditions
    path.write_text(text.replace('stoichiometry="1"', 'stoichiometry="2"', 1))
    with pytest.raises(InputError, match="does not belong"):
        sbmlparam.load(path)
    shutil.copy(sbmlparam.convert("threonine", tmp_path / "other.xml").path, path)
    with pytest.raises(InputError, match="does not belong"):
        sbmlparam.load(path)
    stored.unlink()
    with pytest.raises(InputError, match="missing"):
        sbmlparam.load(path)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_nothing_is_unpickled(pair, tmp_path):
    rewrite(pair[1], state=np.array([Trap(tmp_path / "sprung")], dtype=object))
    with pytest.raises(InputError, match="not a readable sidecar"):
        sbmlparam.load(pair[0])
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2}, "newer sbmlparam"),
        ({"state": np.zeros(3)}, "do not fit together"),
        ({"own": np.array([10**9])}, "do not fit together"),
        ({"draws": np.zeros((10**9, 0)), "draws_index": np.zeros(0, int)}, "more draws"),
        ({"state": np.zeros(10**7)}, "larger than the limit"),
        ({"facts": np.frombuffer(b"[" * 10**5, np.uint8)}, "not a readable"),
        ({"unpruned": np.frombuffer(b"<a>" * 10**5, np.uint8)}, "nested deeper"),
    ],
)
def test_a_sidecar_cannot_mislead_or_balloon(changes, message, pair, monkeypatch):
    monkeypatch.setattr(sidecar, "_UNPACKED", 10**6)
    rewrite(pair[1], **changes)
    with pytest.raises(InputError, match=message):
        sbmlparam.load(pair[0])


def test_a_damaged_sidecar_is_refused(pair):
    header, claim = io.BytesIO(), io.BytesIO()
    shape = {"descr": "<f8", "fortran_order": False, "shape": (10**13,)}
    np.lib.format.write_array_header_1_0(header, shape)
    with zipfile.ZipFile(claim, "w") as archive:
        archive.writestr("format_version.npy", header.getvalue())
    for content in (b"", b"text", pair[1].read_bytes()[:5000], claim.getvalue()):
        pair[1].write_bytes(content)
        with pytest.raises(InputError, match="not a readable sidecar"):
            sbmlparam.load(pair[0])


def test_format_version_1_still_opens(tmp_path):
    fit = sbmlparam.load(FROZEN / "threonine.xml.gz")
    simulator = models.runner(FROZEN / "threonine.xml.gz")
    assert models.estimate(fit, "kcat_AK") == pytest.approx(simulator["kcat_AK"])
    assert fit.covariance(["kcat_AK"]).iloc[0, 0] > 0
    again = sbmlparam.fit(fit.path, output=tmp_path / "again.xml")
    assert len(again.compared) == len(fit.compared) > 0


def test_a_cobra_model_of_version_1_still_predicts_and_refits(tmp_path):
    fit, simulator = sbmlparam.load(FROZEN / "cell.xml.gz"), models.runner(FROZEN / "cell.xml.gz")
    table = sbmlparam.predict(fit, scale={"CAT": 0.8}, method="analytic").set_index("id")
    simulator["E_CAT"] *= 0.8
    simulator.simulate(0, 1e7, 11)
    rates = models.rates(simulator)
    assert rates == pytest.approx(table.value[list(rates)].to_dict(), rel=1e-4, abs=1e-10)
    assert rates["surplus_p_c"] < 0
    again = sbmlparam.fit(fit.path, output=tmp_path / "again.xml")
    assert models.rates(models.runner(again.path)).keys() == rates.keys()
