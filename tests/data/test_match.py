import math

import pandas as pd
import pytest

from sbmlparam import InputError
from sbmlparam.data.match import observe
from sbmlparam.data.observations import from_csv
from sbmlparam.data.table import read_file
from sbmlparam.inputs import read_inputs
from sbmlparam.network.sources import open_model
from sbmlparam.settings import Settings

COLUMNS = ["quantity", "reaction", "species", "condition", "value", "unit"]
RT = 8.314462618e-3 * 298.15


@pytest.fixture(scope="module")
def network():
    return read_inputs(open_model("textbook")).network


def table(*lines):
    return read_file(pd.DataFrame([line.split(",") for line in lines], columns=COLUMNS))


def match(network, *lines, **options):
    return observe([table(*lines)], network, Settings(), **options)


@pytest.mark.parametrize(
    "name",
    ["atp_c", "M_atp_c", "ATP_C", "atp[c]", "C00002", "kegg.compound:C00002"]
    + ["https://identifiers.org/kegg.compound/C00002"],
)
def test_spellings_of_a_species(network, name):
    (row,) = match(network, f"K_M,pfk,{name},,20,uM").rows
    assert (row.quantity, row.value) == ("km", pytest.approx(0.02))
    assert network.species[row.one_species].id == "M_atp_c"


@pytest.mark.parametrize("text", ["PFK - FBP", "PFK-FBP", "-FBP + PFK", "R_PFK – R_FBP"])
def test_flux_sums(network, text):
    (row,) = match(network, f"flux,{text},,a,1,").rows
    terms = {network.reactions[j].id: n for j, n in row.reactions.items()}
    assert terms == {"R_PFK": 1, "R_FBP": -1}


def test_unknown_ids_are_listed_with_the_nearest(network):
    found = match(network, "kcat,PFK,,,1,", "kcat,PFKK,,,1,", "kcat,PGI,,,n.d.,", "kcat,ENO,,,,")
    assert [(row.row, row.cause) for row in found.unused] == [
        (3, "the model has no reaction PFKK (nearest: PFK)"),
        (4, "the row has no value"),
    ]
    with pytest.raises(InputError, match="no row fits"):
        match(network, "kcat,PFKK,,,1,")


def test_conditions_ignore_letter_case(network):
    lines = "flux,PGI,,Glucose,1,", "flux,PFK,,GLUCOSE,1,", "flux,PFK,,other,1,"
    found = match(network, *lines, only=["glucose"])
    assert found.conditions == ["Glucose"] and len(found.rows) == 2


def test_bounds_without_a_unit_are_cobras(network):
    plain, stated = (
        match(network, f"lower_bound,EX_o2_e,,,-5,{unit}").rows[0] for unit in ("", "mmol/gDW/h")
    )
    assert plain.value == stated.value == pytest.approx(-5 / 2.3 / 3.6)


def test_other_standard_states(network):
    # Aldolase makes two of one, so its Keq is a concentration.
    lines = "keq,FBA,,,1e-4,M", "keq,FBA,,,1e-4,at 1 M", "dgr,FBA,,,0,kJ/mol at 1 mM"
    values = [row.value for row in match(network, *lines).rows]
    assert values == pytest.approx([0.1, 0.1, RT * math.log(1000)])


def test_a_constant_in_a_wide_table_is_refused(network):
    wide = pd.DataFrame({"quantity": ["kcat"], "reaction": ["PFK"], "a": [1], "b": [7]})
    with pytest.raises(InputError, match="a kcat has no condition"):
        observe([read_file(wide)], network, Settings())


def test_a_wide_column_that_is_not_read_is_named(network):
    wide = pd.DataFrame({"quantity": ["flux"], "reaction": ["PFK"], "rich": [1], "pH": [7]})
    assert observe([read_file(wide)], network, Settings()).conditions == ["rich"]
    assert "columns not read: pH" in network.assumptions[-1]


def test_recorded_rows_come_back_and_count_once(network):
    lines = "km,PFK,atp_c,,20,uM", "km,PFK,atp_c,,20,uM", "lower_bound,EX_o2_e,,a,-5,"
    first = match(network, *lines)
    again = match(network, *lines, earlier=from_csv(first.to_csv()))
    assert [row.value for row in again.rows] == [row.value for row in first.rows]
    assert len(again.rows) == 3
