"""Estimates as one SBtab quantity table, which Parameter Balancing reads too."""

import numpy as np
import pandas as pd

from ..data.measured import standard_shift
from ..data.quantities import SBTAB_NAMES
from ..network.model import Network
from ..settings import Settings
from .tables import to_csv


def to_sbtab(estimates: pd.DataFrame, network: Network, settings: Settings) -> bytes:
    """One standard concentration holds for a whole table, so energies move to the keq's 1 mM."""
    # A reaction energy would only repeat the equilibrium constant.
    rows = estimates[estimates.quantity.isin(SBTAB_NAMES.keys() - {"dgr"})]
    solvents = [network.label(s.id) for s in network.species if s.solvent]
    rows = rows[(rows.quantity == "dgf") | ~rows.species.isin(solvents)]
    moved = (rows.quantity == "dgf") & ~rows.species.isin(solvents)
    shift = np.where(moved, standard_shift(1.0, settings), 0.0)
    ids = {label: name for name, label in network.labels.items()}
    table = {
        "!QuantityType": rows.quantity.map(SBTAB_NAMES),
        "!Reaction:SBML:reaction:id": [ids.get(name, name) for name in rows.reaction],
        "!Compound:SBML:species:id": [ids.get(name, name) for name in rows.species],
        "!Mean": rows.value - shift,
        "!Std": rows.sd,
        "!GeometricStd": rows.gsd,
        "!Unit": rows.unit.mask(rows.quantity == "keq", "dimensionless"),
        "!Condition": rows.condition,
        "!ID": rows.id,
    }
    declaration = (
        "!!SBtab SBtabVersion='1.0' TableID='ParameterData' TableType='Quantity' "
        "TableName='Estimates' StandardConcentration='1mM'\n"
    )
    return declaration.encode() + to_csv(pd.DataFrame(table), separator="\t")
