"""steady-state and simulate against closed forms and plain libRoadRunner."""

import io

import libsbml
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import sbmlparam
from sbmlparam import InputError, JobError
from sbmlparam.analysis.courses import Course
from tests import models
from tests.support import command


def tank(inflow="k * X", outflow=("kout * A", {"kout": 0.5}), **options):
    """A rises from 1 to 20 at the rate 0.5."""
    return models.build(
        {"IN": "X => A", "OUT": "A => Y"},
        models.ENDS | {"A": {"c": 1.0}},
        laws={"IN": inflow, "OUT": outflow},
        parameters={"k": 2.0},
        **options,
    )


def relax(time, start, end, rate=0.5):
    return end + (start - end) * np.exp(-rate * np.clip(time, 0, None))


def edited(fit, **values):
    document = models.read(fit.path)
    for name, value in values.items():
        document.getModel().getParameter(name).setValue(value)
    return document


def test_the_steady_state_is_the_fitted_one(core):
    state = sbmlparam.steady_state(core).set_index("id")
    expected = core.estimates.set_index("id").loc[state.index]
    assert len(state) == 72 + 95 + 1 and state.stable.all()
    assert list(state.value) == approx(list(expected.value), rel=1e-5, abs=1e-9)
    labels = ["quantity", "reaction", "species", "unit"]
    assert state[labels].to_numpy().tolist() == expected[labels].to_numpy().tolist()


def test_hand_edits_count_without_a_sidecar(threonine, tmp_path):
    document = edited(threonine, KM_AK_asp=0.2)
    path = models.save(document, tmp_path / "alone.xml")
    runner = models.runner(path)
    runner["E_HDH"] *= 0.5
    expected = runner.simulate(0, 2e5, 5, ["[asa]", "TSY"])
    course = sbmlparam.simulate(path, duration=2e5, points=5, scale={"HDH": 0.5})
    assert course[["asa", "TSY"]].to_numpy() == approx(np.array(expected), rel=1e-4)
    runner["E_HDH"] *= 2
    runner.simulate(0, 1e6, 2)
    assert sbmlparam.steady_state(path).set_index("id").value["TSY"] == approx(runner["TSY"], 1e-5)


def test_an_idle_reaction_runs_once_its_law_is_rewritten(core):
    document = models.read(core.path)
    models.set_law(document, "R_ME1", "0.01 * M_mal__L_c")
    first = sbmlparam.simulate(document, duration=1e-3, points=2).iloc[0]
    assert approx(0.01 * first.M_mal__L_c) == first.R_ME1


def test_other_units_become_mm_and_seconds():
    document = tank()
    models.set_units(document, ("mole", -6), time=60.0)
    state = sbmlparam.steady_state(document).set_index("id").value
    assert dict(state[["X", "A", "OUT"]]) == approx({"X": 5e-3, "A": 0.02, "OUT": 0.01 / 60})
    course = sbmlparam.simulate(document, duration=240, points=5, set={"X": 0.001})
    assert list(course.A) == approx(1e-3 * relax(course.time.to_numpy() / 60, 1, 4))


def test_an_unstable_state_is_called_so(tmp_path):
    laws = {"R1": "X", "R2": "3 * A", "R3": "A * A * B", "R4": "A"}
    reactions = {"R1": "X => A", "R2": "A => B", "R3": "2 A + B => 3 A", "R4": "A => Y"}
    species = {"X": {"c": 1.0, "fixed": True}, "Y": models.ENDS["Y"], "A": {"c": 1}, "B": {"c": 3}}
    brusselator = models.save(models.build(reactions, species, laws=laws), tmp_path / "b.xml")
    result = command("steady-state", brusselator)
    assert "NOT stable" in result.stderr
    assert not pd.read_csv(io.StringIO(result.stdout)).stable.any()


def test_a_species_that_runs_out_is_a_stable_state():
    state = sbmlparam.steady_state(tank("0 * X"))
    assert state.stable.all() and state.set_index("id").value["A"] == approx(0, abs=1e-12)


def test_no_steady_state_names_the_species(tmp_path):
    with pytest.raises(JobError, match=r"no steady state.* A \(\+9\)"):
        sbmlparam.steady_state(tank(outflow="A / (1 + A)"), tmp_path / "state.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "end", "rate"),
    [
        ({"scale": {"X": 3}}, 60, 0.5),
        ({"set": {"X": 1}}, 4, 0.5),
        ({"scale": {"IN": 0}}, 0, 0.5),
        ({"set": {"k": 1}}, 10, 0.5),
        ({"scale": {"kout": 4}}, 5, 2),
    ],
)
@pytest.mark.parametrize("level", [(2, 4), (3, 1)])
def test_a_step_between_two_time_points(change, end, rate, level):
    course = sbmlparam.simulate(tank(level=level), duration=10, points=11, at=2.5, **change)
    t = course.time.to_numpy()
    expected = np.where(t < 2.5, relax(t, 1, 20), relax(t - 2.5, relax(2.5, 1, 20), end, rate))
    assert list(course.A) == approx(expected, rel=1e-5)


def test_steps_have_their_own_times_and_can_be_undone():
    steps = {"scale": {"IN@2": 0, "IN@4": 1}, "set": {"A@6": 3, "A@8": 3}}
    course = sbmlparam.simulate(tank(), duration=10, points=11, **steps)
    assert list(course.IN) == [10, 10, 10, 0, 0, 10, 10, 10, 10, 10, 10]
    assert list(course.A[[7, 9]]) == approx([relax(1, 3, 20)] * 2)


