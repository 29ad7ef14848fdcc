"""Formation and transport energies against equilibrator-api, on its bundled cache."""

import warnings

import numpy as np
import pytest
from pytest import approx

from sbmlparam.posterior.readout import constants_under
from tests.kinetics.networks import inputs_of

# As (cytosolic half, outer half).
TRANSPORTS = {
    "ATPS4r": ("adp + pi = atp + h2o + 3 h", "4 h = "),
    "PIt2r": (" = pi + h", "pi + h = "),
    "SUCCt2_2": (" = succ + 2 h", "succ + 2 h = "),
    "NH4t": (" = nh4", "nh4 = "),
    "GLCpts": ("pep = g6p + pyr", "glc__D = "),
}


@pytest.fixture(scope="module")
def peer():
    with warnings.catch_warnings(action="ignore"):
        api = pytest.importorskip("equilibrator_api")
        from equilibrator_cache import create_compound_cache_from_sqlite_file
        from equilibrator_cache_data import MINI_COMPOUND_CACHE_PATH

        cache = create_compound_cache_from_sqlite_file(MINI_COMPOUND_CACHE_PATH)
        peer = api.ComponentContribution(ccache=cache)
    peer.p_h, peer.p_mg, peer.ionic_strength = api.Q_(7.5), api.Q_(3.0), api.Q_("0.25 M")
    return api, peer


@pytest.fixture(scope="module")
def textbook():
    inputs = inputs_of("textbook", equilibrator=True)
    problem = inputs.problem()
    return inputs, constants_under(problem.prior, problem)


def reaction(peer, members):
    api, peer = peer
    return api.Reaction({peer.get_compound(f"bigg.metabolite:{m}"): n for m, n in members.items()})


def kilojoules(energy):
    return energy.value.m_as("kJ/mol")


@pytest.mark.parametrize("temperature", [298.15, 310.15])
def test_formation_energies_and_their_covariance(peer, temperature):
    api, theirs = peer
    milieu = {"c": {"ph": 6.8, "ionic_strength": 0.1}}
    energies = inputs_of(
        "textbook", equilibrator=True, temperature=temperature, compartments=milieu
    ).energies
    names = ["atp", "adp", "pi", "g6p", "pyr", "nadh", "cit", "h2o", "glu__L", "accoa"]
    compounds = [theirs.get_compound(f"bigg.metabolite:{name}") for name in names]
    mean, root, free = map(np.array, zip(*map(theirs.standard_dg_formation, compounds)))
    conditions = api.Q_(6.8), api.Q_("0.1 M"), api.Q_(temperature, "K"), api.Q_(3.0)
    mean = mean + [c.transform(*conditions).m_as("kJ/mol") for c in compounds]
    index = [energies.compounds.index(name) for name in names]
    assert energies.mean[index] == approx(mean, abs=0.01)
    expected = root @ root.T + np.eye(len(names)) + 100**2 * free @ free.T
    assert energies.covariance[np.ix_(index, index)] == approx(expected, rel=1e-5, abs=1e-4)


@pytest.mark.parametrize("name", ["PGI", "PFK", "FBA", "GAPD", "ENO", "CS", "MDH", "GLNS"])
def test_reaction_energies(peer, textbook, name):
    inputs, prior = textbook
    network = inputs.network
    members = next(r for r in network.reactions if r.id == f"R_{name}").stoichiometry
    members = {network.species[i].id[2:-2]: n for i, n in members.items()}
    expected = kilojoules(peer[1].standard_dg_prime(reaction(peer, members)))
    assert prior.value[f"dgr_{name}"] == approx(expected, abs=0.5)


@pytest.mark.parametrize("name", TRANSPORTS)
def test_transport_energies(peer, textbook, name):
    def half(equation):
        members = {}
        for sign, side in zip((-1, 1), equation.split("=")):
            for *n, compound in filter(None, map(str.split, side.split("+"))):
                members[compound] = sign * float(n[0] if n else 1)
        return reaction(peer, members)

    api, theirs = peer
    # The peer's potential is that of the inside, which is negative and draws cations in.
    outside = api.Q_("-0.15 V"), api.Q_(7.0), api.Q_("0.25 M"), api.Q_(3.0)
    energy = theirs.multicompartmental_standard_dg_prime(*map(half, TRANSPORTS[name]), *outside)
    assert textbook[1].value[f"dgr_{name}"] == approx(kilojoules(energy), abs=0.5)
