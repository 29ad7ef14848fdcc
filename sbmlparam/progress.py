"""Tell the user what a long job is waiting for."""

import logging

log = logging.getLogger("sbmlparam")
_asides: set[str] = set()


def stage(text: str) -> None:
    """Announce a new stage of the work."""
    _asides.clear()
    log.info(text)


def aside(text: str) -> None:
    """Name a wait within a stage, once however often it recurs there."""
    if text not in _asides:
        _asides.add(text)
        log.info(text, extra={"aside": True})


def tick(text: str) -> None:
    """Report movement within a stage; only a live display shows it."""
    log.debug(text)
