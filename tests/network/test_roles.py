from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sbmlparam import InputError
from sbmlparam.network.genes import enzyme_level, parse_rule
from sbmlparam.network.names import plain_id
from tests.models import build, cobra_model, network_of, old_cobra
from tests.support import shared


def roles(items):
    return {plain_id(item.id): item.role for item in items}


def compounds(network):
    groups = {}
    for species in network.species:
        groups.setdefault(species.compound, set()).add(plain_id(species.id))
    return [members for members in groups.values() if len(members) > 1]


def test_textbook():
    network = network_of("textbook")
    assert Counter(r.role for r in network.reactions) == {
        "enzyme": 74,
        "exchange": 20,
        "biomass": 1,
    }
    solvents = {name: role for name, role in roles(network.species).items() if role != "metabolite"}
    assert solvents == {"h2o_c": "water", "h2o_e": "water", "h_c": "proton", "h_e": "proton"}
    assert network.cytosol == "c"
    assert not any(s.fixed for s in network.species)


def test_ich360():
    network = network_of(shared("models/iCH360.xml.gz"))
    counts = Counter(r.role for r in network.reactions)
    assert counts == {"enzyme": 322, "exchange": 26, "biomass": 1}
    assert {"pi_c", "pi_p", "pi_e"} in compounds(network)


@pytest.mark.parametrize("boundary", [True, False])
def test_old_cobra_files(boundary):
    network = network_of(old_cobra(boundary))
    assert roles(network.reactions) == roles(network_of(cobra_model()).reactions)
    assert roles(network.reactions)["DM_q_c"] == "drain"
    assert not network.keeps_laws
    assert network.cytosol == "Cytosol"
    assert {"s_e", "s_c", "s_b"} in compounds(network)
    assert (network.reactions[0].lower, network.reactions[-1].objective) == (-10, 1)
    assert network.reactions[3].rule == ("or", (("and", ("g1", "g2")), "g3"))


def styled(names, places, reaction_names):
    """One small cell, in the ids and names of some family of models."""
    ids = [name for name, _ in names]
    sugar_out, sugar, water, proton, protein, mass = ids
    equations = [
        (f"{sugar_out} <=>", -1, 1000),
        (f"{sugar_out} <=> {sugar}", -1000, 1000),
        (f"{sugar} + {water} --> {protein} + {proton}", 0, 1000),
        (f"0.3 {protein} + 2.1 {sugar} + {water} --> {mass} + {proton}", 0, 1000),
        (f"{mass} -->", 0, 1000),
    ]
    model = cobra_model(dict(zip((name for name, _ in reaction_names), equations)), None)
    model.objective = reaction_names[-1][0]
    for k, (name, title) in enumerate(names):
        metabolite = model.metabolites.get_by_id(name)
        metabolite.name, metabolite.compartment = title, list(places)[k > 0]
    model.compartments = places
    for name, title in reaction_names:
        model.reactions.get_by_id(name).name = title
    return model


TITLES = ("D-glucose", "D-glucose", "H2O", "H+", "protein", "biomass")
PLACES = {"e": "extracellular", "c": "cytoplasm"}
WHERE = ("extracellular", *["cytoplasm"] * 5)
SEED = ("cpd00027_e0", "cpd00027_c0", "cpd00001_c0", "cpd00067_c0", "cpd11463_c0", "cpd11416_c0")
HUMAN = ("MAM01965e", "MAM01965c", "MAM02040c", "MAM02039c", "MAM10013c", "MAM03970c")
AGORA = ("glc_D[e]", "glc_D[c]", "h2o[c]", "h[c]", "protein[c]", "biomass[c]")


@pytest.mark.parametrize(
    ("names", "places"),
    [
        ([(f"s_{k:04}", f"{t} [{w}]") for k, (t, w) in enumerate(zip(TITLES, WHERE))], PLACES),
        ([(name, "") for name in SEED], {"e0": "", "c0": ""}),
        (list(zip(HUMAN, TITLES)), PLACES),
        ([(name, "") for name in AGORA], PLACES),
    ],
    ids=["yeast-GEM", "ModelSEED", "Human-GEM", "AGORA"],
)
def test_other_conventions(names, places):
    titles = ("", "", "non-growth associated maintenance", "biomass pseudoreaction", "growth")
    network = network_of(styled(names, places, [(f"r_{k}", t) for k, t in enumerate(titles)]))
    assert [r.role for r in network.reactions] == ["exchange", *["enzyme"] * 2, *["biomass"] * 2]
    assert network.biomass == 4
    assert [roles(network.species)[name] for name, _ in names[2:4]] == ["water", "proton"]
    assert compounds(network) == [{names[0][0], names[1][0]}]
    assert network.cytosol == list(places)[1]


def test_pseudoreactions_and_lumped_objectives_are_drains():
    precursors = " + ".join(f"0.{k + 1} m{k}_c" for k in range(9))
    reactions = {"bio1": (f"{precursors} --> x_c", 0, 9), "r": ("m1_c + m2_c --> m0_c", 0, 9)}
    model = cobra_model(reactions, "bio1")
    model.reactions.r.name = "lipid pseudoreaction"
    assert roles(network_of(model).reactions) == {"bio1": "biomass", "r": "drain"}


def test_letters_of_a_toy_model_are_neither_protons_nor_twins():
    network = network_of(build({"R1": "H -> X", "R2": "X -> X_b"}, {}))
    assert set(roles(network.species).values()) == {"metabolite"}
    assert compounds(network) == []


def test_overrides():
    chosen = {"CAT": "drain", "DM_q_c": "exchange", "w_c": "water", "M_q_c": "fixed"}
    network = network_of(cobra_model(), roles=chosen)
    assert [r.law for r in network.reactions if r.id in ("R_CAT", "R_DM_q_c")] == [
        "drain",
        "exchange",
    ]
    assert roles(network.species)["w_c"] == "water"
    assert [s.id for s in network.species if s.fixed] == ["M_q_c"]
    for wrong, message in (({"CAT": "exchange"}, "one species"), ({"CAY": "drain"}, "CAT")):
        with pytest.raises(InputError, match=message):
            network_of(cobra_model(), roles=wrong)


RULES = st.recursive(
    st.sampled_from("abc"),
    lambda inner: st.tuples(inner, st.sampled_from(["and", "or"]), inner, st.booleans()).map(
        lambda t: ("({} {} {})" if t[3] else "{} {} {}").format(*t[:3])
    ),
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(RULES, st.fixed_dictionaries(dict.fromkeys("abc", st.sampled_from([0.0, 1.0]))))
def test_gene_rules_bind_as_pythons_do(text, levels):
    assert bool(enzyme_level(parse_rule(text), levels.get)) == bool(eval(text, {}, levels))
