"""Units as people write them, converted to mM, mM/s, 1/s, kJ/mol and 1/h."""

import re
from functools import cache
from typing import Any

from .quantities import QUANTITIES

_DEFINITIONS = """
nano- = 1e-9 = n-
pico- = 1e-12 = p-
micro- = 1e-6 = u-
milli- = 1e-3 = m-
kilo- = 1e3 = k-
mole = [substance] = mol
litre = [volume] = L = l = liter
second = [time] = s = sec
joule = [energy] = J
gram = [mass] = g = gDW = gdw = gCDW = gDCW
minute = 60 * second = min
hour = 60 * minute = h = hr
molar = mole / litre = M
calorie = 4.184 * joule = cal
"""


class UnitError(ValueError):
    """A unit that is unknown, or has the wrong dimension for its quantity."""


@cache
def _registry() -> Any:
    import pint

    # Pint's full registry takes a second to load, and would read `mM` and `h` no better.
    return pint.UnitRegistry(_DEFINITIONS.splitlines())


@cache
def conversion(unit: str, quantity: str, cell_volume: float) -> tuple[float, float]:
    """The factor to the canonical unit, and for a keq the power of concentration in `unit`."""
    target = QUANTITIES[quantity].unit
    if unit in ("", target, "1", "dimensionless") and (not target or unit in ("", target)):
        return 1.0, 0.0
    if quantity == "parameter":
        raise UnitError("a parameter is given in the model's own unit, so leave the unit empty")
    registry = _registry()
    try:
        given = registry.Quantity(1.0, re.sub("[µμ]", "u", unit))
    except Exception as error:  # Pint's parser raises errors of many kinds
        raise UnitError(f"unknown unit {unit!r}") from error
    if "[mass]" in given.dimensionality:
        given = given / registry.Quantity(cell_volume, "mL/g")
    power = given.dimensionality.get("[substance]", 0) if quantity == "keq" else 0
    wanted = registry.Unit("mM") ** power if power else registry.Unit(target)
    if given.dimensionality != wanted.dimensionality:
        raise UnitError(f"{unit!r} is not a unit of {quantity}, such as {target or 'none'}")
    return float(given.m_as(wanted)), float(power)
