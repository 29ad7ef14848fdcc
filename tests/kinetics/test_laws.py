"""The rate laws on random networks: thermodynamics, formulas and derivatives."""

import math

import libsbml
import numpy as np
import pytest
from pytest import approx
from scipy.linalg import null_space

from sbmlparam.kinetics.kernel import rates
from sbmlparam.output.sbml import KineticModel
from tests import models
from tests.kinetics.networks import SOLVENTS, differences, random_network

RT = 8.314462618e-3 * 298.15
CASES = [(seed, law) for law in ("convenience", "thermokinetic") for seed in range(3)]


class Case:
    def __init__(self, seed, law):
        self.law = law
        self.inputs, self.members, self.z, self.regulation = random_network(seed, law)
        self.laws = laws = self.inputs.laws
        self.kernel = laws.kernel([(e, 0, 298.15) for e in range(len(laws.edges))])
        variables = [*laws.constants, *laws.state]
        found = dict(zip(variables, self.z))
        for variable, linear in laws.derived:
            found[variable] = linear.offset + sum(self.z[k] * w for k, w in linear.terms.items())
        # By id; positive quantities as logarithms.
        self.values = {variable.id: value for variable, value in found.items()}
        species = [s.id for s in laws.network.species]
        self.matrix = np.array([[own.get(s, 0) for own in self.members.values()] for s in species])

    def metabolites(self, reaction):
        """Their coefficients, and the factor that keeps the highest exponent at 8."""
        own = {s: n for s, n in self.members[reaction].items() if s not in SOLVENTS}
        return own, min(1, 8 / max(map(abs, own.values())))


@pytest.fixture(scope="module", params=[*CASES, (0, "irreversible")], ids=str)
def case(request):
    return Case(*request.param)


def only_reversible(test):
    return pytest.mark.parametrize("case", CASES, ids=str, indirect=True)(test)


@only_reversible
def test_haldane_relations_hold(case):
    p = case.values
    for name in case.members:
        own, h = case.metabolites(name)
        binding = sum(n * p[f"KM_{name}_{s}"] for s, n in own.items())
        assert p[f"Keq_{name}"] == approx((p[f"kcat_{name}"] - p[f"kcatr_{name}"]) / h + binding)
        assert 2 * p[f"kV_{name}"] == approx(p[f"kcat_{name}"] + p[f"kcatr_{name}"])
        standard = sum(own.values()) * math.log(1000)
        assert p[f"Keq_{name}"] == approx(standard - p[f"dgr_{name}"] / RT)


@only_reversible
def test_no_cycle_has_a_driving_force(case):
    cycles = null_space(case.matrix)
    assert cycles.shape[1] >= 3
    log_keq = np.array([case.values[f"Keq_{name}"] for name in case.members])
    assert log_keq @ cycles == approx(0, abs=1e-8)
    kernel = case.kernel
    force = kernel.matrix(kernel.force, len(case.z)) @ case.z + kernel.force_offset
    assert (force / [case.metabolites(r)[1] for r in case.members]) @ cycles == approx(0, abs=1e-8)
    assert np.array_equal(np.sign(rates(kernel, case.z).rate), -np.sign(force))


def written_out(case, name):
    """The law as the docs state it."""
    p = {key: math.exp(min(value, 700)) for key, value in case.values.items()}
    own, h = case.metabolites(name)
    if case.law == "irreversible":
        own = {s: n for s, n in own.items() if n < 0}
    y = {s: p[s] / p[f"KM_{name}_{s}"] for s in own}

    def ratios(quantity, prefix):
        return [p[s] / p[f"{prefix}_{name}_{s}"] for q, r, s, *_ in rows if q == quantity]

    def polynomial(s):
        order = h * abs(own[s])
        if case.law == "convenience" and order == int(order):
            return sum(y[s] ** k for k in range(int(order) + 1))
        return (1 + y[s]) ** order

    rows = [row for row in case.regulation if row[1] == name]
    left, right = [s for s in own if own[s] < 0], [s for s in own if own[s] > 0]
    denominator = math.prod(map(polynomial, left)) + math.prod(map(polynomial, right)) - 1
    rate = p[f"E_{name}"] * math.prod(x / (1 + x) for x in ratios("ka", "KA"))
    # Water and protons act through their ratio across the membrane, half on each direction.
    gradient = 1.0
    for outer, inner, usual in (("h_e", "h_c", 10**0.5), ("h2o_e", "h2o_c", 1.0)):
        gradient *= (p[outer] / p[inner] / usual) ** (h * case.members[name].get(outer, 0))
    if case.law == "convenience":
        ahead = p[f"kcat_{name}"] * math.prod(y[s] ** (-h * own[s]) for s in left)
        back = p[f"kcatr_{name}"] * math.prod(y[s] ** (h * own[s]) for s in right)
        rate *= ahead / gradient**0.5 - back * gradient**0.5
        rate /= math.prod(1 + x for x in ratios("ki", "KI"))
    else:
        rate *= p[f"kcat_{name}"] * math.prod(y[s] for s in left)
        denominator += sum(ratios("ki", "KI"))
    if case.law == "thermokinetic":
        quotient = math.prod(p[s] ** n for s, n in own.items())
        rate *= (1 - gradient * quotient / p[f"Keq_{name}"]) / gradient**0.5
    subunits = rows[-1][-1]
    tense, relaxed = ratios("kd_inhibitor", "KT"), ratios("kd_activator", "KR")
    if tense or relaxed:
        balance = (1 + sum(tense)) / (1 + sum(relaxed)) / denominator
        rate /= 1 + p[f"L_{name}"] * balance**subunits
    if f"E_kinase_{name}" in p:
        off, on = (p[f"E_{k}_{name}"] * p[f"kcat_{k}_{name}"] for k in ("kinase", "phosphatase"))
        rate *= (on / (on + off)) ** subunits
    return rate / denominator


def test_the_kernel_equals_the_formula(case):
    expected = [written_out(case, name) for name in case.members]
    assert rates(case.kernel, case.z).rate == approx(expected, rel=1e-9, abs=0)


def test_the_kernel_equals_libroadrunner_on_valid_sbml(case, tmp_path):
    model = KineticModel(case.inputs.source.document, case.laws, case.inputs.record())
    model.set(case.z, 298.15, "")
    path = tmp_path / "model.xml"
    path.write_text(libsbml.writeSBMLToString(model.document), encoding="utf-8")
    assert models.complaints(path) == []
    # A law is an amount per time, and the cytosol holds 2 litres.
    expected = models.runner(path).getReactionRates() / 2
    assert rates(case.kernel, case.z).rate == approx(expected, rel=1e-9, abs=0)


def test_slopes_equal_finite_differences(case):
    rate, slope = rates(case.kernel, case.z)[:2]
    expected = differences(lambda z: rates(case.kernel, z).rate, case.z) / rate[:, None]
    found = case.kernel.matrix(slope, len(case.z)).toarray() / rate[:, None]
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)
