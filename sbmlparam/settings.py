"""The assumptions of a fit that the user can adjust."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any

from .errors import InputError, listing

REACTION_ROLES = ("enzyme", "exchange", "drain", "biomass")
SPECIES_ROLES = ("metabolite", "water", "proton", "fixed", "free")
LAWS = ("convenience", "thermokinetic", "irreversible")
MILIEU = ("ph", "ionic_strength", "potential")

# Mean and standard deviation of the natural logarithm, in mM and 1/s (dgf: plain kJ/mol).
# kcat, km, ki, keq and concentration are from Table 1 of Liebermeister and Klipp 2006.
PRIORS = {
    "kcat": (1.95, 3.3),
    # Only `balance` uses these two, and only when they are given.
    "kv": (1.95, 3.3),
    "kcat_reverse": (1.95, 3.3),
    "km": (-1.77, 3.0),
    "ki": (-2.81, 4.1),
    "ka": (-2.81, 4.1),
    "keq": (0.0, 5.3),
    "dgf": (0.0, 2000.0),
    "concentration": (-1.97, 1.94),
    "enzyme": (-7.9, 2.1),
    "transfer_constant": (0.0, 2.0),
    "drain_km": (-4.6, 1.0),
    # Concentration over KM: enzymes bind what they meet at about the level at which they meet it.
    "substrate_saturation": (0.9, 2.2),
    "product_saturation": (0.5, 2.2),
    "drain_saturation": (3.0, 1.0),
    "flux": (0.0, 0.3),
    "parameter": (0.0, 0.7),
}


@dataclass(frozen=True)
class Settings:
    """Everything that a fit assumes and no data table gives; see docs/settings.md."""

    cell_volume: float = 2.3
    # In fL, for molecules per cell. With 0, the table's format decides.
    cell_size: float = 0.0
    temperature: float = 298.15
    equilibrator: bool = True
    homeostasis: str = "auto"
    law: str = "convenience"
    laws: dict[str, str] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    compartments: dict[str, dict[str, float]] = field(default_factory=dict)
    priors: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def flux_unit(self) -> float:
        """1 mmol/gDW/h in mM/s."""
        return 1000 / self.cell_volume / 3600

    def prior(self, quantity: str) -> tuple[float, float]:
        """Mean and standard deviation on the scale on which the quantity is fitted."""
        mean, sd = PRIORS[quantity]
        given = self.priors.get(quantity, {})
        if quantity == "dgf":
            return given.get("mean", mean), given.get("sd", sd)
        return (
            math.log(given["median"]) if "median" in given else mean,
            math.log(given["gsd"]) if "gsd" in given else sd,
        )

    def updated(self, changes: Mapping[str, Any], origin: str = "settings") -> "Settings":
        """These settings with `changes` laid over them, table by table."""
        merged = asdict(self)
        _choose(origin, "setting", changes, [f.name for f in fields(self)])
        for name, value in changes.items():
            old = merged[name]
            expected = (int, float) if isinstance(old, float) else type(old)
            if not isinstance(value, expected):
                raise InputError(f"{origin}: {name} must be a {type(old).__name__}, not {value!r}")
            merged[name] = old | changes[name] if isinstance(old, dict) else value
        for name in ("cell_volume", "cell_size", "temperature"):
            merged[name] = float(merged[name])
        settings = Settings(**merged)
        settings._check(origin)
        return settings

    def _check(self, origin: str) -> None:
        _above(origin, "cell_volume", self.cell_volume, 0)
        _above(origin, "cell_size", self.cell_size or 1, 0)
        _above(origin, "temperature (in kelvin)", self.temperature, 200)
        _choose(origin, "homeostasis", [self.homeostasis], ("auto", "on", "off"))
        _choose(origin, "law", [self.law, *self.laws.values()], LAWS)
        _choose(origin, "role", self.roles.values(), REACTION_ROLES + SPECIES_ROLES)
        _choose(origin, "prior", self.priors, list(PRIORS))
        floors = {"median": 0.0, "gsd": 1.0, "sd": 0.0, "ph": 0.0, "ionic_strength": -1e-12}
        for name, table in [*self.priors.items(), *self.compartments.items()]:
            if not isinstance(table, dict):
                raise InputError(f"{origin}: {name} must be a table, not {table!r}")
            own = ("mean", "sd", "data_sd") if name == "dgf" else ("median", "gsd", "data_gsd")
            keys = (*own, "lowest", "highest")
            _choose(origin, f"key of {name}", table, keys if name in self.priors else MILIEU)
            for key, value in table.items():
                _above(origin, f"{name}.{key}", value, floors.get(key, -math.inf))


def read_toml(path: str | PathLike[str]) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error


def read_settings(source: str | PathLike[str] | Mapping[str, Any] | None) -> dict[str, Any]:
    """The changes that a TOML file or a mapping asks for, checked."""
    if source is None or isinstance(source, Mapping):
        return dict(source or {})
    changes = read_toml(source)
    Settings().updated(changes, str(source))
    return changes


def _choose(origin: str, what: str, given: Any, allowed: Any) -> None:
    for name in given:
        if name not in allowed:
            raise InputError(f"{origin}: unknown {what} {name!r}; use {listing(allowed, 20)}")


def _above(origin: str, name: str, value: Any, floor: float) -> None:
    if not isinstance(value, int | float) or not floor < value < math.inf:
        raise InputError(f"{origin}: {name} must be a number above {floor:g}, not {value!r}")
