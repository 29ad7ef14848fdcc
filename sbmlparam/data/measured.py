"""What can be said of one row without a model: its quantity, its unit and its numbers."""

import difflib
import math

from scipy.constants import gas_constant

from ..errors import listing
from ..settings import Settings
from .observations import Observation
from .quantities import BOUNDS, EFFECTORS, QUANTITIES
from .rows import Row
from .units import Conversion, UnitError, conversion

# In fL: a bacterium, and the yeast cell that Parameter Balancing's options assume.
_CELL_SIZE, _SBTAB_CELL_SIZE = 1.0, 43.0


class Lacking(Exception):
    """The model lacks what a row is about; the row is left out."""


class Faulty(Exception):
    """A row is wrong in itself; the job stops."""


def cell_size(row: Row, settings: Settings) -> float:
    return settings.cell_size or (_SBTAB_CELL_SIZE if row.form == "sbtab" else _CELL_SIZE)


def standard_shift(standard: float, settings: Settings) -> float:
    """A formation energy at 1 M, less that at a standard concentration in mM."""
    return gas_constant / 1000 * settings.temperature * math.log(1000 / standard)


def is_unfilled(row: Row) -> bool:
    """A row of a template, or a gap in a wide table. A regulator needs no value."""
    return row.form == "blank" and row.quantity in QUANTITIES and row.quantity not in EFFECTORS


def measured(row: Row, condition: str, settings: Settings) -> tuple[Observation, Conversion]:
    """The row in canonical units, not yet tied to any reaction or species."""
    if row.useless or (math.isnan(row.value) and row.quantity not in EFFECTORS):
        raise Lacking(row.useless or "the row has no value")
    _check_subject(row)
    # Bounds are COBRA's, and so is their unit.
    written = row.unit or ("mmol/gDW/h" if row.quantity in BOUNDS else "")
    try:
        sizes = settings.cell_volume, cell_size(row, settings)
        unit = conversion("" if row.scale else written, row.quantity, *sizes)
    except UnitError as error:
        raise Faulty(str(error)) from error
    _check_numbers(row)
    numbers = row.value * unit.factor, row.sd * unit.factor, row.gsd
    found = Observation(row.quantity, *numbers, row.file, row.row, condition)
    found.parameter, found.scale = row.parameter, row.scale
    return found, unit


def _check_subject(row: Row) -> None:
    if not row.quantity:
        raise Faulty("the row has no quantity")
    if row.quantity not in QUANTITIES:
        near = difflib.get_close_matches(row.quantity, QUANTITIES, 1)
        advice = f"did you mean {near[0]}?" if near else f"use {listing(QUANTITIES, 30)}"
        raise Faulty(f"unknown quantity {row.quantity!r}; {advice}")
    quantity = QUANTITIES[row.quantity]
    if row.form == "wide" and not quantity.state:
        raise Faulty(f"a {row.quantity} has no condition; give it in a column named value")
    for column in ("parameter",) if row.quantity == "parameter" else quantity.about:
        if not (getattr(row, column) or getattr(row, f"{column}_alias", "")):
            # SBtab extracts keep the rows that their makers could not map to the model.
            raise (Lacking if row.form == "sbtab" else Faulty)(
                f"a {row.quantity} row needs a {column}"
            )


def _check_numbers(row: Row) -> None:
    quantity = QUANTITIES[row.quantity]
    if math.isinf(row.value) and row.quantity not in BOUNDS:
        raise Faulty(f"the {row.quantity} is infinite")
    if quantity.log and (row.value < 0 or (row.value == 0 and not quantity.state)):
        raise Faulty(f"a {row.quantity} must be positive, not {row.value:g}")
    if row.sd < 0 or math.isinf(row.sd):
        raise Faulty(f"the sd must be a positive number, not {row.sd:g}")
    if row.gsd < 0 or 0 < row.gsd < 1 or math.isinf(row.gsd):
        raise Faulty(f"the gsd is a factor of 1 or more, not {row.gsd:g}")
    if row.scale and row.quantity not in ("concentration", "flux", "enzyme", "protein"):
        raise Faulty(f"a {row.quantity} cannot be relative, so leave its scale empty")
    if row.value == 0 and (quantity.log or row.scale):
        raise Lacking("a level of 0 has no logarithm; give a detection limit, or bounds of 0")
