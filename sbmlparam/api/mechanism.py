"""mechanism."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..data.table import Table
from ..errors import InputError
from ..mechanism.estimate import estimate
from ..mechanism.priors import FAMILIES, mechanism_settings
from ..mechanism.sampling import DRAW_LIMIT
from ..mechanism.scheme import chain
from ..output.files import check_outputs
from ..output.mechanism_files import write_mechanism
from ..result import Fit
from .arguments import PathName, at_least, choose, fit_files, job, paths_among, several


@job
def mechanism(
    data: Table | Sequence[Table],
    output: PathName | None = None,
    *,
    steps: int = 4,
    isotope: str | Sequence[str] | None = None,
    diffusion: int | Sequence[int] | None = None,
    intermediate: str | None = None,
    priors: str = "paper",
    settings: PathName | Mapping[str, Any] | None = None,
    draws: int | None = None,
    seed: int = 0,
) -> Fit:
    """Estimate the microscopic rate constants of one enzyme, and write its steps as SBML."""
    choose("priors", priors, FAMILIES)
    at_least("seed", seed, 0)
    if draws is not None and not 100 <= draws <= DRAW_LIMIT:
        raise InputError(f"draws must be between 100 and {DRAW_LIMIT} per chain, not {draws}")
    scheme = chain(
        steps,
        None if isotope is None else several(isotope),
        [diffusion] if isinstance(diffusion, int) else diffusion,
        intermediate,
    )
    tables = several(data)
    names = [path.stem for path in paths_among(tables)] or ["enzyme"]
    path = Path(output or f"{names[0]}.mechanism.xml")
    check_outputs(fit_files(path), paths_among([*tables, settings]))
    checked = mechanism_settings(settings, priors, scheme)
    posterior, chains = estimate(tables, scheme, checked, seed, draws)
    return Fit(path, posterior, write_mechanism(path, posterior, chains))
