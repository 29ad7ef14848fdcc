"""The rate laws as infix formulas, and the values of the symbols in them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask, Sparse, floats, from_rows
from . import kernel
from .build import MAUD_FARADAY
from .laws import Binding, Edge, Laws, Linear, Variable

# The powers of concentration and of time in each quantity's unit.
DIMENSIONS = (
    dict.fromkeys(("km", "ki", "ka", "kd_inhibitor", "kd_activator"), (1, 0))
    | dict.fromkeys(("concentration", "medium", "enzyme", "modifier"), (1, 0))
    | dict.fromkeys(("feedback", "setpoint"), (1, 0))
    | dict.fromkeys(("kcat", "kcat_reverse", "kv", "kcat_kinase", "kcat_phosphatase"), (0, -1))
    | dict.fromkeys(("flux", "capacity", "drain"), (1, -1))
    | {"exchange_rate": (0, -1)}
)


class Formula(NamedTuple):
    """A rate per cytosolic volume, with the parameters and the species that it reads."""

    text: str
    parameters: dict[Variable, Linear]
    species: set[int]


class Symbols(NamedTuple):
    """Values in the file's units: scale · (exp of) (matrix·z + offset), z of one condition."""

    variables: list[Variable]
    matrix: Sparse
    offset: Floats
    log: Mask
    scale: Floats

    def values(self, z: Floats, temperature: float) -> Floats:
        values = self.matrix @ z + self.offset
        values[self.log] = np.exp(values[self.log].clip(max=690))
        # libSBML refuses to read denormal numbers.
        values[np.abs(values) < 1e-300] = 0.0
        values[[v.quantity == "temperature" for v in self.variables]] = temperature
        return values * self.scale


def symbols(laws: Laws, parameters: dict[Variable, Linear]) -> Symbols:
    network = laws.network
    powers = floats([DIMENSIONS.get(v.quantity, (0, 0)) for v in parameters]).reshape(-1, 2)
    return Symbols(
        list(parameters),
        from_rows([laws.placed(linear.terms, 0) for linear in parameters.values()], laws.size(1)),
        floats([linear.offset for linear in parameters.values()]),
        np.array([v.log for v in parameters], dtype=bool),
        network.concentration_unit ** -powers[:, 0] * network.time_unit ** -powers[:, 1],
    )


def formula(laws: Laws, edges: Iterable[Edge], with_units: bool) -> Formula:
    """The summed law of one reaction's edges. SBML level 3 wants units on its numbers."""
    writer = _Writer(laws, with_units)
    text = " + ".join(writer.edge(edge) for edge in edges)
    return Formula(text, writer.parameters, writer.species)


