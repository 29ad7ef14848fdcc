"""The one way in for tables: tidy, wide or SBtab; as text, a workbook or a frame."""

from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from ..errors import InputError, listing
from .cells import Sheet, frame_sheet, open_sheets
from .header import header_score
from .rows import NUMBERS, TEXT, DataFile, Fault, Row, fault_lines
from .sbtab import is_sbtab, read_sbtab, sbtab_score
from .tidy import find_header, read_tidy

Table: TypeAlias = str | PathLike[str] | pd.DataFrame
_COLUMNS = [*TEXT, *NUMBERS, "file", "row"]


def read_table(source: Table, name: str = "data frame") -> pd.DataFrame:
    """The columns TEXT and NUMBERS, with `file` and `row` for messages."""
    data = read_file(source, name)
    if data.faults:
        raise InputError(fault_lines(data.faults))
    rows = [row[: len(_COLUMNS)] for row in data.rows if not _is_remark(row)]
    return pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(NUMBERS, float))


def rows_of(table: pd.DataFrame | DataFile) -> DataFile:
    """A frame of `read_table` as the rows that it came from."""
    if isinstance(table, DataFile):
        return table
    rows = [Row(*cells) for cells in table[_COLUMNS].itertuples(index=False)]
    return DataFile(rows[0].file if rows else "data frame", rows)


def read_file(source: Table | DataFile, name: str = "data frame") -> DataFile:
    """All that a table holds. Its faults are collected, not raised."""
    if isinstance(source, DataFile):
        return source
    if not isinstance(source, str | PathLike | pd.DataFrame):
        raise InputError(f"a {type(source).__name__} is not a table; give a path or a data frame")
    data = DataFile(name if isinstance(source, pd.DataFrame) else str(source))
    try:
        if isinstance(source, pd.DataFrame):
            sheets = [frame_sheet(source, name)]
        else:
            sheets = open_sheets(Path(source), lambda c: sbtab_score(c) or header_score(c))
    except InputError as error:
        data.faults.append(Fault("", 0, str(error)))
        return data
    unread = []
    for sheet in sheets:
        if is_sbtab(sheet):
            read_sbtab(sheet, data)
        elif (start := find_header(sheet)) is not None:
            read_tidy(sheet, start, data)
        elif sheet.lines or len(sheets) == 1:
            unread.append(Fault(sheet.name, 0, _no_header(sheet)))
    if unread and not (data.rows or data.faults or data.settings):
        data.faults += unread
    elif not (data.rows or data.faults or data.settings):
        data.faults.append(Fault(data.name, 0, "the file has no rows of data"))
    else:
        data.doubts += [
            fault._replace(cause="the sheet has no header, and is not read") for fault in unread
        ]
    return data


def _is_remark(row: Row) -> bool:
    """A line of free text among or below the rows, such as a source."""
    return row.form == "blank" and sum(map(bool, row[: len(TEXT)])) <= 1


def _no_header(sheet: Sheet) -> str:
    if not sheet.lines:
        return "the table is empty"
    first = listing((repr(cell[:40]) for cell in sheet.lines[0][1] if cell), 6)
    return f"no line is a header with the columns quantity and value; the first has {first}"
