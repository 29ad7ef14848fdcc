"""Unit definitions for the parameters that we write."""

import libsbml

from ..kinetics.formula import DIMENSIONS
from ..network.model import Network
from ..network.units import Units, model_units

_NAMES = {(1, 0): "concentration", (0, -1): "per_time", (1, -1): "concentration_per_time"}
_KILOJOULE, _MOLE = (libsbml.UNIT_KIND_JOULE, 1, 1000.0), (libsbml.UNIT_KIND_MOLE, -1, 1.0)
_OTHERS = {
    "dgr": (_KILOJOULE, _MOLE),
    "gas_constant": (_KILOJOULE, _MOLE, (libsbml.UNIT_KIND_KELVIN, -1, 1.0)),
    "faraday": (_KILOJOULE, _MOLE, (libsbml.UNIT_KIND_VOLT, -1, 1.0)),
}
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
    for compartment in model.getListOfCompartments():
        if not (network.keeps_units and compartment.getSize() > 0):
            compartment.setSize(network.compartments[compartment.getId()].size / units.volume)
    if network.keeps_units:
        return
    for compartment in model.getListOfCompartments():
        compartment.setSpatialDimensions(3)
        compartment.setConstant(True)
        compartment.setUnits("litre")
    for species in model.getListOfSpecies():
        species.unsetSubstanceUnits()
    if model.getLevel() == 2:
        model.removeUnitDefinition("time")
        model.removeUnitDefinition("volume")
        define(model, "substance", substance)
        return
    define(model, "sbmlparam_mmol", substance)
    model.setSubstanceUnits("sbmlparam_mmol")
    model.setExtentUnits("sbmlparam_mmol")
    model.setTimeUnits("second")
    model.setVolumeUnits("litre")


def define(model: libsbml.Model, name: str, *parts: tuple[int, int, float]) -> None:
    """A unit definition from (kind, exponent, multiplier) triples."""
    model.removeUnitDefinition(name)
    definition = model.createUnitDefinition()
    definition.setId(name)
    for kind, exponent, multiplier in parts:
        unit = definition.createUnit()
        unit.setKind(kind)
        unit.setExponent(exponent)
        # COPASI shows a scale as a prefix, and a multiplier as a number.
        milli = multiplier == 1e-3
        unit.setScale(-3 if milli else 0)
        unit.setMultiplier(1.0 if milli else multiplier)
