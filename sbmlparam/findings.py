"""Everything that is wrong with a model and its data, and what a fit would assume."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from .data.match import own_faults
from .data.observations import Unused, by_cause
from .data.rows import DataFile, Fault
from .errors import SbmlparamError, listing
from .inputs import Inputs, read_inputs
from .network.model import Network
from .network.sources import Source
from .settings import Settings

# So many causes are printed for one file's unused rows; `problems` has them all.
_MOST_CAUSES = 20


@dataclass(repr=False)
class Findings:
    """Errors stop a fit. It would go on without the unused rows, and in spite of the notes."""

    errors: list[Fault] = field(default_factory=list)
    unused: list[Unused] = field(default_factory=list)
    notes: list[Fault] = field(default_factory=list)
    contents: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    network: Network | None = None

    @property
    def ok(self) -> bool:
        return not self.errors

    @property
    def problems(self) -> pd.DataFrame:
        """Every error, unused row and note, in the columns level, file, row and cause."""
        rows = [("error", *fault) for fault in self.errors]
        rows += [("unused", row.file, row.row, row.cause) for row in self.unused]
        rows += [("note", *note) for note in self.notes]
        return pd.DataFrame(rows, columns=["level", "file", "row", "cause"])

    @property
    def summary(self) -> str:
        lines = list(self.contents)
        for title, entries in (
            ("A fit would assume:", self.assumptions),
            ("Notes:", self.notes),
            (f"A fit would leave out {_count(len(self.unused), 'row')}:", self._left_out()),
            ("Errors:", self.errors),
        ):
            lines += [title, *(f"  {entry}" for entry in entries)] if entries else []
        return "\n".join([*lines, f"{_count(len(self.errors) or 'No', 'error')}."])

    def __repr__(self) -> str:
        return self.summary

    def fail(self, error: SbmlparamError) -> None:
        self.errors += [Fault("", 0, line) for line in str(error).splitlines()]

    def _left_out(self) -> list[str]:
        lines = []
        for file in dict.fromkeys(row.file for row in self.unused):
            causes = by_cause(row for row in self.unused if row.file == file)
            lines += causes[:_MOST_CAUSES]
            if (more := len(causes) - _MOST_CAUSES) > 0:
                lines.append(f"{file}: and {more} more causes; -o FILE lists every row")
        return lines


def examine(
    findings: Findings,
    source: Source | None,
    files: Sequence[DataFile],
    changes: Mapping[str, Any],
    only: Collection[str],
    fresh: bool,
    replace_laws: bool,
) -> None:
    """Go as far as a fit does before it searches, past every fault that allows going on."""
    findings.notes += [note for data in files for note in data.notes]
    inputs = None
    try:
        if source is not None:
            inputs = read_inputs(source, files, changes, only, fresh, replace_laws, strict=False)
    except SbmlparamError as error:
        findings.fail(error)
    if inputs is None:
        findings.errors += [fault for data in files for fault in own_faults(data, Settings())]
        return
    findings.network = inputs.network
    findings.errors += inputs.observations.faults
    findings.notes += [Fault(inputs.source.origin, 0, text) for text in _oddities(inputs.network)]
    try:
        problem = inputs.problem()
        findings.assumptions = inputs.assumptions(problem, problem.gaussian.mean)
    except SbmlparamError as error:
        findings.fail(error)
        findings.assumptions = inputs.network.assumptions
    findings.unused = inputs.observations.unused
    findings.contents = _contents(inputs)


def _count(number: int | str, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _contents(inputs: Inputs) -> list[str]:
    network, observations = inputs.network, inputs.observations
    size = _count(len(network.reactions), "reaction")
    lines = [f"{network.id}: {size}, {len(network.species)} species."]
    if counts := Counter(row.quantity for row in observations.rows):
        kinds = ", ".join(f"{n} {quantity}" for quantity, n in counts.items())
        lines.append(f"A fit would use {_count(counts.total(), 'row')}: {kinds}.")
    if observations.conditions:
        lines.append(f"Conditions: {listing(observations.conditions, 30)}.")
    return lines


def _oddities(network: Network) -> list[str]:
    """What is legal in a model, but often a slip."""
    uses = Counter(i for reaction in network.reactions for i in reaction.stoichiometry)
    free = [(uses[i], network.label(s.id)) for i, s in enumerate(network.species) if not s.fixed]
    kinds = {
        "species in no reaction": [name for n, name in free if n == 0],
        "dead ends, whose one reaction has no steady flux": [name for n, name in free if n == 1],
    }
    return [f"{kind}: {listing(names)}" for kind, names in kinds.items() if names]
