"""Where the tests find public data, and how they run the command line."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from sbmlparam.cli import app

ROOT = Path(__file__).parents[1]
THREONINE = ROOT / "models" / "threonine"
SHARED = ROOT.parent / "shared" / "data"


def shared(name):
    """A file of the public data, which lies outside the project; without it a test skips."""
    if not (SHARED / name).exists():
        pytest.skip(f"needs ../shared/data/{name}")
    return SHARED / name


def ecoli_data(*names):
    names = names or ("media", "fluxes", "metabolites", "proteins", "kcat", "km")
    return [shared(f"ecoli/{name}.csv") for name in names]


def command(*arguments):
    """Run the command line in this process. The result has exit_code, stdout and stderr."""
    return CliRunner().invoke(app, [str(a) for a in arguments], catch_exceptions=False)
