"""The command line. Commands import their work when they run, so that --help is quick."""

from . import checking, controlling, fitting, mechanism, predicting, reporting, simulating
from .app import app, main

__all__ = [
    "app",
    "checking",
    "controlling",
    "fitting",
    "main",
    "mechanism",
    "predicting",
    "reporting",
    "simulating",
]
