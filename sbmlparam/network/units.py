"""The units that an SBML model declares."""

from typing import NamedTuple

import libsbml

_AVOGADRO = 6.02214076e23
# One of each base unit in mmol, litres and seconds.
_BASE = {
    libsbml.UNIT_KIND_MOLE: 1000.0,
    libsbml.UNIT_KIND_ITEM: 1000 / _AVOGADRO,
    libsbml.UNIT_KIND_METRE: 10.0,
    libsbml.UNIT_KIND_METER: 10.0,
}


class Units(NamedTuple):
    """The model's units of substance, volume and time, in mmol, litres and seconds."""

    substance: float
    volume: float
    time: float


def unit_size(model: libsbml.Model, name: str, default: float = 1.0) -> float:
    """The size of a named unit; `default` where the model declares none."""
    definition = model.getUnitDefinition(name)
    if definition is None:
        kind = libsbml.UnitKind_forName(name)
        return default if kind == libsbml.UNIT_KIND_INVALID else _BASE.get(kind, 1.0)
    size = 1.0
    for unit in definition.getListOfUnits():
        factor = unit.getMultiplier() * 10.0 ** unit.getScale() * _BASE.get(unit.getKind(), 1.0)
        size *= factor ** unit.getExponentAsDouble()
    return size


def unit_names(model: libsbml.Model) -> tuple[str, str, str]:
    """What the model calls its units of substance, volume and time."""
    if model.getLevel() == 2:
        return "substance", "volume", "time"
    return model.getSubstanceUnits(), model.getVolumeUnits(), model.getTimeUnits()


def model_units(model: libsbml.Model) -> Units:
    """A model that declares no units is taken to be in mmol, litres and seconds."""
    return Units(*(unit_size(model, name) for name in unit_names(model)))
