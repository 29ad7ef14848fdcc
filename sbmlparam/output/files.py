"""Where outputs go, and writing several files as one change."""

import contextlib
import gzip
import json
import os
import signal
import stat
import sys
import threading
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from ..errors import InputError, JobError
from ..network.sources import SBML_ENDINGS, stem

COMPANIONS = ("posterior.npz", "estimates.csv", "report.html", "draws.nc")
# What shows that a companion whose sidecar is gone was written by us.
_SIGNS = {
    "estimates.csv": b"id,quantity,reaction,species,condition,",
    "report.html": b"<title>Kinetic fit of",
}


def companion(sbml: Path, ending: str) -> Path:
    """`OUT.xml` and `posterior.npz` give `OUT.posterior.npz`."""
    return sbml.with_name(f"{stem(sbml)}.{ending}")


def sbml_content(path: Path, text: str) -> bytes:
    """Gzipped if the name says so."""
    content = text.encode()
    return gzip.compress(content, 6, mtime=0) if path.suffix.lower() == ".gz" else content


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Fail before any long work if an output has no place, or would replace what it must not.

    The first output is the one that the user named.
    """
    outputs = list(outputs)
    inputs = [p for path in inputs for p in (path, *path.glob("*.toml")) if os.path.exists(p)]
    try:
        for path in outputs:
            _check_place(path, inputs)
        if outputs[1:] and outputs[1] == companion(outputs[0], COMPANIONS[0]):
            recover(outputs[0])
            _check_companions(outputs[0])
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot write {outputs[0]}: {error}") from error


def _check_place(path: Path, inputs: list[Path]) -> None:
    if not path.resolve().parent.is_dir():
        raise InputError(f"{path}: the folder {path.resolve().parent} does not exist")
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"{path} is {'a folder' if path.is_dir() else 'a device'}; name a file")
    if any(path.samefile(other) for other in inputs):
        raise InputError(
            f"{path} is an input of this job. Choose another output, or use --in-place to "
            "rewrite a model."
        )
    if not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only")


def _check_companions(sbml: Path) -> None:
    """The user never named these files, so only an earlier output may be in their place."""
    sidecar, members = companion(sbml, COMPANIONS[0]), []
    if sidecar.exists():
        with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(sidecar) as archive:
            members = archive.namelist()
    earlier = "sbml_sha256.npy" in members
    for ending in COMPANIONS:
        path = companion(sbml, ending)
        if not path.exists() or (earlier and (ending != "draws.nc" or "draws.npy" in members)):
            continue
        with open(path, "rb") as file:
            head = file.read(1 << 16)
        # A sidecar that was cut short still starts with its first member.
        sign = b"format_version.npy" if path == sidecar else _SIGNS.get(ending)
        if head and not (sign and sign in head):
            raise InputError(
                f"{path} would be replaced, but sbmlparam did not write it; move it, or choose "
                "another output"
            )
    endings = (f"{e}{gz}" for e in SBML_ENDINGS for gz in ("", ".gz"))
    owner = next(filter(Path.exists, (sbml.with_name(stem(sbml) + e) for e in endings)), None)
    if earlier and owner is not None and not sbml.exists():
        raise InputError(f"{sbml} would replace {sidecar}, which belongs to {owner}; rename it")


def write_files(files: Mapping[Path, bytes | Callable[[], bytes] | None]) -> None:
    """Replace all the files or none; None removes one. The first names the set.

    Contents are staged, the other files change places with their old versions, and one rename of
    the first commits it all. Until then `recover` undoes the change, after a kill too.
    """
    first = path = next(iter(files))
    # A symbolic link stays, and its target is replaced.
    targets = {p: p.parent.resolve() / p.name if files[p] is None else p.resolve() for p in files}
    journal = _hidden(first, "journal")
    with _locked(first), _interrupts_deferred() as interrupted:
        _recover(first)
        try:
            stamps = {}
            for path, content in files.items():
                if content is not None:
                    _stage(targets[path], content() if callable(content) else content)
                name = os.path.relpath(targets[path], first.parent.resolve())
                stamps[name] = None if content is None else _stamp(_hidden(targets[path], "new"))
                if interrupted:
                    raise KeyboardInterrupt
            if len(files) > 1:
                _stage(journal, json.dumps(stamps).encode())
                os.replace(_hidden(journal, "new"), journal)
            for path in reversed(list(files)):
                if path != first and os.path.lexists(targets[path]):
                    os.replace(targets[path], _hidden(targets[path], "old"))
                if files[path] is not None:
                    os.replace(_hidden(targets[path], "new"), targets[path])
        except BaseException as error:
            _recover(first)
            for target in (*targets.values(), journal):
                with contextlib.suppress(OSError):
                    _hidden(target, "new").unlink()
            if isinstance(error, OSError):
                cause = error.strerror or error
                raise JobError(f"cannot write {path}: {cause}; nothing was changed") from error
            raise
        # The change is made. What cannot be tidied now is tidied the next time.
        with contextlib.suppress(JobError):
            _recover(first)


def recover(first: Path) -> None:
    """Bring the set that `first` names to its old or its new state, if a change was cut short."""
    if first.name and os.path.exists(_hidden(first, "journal")):
        with _locked(first):
            _recover(first)


def _recover(first: Path) -> None:
    journal = _hidden(first, "journal")
    if not os.path.exists(journal):
        return
    try:
        stamps = json.loads(journal.read_bytes())
        targets = [first.parent.resolve() / name for name in stamps]
        undo = _hidden(targets[0], "new").exists()
        for target, stamp in list(zip(targets, stamps.values()))[1:]:
            if undo and stamp and _stamp(target) == stamp and not _hidden(target, "new").exists():
                target.unlink()
            # A file that the user has changed since is left as it is.
            if undo and os.path.lexists(_hidden(target, "old")) and not os.path.lexists(target):
                os.replace(_hidden(target, "old"), target)
            for ending in ("old", "new"):
                _hidden(target, ending).unlink(missing_ok=True)
        journal.unlink()
        _hidden(targets[0], "new").unlink(missing_ok=True)
    except (OSError, ValueError, TypeError, AttributeError, IndexError) as error:
        raise JobError(f"cannot put {first} and its companions back in order: {error}") from error


def _hidden(path: Path, ending: str) -> Path:
    return path.with_name(f".{path.name}.sbmlparam-{ending}")


def _stamp(path: Path) -> list[int] | None:
    """Tells a staged file from any other, also after it has been renamed."""
    return [path.stat().st_size, path.stat().st_mtime_ns] if path.exists() else None


def _stage(path: Path, content: bytes) -> None:
    staged = _hidden(path, "new")
    staged.unlink(missing_ok=True)
    with open(staged, "xb") as file:
        if path.exists():
            status = path.stat()
            # Not every user may give a file away, and not every file system has modes.
            with contextlib.suppress(PermissionError, AttributeError):
                os.chown(staged, status.st_uid, status.st_gid)
            with contextlib.suppress(PermissionError):
                os.chmod(staged, stat.S_IMODE(status.st_mode))
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


@contextlib.contextmanager
def _locked(first: Path) -> Iterator[None]:
    """Keeps two jobs from mixing their sets, where the file system has locks."""
    with contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with contextlib.suppress(OSError):
                folder = os.open(first.parent, os.O_RDONLY)
                stack.callback(os.close, folder)
                fcntl.flock(folder, fcntl.LOCK_EX)
        yield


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
