"""From constraint-based networks and scattered data to kinetic SBML with a posterior."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .errors import InputError, JobError, SbmlparamError

if TYPE_CHECKING:
    from .api.checking import check as check
    from .api.controlling import control as control
    from .api.figures import figures as figures
    from .api.fitting import balance as balance
    from .api.fitting import convert as convert
    from .api.fitting import fit as fit
    from .api.predicting import predict as predict
    from .api.predicting import sample as sample
    from .api.reporting import export as export
    from .api.reporting import report as report
    from .api.simulating import simulate as simulate
    from .api.simulating import steady_state as steady_state
    from .result import Fit as Fit
    from .result import load as load

# Imported on first use, so that `sbmlparam --help` does not wait for NumPy and Numba.
_HOMES = {
    "balance": "api.fitting",
    "convert": "api.fitting",
    "figures": "api.figures",
    "fit": "api.fitting",
    "check": "api.checking",
    "control": "api.controlling",
    "export": "api.reporting",
    "report": "api.reporting",
    "mechanism": "api.mechanism",
    "predict": "api.predicting",
    "sample": "api.predicting",
    "simulate": "api.simulating",
    "steady_state": "api.simulating",
    "Fit": "result",
    "load": "result",
}
__all__ = ["InputError", "JobError", "SbmlparamError", *_HOMES]


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'sbmlparam' has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the subpackage `mechanism` would hide the function of that name.
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return __all__


sys.modules[__name__].__class__ = _Package
