"""A self-contained HTML page of sections, tables and charts. All text is escaped.

page("Title", "A line under it", [
    Section("Verdict", [Verdict("good", "It fits.", [Check("good", "Search", "Converged.")])]),
    Section("Data", ["A paragraph.", Bullets([...]), Gallery([Scatter(...)]), Table(frame)]),
])
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from .charts import PALE, Intervals, Scatter

if TYPE_CHECKING:
    from jinja2 import Environment

Level: TypeAlias = Literal["good", "note", "warn", "bad"]
PAGE_ROWS = 12


@dataclass(frozen=True)
class Check:
    level: Level
    title: str
    text: str


@dataclass(frozen=True)
class Verdict:
    level: Level
    text: str
    checks: Sequence[Check] = ()


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Gallery:
    """Charts side by side."""

    charts: Sequence[Scatter | Intervals]


@dataclass(frozen=True)
class Table:
    """Searchable and sortable. The browser holds the rows as data, and draws one page of them."""

    frame: pd.DataFrame
    title: str = ""
    note: str = ""

    @cached_property
    def columns(self) -> list[dict[str, Any]]:
        """Each column as its distinct texts, and for each row the place of its own among them."""
        columns = []
        for name, column in self.frame.items():
            numeric = column.dtype.kind in "fiu"
            codes, distinct = pd.factorize(column, use_na_sentinel=False)
            texts = np.array([cell(value) for value in distinct.tolist()], dtype=object)
            merged, texts = pd.factorize(texts)
            columns.append(
                {
                    "name": str(name),
                    "numeric": numeric,
                    "texts": texts.tolist(),
                    "codes": merged[codes].tolist(),
                }
            )
        return columns


@dataclass(frozen=True)
class Section:
    """A plain string among the blocks is a paragraph."""

    title: str
    blocks: Sequence[str | Verdict | Bullets | Gallery | Table]


def page(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    return fill("page.html", title=title, subtitle=subtitle, sections=sections)


def fill(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def cell(value: Any) -> str:
    """Three significant digits, in a form that JavaScript reads back."""
    if isinstance(value, float):
        if value != value:
            return ""
        if math.isinf(value):
            return json.dumps(value)
        return f"{value:.0f}" if 999 < abs(value) < 1e6 else f"{value + 0.0:.3g}"
    if isinstance(value, bool):
        return "yes" if value else ""
    return "" if value is None or value is pd.NA else str(value)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"cell": cell, "kind": lambda block: type(block).__name__}
    environment.globals |= {"zip": zip, "PALE": PALE, "PAGE_ROWS": PAGE_ROWS}
    return environment
