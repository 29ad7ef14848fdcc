"""The pages, in a real browser."""

import shutil

import cobra
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sbmlparam
from sbmlparam.output.charts import Axis, Intervals, Scatter, Series
from sbmlparam.output.page import Bullets, Check, Gallery, Section, Table, Verdict, cell, page

HOSTILE = "</script></title><img src=x onerror=window.hit=1>\"'&lt;{{7*7}}<!--$\\x$"
_QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with api.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=_QUIET.split())


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, which must raise no error and ask for nothing but itself."""
    tab, path = browser.new_page(), tmp_path / "page.html"
    complaints, requests = [], []
    tab.on("pageerror", lambda error: complaints.append(str(error)))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("request", lambda request: requests.append(request.url))

    def open_page(html):
        path.write_text(html, encoding="utf-8")
        tab.goto(path.as_uri())
        return tab

    yield open_page
    tab.close()
    assert complaints == []
    assert requests == [path.as_uri()]


def column(table, number):
    return table.locator(f"tbody td:nth-child({number})").all_text_contents()


def test_a_long_table_is_searched_sorted_and_paged(show):
    values = np.random.default_rng(0).lognormal(0, 10, 100_000)
    values[5] = np.nan
    frame = pd.DataFrame({"id": [f"R{k}" for k in range(len(values))], "value": values})
    frame["side"] = np.where(frame.index % 2, "odd", "even")
    tab = show(page("Long", "", [Section("Rows", [Table(frame)])]))
    assert column(tab, 1) == list(frame.id[:12])
    tab.get_by_text("Next").click()
    assert column(tab, 1) == list(frame.id[12:24])
    for expected in (np.nanmin(values), np.nanmax(values)):
        tab.get_by_role("button", name="value").click()
        assert float(column(tab, 2)[0]) == pytest.approx(expected, rel=5e-3)
    tab.fill("input", "r9999 ODD")
    assert sorted(column(tab, 1)) == ["R9999", *(f"R9999{k}" for k in (1, 3, 5, 7, 9))]
    tab.fill("input", '"r12"')
    assert column(tab, 1) == ["R12"]
    tab.fill("input", "absent")
    assert tab.inner_text("output") == "No rows (100,000 in all)"


def test_text_stays_text_in_every_block(show):
    rows = pd.DataFrame({"label": [HOSTILE], "value": 1.0, "lower": 0.5, "upper": 2.0})
    series = [Series(HOSTILE, [1], [2], [HOSTILE]), Series(HOSTILE, [1, 2], [1, 3], line=True)]
    blocks = [
        HOSTILE,
        Verdict("good", HOSTILE, [Check("bad", HOSTILE, HOSTILE)]),
        Bullets([HOSTILE]),
        Gallery([Scatter(HOSTILE, series, HOSTILE, HOSTILE), Intervals(HOSTILE, rows, HOSTILE)]),
        Table(pd.DataFrame({HOSTILE: [HOSTILE]}), HOSTILE, HOSTILE),
    ]
    tab = show(page(HOSTILE, HOSTILE, [Section(HOSTILE, blocks)]))
    for selector in ("h1", "nav a", "dd", "li", "circle title", "th", "td", "h3"):
        assert tab.text_content(selector) == HOSTILE
    assert tab.locator("img").count() == 0
    assert tab.evaluate("window.hit") is None


def test_ids_conditions_and_file_names_of_a_fit_stay_text(show, tmp_path):
    model, name = cobra.Model("chain"), "<img/src=x>&$_$"
    a, b = (cobra.Metabolite(f"{name}{k}", name=HOSTILE, compartment="c") for k in "ab")
    for label, stoichiometry in {"in": {a: 1}, name: {a: -1, b: 1}, "out": {b: -1}}.items():
        model.add_reactions([reaction := cobra.Reaction(label, HOSTILE, upper_bound=1)])
        reaction.add_metabolites(stoichiometry)
    model.objective = "out"
    data = pd.DataFrame(
        {"quantity": "concentration", "species": [a.id, HOSTILE], "condition": HOSTILE, "value": 1}
    )
    data.to_csv(path := tmp_path / "&lt;b&gt;.csv", index=False)
    fit = sbmlparam.fit(model, path, tmp_path / "chain.xml")
    tab = show((tmp_path / "chain.report.html").read_text(encoding="utf-8") + fit._repr_html_())
    assert {HOSTILE, name, path.name} <= set(tab.locator("td").all_text_contents())
    assert tab.locator("img").count() == 0
    for figure in (fit.plot_fit(), fit.plot_driving_forces()):
        figure.canvas.draw()


def test_the_report_of_real_data_names_its_points_and_finds_its_rows(show, glucose):
    tab = show(glucose.path.with_name("glucose.report.html").read_text("utf-8"))
    assert tab.locator("section").first.locator(".verdict").is_visible()
    fitted = tab.locator("section", has=tab.get_by_role("heading", name="Measured against"))
    assert fitted.locator("circle title").count() == len(glucose.compared)
    table = tab.locator(".table", has_text="All constants")
    table.locator("input").fill("KM_PFK_atp_c")
    expected = glucose.estimates.set_index("id").value["KM_PFK_atp_c"]
    assert [float(text) for text in column(table, 4)] == [pytest.approx(expected, rel=5e-3)]
    tab.set_viewport_size({"width": 400, "height": 800})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 400


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(1e-300, 1e300), min_size=1, max_size=5), st.booleans(), st.booleans())
def test_an_axis_holds_its_values_in_order_and_has_ticks(values, log, negative):
    values = np.sort(np.array(values) * (-1 if negative and not log else 1))
    axis = Axis([values, [np.nan, np.inf]], log, 0, 300)
    places = axis.place(values)
    assert places == sorted(places) and 0 < places[0] <= places[-1] < 300
    assert 2 <= len({text for _, text in axis.ticks}) == len(axis.ticks) <= 7


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e300, 1e300))
def test_a_cell_keeps_three_digits(value):
    assert float(cell(value)) == pytest.approx(value, rel=5e-3, abs=1e-300)
