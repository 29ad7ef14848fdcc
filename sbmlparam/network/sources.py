"""Whatever the user gives as a model becomes a libSBML document."""

import io
import json
import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import libsbml

from ..errors import InputError, JobError
from .calls import check, remove
from .limits import COBRA_SIZE, SBML_SIZE, check_mat, check_tree, read_bytes, xml_text

COBRA_MODELS = ("textbook", "iJO1366")
SBML_ENDINGS = (".xml", ".sbml")
_COBRA_ENDINGS = (".json", ".yml", ".yaml", ".mat")
# libSBML drops an element that it does not know, and leaves unset a value that it cannot parse,
# which would then pass for one that was not given.
_DROPPED = (
    libsbml.UnrecognizedElement,
    libsbml.InvalidReactantsProductsList,
    libsbml.InvalidModifiersList,
)
_UNREADABLE = re.compile(
    r"must (be|have) .{0,60}\b(double|boolean)\b|is not part of .{0,60}<speciesReference>",
    re.DOTALL,
)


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
    # The file's size and time of change when it was read.
    stamp: tuple[int, int] | None = None

    def check_unchanged(self) -> None:
        """Before the file is rewritten: an edit made while the job ran must not be lost."""
        if self.path and self.stamp and self.path.exists() and _stamp(self.path) != self.stamp:
            raise JobError(f"{self.path} changed while the job ran; nothing was written")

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
    """A model file's name without its endings. `run.1` and `run.2` stay apart."""
    name = Path(path.name.removesuffix(".gz"))
    return name.stem if name.suffix.lower() in (*SBML_ENDINGS, *_COBRA_ENDINGS) else name.name


def open_model(model: Any) -> Source:
    """Open a path, a built-in name, a cobrapy model or a libSBML document."""
    if isinstance(model, libsbml.SBMLDocument):
        document = _from_text(libsbml.writeSBMLToString(model), "the SBML document")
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
    ending = Path(path.name.removesuffix(".gz")).suffix.lower()
    if ending in _COBRA_ENDINGS:
        return _from_cobra_file(path, ending)
    stamp = _stamp(path)
    document = parse_sbml(read_text(path), str(path))
    return Source(document, stem(path), path, is_sbml=True, stamp=stamp)


def read_text(path: Path) -> str:
    """The text of a plain or gzipped SBML file."""
    return xml_text(read_bytes(path, SBML_SIZE), str(path))


def parse_sbml(text: str, origin: str) -> libsbml.SBMLDocument:
    """`text` has passed the limits. Flaws that change no number are tolerated, as in cobrapy."""
    document = libsbml.readSBMLFromString(text)
    if document.getModel() is None:
        raise InputError(f"{origin}: this is not an SBML model")
    if document.getLevel() < 2:
        raise InputError(f"{origin}: SBML level 1 is not supported; save it as level 2 or 3")
    for error in map(document.getError, range(document.getNumErrors())):
        unreadable = (
            error.isXML()
            or error.getCategory() == libsbml.LIBSBML_CAT_MATHML_CONSISTENCY
            or error.getErrorId() in _DROPPED
            or _UNREADABLE.search(error.getMessage())
        )
        if error.isFatal() or (error.isError() and unreadable):
            detail = error.getMessage().strip().splitlines()[-1].strip()
            raise InputError(f"{origin}, line {error.getLine()}: {detail}")
    return document


def _from_text(text: str, origin: str) -> libsbml.SBMLDocument:
    return parse_sbml(xml_text(text.encode(errors="replace"), origin), origin)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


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


def _from_cobra_file(path: Path, ending: str) -> Source:
    content = read_bytes(path, COBRA_SIZE)
    try:
        source = _from_cobra(_cobra_model(content, ending, str(path)), stem(path))
    except InputError:
        raise
    except (RecursionError, MemoryError) as error:  # Python's parser of gene rules raises either
        raise InputError(f"{path}: it, or a gene rule in it, is nested too deeply") from error
    except Exception as error:  # cobrapy passes on whatever its parsers raise
        cause = f"{type(error).__name__}: {str(error)[:300]}"
        raise InputError(f"{path}: cobrapy cannot read this model: {cause}") from error
    source.path = path
    return source


def _cobra_model(content: bytes, ending: str, origin: str) -> Any:
    import cobra.io

    if ending == ".mat":
        check_mat(content, origin)
        return cobra.io.load_matlab_model(io.BytesIO(content))
    tree = json.loads(content) if ending == ".json" else cobra.io.yaml.yaml.load(content)
    check_tree(tree, origin)
    return cobra.io.model_from_dict(tree)


def _from_cobra(model: Any, name: str) -> Source:
    from cobra.io import sbml

    text = io.StringIO()
    sbml.write_sbml_model(_with_valid_compartments(model), text)
    document = _from_text(text.getvalue(), name)
    # cobrapy writes an objective even if it has no terms, which is not valid SBML.
    fbc = document.getModel().getPlugin("fbc")
    if remove(fbc.getListOfObjectives(), lambda o: not o.getNumFluxObjectives()):
        check(document, fbc.unsetActiveObjectiveId())
    labels = {
        sbml.F_REPLACE[kind](item.id): item.id
        for kind, items in (
            (sbml.F_SPECIE_REV, model.metabolites),
            (sbml.F_REACTION_REV, model.reactions),
            (sbml.F_GENE_REV, model.genes),
        )
        for item in items
    }
    return Source(document, name, labels=labels)


def _with_valid_compartments(model: Any) -> Any:
    """cobrapy allows any compartment id or name, or none, and then cannot write the model."""
    given = {metabolite.compartment for metabolite in model.metabolites}
    odd = {c for c in given if not libsbml.SyntaxChecker.isValidSBMLSId(c or "")}
    names = model.compartments
    if not odd and None not in names.values():
        return model
    model = model.copy()
    model.compartments = {name: title or "" for name, title in names.items()}
    for old in sorted(odd, key=str):
        new = "C_" + re.sub(r"\W", "_", old, flags=re.ASCII) if old else "c"
        while old and new in given:
            new += "_"
        given.add(new)
        model.compartments = {new: names.get(new) or names.get(old) or old or ""}
        for metabolite in model.metabolites:
            if metabolite.compartment == old:
                metabolite.compartment = new
    return model
