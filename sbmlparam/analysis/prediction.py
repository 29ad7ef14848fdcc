"""The steady state after a change, for each draw or by propagating the covariance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..arrays import Floats, Sparse, selection
from ..errors import InputError, JobError
from ..kinetics.kernel import rates
from ..kinetics.laws import OFF, Laws
from ..steady.engine import Condition, Engine, KernelEngine
from ..steady.part import Totals
from ..steady.sensitivity import response
from ..steady.solver import EMPTY
from ..steady.stability import Dynamics
from .changes import Change

# A species that settles above this many mM has in truth piled up without end.
_IMPOSSIBLE = np.log(1e7)


@dataclass
class Prediction:
    """Works on z of one condition: the constants, then that condition's state."""

    laws: Laws
    changes: Sequence[Change]
    reference: Floats
    name: str
    temperature: float
    # libRoadRunner, for a model with laws of its own.
    record_engine: Engine | None = None

    def changed(self, z: Floats) -> Floats:
        z = z.copy()
        for change in self.changes:
            k = self.laws.at(change.reference, 0)
            amount = change.factor if change.value is None else change.value
            if not change.variable.log:
                z[k] = amount * (z[k] if change.value is None else 1.0)
            elif amount == 0:
                # A concentration enters as a logarithm, in which it may be tiny but not zero.
                z[k] = (
                    EMPTY - 20 if change.variable.quantity in ("concentration", "medium") else OFF
                )
            elif change.value is not None or z[k] > OFF / 2:
                z[k] = np.log(amount) + (z[k] if change.value is None else 0.0)
        return z

    def check(self) -> None:
        """Scaling up what is switched off would silently do nothing."""
        z = self.changed(self.reference)
        raised = [c for c in self.changes if c.factor > 1]
        if raised and all(z[self.laws.at(c.reference, 0)] < OFF / 2 for c in raised):
            raise InputError(
                f"{raised[0].variable.id} is zero in this condition, so scaling it does nothing; "
                "give it a level with --set"
            )

    @cached_property
    def condition(self) -> Condition:
        """What runs after the change."""
        return Condition.at(self.laws, self.changed(self.reference), self.name, self.temperature)

    @cached_property
    def engine(self) -> Engine:
        return self.record_engine or KernelEngine(self.laws, [self.condition])

    def settled(self, z: Floats) -> Floats | None:
        """The stable steady state that the dynamics reach after the change, if there is one."""
        z, reached = self._followed(z)
        if not reached:
            return None
        fluxes, species = self.laws.fluxes(0), self.condition.species(self.laws)
        z[fluxes] = np.where(np.abs(z[fluxes]) > 1e-15, z[fluxes], 0.0)
        # Newton's method also finds the steady state that an oscillation circles.
        slopes = self.engine.slopes(z, 0, species)
        return None if len(Dynamics(self.condition.part, slopes, z[species]).growing()) else z

    def failure(self, what: str, z: Floats) -> JobError:
        """For a z that does not settle."""
        laws, species = self.laws, self.condition.species(self.laws)
        end, reached = self._followed(z)
        fate = self.condition.part.drift(laws.network, z[species], end[species])
        for e in self.condition.edges:
            if (j := laws.edges[e].reaction) == laws.network.biomass:
                growth = rates(laws.kernel([(e, 0, self.temperature)]), end).rate[0]
                fate = "growth stopped, while " * int(growth < 1e-3 * z[laws.fluxes(0)[j]]) + fate
        return JobError(
            f"{what} has no stable steady state after this change: "
            f"{'it oscillates' if reached else fate}. `sbmlparam simulate` with the same change "
            "shows the time course."
        )

    def _followed(self, z: Floats) -> tuple[Floats, bool]:
        """Where the dynamics lead, and whether that is a steady state."""
        z, species = self.changed(z), self.condition.species(self.laws)
        z[species] = start = z[species].clip(EMPTY)
        z[self.laws.fluxes(0)] = 0
        steady = self.engine.settle(z, 0, Totals.conserved(self.condition.part, start), follow=True)
        return z, steady and not (z[species] > np.maximum(_IMPOSSIBLE, start + 1)).any()

    def derivative(self, before: Floats, after: Floats) -> Sparse:
        """Of the predicted z in the z that it was predicted from."""
        laws, part, size = self.laws, self.condition.part, len(after)
        species, fluxes = self.condition.species(laws), self.condition.fluxes(laws)
        follows = (after > OFF / 2).astype(float)
        follows[np.concatenate([species, laws.fluxes(0)])] = 0
        follows[[laws.at(c.reference, 0) for c in self.changes if c.value is not None]] = 0
        read = np.flatnonzero(follows)
        slopes = self.engine.slopes(after, 0, np.concatenate([species, read]))
        by_species, direct = np.hsplit(slopes, [len(species)])
        read, direct = read[direct.any(axis=0)], direct[:, direct.any(axis=0)]
        totals = Totals.conserved(part, before[species])
        responses = np.vstack(response(part, by_species, direct, totals, after[species]))
        # The totals are those of the state before, which is itself uncertain.
        pools = totals.pools
        plus = (pools.clip(0) @ np.exp(after[species]) + totals.numbers[:, 0])[:, None]
        by_state = responses[:, len(read) :] @ (pools * np.exp(before[species]) / plus)
        block = sparse.csr_array(np.hstack([responses[:, : len(read)], by_state]))
        rows, columns = np.concatenate([species, fluxes]), np.concatenate([read, species])
        return (
            sparse.diags_array(follows) + selection(rows, size) @ block @ selection(columns, size).T
        )


@dataclass
class OverDraws:
    """The task of predicting for numbered draws."""

    prediction: Prediction
    draws: Floats

    def __call__(self, number: int) -> Floats | None:
        return self.prediction.settled(self.draws[number])
