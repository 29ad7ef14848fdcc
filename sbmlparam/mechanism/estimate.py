"""The stages from a table of observables to the posterior of a mechanism."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..data.table import Table
from ..errors import listing
from ..posterior.posterior import Posterior
from ..posterior.sampler import Chains
from . import readout
from .measurements import DEFAULT_ERROR, read_measurements
from .priors import prior_of
from .sampling import draw
from .scheme import Scheme


def estimate(
    tables: Sequence[Table], scheme: Scheme, settings: dict[str, Any], seed: int, draws: int | None
) -> tuple[Posterior, Chains]:
    data, unused = read_measurements(tables, scheme)
    prior = prior_of(scheme, settings["priors"], data)
    sample = draw(scheme, data, prior, seed, draws)
    intermediate = scheme.states[scheme.intermediate] if scheme.intermediate else "none"
    assumptions = [
        f"Isotope-sensitive: {listing(scheme.isotope, 20) or 'none'}. Diffusion-limited steps: "
        f"{listing(map(str, scheme.diffusion), 20) or 'none'}. "
        f"Intermediate: {intermediate}.",
        *(f"Prior of {text}" for text in prior.statements),
    ]
    if len(guessed := data.quantity[~data.stated].unique()):
        assumptions.append(f"An sd of {DEFAULT_ERROR:.0%} of the value for {listing(guessed)}.")
    facts = settings | {
        "kind": "mechanism",
        "model": listing(data.file.unique()),
        "method": "nuts",
        "seed": seed,
        "conditions": ["default"],
        "condition": "default",
        "scheme": asdict(scheme),
        "sampling": [f"{sample.chains.account}."],
        "converged": sample.chains.converged,
        "modes": [share for share in sample.shares if share >= 0.01],
        "pressed": readout.pressed_limits(sample),
        "assumptions": assumptions,
    }
    posterior = readout.posterior_of(scheme, sample, facts)
    posterior.tables = {
        "compared": readout.compared(data, posterior),
        "unused": unused,
        "determination": readout.determination(scheme, sample),
    }
    return posterior, sample.chains
