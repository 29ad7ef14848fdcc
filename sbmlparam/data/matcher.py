"""Find what one row is about in a network."""

import math
import re

from ..errors import listing
from ..network.model import Network
from ..network.names import Names, plain_id
from ..settings import Settings
from .measured import Faulty, Lacking, cell_size, measured, standard_shift
from .numbers import plain
from .observations import Observation
from .quantities import BOUNDS, QUANTITIES
from .rows import Row


class KeptLaw(Lacking):
    """The row gives a constant of our laws, and the reaction keeps its own."""


class Matcher:
    def __init__(self, network: Network, settings: Settings) -> None:
        self.network, self.settings = network, settings
        self.reactions = Names.of_reactions(network)
        self.species = Names.of_species(network)
        self.genes = Names.of_genes(network)
        # What rows left unsaid, in plain words.
        self.assumed: dict[str, None] = {}

    def match(self, row: Row, condition: str) -> Observation:
        found, unit = measured(row, condition, self.settings)
        about = QUANTITIES[row.quantity].about
        if "reaction" in about and (text := self._id(self.reactions, row, found)):
            found.reactions = self._sum(self.reactions, text, row.quantity == "flux")
            found.reaction_text = text
        if "species" in about:
            text = self._id(self.species, row, found)
            found.species = self._sum(self.species, text, row.quantity == "concentration", found)
            found.species_text = text
        if "gene" in about:
            found.gene = self.genes.ids[self._one(self.genes, row.gene)]
        if row.quantity == "growth_rate":
            if self.network.biomass is None:
                raise Lacking("the model has no biomass reaction")
            found.reactions = {self.network.biomass: 1 / self.settings.flux_unit}
        self._check_fit(found, unit.power)
        if unit.standard is not None and not unit.power:
            self._restate(found, unit.standard)
        if unit.per_cell:
            size = cell_size(row, self.settings)
            self.assumed[f"Molecules per cell are in {size:g} fL (the setting cell_size)."] = None
        if row.quantity == "flux" and self.network.has_objective and not (row.unit or row.scale):
            self.assumed["Fluxes without a unit are in mM/s, not in mmol/gDW/h."] = None
        return found

    def _id(self, names: Names, row: Row, found: Observation) -> str:
        """The row's id or, if that finds nothing, an SBtab identifier that finds one thing."""
        species = names is self.species
        own, alias = (
            (row.species, row.species_alias) if species else (row.reaction, row.reaction_alias)
        )
        if alias and not names.find(own):
            options = names.find(alias)
            options = self._likeliest_species(options, found) if species else options
            if len(options) == 1:
                return names.ids[options[0]]
            if not own:
                cause = names.ambiguous(alias, options) if options else names.missing(alias)
                raise Lacking(f"the row names no {names.kind}, and {cause}")
        return own

    def _order(self, row: Observation) -> float:
        members = self.network.reactions[row.reaction].stoichiometry.items()
        return sum(n for i, n in members if not self.network.species[i].solvent)

    def _restate(self, row: Observation, standard: float) -> None:
        """From another standard concentration to ours: mM for a keq, and 1 M for energies."""
        if row.quantity == "keq":
            factor = standard ** self._order(row)
            row.value, row.sd = row.value * factor, row.sd * factor
        elif row.quantity == "dgr":
            row.value += self._order(row) * standard_shift(standard, self.settings)
        elif not self.network.species[row.one_species].solvent:
            row.value += standard_shift(standard, self.settings)

    def _sum(
        self, names: Names, text: str, may_sum: bool, row: Observation | None = None
    ) -> dict[int, float]:
        if not may_sum or names.find(text):
            return {self._one(names, text, row): 1.0}
        parts = re.split(r"(?:^|\s+)([+-])\s*|(\+)", plain(text))
        # Ids may hold hyphens, so `PFK-FBP` is a difference only if both are ids.
        tight = re.split(r"\s*([+-])\s*", plain(text))
        if names is self.reactions and all(map(names.find, filter(None, tight[::2]))):
            parts = tight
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
            raise Lacking("its reactions were pruned from the model")
        if not terms or (names is self.species and min(terms.values()) <= 0):
            raise Faulty(f"{text!r} is not a sum of {names.kind} ids")
        return terms

    def _one(self, names: Names, name: str, row: Observation | None = None) -> int:
        found = names.find(name)
        if len(found) > 1 and row is not None:
            found = self._likeliest_species(found, row)
        if len(found) > 1:
            raise Faulty(names.ambiguous(name, found))
        if not found:
            raise Lacking(names.missing(name))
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
        for s in species:
            if s.ruled:
                raise Lacking(f"an assignment rule sets {s.id}")
            if s.solvent and (row.quantity, s.role) != ("dgf", "water"):
                raise Lacking("water and protons do not saturate, and have set levels")
        if row.quantity == "parameter":
            return self._check_parameter(row)
        if not row.reactions or row.quantity in ("flux", "growth_rate", *BOUNDS):
            return None
        reaction = self.network.reactions[row.reaction]
        if reaction.law == "kept":
            raise KeptLaw(f"{reaction.id} has a rate law of its own; --replace-laws inserts ours")
        if reaction.role != "enzyme" and (reaction.law, row.quantity) != ("drain", "km"):
            raise Lacking(f"{reaction.id} is modelled as {reaction.role}, without an enzyme")
        one_way = reaction.law in ("drain", "irreversible")
        if one_way and row.quantity in ("kcat_reverse", "kv"):
            raise Lacking(f"the law of {reaction.id} is irreversible")
        n = reaction.stoichiometry.get(row.one_species, 0)
        if row.quantity == "km" and (n == 0 or (one_way and n > 0)):
            raise Lacking(f"{species[0].id} is not a reactant that binds in {reaction.id}")
        if len(reaction.enzymes) > 1 and row.quantity not in ("keq", "dgr"):
            isoenzymes = [enzyme.id for enzyme in reaction.enzymes]
            if row.parameter not in isoenzymes:
                raise Faulty(f"name one of {listing(isoenzymes)} in the column `parameter`")
        if power and not math.isclose(power, order := self._order(row)):
            raise Faulty(f"the keq of {reaction.id} has the unit mM^{order:g}")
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
            raise Lacking(f"no kept law has a positive parameter {row.parameter!r}")
        if len(owners) > 1 and any(local for _, local in owners):
            raise Faulty(f"several laws have a parameter {row.parameter}; name the reaction")
        row.reactions = {owners[0][0]: 1.0}
