"""The network as the rest of the package sees it."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Floats, Mask, Sparse, floats, from_rows
from .genes import Rule

# Networks without an objective are fitted in parameter coordinates up to this many reactions.
_PATHWAY_SIZE = 250


@dataclass
class Compartment:
    id: str
    name: str = ""
    size: float = 1.0


@dataclass
class Species:
    id: str
    compartment: str
    name: str = ""
    role: str = "metabolite"
    fixed: bool = False
    concentration: float = math.nan
    formula: str = ""
    charge: float = 0.0
    identifiers: tuple[str, ...] = ()
    # Species of one compound share a formation energy.
    compound: str = ""
    # Whether the species' symbol in formulas stands for an amount.
    amount: bool = False
    # Whether an assignment rule sets it.
    ruled: bool = False

    @property
    def solvent(self) -> bool:
        return self.role in ("water", "proton")


@dataclass
class Enzyme:
    """One catalyst of a reaction. Effectors are (quantity, species) pairs, such as ("ki", 3)."""

    id: str
    subunits: float = 1.0
    effectors: list[tuple[str, int]] = field(default_factory=list)
    # ("kcat_kinase" or "kcat_phosphatase", id of the modifying enzyme)
    modifiers: list[tuple[str, str]] = field(default_factory=list)
    # The species that stands for this enzyme in the model, if any.
    species: int | None = None


@dataclass
class Reaction:
    id: str
    stoichiometry: dict[int, float]
    name: str = ""
    role: str = "enzyme"
    law: str = "convenience"
    lower: float = -math.inf
    upper: float = math.inf
    objective: float = 0.0
    rule: Rule | None = None
    identifiers: tuple[str, ...] = ()
    enzymes: list[Enzyme] = field(default_factory=list)
    # Parameters of a kept law, by (id, whether it is local), with their values.
    parameters: dict[tuple[str, bool], float] = field(default_factory=dict)
    # Water made and charge moved that the stoichiometry leaves out.
    water: float = 0.0
    charge: float = 0.0


@dataclass
class Gene:
    id: str
    names: tuple[str, ...] = ()


@dataclass
class Network:
    """Species, reactions and their roles. Bounds are in mmol/gDW/h, concentrations in mM."""

    id: str
    compartments: dict[str, Compartment]
    species: list[Species]
    reactions: list[Reaction]
    genes: dict[str, Gene] = field(default_factory=dict)
    # The compartment whose volume the fluxes refer to.
    cytosol: str = ""
    has_bounds: bool = False
    # A file keeps its units if it keeps laws or rules. They are given here in mM and s.
    keeps_units: bool = False
    concentration_unit: float = 1.0
    time_unit: float = 1.0
    # The input's own id, where it differs from the SBML id.
    labels: dict[str, str] = field(default_factory=dict)
    # The priors and experiments of a Maud input, whose numbers carry no units.
    maud: dict[str, Any] | None = None
    # The plain ids of reactions that an earlier run pruned, which carry no flux.
    pruned: frozenset[str] = frozenset()
    assumptions: list[str] = field(default_factory=list)

    def label(self, sbml_id: str) -> str:
        return self.labels.get(sbml_id, sbml_id)

    @cached_property
    def stoichiometry(self) -> Sparse:
        """Species by reactions, in compressed columns."""
        return from_rows([r.stoichiometry for r in self.reactions], len(self.species)).T

    @property
    def floating(self) -> Mask:
        return np.array([not s.fixed for s in self.species], dtype=bool)

    @property
    def volumes(self) -> Floats:
        """The volume that holds each species, relative to the cytosol's."""
        sizes = floats([self.compartments[s.compartment].size for s in self.species])
        return sizes / self.compartments[self.cytosol].size

    @property
    def keeps_laws(self) -> bool:
        return any(r.law == "kept" for r in self.reactions)

    @property
    def has_objective(self) -> bool:
        return self.has_bounds and any(r.objective for r in self.reactions)

    @property
    def anchored(self) -> bool:
        """Whether fluxes have a prior around a reference distribution, which fixes their signs."""
        large = len(self.reactions) > _PATHWAY_SIZE
        return (self.has_objective or large) and not self.keeps_laws and self.maud is None

    @property
    def biomass(self) -> int | None:
        """The reaction whose flux is the growth rate."""
        found = [j for j, r in enumerate(self.reactions) if r.role == "biomass"]
        return max(found, key=lambda j: abs(self.reactions[j].objective), default=None)
