"""Open a text file, a workbook or a frame as lines of cells, within stated limits."""

import contextlib
import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from unicodedata import normalize

import pandas as pd

from ..errors import InputError
from .numbers import Typed

MAX_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 250_000_000
MAX_ROWS = 1_000_000
# A title may push the header down this far.
HEADER_LINES = 200

# The line's number, as an editor or a spreadsheet shows it, and its cells.
Line: TypeAlias = tuple[int, list[str]]


class Sheet(NamedTuple):
    name: str
    # Without the empty ones.
    lines: list[Line]
    delimiter: str = ""


def open_sheets(path: Path, score_header: Callable[[list[str]], int]) -> list[Sheet]:
    """The delimiter of a text file is the one with which a line scores best as a header."""
    try:
        with open(path, "rb") as file:
            # A pipe has no size.
            size = path.stat().st_size
            _limit(path, size, MAX_BYTES, "bytes")
            content = file.read(size or MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    _limit(path, len(content), MAX_BYTES, "bytes")
    if content.startswith(b"PK\x03\x04"):
        return _workbook(path, content)
    _limit(path, max(content.count(b"\n"), content.count(b"\r")) - 1, MAX_ROWS, "rows")
    text = _decode(path, content)
    top = text[:200_000].splitlines()[:HEADER_LINES]
    delimiter = _delimiter(top, score_header)
    return [Sheet(str(path), _filled(_records(path, text, delimiter)), delimiter)]


def frame_sheet(frame: pd.DataFrame, name: str) -> Sheet:
    """Rows are numbered as in the CSV file of the frame."""
    _limit(name, len(frame), MAX_ROWS, "rows")
    frame = frame.reset_index() if any(frame.index.names) else frame
    values = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    rows = ([_text(value) for value in row] for row in [list(frame.columns), *values])
    return Sheet(name, _filled(enumerate(rows, 1)))


def _limit(name: object, size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"{name}: a table may have at most {limit:,} {what}; split it")


def _decode(path: Path, content: bytes) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(
        content,
        steps=1,
        threshold=100,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    )
    # Bytes that are valid UTF-8 are UTF-8, however likely they look as something else.
    found = min(matches, key=lambda m: "utf_8" not in m.could_be_from_charset, default=None)
    if found is None or "\0" in (text := str(found)):
        raise InputError(f"{path}: this is not a table; save it as CSV, TSV or xlsx")
    return normalize("NFC", text).replace("\ufeff", "").rstrip("\x1a")


def _delimiter(top: list[str], score_header: Callable[[list[str]], int]) -> str:
    best = 0, ","
    for line in top:
        for mark in filter(line.__contains__, "\t,;|"):
            if (score := score_header(line.replace('"', "").split(mark))) > best[0]:
                best = score, mark
        # A title may happen to name a column or two.
        if best[0] > 2:
            break
    return best[1]


def _records(path: Path, text: str, delimiter: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    number, width = 1, 2
    try:
        for cells in reader:
            # A cell may hold line breaks, but not what looks like further rows.
            later = "".join(cells).splitlines()[1:] if reader.line_num > number else ()
            if any(line.count(delimiter) >= width - 1 for line in later):
                raise csv.Error("the rows below lie inside this one")
            yield number, list(map(str.strip, cells))
            number, width = reader.line_num + 1, max(width, len(cells))
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number}: a quotation mark is not closed ({error})"
        ) from None


def _filled(lines: Iterable[Line]) -> list[Line]:
    return [line for line in lines if any(line[1])]


def _text(value: Any) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Typed(repr(float(value)).removesuffix(".0"))
    return "" if value is None else normalize("NFC", str(value).strip())


def _workbook(path: Path, content: bytes) -> list[Sheet]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings():
            # openpyxl warns of the styles and extensions that it does not keep.
            warnings.simplefilter("ignore")
            unpacked = sum(member.file_size for member in archive.infolist())
            _limit(path, unpacked, MAX_UNPACKED_BYTES, "bytes when unpacked")
            return _worksheets(path, content, archive)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise InputError(f"{path}: this is not a readable xlsx workbook ({error})") from error


def _worksheets(path: Path, content: bytes, archive: zipfile.ZipFile) -> list[Sheet]:
    import openpyxl

    def load(data_only: bool) -> Any:
        return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only)

    with contextlib.closing(load(True)) as book:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        sources = [archive.read(sheet._worksheet_path) for sheet in visible]
        _limit(path, sum(xml.count(b"row>") for xml in sources) - 1, MAX_ROWS, "rows")
        sheets = []
        for sheet, xml in zip(visible, sources):
            grid = _grid(path, sheet)
            if re.search(rb"</f><v ?/>|</f><v></v>|</f></c>", xml):
                _show_formulas(grid, _grid(path, load(False)[sheet.title]), sheet)
            for span in re.findall(rb'mergeCell ref="(\w+:\w+)"', xml):
                _fill_down(grid, *openpyxl.utils.range_boundaries(span.decode()))
            name = f"{path} [{sheet.title}]" if len(visible) > 1 else str(path)
            sheets.append(Sheet(name, list(grid.items())))
        return sheets


def _grid(path: Path, sheet: Any) -> dict[int, list[str]]:
    sheet.reset_dimensions()
    grid, count = {}, 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        count += max(len(row), 1)
        _limit(path, count, 20 * MAX_ROWS, "cells")
        if any(cells := [_text(value) for value in row]):
            grid[number] = cells
    return grid


def _show_formulas(grid: dict[int, list[str]], formulas: dict[int, list[str]], sheet: Any) -> None:
    """A formula that was never calculated must not pass for an empty cell."""
    for number, row in enumerate(sheet.iter_rows(), 1):
        for k, cell in enumerate(row if number in grid else ()):
            if cell.value is None and cell.data_type == "n":
                grid[number][k] = formulas[number][k]


def _fill_down(grid: dict[int, list[str]], left: int, top: int, _: int, bottom: int) -> None:
    """A label in cells merged down a column holds for each of their rows."""
    label = "".join(grid.get(top, [])[left - 1 : left])
    for number in range(top + 1, min(bottom, next(reversed(grid), 0)) + 1):
        if cells := grid.get(number):
            cells += [""] * (left - len(cells))
            cells[left - 1] = label
