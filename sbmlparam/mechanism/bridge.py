"""A mechanism's posterior as data for one reaction of a network."""

from ..data.joint import Joint
from ..errors import InputError
from ..posterior.posterior import Posterior

# Keq follows from these four by Haldane's relation, in the mechanism and in the network alike.
_QUANTITIES = [("kcat", ""), ("kcat_reverse", ""), ("km", "substrate"), ("km", "product")]
_FORWARD = ["kcat", "kcat_reverse", "km", "km_reverse"]
_BACKWARD = ["kcat_reverse", "kcat", "km_reverse", "km"]


def as_data(posterior: Posterior, reaction: str, file: str) -> Joint:
    """`-ID` is a reaction that is written from the mechanism's product to its substrate."""
    if posterior.facts.get("kind") != "mechanism":
        raise InputError(f"{file}: this is no mechanism; `sbmlparam mechanism` writes one")
    index = posterior.locate(_BACKWARD if reaction.startswith("-") else _FORWARD)
    return Joint(
        reaction.removeprefix("-").strip(),
        list(_QUANTITIES),
        posterior.mean[index].tolist(),
        posterior.covariance(index).tolist(),
        file,
    )
