"""A mechanism's posterior as data for one reaction of a network."""

import numpy as np

from ..data.joint import Joint
from ..errors import InputError
from ..kinetics.build import GAS_CONSTANT
from ..kinetics.laws import Laws
from ..network.names import Names
from ..posterior.posterior import Posterior
from ..progress import log
from ..thermo.energies import Energies

# Keq follows from these four by Haldane's relation, in the mechanism and in the network alike.
_QUANTITIES = [("kcat", ""), ("kcat_reverse", ""), ("km", "substrate"), ("km", "product")]
_FORWARD = ["kcat", "kcat_reverse", "km", "km_reverse"]
_BACKWARD = ["kcat_reverse", "kcat", "km_reverse", "km"]
_HALDANE = np.array([1.0, -1.0, -1.0, 1.0])
# What pH, ions and hydration can do to ln Keq between an assay and the cell.
_LEEWAY = 0.5


def as_data(posterior: Posterior, reaction: str, file: str) -> Joint:
    """`-ID` is a reaction that is written from the mechanism's product to its substrate."""
    if not posterior.is_mechanism:
        raise InputError(f"{file}: this is no mechanism; `sbmlparam mechanism` writes one")
    index = posterior.locate(_BACKWARD if reaction.startswith("-") else _FORWARD)
    return Joint(
        reaction.removeprefix("-").strip(),
        list(_QUANTITIES),
        posterior.mean[index].tolist(),
        posterior.covariance(index).tolist(),
        file,
    )


def check_direction(joint: Joint, laws: Laws, energies: Energies, temperature: float) -> None:
    """Refuse a Keq that is clearly on the other side of 1 than the formation energies put it."""
    j = Names.of_reactions(laws.network).require(joint.reaction, joint.file)
    if not energies.known[j] or ("keq", j, -1, "") not in laws.lookup:
        return
    linear = laws.lookup["keq", j, -1, ""][1]
    means = {laws.compounds.get(name): g for name, g in zip(energies.compounds, energies.mean)}
    theirs = linear.offset + sum(means.get(k, 0.0) * weight for k, weight in linear.terms.items())
    their_doubt = 2 * energies.reaction_sd[j] / (GAS_CONSTANT * temperature) + _LEEWAY
    ours = _HALDANE @ joint.mean
    our_doubt = 2 * np.sqrt(_HALDANE @ joint.covariance @ _HALDANE) + _LEEWAY
    both = (
        f"{joint.file} gives {joint.reaction} a Keq of {np.exp(ours):.3g}, and the formation "
        f"energies one of {np.exp(theirs):.3g}"
    )
    if ours * theirs < 0 and abs(ours) > our_doubt and abs(theirs) > their_doubt:
        raise InputError(
            f"{both}, so the direction is wrong. Write {joint.reaction} if the reaction runs from "
            f"the mechanism's S to its P, and -{joint.reaction} if it runs from P to S."
        )
    if abs(ours - theirs) > our_doubt + their_doubt:
        log.warning(f"{both}; the more precise of the two prevails.")
