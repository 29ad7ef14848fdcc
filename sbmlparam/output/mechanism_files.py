"""The files of a mechanism, which are those of a fit."""

from pathlib import Path

import numpy as np

from ..mechanism.readout import scheme_of
from ..posterior.posterior import Posterior
from ..posterior.sampler import Chains
from ..posterior.sidecar import pack
from ..progress import stage
from . import draws
from .files import companion, sbml_content, write_files
from .mechanism_report import render
from .mechanism_sbml import confirm, mechanism_sbml
from .tables import to_csv


def write_mechanism(output: Path, posterior: Posterior, chains: Chains) -> str:
    """Returns the SBML."""
    stage("Confirming kcat and KM in libRoadRunner")
    scheme = scheme_of(posterior)
    x = posterior.state[: len(scheme.parameters)]
    sbml = mechanism_sbml(scheme, x)
    confirm(sbml, scheme, x)
    stage("Writing the report and the files")
    table = posterior.estimates.merge(posterior.tables["determination"], "left", "id")
    write_files(
        {
            output: sbml_content(output, sbml),
            companion(output, "posterior.npz"): pack(posterior, sbml),
            companion(output, "estimates.csv"): to_csv(table.fillna({"set_by": ""})),
            companion(output, "report.html"): render(posterior).encode(),
            companion(output, "draws.nc"): _netcdf(posterior, chains),
        }
    )
    return sbml


def _netcdf(posterior: Posterior, chains: Chains) -> bytes:
    """One variable for each id, as ArviZ's plots want them."""
    assert posterior.draws is not None
    natural = np.exp(posterior.draws).reshape(*chains.parameters.shape[:2], -1)
    columns = list(zip(posterior.labels.index, np.moveaxis(natural, -1, 0)))
    sampled = chains.parameters.shape[-1]
    groups = {
        "posterior": dict(columns[:sampled]),
        "observables": dict(columns[sampled:]),
        "sample_stats": chains.statistics,
    }
    return draws.netcdf({name: draws.statistics(group) for name, group in groups.items()})
