"""What every benchmark uses: clocks, peers' environments and the result's form."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pytest


@dataclass(frozen=True)
class Result:
    """A figure beside its target. `detail` gives the measurements behind a ratio."""

    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def met(self):
        above = self.at_least is None or self.value >= self.at_least
        return above and (self.at_most is None or self.value <= self.at_most)


class Usage(NamedTuple):
    wall: float
    cpu: float
    gigabytes: float
    stdout: str


def process(*arguments, cwd=None, env=None):
    """Run a whole process, with its children, and say what it used."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, arguments)), cwd=cwd, env=env, stdout=out, stderr=err
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        if status:
            raise RuntimeError(f"{arguments} failed:\n{err.read()[-2000:]}")
        return Usage(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6, out.read())


def ours(*arguments, cwd=None):
    return process(sys.executable, "-m", "sbmlparam", *arguments, cwd=cwd)


def cobrapy_baseline(model):
    """A process that loads a bundled model in cobrapy and runs pFBA."""
    code = f"import cobra; cobra.flux_analysis.pfba(cobra.io.load_model({model!r}))"
    return process(sys.executable, "-c", code)


def best_time(function, repeats=3):
    """The shortest of some calls, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def peer(name):
    """The folder of a peer's own environment, from SBMLPARAM_PEER_<NAME>; else skip."""
    variable = f"SBMLPARAM_PEER_{name.upper()}"
    if variable not in os.environ:
        pytest.skip(f"set {variable} to the environment that holds {name}")
    return Path(os.environ[variable])
