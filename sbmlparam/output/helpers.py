"""Reactions that we add to a model. Their flux bounds are zero, so FBA does not see them."""

import libsbml

from ..network.calls import COBRA_PARAMETERS, check, create_local
from ..network.model import Network, Reaction

NO_FLUX = "sbmlparam_no_flux"
_SINK = 632


def add_helper(model: libsbml.Model, network: Network, reaction: Reaction) -> list[str]:
    """Returns the global parameters that this took."""
    element = model.createReaction()
    check(element, element.setId(reaction.id), element.setName(reaction.name))
    check(element, element.setReversible(True), element.setSBOTerm(_SINK))
    for i, n in reaction.stoichiometry.items():
        reactant = element.createReactant()
        check(element, reactant.setSpecies(network.species[i].id), reactant.setStoichiometry(-n))
    fbc = model.getPlugin("fbc")
    if fbc is not None and fbc.getPackageVersion() > 1:
        bounds = element.getPlugin("fbc")
        check(element, bounds.setLowerFluxBound(NO_FLUX), bounds.setUpperFluxBound(NO_FLUX))
        if model.getParameter(NO_FLUX) is None:
            zero = model.createParameter()
            check(zero, zero.setId(NO_FLUX), zero.setValue(0), zero.setConstant(True))
            return [NO_FLUX]
    elif fbc is not None:
        for operation in ("greaterEqual", "lessEqual"):
            bound = fbc.createFluxBound()
            named = bound.setReaction(reaction.id)
            check(element, named, bound.setOperation(operation), bound.setValue(0))
    elif network.has_bounds:
        law = element.createKineticLaw()
        for name in COBRA_PARAMETERS[:3]:
            zero = create_local(law)
            check(element, zero.setId(name), zero.setValue(0))
    return []
