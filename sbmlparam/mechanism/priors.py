"""The priors of Barr 2021 or log-normal ones, with the user's changes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats, floats
from ..errors import InputError, listing
from ..settings import read_toml
from .scheme import Scheme

_ISOTOPE = {"median": math.e, "gsd": math.exp(0.5)}
# Each family's tables and their keys, in mM and seconds.
FAMILIES: dict[str, dict[str, dict[str, float]]] = {
    "paper": {
        "first_order": {"upper": 1e12},
        "beta": {"shape": 1.0, "rate": 1.0},
        "binding": {"upper": 1e3},
        "release": {"rate": 0.05, "upper": 1e3},
        "isotope": _ISOTOPE | {"upper": 500.0},
    },
    "lognormal": {
        "first_order": {"median": 1e4, "gsd": 30.0},
        "second_order": {"median": 1e4, "gsd": 10.0},
        "isotope": _ISOTOPE,
    },
}
_NUMBERS = {"temperature": 298.15, "standard_concentration": 1000.0}
# The columns of `Prior.table`. With z the logarithm of a quantity, its log density is
# −precision (z − mean)² / 2 + power z − rate exp(z), and pooled ones share the rate β.
MEAN, PRECISION, POWER, RATE, POOLED, LOWER, UPPER = range(7)


@dataclass(frozen=True)
class Prior:
    """One row for each parameter. That of an association may be on its step's keq."""

    names: list[str]
    # From the log parameters to the logarithms of the named quantities.
    forms: Floats
    table: Floats
    # The shape and rate of β's gamma distribution.
    beta: Floats
    statements: list[str]

    def within_limits(self, x: Floats) -> Any:
        z = x @ self.forms.T
        return ((z >= self.table[:, LOWER]) & (z <= self.table[:, UPPER])).all(axis=-1)


def mechanism_settings(
    source: str | PathLike[str] | Mapping[str, Any] | None, family: str, scheme: Scheme
) -> dict[str, Any]:
    """The defaults of a family with the user's changes laid over them."""
    defaults, origin = FAMILIES[family], "settings"
    if isinstance(source, str | PathLike):
        origin = str(source)
        source = read_toml(source)
    settings: dict[str, Any] = _NUMBERS | {"priors": {}} | dict(source or {})
    _keys(origin, "the settings of a mechanism", settings, [*_NUMBERS, "priors"])
    _number(origin, "temperature (in kelvin)", settings["temperature"], 200)
    _number(origin, "standard_concentration", settings["standard_concentration"], 0)
    _keys(origin, f"the {family} priors", settings["priors"], [*defaults, *scheme.parameters])
    priors = dict(defaults)
    for name, table in settings["priors"].items():
        keys = list(defaults.get(name, _ISOTOPE))
        _keys(origin, f"priors.{name}", table, keys)
        priors[name] = defaults.get(name, {}) | dict(table)
        for key in keys:
            _number(origin, f"priors.{name}.{key}", priors[name].get(key), key == "gsd")
    return settings | {"priors": priors}


def _keys(origin: str, what: str, table: Any, allowed: list[str]) -> None:
    if not isinstance(table, Mapping):
        raise InputError(f"{origin}: {what} must be a table, not {table!r}")
    if unknown := [str(key) for key in table if key not in allowed]:
        raise InputError(f"{origin}: no {listing(unknown)} in {what}; use {listing(allowed, 50)}")


def _number(origin: str, name: str, value: Any, floor: float) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not floor < value < 1e30:
        raise InputError(f"{origin}: {name} must be a number between {floor:g} and 1e30")


def prior_of(scheme: Scheme, priors: dict[str, dict[str, float]], data: pd.DataFrame) -> Prior:
    beta = priors.get("beta", FAMILIES["paper"]["beta"])
    names, rows, groups = [], [], dict[str, list[str]]()
    for name in scheme.parameters:
        given = priors.get(name) or priors[_table_of(name, scheme, priors)]
        row = np.zeros(UPPER + 1)
        row[LOWER], row[UPPER] = -math.inf, math.log(given.get("upper", math.inf))
        if "median" in given:
            row[MEAN], row[PRECISION] = math.log(given["median"]), math.log(given["gsd"]) ** -2
            text = f"log-normal with median {given['median']:.3g} and gsd {given['gsd']:.3g}"
        elif name in scheme.associations:
            name = scheme.equilibria[0 if name == "k1" else -1]
            row[POWER], row[RATE] = 1.0, given.get("rate", 0.0)
            text = f"exponential with rate {row[RATE]:g}" if row[RATE] else "uniform"
        else:
            row[POWER] = row[POOLED] = 1.0
            text = f"exponential with one rate β ~ Gamma({beta['shape']:g}, {beta['rate']:g})"
            turnover = "kcat_reverse" if name.endswith("r") else "kcat"
            # Of several measurements, the lowest rules out the least.
            if (least := data.value[data.quantity == turnover].min()) > 0:
                row[LOWER] = math.log(least)
                text += f", above the measured {turnover}"
        if row[LOWER] >= row[UPPER]:
            raise InputError(f"the prior's upper limit of {name} is below the measured {turnover}")
        text += f", below {given['upper']:g}" if "upper" in given else ""
        names.append(name)
        rows.append(row)
        groups.setdefault(text, []).append(name)
    return Prior(
        names,
        floats([scheme.formulas[name][0][0][0] for name in names]),
        floats(rows),
        floats([beta["shape"], beta["rate"]]),
        [f"{', '.join(members)}: {text}." for text, members in groups.items()],
    )


def _table_of(name: str, scheme: Scheme, priors: Mapping[str, Any]) -> str:
    if name not in scheme.associations:
        return "first_order" if name in scheme.rates else "isotope"
    return "second_order" if "second_order" in priors else "binding" if name == "k1" else "release"
