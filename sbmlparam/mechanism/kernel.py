"""The compiled log posterior of a mechanism, in a chart where the best-known data are flat.

Assays fix kcat and KM to a percent, on surfaces that are strongly curved in the log rate
constants x. The chart c has ln(kcat/kcat_reverse), ln kcat, ln km and ln km_reverse as its first
four coordinates. Each is reached by a move of x that leaves the earlier ones alone: a tilt of all
forward rate constants, a scaling of all, a change of k1, and one of the last reverse constant.

The first two sums of the formulas must be 1/kcat and 1/kcat_reverse, and the first four
quantities those of the chart. One quantity for each measurement follows.
"""

from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..kinetics.kernel import compiled
from .priors import LOWER, MEAN, POOLED, POWER, PRECISION, RATE, UPPER

MOVES = 4
_FREEDOM = 4.0


@compiled
def _times(matrix: Floats, vector: Floats) -> Floats:
    product = np.zeros(matrix.shape[0])
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            product[i] += matrix[i, j] * vector[j]
    return product


@compiled
def _add_rows(total: Floats, weights: Floats, matrix: Floats) -> None:
    for i in range(len(weights)):
        if weights[i] != 0.0:
            for j in range(len(total)):
                total[j] += weights[i] * matrix[i, j]


@compiled
def _evaluate(x: Floats, exponents: Floats, owner: Ints, powers: Floats) -> tuple[Floats, Floats]:
    """The logarithms of the quantities, and each term's share of its sum."""
    shares, sums = _times(exponents, x), np.zeros(powers.shape[1])
    for t in range(len(owner)):
        shares[t] = np.exp(shares[t])
        sums[owner[t]] += shares[t]
    for t in range(len(owner)):
        shares[t] /= sums[owner[t]]
    return _times(powers, np.log(sums)), shares


@compiled
def _tilt(wanted: float, shares: Floats, degree: Floats, owner: Ints) -> float:
    """The tilt that raises ln(kcat/kcat_reverse) by `wanted`. Its slope is at least 1."""
    tilt, low, high = 0.0, min(0.0, wanted), max(0.0, wanted)
    for _ in range(100):
        forward = backward = forward_slope = backward_slope = 0.0
        for t in range(len(degree)):
            term = shares[t] * np.exp(degree[t] * tilt)
            if owner[t] == 0:
                forward, forward_slope = forward + term, forward_slope + degree[t] * term
            else:
                backward, backward_slope = backward + term, backward_slope + degree[t] * term
        excess = np.log(backward / forward) - wanted
        step = -excess / (backward_slope / backward - forward_slope / forward)
        if not abs(step) > 1e-7:
            return tilt + step
        low, high = (low, tilt) if excess > 0 else (tilt, high)
        tilt = tilt + step if low - 1e-9 <= tilt + step <= high + 1e-9 else (low + high) / 2
    return np.nan


@compiled
def _place(
    c: Floats, axes: Floats, degree: Floats, exponents: Floats, owner: Ints, powers: Floats
) -> Floats:
    """x at c. The rows of `axes` are the four moves, the other coordinates, and an origin."""
    x, steps = axes[-1].copy(), c.copy()
    steps[:MOVES] = 0.0
    _add_rows(x, steps, axes)
    logs, shares = _evaluate(x, exponents, owner, powers)
    x += _tilt(c[0] - logs[0], shares, degree, owner) * axes[0]
    logs = _evaluate(x, exponents, owner, powers)[0]
    _add_rows(x, c[1:MOVES] - logs[1:MOVES], axes[1:MOVES])
    return x


@compiled
def place_rows(
    c: Floats, axes: Floats, degree: Floats, exponents: Floats, owner: Ints, powers: Floats
) -> Floats:
    x = np.empty_like(c)
    for k in range(len(c)):
        x[k] = _place(c[k], axes, degree, exponents, owner, powers)
    return x


@compiled
def log_prior(
    x: Floats, forms: Floats, table: Floats, beta: Floats, softness: float
) -> tuple[float, Floats]:
    """β is integrated out. Beyond a limit the density falls as a normal one of sd `softness`."""
    z = _times(forms, x)
    value, slopes, size = 0.0, np.empty(len(z)), np.exp(z)
    shape, rate = beta[0], beta[1]
    for k in range(len(z)):
        shape, rate = shape + table[k, POOLED], rate + table[k, POOLED] * size[k]
    for k in range(len(z)):
        row = table[k]
        beyond = (max(z[k] - row[UPPER], 0.0) + min(z[k] - row[LOWER], 0.0)) / softness
        pull = row[PRECISION] * (z[k] - row[MEAN])
        value += row[POWER] * z[k] - row[RATE] * size[k]
        value -= (pull * (z[k] - row[MEAN]) + beyond**2) / 2
        slopes[k] = row[POWER] - pull - beyond / softness
        slopes[k] -= (row[RATE] + row[POOLED] * shape / rate) * size[k]
    gradient = np.zeros(len(x))
    _add_rows(gradient, slopes, forms)
    return value - shape * np.log(rate), gradient


