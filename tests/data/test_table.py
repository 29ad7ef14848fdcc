import io
import math
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sbmlparam import InputError
from sbmlparam.data import cells
from sbmlparam.data.table import read_file, read_table

CLEAN = """quantity,reaction,species,condition,value,sd,unit
km,AK,asp,,1.5,0.25,µM
flux,AK - ASD,,süß,-1234.5,,mM/s
"""
EXPECTED = [
    ["km", "AK", "asp", "", 1.5, 0.25, "µM"],
    ["flux", "AK - ASD", "", "süß", -1234.5, -1, "mM/s"],
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def from_text(content, name="t.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name)

    return from_text


def contents(table):
    return table[CLEAN.split("\n")[0].split(",")].fillna(-1).to_numpy().tolist()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("ü", "u\u0308"),
        CLEAN.replace("-1234.5", "−1234.5"),
        CLEAN.replace("-1234.5", '"-1,234.5"'),
        CLEAN.replace(",", " , "),
        CLEAN.replace("1.5,0.25", "1.5 ± 0.25,"),
        CLEAN.replace("1.5,0.25,µM", "1.5+/-0.25 µM,,µM"),
        CLEAN.replace("1.5,", "15×10⁻¹,"),
        CLEAN.replace(",,mM/s", ",n.d.,mM/s").replace("asp,,", "asp,NA,"),
        CLEAN.replace("quantity,reaction", "Quantity,Reaction ID").replace("sd,unit", "SEM,Units"),
        CLEAN.replace("km", "KM") + ",,,\n\nSource: our notebook\n",
        CLEAN.replace("\nflux", "\n# a remark\n" + CLEAN.split("\n")[0] + "\nflux"),
        "Table 1: quantity, value and unit; 2024\n\n" + CLEAN,
        "sep=;\n" + GERMAN,
        GERMAN.replace("1234", "1.234"),
        GERMAN.replace("1234", "1\u00a0234"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert contents(read(content)) == EXPECTED


def test_all_faults_come_at_once_with_the_lines_an_editor_shows(read):
    text = 'Title\n\nquantity,value,note\nkm,x,"two\nlines"\n\nkm,2,\nkm,1-2,\nkm,1,5,\n'
    with pytest.raises(InputError) as caught:
        read(text)
    lines = sorted(line.split("t.csv, ")[1] for line in str(caught.value).splitlines())
    assert [line[:5] for line in lines] == ["row 4", "row 8", "row 9"]
    assert "1,5 is one number" in lines[2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("quantity;value\nkm;1,234\n", "'1,234' is ambiguous"),
        ("quantity;value\nkm;0,5\nkm;2.500\n", "'2.500' is ambiguous"),
        ("quantity,value\nkm,1.2.3\n", "not a number"),
        ("quantity,value\nkm,1_000\n", "not a number"),
        ("quantity,value,sd\nkm,1 ± 0.1,0.2\n", "another error"),
        ("quantity,value,unit\nkm,1 uM,mM\n", "another unit"),
        ("quantity,value,Value\nkm,1,2\n", "keep one"),
        ("quantity,value,conditon\nflux,1,a\n", "did you mean condition"),
        ('quantity,value,note\nkm,1,"open\nkm,2,\nkm,3,\n', "row 2: a quotation mark"),
        ("name,amount\nkm,1\n", "no line is a header"),
        ("quantity,value\n", "no rows"),
        ("", "empty"),
        (b"\xd0\xcf\x11\xe0\x00\x00\x81\x8d", "not a table"),
        (b"PK\x03\x04 broken", "not a readable xlsx"),
    ],
)
def test_what_cannot_be_read_in_one_way_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_other_cells_settle_the_decimal_mark(read):
    assert list(read("quantity;value\nkm;1,234\nkm;0,5\n").value) == [1.234, 0.5]
    assert list(read('quantity,value\nkm,"1,234"\nkm,0.5\n').value) == [1234, 0.5]
    assert list(read("quantity;value\nkm;1.234\n").value) == [1.234]


def test_percentages_and_missing_values(read):
    table = read("quantity,value,sd\nv,20,10%\nv,-20 ± 5%,\nv,n.d.,\nv,NaN,\nv,<0.1,\n")
    assert list(table.sd[:2]) == [2, 1] and table.value[2:].isna().all() and len(table) == 5


@pytest.mark.parametrize(
    "header",
    [
        "a (uM),a sd,b c (uM),b c_SD",
        "a_mean [uM],sd a,b c mean [uM],b c (std)",
        "a in uM,sd,b c in uM,sd",
    ],
)
def test_wide_tables(read, header):
    table = read(f"quantity,species,{header},PMID\nconcentration,atp,1,0.1,2,0.2,123\n")
    found = table[["condition", "value", "sd", "unit"]].to_numpy().tolist()
    assert found == [["a", 1, 0.1, "uM"], ["b c", 2, 0.2, "uM"]]


def test_columns_named_after_quantities(read):
    table = read("reaction,species,Km (uM),k_cat (1/min)\nAK,asp,3,60\n")
    found = table[["quantity", "value", "unit"]].to_numpy().tolist()
    assert found == [["km", 3, "uM"], ["kcat", 60, "1/min"]]


def test_workbooks_with_sheets_merged_cells_and_numbers_as_text(read):
    rows = [["Fluxes"], [], ["quantity", "condition", "value"]]
    book = workbook(
        about=[["Read me"]],
        flux=[*rows, ["flux", 0.1, 1.234], ["flux", None, "0,5"]],
        more=[["quantity", "value"], ["km", 7]],
    )
    book["flux"].merge_cells("B4:B5")
    table = read(saved(book), "t.xlsx")
    assert list(table.value) == [1.234, 0.5, 7] and list(table.row) == [4, 5, 2]
    assert list(table.condition) == ["0.1", "0.1", ""] and table.file[2].endswith("[more]")


def test_a_formula_without_a_result_is_not_an_empty_cell(read):
    with pytest.raises(InputError, match="'=1/3' is not a number"):
        read(saved(workbook(s=[["quantity", "value"], ["km", "=1/3"]])), "t.xlsx")


def test_frames_keep_every_digit():
    frame = pd.DataFrame({"Quantity": ["km", "x"], "value": [1 / 3, None], "sd": [None, 2]})
    table = read_table(frame)
    assert table.value[0] == 1 / 3 and math.isnan(table.value[1]) and list(table.row) == [2, 3]


def test_limits(read, tmp_path):
    with pytest.raises(InputError, match="at most 1,000,000 rows"):
        read("quantity,value\n" + "km,1\n" * (cells.MAX_ROWS + 1))
    with open(tmp_path / "large.csv", "wb") as file:
        file.truncate(cells.MAX_BYTES + 1)
    with pytest.raises(InputError, match="at most 100,000,000 bytes"):
        read_table(tmp_path / "large.csv")
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("sheet.xml", "x")
        archive.filelist[0].file_size = cells.MAX_UNPACKED_BYTES + 1
    with pytest.raises(InputError, match="when unpacked"):
        read(content.getvalue(), "t.xlsx")


def test_the_row_limit_holds_for_workbooks(read, monkeypatch):
    monkeypatch.setattr(cells, "MAX_ROWS", 3)
    rows = [["quantity", "value"], *[["km", 1]] * 3]
    assert len(read(saved(workbook(s=rows)), "t.xlsx")) == 3
    with pytest.raises(InputError, match="at most 3 rows"):
        read(saved(workbook(s=[*rows, ["km", 1]])), "t.xlsx")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=5), st.sampled_from(".,"))
def test_numbers_come_back_exactly_with_either_decimal_mark(values, mark):
    texts = [repr(value).replace(".", mark) for value in [0.5, *values]]
    assert list(read_table(pd.DataFrame({"quantity": "v", "value": texts})).value[1:]) == values


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(["", "quantity,value,sd\n", "quantity;a;b\n", "!QuantityType\t!Mean\n"]),
    st.text(alphabet='km01.,;\t\n"e±-!% (', max_size=40),
)
def test_any_text_gives_rows_or_faults(tmp_path_factory, header, body):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(header + body, encoding="utf-8")
    data = read_file(path)
    assert data.rows or data.faults
