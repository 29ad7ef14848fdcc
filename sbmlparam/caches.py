"""Give caches a place to be written, and say when the compiled one is being filled."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

from numba.core import event
from platformdirs import user_cache_path

from .progress import aside


@cache
def prepare() -> None:
    """Call this before any compiled function is defined."""
    if not _writable(user_cache_path()):
        # Numba, cobrapy and ArviZ raise without a cache folder. It holds code, so it is private.
        folder = os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(prefix="sbmlparam-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    event.register("numba:compile", _Announcer())


def _writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


class _Announcer(event.Listener):
    """Numba sends these events only for what its cache lacks."""

    def on_start(self, compilation: event.Event) -> None:
        if str(compilation.data["dispatcher"].py_func.__module__).startswith("sbmlparam."):
            aside("Compiling (first run only)")

    def on_end(self, compilation: event.Event) -> None:
        pass
