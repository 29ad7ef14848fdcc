"""OUT.posterior.npz: plain arrays, laid out as docs/formats.md says."""

import hashlib
import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import Sparse
from ..errors import InputError
from ..network.limits import xml_text
from .posterior import LABELS, Posterior
from .problem import Earlier

VERSION = 1
# Up to this many ids, the whole covariance matrix is stored beside its factored form.
DENSE_IDS = 1200
# The arrays may take this many bytes, or _PACKING times the size of the file if that is more.
_UNPACKED, _PACKING = 500 * 10**6, 50


def fingerprint(sbml: str) -> str:
    """Ties a sidecar to its SBML. White space is ignored, since Git and editors change it."""
    return hashlib.sha256(sbml.encode().translate(None, b" \t\n\r")).hexdigest()


def pack(posterior: Posterior, sbml: str, unpruned: str = "") -> bytes:
    labels = posterior.labels
    tables = {name: table.to_dict("split") for name, table in posterior.tables.items()}
    arrays: dict[str, Any] = {
        "format_version": VERSION,
        "sbml_sha256": fingerprint(sbml),
        "ids": labels.index.to_numpy(dtype=str),
        "mean": posterior.mean,
        "log": labels.log.to_numpy(dtype=bool),
        "state": posterior.state,
        "offset": posterior.offset,
        "own": posterior.own,
        "labels": _text(labels[[*LABELS, "unit"]].to_csv(index=False)),
        "facts": _text(json.dumps(posterior.facts)),
        "tables": _text(json.dumps(tables)),
        "unpruned": _text(unpruned),
    }
    for name in ("loadings", "precision", "derivation"):
        arrays |= _sparse_arrays(name, getattr(posterior, name))
    if len(labels) <= DENSE_IDS:
        arrays["covariance"] = posterior.covariance(np.arange(len(labels)))
    if posterior.draws is not None:
        varies = np.flatnonzero((posterior.draws != posterior.state).any(axis=0))
        arrays |= {"draws": posterior.draws[:, varies], "draws_index": varies}
    if (earlier := posterior.earlier) is not None:
        arrays |= {"earlier_ids": np.array(earlier.ids), "earlier_mean": earlier.mean}
        arrays |= _sparse_arrays("earlier_precision", earlier.precision)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)
    return file.getvalue()


def unpack(path: Path, sbml: str | None) -> tuple[Posterior, str]:
    """The posterior, and the whole SBML of a pruned fit. `sbml` is the text it must belong to."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
            room = max(_UNPACKED, _PACKING * path.stat().st_size)
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > room:
                raise ValueError(f"unpacked, it is larger than the limit of {room // 10**6} MB")
            if stored["format_version"] > VERSION:
                raise InputError(f"{path}: a newer sbmlparam wrote this sidecar; upgrade")
            if sbml is not None and stored["sbml_sha256"] != fingerprint(sbml):
                raise InputError(
                    f"{path} does not belong to the SBML file beside it: one of the two comes "
                    "from another fit, or was edited. Restore the pair, or fit the SBML again."
                )
            unpruned = stored["unpruned"].tobytes()
            return _posterior(stored, room), xml_text(unpruned, str(path)) if unpruned else ""
    except FileNotFoundError as error:
        raise InputError(f"{path}: the sidecar is missing; `sbmlparam fit` writes it") from error
    except InputError:
        raise
    except Exception as error:  # zipfile, NumPy, SciPy and pandas each have their own
        raise InputError(f"{path}: this is not a readable sidecar: {error}") from error


def _posterior(stored: Any, room: int) -> Posterior:
    labels = pd.read_csv(io.BytesIO(stored["labels"].tobytes()), dtype=str, keep_default_na=False)
    posterior = Posterior(
        labels.assign(log=stored["log"]).set_axis(stored["ids"].tolist()),
        stored["state"],
        _sparse(stored, "derivation"),
        stored["offset"],
        _sparse(stored, "loadings"),
        _sparse(stored, "precision"),
        stored["own"],
        facts=json.loads(stored["facts"].tobytes()),
    )
    _check_shapes(posterior)
    tables = json.loads(stored["tables"].tobytes())
    posterior.tables = {name: pd.DataFrame(**table) for name, table in tables.items()}
    if "draws" in stored:
        draws = stored["draws"]
        if len(draws) * posterior.state.nbytes > max(room, _PACKING * draws.nbytes):
            raise ValueError("it claims more draws than it holds")
        posterior.draws = np.tile(posterior.state, (len(draws), 1))
        posterior.draws[:, stored["draws_index"]] = draws
    if "earlier_ids" in stored:
        precision = _sparse(stored, "earlier_precision")
        posterior.earlier = Earlier(
            stored["earlier_mean"], precision, stored["earlier_ids"].tolist()
        )
    return posterior


def _check_shapes(posterior: Posterior) -> None:
    """A sparse matrix may claim any width, and compiled code trusts the indices."""
    (size,), (derived,) = posterior.state.shape, posterior.offset.shape
    free = posterior.precision.shape[0]
    if (
        len(posterior.labels) != size + derived
        or posterior.derivation.shape != (derived, size)
        or posterior.loadings.shape != (size + derived, free)
        or posterior.precision.shape != (free, free)
        or not ((posterior.own >= 0) & (posterior.own < size)).all()
    ):
        raise ValueError("its arrays do not fit together")


def _text(text: str) -> Any:
    return np.frombuffer(text.encode(), dtype=np.uint8)


def _sparse_arrays(name: str, matrix: Sparse) -> dict[str, Any]:
    matrix = sparse.csr_array(matrix)
    return {
        f"{name}_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")
    }


def _sparse(stored: Any, name: str) -> Sparse:
    parts = tuple(stored[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
    matrix = sparse.csr_array(parts, shape=tuple(stored[f"{name}_shape"]))
    matrix.check_format()
    return matrix
