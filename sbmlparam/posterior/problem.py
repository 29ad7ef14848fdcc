"""Everything that step 2 needs: the Gaussian of step 1, the conditions and their terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, Mask, Sparse, ints, selection
from ..data.joint import Joint
from ..data.observations import Observations
from ..errors import InputError
from ..kinetics.laws import Laws
from ..progress import stage
from ..settings import Settings
from ..steady.engine import Condition, Engine, KernelEngine
from ..steady.homeostasis import Homeostasis
from ..thermo.energies import Energies
from .balancing import Elimination, Gaussian, balance
from .conditions import Setup
from .constants import constant_data, constant_priors, energy_prior, joint_data
from .measurements import add_measurements
from .objective import Objective
from .states import StatePriors
from .terms import Row, Rows, extend


@dataclass(frozen=True)
class Earlier:
    """An earlier posterior in its own coordinates, some of which are constants that we share."""

    mean: Floats
    precision: Sparse
    ids: Sequence[str]


@dataclass
class Problem:
    """z ends, after the conditions, with the coordinates of an earlier fit that are not ours."""

    laws: Laws
    setups: list[Setup]
    # Before and after the data on constants.
    prior: Gaussian
    gaussian: Gaussian
    # The rows of step 1 and of step 2.
    linear: Rows
    rows: Rows
    copies: list[tuple[int, int]] = field(default_factory=list)
    # Medium concentrations that vary, and whose only prior is a term of step 2.
    media: list[int] = field(default_factory=list)
    # Set when libRoadRunner does the work.
    record_engine: Engine | None = None
    _regulated: dict[tuple[int, bool], Homeostasis] = field(default_factory=dict)

    @property
    def conditions(self) -> list[Condition]:
        return [setup.condition for setup in self.setups]

    @cached_property
    def anchored(self) -> bool:
        return self.laws.network.anchored

    @property
    def size(self) -> int:
        return len(self.gaussian.mean)

    @cached_property
    def kernel_engine(self) -> KernelEngine:
        return KernelEngine(self.laws, self.conditions)

    @property
    def engine(self) -> Engine:
        return self.record_engine or self.kernel_engine

    def regulated(self, z: Floats, c: int) -> tuple[Homeostasis, Floats]:
        """The dynamics of one condition, and z or its rows as they read it."""
        own = self.laws.one_condition(z, c)
        key = c, c in self.regulated_conditions(np.atleast_2d(z)[0])
        if key not in self._regulated:
            first = np.atleast_2d(own)[0]
            self._regulated[key] = Homeostasis(self.laws, self.conditions[c], first)
        return self._regulated[key], self._regulated[key].extend(own)

    def regulated_conditions(self, z: Floats) -> dict[int, int]:
        """For each condition with homeostasis, where z holds its strength."""
        laws, count = self.laws, len(self.setups)
        places = {c: laws.at(laws.homeostasis, c) for c in range(count) if laws.homeostasis}
        return {c: k for c, k in places.items() if z[k] > 0}

    def mask(self, *indices: Ints) -> Mask:
        mask = np.zeros(self.size, dtype=bool)
        for index in indices:
            mask[index] = True
        return mask

    @cached_property
    def dynamic(self) -> Ints:
        return np.concatenate([c.species(self.laws) for c in self.conditions])

    @cached_property
    def fluxes(self) -> Ints:
        return np.concatenate([c.fluxes(self.laws) for c in self.conditions])

    @cached_property
    def levels(self) -> Ints:
        """The level of each running edge, in the kernel's order."""
        return np.concatenate([self.laws.levels(c.edges, c.index) for c in self.conditions])

    @cached_property
    def free(self) -> Mask:
        """The entries that vary and that step 2 reads."""
        laws, terms = self.laws, self.rows.matrix(self.rows.rows)
        read = self.mask(
            self.kernel_engine.kernel.column,
            terms.indices[terms.indices < self.size],
            self.rows.features().column,
            np.arange(laws.size(len(self.setups)), self.size),
        )
        read[self.gaussian.precision[laws.size(len(self.setups)) :].indices] = True
        varies = self.mask(self.gaussian.support, ints(self.media))
        derived = [self.dynamic, self.fluxes, *([self.levels] if self.anchored else [])]
        return ((read | laws.network.keeps_laws) & varies) | self.mask(*derived)

    @cached_property
    def parameters(self) -> Mask:
        """The paper's θ, but for the moiety totals."""
        return self.free & ~self.mask(self.dynamic, self.fluxes)

    @cached_property
    def elimination(self) -> Elimination:
        support = self.gaussian.support
        return Elimination(self.gaussian, support[~self.free[support]])

    @cached_property
    def objective(self) -> Objective:
        return Objective(self.elimination.marginal, self.rows.terms(), self.rows.features())

    def complete(self, z: Floats, mean: Floats | None = None) -> Floats:
        """Fill in what step 2 does not read."""
        z = self.elimination.complete(z, self.gaussian.mean if mean is None else mean)
        for target, source in self.copies:
            z[target] = z[source]
        return z

    def residuals(self, draws: Floats) -> tuple[list[Row], Floats]:
        """The rows of data, and by how much each draw exceeds each."""
        data = [[row for row in rows.rows if row.sources] for rows in (self.linear, self.rows)]
        predicted = [
            rows.matrix(own) @ extend(rows.features(), draws).T
            for rows, own in zip((self.linear, self.rows), data)
        ]
        found = data[0] + data[1]
        return found, np.vstack(predicted).T - [row.target for row in found]


