"""SBtab as Parameter Balancing and Model Balancing write it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from .cells import HEADER_LINES, Line, Sheet
from .header import key
from .numbers import NumberError, Numbers, looks_numeric
from .quantities import QUANTITIES, quantity_named
from .rows import EMPTY, DataFile, Fault, Row
from .tidy import aligned
from .units import UnitError, conversion

_EMPTY = EMPTY | {"", "None"}
# In order of preference: the centre of a log-normal distribution comes first.
_COLUMNS = {
    "value": "unconstrainedgeometricmean geometricmean geommean mode median mean value "
    "quantityvalue unconstrainedmean concentration flux",
    "gsd": "unconstrainedgeometricstd geometricstd geomstd",
    "sd": "unconstrainedstd std sd",
}
_ROLES = {word: role for role, words in _COLUMNS.items() for word in words.split()}
_IDS = {
    "reaction": ("reactionsbmlreactionid", "sbmlreactionid", "reaction", "reactionid"),
    "species": ("compoundsbmlspeciesid", "sbmlspeciesid", "compound", "compoundid", "species"),
}
# The settings that a prior table's columns give, for positive quantities and for energies.
_PRIOR = {"median": "priormedian", "gsd": "priorgeometricstd", "data_gsd": "datageometricstd"}
_ENERGY_PRIOR = {"mean": "priormedian", "sd": "priorstd", "data_sd": "datastd"}
_RANGE = {"lowest": "lowerbound", "highest": "upperbound"}
_WITH_PRIOR = (
    "dgf",
    "kv",
    "km",
    "ka",
    "ki",
    "keq",
    "kcat",
    "kcat_reverse",
    "concentration",
    "enzyme",
)
_OPTIONS = {"temperature": "temperature", "cell_volume": "cell_size"}


@dataclass
class _Table:
    line: int
    attributes: dict[str, str]
    headings: list[str] = field(default_factory=list)
    body: list[Line] = field(default_factory=list)

    def columns(self, *keys: str) -> list[int]:
        own = [key(heading) for heading in self.headings]
        return [own.index(name) for name in keys if name in own]


def sbtab_score(cells: list[str]) -> int:
    """How many SBtab columns a line names."""
    count = sum(re.match(r"\s*![^!]", cell) is not None for cell in cells)
    return count if count > 1 or (count and key(cells[0]) == "quantitytype") else 0


def is_sbtab(sheet: Sheet) -> bool:
    firsts = (next(filter(None, cells)).lower() for _, cells in sheet.lines[:HEADER_LINES])
    return any(text.startswith(("!!sbtab", "!!objtables", "!quantitytype")) for text in firsts)


def read_sbtab(sheet: Sheet, into: DataFile) -> None:
    for table in _tables(sheet):
        kind = table.attributes.get("tabletype", "")
        options = kind.lower() in ("config", "pbconfig")
        if not (table.columns("quantitytype") or kind.lower().startswith("quantity") or options):
            into.notes.append(Fault(sheet.name, table.line, f"the {kind} table is not read"))
        elif table.headings:
            table.body = aligned(sheet, table.headings, table.body, into)
            if options:
                _read_options(sheet, table, into)
            elif kind.lower() == "quantityinfo" or table.columns("priormedian"):
                _read_priors(sheet, table, into)
            else:
                _read_quantities(sheet, table, into)


def _tables(sheet: Sheet) -> list[_Table]:
    tables: list[_Table] = []
    document: dict[str, str] = {}
    for number, cells in sheet.lines:
        first = cells[0] or next(filter(None, cells))
        if first.startswith("!!"):
            pairs = re.findall(r"(\w+)\s*=\s*['\"‘’“”]+([^'\"‘’“”]*)", " ".join(cells))
            attributes = {name.lower(): value.strip() for name, value in pairs}
            if first.startswith("!!!"):
                document = attributes
            else:
                tables.append(_Table(number, document | attributes))
        elif first.startswith("!") or "!QuantityType" in cells:
            if not tables or tables[-1].headings:
                tables.append(_Table(number, tables[-1].attributes if tables else document))
            tables[-1].headings = cells
        elif tables and tables[-1].headings and not first.startswith(("%", "#")):
            tables[-1].body.append((number, cells))
    return tables


def _first(cells: list[str], columns: Sequence[int]) -> str:
    for k in columns:
        if cells[k] not in _EMPTY:
            return cells[k]
    return ""


def _samples(table: _Table) -> dict[str, dict[str, list[int]]]:
    """The columns of values and errors: one set, or in a matrix one for each condition."""
    own = {role: table.columns(*words.split()) for role, words in _COLUMNS.items()}
    matrix = table.attributes.get("tabletype", "").lower() == "quantitymatrix"
    if own["value"]:
        return {"": own}
    samples: dict[str, dict[str, list[int]]] = {}
    for k, heading in enumerate(table.headings):
        found = re.fullmatch(r"[!>]?(.+)[ _:.-]([A-Za-z]+)", heading)
        if found and key(found[2]) in _ROLES:
            name, role = found[1], _ROLES[key(found[2])]
        elif matrix and heading[:1] not in "!" and any(looks_numeric(c[k]) for _, c in table.body):
            name, role = heading.lstrip(">"), "value"
        else:
            continue
        samples.setdefault(name, {role: [] for role in _COLUMNS})[role].append(k)
    return {name: columns for name, columns in samples.items() if columns["value"]}


def _identifier_columns(table: _Table, kind: str) -> list[int]:
    pattern = rf"!({kind}:.*identifiers|(identifiers:)?kegg\.{kind})"
    return [k for k, text in enumerate(table.headings) if re.match(pattern, text, re.IGNORECASE)]


def _read_quantities(sheet: Sheet, table: _Table, into: DataFile) -> None:
    samples, kinds = _samples(table), table.columns("quantitytype")
    if not samples and any(key(heading).endswith(("min", "max")) for heading in table.headings):
        into.doubts.append(Fault(sheet.name, table.line, "a table of ranges is not read"))
        return
    if not samples or not kinds:
        needed = "!Mean, !Mode or !Value, or one such as S1_Mean" if kinds else "!QuantityType"
        into.faults.append(Fault(sheet.name, table.line, f"the table needs a column {needed}"))
        return
    standard = table.attributes.get("standardconcentration", "")
    if table.attributes.get("tableid") == "ParameterBalanced":
        standard = standard or "mM"
    standard = standard.removeprefix("1").strip()
    aliases = [_identifier_columns(table, kind) for kind in ("reaction", "compound")]
    labels = [table.columns(*_IDS[role]) or known for role, known in zip(_IDS, aliases)]
    labels += [table.columns(name) for name in ("gene", "parameter", "condition", "unit")]
    used = [k for sample in samples.values() for columns in sample.values() for k in columns]
    numbers = Numbers((cells[k] for _, cells in table.body for k in used), sheet.delimiter)
    for number, cells in table.body:
        written = cells[kinds[0]]
        quantity = quantity_named(written)
        reaction, species, gene, parameter, condition, unit = [_first(cells, k) for k in labels]
        unit = unit or table.attributes.get("unit", "")
        if standard and quantity in ("dgf", "dgr", "keq"):
            unit = f"{unit} at 1 {standard}"
        others = _first(cells, aliases[0]), _first(cells, aliases[1])
        for name, columns in samples.items():
            try:
                value, sd, gsd = _numbers(numbers, cells, columns)
            except NumberError as error:
                into.faults.append(Fault(sheet.name, number, str(error)))
                continue
            subject = quantity, reaction, species, gene, parameter, name or condition, unit, ""
            useless = _useless(written, quantity, value)
            into.rows.append(
                Row(*subject, value, sd, gsd, sheet.name, number, "sbtab", useless, *others)
            )


def _numbers(
    numbers: Numbers, cells: list[str], columns: dict[str, list[int]]
) -> tuple[float, float, float]:
    text = _first(cells, columns["value"])
    value, sd, unit = numbers.measurement(text)
    if unit:
        raise NumberError(f"{text!r} is not a number")
    if text := _first(cells, columns["gsd"]):
        return value, math.nan, numbers.error(text, value)
    text = _first(cells, columns["sd"])
    # Published tables have stray signs here, and the programs that wrote them square the !Std.
    return value, abs(numbers.error(text, value)) if text else sd, math.nan


def _useless(written: str, quantity: str, value: float) -> str:
    if math.isnan(value):
        return "the row has no value"
    if quantity not in QUANTITIES:
        return f"the quantity type {written!r} is not fitted"
    # Database extracts round small constants to 0.
    return "a value of 0 has no logarithm" if value == 0 and QUANTITIES[quantity].log else ""


def _read_priors(sheet: Sheet, table: _Table, into: DataFile) -> None:
    if not table.columns("priormedian") or not table.columns("quantitytype"):
        cause = "a prior table needs the columns !QuantityType, !PriorMedian and !PriorGeometricStd"
        into.faults.append(Fault(sheet.name, table.line, cause))
        return
    wanted = (_PRIOR | _ENERGY_PRIOR | _RANGE).values()
    at = {name: table.columns(name) for name in ("quantitytype", "unit", *wanted)}
    switch = table.columns("useaspriorinformation")
    texts = (_first(cells, at[name]) for _, cells in table.body for name in wanted)
    numbers = Numbers(texts, sheet.delimiter)
    for number, cells in table.body:
        quantity = quantity_named(_first(cells, at["quantitytype"]))
        if quantity not in _WITH_PRIOR or _first(cells, switch).lower() in ("0", "false"):
            continue
        names = (_ENERGY_PRIOR if quantity == "dgf" else _PRIOR) | _RANGE
        try:
            factor = conversion(_first(cells, at["unit"]), quantity).factor
            given = {n: numbers.error(_first(cells, at[column]), 0) for n, column in names.items()}
        except (NumberError, UnitError) as error:
            into.faults.append(Fault(sheet.name, number, str(error)))
            continue
        prior = {n: x if "gsd" in n else x * factor for n, x in given.items() if math.isfinite(x)}
        floors = {"mean": -math.inf, "sd": 0} if quantity == "dgf" else {"median": 0, "gsd": 1}
        if not all(prior.get(name, -math.inf) > floor for name, floor in floors.items()):
            needed = "a !PriorStd above 0" if quantity == "dgf" else "a !PriorGeometricStd above 1"
            cause = f"the prior of {quantity} needs a valid !PriorMedian and {needed}"
            into.faults.append(Fault(sheet.name, number, cause))
            continue
        into.settings.setdefault("priors", {})[quantity] = prior
        if quantity == "dgf":
            into.settings["equilibrator"] = False


def _read_options(sheet: Sheet, table: _Table, into: DataFile) -> None:
    names, values = table.columns("id", "option"), table.columns("value")
    for number, cells in table.body:
        if setting := _OPTIONS.get(_first(cells, names)):
            text = _first(cells, values)
            try:
                into.settings[setting] = Numbers([text], sheet.delimiter).error(text, 0)
            except NumberError as error:
                into.faults.append(Fault(sheet.name, number, str(error)))
