"""What runs in each condition, and the fluxes that the fit starts from."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats, Mask, floats, from_rows, ints
from ..data.observations import Observation, Observations
from ..data.quantities import BOUNDS, DEFAULT_CONDITION
from ..errors import InputError, JobError, listing
from ..kinetics.laws import Laws
from ..network.fluxes import FluxProblem, NoFluxError, throughflow, unbalanced_species
from ..network.genes import enzyme_level
from ..network.model import Network
from ..network.moieties import flux_modes
from ..progress import stage
from ..settings import Settings
from ..steady.engine import Condition
from ..steady.part import Part
from ..thermo.directions import at_equilibrium, reference_fluxes, without_loops
from ..thermo.energies import Energies


@dataclass(frozen=True)
class Setup:
    """A condition with its starting fluxes, one per reaction."""

    condition: Condition
    flux: Floats
    # Per reaction: the bounds in mM/s.
    lower: Floats
    upper: Floats
    # With reference fluxes: a basis of their relative changes, over the running reactions.
    modes: Floats = field(default_factory=lambda: np.zeros((0, 0)))


def flux_problem(
    network: Network, observations: Observations, name: str, settings: Settings
) -> FluxProblem:
    """In mmol/gDW/h, for which the solver's tolerances are made."""
    unit = settings.flux_unit
    bounds = {
        "lower_bound": floats([r.lower for r in network.reactions]),
        "upper_bound": floats([r.upper for r in network.reactions]),
    }
    rows = sorted(observations.of(*BOUNDS, condition=name), key=lambda row: row.condition != "")
    for row in rows:
        bounds[row.quantity][row.reaction] = row.value / unit
    lower, upper = bounds.values()
    for row in rows:
        if lower[row.reaction] > upper[row.reaction]:
            raise InputError(
                f"{row.file}, row {row.row}: in {name}, the lower bound of {row.reaction_text} "
                f"({lower[row.reaction]:g} mmol/gDW/h) is above its upper ({upper[row.reaction]:g})"
            )
    measured = [r for r in observations.of("flux", "growth_rate", condition=name) if not r.scale]
    return FluxProblem(
        network,
        lower,
        upper,
        from_rows([row.reactions for row in measured], len(lower)),
        floats([row.value for row in measured]) / unit,
        floats([row.error for row in measured]) / unit,
        _prices(network, observations.of("protein", condition=name)),
    )


def _prices(network: Network, proteins: list[Observation]) -> Floats | float:
    """A route is cheaper where the cell has made more of its enzymes."""
    level = {row.gene: row.value for row in proteins}
    ruled = np.array([r.rule is not None for r in network.reactions])
    found = floats([r.rule and enzyme_level(r.rule, level.get) for r in network.reactions])
    # A few measured proteins say nothing about the others.
    if np.isfinite(found).sum() < max(1, ruled.sum() / 4):
        return 1.0
    scarce, usual = np.nanpercentile(found, [25, 50])
    return (np.where(np.isfinite(found), found, np.where(ruled, scarce, usual)) / usual) ** -0.25


def open_closed_network(network: Network, observations: Observations, settings: Settings) -> None:
    """Measured fluxes through a network with no way in or out show where it is really open."""
    sealed = all(r.role == "enzyme" for r in network.reactions) and not any(
        network.species[i].fixed and not network.species[i].solvent
        for r in network.reactions
        for i in r.stoichiometry
    )
    if not sealed or network.has_objective:
        return
    opened = []
    for name in observations.conditions:
        problem = flux_problem(network, observations, name, settings)
        if len(problem.value):
            problem.lower[problem.upper > 0] = -np.inf
            for i in unbalanced_species(problem):
                network.species[i].fixed = True
                opened.append(network.label(network.species[i].id))
    if opened:
        network.assumptions.append(
            "The network is closed, but its measured fluxes are not zero. These species, which "
            f"those fluxes leave unbalanced, are held fixed: {listing(opened, 30)}."
        )


