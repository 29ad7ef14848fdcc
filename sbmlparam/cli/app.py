"""What all commands share: the application, progress, and how failures end."""

import _thread
import atexit
import contextlib
import gc
import io
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ..errors import InputError, SbmlparamError
from ..progress import log


class _Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List whole descriptions, which would otherwise be cut at the end of a line."""
        for command in self.commands.values():
            command.short_help = (command.help or "").partition("\n\n")[0]
        super().format_commands(ctx, formatter)


app = typer.Typer(
    cls=_Commands,
    help="From constraint-based networks and scattered data to kinetic SBML with a posterior.",
    epilog="Example: sbmlparam fit threonine",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Model = Annotated[
    str,
    typer.Argument(
        help="An SBML, cobrapy JSON, YAML or MAT file, a Maud folder, or one of the built-in "
        "models threonine, textbook and iJO1366."
    ),
]
Saved = Annotated[Path, typer.Argument(metavar="FIT.xml", help="A file that `fit` wrote.")]
Data = Annotated[list[Path] | None, typer.Option("--data", help="A data table; may be repeated.")]
TableOutput = Annotated[
    Path | None, typer.Option("--output", "-o", help="The CSV file to write; else it is printed.")
]
ConditionName = Annotated[
    str | None, typer.Option("--condition", help="The condition; by default the first.")
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same draws.")]
Workers = Annotated[int | None, typer.Option(help="Processes for draws; by default all cores.")]
Scheduler = Annotated[str | None, typer.Option(help="The address of a Dask scheduler for draws.")]


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("sbmlparam"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    """`ID=VALUE` options as a mapping."""
    for text in texts or ():
        if not all(text.rpartition("=")):
            raise InputError(f"{option} takes ID=VALUE, not {text!r}")
    return {name.strip(): value.strip() for name, value in (t.rsplit("=", 1) for t in texts or ())}


def show(table: Any, output: Path | None) -> None:
    """Print a table that was not written to a file."""
    from ..output.tables import to_csv

    typer.echo(f"Wrote {output}." if output else to_csv(table).decode(), nl=output is not None)


class _Progress(logging.Handler):
    """A live line on a terminal; elsewhere, one line for each stage."""

    def __init__(self, status: Any) -> None:
        super().__init__()
        self.status, self.stage, self.start = status, "", time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        from rich.text import Text

        text = record.getMessage()
        if record.levelno == logging.INFO and not hasattr(record, "aside"):
            self.stage = text
        if self.status is not None and record.levelno <= logging.INFO:
            self.status.update(Text(text if text == self.stage else f"{self.stage}: {text}"))
        elif record.levelno >= logging.INFO:
            print(f"[{time.monotonic() - self.start:5.1f} s] {text}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def working() -> Iterator[None]:
    """Show progress, and turn a failure into its message and exit status."""
    from rich.console import Console

    console = Console(stderr=True)
    live = console.status("Starting") if console.is_terminal else contextlib.nullcontext()
    log.setLevel(logging.DEBUG)
    try:
        with live as status:
            log.addHandler(handler := _Progress(status))
            try:
                yield
            finally:
                log.removeHandler(handler)
    except SbmlparamError as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(error.exit_status) from error
    except MemoryError as error:
        typer.echo("error: the job ran out of memory", err=True)
        raise typer.Exit(1) from error


def main() -> None:
    """No run ends in a traceback, unless SBMLPARAM_TRACEBACK is set."""
    interrupts = []

    def interrupt(number: int, _: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    def unraisable(event: Any) -> None:
        # Python drops an interrupt that arrives in a callback from compiled code.
        if isinstance(event.exc_value, KeyboardInterrupt):
            threading.Timer(0.05, _thread.interrupt_main).start()
        else:
            sys.__unraisablehook__(event)

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    sys.unraisablehook = unraisable
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports and the exit, like jobs, would look for garbage where there is none.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="sbmlparam")
    except BaseException as error:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # Compiled libraries turn an interrupt into errors of their own.
        if interrupts:
            typer.echo("Interrupted.", err=True)
            sys.exit(128 + interrupts[0])
        if not isinstance(error, Exception) or os.environ.get("SBMLPARAM_TRACEBACK"):
            raise
        hint = "" if isinstance(error, OSError) else " (SBMLPARAM_TRACEBACK=1 shows where)"
        typer.echo(f"error: {type(error).__name__}: {error}{hint}", err=True)
        sys.exit(1)
