"""The quantities of the data table, their units and their error model."""

import re
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize


class Quantity(NamedTuple):
    unit: str
    # The columns that say what a row is about.
    about: tuple[str, ...]
    # Whether it belongs to a condition.
    state: bool = False
    # Positive quantities are fitted as logarithms, and their errors are those of the logarithm.
    log: bool = True
    default_error: float = 0.0
    error_floor: float = 0.0


_R, _S, _RS = ("reaction",), ("species",), ("reaction", "species")
_BINDING = Quantity("mM", _RS, default_error=1.0, error_floor=0.05)
_TURNOVER = Quantity("1/s", _R, default_error=1.0, error_floor=0.05)
_BOUND = Quantity("mM/s", _R, state=True, log=False)

# The errors of flux and growth_rate are shares of the value; those of energies are in kJ/mol.
QUANTITIES = {
    "km": _BINDING,
    "ki": _BINDING,
    "ka": _BINDING,
    "kd_inhibitor": _BINDING,
    "kd_activator": _BINDING,
    "transfer_constant": Quantity("", _R, default_error=1.0, error_floor=0.05),
    "subunits": Quantity("", _R),
    "kcat": _TURNOVER,
    "kcat_reverse": _TURNOVER,
    "kv": _TURNOVER,
    "kcat_kinase": _TURNOVER,
    "kcat_phosphatase": _TURNOVER,
    "keq": Quantity("", _R, default_error=0.7, error_floor=0.02),
    "dgf": Quantity("kJ/mol", _S, log=False, default_error=3.0, error_floor=0.05),
    "dgr": Quantity("kJ/mol", _R, log=False, default_error=2.0, error_floor=0.05),
    "parameter": Quantity("", _R, default_error=0.4, error_floor=0.01),
    "concentration": Quantity("mM", _S, True, default_error=0.5, error_floor=0.1),
    "enzyme": Quantity("mM", _R, True, default_error=0.5, error_floor=0.1),
    "protein": Quantity("mM", ("gene",), True, default_error=0.3, error_floor=0.1),
    "flux": Quantity("mM/s", _R, True, log=False, default_error=0.1, error_floor=0.02),
    "growth_rate": Quantity("1/h", (), True, log=False, default_error=0.05, error_floor=0.01),
    "lower_bound": _BOUND,
    "upper_bound": _BOUND,
}
EFFECTORS = ("ki", "ka", "kd_inhibitor", "kd_activator")
BOUNDS = ("lower_bound", "upper_bound")
DEFAULT_CONDITION = "default"

SBTAB_NAMES = {
    "dgf": "standard chemical potential",
    "dgr": "standard Gibbs energy of reaction",
    "keq": "equilibrium constant",
    "kv": "catalytic rate constant geometric mean",
    "kcat": "substrate catalytic rate constant",
    "kcat_reverse": "product catalytic rate constant",
    "km": "Michaelis constant",
    "ki": "inhibitory constant",
    "ka": "activation constant",
    "concentration": "concentration",
    "enzyme": "concentration of enzyme",
    "flux": "rate of reaction",
}
_OTHER_NAMES = {
    "dgf": ("standard Gibbs energy of formation", "standard Gibbs free energy of formation"),
    "dgr": ("standard Gibbs free energy of reaction",),
    "kcat": ("kcat_forward", "turnover number"),
    "ki": ("inhibition constant",),
    "concentration": ("conc",),
    "enzyme": ("enzyme concentration",),
    "flux": ("reaction rate",),
}


def _letters(name: str) -> str:
    return re.sub(r"[\s_]|(?<=\w)-(?=\w)|\.$", "", normalize("NFKC", name).casefold())


_BY_LETTERS = {
    _letters(spelling): name
    for name in QUANTITIES
    for spelling in (name, SBTAB_NAMES.get(name, name), *_OTHER_NAMES.get(name, ()))
}


@lru_cache(maxsize=1024)
def quantity_named(name: str) -> str:
    """`K_M` and `Michaelis constant` are `km`. An unknown name comes back as it is."""
    return _BY_LETTERS.get(_letters(name), name)
