"""A reversible chain E + S ⇌ … ⇌ E + P, and the observables that follow from it.

At equilibrium with 1 mM of S, each state i has a weight w(i) relative to the free enzyme, and each
step j a resistance r(j) = 1 / (w(j − 1) · kj). Both are monomials in the rate constants, and
every observable is a product of powers of their sums (docs/mechanism.md lists them).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from ..arrays import Floats, Ints, floats, ints
from ..errors import InputError, listing

MOST_STEPS = 10
FIRST_ORDER, SECOND_ORDER = "1/s", "1/(mM s)"
MICHAELIS = ("kcat", "kcat_reverse", "km", "km_reverse", "keq")
OBSERVABLES = {
    "kcat": FIRST_ORDER,
    "kcat_reverse": FIRST_ORDER,
    "km": "mM",
    "km_reverse": "mM",
    "keq": "",
    "kcat_over_km": SECOND_ORDER,
    "kcat_over_km_reverse": SECOND_ORDER,
    "kie_kcat": "",
    "kie_kcat_reverse": "",
    "kie_kcat_over_km": "",
    "kie_kcat_over_km_reverse": "",
    "viscosity_slope": "",
    "partition_ratio": "",
    "intermediate_fraction": "",
}

# The exponents of the parameters, one monomial after another.
Sum: TypeAlias = tuple[tuple[int, ...], ...]
Formula: TypeAlias = list[tuple[Sum, int]]


class Formulas(NamedTuple):
    """Log quantities are `powers` times the logs of sums; `owner` is the sum of each term."""

    exponents: Floats
    owner: Ints
    powers: Floats

    @classmethod
    def of(cls, formulas: Sequence[Formula]) -> "Formulas":
        sums = list(dict.fromkeys(terms for formula in formulas for terms, _ in formula))
        powers = np.zeros((len(formulas), len(sums)))
        for row, formula in enumerate(formulas):
            for terms, power in formula:
                powers[row, sums.index(terms)] += power
        owner = ints([k for k, terms in enumerate(sums) for _ in terms])
        return cls(floats([term for terms in sums for term in terms]), owner, powers)

    def logs(self, x: Floats) -> Floats:
        """For one vector of log parameters, or for rows of them."""
        first = np.flatnonzero(np.diff(self.owner, prepend=-1))
        return np.log(np.add.reduceat(np.exp(x @ self.exponents.T), first, axis=-1)) @ self.powers.T


@dataclass(frozen=True)
class Scheme:
    """States run from 0 (E + S) to `steps` (E + P); step j leads from state j − 1 to state j."""

    steps: int
    # The rate constants that a label slows: forward ones in S, reverse ones in P.
    isotope: list[str]
    diffusion: list[int]
    # The state that `partition_ratio` and `intermediate_fraction` are about; 0 for none.
    intermediate: int

    @cached_property
    def rates(self) -> list[str]:
        return [f"k{j}{way}" for j in range(1, self.steps + 1) for way in ("", "r")]

    @cached_property
    def parameters(self) -> list[str]:
        return [*self.rates, *(f"D{name}" for name in self.isotope)]

    @property
    def associations(self) -> list[str]:
        """The two rate constants of second order."""
        return [self.rates[0], self.rates[-1]]

    @property
    def equilibria(self) -> list[str]:
        return [f"keq{j}" for j in range(1, self.steps + 1)]

    @property
    def complexes(self) -> list[str]:
        inner = ["EZ"] if self.steps == 4 else [f"EZ{i}" for i in range(1, self.steps - 2)]
        return ["ES", *inner, "EP"][: self.steps - 1]

    @property
    def states(self) -> list[str]:
        return ["E + S", *self.complexes, "E + P"]

    def unit(self, name: str) -> str:
        if name in self.rates:
            return SECOND_ORDER if name in self.associations else FIRST_ORDER
        return (OBSERVABLES | {"keq1": "1/mM", f"keq{self.steps}": "mM"}).get(name, "")

    @cached_property
    def formulas(self) -> dict[str, Formula]:
        """Parameters, equilibrium constants of steps, and the observables that depend on them."""
        n, z = self.steps, self.intermediate
        unit = np.eye(len(self.parameters), dtype=int)
        forward, backward = unit[0 : 2 * n : 2], unit[1 : 2 * n : 2]
        weight = np.vstack([0 * unit[0], np.cumsum(forward - backward, axis=0)])
        resistance = {j: -weight[j - 1] - forward[j - 1] for j in range(1, n + 1)}
        pairs = [(j > i, weight[i] + r) for i in range(1, n) for j, r in resistance.items()]
        total = _sum(resistance.values())

        found: dict[str, Formula] = {}
        for name, term in zip([*self.parameters, *self.equilibria], [*unit, *(forward - backward)]):
            found[name] = [(_sum([term]), 1)]
        found["keq"] = [(_sum([weight[n]]), 1)]
        for way, start in (("", 0), ("_reverse", n)):
            turnover = _sum(term for ahead, term in pairs if ahead == (not way))
            capture = _sum(r + weight[start] for r in resistance.values())
            found[f"km{way}"] = [(capture, 1), (turnover, -1)]
            slowed = [name for name in self.isotope if name.endswith("r") == bool(way)]
            for name, time in (("kcat", turnover), ("kcat_over_km", capture)):
                found[f"{name}{way}"] = [(time, -1)]
                if (labelled := self._labelled(time, slowed)) != time:
                    found[f"kie_{name}{way}"] = [(labelled, 1), (time, -1)]
        if 0 < len(self.diffusion) < n:
            viscous = _sum(resistance[j] for j in self.diffusion)
            found["viscosity_slope"] = [(viscous, 1), (total, -1)]
        if z:
            found["partition_ratio"] = [(total[z:], 1), (total[:z], -1)]
        if z and n > 2:
            found["intermediate_fraction"] = [(_sum([weight[z]]), 1), (_sum(weight[1:n]), -1)]
        order = [*self.parameters, *self.equilibria, *OBSERVABLES]
        return {name: found[name] for name in order if name in found}

    def compiled(self, names: Iterable[str]) -> Formulas:
        return Formulas.of([self.formulas[name] for name in names])

    def values(self, x: Floats, names: Sequence[str]) -> dict[str, float]:
        """Quantities in their units, at the log parameters x."""
        return dict(zip(names, np.exp(self.compiled(names).logs(x)).tolist()))

    def _labelled(self, terms: Sum, slowed: list[str]) -> Sum:
        """Each slowed rate constant is divided by its isotope effect."""
        exponents, place = np.array(terms), self.parameters.index
        for name in slowed:
            exponents[:, place(f"D{name}")] = -exponents[:, place(name)]
        return _sum(exponents)


def _sum(terms: Iterable[Ints]) -> Sum:
    return tuple(tuple(term.tolist()) for term in terms)


def chain(
    steps: int = 4,
    isotope: Sequence[str] | None = None,
    diffusion: Sequence[int] | None = None,
    intermediate: str | None = None,
) -> Scheme:
    """By default, binding is diffusion-limited and the steps next to it feel the label."""
    if not isinstance(steps, int | np.integer) or not 2 <= steps <= MOST_STEPS:
        raise InputError(f"a mechanism has 2 to {MOST_STEPS} steps, not {steps}")
    plain = Scheme(steps := int(steps), [], [], 1)
    isotope = ["k2", f"k{steps - 1}r"] if isotope is None else isotope
    diffusion = [1, steps] if diffusion is None else diffusion
    if intermediate is None and steps > 3:
        intermediate = plain.states[steps // 2]
    numbers = range(1, steps + 1)
    for what, given, allowed in (
        ("an isotope-sensitive rate constant", isotope, plain.rates),
        ("a diffusion-limited step", diffusion, numbers),
        ("the intermediate", [] if intermediate is None else [intermediate], plain.complexes),
    ):
        for name in given:
            if name not in allowed:
                choices = listing(map(str, allowed), 20)
                raise InputError(f"{name!r} cannot be {what} of {steps} steps; use {choices}")
    return Scheme(
        steps,
        sorted(set(isotope), key=lambda name: (name.endswith("r"), plain.rates.index(name))),
        [j for j in numbers if j in diffusion],
        plain.states.index(intermediate) if intermediate else 0,
    )
