import math

import numpy as np
import pandas as pd
import pytest

import sbmlparam
from sbmlparam import InputError
from sbmlparam.data.table import read_table
from sbmlparam.inputs import read_inputs
from sbmlparam.network.sources import open_model
from tests.benchmarks.tables import KEY, as_pbalancing_reads, files
from tests.support import command, shared

DOCUMENT = """!!!SBtab Document='mixed'

!!SBtab TableType='Compound'
!ID\t!Name
x\ty
!!SBtab TableType="Quantity" StandardConcentration="M"
!QuantityType\t!Reaction\t!Compound\t!Compound:Identifiers:kegg.compound\t!Mode\t!Std\t!Unit
% a remark
Michaelis constant\tPFK\tnan\tC00002\t20\t2\tuM
equilibrium constant\tFBA\t\t\t1e-4\tnan\tdimensionless
concentration of enzyme\tPFK\t\t\t43000\t\tmolecules/cell
Michaelis constant\tPFK\tf6p_c\t\t0\t\tmM
reaction affinity\tPFK\t\t\t3\t\tkJ/mol

!!SBtab TableType='QuantityMatrix' Unit='mM/min'
!QuantityType\t!Reaction\tS_1_Mean\tS_1_Std\tS_2_Mean
rate of reaction\tPGI\t60\t6\t-120
"""
PRIOR = """!!SBtab TableType="QuantityInfo"
!QuantityType\t!Unit\t!PriorMedian\t!PriorStd\t!PriorGeometricStd\t!DataGeometricStd\t!UpperBound
standard chemical potential\tkJ/mol\t0\t500\t\t\t
catalytic rate constant geometric mean\t1/s\t10\t\t100\t\t
Michaelis constant\tuM\t100\t\t10\t2\t1e5
"""


def test_a_document_of_several_tables(tmp_path):
    (tmp_path / "d.tsv").write_text(DOCUMENT)
    found = read_inputs(open_model("textbook"), [tmp_path / "d.tsv"]).observations
    assert [(r.quantity, r.about, r.condition, r.row) for r in found.rows] == [
        ("km", "PFK M_atp_c", "", 9),
        ("keq", "FBA", "", 10),
        ("enzyme", "PFK", "default", 11),
        ("flux", "PGI", "S_1", 17),
        ("flux", "PGI", "S_2", 17),
    ]
    assert [r.value for r in found.rows] == pytest.approx([0.02, 0.1, 1.660539e-3, 1, -2])
    assert found.rows[3].sd == pytest.approx(0.1)
    assert [row.row for row in found.unused] == [12, 13]


def test_a_prior_table_gives_the_closed_form(tmp_path):
    (tmp_path / "prior.tsv").write_text(PRIOR)
    data = pd.DataFrame({"quantity": "km", "reaction": "AK", "species": "asp", "value": [3, 200]})
    table = sbmlparam.balance("threonine", [data, tmp_path / "prior.tsv"]).set_index("id")
    # The second value is out of range, and the first takes the table's default error.
    weights = np.log([10, 2]) ** -2.0
    assert table.value["KM_AK_asp"] == pytest.approx(
        np.exp(np.average(np.log([0.1, 3]), 0, weights))
    )
    assert table.gsd["KM_AK_asp"] == pytest.approx(math.exp(weights.sum() ** -0.5))
    assert list(table.loc["kV_AK", ["value", "gsd"]]) == pytest.approx([10, 100])


def test_balanced_constants_obey_the_haldane_relation():
    table = sbmlparam.balance("threonine").query("reaction == 'AK'")
    value = dict(zip(table.quantity + table.species, table.value))
    ratio = value["kmaspp"] * value["kmadp"] / value["kmasp"] / value["kmatp"]
    assert value["keq"] == pytest.approx(value["kcat"] / value["kcat_reverse"] * ratio)


def test_pbalancings_own_figures():
    """From pbalancing 2.1.5, which prints four decimals."""
    model, data, prior = files("ecoli_noor_2016")
    value = sbmlparam.balance(model, [as_pbalancing_reads(data), prior]).set_index(KEY).value
    theirs = {
        ("keq", "PGM_R01518", ""): 1.0014,
        ("kcat", "PGM_R01518", ""): 77.9312,
        ("kcat_reverse", "PGM_R01518", ""): 135.3384,
        ("km", "GAP_R01061", "NADH"): 8.71,
        ("km", "CSN_R00351", "CoA"): 1934.8629,
    }
    assert list(value[list(theirs)]) == pytest.approx(list(theirs.values()), rel=1e-3)


@pytest.mark.parametrize(
    ("model", "tables", "least"),
    [
        ("branch_point", ["state", "truth"], 85),
        ("ecoli_noor_2016", ["data", "state"], 251),
        ("jiang", ["data"], 950),
        ("teusink", ["data"], 350),
        ("pfk", ["data"], 19),
    ],
)
def test_published_pairs_match(model, tables, least):
    path, data = shared(f"sbtab/{model}.xml"), [shared(f"sbtab/{model}_{t}.tsv") for t in tables]
    assert len(read_inputs(open_model(path), data, replace_laws=True).observations.rows) >= least
    if "<kineticLaw" in path.read_text():
        with pytest.raises(InputError, match="--replace-laws"):
            read_inputs(open_model(path), data)


def test_written_sbtab_reads_back(tmp_path):
    table = sbmlparam.balance("textbook", output=tmp_path / "b.tsv")
    inputs = read_inputs(open_model("textbook"), [tmp_path / "b.tsv"])
    written = table[table.quantity != "dgr"]
    assert not inputs.observations.unused
    assert [row.value for row in inputs.observations.rows] == pytest.approx(list(written.value))
    # In the file, energies and equilibrium constants share the standard state.
    rows = read_table(tmp_path / "b.tsv")
    energy = rows[rows.quantity == "dgf"].set_index("species").value
    change = energy["M_f6p_c"] + energy["M_pi_c"] - energy["M_fdp_c"] - energy["M_h2o_c"]
    keq = rows.query("quantity == 'keq' and reaction == 'R_FBP'").value.item()
    assert math.log(keq) == pytest.approx(-change / (8.314462618e-3 * 298.15), abs=1e-6)


def test_fit_writes_sbtab_but_not_over_its_data(tmp_path):
    out, sbtab = tmp_path / "t.xml", tmp_path / "t.tsv"
    assert command("fit", "threonine", "-o", out, "--sbtab", sbtab).exit_code == 0
    theirs = read_table(sbtab).query("quantity == 'flux'")
    ours = sbmlparam.load(out).estimates.query("quantity == 'flux'")
    assert list(theirs.value) == pytest.approx(list(ours.value))
    assert command("fit", "threonine", "--data", sbtab, "-o", out, "--sbtab", sbtab).exit_code == 2
