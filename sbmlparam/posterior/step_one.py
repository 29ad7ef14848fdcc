"""Step 1 on its own: constants that agree with the data and with one another."""

import numpy as np
import pandas as pd

from ..data.observations import Observations
from ..kinetics.laws import Laws
from ..progress import stage
from ..settings import Settings
from ..thermo.energies import Energies
from .balancing import Gaussian
from .constants import constant_data, constant_priors, energy_prior
from .problem import Problem, first_posterior
from .readout import constants_under
from .terms import Row, Rows


def balance_constants(
    laws: Laws, observations: Observations, settings: Settings, energies: Energies
) -> pd.DataFrame:
    """The estimates of all constants, free and derived."""
    stage("Balancing the constants")
    size = len(laws.constants)
    mean, rows = np.zeros(size), Rows(size)
    precision = energy_prior(laws, energies, mean, ())
    turnovers = {edge.kcat for edge in laws.edges if edge.kcat is not None}
    independent = "kv" in settings.priors
    constant_priors(rows, laws, settings, energies, [], mean, turnovers if independent else ())
    if independent:
        _pseudo_values(rows, laws, settings)
    constant_data(rows, laws, observations)
    for row in rows.rows if independent else ():
        # Parameter Balancing has normal errors throughout.
        row.tail = np.inf
    gaussian = first_posterior(Gaussian(mean, precision), rows)
    return constants_under(gaussian, Problem(laws, [], gaussian, gaussian, rows, Rows(size)))


def _pseudo_values(rows: Rows, laws: Laws, settings: Settings) -> None:
    """Parameter Balancing's prior: one on kV, and others on the constants derived from it."""
    for (quantity, j, _, enzyme), (_, linear) in laws.lookup.items():
        one_way = quantity == "kcat" and ("kv", j, -1, enzyme) not in laws.lookup
        given = quantity in ("kv", "keq", "kcat", "kcat_reverse") and quantity in settings.priors
        if (given or one_way) and linear.terms:
            mean, sd = settings.prior(quantity if given else "kv")
            rows.add(Row(linear.terms, mean - linear.offset, sd))
