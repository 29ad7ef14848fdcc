"""Metabolic control analysis from libRoadRunner's elasticities, in one linear solve."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import Floats, Ints, Sparse, floats, from_rows, ints
from ..errors import JobError
from ..kinetics.laws import Laws
from ..network.model import Network
from ..posterior.posterior import interval_of
from ..steady.part import Part, Totals
from ..steady.sensitivity import response
from ..steady.simulator import Simulator
from .dynamics import Draws, settle


class Control:
    """The state in which the simulator is. Its targets are the part's fluxes, then its species."""

    def __init__(self, simulator: Simulator, part: Part) -> None:
        self.elasticities = simulator.elasticities(part)
        self.flux = flux = simulator.fluxes()[part.reactions]
        # At equilibrium, a net rate is the rounding error of the one-way rates.
        flux[np.abs(flux) <= 1e-11 * np.abs(self.elasticities).sum(axis=1)] = 0
        self.per_flux = 1 / np.where(flux, flux, np.nan)
        x = simulator.log_concentrations(part.species)
        totals, count = Totals.conserved(part, x), len(flux)
        concentrations, fluxes = response(part, self.elasticities, np.eye(count), totals, x)
        concentrations, fluxes = concentrations[:, :count], fluxes[:, :count]
        # Where the system is singular, no change in the concentrations gives these fluxes.
        slopes, own = sparse.csr_array(self.elasticities), np.eye(count)
        missed = np.abs(slopes @ concentrations + own - fluxes) @ np.abs(flux)
        terms = (abs(slopes) @ np.abs(concentrations) + own) @ np.abs(flux)
        self.regular = bool((missed <= 1e-3 * terms)[flux != 0].all())
        # The change in the logarithm of each target, per mM/s that is added to each rate.
        self.per_rate = np.vstack([fluxes * self.per_flux[:, None], concentrations])

    @property
    def scaled(self) -> Floats:
        return self.per_rate * self.flux


class Parameters(NamedTuple):
    """`moves` says how the logarithm of each symbol follows that of each parameter."""

    ids: list[str]
    symbols: list[str]
    moves: Sparse


def parameters_of(simulator: Simulator, laws: Laws) -> Parameters:
    """The parameters of the loaded laws. Reverse turnovers follow by the Haldane relation."""
    model = simulator.document.getModel()
    ruled = {rule.getVariable() for rule in model.getListOfRules()}
    symbols = [p.getId() for p in model.getListOfParameters() if p.getId() not in ruled]
    place = {name: k for k, name in enumerate(symbols)}
    derived = {variable.id for variable, _ in laws.derived}
    moves = {
        name: {k: 1.0}
        for name, k in place.items()
        if name not in derived and not name.startswith("sbmlparam_")
    }
    for edge in laws.edges:
        variable, haldane = laws.lookup.get(
            ("kcat_reverse", edge.reaction, -1, edge.enzyme), (None, None)
        )
        if variable is not None and haldane is not None and variable.id in place:
            for reference, weight in haldane.terms.items():
                moves.get(laws.variable(reference).id, {})[place[variable.id]] = weight
            keq = laws.lookup["keq", edge.reaction, -1, ""][0]
            moves.setdefault(keq.id, {})[place[variable.id]] = -edge.cooperativity
    return Parameters(list(moves), symbols, from_rows(list(moves.values()), len(symbols)).T)


class Coefficients(NamedTuple):
    """Scaled, and NaN where a flux is zero."""

    # Reactions by species: the part's, then the fixed ones.
    elasticity: Floats
    # Targets by reactions.
    control: Floats
    # Some targets by parameters, then by fixed species.
    response: Floats


