"""Unit definitions for the parameters that we write."""

import math

import libsbml

from ..kinetics.formula import DIMENSIONS
from ..network.calls import check, items
from ..network.model import Network
from ..network.units import Units, model_units, usual_unit_names

_NAMES = {(1, 0): "concentration", (0, -1): "per_time", (1, -1): "concentration_per_time"}
_KILOJOULE, _MOLE = (libsbml.UNIT_KIND_JOULE, 1, 1000.0), (libsbml.UNIT_KIND_MOLE, -1, 1.0)
_OTHERS = {
    "dgr": (_KILOJOULE, _MOLE),
    "gas_constant": (_KILOJOULE, _MOLE, (libsbml.UNIT_KIND_KELVIN, -1, 1.0)),
    "faraday": (_KILOJOULE, _MOLE, (libsbml.UNIT_KIND_VOLT, -1, 1.0)),
}
_BOUND_TERMS = (625, 626)
_PER_DRY_WEIGHT_HOUR = (
    (libsbml.UNIT_KIND_MOLE, 1, 1e-3),
    (libsbml.UNIT_KIND_GRAM, -1, 1.0),
    (libsbml.UNIT_KIND_SECOND, -1, 3600.0),
)
_BUILT_IN = {"psi": "volt", "temperature": "kelvin", "standard_temperature": "kelvin"}


def unit_of(quantity: str) -> str:
    if quantity in DIMENSIONS:
        return f"sbmlparam_{_NAMES[DIMENSIONS[quantity]]}"
    return (
        f"sbmlparam_{quantity}" if quantity in _OTHERS else _BUILT_IN.get(quantity, "dimensionless")
    )


def declare_units(model: libsbml.Model, network: Network) -> None:
    """Put the model into mmol, litres and seconds, unless formulas of its own need its units."""
    units = model_units(model) if network.keeps_units else Units(1.0, 1.0, 1.0)
    substance = (libsbml.UNIT_KIND_MOLE, 1, units.substance / 1000)
    for (concentration, time), name in _NAMES.items():
        parts = [substance, (libsbml.UNIT_KIND_LITRE, -1, units.volume)] * concentration
        parts += [(libsbml.UNIT_KIND_SECOND, time, units.time)] * abs(time)
        define(model, f"sbmlparam_{name}", *parts)
    for name, others in _OTHERS.items() if network.maud is not None else ():
        define(model, f"sbmlparam_{name}", *others)
    for place in model.getListOfCompartments():
        if not network.keeps_units or not place.getSpatialDimensionsAsDouble() > 0:
            check(place, place.setSpatialDimensions(3))
        size = network.compartments[place.getId()].size / units.volume
        check(place, place.setSize(float(f"{size:.15g}")), place.setConstant(True))
        if not network.keeps_units:
            check(place, place.setUnits("litre"))
    if not network.keeps_units:
        for species in items(model.getListOfSpecies()):
            check(species, species.unsetSubstanceUnits())
            if species.isSetSpatialSizeUnits():
                check(species, species.unsetSpatialSizeUnits())
    if model.getLevel() > 2:
        _declare_bounds(model)
        _declare_defaults(model, usual_unit_names(model) if network.keeps_units else ("", "", ""))
    elif not network.keeps_units:
        model.removeUnitDefinition("time")
        model.removeUnitDefinition("volume")
        define(model, "substance", substance)


def _declare_bounds(model: libsbml.Model) -> None:
    """cobrapy leaves flux bounds without the unit that we read them in."""
    plugins = filter(None, (r.getPlugin("fbc") for r in items(model.getListOfReactions())))
    used = {name for fbc in plugins for name in (fbc.getLowerFluxBound(), fbc.getUpperFluxBound())}
    bounds = [
        p
        for p in items(model.getListOfParameters())
        if not p.isSetUnits() and (p.getId() in used or p.getSBOTerm() in _BOUND_TERMS)
    ]
    if bounds:
        define(model, "sbmlparam_flux_bound", *_PER_DRY_WEIGHT_HOUR)
    for parameter in bounds:
        check(parameter, parameter.setUnits("sbmlparam_flux_bound"))


def _declare_defaults(model: libsbml.Model, names: tuple[str, str, str]) -> None:
    """Level 3 has no default units; mmol, litres and seconds stand in for empty `names`."""
    substance, volume, time = names
    if not substance:
        define(model, substance := "sbmlparam_mmol", (libsbml.UNIT_KIND_MOLE, 1, 1e-3))
    if not (names[0] and model.isSetSubstanceUnits()):
        check(model, model.setSubstanceUnits(substance))
    if not (names[0] and model.isSetExtentUnits()):
        check(model, model.setExtentUnits(substance))
    if not (names[1] and model.isSetVolumeUnits()):
        check(model, model.setVolumeUnits(volume or "litre"))
    check(model, model.setTimeUnits(time or "second"))


def define(model: libsbml.Model, name: str, *parts: tuple[int, int, float]) -> None:
    """A unit definition from (kind, exponent, multiplier) triples."""
    definition = model.getUnitDefinition(name) or model.createUnitDefinition()
    definition.getListOfUnits().clear()
    check(definition, definition.setId(name))
    for kind, exponent, multiplier in parts:
        unit = definition.createUnit()
        # COPASI shows a scale as a prefix, and a multiplier as a number.
        scale = round(math.log10(multiplier))
        if not math.isclose(multiplier, 10.0**scale):
            scale = 0
        rest = float(f"{multiplier / 10.0**scale:.15g}")
        codes = unit.setKind(kind), unit.setExponent(exponent), unit.setScale(scale)
        check(definition, *codes, unit.setMultiplier(rest))
