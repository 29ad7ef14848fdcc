"""Numbers as people type them: 1,5 and 1.2 ± 0.3 and 3×10⁻⁴ and n.d."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

MISSING = frozenset(
    {"", "nan", "na", "n/a", "n.a.", "n.a", "#n/a", "<na>", "null", "none", "-", "--", "?", "."}
    | {"nd", "n.d.", "n.d", "n. d.", "n/d", "not determined", "not detected", "not measured"}
    | {"bdl", "lod", "loq", "missing", "unknown"}
)
_MARKS = str.maketrans(dict.fromkeys("−–—‐‑", "-") | {"’": "'", "∞": "inf", "\u200b": ""})
_NUMBER = (
    r"([+-]? ?(?:\d{1,3}(?:[ ']\d{3})+(?:[.,]\d*)?|[\d.,]*\d[.,]?|inf(?:inity)?))"
    r"(?:[eE]([+-]?\d+)| ?[x×*·] ?10(?:\^|\*\*|(?=-))\(?([+-]?\d+)\)?)?"
)
_MEASUREMENT = re.compile(
    rf"{_NUMBER}(?: ?(?:±|\+/?-) ?{_NUMBER}( ?%)?)?(?: ?([^\W\d].*|/.*|1/.*))?", re.IGNORECASE
)
# One mark before exactly three digits may be a decimal mark or group thousands.
_EITHER = re.compile(r"[+-]? ?[1-9]\d{0,2}([.,])\d{3}")


class Typed(str):
    """The text of a cell that a workbook or a frame holds as a number."""


class NumberError(ValueError):
    """A cell that is no number, or could be either of two."""


class Measurement(NamedTuple):
    value: float
    sd: float = math.nan
    unit: str = ""


def plain(text: str) -> str:
    """Superscripts as powers, and one spelling for each dash, space and micro sign."""
    text = re.sub("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+", r"^\g<0>", text)
    return " ".join(unicodedata.normalize("NFKC", text).translate(_MARKS).split())


def is_missing(text: str) -> bool:
    return plain(text).lower() in MISSING


def looks_numeric(text: str) -> bool:
    return _MEASUREMENT.fullmatch(plain(text)) is not None


class Numbers:
    """Reads the number cells of one table, which together show its decimal mark."""

    def __init__(self, cells: Iterable[str], delimiter: str) -> None:
        self._cells = [cell for cell in cells if not isinstance(cell, Typed)]
        self._delimiter = delimiter
        self._commas = "," in "".join(self._cells)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        marks = set()
        for cell in set(self._cells):
            for digits in re.findall(r"[\d.,]*[.,]\d+(?:[eE])?", cell):
                mark = max(".,", key=digits.rfind)
                if digits.count(mark) == 1 and not _EITHER.fullmatch(digits):
                    marks.add(mark)
        return marks

    def measurement(self, text: str) -> Measurement:
        """A value, with the error and the unit that the cell may also hold."""
        if not text:
            return Measurement(math.nan)
        if isinstance(text, Typed) or not (self._commas or "_" in text):
            try:
                return Measurement(float(text))
            except ValueError:
                pass
        if is_missing(text):
            return Measurement(math.nan)
        found = _MEASUREMENT.fullmatch(plain(text).lstrip("'~≈ "))
        if found is None:
            raise NumberError(f"{text!r} is not a number")
        value = self._number(found[1], found[2] or found[3])
        sd = self._number(found[4], found[5] or found[6]) if found[4] else math.nan
        if found[4] and (found[5] or found[6]) and not (found[2] or found[3]) and sd > abs(value):
            raise NumberError(f"{text!r} is ambiguous; give the value an exponent of its own")
        return Measurement(value, sd * abs(value) / 100 if found[7] else sd, found[8] or "")

    def error(self, text: str, value: float) -> float:
        """A cell of an error column, which may be a percentage of the value."""
        if not text:
            return math.nan
        if text.endswith("%"):
            return self.error(text[:-1].strip(), value) * abs(value) / 100
        found = self.measurement(text.lstrip("± ") if text.startswith("±") else text)
        if found.unit or not math.isnan(found.sd):
            raise NumberError(f"{text!r} is not a number")
        return found.value

    def _number(self, written: str, exponent: str | None) -> float:
        digits = written.replace(" ", "").replace("'", "")
        either = None if exponent else _EITHER.fullmatch(written)
        decimal = self._resolve(written, either[1]) if either else max(".,", key=digits.rfind)
        if digits.count(decimal) > 1:
            decimal = _other(decimal)
        whole, _, fraction = digits.partition(decimal)
        group = _other(decimal)
        if group not in whole or re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}(\{group}\d{{3}})+", whole):
            try:
                number = whole.replace(group, "") + (f".{fraction}" if fraction else "")
                return float(number + (f"e{exponent}" if exponent else ""))
            except ValueError:
                pass
        raise NumberError(f"{written!r} is not a number")

    def _resolve(self, written: str, mark: str) -> str:
        """The decimal mark of a number like 1,234."""
        marks = self._decimal_marks
        if marks == {mark} or (mark == "." and not marks):
            return mark
        if marks == {"."} and self._delimiter == ",":
            return "."
        small, large = written.replace(",", ".") + "0", written.replace(mark, "")
        raise NumberError(f"{written!r} is ambiguous; write {small} or {large}")


def _other(mark: str) -> str:
    return "," if mark == "." else "."
