"""The units that an SBML model declares."""

import math
from collections import Counter
from typing import NamedTuple

import libsbml
from scipy.constants import Avogadro

from .calls import items

# One of each base unit in mmol, litres and seconds.
_BASE = {
    libsbml.UNIT_KIND_MOLE: 1000.0,
    libsbml.UNIT_KIND_AVOGADRO: 1000.0,
    libsbml.UNIT_KIND_ITEM: 1000 / Avogadro,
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
        if name == "substance" and model.getLevel() == 2:
            kind = libsbml.UNIT_KIND_MOLE
        return default if kind == libsbml.UNIT_KIND_INVALID else _BASE.get(kind, 1.0)
    size = 1.0
    for unit in definition.getListOfUnits():
        scale = unit.getScale() if abs(unit.getScale()) < 100 else 0
        factor = _or_one(unit.getMultiplier()) * 10.0**scale * _BASE.get(unit.getKind(), 1.0)
        try:
            size *= math.pow(factor, _or_one(unit.getExponentAsDouble()))
        except (ValueError, OverflowError):
            return default
    return float(f"{size:.15g}") if 0 < size < math.inf else default


def _or_one(value: float) -> float:
    return 1.0 if math.isnan(value) else value


def unit_names(model: libsbml.Model) -> tuple[str, str, str]:
    """What the model calls its default units of substance, volume and time."""
    if model.getLevel() == 2:
        return "substance", "volume", "time"
    return model.getSubstanceUnits(), model.getVolumeUnits(), model.getTimeUnits()


def is_volume(compartment: libsbml.Compartment) -> bool:
    return not compartment.getSpatialDimensionsAsDouble() < 3


def usual_unit_names(model: libsbml.Model) -> tuple[str, str, str]:
    """The units that most species and compartments are in; empty where none is declared."""
    substance, volume, time = unit_names(model)
    substances = [s.getSubstanceUnits() or substance for s in items(model.getListOfSpecies())]
    volumes = [c.getUnits() or volume for c in model.getListOfCompartments() if is_volume(c)]
    substance, volume = (
        Counter(filter(None, names)).most_common(1)[0][0] if any(names) else default
        for names, default in ((substances, substance), (volumes, volume))
    )
    return substance, volume, time


def model_units(model: libsbml.Model) -> Units:
    """Level 2 defaults to moles. Level 3 has no defaults, and is taken as mmol, litres, seconds."""
    return Units(*(unit_size(model, name) for name in usual_unit_names(model)))
