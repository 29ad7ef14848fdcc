import openpyxl
import pandas as pd
import pytest

import sbmlparam
from sbmlparam.output.tables import to_format
from tests.support import command

FAULTY = """quantity,reaction,species,value,unit
km,PFK,atp_c,0.1,mM
km,PFK,atp_c,0.1,1/s
kcat,PGI,,-3,1/s
concentration,,kegg.compound:C00022,1,mM
kcat,PFKK,,3,1/s
kcat,PFK,,fast,1/s
kcatt,PFK,,1,
"""


def test_every_problem_at_once(tmp_path):
    (tmp_path / "d.csv").write_text(FAULTY)
    data = ["--data", tmp_path / "d.csv", "--data", tmp_path / "absent.csv"]
    result = command("check", "textbook", *data, "-o", tmp_path / "p.csv")
    assert result.exit_code == 2
    for text in (
        "row 3: '1/s' is not a unit of km",
        "row 4: a kcat must be positive",
        "row 5: kegg.compound:C00022 is ambiguous",
        "row 6: the model has no reaction PFKK (nearest: PFK)",
        "row 7: 'fast' is not a number",
        "row 8: unknown quantity 'kcatt'; did you mean kcat?",
        "absent.csv: No such file",
        "cell volume is 2.3",
    ):
        assert text in result.stdout
    levels = pd.read_csv(tmp_path / "p.csv").level
    assert (levels == "error").sum() == 6 and (levels == "unused").sum() == 1


def test_tables_are_checked_even_if_the_model_is_broken(tmp_path):
    (tmp_path / "d.csv").write_text(FAULTY)
    (tmp_path / "m.xml").write_text("<sbml")
    findings = sbmlparam.check(tmp_path / "m.xml", tmp_path / "d.csv")
    assert "m.xml" in findings.errors[0].cause
    assert [fault.row for fault in findings.errors[1:]] == [3, 4, 7, 8]


def test_a_medium_without_any_steady_flux_is_an_error():
    bound = {"quantity": ["lower_bound"], "reaction": ["EX_glc__D_e"], "value": [0]}
    assert not sbmlparam.check("textbook", pd.DataFrame(bound)).ok


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_a_partly_filled_template_reads_back(tmp_path, name):
    path = tmp_path / name
    assert command("check", "textbook", "--template", path).exit_code == 0
    table = pd.read_csv(path) if name == "t.csv" else pd.read_excel(path)
    chosen = table.index[(table.reaction == "PGI") | (table.species == "g6p_c")]
    table.loc[chosen, "value"] = 0.5
    path.write_bytes(to_format(table.fillna(""), path))
    findings = sbmlparam.check("textbook", path)
    assert findings.ok and f"use {len(chosen)} rows" in findings.summary
    assert not [row for row in findings.unused if "value" in row.cause]
    before = path.read_bytes()
    assert command("check", "textbook", "--template", path).exit_code == 2
    assert path.read_bytes() == before


def test_every_row_of_a_template_fits_its_model(tmp_path):
    sbmlparam.check("threonine", template=tmp_path / "t.csv")
    table = pd.read_csv(tmp_path / "t.csv").assign(value=1.0)
    findings = sbmlparam.check("threonine", table)
    assert findings.ok and not findings.unused and f"use {len(table)} rows" in findings.summary


def test_names_stay_text_in_a_workbook(tmp_path):
    path = tmp_path / "t.xlsx"
    path.write_bytes(to_format(pd.DataFrame({"name": ["=1+1"]}), path))
    cell = openpyxl.load_workbook(path).active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
