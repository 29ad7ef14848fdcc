"""Tell the user what a long job is waiting for."""

import logging

log = logging.getLogger("sbmlparam")


def stage(text: str) -> None:
    """Announce a new stage of the work."""
    log.info(text)


def tick(text: str) -> None:
    """Report movement within a stage; only a live display shows it."""
    log.debug(text)
