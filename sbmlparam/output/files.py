"""Where outputs go, and writing several files as one change."""

import contextlib
import json
import os
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ..errors import InputError, JobError
from ..network.sources import stem

COMPANIONS = ("posterior.npz", "estimates.csv", "report.html", "draws.nc")


def companion(sbml: Path, ending: str) -> Path:
    """`OUT.xml` and `posterior.npz` give `OUT.posterior.npz`."""
    return sbml.with_name(f"{stem(sbml)}.{ending}")


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Fail before any long work if an output has no place, or would replace an input."""
    inputs = [path for path in inputs if path.exists()]
    for path in outputs:
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file")
        if not path.parent.is_dir():
            raise InputError(f"{path}: the folder {path.parent} does not exist")
        if path.exists() and any(path.samefile(other) for other in inputs):
            raise InputError(
                f"{path} is an input of this job. Choose another output, or use --in-place to "
                "rewrite a model."
            )


def write_files(files: Mapping[Path, bytes | None]) -> None:
    """Replace all the files or none; None removes one. The first names the set.

    Contents are staged, a journal commits them, and renames follow. If the process is killed
    among the renames, `recover` finishes them the next time the set is opened.
    """
    first = next(iter(files))
    recover(first)
    journal, moves = _hidden(first, "journal"), {}
    with _interrupts_deferred() as interrupted:
        try:
            for path, content in files.items():
                target = path.resolve()
                moves[str(target)] = content is not None
                if content is not None:
                    _stage(target, content)
            _stage(journal, json.dumps(moves).encode())
            if interrupted:
                raise KeyboardInterrupt
            os.replace(_hidden(journal, "new"), journal)
        except BaseException as error:
            for name in (*moves, journal):
                with contextlib.suppress(OSError):
                    _hidden(Path(name), "new").unlink()
            if isinstance(error, OSError):
                cause = error.strerror or error
                raise JobError(f"cannot write {path}: {cause}; nothing was changed") from error
            raise
        recover(first)


def recover(first: Path) -> None:
    """Finish a committed change to the set of files that `first` names, if there is one."""
    journal = _hidden(first, "journal")
    if not journal.exists():
        return
    try:
        for name, replaced in json.loads(journal.read_text()).items():
            if not replaced and Path(name).parent == first.parent.resolve():
                Path(name).unlink(missing_ok=True)
            elif (staged := _hidden(Path(name), "new")).exists():
                os.replace(staged, name)
        journal.unlink()
    except OSError as error:
        raise JobError(f"cannot finish writing {first} and its companions: {error}") from error


def _hidden(path: Path, ending: str) -> Path:
    return path.with_name(f".{path.name.lstrip('.')}.sbmlparam-{ending}")


def _stage(path: Path, content: bytes) -> None:
    staged = _hidden(path, "new")
    staged.unlink(missing_ok=True)
    with open(staged, "xb") as file:
        if path.exists():
            shutil.copymode(path, staged)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


@contextlib.contextmanager
def _interrupts_deferred() -> Iterator[list[int]]:
    """Notes Ctrl-C and termination instead of acting on them."""
    caught: list[int] = []
    main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if main else ()
    previous = [signal.signal(n, lambda number, _: caught.append(number)) for n in numbers]
    try:
        yield caught
    finally:
        for number, handler in zip(numbers, previous):
            signal.signal(number, handler)
