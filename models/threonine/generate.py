"""Write the threonine test case of Liebermeister and Klipp 2006: network, truth and data.

The constants mimic those of Chassagnole et al. 2001 (BioModels BIOMD0000000066). The steady
state is solved here with SciPy, so that the data owe nothing to the code that fits them.
Run `python generate.py` in this folder to write the files again.
"""

from pathlib import Path

import libsbml
import numpy as np
import pandas as pd
from scipy.optimize import fsolve

SEED = 2006
FIXED = {"asp": 2.0, "atp": 5.0, "adp": 0.5, "nadph": 0.6, "nadp": 0.3, "phos": 5.0, "thr": 2.0}
DYNAMIC = ("aspp", "asa", "hs", "hsp")
NAMES = {
    "asp": "aspartate",
    "aspp": "aspartyl phosphate",
    "asa": "aspartate semialdehyde",
    "hs": "homoserine",
    "hsp": "phosphohomoserine",
    "thr": "threonine",
    "atp": "ATP",
    "adp": "ADP",
    "nadph": "NADPH",
    "nadp": "NADP",
    "phos": "phosphate",
    "AK": "aspartate kinase",
    "ASD": "aspartate semialdehyde dehydrogenase",
    "HDH": "homoserine dehydrogenase",
    "HK": "homoserine kinase",
    "TSY": "threonine synthase",
}
# Substrates and products with their KM, and threonine's KI, in mM.
KM = {
    "AK": ({"asp": 0.97, "atp": 0.98}, {"aspp": 0.017, "adp": 0.25}),
    "ASD": ({"aspp": 0.022, "nadph": 0.029}, {"asa": 0.11, "nadp": 0.144, "phos": 10.0}),
    "HDH": ({"asa": 0.24, "nadph": 0.037}, {"hs": 3.39, "nadp": 0.067}),
    "HK": ({"hs": 0.11, "atp": 0.072}, {"hsp": 1.0, "adp": 1.0}),
    "TSY": ({"hsp": 0.31}, {"thr": 10.0, "phos": 10.0}),
}
KI = {"AK": 0.167, "HDH": 0.097, "HK": 1.09}
KEQ = {"AK": 6.4e-4, "ASD": 56.4, "HDH": 3162.0, "HK": 1e3, "TSY": 1e5}
KCAT = {"AK": 12.0, "ASD": 15.0, "HDH": 40.0, "HK": 10.0, "TSY": 4.0}
ENZYME = {"AK": 3.1e-4, "ASD": 2e-4, "HDH": 4.2e-4, "HK": 1.7e-4, "TSY": 1.8e-4}
# Measurement errors: factors, and for fluxes a share of the value.
CONSTANT_GSD, STATE_GSD, FLUX_ERROR = 2.0, 1.2, 0.1


def rates(concentration: dict[str, float]) -> np.ndarray:
    found = []
    for name, (substrates, products) in KM.items():
        s, p = (np.array([concentration[i] for i in side]) for side in (substrates, products))
        ks, kp = (np.array(list(side.values())) for side in (substrates, products))
        drive = (s.prod() - p.prod() / KEQ[name]) / ks.prod()
        bound = (1 + s / ks).prod() + (1 + p / kp).prod() - 1
        inhibition = 1 / (1 + concentration["thr"] / KI.get(name, np.inf))
        found.append(ENZYME[name] * KCAT[name] * inhibition * drive / bound)
    return np.array(found)


def truth() -> pd.DataFrame:
    def state(x: np.ndarray) -> dict[str, float]:
        return FIXED | dict(zip(DYNAMIC, np.exp(x)))

    steady = state(fsolve(lambda x: np.diff(rates(state(x))) * 1e4, np.full(4, -5.0), xtol=1e-13))
    rows = [("km", r, s, "", km) for r, (a, b) in KM.items() for s, km in (a | b).items()]
    rows += [("ki", r, "thr", "", value) for r, value in KI.items()]
    rows += [(q, r, "", "", v) for q, of in (("keq", KEQ), ("kcat", KCAT)) for r, v in of.items()]
    rows += [("enzyme", r, "", "steady", value) for r, value in ENZYME.items()]
    rows += [("concentration", "", s, "steady", value) for s, value in steady.items()]
    rows += [("flux", r, "", "steady", value) for r, value in zip(KM, rates(steady))]
    return pd.DataFrame(rows, columns=["quantity", "reaction", "species", "condition", "value"])


def measure(seed: int) -> pd.DataFrame:
    """Every true value, once, with noise."""
    table = truth()
    noise = np.random.default_rng(seed).standard_normal(len(table))
    flux = table.quantity == "flux"
    gsd = np.where(table.condition == "", CONSTANT_GSD, STATE_GSD)
    return table.assign(
        value=table.value * np.where(flux, 1 + FLUX_ERROR * noise, gsd**noise),
        sd=np.where(flux, FLUX_ERROR * table.value, np.nan),
        gsd=np.where(flux, np.nan, gsd),
    )


def network() -> libsbml.SBMLDocument:
    document = libsbml.SBMLDocument(3, 1)
    model = document.createModel("threonine")
    cell = model.createCompartment()
    cell.initDefaults()
    cell.setId("cell")
    cell.setSize(1.0)
    for name in (*DYNAMIC, *FIXED):
        species = model.createSpecies()
        species.initDefaults()
        species.unsetSubstanceUnits()
        species.setId(name)
        species.setName(NAMES[name])
        species.setCompartment("cell")
        if name in FIXED:
            species.setBoundaryCondition(True)
            species.setInitialConcentration(FIXED[name])
    for name, sides in KM.items():
        reaction = model.createReaction()
        reaction.initDefaults()
        reaction.setId(name)
        reaction.setName(NAMES[name])
        for add, side in zip((reaction.addReactant, reaction.addProduct), sides):
            for member in side:
                add(model.getSpecies(member), 1.0)
        if name in KI:
            reaction.addModifier(model.getSpecies("thr"))
            reaction.getModifier(0).setSBOTerm("SBO:0000020")
    return document


if __name__ == "__main__":
    folder = Path(__file__).parent
    libsbml.writeSBMLToFile(network(), str(folder / "threonine.xml"))
    truth().to_csv(folder / "truth.csv", index=False, float_format="%.10g")
    measure(SEED).to_csv(folder / "data.csv", index=False, float_format="%.4g")
