"""Read tidy tables into one frame of text and numbers, with the origin of every row."""

from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..errors import InputError

Table: TypeAlias = str | PathLike[str] | pd.DataFrame
TEXT = ("quantity", "reaction", "species", "gene", "parameter", "condition", "unit", "scale")
NUMBERS = ("value", "sd", "gsd")


def read_table(source: Table, name: str = "data frame") -> pd.DataFrame:
    """The columns TEXT and NUMBERS, with `file` and `row` for messages."""
    if isinstance(source, pd.DataFrame):
        cells = source.astype(object).where(source.notna(), "").astype(str).reset_index(drop=True)
    else:
        name, cells = str(source), _cells(Path(source))
    cells.columns = [str(column).strip().lower() for column in cells.columns]
    if absent := [column for column in ("quantity", "value") if column not in cells]:
        raise InputError(f"{name}: the header has no column {' and no '.join(absent)}")
    cells = cells.reindex(columns=[*TEXT, *NUMBERS], fill_value="").map(str.strip)
    table = cells.assign(file=name, row=np.arange(len(cells)) + 2)[(cells != "").any(axis=1)]
    table["quantity"] = table.quantity.str.lower()
    for column in NUMBERS:
        numbers = pd.to_numeric(table[column], errors="coerce")
        for row in table[numbers.isna() & (table[column] != "")].itertuples():
            raise InputError(f"{name}, row {row.row}: {getattr(row, column)!r} is not a number")
        table[column] = numbers.astype(float)
    return table


def _cells(path: Path) -> pd.DataFrame:
    try:
        if path.suffix.lower() == ".xlsx":
            return pd.read_excel(path, dtype=str, keep_default_na=False)
        separator = "\t" if path.suffix.lower() == ".tsv" else ","
        return pd.read_csv(
            path, sep=separator, dtype=str, keep_default_na=False, skip_blank_lines=False
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error
