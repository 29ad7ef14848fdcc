"""SBML that does not come from COBRA, from the input to its rates in libRoadRunner."""

import libsbml
import pandas as pd
import pytest
from pytest import approx

import sbmlparam
from sbmlparam import InputError
from tests import models
from tests.models import ENDS, add_formula, add_modifier, build, estimate, network_of

LAWS = {
    "R1": ("cell * k * (X - A)", {"k": 2.0}),
    "R2": "cell * V * A / (K + A)",
    "R3": ("cell * k * B", {"k": 3.0}),
}
CONSTANTS = {"V": 1.5, "K": 0.4}
STARTED = ENDS | {"A": {"c": 1.0}, "B": {"c": 1.0}}


def converted(document, folder, **options):
    fit = sbmlparam.convert(models.save(document, folder / "in.xml"), folder / "out.xml", **options)
    simulator = models.runner(fit.path)
    assert models.is_steady(simulator)
    assert models.complaints(fit.path, units=False) == []
    return fit, simulator


def convenience(fit, reaction, substrate, product):
    """The closed form in mM/s, from the estimates table."""
    a, b = (estimate(fit, s) / estimate(fit, f"KM_{reaction}_{s}") for s in (substrate, product))
    turnover = estimate(fit, f"kcat_{reaction}") * a - estimate(fit, f"kcatr_{reaction}") * b
    return turnover / (1 + a + b)


@pytest.mark.parametrize("level", [(2, 1), (2, 4), (3, 1), (3, 2)])
def test_every_level_gets_laws_in_its_own_level(level, tmp_path):
    fit, simulator = converted(build(level=level), tmp_path)
    document = models.read(fit.path)
    assert (document.getLevel(), document.getVersion()) == level
    assert simulator["R2"] == approx(estimate(fit, "E_R2") * convenience(fit, "R2", "A", "B"))
    assert simulator["R2"] > 0
    assert simulator["[X]"] == approx(5.0, rel=0.05)
    if level[0] == 3:
        assert models.complaints(fit.path) == []


@pytest.mark.parametrize("level", [(2, 4), (3, 1)])
def test_amounts_volumes_and_units_become_mM(level, tmp_path):
    species = {
        "X": {"amount": 40_000.0, "fixed": True, "place": "medium", "only_amount": True},
        "A": {"only_amount": True},
        "B": {"place": "vesicle"},
        "Y": {"c": 100.0, "fixed": True},
    }
    document = build(
        species=species, level=level, sizes={"cytosol": 2, "medium": 8, "vesicle": 0.1}
    )
    models.set_units(document, ("mole", -9), ("litre", -3), 60)
    network = network_of(document)
    assert [s.concentration for s in network.species if s.fixed] == approx([5.0, 0.1])
    fit, simulator = converted(document, tmp_path)
    assert simulator["vesicle"] == approx(1e-4)
    assert simulator["[X]"] == approx(5.0, rel=0.05)
    flux = estimate(fit, "E_R1") * convenience(fit, "R1", "X", "A")
    assert simulator["R1"] == approx(2e-3 * flux)


def test_level_2_defaults_to_moles():
    document = build(level=(2, 4))
    document.getModel().getListOfUnitDefinitions().clear()
    network = network_of(document)
    assert network.species[0].concentration == 5000
    assert "in mol" in network.assumptions[0]


def test_units_may_be_declared_on_species_alone():
    document = build(species=STARTED, laws=LAWS, parameters=CONSTANTS)
    model = document.getModel()
    model.unsetSubstanceUnits()
    for species in model.getListOfSpecies():
        species.setSubstanceUnits("mole")
    assert network_of(document).concentration_unit == 1000
    model.getSpecies("A").setSubstanceUnits("item")
    with pytest.raises(InputError, match="of A is in another unit"):
        network_of(document)
    assert network_of(document, replace_laws=True).species[1].concentration < 1e-20


def test_zero_and_negative_initial_values_are_not_used(tmp_path):
    species = {"X": {"c": 0.0, "fixed": True}, "A": {"c": -435.0}, "Y": {"c": 0.0, "fixed": True}}
    fit, simulator = converted(build(species=species), tmp_path)
    assert min(simulator[f"[{name}]"] for name in "XABY") > 0
    assert "of A is negative" in fit.summary
    with pytest.raises(InputError, match="of A is negative.*--replace-laws"):
        network_of(build(species=species, laws=LAWS, parameters=CONSTANTS))


