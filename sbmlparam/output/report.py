"""The HTML report."""

import html

from ..posterior.posterior import Posterior
from .summary import summary


def render(posterior: Posterior) -> str:
    return f"<!doctype html><meta charset=utf-8><pre>{html.escape(summary(posterior))}</pre>"
