"""pH, ionic strength and electrical potential of each compartment."""

import re
from typing import NamedTuple

from ..errors import InputError, listing
from ..network.model import Compartment, Network
from ..network.roles import is_outside
from ..settings import Settings


class Milieu(NamedTuple):
    ph: float
    # In mol/L.
    ionic_strength: float = 0.25
    # In volts, relative to the cytosol.
    potential: float = 0.0


_BACTERIUM = {"cytosol": Milieu(7.5), "outside": Milieu(7.0, 0.25, 0.15)}
_EUKARYOTE = {
    "cytosol": Milieu(7.2, 0.15),
    "outside": Milieu(7.4, 0.15, 0.03),
    "mitochondrion": Milieu(8.0, 0.15, -0.155),
    "lysosome": Milieu(5.5, 0.15, 0.019),
    "golgi": Milieu(6.35, 0.15),
}
_PATTERNS = {
    "cytosol": r"intermembrane|inner mito|^im?\b",
    "outside": r"peripl|^p0?\b",
    "mitochondrion": r"mito|matrix|^m0?\b",
    "lysosome": r"lyso|vacuol|^[lv]0?\b",
    "golgi": r"golgi|^g0?\b",
}


def milieus(network: Network, settings: Settings) -> dict[str, Milieu]:
    """Defaults by the compartments' names, with the user's values laid over them."""
    if unknown := settings.compartments.keys() - network.compartments.keys():
        raise InputError(
            f"settings: the model has no compartment {listing(sorted(unknown))}; "
            f"it has {listing(network.compartments, 20)}"
        )
    kinds = {name: _kind(c) for name, c in network.compartments.items()}
    defaults = _EUKARYOTE if "mitochondrion" in kinds.values() else _BACTERIUM
    # Without protons on both sides of a membrane, nothing in the model could keep a gradient up.
    graded = len({s.compartment for s in network.species if s.role == "proton"}) > 1
    found = {}
    for name, kind in kinds.items():
        own = graded and name != network.cytosol and kind in defaults
        found[name] = defaults[kind if own else "cytosol"]._replace(
            **settings.compartments.get(name, {})
        )
    return found


def _kind(compartment: Compartment) -> str:
    if is_outside(compartment):
        return "outside"
    name = compartment.name if len(compartment.name) > 2 else compartment.id.removeprefix("C_")
    matches = (kind for kind, pattern in _PATTERNS.items() if re.search(pattern, name.lower()))
    return next(matches, "cytosol")