class _Writer:
    def __init__(self, laws: Laws, with_units: bool) -> None:
        self.laws = laws
        self.unit = " dimensionless" if with_units else ""
        self.one = self.number(1)
        self.parameters: dict[Variable, Linear] = {}
        self.species: set[int] = set()

    def number(self, value: float) -> str:
        return f"{value:.15g}{self.unit}"

    def name(self, reference: int) -> str:
        variable = self.laws.variable(reference)
        if variable.quantity != "concentration":
            return self.symbol(variable, Linear({reference: 1.0}))
        self.species.add(variable.species)
        species = self.laws.network.species[variable.species]
        return f"({species.id} / {species.compartment})" if species.amount else species.id

    def symbol(self, variable: Variable, linear: Linear) -> str:
        self.parameters[variable] = linear
        return variable.id

    def fixed(self, name: str, quantity: str, value: float) -> str:
        variable = Variable(f"sbmlparam_{name}", quantity, log=False)
        return self.symbol(variable, Linear({}, value))

    def power(self, base: str, exponent: float) -> str:
        return base if exponent == 1 else f"{base}^({self.number(exponent)})"

    def ratio(self, binding: Binding) -> str:
        return f"({self.name(binding.level)} / {self.name(binding.constant)})"

    def product(self, factors: Iterable[str]) -> str:
        return " * ".join(factors) or self.one

    def edge(self, edge: Edge) -> str:
        factors = [self.name(reference) for reference in (edge.level, edge.gain) if reference]
        if edge.drain is not None:
            network, (level, setpoint) = self.laws.network, map(self.name, edge.sides)
            rate = f"({network.reactions[edge.drain].id} / {network.cytosol})"
            return self.product([*factors, rate, f"({level} / {setpoint} - {self.one})"])
        if edge.law == "exchange":
            factors.append(f"({self.name(edge.sides[0])} - {self.name(edge.sides[1])})")
        elif edge.kcat is not None:
            factors.append(self.numerator(edge))
        for b in edge.bindings:
            if b.kind in (kernel.INHIBITOR, kernel.ACTIVATOR):
                level, constant = self.name(b.level), self.name(b.constant)
                above = constant if b.kind == kernel.INHIBITOR else level
                factors.append(f"({above} / ({constant} + {level}))")
        if phosphorylation := self.phosphorylation(edge):
            factors.append(phosphorylation)
        text = self.product(factors)
        denominator = self.denominator(edge)
        if denominator != self.one:
            text += f" / ({denominator})"
        if allostery := self.allostery(edge, denominator):
            text += f" / ({allostery})"
        return text

    def numerator(self, edge: Edge) -> str:
        assert edge.kcat is not None
        substrates, products = _of(edge, kernel.SUBSTRATE), _of(edge, kernel.PRODUCT)
        forward = [self.name(edge.kcat)]
        forward += [self.power(self.ratio(b), edge.forward.terms[b.level]) for b in substrates]
        if not edge.reversible:
            return self.product(forward)
        backward = self.reverse_turnover(edge)
        backward += [self.power(self.ratio(b), b.order) for b in products]
        for b in substrates:
            if rest := edge.forward.terms[b.level] - b.order:
                backward.append(self.power(self.ratio(b), rest))
        for level, inner, usual, exponent in edge.gradients:
            if inner is None:
                reference = self.fixed(f"usual{~level}", "concentration", math.exp(usual))
            else:
                scale = f"{self.number(math.exp(usual))} * " if usual else ""
                reference = f"({scale}{self.name(inner)})"
            gradient = f"({self.name(level)} / {reference})"
            forward.append(self.power(gradient, -exponent / 2))
            backward.append(self.power(gradient, exponent / 2))
        return f"({self.product(forward)} - {self.product(backward)})"

    def reverse_turnover(self, edge: Edge) -> list[str]:
        """kcat in the reverse direction, corrected for a condition's temperature and potential."""
        laws, j = self.laws, edge.reaction
        factors = [self.symbol(*laws.lookup["kcat_reverse", j, -1, edge.enzyme])]
        if laws.network.maud is None:
            return factors
        energy = self.symbol(*laws.lookup["dgr", j, -1, ""])
        gas = self.fixed("R", "gas_constant", laws.gas_constant)
        work = energy
        if charge := laws.network.reactions[j].charge:
            psi = next(r for r in edge.energy.terms if r < 0)
            faraday = self.fixed("F", "faraday", MAUD_FARADAY)
            work = f"({energy} + {self.number(charge)} * {faraday} * {self.name(psi)})"
        actual = self.fixed("T", "temperature", laws.temperature)
        standard = self.fixed("T0", "standard_temperature", laws.temperature)
        return [*factors, f"exp({work} / ({gas} * {actual}) - {energy} / ({gas} * {standard}))"]

    def binding_polynomial(self, edge: Edge, binding: Binding) -> str:
        y = self.ratio(binding)
        if edge.law != "convenience" or binding.order % 1:
            return self.power(f"({self.one} + {y})", binding.order)
        powers = (self.power(y, k) for k in range(1, int(binding.order) + 1))
        return f"({self.one} + {' + '.join(powers)})"

    def denominator(self, edge: Edge) -> str:
        sides = [
            self.product(self.binding_polynomial(edge, b) for b in side)
            for side in (_of(edge, kernel.SUBSTRATE), _of(edge, kernel.PRODUCT))
            if side
        ]
        text = " + ".join([*(sides or [self.one]), *map(self.ratio, _of(edge, kernel.COMPETITOR))])
        return f"{text} - {self.one}" if len(sides) == 2 else text

    def allostery(self, edge: Edge, denominator: str) -> str:
        transfer = _of(edge, kernel.TRANSFER)
        if not transfer:
            return ""
        tense, relaxed = (
            " + ".join([self.one, *map(self.ratio, _of(edge, kind))])
            for kind in (kernel.TENSE, kernel.RELAXED)
        )
        balance = self.power(f"(({tense}) / (({relaxed}) * ({denominator})))", edge.subunits)
        return f"{self.one} + {self.name(transfer[0].constant)} * {balance}"

    def phosphorylation(self, edge: Edge) -> str:
        kinase, phosphatase = (
            " + ".join(f"{self.name(b.constant)} * {self.name(b.level)}" for b in _of(edge, kind))
            for kind in (kernel.KINASE, kernel.PHOSPHATASE)
        )
        if not kinase:
            return ""
        zero = self.fixed("no_activity", "capacity", 0.0)
        share = f"(({phosphatase or zero}) / ({kinase} + {phosphatase or zero}))"
        return f"piecewise({self.power(share, edge.subunits)}, {kinase} > {zero}, {self.one})"


def _of(edge: Edge, kind: int) -> list[Binding]:
    return [binding for binding in edge.bindings if binding.kind == kind]
