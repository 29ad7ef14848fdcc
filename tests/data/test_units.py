import pytest

from sbmlparam.data.units import UnitError, conversion

FLUX = 1000 / 2.3 / 3600
SPELLINGS = [
    ("km", 1e-3, ["uM", "µM", "μM", "um", "UM", "micromolar", "µmol/l", "nmol/mL", "umol L-1"]),
    ("km", 1.0, ["mM", "MM", "mm", "mmol/L", "mmol·l⁻¹", "millimolar", "[mM]", "mmol per litre"]),
    ("km", 1e3, ["M", "mol/L"]),
    ("kcat", 1.0, ["1/s", "s^-1", "s⁻¹", "s-1", "/s", "S-1", "sec**-1", "per second", "s^(-1)"]),
    ("kcat", 1 / 60, ["/min", "1/min", "min−1", "1 / MIN"]),
    ("growth_rate", 1.0, ["per hour", "h-1", "1/hr"]),
    ("growth_rate", 1 / 24, ["1/d"]),
    ("flux", FLUX, ["mmol/gDW/h", "mmol gDW-1 h-1", "mmol/(gDW*h)", "mmol/gDW h", "mmol/g DW/hr"]),
    ("flux", FLUX, ["mmol·gCDW⁻¹·h⁻¹", "mmol_per_gDW_per_hr", "MMOL/GDW/H", "umol/mgDW/h"]),
    ("flux", FLUX, ["mmol/(g dry weight h)", "mmol/h/g(DW)", "mmol.g-1.h-1"]),
    ("flux", 1 / 60, ["mM/min", "mmol/L/min"]),
    ("concentration", 1 / 2.3, ["umol/gDW"]),
    ("dgf", 4.184, ["kcal/mol", "kcal mol-1", "KCAL/MOL"]),
    ("dgf", 1e-3, ["J/mol"]),
    # One molecule in a femtolitre is 1.66 nM.
    ("enzyme", 1.660539e-6 / 2, ["molecules/cell", "copies per cell"]),
    ("keq", 1.0, ["", "1", "dimensionless"]),
    ("keq", 1e-3, ["1/M", "M^-1"]),
]


@pytest.mark.parametrize(("quantity", "factor", "units"), SPELLINGS)
def test_spellings(quantity, factor, units):
    for unit in units:
        assert conversion(unit, quantity, 2.3, 2.0).factor == pytest.approx(factor), unit


@pytest.mark.parametrize(
    ("quantity", "unit"),
    [("km", "1/s"), ("km", "mmol"), ("kcat", "s"), ("flux", "mM"), ("keq", "kJ/mol"), ("km", "1")]
    + [("flux", "umol/min/mg protein"), ("km", "10 mM"), ("km", "mg/L"), ("kcat", "U/mg")],
)
def test_wrong_and_unknown_units(quantity, unit):
    with pytest.raises(UnitError):
        conversion(unit, quantity, 2.3, 1.0)
