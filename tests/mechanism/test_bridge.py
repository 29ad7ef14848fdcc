import numpy as np
import pytest
from pytest import approx

import sbmlparam
from sbmlparam.mechanism.bridge import as_data, check_direction
from sbmlparam.mechanism.scheme import MICHAELIS

IDS = ["kcat_TPI", "kcatr_TPI", "KM_TPI_dhap_c", "KM_TPI_g3p_c", "Keq_TPI"]


@pytest.fixture(scope="module")
def network(isomerase, tmp_path_factory):
    output = tmp_path_factory.mktemp("bridge") / "core.xml"
    return sbmlparam.fit("textbook", output=output, mechanisms={"TPI": isomerase.path})


def values(fit, ids):
    return fit.estimates.set_index("id").value[list(ids)].to_numpy()


def test_the_reaction_takes_the_constants_with_their_correlations(isomerase, network):
    assert values(network, IDS) == approx(values(isomerase, MICHAELIS), rel=0.02)
    expected = isomerase.covariance(MICHAELIS).to_numpy()
    assert network.covariance(IDS).to_numpy() == approx(expected, abs=0.03 * expected.max())


def test_a_refit_keeps_the_mechanism_and_counts_it_once(isomerase, network, tmp_path):
    for again in ({}, {"R_TPI": isomerase.path}):
        refit = sbmlparam.fit(network.path, output=tmp_path / "again.xml", mechanisms=again)
        assert np.diag(refit.covariance(IDS)) == approx(np.diag(network.covariance(IDS)), rel=0.01)


def test_direction(isomerase, network):
    forward, backward = (as_data(isomerase.posterior, name, "tim.xml") for name in ("TPI", "-TPI"))
    assert backward.reaction == "TPI"
    assert backward.mean == [forward.mean[k] for k in (1, 0, 3, 2)]
    check_direction(forward, network.laws, network.inputs.energies, 298.15)
    with pytest.raises(sbmlparam.InputError, match="the direction is wrong"):
        check_direction(backward, network.laws, network.inputs.energies, 298.15)


def test_only_a_mechanism_and_a_one_substrate_reaction_fit(isomerase, network, tmp_path):
    for reaction, fit, cause in (("TPI", network, "no mechanism"), ("PFK", isomerase, "one subst")):
        with pytest.raises(sbmlparam.InputError, match=cause):
            sbmlparam.fit("textbook", output=tmp_path / "x.xml", mechanisms={reaction: fit.path})
