"""What the columns of a tidy or wide table mean."""

import difflib
import re
from dataclasses import dataclass, field

from ..errors import listing
from .cells import Line
from .numbers import is_missing, looks_numeric
from .quantities import QUANTITIES, quantity_named
from .rows import NUMBERS, TEXT
from .units import is_unit

_SYNONYMS = {
    "quantity": "quantities quantitytype",
    "reaction": "reactions reactionid rxn rxnid",
    "species": "speciesid metabolite metabolites metaboliteid compound compoundid",
    "gene": "genes geneid locus locustag",
    "condition": "conditions",
    "unit": "units",
    "value": "values mean average avg median",
    "sd": "std stdev stddev standarddeviation sigma error err se sem stderr standarderror ±",
    "gsd": "geometricsd geometricstd geomstd",
}
_ROLES = {word: role for role, words in _SYNONYMS.items() for word in words.split()}
_ROLES |= {role: role for role in (*TEXT, *NUMBERS)}
# Columns that hold numbers without being conditions.
_REMARKS = re.compile(
    r"|n|no|nr|id|index|row|line|unnamed\d*|ph|t|temp(erature)?|year|date|pmid|pubmed(id)?|doi|ec"
    r"|ecnumber|ref(erence)?s?|sources?|notes?|comments?|remarks?|.*name|description|organism"
    r"|replicates?|lower|upper|min|max|mw|mass|charge"
)


class HeaderError(ValueError):
    """A header that cannot be read in just one way."""


@dataclass
class Values:
    """A column of values with its errors, and what its heading says about them."""

    columns: dict[str, int]
    defaults: dict[str, str] = field(default_factory=dict)


@dataclass
class Header:
    text: dict[str, int]
    values: list[Values]
    ignored: list[int]
    wide: bool


def key(heading: str) -> str:
    return re.sub(r"[^\w±]|_", "", heading.casefold())


def _parts(heading: str) -> tuple[str, str]:
    """`glucose (mM)` is a name and a unit."""
    found = re.fullmatch(r"(.+?)\s*(?:[(\[](.+)[)\]]| in (.+))", heading, re.DOTALL)
    unit = found and (found[2] or found[3])
    return (found[1], unit) if found and unit and is_unit(unit) else (heading, "")


def header_score(cells: list[str]) -> int:
    """How many columns a line names, if it could be a header."""
    names = [_parts(cell.strip())[0] for cell in cells if 0 < len(cell) < 200]
    roles = {_ROLES.get(key(name)) for name in names} - {None}
    named = any(quantity_named(name) in QUANTITIES for name in names)
    subject = "quantity" in roles or (named and bool(roles & {"reaction", "species", "gene"}))
    return len(roles) if subject and len(names) > 1 else 0


def read_header(headings: list[str], body: list[Line]) -> Header:
    names, units = zip(*map(_parts, headings))
    keys = [key(name) for name in names]
    # A synonym counts only where the column's own name is absent.
    roles = [
        _ROLES.get(k, "") if k == _ROLES.get(k) or _ROLES.get(k) not in keys else "" for k in keys
    ]
    wide = "value" not in roles
    for role in filter(None, dict.fromkeys(roles)):
        if roles.count(role) > 1 and not (wide and role in NUMBERS):
            twins = listing(repr(h) for h, r in zip(headings, roles) if r == role)
            raise HeaderError(f"the columns {twins} all give the {role}; keep one")
    others = [k for k, role in enumerate(roles) if not role and keys[k]]
    text = {role: k for k, role in enumerate(roles) if role in TEXT}
    if wide:
        numeric = [k for k in others if _holds_values(keys[k], k, body)]
        values = _wide(names, roles, numeric, "quantity" in text)
    else:
        values = [Values({role: k for k, role in enumerate(roles) if role in NUMBERS})]
    if not values or not ("quantity" in text or all("quantity" in v.defaults for v in values)):
        missing = "quantity" if values else "value, and no column of numbers for a condition"
        raise HeaderError(f"the header has no column {missing}")
    for group in values:
        stated = [units[group.columns[role]] for role in ("value", "sd") if role in group.columns]
        if stated[-1] not in ("", stated[0]):
            raise HeaderError("give the sd in the unit of the value")
        group.defaults["unit"] = stated[0]
    used = {k for group in values for k in group.columns.values()}
    ignored = [k for k in others if k not in used]
    # Without these two, rows would still fit the model, but mean something else.
    absent = [role for role in ("unit", "condition") if role not in roles]
    for k in ignored:
        for meant in difflib.get_close_matches(keys[k], absent, 1, 0.75):
            raise HeaderError(f"unknown column {headings[k]!r}; did you mean {meant}?")
    return Header(text, values, ignored, wide)


def _holds_values(name: str, k: int, body: list[Line]) -> bool:
    if _REMARKS.fullmatch(name):
        return False
    cells = (line[k] for _, line in body if k < len(line) and line[k])
    return any(looks_numeric(cell) or (cell[0].isalpha() and is_missing(cell)) for cell in cells)


def _wide(
    names: tuple[str, ...], roles: list[str], numeric: list[int], typed: bool
) -> list[Values]:
    """A column for each condition, or for each quantity, with errors as in `glucose sd`."""
    groups: dict[str, Values] = {}
    for k in numeric:
        label, role = _labelled(names[k])
        quantity = "" if typed else quantity_named(label)
        defaults = {"quantity": quantity} if quantity in QUANTITIES else {"condition": label}
        group = groups.setdefault(label.casefold(), Values({}, defaults))
        if group.columns.setdefault(role, k) != k:
            raise HeaderError(f"two columns give the {role} of {label}")
    if orphans := [label for label, group in groups.items() if "value" not in group.columns]:
        raise HeaderError(f"there are errors but no values for {listing(orphans)}")
    values = sorted(groups.values(), key=lambda group: group.columns["value"])
    for k, role in enumerate(roles):
        # A bare error column at the end serves all; otherwise, the values to its left.
        before = [group for group in values if group.columns["value"] < k]
        shared = roles.count(role) == 1 and len(before) in (0, len(values))
        for group in (values if shared else before[-1:]) if role in NUMBERS else ():
            group.columns.setdefault(role, k)
    return values


def _labelled(name: str) -> tuple[str, str]:
    for pattern in (
        r"(?P<label>.+?)[ _.:(\[-]+(?P<role>[A-Za-z]+|±)[)\]]?",
        r"(?P<role>[A-Za-z]+)[ _.:(\[-]+(?P<label>.+?)[)\]]?",
    ):
        found = re.fullmatch(pattern, name)
        if found and (role := _ROLES.get(key(found["role"]))) in NUMBERS:
            return found["label"], role
    return name, "value"