def test_events_and_rate_rules_run():
    document = tank()
    model = document.getModel()
    model.getParameter("k").setConstant(False)
    event = model.createEvent()
    event.setUseValuesFromTriggerTime(True)
    trigger = event.createTrigger()
    trigger.setMath(libsbml.parseL3Formula("time > 3"))
    trigger.setInitialValue(False)
    trigger.setPersistent(True)
    assignment = event.createEventAssignment()
    assignment.setVariable("k")
    assignment.setMath(libsbml.parseL3Formula("0"))
    models.add_formula(document, "RateRule", "Y", "2")
    last = sbmlparam.simulate(document, duration=5, points=3, scale={"X@4": 2}).iloc[-1]
    assert approx([relax(2, relax(3, 1, 20), 0), 10.1], rel=1e-5) == [last.A, last.Y]


def test_the_active_part_moves_like_the_whole_model(core):
    runner = models.runner(core.path)
    runner.integrator.relative_tolerance = 1e-9
    runner["E_ME2"], runner["medium_ac_e"] = 1e-3, 2.0
    runner["E_PGI"] *= 0.5
    runner.simulate(0, 30, 2)
    change = {"set": {"ME2": 1e-3, "ac_e": 2}, "scale": {"b4025": 0.5}}
    last = sbmlparam.simulate(core, duration=30, points=2, **change).iloc[-1]
    expected = models.rates(runner)
    expected |= {name: runner[f"[{name}]"] for name in runner.model.getFloatingSpeciesIds()}
    assert dict(last[list(expected)]) == approx(expected, rel=1e-4, abs=1e-7)
    assert last.R_ME2 != 0


@pytest.mark.parametrize("enzyme", ["O2t", "CYTBD", "GLCpts", "ENO", "NH4t"])
def test_lethal_knockouts_can_be_followed(core, enzyme):
    course = sbmlparam.simulate(core, duration=36000, scale={enzyme: 0}, at=360)
    assert course.growth_rate[1] == approx(models.estimate(core, "growth_rate"), rel=1e-4)
    assert not course[f"R_{enzyme}"][2:].any()
    assert course.growth_rate.iloc[-1] < 0.5 * course.growth_rate[0]
    assert (course.filter(regex="^M_") >= 0).all(axis=None)


def test_bands_are_those_of_the_draws_own_files(threonine):
    options = {"scale": {"asp": 50}, "at": 300, "points": 5, "select": ["hs", "asp", "AK"]}
    course = sbmlparam.simulate(threonine, draws=6, seed=1, **options)
    model, each = threonine.kinetic_model(), []
    for z in threonine.valid_draws(6, 1):
        threonine.move(model, z, 0)
        each.append(sbmlparam.simulate(model.document, **options).to_numpy()[:, 1:])
    assert course.filter(like=":lower").to_numpy() == approx(np.min(each, axis=0), rel=1e-5)
    assert course.filter(like=":upper").to_numpy() == approx(np.max(each, axis=0), rel=1e-5)
    alone = sbmlparam.simulate(threonine, **options)
    assert course[alone.columns].to_numpy() == approx(alone.to_numpy(), rel=1e-6)


def test_workers_give_the_same_bands(threonine, monkeypatch):
    monkeypatch.setattr("sbmlparam.parallel._WORTH_SHARING", 0)
    one, two = (sbmlparam.simulate(threonine, scale={"AK": 2}, draws=6, workers=n) for n in (1, 2))
    assert one.to_numpy() == approx(two.to_numpy(), rel=1e-6)


def test_failed_draws_are_stated(threonine, monkeypatch):
    original = Course.__call__
    monkeypatch.setattr(Course, "__call__", lambda self, k: original(self, k) if k % 4 else None)
    result = command("simulate", threonine.path, "--draws", 8, "--workers", 1)
    assert "2 of 8 draws (25%)" in result.stderr
    assert set(pd.read_csv(io.StringIO(result.stdout))["draws:failed"]) == {0.25}


def test_the_command_writes_a_table_and_a_plot(core, tmp_path):
    table, plot = tmp_path / "course.csv", tmp_path / "course.png"
    chosen = ["--select", "atp_c", "--select", "PGI", "--select", "growth_rate"]
    command("simulate", core.path, "--scale", "PGI=0.5", *chosen, "-o", table, "--plot", plot)
    assert list(pd.read_csv(table)) == ["time", "M_atp_c", "R_PGI", "growth_rate"]
    assert plot.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": {"AKK": 2}}, "no reaction, species or gene AKK"),
        ({"scale": {"KM_AK_asp": 2}}, "KM_AK_asp"),
        ({"scale": {"AK": -1}}, "0 or more"),
        ({"scale": {"AK@soon": 2}}, "the time of --scale AK@soon"),
        ({"scale": {"AK": 2}, "at": 600}, "longer --duration"),
        ({"at": 10}, "--scale or --set"),
        ({"select": "nothing"}, "no species or reaction nothing"),
        ({"condition": "other"}, "no condition other"),
        ({"points": 10**8}, "ask for fewer"),
        ({"draws": -1}, "draws must be at least 2"),
        ({"plot": "course.bmp"}, "use .png"),
    ],
)
def test_bad_input_is_refused(threonine, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        sbmlparam.simulate(threonine, tmp_path / "course.csv", **options)
    assert not list(tmp_path.iterdir())


def test_laws_and_the_sidecar_are_asked_for():
    with pytest.raises(InputError, match="run `sbmlparam convert` first"):
        sbmlparam.simulate("threonine")
    with pytest.raises(InputError, match="need a fit's sidecar"):
        sbmlparam.simulate(tank(), draws=10)