def set_up(
    laws: Laws, observations: Observations, settings: Settings, energies: Energies
) -> list[Setup]:
    """A condition that cannot be served is left out; if that is all of them, the job fails."""
    setups: list[Setup] = []
    failures = []
    for name in list(observations.conditions) or [DEFAULT_CONDITION]:
        stage(f"Finding fluxes ({name})")
        problem = flux_problem(laws.network, observations, name, settings)
        lacking = observations.missing_uptakes.get(name, [])
        try:
            flux = _reference(problem, name, settings, energies, bool(lacking))
        except NoFluxError as error:
            starved = (
                f"the model has no {listing(lacking)}, and the rest of the medium is not enough"
            )
            failures.append(f"condition {name}: {starved if lacking else error}")
            if name in observations.conditions:
                observations.leave_out_condition(name, failures[-1])
            continue
        setups.append(_setup(laws, problem, flux, name, len(setups), settings))
    if not setups:
        raise JobError("\n".join(failures).replace(f"condition {DEFAULT_CONDITION}: ", ""))
    laws.network.assumptions.extend(f"Left out whole, {failure}." for failure in failures)
    return setups


def _reference(
    problem: FluxProblem, name: str, settings: Settings, energies: Energies, starved: bool
) -> Floats:
    network = problem.network
    if not network.has_objective:
        return free_flow(problem, 0.01 / settings.flux_unit) * settings.flux_unit
    directed = reference_fluxes(problem, energies)
    if starved and not any(r.objective and v for r, v in zip(network.reactions, directed.flux)):
        raise NoFluxError("it cannot grow")
    where = "" if name == DEFAULT_CONDITION else f" in {name}"
    beyond = (directed.flux < problem.lower - 1e-6) | (directed.flux > problem.upper + 1e-6)
    for reactions, verdict in (
        (np.flatnonzero(beyond).tolist(), "allowed, as the data ask, beyond the bounds of"),
        (directed.changed, "rerouted to avoid loops or uphill steps through"),
        (directed.uphill, "kept, for want of another route, against the estimated energies of"),
    ):
        if reactions:
            names = listing(network.label(network.reactions[j].id) for j in reactions)
            network.assumptions.append(f"Fluxes{where} were {verdict} {names}.")
    return directed.flux * settings.flux_unit


def free_flow(problem: FluxProblem, typical: float) -> Floats:
    """Starting fluxes where no objective picks any."""
    if len(problem.value) and problem.value.any():
        typical = float(np.median(np.abs(problem.value[problem.value != 0])))
    if not problem.network.has_bounds and len(problem.value):
        # Outside COBRA models, measurements outrank the `reversible` flags.
        problem.lower[(problem.lower == 0) & (problem.upper == np.inf)] = -np.inf
    return without_loops(problem.network, throughflow(problem, typical))


def resting_reactions(network: Network, part: Part) -> frozenset[int]:
    resting = at_equilibrium(network, part.reactions, part.modes)
    return frozenset(part.reactions[resting].tolist())


def _setup(
    laws: Laws, problem: FluxProblem, flux: Floats, name: str, index: int, settings: Settings
) -> Setup:
    network = laws.network
    anchored = network.anchored
    running: Mask = flux != 0 if anchored else (problem.lower < 0) | (problem.upper > 0)
    if not running.any():
        raise JobError(f"no reaction can carry flux in the condition {name}")
    part = Part.of(network, np.flatnonzero(running))
    edges = ints([e for e, edge in enumerate(laws.edges) if running[edge.reaction]])
    resting = frozenset() if anchored else resting_reactions(network, part)
    condition = Condition(name, index, settings.temperature, edges, part, resting)
    lower, upper = problem.lower * settings.flux_unit, problem.upper * settings.flux_unit
    if not anchored:
        return Setup(condition, flux, lower, upper)
    balanced, modes = flux_modes(part.stoichiometry, flux[running])
    # A flux that exact balancing removes was rounding in the linear programme.
    spurious = balanced / flux[running] < 0.1
    flux[running] = np.where(spurious, 0.0, balanced)
    if spurious.any():
        return _setup(laws, problem, flux, name, index, settings)
    return Setup(condition, flux, lower, upper, modes)
