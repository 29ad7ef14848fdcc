"""Whatever the user gives as a model becomes a libSBML document."""

import gzip
import io
import zlib
from dataclasses import dataclass, field
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import libsbml

from ..errors import InputError

COBRA_MODELS = ("textbook", "iJO1366")
_COBRA_READERS = {
    ".json": "load_json_model",
    ".yml": "load_yaml_model",
    ".yaml": "load_yaml_model",
    ".mat": "load_matlab_model",
}


@dataclass
class Source:
    """A model as it was given. The document is ours to change."""

    document: libsbml.SBMLDocument
    name: str
    path: Path | None = None
    # Whether `path` is an SBML file of the user's, which a job may rewrite in place.
    is_sbml: bool = False
    labels: dict[str, str] = field(default_factory=dict)
    maud: dict[str, Any] | None = None
    # The data that come with a built-in model.
    data: list[Path] = field(default_factory=list)

    @property
    def origin(self) -> str:
        """How messages name the model."""
        return str(self.path or self.name)


def builtin_folder(name: str) -> Path:
    """Where a model of ours lies: inside an installed package, or beside a checkout's."""
    package = Path(__file__).parents[1]
    installed = package / "models" / name
    return installed if installed.is_dir() else package.parent / "models" / name


def stem(path: Path) -> str:
    """A model file's name without its endings."""
    return Path(path.name.removesuffix(".gz")).stem


def open_model(model: Any) -> Source:
    """Open a path, a built-in name, a cobrapy model or a libSBML document."""
    if isinstance(model, libsbml.SBMLDocument):
        document = parse_sbml(libsbml.writeSBMLToString(model), "the SBML document")
        return Source(document, document.getModel().getId() or "model")
    if hasattr(model, "metabolites"):
        return _from_cobra(model, model.id or "model")
    if not isinstance(model, str | PathLike):
        raise InputError(f"a {type(model).__name__} is not a model")
    path = Path(model)
    if not path.is_file() and not (path / "config.toml").is_file():
        return _builtin(str(model))
    if path.is_dir():
        from .maud import open_maud

        document, maud, labels = open_maud(path)
        return Source(document, path.resolve().name, path, labels=labels, maud=maud)
    if path.suffix.lower() in _COBRA_READERS:
        return _from_cobra_file(path)
    return Source(parse_sbml(read_text(path), str(path)), stem(path), path, is_sbml=True)


def read_text(path: Path) -> str:
    """The text of a plain or gzipped SBML file."""
    try:
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
        return content.decode("utf-8-sig")
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from error


def parse_sbml(text: str, origin: str) -> libsbml.SBMLDocument:
    document = libsbml.readSBMLFromString(text)
    for number in range(document.getNumErrors()):
        error = document.getError(number)
        if error.isFatal() or (error.isXML() and error.isError()):
            raise InputError(f"{origin}, line {error.getLine()}: {error.getShortMessage()}")
    if document.getModel() is None:
        raise InputError(f"{origin}: this is not an SBML model")
    if document.getLevel() < 2:
        raise InputError(f"{origin}: SBML level 1 is not supported; save it as level 2 or 3")
    return document


def _builtin(name: str) -> Source:
    if name == "threonine":
        path = builtin_folder(name) / "threonine.xml"
    elif name in COBRA_MODELS:
        # Importing cobrapy takes longer than converting `textbook` does.
        cobra = find_spec("cobra")
        assert cobra is not None and cobra.origin is not None
        path = Path(cobra.origin).parent / "data" / f"{name}.xml.gz"
    elif Path(name).is_dir():
        raise InputError(f"{name}: a Maud input folder needs a config.toml")
    else:
        names = ", ".join(("threonine", *COBRA_MODELS))
        raise InputError(f"{name}: no such file, and no built-in model ({names})")
    data = [path.with_name("data.csv")] if name == "threonine" else []
    return Source(parse_sbml(read_text(path), name), name, data=data)


def _from_cobra_file(path: Path) -> Source:
    import cobra.io

    try:
        model = getattr(cobra.io, _COBRA_READERS[path.suffix.lower()])(str(path))
    except Exception as error:  # cobrapy passes on whatever its parsers raise
        raise InputError(f"{path}: cobrapy cannot read this model: {error!r}") from error
    source = _from_cobra(model, stem(path))
    source.path = path
    return source


def _from_cobra(model: Any, name: str) -> Source:
    from cobra.io import sbml

    text = io.StringIO()
    sbml.write_sbml_model(model, text)
    labels = {
        sbml.F_REPLACE[kind](item.id): item.id
        for kind, items in (
            (sbml.F_SPECIE_REV, model.metabolites),
            (sbml.F_REACTION_REV, model.reactions),
            (sbml.F_GENE_REV, model.genes),
        )
        for item in items
    }
    return Source(parse_sbml(text.getvalue(), name), name, labels=labels)
