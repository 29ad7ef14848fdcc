"""Rows of data that fit the network, and those that do not."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from ..errors import listing
from .quantities import EFFECTORS, QUANTITIES
from .rows import NUMBERS, TEXT, Fault


@dataclass
class Observation:
    """One row in canonical units. Reactions and species are {index: coefficient} sums."""

    quantity: str
    value: float
    sd: float
    gsd: float
    file: str
    row: int
    condition: str = ""
    reactions: dict[int, float] = field(default_factory=dict)
    species: dict[int, float] = field(default_factory=dict)
    gene: str = ""
    # The id of a kept law's parameter, or of one isoenzyme.
    parameter: str = ""
    # Rows with the same scale are relative: they share one unknown factor.
    scale: str = ""
    # The row's own words for its reaction and species.
    reaction_text: str = ""
    species_text: str = ""
    # The standard deviation that the fit uses, of the logarithm for a positive quantity.
    error: float = 0.0
    # How much of that is due to repeats that disagree, as a factor.
    widening: float = 1.0

    @property
    def reaction(self) -> int:
        return next(iter(self.reactions), -1)

    @property
    def one_species(self) -> int:
        return next(iter(self.species), -1)

    @property
    def subject(self) -> tuple[object, ...]:
        """Equal for rows that measure the same thing."""
        sums = tuple(sorted(self.reactions.items())), tuple(sorted(self.species.items()))
        return self.quantity, self.condition, sums, self.gene, self.parameter, self.scale

    @property
    def about(self) -> str:
        parts = (self.reaction_text, self.species_text, self.gene, self.parameter)
        return " ".join(filter(None, parts))


@dataclass(frozen=True)
class Unused:
    """A row that the fit leaves out, and why."""

    file: str
    row: int
    quantity: str
    about: str
    condition: str
    cause: str


@dataclass
class Observations:
    rows: list[Observation] = field(default_factory=list)
    unused: list[Unused] = field(default_factory=list)
    # The rows that fit the network, whether or not this fit can use them.
    matched: list[Observation] = field(default_factory=list)
    # In order of appearance.
    conditions: list[str] = field(default_factory=list)
    # For each condition, the uptakes that its medium opens and the model lacks.
    missing_uptakes: dict[str, list[str]] = field(default_factory=dict)
    # The conditions that were left out whole, with the cause.
    lost_conditions: dict[str, str] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)

    def of(self, *quantities: str, condition: str | None = None) -> list[Observation]:
        """Rows of some quantities; a row without a condition belongs to all of them."""
        return [
            row
            for row in self.rows
            if row.quantity in quantities
            and (condition is None or row.condition in ("", condition))
        ]

    def leave_out(self, rows: Iterable[Observation], cause: str) -> None:
        dropped = {id(row): row for row in rows}
        self.rows = [row for row in self.rows if id(row) not in dropped]
        self.unused += [
            Unused(row.file, row.row, row.quantity, row.about, row.condition, cause)
            for row in dropped.values()
        ]

    def leave_out_condition(self, condition: str, cause: str) -> None:
        self.leave_out([row for row in self.rows if row.condition == condition], cause)
        self.conditions.remove(condition)
        self.lost_conditions[condition] = cause

    def to_csv(self) -> str:
        """The rows as a data table that `from_csv` reads back without loss."""
        cells = [
            (r.quantity, r.reaction_text, r.species_text, r.gene, r.parameter, r.condition)
            + (QUANTITIES[r.quantity].unit, r.scale, r.value, r.sd, r.gsd, r.file, r.row)
            for r in self.matched
            if r.condition in ("", *self.conditions)
        ]
        frame = pd.DataFrame(cells, columns=[*TEXT, *NUMBERS, "file", "row"])
        # Folders are the user's private matter, and the file will be shared.
        frame["file"] = frame.file.astype(str).str.replace(r"^.*[/\\]", "", regex=True)
        return frame.to_csv(index=False, lineterminator="\n") if cells else ""


def regulation_of(observations: Observations) -> pd.DataFrame | None:
    """The rows that shape rate laws, without the values that a posterior already holds."""
    rows = [row for row in observations.matched if row.quantity in (*EFFECTORS, "subunits")]
    if not rows:
        return None
    table = from_csv(Observations(matched=rows).to_csv())
    table.loc[table.quantity != "subunits", list(NUMBERS)] = float("nan")
    return table.drop_duplicates(list(TEXT))


def by_cause(rows: Iterable[Unused]) -> list[str]:
    """One line for each file and cause, with its rows. Rare causes, such as typos, come first."""
    groups: dict[tuple[str, str], dict[int, None]] = {}
    for row in rows:
        # The assumptions say at length why a condition was left out.
        whole = row.cause.startswith(f"condition {row.condition}: ")
        cause = f"the condition {row.condition} is left out whole" if whole else row.cause
        groups.setdefault((row.file, cause), {})[row.row] = None
    return [
        f"{file}, row{'s' * (len(numbers) > 1)} {listing(map(str, numbers), 4)}: {cause}"
        for (file, cause), numbers in sorted(groups.items(), key=lambda group: len(group[1]))
    ]


def from_csv(text: str) -> pd.DataFrame:
    """The table that `Observations.to_csv` wrote."""
    return pd.read_csv(
        io.StringIO(text),
        dtype=dict.fromkeys((*TEXT, "file"), str) | dict.fromkeys(NUMBERS, float),
        keep_default_na=False,
        na_values={column: [""] for column in NUMBERS},
        float_precision="round_trip",
    )