def test_ids_that_formulas_or_we_also_use(tmp_path):
    chain = ["pi", "time", "exp", "NaN", "avogadro", "E_R1", "KM_R1_pi", "true"]
    reactions = {f"R{k + 1}": f"{a} -> {b}" for k, (a, b) in enumerate(zip(chain, chain[1:]))}
    species = {"pi": ENDS["X"], "true": ENDS["Y"]}
    document = build(reactions, species, sizes={"inf": 2.0}, parameters={"kcat_R1": 7.0})
    fit, simulator = converted(document, tmp_path)
    assert simulator["R3"] == approx(
        2 * estimate(fit, "E_R3") * convenience(fit, "R3", "exp", "NaN")
    )
    assert simulator["kcat_R1"] == 7.0
    before = fit.path.read_text()
    assert sbmlparam.convert(fit.path, in_place=True).path.read_text() == before


def test_modifiers_inhibit_activate_or_catalyse(tmp_path):
    extra = {"I": {"c": 0.5, "fixed": True}, "S": {"c": 0.2}, "P": {"c": 1e-3}, "Z": {"c": 1.0}}
    document = build(species=ENDS | extra)
    for name, term in (("I", 20), ("S", 459), ("P", 13), ("Z", None)):
        add_modifier(document, "R2", name, term)
    fit, simulator = converted(document, tmp_path)
    inhibitor, activator = (simulator[f"[{s}]"] / simulator[f"{k}_R2_{s}"] for k, s in MODIFIERS)
    regulation = activator / (1 + activator) / (1 + inhibitor)
    assert simulator["R2"] == approx(
        simulator["[P]"] * regulation * convenience(fit, "R2", "A", "B")
    )
    assert "Z of R2" in fit.summary


MODIFIERS = (("KI", "I"), ("KA", "S"))


def test_an_enzyme_on_both_sides_may_serve_two_reactions(tmp_path):
    reactions = {"R1": "X + E1 -> A + E1", "R2": "A + E1 -> B + E1", "R3": "B -> Y"}
    fit, simulator = converted(build(reactions, ENDS | {"E1": {"c": 1e-3}}), tmp_path)
    assert simulator["R2"] == approx(simulator["[E1]"] * convenience(fit, "R2", "A", "B"))


def test_a_closed_network_rests_at_equilibrium_with_its_total(tmp_path):
    species = {"A": {"c": 2.0}, "B": {"c": 0.0}, "C": {"c": 1.0}}
    document = build({"R1": "A -> B", "R2": "B -> C"}, species)
    fit = sbmlparam.convert(document, tmp_path / "out.xml")
    simulator = models.runner(fit.path)
    assert simulator["[B]"] / simulator["[A]"] == approx(estimate(fit, "Keq_R1"))
    assert sum(simulator[f"[{name}]"] for name in "ABC") == approx(3.0, rel=0.05)
    assert "equilibrium" in fit.summary


@pytest.mark.parametrize("level", [(2, 4), (3, 1)])
def test_kept_laws_keep_their_formulas_and_units(level, tmp_path):
    document = build(
        species=STARTED, level=level, laws=LAWS, parameters=CONSTANTS, sizes={"cell": 3}
    )
    models.set_units(document, ("mole", -6), time=60)
    fit, simulator = converted(document, tmp_path)
    # 2 (5 - A) = 1.5 A / (0.4 + A), in the model's µM and minutes.
    a = (7.7 + (7.7**2 + 32) ** 0.5) / 4
    assert simulator["[A]"] == approx(a, rel=0.02)
    assert simulator["R1"] == approx(3 * 2 * (5 - a), rel=0.02)
    assert estimate(fit, "A") == approx(simulator["[A]"] / 1000)
    assert estimate(fit, "R1") == approx(simulator["R1"] / 3 / 1000 / 60)
    written = models.read(fit.path)
    law = written.getModel().getReaction("R2").getKineticLaw()
    assert libsbml.formulaToL3String(law.getMath()) == LAWS["R2"]


def test_kept_and_inserted_laws_mix(tmp_path):
    laws = {"R1": LAWS["R1"], "R3": LAWS["R3"]}
    document = build(species=STARTED, laws=laws, sizes={"cell": 3})
    models.set_units(document, ("mole", 0), time=60)
    for species in document.getModel().getListOfSpecies():
        species.setInitialConcentration(species.getInitialConcentration() / 1000)
    fit, simulator = converted(document, tmp_path)
    flux = estimate(fit, "E_R2") * convenience(fit, "R2", "A", "B")
    assert flux > 0
    assert simulator["R2"] == approx(3 * flux * 60 / 1000)
    assert not [text for text in models.complaints(fit.path) if "R2" in text]


