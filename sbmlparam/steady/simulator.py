"""libRoadRunner on an SBML text, in mM and seconds."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

import libsbml
import numpy as np
import roadrunner
from scipy import sparse

from ..arrays import Floats, Ints, Mask, Sparse, floats, ints
from ..errors import JobError, listing
from ..network.calls import symbols_in
from ..network.model import Network
from .part import Part, Totals
from .sensitivity import balance_jacobian, solve_scaled

# A species is steady when its net rate is within this share of its turnover.
STEADY = 1e-6
_STEP = 1e-5
_TRACE = 1e-30
# The integrator's absolute tolerance in mM, for a model whose concentrations reach 1 mM.
_RESOLVED = 1e-16


class Handle:
    """Reads and sets some species and global parameters together, in the file's units."""

    def __init__(self, model: roadrunner.ExecutableModel, ids: Sequence[str]) -> None:
        self.ids, self._groups = list(ids), []
        for kind, value in (
            ("FloatingSpecies", "Concentrations"),
            ("BoundarySpecies", "Concentrations"),
            ("GlobalParameter", "Values"),
        ):
            known = {name: k for k, name in enumerate(getattr(model, f"get{kind}Ids")())}
            ours = [k for k, name in enumerate(ids) if name in known]
            if ours:
                theirs = np.array([known[ids[k]] for k in ours], dtype=np.int32)
                read, write = (getattr(model, f"{verb}{kind}{value}") for verb in ("get", "set"))
                self._groups.append((ints(ours), theirs, read, write))

    @property
    def loaded(self) -> Ints:
        """The places of the ids that the model has. The others read as zero."""
        return np.sort(np.concatenate([ints([]), *(group[0] for group in self._groups)]))

    def get(self) -> Floats:
        values = np.zeros(len(self.ids))
        for ours, theirs, read, _ in self._groups:
            values[ours] = read(theirs)
        return values

    def set(self, values: Floats, only: Mask | None = None) -> None:
        for ours, theirs, _, write in self._groups:
            chosen = slice(None) if only is None else only[ours]
            if len(ours[chosen]):
                write(theirs[chosen], values[ours[chosen]])


