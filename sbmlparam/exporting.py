"""A saved fit in the forms that other programs read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

import libsbml

from .analysis.control import leading_control
from .errors import InputError, listing
from .output.archive import MODEL, archive, time_course
from .output.files import companion
from .output.prune import pruned
from .output.report import render
from .output.tables import to_csv
from .posterior.posterior import Posterior
from .posterior.sidecar import pack
from .progress import stage
from .result import Fit
from .steady.active import confirm

# As CSV, such a matrix is some 100 MB.
MOST_IDS = 3000


@dataclass(frozen=True)
class Restated:
    """What `fit` would have written for another condition."""

    document: libsbml.SBMLDocument
    posterior: Posterior
    running: list[str]
    # The SBML with all its reactions, if `document` lacks some.
    unpruned: str = ""

    @property
    def sbml(self) -> str:
        return libsbml.writeSBMLToString(self.document)

    def archive(self, duration: float) -> bytes:
        stage("Packing the archive")
        text = self.sbml
        companions = {
            "posterior.npz": pack(self.posterior, text, self.unpruned),
            "estimates.csv": to_csv(self.posterior.estimates),
            "report.html": render(self.posterior).encode(),
        }
        files = {companion(Path(MODEL), name).name: data for name, data in companions.items()}
        experiment = time_course(self.document, self.running, duration)
        return archive({MODEL: text.encode(), **files}, experiment)


def restate(fit: Fit, condition: str | None, prune: bool) -> Restated:
    posterior = fit.posterior
    if posterior.is_mechanism:
        if condition is not None:
            raise InputError(f"{fit.path} is the mechanism of one enzyme, and has no conditions")
        document = fit.source().document
        names = [r.getId() for r in document.getModel().getListOfReactions()]
        return Restated(document, posterior, names)
    c = fit.condition_index(condition)
    model = fit.kinetic_model(condition, only_centre=True)
    network = model.laws.network
    stage("Confirming the steady state in libRoadRunner")
    simulator, part = confirm(model.document, network).result()
    running = [network.reactions[j].id for j in part.reactions]
    facts = posterior.facts | {
        "condition": fit.conditions[c],
        "pruned": prune or posterior.facts["pruned"],
    }
    tables = posterior.tables
    if facts["condition"] != posterior.facts["condition"]:
        tables = tables | {"control": leading_control(simulator, part)}
    posterior = replace(posterior, facts=facts, tables=tables)
    if not facts["pruned"]:
        return Restated(model.document, posterior, running)
    # The file carries the data of all conditions, so it keeps the reactions of all.
    keep = fit.running(range(len(fit.conditions)))
    whole = libsbml.writeSBMLToString(model.document)
    return Restated(pruned(model.document, model.record, keep), posterior, running, whole)


def covariance_csv(
    fit: Fit, ids: Sequence[str], quantities: Sequence[str], condition: str | None
) -> bytes:
    """Of the ids or patterns, then of the quantities; by default, of all that is uncertain."""
    # Predictions for Maud's test experiments are among the estimates, but have no covariance.
    estimates = fit.posterior.estimates
    estimates = estimates[estimates.index.isin(fit.posterior.labels.index)]
    if condition is not None:
        fit.condition_index(condition)
    own = estimates[
        estimates.condition.isin(["", condition or fit.posterior.facts.get("condition")])
    ]
    keys = dict(zip(own.id, own.index)) | dict(zip(estimates.index, estimates.index))
    chosen = []
    for name in ids:
        among = estimates.index if "@" in name else own.id
        found = [name] if name in keys else [key for key in among if fnmatchcase(key, name)]
        if not found:
            raise InputError(f"{fit.path} has no {name}; the estimates table lists its ids")
        chosen += [keys[key] for key in found]
    for name in quantities:
        if not (found := list(own.index[own.quantity == name])):
            known = listing(own.quantity.unique(), 30)
            raise InputError(f"{fit.path} has no quantity {name}; it has {known}")
        chosen += found
    chosen = list(dict.fromkeys(chosen or own.index[own.sd > 0]))
    if len(chosen) > MOST_IDS:
        raise InputError(
            f"a CSV file takes the covariance of up to {MOST_IDS} ids, not {len(chosen)}; choose "
            "fewer with --id or --quantity. The sidecar holds the whole matrix."
        )
    return to_csv(fit.covariance(chosen).rename_axis("id"), index=True)
