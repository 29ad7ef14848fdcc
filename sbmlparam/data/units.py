"""Units as people write them, converted to mM, mM/s, 1/s, kJ/mol and 1/h."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from scipy.constants import Avogadro

from .numbers import plain
from .quantities import QUANTITIES

_PREFIXES = {"": 1.0, "k": 1e3, "d": 0.1, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_LONG_PREFIXES = ("kilo", "milli", "nano", "pico", "femto")
# Spellings, size and dimensions. Letter case is ignored: no quantity of ours has a length.
_UNITS: list[tuple[str, float, dict[str, int]]] = [
    ("s sec secs second seconds", 1.0, {"s": 1}),
    ("min mins minute minutes", 60.0, {"s": 1}),
    ("h hr hrs hour hours", 3600.0, {"s": 1}),
    ("d day days", 86400.0, {"s": 1}),
    ("hz", 1.0, {"s": -1}),
    ("molecule molecules copy copies", 1 / Avogadro, {"mol": 1}),
    ("cell cells", 1.0, {"cell": 1}),
    ("g gram", 1.0, {"gdw": 1}),
    ("dimensionless unitless none", 1.0, {}),
]
_PREFIXED: list[tuple[str, float, dict[str, int]]] = [
    ("mol mole moles mols", 1.0, {"mol": 1}),
    ("l litre liter", 1.0, {"l": 1}),
    ("m molar", 1.0, {"mol": 1, "l": -1}),
    ("j joule joules", 1.0, {"j": 1}),
    ("cal calorie calories", 4.184, {"j": 1}),
    ("gdw", 1.0, {"gdw": 1}),
]
_WORDS = {
    prefix + word: (scale * size, dimensions)
    for units, prefixes in ((_PREFIXED, _PREFIXES), (_UNITS, {"": 1.0}))
    for words, size, dimensions in units
    for word in words.split()
    for prefix, scale in prefixes.items()
}
_DRY_WEIGHT = (
    r"g(?:ram)?[ _.-]*(\()?(?:c?dw|dcw|cdm|dm|dry[ _]?(?:cell )?(?:weight|wt|mass))(?(1)\))"
)
_TOKEN = re.compile(
    r"(/|per\b)|([a-z]+)(?: ?(?:\^|\*\*)?[({]?([+-]?\d+(?:\.\d+)?)[)}]?)?"
    r"|1(?=\W|$)|[ *·⋅∙•×.()\[\]]"
)


class UnitError(ValueError):
    """A unit that is unknown, or has the wrong dimension for its quantity."""


class Conversion(NamedTuple):
    factor: float = 1.0
    # For a keq: the power of concentration in its unit.
    power: float = 0.0
    # The standard concentration in mM, if the unit ends as in `kJ/mol at 1 mM`.
    standard: float | None = None
    per_cell: bool = False


def is_unit(text: str) -> bool:
    try:
        return bool(_parse(text)[1])
    except UnitError:
        return False


@lru_cache(maxsize=1024)
def conversion(
    unit: str, quantity: str, cell_volume: float = math.nan, cell_size: float = math.nan
) -> Conversion:
    """The way to the canonical unit; `cell_volume` is in mL/gDW and `cell_size` in fL."""
    target = QUANTITIES[quantity].unit
    if quantity in ("dgf", "dgr", "keq") and (at := re.fullmatch(r"(.*?) ?\bat 1 ?(\w+)", unit)):
        standard = conversion(at[2], "concentration").factor
        return conversion(at[1], quantity)._replace(standard=standard)
    if unit in ("", target):
        return Conversion()
    if quantity == "parameter":
        raise UnitError("a parameter is given in the model's own unit, so leave the unit empty")
    size, dimensions = _parse(unit)
    per_cell = "cell" in dimensions
    for name, litres in (("gdw", cell_volume * 1e-3), ("cell", cell_size * 1e-15)):
        if dimensions.get(name) == -1 and litres > 0:
            size /= litres
            dimensions["l"] = dimensions.get("l", 0) + dimensions.pop(name)
    power = dimensions.get("mol", 0.0) if quantity == "keq" else 0.0
    wanted_size, wanted = _parse(f"mM^{power:g}" if power else target)
    if dimensions != wanted:
        example = f"such as {target}" if target else "which has none"
        raise UnitError(f"{unit!r} is not a unit of {quantity}, {example}")
    return Conversion(size / wanted_size, power, None, per_cell)


def _parse(unit: str) -> tuple[float, dict[str, float]]:
    """Everything after a slash divides, as in `mmol/gDW h`."""
    text = plain(unit).lower().replace("μ", "u").replace("micro", "u").replace("_per_", "/")
    for prefix in _LONG_PREFIXES:
        text = text.replace(prefix, prefix[0])
    text = re.sub(_DRY_WEIGHT, "gdw", text)
    size, divides, position = 1.0, False, 0
    dimensions: dict[str, float] = {}
    while position < len(text):
        token = _TOKEN.match(text, position)
        if token is None or (token[2] and token[2] not in _WORDS) or len(text) > 80:
            raise UnitError(f"unknown unit {unit!r}")
        position, divides = token.end(), divides or bool(token[1])
        if token[2]:
            power = float(token[3] or 1)
            if abs(power) > 9:
                raise UnitError(f"unknown unit {unit!r}")
            power = -abs(power) if divides else power
            scale, own = _WORDS[token[2]]
            size *= scale**power
            for name, n in own.items():
                dimensions[name] = dimensions.get(name, 0) + n * power
    return size, {name: n for name, n in dimensions.items() if n}