class Simulator:
    """The document may hold only some of the network's reactions; the others have no flux."""

    runner: Any

    def __init__(self, document: libsbml.SBMLDocument, network: Network) -> None:
        self.network, self.document = network, document
        roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
        try:
            with _quick_loading():
                self.runner = roadrunner.RoadRunner(libsbml.writeSBMLToString(document))
        except RuntimeError as error:
            raise JobError(f"libRoadRunner cannot load the model: {error}") from error
        self.runner.integrator.relative_tolerance = 1e-8
        self.runner.integrator.maximum_num_steps = 50_000
        index = {r.id: j for j, r in enumerate(network.reactions)}
        self._reactions = ints([index[name] for name in self.runner.model.getReactionIds()])
        volume = self.runner[network.cytosol]
        self._flux_unit = network.concentration_unit / network.time_unit / volume
        self._handles: dict[tuple[str, ...], Handle] = {}
        self._colourings: dict[Handle, list[tuple[Ints, Ints, Ints]]] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """A copy starts from the document's values."""
        return _restore, (libsbml.writeSBMLToString(self.document), self.network)

    def handle(self, ids: Sequence[str]) -> Handle:
        key = tuple(ids)
        if key not in self._handles:
            self._handles[key] = Handle(self.runner.model, ids)
        return self._handles[key]

    def species(self, indices: Ints) -> Handle:
        return self.handle([self.network.species[i].id for i in indices])

    def concentrations(self, indices: Ints) -> Floats:
        return self.species(indices).get() * self.network.concentration_unit

    def log_concentrations(self, indices: Ints) -> Floats:
        return np.log(self.concentrations(indices).clip(_TRACE))

    def set_concentrations(self, indices: Ints, values: Floats) -> None:
        self.species(indices).set(values / self.network.concentration_unit)

    def fluxes(self) -> Floats:
        fluxes = np.zeros(len(self.network.reactions))
        fluxes[self._reactions] = self.runner.model.getReactionRates() * self._flux_unit
        return fluxes

    def slopes(self, handle: Handle, relative: Mask | bool = True) -> Sparse:
        """Central differences of all rates: in the logarithm where `relative`, else in the value.

        Symbols that share no reaction move together.
        """
        values = handle.get()
        steps = _STEP * np.where(relative, values, 1.0)
        entries = [(np.zeros(0), ints([]), ints([]))]
        for group, rows, columns in self._colouring(handle):
            sides, moving = [], np.isin(np.arange(len(values)), group)
            for sign in (1, -1):
                handle.set(values + sign * steps, moving)
                sides.append(self.fluxes()[rows])
            handle.set(values, moving)
            entries.append(((sides[0] - sides[1]) / (2 * _STEP), rows, columns))
        data, rows, columns = map(np.concatenate, zip(*entries))
        shape = (len(self.network.reactions), len(values))
        return sparse.csr_array((np.nan_to_num(data), (rows, columns)), shape=shape)

    def elasticities(self, part: Part) -> Floats:
        return self.slopes(self.species(part.species))[part.reactions].toarray()

    def unsteady(self, part: Part) -> Ints:
        """The species whose net rate is more than STEADY of their turnover."""
        net, turnover = part.imbalance(self.fluxes()[part.reactions])
        allowed = STEADY * turnover
        if not (net <= allowed).all():
            # At equilibrium nothing turns over, and rounding in the one-way rates is all there is.
            one_way = np.abs(self.elasticities(part)).sum(axis=1)
            allowed = allowed + 1e-12 * part.imbalance(one_way)[1] + 1e-18
        return part.species[~(net <= allowed)]

    def settle(self, part: Part, totals: Totals, follow: bool = False) -> bool:
        """Reach a steady state by integrating, finished by Newton steps on the elasticities."""
        if not follow and self._newton(part, totals, np.inf):
            return True
        self._meet_totals(part, totals)
        for duration in 10.0 ** np.arange(-2, 12):
            if self._newton(part, totals, 0.05):
                return True
            before = self.concentrations(part.species)
            if not self.advance(duration):
                self.set_concentrations(part.species, before)
                break
            # Newton's method cannot reach a state in which a species has run out.
            if duration > 1e4 and not len(self.unsteady(part)):
                return True
        return self._newton(part, totals, np.inf)

    def advance(self, duration: float) -> bool:
        try:
            self.course(floats([0, duration]), ints([]))
        except JobError:
            return False
        return True

    def course(self, times: Floats, species: Ints) -> tuple[Floats, Floats]:
        """Concentrations and fluxes at `times`, the first of which is now."""
        handle, integrator, unit = (
            self.species(species),
            self.runner.integrator,
            self.network.time_unit,
        )
        self.runner.model.setTime(times[0] / unit)
        concentrations, fluxes = [handle.get()], [self.fluxes()]
        self._set_tolerances()
        try:
            with _quiet():
                integrator.restart(times[0] / unit)
                for start, end in zip(times / unit, times[1:] / unit):
                    integrator.integrate(start, end - start)
                    concentrations.append(handle.get())
                    fluxes.append(self.fluxes())
        except RuntimeError as error:
            cause = str(error).partition("; In ")[0]
            if "TOO_MUCH_WORK" in cause:
                cause = "it needs too many steps between two time points; ask for more points"
            raise JobError(
                f"libRoadRunner's integrator failed after {times[len(fluxes) - 1]:g} s: {cause}"
            ) from error
        if not (defined := np.isfinite(fluxes).all(axis=0)).all():
            reactions = (self.network.reactions[j] for j in np.flatnonzero(~defined))
            names = listing(self.network.label(r.id) for r in reactions)
            raise JobError(f"the rate of {names} is not a number")
        return floats(concentrations) * self.network.concentration_unit, floats(fluxes)

    def _set_tolerances(self) -> None:
        """libRoadRunner's own follow the first amounts, which is too coarse for what runs out."""
        model, integrator = self.runner.model, self.runner.integrator
        size = len(integrator.getAbsoluteToleranceVector())
        if model.getNumRateRules() or not size:
            integrator.absolute_tolerance = 1e-13
            return
        unit = self.network.concentration_unit
        level = np.clip(model.getFloatingSpeciesConcentrations().max() * unit, 1e-6, 1)
        tolerance = _RESOLVED * level / unit * model.getCompartmentVolumes().min()
        integrator.absolute_tolerance = [float(tolerance)] * size

    def _meet_totals(self, part: Part, totals: Totals) -> None:
        """The integrator conserves totals, so they must be right before it starts."""
        x = self.log_concentrations(part.species)
        for _ in range(30):
            residual, slopes = totals.residual(x)
            if not np.abs(residual).max(initial=0) > 1e-12:
                return
            x = x - np.linalg.lstsq(slopes, residual)[0].clip(-1, 1)
            self.set_concentrations(part.species, np.exp(x))

    def _newton(self, part: Part, totals: Totals, reach: float) -> bool:
        start = self.concentrations(part.species)
        x = self.log_concentrations(part.species)
        for _ in range(25):
            net = part.stoichiometry[: part.rank] @ self.fluxes()[part.reactions]
            residual = np.concatenate([net, totals.residual(x)[0]])
            jacobian = balance_jacobian(part, self.elasticities(part), totals, x)
            if not (np.isfinite(residual).all() and np.isfinite(jacobian).all()):
                break
            step = -solve_scaled(jacobian, residual[:, None])[:, 0]
            size = np.abs(step).max(initial=0)
            if not size <= reach or x.max(initial=0) > 25:
                break
            x = x + step / max(1.0, size)
            self.set_concentrations(part.species, np.exp(x))
            if size < 1e-7 and not len(self.unsteady(part)):
                return True
        self.set_concentrations(part.species, start)
        return False

    def _colouring(self, handle: Handle) -> list[tuple[Ints, Ints, Ints]]:
        if handle not in self._colourings:
            readers = self._readers()
            groups: list[tuple[list[int], dict[int, int]]] = []
            for k, name in enumerate(handle.ids):
                rows = readers.get(name, set())
                group = next((g for g in groups if g[1].keys().isdisjoint(rows)), None)
                if group is None:
                    groups.append(group := ([], {}))
                group[0].append(k)
                group[1].update(dict.fromkeys(rows, k))
            self._colourings[handle] = [
                (ints(members), ints(list(owner)), ints(list(owner.values())))
                for members, owner in groups
            ]
        return self._colourings[handle]

    def _readers(self) -> dict[str, set[int]]:
        """For each symbol, the reactions whose laws read it, also through rules and other laws."""
        model, readers = self.document.getModel(), {}  # type: ignore[var-annotated]
        formulas = {r.getId(): r.getKineticLaw() for r in model.getListOfReactions()}
        formulas |= {r.getVariable(): r for r in model.getListOfRules() if r.isAssignment()}
        reads = {name: set(symbols_in(own.getMath())) for name, own in formulas.items() if own}
        for j in self._reactions:
            pending = list(reads.get(self.network.reactions[j].id, ()))
            while pending:
                name = pending.pop()
                if j not in readers.setdefault(name, set()):
                    readers[name].add(j)
                    pending += reads.get(name, ())
        return readers


def _restore(text: str, network: Network) -> Simulator:
    return Simulator(libsbml.readSBMLFromString(text), network)


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """CVODE reports to the process's own stderr, in words that help no user."""
    saved = os.dup(2)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


@contextlib.contextmanager
def _quick_loading() -> Iterator[None]:
    """Spares the compiler a quarter of its work. The settings are global, so they are put back."""
    config = roadrunner.Config
    ours: dict[int, Any] = {
        config.LOADSBMLOPTIONS_MUTABLE_INITIAL_CONDITIONS: False,
        config.LLJIT_OPTIMIZATION_LEVEL: 0,
    }
    theirs = {key: config.getValue(key) for key in ours}
    try:
        for key, value in ours.items():
            config.setValue(key, value)
        yield
    finally:
        for key, value in theirs.items():
            config.setValue(key, value)
