"""Match the rows of tables to a network, in canonical units."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from ..errors import InputError, listing
from ..network.model import Network
from ..network.names import Names, plain_id
from ..settings import Settings
from .observations import Observation, Observations, Unused
from .quantities import BOUNDS, DEFAULT_CONDITION, EFFECTORS, QUANTITIES
from .units import UnitError, conversion


class _Lacking(Exception):
    """The model lacks what a row is about; the row is left out."""


class _Faulty(Exception):
    """A row is wrong in itself; the job stops."""


def observe(
    tables: Sequence[pd.DataFrame],
    network: Network,
    settings: Settings,
    only: Collection[str] = (),
    earlier: pd.DataFrame | None = None,
) -> Observations:
    """Match `earlier` and then `tables`. A row that several tables hold counts once."""
    matcher = _Matcher(network, settings)
    found = Observations()
    faults: list[str] = []
    counted: Counter[tuple[object, ...]] = Counter()
    named: dict[str, None] = {}
    for table in [earlier, *tables] if earlier is not None else tables:
        repeats: Counter[tuple[object, ...]] = Counter()
        lacking: list[Unused] = []
        for row in table.itertuples():
            condition = _condition(row)
            named[condition] = None
            if only and condition and condition not in only:
                continue
            try:
                observation = matcher.match(row, condition)
            except (_Faulty, UnitError) as fault:
                faults.append(f"{row.file}, row {row.row}: {fault}")
            except _Lacking as cause:
                about = " ".join(filter(None, (row.reaction, row.species, row.gene)))
                lacking.append(
                    Unused(row.file, row.row, row.quantity, about, condition, str(cause))
                )
                if row.quantity == "lower_bound" and row.value < 0:
                    found.missing_uptakes.setdefault(condition, []).append(row.reaction)
            else:
                numbers = (observation.value, observation.sd, observation.gsd)
                key = (*observation.subject, *(f"{number:.10g}" for number in numbers))
                repeats[key] += 1
                # A bound is a setting, of which the last one holds.
                if repeats[key] > counted[key]:
                    found.rows.append(observation)
                elif observation.quantity in BOUNDS:
                    _move_to_end(found.rows, observation)
        counted |= repeats
        found.unused += lacking
        if lacking and not repeats and table is not earlier:
            first = lacking[0]
            faults.append(f"{first.file}: no row fits the model; row {first.row}: {first.cause}")
    if unknown := [name for name in only if name not in named]:
        known = listing(filter(None, named), 20) or "none"
        faults.append(f"the data have no condition {listing(unknown)}; they have: {known}")
    if faults:
        more = [f"and {len(faults) - 50} more"] if len(faults) > 50 else []
        raise InputError("\n".join(faults[:50] + more))
    present = {row.condition for row in found.rows} | found.missing_uptakes.keys()
    found.conditions = [name for name in named if name and name in present]
    found.matched = list(found.rows)
    return found


def _move_to_end(rows: list[Observation], row: Observation) -> None:
    rows[:] = [other for other in rows if other.subject != row.subject] + [row]


def _condition(row: Any) -> str:
    if row.quantity not in QUANTITIES or not QUANTITIES[row.quantity].state:
        return ""
    return row.condition or ("" if row.quantity in BOUNDS else DEFAULT_CONDITION)


class _Matcher:
    def __init__(self, network: Network, settings: Settings) -> None:
        self.network, self.settings = network, settings
        self.reactions = Names.of_reactions(network)
        self.species = Names.of_species(network)
        self.genes = Names.of_genes(network)
        self._missing: dict[tuple[str, str], str] = {}

    def match(self, row: Any, condition: str) -> Observation:
        if row.quantity not in QUANTITIES:
            raise _Faulty(f"unknown quantity {row.quantity!r}; use {listing(QUANTITIES, 30)}")
        quantity = QUANTITIES[row.quantity]
        for column in quantity.about:
            if not getattr(row, column) and not (row.quantity == "parameter" and row.parameter):
                raise _Faulty(f"a {row.quantity} row needs a {column}")
        factor, power = conversion(row.unit, row.quantity, self.settings.cell_volume)
        if row.scale:
            factor = 1.0
        found = Observation(
            row.quantity, row.value * factor, row.sd * factor, row.gsd, row.file, row.row, condition
        )
        found.parameter, found.scale = row.parameter, row.scale
        self._check_numbers(found)
        if "reaction" in quantity.about and row.reaction:
            found.reactions = self._sum(self.reactions, row.reaction, row.quantity == "flux")
            found.reaction_text = row.reaction
        if "species" in quantity.about:
            found.species = self._sum(
                self.species, row.species, row.quantity == "concentration", found
            )
            found.species_text = row.species
        if "gene" in quantity.about:
            found.gene = self.genes.ids[self._one(self.genes, row.gene)]
        if row.quantity == "growth_rate":
            if self.network.biomass is None:
                raise _Lacking("the model has no biomass reaction")
            found.reactions = {self.network.biomass: 1 / self.settings.flux_unit}
        self._check_fit(found, power)
        return found

    def _check_numbers(self, row: Observation) -> None:
        quantity = QUANTITIES[row.quantity]
        if math.isinf(row.value) and row.quantity not in BOUNDS:
            raise _Faulty(f"the {row.quantity} is infinite")
        if quantity.log and (row.value < 0 or (row.value == 0 and not quantity.state)):
            raise _Faulty(f"a {row.quantity} must be positive, not {row.value:g}")
        if row.sd < 0 or math.isinf(row.sd):
            raise _Faulty("the sd must be a positive number")
        if row.gsd < 0 or 0 < row.gsd < 1 or math.isinf(row.gsd):
            raise _Faulty(f"the gsd is a factor of 1 or more, not {row.gsd:g}")
        if row.scale and row.quantity not in ("concentration", "flux", "enzyme", "protein"):
            raise _Faulty(f"a {row.quantity} cannot be relative, so leave its scale empty")
        if math.isnan(row.value) and row.quantity not in EFFECTORS:
            raise _Lacking("the row has no value")
        if row.value == 0 and (quantity.log or row.scale):
            raise _Lacking("a level of 0 has no logarithm; give a detection limit, or bounds of 0")

    def _sum(
        self, names: Names, text: str, may_sum: bool, row: Observation | None = None
    ) -> dict[int, float]:
        if not may_sum or names.find(text):
            return {self._one(names, text, row): 1.0}
        parts = re.split(r"(?:^|\s+)([+-])\s*|(\+)", text.replace("−", "-"))
        terms: dict[int, float] = {}
        sign = 1.0
        for part in filter(None, parts):
            if part in "+-":
                sign = -1.0 if part == "-" else 1.0
                continue
            scaled = re.fullmatch(r"(\d+\.?\d*)(?:\s*\*\s*|\s+)(\S+)", part.strip())
            weight, name = (float(scaled[1]), scaled[2]) if scaled else (1.0, part.strip())
            if names is self.reactions and plain_id(name) in self.network.pruned:
                continue
            index = self._one(names, name, row)
            terms[index] = terms.get(index, 0.0) + sign * weight
        if not terms and self.network.pruned:
            raise _Lacking("its reactions were pruned from the model")
        if not terms or (names is self.species and min(terms.values()) <= 0):
            raise _Faulty(f"{text!r} is not a sum of {names.kind} ids")
        return terms

    def _one(self, names: Names, name: str, row: Observation | None = None) -> int:
        found = names.find(name)
        if len(found) > 1 and row is not None:
            found = self._likeliest_species(found, row)
        if len(found) > 1:
            raise _Faulty(names.ambiguous(name, found))
        if not found:
            if (names.kind, name) not in self._missing:
                self._missing[names.kind, name] = names.missing(name)
            raise _Lacking(self._missing[names.kind, name])
        return found[0]

    def _likeliest_species(self, found: list[int], row: Observation) -> list[int]:
        """A compound's identifier means its species in the reaction, else in the cytosol."""
        species = self.network.species
        if row.reactions:
            members = self.network.reactions[row.reaction].stoichiometry
            if inside := [i for i in found if i in members]:
                return inside
            places = {species[i].compartment for i in members}
            found = [i for i in found if species[i].compartment in places] or found
        if row.quantity == "concentration":
            return found
        return [i for i in found if species[i].compartment == self.network.cytosol] or found

    def _check_fit(self, row: Observation, power: float) -> None:
        """Whether the reaction's law has the constant that the row gives."""
        species = [self.network.species[i] for i in row.species]
        if any(s.ruled for s in species):
            raise _Lacking("an assignment rule sets this species")
        if any(s.solvent for s in species) and (row.quantity, species[0].role) != ("dgf", "water"):
            raise _Lacking("water and protons do not saturate, and have set levels")
        if row.quantity == "parameter":
            return self._check_parameter(row)
        if not row.reactions or row.quantity in ("flux", "growth_rate", *BOUNDS):
            return None
        reaction = self.network.reactions[row.reaction]
        if reaction.law == "kept":
            raise _Lacking(f"{reaction.id} has a rate law of its own; --replace-laws inserts ours")
        if reaction.role != "enzyme" and (reaction.law, row.quantity) != ("drain", "km"):
            raise _Lacking(f"{reaction.id} is modelled as {reaction.role}, without an enzyme")
        one_way = reaction.law in ("drain", "irreversible")
        if one_way and row.quantity in ("kcat_reverse", "kv"):
            raise _Lacking(f"the law of {reaction.id} is irreversible")
        n = reaction.stoichiometry.get(row.one_species, 0)
        if row.quantity == "km" and (n == 0 or (one_way and n > 0)):
            raise _Lacking(f"{species[0].id} is not a reactant that binds in {reaction.id}")
        if len(reaction.enzymes) > 1 and row.quantity not in ("keq", "dgr"):
            isoenzymes = [enzyme.id for enzyme in reaction.enzymes]
            if row.parameter not in isoenzymes:
                raise _Faulty(f"name one of {listing(isoenzymes)} in the column `parameter`")
        members = reaction.stoichiometry.items()
        order = sum(n for i, n in members if not self.network.species[i].solvent)
        if power and not math.isclose(power, order):
            raise _Faulty(f"the keq of {reaction.id} has the unit mM^{order:g}")
        return None

    def _check_parameter(self, row: Observation) -> None:
        reactions = self.network.reactions
        owners = [
            (j, local)
            for j in (row.reactions or range(len(reactions)))
            for name, local in reactions[j].parameters
            if name == row.parameter
        ]
        if not owners:
            raise _Lacking(f"no kept law has a positive parameter {row.parameter!r}")
        if len(owners) > 1 and any(local for _, local in owners):
            raise _Faulty(f"several laws have a parameter {row.parameter}; name the reaction")
        row.reactions = {owners[0][0]: 1.0}
