import numpy as np
import pytest
from pytest import approx

from sbmlparam import InputError
from sbmlparam.mechanism.density import density_of
from sbmlparam.mechanism.measurements import read_measurements
from sbmlparam.mechanism.modes import Mode, Overlay
from sbmlparam.mechanism.priors import FAMILIES, prior_of
from sbmlparam.mechanism.scheme import chain
from tests.mechanism.enzymes import measured, observables


def random_enzyme(seed):
    rng = np.random.default_rng(seed)
    plain = chain(steps := 2 + seed % 6)
    scheme = chain(
        steps,
        rng.choice(plain.rates, 3).tolist(),
        rng.integers(1, steps + 1, 2).tolist(),
        str(rng.choice(plain.complexes)),
    )
    return scheme, np.r_[rng.normal(4, 1, 2 * steps), rng.normal(1, 0.3, len(scheme.isotope))]


@pytest.mark.parametrize("seed", range(24))
def test_observables_are_those_of_the_rate_equations(seed):
    scheme, x = random_enzyme(seed)
    truth = observables(scheme, np.exp(x))
    ours = scheme.values(x, [name for name in truth if name in scheme.formulas])
    # An observable without a formula is one that is always 1.
    assert dict.fromkeys(truth, 1.0) | ours == approx(truth, rel=1e-6)


def slopes(function, point):
    return (
        np.array([function(point + h) - function(point - h) for h in 1e-5 * np.eye(len(point))])
        / 2e-5
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(6))
def test_chart_and_gradient(seed, family):
    scheme, x = random_enzyme(seed)
    table = measured(scheme, np.exp(x), 0.2, seed)
    table.loc[:2, ["sd", "gsd"]] = np.nan, 1.3
    data = read_measurements([table], scheme)[0]
    density = density_of(scheme, data, prior_of(scheme, FAMILIES[family], data), 0.3)
    rng, centre = np.random.default_rng(seed), density.chart.locate(x[None])[0]
    shifts = rng.normal(0, 0.05, (2, len(x) + 1, len(x)))
    modes = [Mode(centre + s[0], np.eye(len(x)) + s[1:], s[0, 0]) for s in shifts]
    u = rng.normal(0, 0.5, len(x))
    function = Overlay(density, modes, 0).chain()
    assert function(u)[1] == approx(slopes(lambda v: function(v)[0], u), rel=1e-5, abs=1e-5)
    far = centre + 10 * u[None]
    assert density.chart.locate(density.chart.place(far)) == approx(far)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((1,), "2 to 10 steps"),
        ((11,), "2 to 10 steps"),
        ((3, ["k4"]), "'k4' cannot be an isotope"),
        ((4, None, [0]), "0 cannot be a diffusion"),
        ((3, None, None, "EZ"), "use ES, EP"),
    ],
)
def test_impossible_schemes(arguments, cause):
    with pytest.raises(InputError, match=cause):
        chain(*arguments)
