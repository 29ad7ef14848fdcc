"""The prior and the two posteriors of the 2006 paper, side by side in the paper's coordinates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, stats

from ..arrays import Floats, Ints, floats, from_rows, ints
from ..kinetics.laws import Laws, Linear, Variable
from ..posterior.balancing import Gaussian
from ..posterior.posterior import Posterior
from ..posterior.problem import Problem

# The paper's symbol for each quantity that it shows.
SYMBOLS = {"compound_energy": "kG", "kv": "kV", "km": "KM", "ki": "KI", "ka": "KA", "keq": "Keq"}


class Coordinates:
    """ln kG = G/RT, ln kV, ln KM, ln KI and ln KA, which are independent, and then ln Keq."""

    def __init__(self, laws: Laws, size: int) -> None:
        thermal = laws.gas_constant * laws.temperature
        found: list[tuple[Variable, Linear]] = [
            (v, Linear({k: 1.0 if v.log else 1 / thermal})) for k, v in enumerate(laws.constants)
        ]
        found = [
            pair for name in SYMBOLS for pair in found + laws.derived if pair[0].quantity == name
        ]
        self.variables = [variable for variable, _ in found]
        self.matrix = from_rows([linear.terms for _, linear in found], size).toarray()
        self.offset = floats([linear.offset for _, linear in found])
        self.independent = np.flatnonzero([v.quantity != "keq" for v in self.variables])

    def of(self, z: Floats) -> Floats:
        return self.matrix @ z + self.offset

    def of_quantity(self, *quantities: str) -> Ints:
        return np.flatnonzero([v.quantity in quantities for v in self.variables])


@dataclass
class Stage:
    """A normal distribution of z."""

    name: str
    coordinates: Coordinates
    z: Floats
    # Of the coordinates.
    covariance: Floats
    draw: Callable[[int, np.random.Generator], Floats]

    @property
    def mean(self) -> Floats:
        return self.coordinates.of(self.z)

    def directions(self) -> tuple[Floats, Floats]:
        """The covariance's eigenvalues, rising, and its eigenvectors as rows."""
        own = self.coordinates.independent
        values, vectors = np.linalg.eigh(self.covariance[np.ix_(own, own)])
        return values, vectors.T

    def log_density(self, z: Floats) -> float:
        values, vectors = self.directions()
        change = (self.coordinates.of(z) - self.mean)[self.coordinates.independent]
        return float(stats.norm.logpdf(vectors @ change, scale=np.sqrt(values)).sum())


def stages_of(problem: Problem, posterior: Posterior) -> list[Stage]:
    coordinates = Coordinates(problem.laws, problem.size)
    matrix = coordinates.matrix

    def linear(name: str, gaussian: Gaussian) -> Stage:
        rows = matrix[:, gaussian.support]
        return Stage(
            name,
            coordinates,
            gaussian.mean,
            rows @ gaussian.factor.solve(rows.T),
            lambda count, rng: floats([gaussian.draw(rng) for _ in range(count)]),
        )

    covariance = matrix @ posterior.covariance(np.arange(problem.size)) @ matrix.T
    second = posterior.state, covariance, posterior.gaussian_draws
    return [
        linear("prior", problem.prior),
        linear("first posterior", problem.gaussian),
        Stage("second posterior", coordinates, *second),
    ]


def meet_data(problem: Problem) -> tuple[Floats, Ints]:
    """The z that meets exact data, and the entries of z that they leave open.

    Energies are not among those: where data leave them open, they stay at the prior's mean.
    """
    blocks = [
        (rows, [row for row in rows.rows if row.sources]) for rows in (problem.linear, problem.rows)
    ]
    matrix = np.vstack([rows.matrix(data)[:, : problem.size].toarray() for rows, data in blocks])
    target = floats([row.target for _, data in blocks for row in data])
    # Rows that are not linear in z, such as sums of concentrations, have no entries here.
    start = problem.prior.mean
    z = start + np.linalg.lstsq(matrix, target - matrix @ start)[0]
    loose = np.abs(linalg.null_space(matrix)).max(axis=1, initial=0) > 1e-8
    laws = problem.laws
    read = np.unique(problem.kernel_engine.kernel.column)
    energies = ints(list(laws.compounds.values()))
    return z, np.setdiff1d(read[loose[read] & (read < laws.size(1))], energies)


def measured(problem: Problem, coordinates: Coordinates) -> Floats:
    """Rows of (coordinate, value, error) for the data that measure one coordinate directly."""
    data = [row for row in problem.linear.rows if row.sources]
    matrix = problem.linear.matrix(data)[:, : problem.size].toarray()
    found = [
        (k, row.target + coordinates.offset[k], row.sd)
        for row, weights in zip(data, matrix)
        for k in np.flatnonzero(np.isclose(coordinates.matrix, weights).all(axis=1))
    ]
    return floats(found).reshape(-1, 3)
