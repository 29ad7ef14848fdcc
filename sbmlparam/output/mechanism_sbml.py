"""The elementary steps of a mechanism as mass-action SBML, confirmed by libRoadRunner."""

import libsbml
import numpy as np
import roadrunner

from ..arrays import Floats, floats
from ..errors import JobError
from ..mechanism.scheme import FIRST_ORDER, MICHAELIS, SECOND_ORDER, Formula, Scheme, Sum
from .units import define

# The total enzyme in mM.
ENZYME = 1e-3
_UNITS = {FIRST_ORDER: "per_second", SECOND_ORDER: "per_mM_per_second", "mM": "mM"}
_MILLIMOLE = libsbml.UNIT_KIND_MOLE, 1, 1e-3
_PER_SECOND = libsbml.UNIT_KIND_SECOND, -1, 1.0
# SBO terms.
_MASS_ACTION, _RATE_CONSTANTS = 42, {FIRST_ORDER: 35, SECOND_ORDER: 36}


def mechanism_sbml(scheme: Scheme, x: Floats) -> str:
    """At the log parameters x, in the steady state of an assay with S at its KM and no P."""
    document = libsbml.SBMLDocument(3, 1)
    model = document.createModel()
    model.setId("mechanism")
    model.setName(" <=> ".join(scheme.states))
    _declare_units(model)
    values = scheme.values(x, [*scheme.parameters, *MICHAELIS])
    for name, level in _assay(scheme, values, values["km"]).items():
        species = model.createSpecies()
        species.setId(name)
        species.setCompartment("assay")
        species.setInitialConcentration(level)
        species.setHasOnlySubstanceUnits(False)
        species.setBoundaryCondition(name in ("S", "P"))
        species.setConstant(False)
    for name, value in values.items():
        parameter = model.createParameter()
        parameter.setId(name)
        parameter.setValue(value)
        parameter.setUnits(_UNITS.get(scheme.unit(name), "dimensionless"))
        parameter.setConstant(name not in MICHAELIS)
        if name in scheme.rates:
            parameter.setSBOTerm(_RATE_CONSTANTS[scheme.unit(name)])
        if name in MICHAELIS:
            # As rules, they follow the rate constants when a user changes those.
            rule = model.createAssignmentRule()
            rule.setVariable(name)
            rule.setMath(libsbml.parseL3Formula(_spelled(scheme.formulas[name], scheme)))
    sides = [state.split(" + ") for state in scheme.states]
    for j, (left, right) in enumerate(zip(sides, sides[1:]), 1):
        _add_step(model.createReaction(), j, left, right)
    return libsbml.writeSBMLToString(document)


def _declare_units(model: libsbml.Model) -> None:
    define(model, "mmol", _MILLIMOLE)
    define(model, "mM", _MILLIMOLE, (libsbml.UNIT_KIND_LITRE, -1, 1.0))
    define(model, "per_second", _PER_SECOND)
    per_mm = (libsbml.UNIT_KIND_MOLE, -1, 1e-3), (libsbml.UNIT_KIND_LITRE, 1, 1.0)
    define(model, "per_mM_per_second", *per_mm, _PER_SECOND)
    model.setSubstanceUnits("mmol")
    model.setExtentUnits("mmol")
    model.setTimeUnits("second")
    model.setVolumeUnits("litre")
    compartment = model.createCompartment()
    compartment.setId("assay")
    compartment.setSpatialDimensions(3)
    compartment.setSize(1.0)
    compartment.setUnits("litre")
    compartment.setConstant(True)


def _add_step(reaction: libsbml.Reaction, j: int, left: list[str], right: list[str]) -> None:
    reaction.setId(f"step{j}")
    reaction.setReversible(True)
    reaction.setFast(False)
    for names, create in ((left, reaction.createReactant), (right, reaction.createProduct)):
        for name in names:
            reference = create()
            reference.setSpecies(name)
            reference.setStoichiometry(1.0)
            reference.setConstant(True)
    law = reaction.createKineticLaw()
    law.setSBOTerm(_MASS_ACTION)
    rate = f"k{j} * {' * '.join(left)} - k{j}r * {' * '.join(right)}"
    law.setMath(libsbml.parseL3Formula(f"assay * ({rate})"))


def _spelled(formula: Formula, scheme: Scheme) -> str:
    def added(terms: Sum) -> str:
        return " + ".join(quotient(list(zip(scheme.parameters, term))) for term in terms)

    def quotient(factors: list[tuple[str, int]]) -> str:
        above = " * ".join(text for text, power in factors if power > 0) or "1 dimensionless"
        below = " * ".join(text for text, power in factors if power < 0)
        return f"{above} / ({below})" if below else above

    return quotient([(f"({added(terms)})", power) for terms, power in formula])


def _assay(
    scheme: Scheme, values: dict[str, float], level: float, reverse: bool = False
) -> dict[str, float]:
    """The concentrations at which every step runs at the Michaelis-Menten rate.

    Those of the enzyme add up to ENZYME only if the kcat and KM in `values` are right.
    """
    way = "_reverse" * reverse
    flux = ENZYME * values[f"kcat{way}"] * level / (values[f"km{way}"] + level)
    order = -1 if reverse else 1
    rates = floats([values[name] for name in scheme.rates[::order]]).reshape(-1, 2)
    rates[0, 0] *= level
    forms = [0.0]
    for onward, back in rates[::-1]:
        forms.append((flux + back * forms[-1]) / onward)
    ligands = dict(zip("SP"[::order], (level, 0.0)))
    return ligands | dict(zip([*scheme.complexes[::-order], "E"], forms[1:]))


def confirm(sbml: str, scheme: Scheme, x: Floats) -> None:
    """libRoadRunner must find our kcat and KM in the written steps, in both directions."""
    roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
    runner = roadrunner.RoadRunner(sbml)
    values = scheme.values(x, [*scheme.rates, *MICHAELIS])
    for way, sign in (("", 1), ("_reverse", -1)):
        for saturation in (0.1, 0.9):
            level = values[f"km{way}"] * saturation / (1 - saturation)
            state = _assay(scheme, values, level, bool(way))
            for name, concentration in state.items():
                runner[f"[{name}]"] = concentration
            enzyme = sum(state[name] for name in ["E", *scheme.complexes])
            flux = sign * enzyme * values[f"kcat{way}"] * saturation
            # A fast step's net rate is a small difference of large ones.
            rounding = 1e-12 * enzyme * max(values[name] for name in scheme.rates) * (1 + level)
            if not np.allclose(runner.getReactionRates(), flux, rtol=1e-6, atol=rounding):
                raise JobError(f"libRoadRunner finds another kcat{way} or km{way} than we derive")
