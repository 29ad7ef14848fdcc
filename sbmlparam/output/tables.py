"""Tables as CSV that a spreadsheet opens safely."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd

_BATCH = 100_000
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def to_csv(table: pd.DataFrame, index: bool = False, separator: str = ",") -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = table.reset_index() if index else table
    content = io.StringIO()
    writer = csv.writer(content, delimiter=separator, lineterminator="\n")
    writer.writerow(_inert(str(name)) for name in table.columns)
    # Several times faster than pandas, which formats each cell through its own layers.
    for rows in (table.iloc[k : k + _BATCH] for k in range(0, len(table), _BATCH)):
        writer.writerows(zip(*(_cells(column) for _, column in rows.items())))
    return content.getvalue().encode()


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


def _cells(column: pd.Series) -> list[str]:
    codes, distinct = pd.factorize(column)
    if column.dtype.kind == "f":
        texts = [f"{value + 0.0:.12g}" for value in distinct.tolist()]
    else:
        spell = str if column.dtype.kind in "biu" else lambda value: _inert(str(value))
        texts = list(map(spell, distinct.tolist()))
    # What is missing has the code −1.
    return np.array([*texts, ""], dtype=object)[codes].tolist()


def _inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text