@dataclass
class Analysis:
    simulator: Simulator
    part: Part
    parameters: Parameters
    # The targets whose response coefficients are wanted.
    responding: Ints
    draws: Draws | None = None

    @property
    def fixed(self) -> Ints:
        """The species that the laws may read and the steady state does not decide."""
        species = self.simulator.network.species
        loaded = self.simulator.species(np.arange(len(species))).loaded
        return ints([i for i in np.setdiff1d(loaded, self.part.species) if not species[i].ruled])

    def coefficients(self) -> Coefficients:
        simulator, reactions = self.simulator, self.part.reactions
        control = Control(simulator, self.part)
        if not control.regular:
            raise JobError(
                "this steady state is not isolated (its Jacobian is singular), so it has no "
                "control coefficients"
            )
        by_fixed = simulator.slopes(simulator.species(self.fixed))[reactions]
        by_symbol = simulator.slopes(simulator.handle(self.parameters.symbols))[reactions]
        direct = sparse.hstack([by_symbol @ self.parameters.moves, by_fixed], format="csr")
        slopes = np.hstack([control.elasticities, by_fixed.toarray()])
        responses = control.per_rate[self.responding] @ direct
        responses[:, np.abs(direct).sum(axis=0) == 0] = np.nan
        return Coefficients(slopes * control.per_flux[:, None], control.scaled, responses)

    def __call__(self, number: int) -> Coefficients | None:
        assert self.draws is not None
        self.draws.put(self.simulator, number)
        try:
            settle(self.simulator, self.part)
            return self.coefficients()
        except JobError:
            return None

    def table(self, centre: Coefficients, draws: Sequence[Coefficients]) -> pd.DataFrame:
        """One row for each coefficient that is defined."""
        network, part = self.simulator.network, self.part
        reactions, species = _labels(network, part)
        fixed = [network.label(network.species[i].id) for i in self.fixed]
        kinds = np.array(["flux"] * len(reactions) + ["concentration"] * len(species), dtype=object)
        targets = np.array(reactions + species, dtype=object)
        blocks = (
            (np.full(len(reactions), "elasticity", dtype=object), targets, species + fixed),
            (kinds + "_control", targets, reactions),
            (
                kinds[self.responding] + "_response",
                targets[self.responding],
                self.parameters.ids + fixed,
            ),
        )
        tables = []
        for k, (names, rows, columns) in enumerate(blocks):
            values = centre[k]
            defined = i, j = np.nonzero(np.isfinite(values) & ((values != 0) | (k > 0)))
            table = pd.DataFrame(
                {
                    "coefficient": names[i],
                    "target": rows[i],
                    "source": np.array(columns, dtype=object)[j],
                    "value": values[defined] + 0.0,
                }
            )
            table[["sd", "lower", "upper", "rank", "leads"]] = np.nan
            if draws:
                stack = np.nan_to_num(floats([draw[k][defined] for draw in draws]), copy=False)
                table["sd"] = stack.std(axis=0, ddof=len(draws) > 1)
                table["lower"], table["upper"] = interval_of(stack)
            if values is centre.control:
                table["rank"], table["leads"] = (m[defined] for m in self._ranks(centre, draws))
            tables.append(table)
        return pd.concat(tables, ignore_index=True)

    def _ranks(self, centre: Coefficients, draws: Sequence[Coefficients]) -> Floats:
        """Each enzyme's place by the size of its control, and the share of draws that it leads."""
        enzymes = _enzymes(self.simulator.network, self.part)
        ranks, leads = found = np.full((2, *centre.control.shape), np.nan)
        order = np.argsort(-np.abs(centre.control[:, enzymes]), axis=1, kind="stable")
        ranks[:, enzymes] = np.argsort(order, axis=1) + 1
        if draws and len(enzymes):
            leads[:, enzymes] = 0
            for draw in draws:
                size = np.abs(draw.control[:, enzymes])
                # No enzyme leads for a flux that a drain dictates.
                leads[np.arange(len(size)), enzymes[size.argmax(axis=1)]] += size.max(axis=1) > 1e-9
            leads /= len(draws)
        return found


def _labels(network: Network, part: Part) -> tuple[list[str], list[str]]:
    return (
        [network.label(network.reactions[j].id) for j in part.reactions],
        [network.label(network.species[i].id) for i in part.species],
    )


def _enzymes(network: Network, part: Part) -> Ints:
    return np.flatnonzero([network.reactions[j].role == "enzyme" for j in part.reactions])


def main_fluxes(network: Network, part: Part, flux: Floats) -> list[int]:
    """Places in the part: growth and the largest uptake (of carbon), or else the largest flux."""
    found, uptakes = [], {}
    for k in np.flatnonzero(flux).tolist():
        reaction = network.reactions[part.reactions[k]]
        if reaction.role == "biomass" and part.reactions[k] == network.biomass:
            found.append(k)
        for i, n in reaction.stoichiometry.items() if reaction.role == "exchange" else ():
            species = network.species[i]
            if n * flux[k] > 0 and not species.fixed and not species.solvent:
                carbon = re.search(r"C(?![a-z])(\d*)", species.formula)
                atoms = int(carbon[1] or 1) if carbon else 0
                uptakes[k] = atoms * n * flux[k], n * flux[k]
    found += sorted(uptakes, key=uptakes.__getitem__)[-1:]
    # In a chain the fluxes are equal but for rounding, which must not choose among them.
    largest = np.flatnonzero(np.abs(flux) > (1 - 1e-5) * np.abs(flux).max(initial=0))
    return found or largest[-1:].tolist()


def leading_control(simulator: Simulator, part: Part, count: int = 15) -> pd.DataFrame:
    """The enzymes with the largest scaled control over each of the main fluxes."""
    network, control = simulator.network, Control(simulator, part)
    enzymes, names = _enzymes(network, part), _labels(network, part)[0]
    rows = []
    for k in main_fluxes(network, part, control.flux) if control.regular else ():
        values = control.per_rate[k] * control.flux
        leading = enzymes[np.argsort(-np.abs(values[enzymes]))[:count]]
        rows += [(names[k], names[j], values[j]) for j in leading if control.flux[j]]
    return pd.DataFrame(rows, columns=["target", "reaction", "value"]).astype({"value": float})
