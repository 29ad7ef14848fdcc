"""The command line as a whole: help, its likeness to Python, exit statuses and surroundings."""

import inspect
import os
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import libsbml
import numba
import pytest
import typer

import sbmlparam
from sbmlparam import caches, progress
from sbmlparam.cli import app
from tests.support import THREONINE, command

COMMANDS = typer.main.get_command(app).commands
# An option that is repeated is a plural in Python.
PLURALS = {"role": "roles", "mechanism": "mechanisms", "id": "ids"}


def python(code, folder, **environment):
    arguments = [sys.executable, "-c", code]
    return subprocess.run(
        arguments, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_help_ends_with_an_example_that_parses(name):
    result = command(name, "--help")
    assert result.exit_code == 0
    assert f"Example: sbmlparam {name} " in result.stdout
    arguments = shlex.split(COMMANDS[name].epilog.partition(f"sbmlparam {name} ")[2])
    assert COMMANDS[name].make_context(name, arguments).params


def test_the_list_of_commands_cuts_no_description_short():
    assert "..." not in command("--help").stdout.partition("Commands:")[2]


def test_help_imports_no_numpy(tmp_path):
    code = (
        "import atexit, sys\n"
        "atexit.register(lambda: print(sorted({'numpy', 'libsbml'} & set(sys.modules))))\n"
        "from sbmlparam.cli import main\n"
        "sys.argv[1:] = ['--help']\n"
        "main()"
    )
    result = python(code, tmp_path)
    assert result.returncode == 0
    assert "Commands:" in result.stdout and result.stdout.endswith("[]\n")


def test_version():
    assert command("--version").stdout.strip() == version("sbmlparam")


def plain(default):
    if default is inspect.Parameter.empty or default in (None, (), []):
        return None
    return str(default) if isinstance(default, Path) else default


@pytest.mark.parametrize("name", COMMANDS)
def test_python_has_the_same_names_and_defaults(name):
    signature = inspect.signature(getattr(sbmlparam, name.replace("-", "_")))
    in_python = {key: plain(p.default) for key, p in signature.parameters.items()}
    keys = {p: p.name.rstrip("_") for p in COMMANDS[name].params}
    assert {PLURALS.get(key, key): plain(p.default) for p, key in keys.items()} == in_python


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit missing.xml", "missing.xml"),
        ("fit threonine --data missing.csv", "missing.csv"),
        ("fit threonine --method guess", "guess"),
        ("fit threonine --draws many", "--draws"),
        ("fit threonine --condition fasting", "fasting"),
        ("fit threonine --in-place", "--in-place"),
        ("fit threonine --role AK", "ID=VALUE"),
        ("convert threonine --data x.csv", "--data"),
        ("predict missing.xml", "missing.xml"),
        ("knit threonine", "knit"),
    ],
)
def test_bad_input_ends_with_2_and_writes_nothing(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = command(*arguments.split())
    assert result.exit_code == 2
    assert cause in result.stderr and "Traceback" not in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_job_that_cannot_be_done_ends_with_1(threonine, tmp_path):
    # With a constant supply and no way out, homoserine piles up for ever.
    document = libsbml.readSBMLFromFile(str(threonine.path))
    for reaction, rate in (("HDH", "1"), ("HK", "0")):
        law = document.getModel().getReaction(reaction).getKineticLaw()
        law.setMath(libsbml.parseL3Formula(rate))
    libsbml.writeSBMLToFile(document, str(tmp_path / "blocked.xml"))
    result = command("steady-state", tmp_path / "blocked.xml", "-o", tmp_path / "state.csv")
    assert result.exit_code == 1
    assert "steady state" in result.stderr and "Traceback" not in result.stderr
    assert not (tmp_path / "state.csv").exists()


def test_progress_and_summary_go_to_their_own_streams(tmp_path):
    result = command("fit", THREONINE / "threonine.xml", "-o", tmp_path / "out.xml")
    assert result.exit_code == 0
    assert "Fitting the steady states" in result.stderr
    assert result.stdout.startswith("threonine: ") and "Fitting" not in result.stdout


def test_a_fit_opens_no_connection(tmp_path):
    """With an empty cache, so that eQuilibrator's own code runs too."""
    code = (
        "import sys\n"
        "def refuse(event, details):\n"
        "    if event.startswith(('socket.connect', 'socket.send', 'socket.getaddrinfo')):\n"
        "        print('NETWORK', event)\n"
        "        raise OSError(event)\n"
        "sys.addaudithook(refuse)\n"
        "from sbmlparam.cli import main\n"
        "sys.argv[1:] = ['fit', 'textbook']\n"
        "main()"
    )
    result = python(code, tmp_path, SBMLPARAM_CACHE=str(tmp_path / "cache"))
    assert result.returncode == 0, result.stderr
    assert "NETWORK" not in result.stdout
    assert "first run only" in result.stderr and "for 53 of 53 compounds" in result.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="other systems ignore XDG_CACHE_HOME")
def test_compiled_code_loads_without_any_writable_folder(tmp_path):
    # Not even root can make a folder where a file is.
    for name in ("home", "__pycache__"):
        (tmp_path / name).touch()
    (tmp_path / "law.py").write_text(
        "import numba\n@numba.njit(cache=True)\ndef rate():\n    return 7\n"
    )
    home = {"XDG_CACHE_HOME": str(tmp_path / "home" / "cache"), "NUMBA_CACHE_DIR": ""}
    code = "import law\nprint(law.rate())"
    assert "cannot cache" in python(code, tmp_path, **home).stderr
    prepared = f"from sbmlparam.caches import prepare\nprepare()\n{code}"
    assert python(prepared, tmp_path, TMPDIR=str(tmp_path), **home).stdout == "7\n"
    assert not list(tmp_path.glob("sbmlparam-*"))


def test_compiling_our_code_is_announced_once_in_a_stage(caplog):
    def compile_in(module):
        def rate():
            return 7

        rate.__module__ = module
        assert numba.njit(rate)() == 7

    caches.prepare()
    with caplog.at_level("INFO", "sbmlparam"):
        progress.stage("Theirs")
        compile_in(__name__)
        progress.stage("Ours")
        compile_in("sbmlparam.caches")
        compile_in("sbmlparam.caches")
    assert caplog.messages == ["Theirs", "Ours", "Compiling (first run only)"]