@compiled
def log_density(c: Floats, *model: Any) -> tuple[float, Floats]:
    """A row of `measured` is value, error and whether of a log."""
    axes, degree, exponents, owner, powers, measured, forms, table, beta, softness = model
    x = _place(c, axes, degree, exponents, owner, powers)
    logs, shares = _evaluate(x, exponents, owner, powers)
    value, gradient = log_prior(x, forms, table, beta, softness)
    by_sum = np.zeros(powers.shape[1])
    for k in range(len(measured)):
        fitted = logs[MOVES + k] if measured[k, 2] else np.exp(logs[MOVES + k])
        score = (fitted - measured[k, 0]) / measured[k, 1]
        value -= score**2 / 2
        pull = -score / measured[k, 1] * (1.0 if measured[k, 2] else fitted)
        for s in range(len(by_sum)):
            by_sum[s] += pull * powers[MOVES + k, s]

    # The chart's Jacobian is one over the slope of its first coordinate along the tilt.
    mean_degree = np.zeros(2)
    for t in range(len(degree)):
        mean_degree[owner[t]] += shares[t] * degree[t]
    slope = mean_degree[1] - mean_degree[0]
    value -= np.log(slope)
    by_term = np.empty(len(owner))
    for t in range(len(owner)):
        by_term[t] = shares[t] * by_sum[owner[t]]
    for t in range(len(degree)):
        by_term[t] -= powers[0, owner[t]] * shares[t] * (degree[t] - mean_degree[owner[t]]) / slope
    _add_rows(gradient, by_term, exponents)

    # Back through the moves: each holds its own coordinate while the earlier ones change.
    by_move = np.zeros(MOVES)
    for m in range(MOVES - 1, -1, -1):
        for j in range(len(x)):
            by_move[m] += axes[m, j] * gradient[j] / (1.0 if m else slope)
        for t in range(len(owner)):
            by_term[t] = -by_move[m] * powers[m, owner[t]] * shares[t]
        _add_rows(gradient, by_term, exponents)
    by_chart = _times(axes[:-1], gradient)
    for m in range(MOVES):
        by_chart[m] = by_move[m]
    if not np.isfinite(value + by_chart.sum()):
        return -np.inf, np.zeros(len(c))
    return value, by_chart


@compiled
def _membership(
    c: Floats, own: int, centres: Floats, inverses: Floats, heights: Floats
) -> tuple[float, Floats]:
    """The log of one mode's share of a point, by a mixture of Student's t, and its gradient."""
    logs, slopes = heights.copy(), np.zeros(centres.shape)
    for m in range(len(centres)):
        u = _times(inverses[m], c - centres[m])
        spread = _FREEDOM + (u * u).sum()
        logs[m] -= (_FREEDOM + len(c)) / 2 * np.log(spread)
        _add_rows(slopes[m], -(_FREEDOM + len(c)) / spread * u, inverses[m])
    shares = np.exp(logs - logs.max())
    gradient = slopes[own].copy()
    _add_rows(gradient, -shares / shares.sum(), slopes)
    return logs[own] - logs.max() - np.log(shares.sum()), gradient


@compiled
def log_overlay(u: Floats, parts: Floats, shapes: Any, *model: Any) -> tuple[float, Floats]:
    """The modes laid over each other: each has its share of c = centre + whitening · u.

    `parts` receives the chance of each mode at u.
    """
    centres, whitenings, inverses, volumes, heights = shapes
    slopes, total = np.zeros(centres.shape), np.zeros(len(u))
    for m in range(len(centres)):
        c = centres[m] + _times(whitenings[m], u)
        value, gradient = log_density(c, *model)
        if len(centres) > 1:
            share, by_share = _membership(c, m, centres, inverses, heights)
            value, gradient = value + share, gradient + by_share
        parts[m] = value + volumes[m]
        _add_rows(slopes[m], gradient, whitenings[m])
    top, mass = parts.max(), 0.0
    if not np.isfinite(top):
        return -np.inf, total
    for m in range(len(parts)):
        parts[m] = np.exp(parts[m] - top)
        mass += parts[m]
    for m in range(len(parts)):
        parts[m] /= mass
    _add_rows(total, parts, slopes)
    return top + np.log(mass), total
