"""Match the rows of tables to a network, in canonical units."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import pandas as pd

from ..errors import InputError, listing
from ..network.model import Network
from ..settings import Settings
from .matcher import KeptLaw, Matcher
from .measured import Faulty, Lacking, is_unfilled, measured
from .observations import Observation, Observations, Unused
from .quantities import BOUNDS, DEFAULT_CONDITION, QUANTITIES, quantity_named
from .rows import DataFile, Fault, Row, fault_lines
from .table import rows_of


def observe(
    tables: Sequence[pd.DataFrame | DataFile],
    network: Network,
    settings: Settings,
    only: Collection[str] = (),
    earlier: pd.DataFrame | None = None,
    strict: bool = True,
) -> Observations:
    """Match `earlier` and then `tables`. A row that several tables hold counts once.

    Faulty rows are raised together or, unless `strict`, left in `faults`.
    """
    collector = _Collector(Matcher(network, settings), only)
    if earlier is not None:
        collector.add(rows_of(earlier), must_fit=False)
    for table in tables:
        collector.add(rows_of(table))
    found, named = collector.found, collector.named
    if unknown := [name for name in only if name.casefold() not in named]:
        known = listing(filter(None, named.values()), 20) or "none"
        cause = f"the data have no condition {listing(unknown)}; they have: {known}"
        found.faults.append(Fault("", 0, cause))
    if found.faults and strict:
        raise InputError(fault_lines(found.faults))
    present = {row.condition for row in found.rows} | found.missing_uptakes.keys()
    found.conditions = [name for name in named.values() if name and name in present]
    found.matched = list(found.rows)
    network.assumptions.extend(collector.matcher.assumed)
    return found


def own_faults(data: DataFile, settings: Settings) -> list[Fault]:
    """The faults that show without any model."""
    faults = list(data.faults)
    for row in _filled(data):
        try:
            measured(row, "", settings)
        except Faulty as fault:
            faults.append(Fault(row.file, row.row, str(fault)))
        except Lacking:
            continue
    return sorted(dict.fromkeys(faults), key=lambda fault: fault[:2])


def _filled(data: DataFile) -> Iterator[Row]:
    for row in data.rows:
        if (quantity := quantity_named(row.quantity)) != row.quantity:
            row = row._replace(quantity=quantity)
        if not is_unfilled(row):
            yield row


class _Collector:
    def __init__(self, matcher: Matcher, only: Collection[str]) -> None:
        self.matcher, self.only = matcher, {name.casefold() for name in only}
        self.found = Observations()
        # The first spelling of each condition, whatever its letter case.
        self.named: dict[str, str] = {}
        self._counted: Counter[tuple[object, ...]] = Counter()

    def add(self, data: DataFile, must_fit: bool = True) -> None:
        repeats: Counter[tuple[object, ...]] = Counter()
        faults, lacking = list(data.faults), []
        filled = kept = 0
        for row in _filled(data):
            filled += 1
            condition = self._condition(row)
            if self.only and condition and condition.casefold() not in self.only:
                continue
            try:
                self._take(self.matcher.match(row, condition), repeats)
            except Faulty as fault:
                faults.append(Fault(row.file, row.row, str(fault)))
            except Lacking as cause:
                kept += isinstance(cause, KeptLaw)
                about = " ".join(filter(None, (row.reaction, row.species, row.gene)))
                lacking.append(
                    Unused(row.file, row.row, row.quantity, about, condition, str(cause))
                )
                if row.quantity == "lower_bound" and row.value < 0:
                    self.found.missing_uptakes.setdefault(condition, []).append(row.reaction)
        self._counted |= repeats
        for doubt in data.doubts:
            self.matcher.assumed[f"{doubt._replace(file=Path(doubt.file).name)}."] = None
        self.found.unused += lacking
        if (
            must_fit
            and not faults
            and (verdict := _verdict(filled, repeats.total(), kept, lacking))
        ):
            faults += [Fault(data.name, 0, verdict)] if data.rows else []
        self.found.faults += sorted(dict.fromkeys(faults), key=lambda fault: fault[:2])

    def _condition(self, row: Row) -> str:
        if row.quantity not in QUANTITIES or not QUANTITIES[row.quantity].state:
            return ""
        name = row.condition or ("" if row.quantity in BOUNDS else DEFAULT_CONDITION)
        return self.named.setdefault(name.casefold(), name)

    def _take(self, row: Observation, repeats: Counter[tuple[object, ...]]) -> None:
        key = row.subject, f"{row.value:.10g} {row.sd:.10g} {row.gsd:.10g}"
        repeats[key] += 1
        rows = self.found.rows
        if repeats[key] > self._counted.get(key, 0):
            rows.append(row)
        elif row.quantity in BOUNDS:
            # A bound is a setting, of which the last one holds.
            rows[:] = [other for other in rows if other.subject != row.subject] + [row]


def _verdict(filled: int, fitting: int, kept: int, lacking: list[Unused]) -> str:
    """Why a file as a whole is of no use, if it is not."""
    if kept > fitting:
        return (
            f"{kept} rows give constants of reactions that have rate laws of their own; "
            "--replace-laws inserts ours, which have these constants"
        )
    if lacking and not fitting:
        return f"no row fits the model; row {lacking[0].row}: {lacking[0].cause}"
    return "" if filled else "no row has a value"
