"""Print every benchmark beside its target: python -m tests.benchmarks [NAME ...]

A benchmark is a function `bench_*(folder)` in a module here that yields Results.
"""

import importlib
import multiprocessing
import pkgutil
import sys
import tempfile
from pathlib import Path

import pytest
import scipy.linalg  # noqa: F401 (its BLAS must be loaded to be limited)
from threadpoolctl import threadpool_limits


def benchmarks(wanted):
    for found in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if found.name != "__main__":
            module = importlib.import_module(f"{__package__}.{found.name}")
            for name, function in vars(module).items():
                title = f"{found.name}.{name.removeprefix('bench_')}"
                if name.startswith("bench_") and (not wanted or any(w in title for w in wanted)):
                    yield title, function


def line(result):
    limits = (("≥", result.at_least), ("≤", result.at_most))
    target = " and ".join(f"{sign} {limit:g}" for sign, limit in limits if limit is not None)
    verdict = f"target {target}: {'met' if result.met else 'MISSED'}" if target else "no target"
    return f"  {result.name}: {result.value:.3g} ({verdict}) {result.detail}"


def run(function):
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        try:
            for result in function(Path(folder)):
                print(line(result), flush=True)
        except pytest.skip.Exception as reason:
            print(f"  skipped: {reason}", flush=True)


failed = []
for title, function in benchmarks(sys.argv[1:]):
    print(title, flush=True)
    # Each in its own process, since a child's peak memory counts that of its parent.
    process = multiprocessing.get_context("fork").Process(target=run, args=(function,))
    process.start()
    process.join()
    failed += [title] * bool(process.exitcode)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
