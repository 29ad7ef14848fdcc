"""Tables as CSV that a spreadsheet opens safely."""

import io
from pathlib import Path

import pandas as pd


def to_csv(table: pd.DataFrame, index: bool = False, separator: str = ",") -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = table.reset_index() if index else table.copy()
    table.columns = _inert(table.columns.to_series().astype(str))
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = _inert(table[column].astype(str))
    text = table.to_csv(index=False, sep=separator, float_format="%.12g", lineterminator="\n")
    return text.encode()


def to_format(table: pd.DataFrame, path: Path) -> bytes:
    """A workbook, TSV or CSV, as the name's ending asks."""
    if path.suffix.lower() != ".xlsx":
        return to_csv(table, separator="\t" if path.suffix.lower() == ".tsv" else ",")
    table, content = table.replace(r"[\x00-\x1f]", " ", regex=True), io.BytesIO()
    with pd.ExcelWriter(content, engine="openpyxl") as writer:
        table.to_excel(writer, index=False, freeze_panes=(1, 0))
        for row in writer.book.active.iter_rows():
            for cell in row:
                # openpyxl takes text that starts with = for a formula.
                cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    return content.getvalue()


def _inert(text: pd.Series) -> pd.Series:
    return text.mask(text.str.match(r"\s*[=+\-@]|[\t\r]"), "'" + text)