def test_functions_rules_and_initial_assignments_work_in_a_fit(tmp_path):
    laws = LAWS | {"R2": "cell * saturated(Vmax, A, K)"}
    constants = {"V": 0.5, "K": 9.0, "half": 0.2, "Vmax": 0.0, "total": 0.0}
    document = build(species=STARTED, laws=laws, parameters=constants)
    add_formula(document, "FunctionDefinition", "saturated", "lambda(v, s, k, v * s / (k + s))")
    add_formula(document, "InitialAssignment", "K", "2 * half")
    add_formula(document, "InitialAssignment", "X", "2 + 3")
    for name, formula in (("Vmax", "3 * V"), ("total", "A + B")):
        document.getModel().getParameter(name).setConstant(False)
        add_formula(document, "AssignmentRule", name, formula)
    data = pd.DataFrame([{"quantity": "flux", "reaction": "R2", "value": 2.0, "sd": 0.02}])
    fit = sbmlparam.fit(document, data.assign(unit="mM/s"), tmp_path / "out.xml")
    simulator = models.runner(fit.path)
    assert models.is_steady(simulator)
    a = simulator["[A]"]
    assert simulator["R2"] == approx(3 * simulator["V"] * a / (2 * simulator["half"] + a))
    assert simulator["R2"] == approx(2.0, rel=0.1)
    assert simulator["total"] == approx(a + simulator["[B]"])
    assert models.complaints(fit.path, units=False) == []


def test_replacing_laws_takes_their_local_parameters_away(tmp_path):
    document = build(species=STARTED, laws=LAWS, parameters=CONSTANTS)
    fit, simulator = converted(document, tmp_path, replace_laws=True)
    assert simulator["R1"] == approx(estimate(fit, "E_R1") * convenience(fit, "R1", "X", "A"))
    assert "localParameter" not in fit.path.read_text()


def event(document):
    made = document.getModel().createEvent()
    made.setId("pulse")
    made.setUseValuesFromTriggerTime(True)
    trigger = made.createTrigger()
    trigger.setMath(libsbml.parseL3Formula("time > 5"))
    trigger.setPersistent(True)
    trigger.setInitialValue(True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (event, "event 'pulse'"),
        (lambda d: add_formula(d, "RateRule", "V", "1"), "rate rule for V"),
        (lambda d: add_formula(d, "AssignmentRule", "cell", "A"), "size of cell"),
        (lambda d: add_formula(d, "AssignmentRule", "V", "time"), "R2 has a rate .* the time"),
        (lambda d: add_formula(d, "InitialAssignment", "V", "unknown"), "assignment to V"),
        (lambda d: models.set_law(d, "R3", "delay(B, 2)"), "R3 has a rate .* a delay"),
        (lambda d: models.set_law(d, "R3", "k9 * B"), "R3 has a rate that reads k9"),
        (lambda d: models.set_law(d, "R3", "f(B)"), "R3 has a rate that reads f"),
        (lambda d: models.set_law(d, "R3", "R2"), "reads the rate of R2"),
        (lambda d: d.getModel().getParameter("K").unsetValue(), "K, which has no value"),
        (lambda d: d.getModel().getReaction("R1").setFast(True), "R1 is marked as fast"),
        (lambda d: d.getModel().setConversionFactor("V"), "conversion factor V"),
        (lambda d: d.getModel().getParameter("K").setId("A"), "'A' is used twice"),
        (lambda d: d.getModel().removeSpecies("B"), "uses the species B"),
        (lambda d: d.getModel().getSpecies("B").setCompartment("x"), "compartment of B"),
        (lambda d: d.getModel().getListOfReactions().clear(), "no reactions"),
    ],
)
def test_what_cannot_work_is_refused_by_name(change, message):
    document = build(species=STARTED, laws=LAWS, parameters=CONSTANTS)
    change(document)
    with pytest.raises(InputError, match=message):
        network_of(document)


def test_attributes_that_level_3_requires_are_filled_in(tmp_path):
    text = libsbml.writeSBMLToString(build())
    for attribute in ('fast="false"', 'constant="true"', 'constant="false"', 'reversible="true"'):
        text = text.replace(attribute, "")
    (tmp_path / "in.xml").write_text(text.replace('stoichiometry="1"', ""))
    fit = sbmlparam.convert(tmp_path / "in.xml", tmp_path / "out.xml")
    assert models.complaints(fit.path) == []


def test_repeated_parameters_matter_only_to_kept_laws(tmp_path):
    document = build(species=STARTED, laws=LAWS, parameters=CONSTANTS | {"again": 9.0})
    document.getModel().getParameter("again").setId("V")
    with pytest.raises(InputError, match="V are declared twice.*--replace-laws"):
        network_of(document)
    assert converted(document, tmp_path, replace_laws=True)[1]["V"] == 1.5
