"""What reading a file gives, before any model is known."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

TEXT = ("quantity", "reaction", "species", "gene", "parameter", "condition", "unit", "scale")
NUMBERS = ("value", "sd", "gsd")
# What programs write into a text cell that is empty. `NA` may also be sodium.
EMPTY = frozenset({"nan", "NaN", "NAN", "N/A", "n/a", "#N/A", "NULL", "null", "-", "–", "—"})


class Row(NamedTuple):
    quantity: str = ""
    reaction: str = ""
    species: str = ""
    gene: str = ""
    parameter: str = ""
    condition: str = ""
    unit: str = ""
    scale: str = ""
    value: float = math.nan
    sd: float = math.nan
    gsd: float = math.nan
    file: str = ""
    row: int = 0
    # "blank": nothing was filled in. "wide": one of several columns of values. "sbtab".
    form: str = ""
    # Why the row cannot be used, whatever the model.
    useless: str = ""
    # Identifiers to try where the row's own ids find nothing.
    reaction_alias: str = ""
    species_alias: str = ""


class Fault(NamedTuple):
    file: str
    row: int
    cause: str

    def __str__(self) -> str:
        where = f"{self.file}, row {self.row}" if self.row else self.file
        return f"{where}: {self.cause}" if where else self.cause


@dataclass
class DataFile:
    name: str
    rows: list[Row] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    # The settings that its prior and configuration tables ask for.
    settings: dict[str, Any] = field(default_factory=dict)
    # What was passed over: plainly no data, and what might have been meant as data.
    notes: list[Fault] = field(default_factory=list)
    doubts: list[Fault] = field(default_factory=list)


def fault_lines(faults: list[Fault], most: int = 50) -> str:
    more = [f"and {len(faults) - most} more; `sbmlparam check` lists them"] * (len(faults) > most)
    return "\n".join([*map(str, faults[:most]), *more])
