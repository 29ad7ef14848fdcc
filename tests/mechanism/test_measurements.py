import numpy as np
import pytest
from pytest import approx

from sbmlparam import InputError
from sbmlparam.mechanism.measurements import read_measurements
from sbmlparam.mechanism.priors import mechanism_settings
from sbmlparam.mechanism.scheme import chain


def written(tmp_path, *rows):
    path = tmp_path / "enzyme.csv"
    path.write_text("\n".join(["quantity,value,sd,gsd,unit,species", *rows]) + "\n", "utf-8")
    return path


def test_units_and_errors(tmp_path):
    path = written(
        tmp_path,
        "kcat_reverse,600,60,,1/min,",
        "km_reverse,50,,2,µM,",
        "kcat_over_km,2e6,,,1/(M s),",
        "k1,3,1,,uM^-1 s^-1,",
        "keq1,500,50,,1/M,",
        "Dk2,3,0.5,,,",
        "viscosity_slope,-0.01,0.02,,,",
    )
    data = read_measurements([path], chain())[0]
    assert list(data.value) == approx([10, 0.05, 2000, 3000, 0.5, 3, -0.01])
    assert list(data.error) == approx([1, np.log(2), 200, 1000, 0.05, 0.5, 0.02])


def test_rows_that_cannot_inform_are_listed(tmp_path):
    path = written(tmp_path, "kcat,5,1,,,", "kie_kcat,2,1,,,", "intermediate_fraction,1,1,,,")
    data, unused = read_measurements([path, path], chain(2, []))
    assert list(data.quantity) == ["kcat"]
    assert list(unused.row) == [3, 4, 2, 3, 4]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["kcat_revers,5,1,,,"], "row 2: unknown quantity 'kcat_revers'; use kcat_reverse"),
        (["kcat,5,1,,,", "km,-1,1,,,"], "row 3: km must be between"),
        (["km,1,1,,1/s,"], "row 2: '1/s' is not a unit of km"),
        (["kie_kcat,1,1,,mM,"], "row 2: 'mM' is not a unit of kie_kcat"),
        (["km,1,-1,,,"], "row 2"),
        (["km,1,,0.5,,"], "row 2"),
        (["km,1,1,,,dhap", "km,2,1,,,g3p"], "row 3.*km_reverse"),
        (["k7,1,1,,,"], "no row can be used"),
    ],
)
def test_bad_rows(tmp_path, rows, cause):
    with pytest.raises(InputError, match=f"enzyme.csv.*{cause}"):
        read_measurements([written(tmp_path, *rows)], chain())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"temperature": 25}, "kelvin"),
        ({"priors": {"k9": {}}}, "no k9"),
        ({"priors": {"k2": {"median": 5}}}, "priors.k2.gsd"),
        ({"priors": {"beta": {"rate": -1}}}, "priors.beta.rate"),
        ({"priors": {"isotope": 3}}, "must be a table"),
    ],
)
def test_bad_settings(settings, cause):
    with pytest.raises(InputError, match=cause):
        mechanism_settings(settings, "paper", chain())
