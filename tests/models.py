"""Small models to test with, and independent ways to look at a written one."""

import re

import libsbml
import numpy as np

from sbmlparam.inputs import read_inputs
from sbmlparam.network.sources import open_model

CHAIN = {"R1": "X -> A", "R2": "A -> B", "R3": "B -> Y"}
ENDS = {"X": {"c": 5.0, "fixed": True}, "Y": {"c": 0.1, "fixed": True}}


def build(reactions=CHAIN, species=ENDS, *, level=(3, 1), sizes=None, laws=None, parameters=None):
    """A document from equations such as `2 A + B -> C`; `=>` is irreversible.

    `species` maps ids to `c`, `amount`, `fixed`, `place`, `name` and `only_amount`. `laws` maps
    reactions to a formula, or to a formula and its local parameters. Units are mM and seconds.
    """
    document = libsbml.SBMLDocument(*level)
    model, sizes = document.createModel(), sizes or {"cell": 1.0}
    model.setId("toy")
    set_units(document, substance=("mole", -3))
    for name, size in sizes.items():
        _make(model.createCompartment(), Id=name, Size=size, Constant=True, SpatialDimensions=3)
    named = [name for text in reactions.values() for side in _sides(text) for name in side]
    for name in dict.fromkeys([*named, *species]):
        given = species.get(name, {})
        _make(
            model.createSpecies(),
            Id=name,
            Name=given.get("name"),
            Compartment=given.get("place", next(iter(sizes))),
            InitialConcentration=given.get("c"),
            InitialAmount=given.get("amount"),
            BoundaryCondition=given.get("fixed", False),
            HasOnlySubstanceUnits=given.get("only_amount", False),
            Constant=False,
        )
    for name, value in (parameters or {}).items():
        _make(model.createParameter(), Id=name, Value=value, Constant=True)
    for name, text in reactions.items():
        reaction = _make(model.createReaction(), Id=name, Reversible="->" in text, Fast=False)
        for create, side in zip((reaction.createReactant, reaction.createProduct), _sides(text)):
            for member, n in side.items():
                _make(create(), Species=member, Stoichiometry=n, Constant=True)
    for name, law in (laws or {}).items():
        set_law(document, name, *([law] if isinstance(law, str) else law))
    return document


def _sides(equation):
    terms = (re.findall(r"(?:([\d.]+) )?([^\s+]+)", s) for s in re.split("->|=>", equation))
    return [{name: float(n or 1) for n, name in side} for side in terms]


def _make(element, **attributes):
    for name, value in attributes.items():
        if value is not None:
            getattr(element, f"set{name}")(value)
    return element


def set_law(document, reaction, formula, local=None):
    model = document.getModel()
    law = model.getReaction(reaction).createKineticLaw()
    law.setMath(libsbml.parseL3FormulaWithModel(formula, model))
    create = law.createLocalParameter if document.getLevel() > 2 else law.createParameter
    for name, value in (local or {}).items():
        _make(create(), Id=name, Value=value)


def set_units(document, substance, volume=("litre", 0), time=1.0):
    """Substance and volume as (kind, scale), and time in seconds."""
    model = document.getModel()
    units = {"substance": (*substance, 1.0), "volume": (*volume, 1.0), "time": ("second", 0, time)}
    for name, (kind, scale, multiplier) in units.items():
        model.removeUnitDefinition(name)
        unit = _make(model.createUnitDefinition(), Id=name).createUnit()
        kind = libsbml.UnitKind_forName(kind)
        _make(unit, Kind=kind, Exponent=1, Scale=scale, Multiplier=multiplier)
    names = {"SubstanceUnits": "substance", "ExtentUnits": "substance"}
    _make(model, **names, VolumeUnits="volume", TimeUnits="time")


def add_modifier(document, reaction, species, term=None):
    _make(document.getModel().getReaction(reaction).createModifier(), Species=species, SBOTerm=term)


def add_formula(document, kind, target, formula):
    """An AssignmentRule, RateRule, InitialAssignment or FunctionDefinition."""
    element = getattr(document.getModel(), f"create{kind}")()
    key = {"InitialAssignment": "Symbol", "FunctionDefinition": "Id"}.get(kind, "Variable")
    return _make(element, **{key: target}, Math=libsbml.parseL3Formula(formula))


