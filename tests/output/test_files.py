import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys

import pytest

import sbmlparam
from sbmlparam import InputError, JobError
from sbmlparam.output.files import check_outputs, companion, recover, write_files
from tests.support import ROOT, THREONINE, command

OLD = {"m.xml": b"old model", "m.npz": b"old sidecar", "m.nc": b"old draws"}
CHANGE = {"m.xml": b"new model", "m.npz": b"new sidecar", "m.csv": b"new table", "m.nc": None}
NEW = {name: content for name, content in CHANGE.items() if content}
CALLS = ("fsync", "replace", "unlink", "chmod")
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and links")


def contents(folder, hidden=True):
    files = (path for path in folder.iterdir() if hidden or not path.name.startswith("."))
    return {path.name: path.read_bytes() for path in files}


def old_set(folder):
    folder.mkdir()
    for name, content in OLD.items():
        (folder / name).write_bytes(content)
    return folder


def change(folder):
    write_files({folder / name: content for name, content in CHANGE.items()})


def strike(patch, step, blow):
    """Call `blow` before the system call with that number. Returns the count of calls."""
    counter = itertools.count()

    def wrap(call):
        def struck(*args, **kwargs):
            if next(counter) == step:
                blow()
            return call(*args, **kwargs)

        return struck

    for name in CALLS:
        patch.setattr(os, name, wrap(getattr(os, name)))
    return counter


@pytest.fixture
def steps(tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        counter = strike(patch, -1, None)
        change(old_set(tmp_path / "whole"))
    assert contents(tmp_path / "whole") == NEW
    return range(next(counter))


def full_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(
    ("blow", "error"),
    [(full_disk, JobError), (lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt)],
)
def test_a_full_disk_or_ctrl_c_at_any_step_leaves_one_set(blow, error, steps, tmp_path):
    failures = 0
    for step in steps:
        folder = old_set(tmp_path / str(step))
        with pytest.MonkeyPatch.context() as patch:
            strike(patch, step, blow)
            try:
                change(folder)
            except error:
                failures += 1
                assert contents(folder) == OLD
            else:
                assert contents(folder, hidden=False) == NEW
    assert 0 < failures < len(steps)


def killed(function, step):
    """Run a function in a child that dies before that step. Returns whether it died."""
    if not (child := os.fork()):
        try:
            strike(pytest.MonkeyPatch(), step, lambda: os.kill(os.getpid(), signal.SIGKILL))
            function()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@posix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_any_step_leaves_one_set(steps, tmp_path):
    outcomes = []
    for step in steps:
        folder = old_set(tmp_path / str(step))
        assert killed(lambda: change(folder), step)  # noqa: B023
        model = (folder / "m.xml").read_bytes()
        moved = folder.rename(tmp_path / f"moved{step}")
        # Putting things in order may be cut short as well.
        killed(lambda: recover(moved / "m.xml"), step % 7)  # noqa: B023
        recover(moved / "m.xml")
        outcomes.append(contents(moved, hidden=False))
        assert outcomes[-1] == (OLD if model == OLD["m.xml"] else NEW)
        change(moved)
        assert contents(moved) == NEW
    assert OLD in outcomes and NEW in outcomes


@posix
def test_links_and_modes_survive(tmp_path):
    store, work = old_set(tmp_path / "store"), tmp_path / "work"
    work.mkdir()
    for name in OLD:
        (work / name).symlink_to(store / name)
    (store / "m.xml").chmod(0o640)
    change(work)
    assert contents(work) == NEW
    assert contents(store) == OLD | {name: NEW[name] for name in ("m.xml", "m.npz")}
    assert (work / "m.xml").is_symlink()
    assert (store / "m.xml").stat().st_mode & 0o777 == 0o640


@posix
def test_an_output_must_be_a_plain_file_that_is_no_input(tmp_path):
    data = tmp_path / "data.csv"
    data.write_text("mine")
    (tmp_path / "link").symlink_to(data)
    (tmp_path / "hard").hardlink_to(data)
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    os.mkfifo(tmp_path / "pipe")
    for name, message in {
        "link": "is an input",
        "hard": "is an input",
        "pipe": "name a file",
        ".": "is a folder",
        "no/out": "does not exist",
        "x" * 300: "cannot write",
    }.items():
        with pytest.raises(InputError, match=message):
            check_outputs([tmp_path / name], [data])


def test_no_output_replaces_an_input(tmp_path):
    model = shutil.copy(THREONINE / "threonine.xml", tmp_path / "m.xml")
    data = shutil.copy(THREONINE / "data.csv", tmp_path / "out.estimates.csv")
    before = contents(tmp_path)
    assert command("convert", model, "-o", model).exit_code == 2
    assert command("fit", model, "--data", data, "-o", tmp_path / "out.xml").exit_code == 2
    assert contents(tmp_path) == before


@pytest.mark.parametrize("ending", ["posterior.npz", "estimates.csv", "report.html", "draws.nc"])
def test_a_users_file_with_a_companions_name_is_safe(ending, tmp_path):
    (tmp_path / f"out.{ending}").write_text("mine")
    result = command("convert", "threonine", "-o", tmp_path / "out.xml")
    assert (result.exit_code, contents(tmp_path)) == (2, {f"out.{ending}": b"mine"})


def test_an_earlier_output_is_replaced_but_not_its_namesakes(tmp_path):
    fit = sbmlparam.convert("threonine", tmp_path / "out.xml")
    with pytest.raises(InputError, match="belongs to .*out.xml"):
        sbmlparam.convert(fit.path, tmp_path / "out.xml.gz")
    companion(fit.path, "posterior.npz").unlink()
    assert sbmlparam.fit("threonine", output=fit.path).summary != fit.summary
    assert companion(tmp_path / "run.1", "x") != companion(tmp_path / "run.2", "x")


@posix
def test_ctrl_c_ends_a_command_without_traceback_or_files(tmp_path):
    arguments = [sys.executable, "-m", "sbmlparam", "convert", "textbook"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(
        arguments, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True
    ) as child:
        child.stderr.readline()
        child.send_signal(signal.SIGINT)
        said = child.stderr.read()
    assert child.returncode == 130
    assert "Interrupted" in said and "Traceback" not in said
    assert contents(tmp_path) == {}
