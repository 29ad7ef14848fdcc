"""The rows of a data table, as measurements of a scheme's quantities."""

import math
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.rows import Fault, fault_lines
from ..data.table import Table, read_table
from ..data.units import UnitError, conversion
from ..errors import InputError, listing
from .scheme import FIRST_ORDER, MOST_STEPS, OBSERVABLES, SECOND_ORDER, Scheme, chain

DEFAULT_ERROR = 0.1
# These are found as slopes or differences, so noise can take them to zero and below.
_SIGNED = ("viscosity_slope", "partition_ratio", "intermediate_fraction")
# For each unit, a quantity of `fit` that has it, and the unit that it is multiplied by for that.
_LIKE = {
    FIRST_ORDER: ("kcat", ""),
    SECOND_ORDER: ("kcat", "mM"),
    "mM": ("km", ""),
    "1/mM": ("transfer_constant", "mM"),
    "": ("transfer_constant", ""),
}
_SMALLEST, _LARGEST, _FINEST = 1e-15, 1e15, 1e-6


def read_measurements(tables: Sequence[Table], scheme: Scheme) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows to fit, in canonical units, and those left out with their cause.

    The `error` of a row is that of its logarithm where `log` is set.
    """
    if not tables:
        raise InputError("a mechanism needs a table of data")
    known = {name.lower(): name for name in scheme.formulas}
    longest = chain(MOST_STEPS, Scheme(MOST_STEPS, [], [], 1).rates)
    possible = {name.lower() for name in (*longest.parameters, *longest.equilibria, *OBSERVABLES)}
    used, unused, faults, earlier = [], [], [], set[tuple[Any, ...]]()
    for table in map(read_table, tables):
        _refuse_mixtures(table)
        own = set()
        for row in table.itertuples():
            where = {"file": Path(row.file).name, "row": row.row, "quantity": row.quantity}
            if row.quantity not in possible:
                nearest = get_close_matches(row.quantity, known, 1) or known
                cause = f"unknown quantity {row.quantity!r}; use {listing(nearest, 50)}"
                faults.append(Fault(row.file, row.row, cause))
            elif row.quantity not in known:
                unused.append(where | {"cause": _why_absent(row.quantity, scheme)})
            elif math.isnan(row.value):
                unused.append(where | {"cause": "the row has no measured value"})
            else:
                try:
                    numbers = _measurement(row, known[row.quantity], scheme)
                except ValueError as error:
                    faults.append(Fault(row.file, row.row, str(error)))
                    continue
                own.add(key := tuple(numbers.values()))
                if key in earlier:
                    unused.append(where | {"cause": "an earlier table has the same row"})
                else:
                    used.append(where | numbers)
        earlier |= own
        if not (own or faults):
            cause = unused[-1]["cause"] if unused else "it is empty"
            raise InputError(f"{listing(table.file.unique())}: no row can be used: {cause}")
    if faults:
        raise InputError(fault_lines(faults))
    return pd.DataFrame(used), pd.DataFrame(unused, columns=["file", "row", "quantity", "cause"])


def _measurement(row: Any, name: str, scheme: Scheme) -> dict[str, Any]:
    factor = _factor(row.unit, name, scheme.unit(name))
    value, sd = row.value * factor, row.sd * factor
    signed = name in _SIGNED and sd > 0
    if not (-_LARGEST if signed else _SMALLEST) <= value <= _LARGEST:
        aside = ", or have an sd" if name in _SIGNED else ""
        raise ValueError(
            f"{name} must be between {_SMALLEST:g} and {_LARGEST:g}{aside}; it is {value:g}"
        )
    if sd < 0 or 0 != row.gsd < 1 or math.isinf(sd) or math.isinf(row.gsd):
        raise ValueError("an sd must be positive and finite, and a gsd a factor above 1")
    log, stated = row.gsd > 1 and not sd > 0, sd > 0 or row.gsd > 1
    error = math.log(row.gsd) if log else sd if stated else DEFAULT_ERROR * value
    if error < _FINEST * (1 if log else abs(value)):
        raise ValueError(f"the error must be at least {_FINEST:g} of the value")
    return {"quantity": name, "value": value, "error": error, "log": log, "stated": stated}


def _factor(unit: str, name: str, wanted: str) -> float:
    like, times = _LIKE[wanted]
    if not unit:
        return 1.0
    try:
        return conversion(f"{times} * ({unit})" if times else unit, like).factor
    except UnitError as error:
        example = f"such as {wanted}" if wanted else "which has none"
        raise ValueError(f"{unit!r} is not a unit of {name}, {example}") from error


def _why_absent(name: str, scheme: Scheme) -> str:
    if name.startswith("kie"):
        return f"no isotope-sensitive step changes {name.removeprefix('kie_')}"
    if name == "viscosity_slope":
        return "the slope is fixed when all steps are diffusion-limited, or none is"
    if name in _SIGNED and not scheme.intermediate:
        return f"{scheme.steps} steps have no EZ; --intermediate names another complex"
    return f"this chain of {scheme.steps} steps has no {name}"


def _refuse_mixtures(table: pd.DataFrame) -> None:
    """Rows that look like repeats, but are about different things, must not be averaged."""
    for column, rows, advice in (
        ("reaction", table, "a mechanism is that of one reaction"),
        ("condition", table, "a mechanism holds for one condition"),
        ("species", table[table.quantity == "km"], "the product's KM is called km_reverse"),
    ):
        named = rows[rows[column] != ""].drop_duplicates(column)
        if len(named) > 1:
            second = named.iloc[1]
            raise InputError(
                f"{second.file}, row {second.row}: the column {column} names "
                f"{listing(named[column])}, but {advice}"
            )