def cobra_model(reactions=None, objective="BIOMASS"):
    """By default, a cell that grows at 2/3 per hour and has one idle branch."""
    import cobra

    reactions = reactions or {
        "EX_s_e": ("s_e <=>", -10, 1000),
        "EX_w_e": ("w_e -->", 0, 1000),
        "UPT": ("s_e <=> s_c", -1000, 1000),
        "CAT": ("s_c --> p_c + w_c", 0, 1000),
        "OUT": ("w_c <=> w_e", -1000, 1000),
        "IDLE": ("s_c --> q_c", 0, 1000),
        "DM_q_c": ("q_c -->", 0, 1000),
        "BIOMASS": ("15 p_c -->", 0, 1000),
    }
    model = cobra.Model("cell")
    for name, (equation, lower, upper) in reactions.items():
        reaction = cobra.Reaction(name)
        model.add_reactions([reaction])
        reaction.build_reaction_from_string(equation, verbose=False)
        reaction.bounds = lower, upper
    for metabolite in model.metabolites:
        metabolite.compartment = metabolite.id.rpartition("_")[2]
    if objective:
        model.objective = objective
    return model


def old_cobra(boundary=True):
    """The default `cobra_model` as files from before fbc hold it."""
    source = cobra_model()
    equations = {f"R_{r.id}": r.reaction.replace("<=>", "->") for r in source.reactions}
    equations = {k: re.sub(r"\b([a-z]_[ce])", r"M_\1", v) for k, v in equations.items()}
    equations = {k: v.replace("-->", "=>") for k, v in equations.items()}
    species = {f"M_{m.id}": {"place": "Extra_organism"} for m in source.metabolites if "_e" in m.id}
    for name, twin in (("R_EX_s_e", "M_s_b"), ("R_EX_w_e", "M_w_b"), ("R_DM_q_c", "M_q_b")):
        equations[name] += f" {twin}"
        species[twin] = {"place": "Extra_organism", "fixed": boundary}
    sizes = {"Cytosol": None, "Extra_organism": None}
    document = build(equations, species, level=(2, 1), sizes=sizes)
    document.getModel().getListOfUnitDefinitions().clear()
    for r in source.reactions:
        local = {"LOWER_BOUND": r.lower_bound, "UPPER_BOUND": r.upper_bound, "FLUX_VALUE": 0}
        local |= {"OBJECTIVE_COEFFICIENT": r.objective_coefficient, "REDUCED_COST": 0}
        set_law(document, f"R_{r.id}", "FLUX_VALUE", local)
    note = '<html:p xmlns:html="http://www.w3.org/1999/xhtml">GENE_ASSOCIATION: {}</html:p>'
    document.getModel().getReaction("R_CAT").setNotes(note.format("(g1 and g2) or g3"))
    return document


def save(document, path):
    path.write_text(libsbml.writeSBMLToString(document), encoding="utf-8")
    return path


def read(path):
    return libsbml.readSBMLFromFile(str(path))


def network_of(model, replace_laws=False, **settings):
    return read_inputs(open_model(model), changes=settings, replace_laws=replace_laws).network


def complaints(path, units=True):
    """Every error that libSBML's validator finds and, with `units`, every warning on units."""
    document = read(path)
    document.setConsistencyChecks(libsbml.LIBSBML_CAT_MODELING_PRACTICE, False)
    document.setConsistencyChecks(libsbml.LIBSBML_CAT_UNITS_CONSISTENCY, units)
    document.checkConsistency()
    found = map(document.getError, range(document.getNumErrors()))
    on_units = libsbml.LIBSBML_CAT_UNITS_CONSISTENCY
    return [e.getMessage() for e in found if e.isError() or e.getCategory() == on_units]


def runner(path):
    import roadrunner

    return roadrunner.RoadRunner(str(path))


def rates(simulator):
    return dict(zip(simulator.model.getReactionIds(), simulator.model.getReactionRates()))


def is_steady(simulator):
    """Each species' net rate is within 1e-6 of its turnover."""
    matrix, flux = np.array(simulator.getFullStoichiometryMatrix()), simulator.getReactionRates()
    return bool(np.all(np.abs(matrix @ flux) <= 1e-6 * np.abs(matrix) @ np.abs(flux) + 1e-30))


def estimate(fit, name):
    return fit.estimates.set_index("id").value[name]
