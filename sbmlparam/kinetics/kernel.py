"""The compiled rate law, with analytic derivatives.

    rate = exp(forward·z) · (1 − exp(force·z)) · regulation · allostery · phosphorylation / D

z holds logarithms, except for energies, potentials and fluxes. An edge is one enzyme's share of
one reaction in one condition. It reads a few entries of z, and has one slope for each.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from ..arrays import Floats, Ints, Mask, Sparse

# How a bound species enters the law, with y = concentration / constant.
SUBSTRATE = 0  # D has the factor (1 + y)^order, or 1 + y + … + y^order
PRODUCT = 1
COMPETITOR = 2  # D gains y
INHIBITOR = 3  # 1 / (1 + y)
ACTIVATOR = 4  # y / (1 + y)
TENSE = 5  # binds the inactive state of an allosteric enzyme
RELAXED = 6
TRANSFER = 7  # y is the transfer constant
KINASE = 8  # y is level · kcat
PHOSPHATASE = 9

FACTORS = (
    "forward_rate",
    "free_enzyme_ratio",
    "reversibility",
    "regulation",
    "allostery",
    "phosphorylation",
)

compiled = njit(cache=True, nogil=True, error_model="numpy")
# For functions that allocate nothing: counting references to their arrays took half their time.
lean = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
# For short ones in inner loops, where handing over the tuples of arrays costs more than the work.
inlined = njit(cache=True, nogil=True, error_model="numpy", _nrt=False, forceinline=True)


class Kernel(NamedTuple):
    # Per edge.
    entry_start: Ints
    binding_start: Ints
    forward_offset: Floats
    force_offset: Floats
    reversible: Mask
    polynomial: Mask
    subunits: Floats
    # The entry that multiplies the rate as it is, sign included, or -1.
    signed: Ints
    # Per entry.
    column: Ints
    forward: Floats
    force: Floats
    # Per binding: its kind, the entries of its level and of its constant, and its order.
    kind: Ints
    level: Ints
    constant: Ints
    order: Floats

    def matrix(self, values: Floats, width: int) -> Sparse:
        """One value per entry, as a matrix of edges by z."""
        shape = (len(self.reversible), width)
        return sparse.csr_array((values, self.column, self.entry_start), shape=shape, copy=True)


class Rates(NamedTuple):
    rate: Floats
    slope: Floats
    factors: Floats
    # Scratch space: one number per binding.
    bound: Floats


def allocate(kernel: Kernel) -> Rates:
    edges = len(kernel.reversible)
    return Rates(
        np.zeros(edges),
        np.zeros(len(kernel.column)),
        np.zeros((edges, len(FACTORS))),
        np.zeros(len(kernel.kind)),
    )


def rates(kernel: Kernel, z: Floats) -> Rates:
    out = allocate(kernel)
    evaluate(kernel, z, 0, len(out.rate), out)
    return out


@inlined
def _power(base: float, exponent: float) -> float:
    """Whole exponents are far quicker than `pow`."""
    return base ** int(exponent) if exponent == int(exponent) else base**exponent


@inlined
def _binding_polynomial(y: float, order: float, polynomial: bool) -> tuple[float, float]:
    """b(y), and its logarithmic derivative."""
    if order == 1.0:
        return 1.0 + y, y / (1.0 + y)
    if not polynomial or order != np.floor(order):
        return _power(1.0 + y, order), order * y / (1.0 + y)
    total, weighted, power = 1.0, 0.0, 1.0
    for k in range(1, int(order) + 1):
        power *= y
        total += power
        weighted += k * power
    return total, weighted / total


@lean
def evaluate(kernel: Kernel, z: Floats, first: int, last: int, out: Rates) -> None:
    """Rates, slopes and factors of the edges first..last."""
    column, kinds, slope, bound = kernel.column, kernel.kind, out.slope, out.bound
    for e in range(first, last):
        forward, force = kernel.forward_offset[e], kernel.force_offset[e]
        for k in range(kernel.entry_start[e], kernel.entry_start[e + 1]):
            forward += kernel.forward[k] * z[column[k]]
            force += kernel.force[k] * z[column[k]]
            slope[k] = kernel.forward[k]

        substrates = products = regulation = tense = relaxed = 1.0
        competitors = transfer = kinase = phosphatase = 0.0
        for b in range(kernel.binding_start[e], kernel.binding_start[e + 1]):
            kind = kinds[b]
            level, constant = z[column[kernel.level[b]]], z[column[kernel.constant[b]]]
            if kind == TRANSFER:
                y = transfer = np.exp(constant)
            else:
                y = np.exp(level + constant if kind >= KINASE else level - constant)
            bound[b] = y
            if kind <= PRODUCT:
                factor, bound[b] = _binding_polynomial(y, kernel.order[b], kernel.polynomial[e])
                if kind == SUBSTRATE:
                    substrates *= factor
                else:
                    products *= factor
            elif kind == COMPETITOR:
                competitors += y
            elif kind == INHIBITOR:
                regulation /= 1.0 + y
            elif kind == ACTIVATOR:
                regulation *= y / (1.0 + y)
            elif kind == TENSE:
                tense += y
            elif kind == RELAXED:
                relaxed += y
            elif kind == KINASE:
                kinase += y
            elif kind == PHOSPHATASE:
                phosphatase += y

        free = 1.0 / (substrates + products - 1.0 + competitors)
        subunits = kernel.subunits[e]
        allostery = phosphorylation = 1.0
        if transfer > 0.0:
            allostery = 1.0 / (1.0 + transfer * _power(free * tense / relaxed, subunits))
        modified = kinase / (kinase + phosphatase) if kinase > 0.0 else 0.0
        if kinase > 0.0:
            phosphorylation = (phosphatase / (kinase + phosphatase)) ** subunits
        # The logarithmic slope of allostery in Q_tense, and that of the rate in D.
        shift = -subunits * (1.0 - allostery)
        crowding = -(1.0 + shift) * free

        for b in range(kernel.binding_start[e], kernel.binding_start[e + 1]):
            kind, y = kinds[b], bound[b]
            if kind == TRANSFER:
                slope[kernel.constant[b]] -= 1.0 - allostery
                continue
            if kind == SUBSTRATE:
                change = crowding * substrates * y
            elif kind == PRODUCT:
                change = crowding * products * y
            elif kind == COMPETITOR:
                change = crowding * y
            elif kind == INHIBITOR:
                change = -y / (1.0 + y)
            elif kind == ACTIVATOR:
                change = 1.0 / (1.0 + y)
            elif kind == TENSE:
                change = shift * y / tense
            elif kind == RELAXED:
                change = -shift * y / relaxed
            elif y == 0.0:
                change = 0.0
            else:
                change = subunits * modified * y / (-kinase if kind == KINASE else phosphatase)
            slope[kernel.level[b]] += change
            slope[kernel.constant[b]] += change if kind >= KINASE else -change

        scale = free * regulation * allostery * phosphorylation
        if not kernel.reversible[e]:
            ahead = rate = np.exp(forward) * scale
            back, reversibility = 0.0, 1.0
        elif force < 0.0:
            ahead, reversibility = np.exp(forward) * scale, -np.expm1(force)
            rate = ahead * reversibility
            back = ahead - rate
        else:
            # From the reverse side, where the forward rate may underflow.
            back, share = np.exp(forward + force) * scale, np.expm1(-force)
            rate = back * share
            ahead, reversibility = back + rate, -np.expm1(force)
        signed = kernel.signed[e]
        if signed >= 0:
            rate *= z[column[signed]]
        for k in range(kernel.entry_start[e], kernel.entry_start[e + 1]):
            slope[k] = rate * slope[k] - back * kernel.force[k]
        if signed >= 0:
            slope[signed] = ahead
        out.rate[e] = rate
        out.factors[e, 0] = ahead
        out.factors[e, 1] = free
        out.factors[e, 2] = reversibility
        out.factors[e, 3] = regulation
        out.factors[e, 4] = allostery
        out.factors[e, 5] = phosphorylation
