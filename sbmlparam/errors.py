"""The two ways in which a job ends badly, each with its exit status."""

from collections.abc import Iterable


class SbmlparamError(Exception):
    """A failure whose message is meant for the user."""

    exit_status = 1


class JobError(SbmlparamError):
    """The input is sound, but the job could not be done."""


class InputError(SbmlparamError):
    """A model, table or option is at fault."""

    exit_status = 2


def listing(names: Iterable[str], most: int = 8) -> str:
    """Names for a message, cut short when there are many."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
