import numpy as np
import pytest

import sbmlparam
from sbmlparam.mechanism.scheme import chain
from tests.mechanism.enzymes import measured


@pytest.fixture(scope="session")
def isomerase(tmp_path_factory):
    """A made-up enzyme whose Keq is near that of triosephosphate isomerase."""
    truth = np.array([1e4, 2e4, 4e3, 8e4, 1e5, 6e4, 2e4, 2e4, 3.5, 2.5])
    folder = tmp_path_factory.mktemp("mechanism")
    measured(chain(), truth, 0.05).to_csv(folder / "data.csv", index=False)
    return sbmlparam.mechanism(folder / "data.csv", folder / "tim.xml", draws=600)
