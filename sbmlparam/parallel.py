"""Run numbered tasks on all cores, or on a Dask cluster, with the same results either way."""

import multiprocessing
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from .errors import InputError, JobError
from .progress import tick

_T = TypeVar("_T")
# Workers are not worth starting for less work than this many seconds.
_WORTH_SHARING = 1.0
_task: Callable[[int], Any]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_tasks(
    task: Callable[[int], _T],
    numbers: Sequence[int],
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[_T]:
    """task(number) for each number, in order. The task must be picklable."""
    if scheduler is not None:
        yield from _on_cluster(task, numbers, scheduler)
        return
    workers = min(workers or cores(), len(numbers))
    # The first tasks run here: they fill the caches that workers inherit, and show the pace.
    done = 0
    for number in numbers:
        start = time.perf_counter()
        result = task(number)
        pace, done = time.perf_counter() - start, done + 1
        yield result
        if workers > 1 and done > 1 and pace * (len(numbers) - done) > _WORTH_SHARING:
            yield from _in_processes(task, numbers[done:], workers, max(1, int(0.1 / pace)))
            return


def successes(
    task: Callable[[int], _T | None], count: int, workers: int | None, scheduler: str | None
) -> list[_T]:
    """The results of those of the first `count` tasks that have one."""
    results = []
    for done, result in enumerate(run_tasks(task, range(count), workers, scheduler), 1):
        tick(f"{done} of {count} done")
        if result is not None:
            results.append(result)
    return results


def _install(task: Callable[[int], Any]) -> None:
    global _task
    _task = task
    threadpool_limits(1)


def _call(number: int) -> Any:
    return _task(number)


def _in_processes(
    task: Callable[[int], _T], numbers: Sequence[int], workers: int, chunk: int
) -> Iterator[_T]:
    # Forking spares each worker the imports, and spares scripts a `__main__` guard.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(workers, context, _install, (task,))
    try:
        yield from pool.map(_call, numbers, chunksize=chunk)
    except BrokenProcessPool as error:
        raise JobError("a worker process died; try again with --workers 1") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _run_batch(pickled: bytes, numbers: Sequence[int]) -> list[Any]:
    # Each batch gets a task of its own, since the threads of a worker must not share scratch space.
    task = pickle.loads(pickled)
    with threadpool_limits(1):
        return [task(number) for number in numbers]


def _on_cluster(task: Callable[[int], _T], numbers: Sequence[int], scheduler: str) -> Iterator[_T]:
    try:
        from dask.distributed import Client
    except ImportError as error:
        raise InputError('a scheduler needs Dask: pip install ".[cluster]" in a clone') from error
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise JobError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from error
    with client:
        size = max(1, len(numbers) // (4 * max(1, sum(client.nthreads().values()))))
        shared = client.scatter(pickle.dumps(task), hash=False)
        futures = [
            client.submit(_run_batch, shared, numbers[k : k + size], pure=False)
            for k in range(0, len(numbers), size)
        ]
        for future in futures:
            yield from future.result()
