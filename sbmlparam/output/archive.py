"""A COMBINE archive: the model, a time course in SED-ML, and the files that go with them.

The XML comes from templates. Importing python-libsedml or python-libcombine would make libSBML
return their classes in place of its own, for the rest of the user's process.
"""

import io
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import libsbml

from .page import fill

_COMBINE = "http://identifiers.org/combine.specifications/"
_MEDIA = "http://purl.org/NET/mediatypes/"
_FORMATS = {
    ".xml": f"{_COMBINE}sbml",
    ".sedml": f"{_COMBINE}sed-ml",
    ".npz": f"{_MEDIA}application/zip",
    ".csv": f"{_MEDIA}text/csv",
    ".html": f"{_MEDIA}text/html",
}
# Other programs stumble over spaces and accents in the names inside an archive.
MODEL, EXPERIMENT = "model.xml", "simulation.sedml"
_CURVES = 12


def archive(files: Mapping[str, bytes], experiment: str) -> bytes:
    """`files` holds MODEL and its companions, by name."""
    files = {EXPERIMENT: experiment.encode(), **files}
    formats = {name: _FORMATS[Path(name).suffix] for name in files}
    manifest = fill("manifest.xml", formats=formats, master=EXPERIMENT, combine=_COMBINE)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, data in {"manifest.xml": manifest.encode(), **files}.items():
            packed.writestr(name, data)
    return content.getvalue()


def time_course(document: libsbml.SBMLDocument, running: Sequence[str], duration: float) -> str:
    """SED-ML that reports the rates of `running` reactions, and the species that they change."""
    model, wanted = document.getModel(), set(running)
    changed = {
        reference.getSpecies()
        for reaction in model.getListOfReactions()
        if reaction.getId() in wanted
        for reference in (*reaction.getListOfReactants(), *reaction.getListOfProducts())
    }
    free = (s for s in model.getListOfSpecies() if not s.getBoundaryCondition())
    return fill(
        EXPERIMENT,
        source=MODEL,
        namespace=document.getSBMLNamespaces().getURI(),
        duration=duration,
        species=[s.getId() for s in free if s.getId() in changed],
        reactions=list(running),
        curves=_CURVES,
    )