def pose(
    laws: Laws,
    setups: list[Setup],
    observations: Observations,
    settings: Settings,
    energies: Energies,
    earlier: Earlier | None = None,
    joint: Sequence[Joint] = (),
) -> Problem:
    """Gather priors and data, and do step 1."""
    stage("Balancing the constants")
    base, precision, settled = inherit(laws, earlier, len(setups))
    precision, size = precision + energy_prior(laws, energies, base, settled), len(base)
    linear, rows = Rows(size), Rows(size)
    fluxes = [setup.flux for setup in setups] if laws.network.anchored else []
    constant_priors(linear, laws, settings, energies, fluxes, base, settled)
    states = StatePriors(laws, settings, observations, linear, rows, base)
    for setup in setups:
        states.add(setup)
        add_measurements(rows, laws, observations, setup)
    start = Gaussian(base, sparse.csr_array(precision))
    prior = gaussian = first_posterior(start, linear)
    count = len(linear.rows)
    constant_data(linear, laws, observations)
    for measured in joint:
        joint_data(linear, laws, measured)
    if len(linear.rows) > count:
        gaussian = first_posterior(start, linear, prior.support)
    return Problem(laws, setups, prior, gaussian, linear, rows, states.copies, states.media)


def first_posterior(start: Gaussian, linear: Rows, free: Ints | None = None) -> Gaussian:
    """Unless `free` says which, the free entries are those that a prior covers."""
    terms = linear.terms()
    mask = np.zeros(len(start.mean), dtype=bool)
    mask[np.concatenate([start.support, terms.matrix.indices]) if free is None else free] = True
    return balance(start, terms, mask)


def inherit(
    laws: Laws, earlier: Earlier | None, conditions: int
) -> tuple[Floats, Sparse, set[int]]:
    """A mean and a precision over z from an earlier posterior, and the entries that it covers."""
    size = laws.size(conditions)
    if earlier is None:
        return np.zeros(size), sparse.csr_array((size, size)), set()
    ours = {variable.id: k for k, variable in enumerate(laws.constants)}
    places = ints([ours.get(name, -1) for name in earlier.ids])
    if (places < 0).all():
        raise InputError("the fit given as --prior shares no constant with this model")
    places[places < 0] = size + np.arange((places < 0).sum())
    scatter = selection(places, max(size, places.max() + 1))
    return scatter @ earlier.mean, scatter @ earlier.precision @ scatter.T, set(places.tolist())
