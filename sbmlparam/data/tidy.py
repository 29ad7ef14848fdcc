"""The rows of a tidy table, or of a wide one with a column per condition."""

import math
import re
from collections import Counter
from functools import lru_cache

from ..errors import listing
from .cells import HEADER_LINES, Line, Sheet
from .header import Header, HeaderError, Values, header_score, key, read_header
from .numbers import NumberError, Numbers, looks_numeric, plain
from .rows import EMPTY, DataFile, Fault, Row
from .units import is_unit

_LIMIT = re.compile("[<>≤≥]")


def find_header(sheet: Sheet) -> int | None:
    """The position of the header among the lines. A title may hold some of its words too."""
    found = None
    for k, (_, cells) in enumerate(sheet.lines[:HEADER_LINES]):
        score = header_score(cells)
        if score and (found is None or score > found[1]):
            found = k, score
        elif found and any(map(looks_numeric, cells)):
            break
    return found and found[0]


def read_tidy(sheet: Sheet, start: int, into: DataFile) -> None:
    """Tables pasted below one another each bring their own header."""
    lines = sheet.lines
    subject = {cell for cell in lines[start][1] if key(cell) == "quantity"}
    subject |= {"quantity", "Quantity", "QUANTITY"}
    starts = [
        k
        for k in range(start + 1, len(lines))
        if lines[k][1] == lines[start][1]
        or (not subject.isdisjoint(lines[k][1]) and header_score(lines[k][1]) > 1)
    ]
    for first, end in zip([start, *starts], [*starts, len(lines)]):
        number, headings = lines[first]
        body = [line for line in lines[first + 1 : end] if not line[1][0].startswith("#")]
        try:
            header = read_header(headings, body)
        except HeaderError as error:
            into.faults.append(Fault(sheet.name, number, str(error)))
            continue
        if header.ignored:
            ignored = listing(headings[k] for k in header.ignored)
            remarks = into.doubts if header.wide else into.notes
            remarks.append(Fault(sheet.name, number, f"columns not read: {ignored}"))
        _read_body(sheet, header, aligned(sheet, headings, body, into), into)


def aligned(sheet: Sheet, headings: list[str], body: list[Line], into: DataFile) -> list[Line]:
    """The lines padded to the header's width, without those whose cells have slipped."""
    width = len(headings)
    named = max(k for k, heading in enumerate(headings) if heading) + 1
    usual = Counter(len(cells) for _, cells in body).most_common(1)
    lines = []
    for number, cells in body:
        if len(cells) == named:
            lines.append((number, cells + [""] * (width - named)))
            continue
        beyond = [cell for cell in cells[named:] if cell]
        longer = len(cells) > width and (usual[0][0] != len(cells) or any(cells[width:]))
        pairs = zip(cells, cells[1:]) if longer and sheet.delimiter == "," else ()
        split = [f"{a},{b}" for a, b in pairs if a.lstrip("-").isdigit() and b[:1].isdigit()]
        if split or (sheet.delimiter and any(cells[width:])) or any(map(looks_numeric, beyond)):
            hint = f"; if {split[0]} is one number, write it with a point" if split else ""
            cause = f"the row has more cells than the header has columns{hint}"
            into.faults.append(Fault(sheet.name, number, cause))
        else:
            lines.append((number, cells + [""] * (width - len(cells))))
    return lines


def _read_body(sheet: Sheet, header: Header, body: list[Line], into: DataFile) -> None:
    columns = {k for group in header.values for k in group.columns.values()}
    numbers = Numbers((cells[k] for _, cells in body for k in columns), sheet.delimiter)
    for number, cells in body:
        labels = {role: _label(role, cells[k]) for role, k in header.text.items()}
        for group in header.values:
            try:
                into.rows.append(_row(header, group, labels, cells, numbers, sheet.name, number))
            except NumberError as error:
                into.faults.append(Fault(sheet.name, number, str(error)))


@lru_cache(maxsize=1 << 16)
def _label(role: str, cell: str) -> str:
    if cell in EMPTY or (cell == "NA" and role != "species"):
        return ""
    # Our own tables put an apostrophe before what a spreadsheet would take for a formula.
    return cell.lower() if role == "quantity" else cell[cell[:2] in ("'-", "'+", "'=", "'@") :]


def _row(
    header: Header,
    group: Values,
    labels: dict[str, str],
    cells: list[str],
    numbers: Numbers,
    file: str,
    number: int,
) -> Row:
    texts = {role: cells[k] for role, k in group.columns.items()}
    fields: dict = labels | {
        role: text for role, text in group.defaults.items() if text and not labels.get(role)
    }
    if "condition" in group.defaults and labels.get("condition") and len(header.values) > 1:
        raise NumberError("the row has a condition and several values; name one column `value`")
    if len(header.values) > 1 and "condition" in group.defaults:
        fields["form"] = "wide"
    if not any(texts.values()) and not any(looks_numeric(cells[k]) for k in header.ignored):
        return Row(**fields, file=file, row=number)._replace(form="blank")
    if _LIMIT.match(texts["value"]):
        cause = f"{texts['value']!r} is a limit, not a measurement"
        return Row(**fields, file=file, row=number, useless=cause)
    value, sd, unit = numbers.measurement(texts["value"])
    if unit:
        if not is_unit(unit):
            raise NumberError(f"{texts['value']!r} is not a number")
        if plain(fields.get("unit", "")) not in ("", unit):
            raise NumberError(f"{texts['value']!r} has another unit than {fields['unit']!r}")
        fields["unit"] = fields.get("unit") or unit
    stated = numbers.error(texts.get("sd", ""), value)
    gsd = numbers.error(texts.get("gsd", ""), value)
    if sd > 0 and stated > 0 and not math.isclose(sd, stated):
        raise NumberError(f"{texts['value']!r} has another error than the sd, {texts['sd']}")
    return Row(**fields, value=value, sd=sd if sd > 0 else stated, gsd=gsd, file=file, row=number)
