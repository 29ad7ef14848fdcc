"""The limits on a model file, checked before any parser that they would overwhelm sees it."""

import gzip
import io
import struct
import zlib
from pathlib import Path
from typing import Any
from xml.parsers import expat

from ..errors import InputError

# Megabytes, on disk and unpacked. Recon3D has 29 as SBML, three times that with rate laws, and 8
# as JSON; cobrapy's own formats need far more memory for each byte.
SBML_SIZE, COBRA_SIZE = 500, 100
NESTING = 200
ELEMENTS = 20_000_000
# libSBML turns a long sum into a tree as deep as the sum is long.
FORMULA_ELEMENTS = 10_000
_MAT_ARRAY, _MAT_PACKED, _MAT_HEADER = 14, 15, 128


def read_bytes(path: Path, megabytes: int) -> bytes:
    """The content of a plain or gzipped file."""
    limit = megabytes * 10**6
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path}: the file is larger than the limit of {megabytes} MB")
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    if len(content) > limit:
        raise InputError(f"{path}: unpacked, it is larger than the limit of {megabytes} MB")
    return content


def xml_text(content: bytes, origin: str) -> str:
    """Well-formed XML within the limits, decoded by the XML parser and declared as UTF-8."""
    text, guard, decoder = io.StringIO(), _guard(origin), expat.ParserCreate()
    text.write('<?xml version="1.0" encoding="UTF-8"?>')
    decoder.XmlDeclHandler = lambda *declaration: None
    decoder.DefaultHandler = text.write
    try:
        for parser in (guard, decoder):
            parser.Parse(content, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise InputError(f"{origin}, line {error.lineno}: not readable as XML: {cause}") from error
    except (LookupError, ValueError) as error:
        raise InputError(f"{origin}: {error}; save the file as UTF-8") from error
    return text.getvalue()


def _guard(origin: str) -> expat.XMLParserType:
    parser = expat.ParserCreate()
    parser.ordered_attributes = True
    depth = count = formula_depth = 0
    most = ELEMENTS

    def refuse(cause: str) -> None:
        raise InputError(f"{origin}, line {parser.CurrentLineNumber}: {cause}")

    def start(name: str, _: object) -> None:
        nonlocal depth, count, formula_depth, most
        depth, count = depth + 1, count + 1
        if depth > NESTING:
            refuse(f"elements are nested deeper than the limit of {NESTING}")
        if count > most:
            whole, limit = ("a formula", FORMULA_ELEMENTS) if formula_depth else ("it", ELEMENTS)
            refuse(f"{whole} has more elements than the limit of {limit:,}")
        if not formula_depth and name.endswith("math"):
            formula_depth, most = depth, min(count + FORMULA_ELEMENTS, ELEMENTS)

    def end(_: str) -> None:
        nonlocal depth, formula_depth, most
        if depth == formula_depth:
            formula_depth, most = 0, ELEMENTS
        depth -= 1

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.StartDoctypeDeclHandler = lambda *_: refuse(
        "a DOCTYPE has no place in SBML, and its entities are never resolved; remove it"
    )
    return parser


def check_tree(tree: Any, origin: str) -> None:
    """Parsed JSON or YAML, in which an alias counts each time that it is used."""
    sizes: dict[int, int] = {}

    def size(node: Any, depth: int) -> int:
        if not isinstance(node, dict | list | tuple):
            return len(node) + 1 if isinstance(node, str) else 1
        if depth > NESTING:
            raise InputError(f"{origin}: it is nested deeper than the limit of {NESTING}")
        if id(node) not in sizes:
            parts = (*node, *node.values()) if isinstance(node, dict) else node
            sizes[id(node)] = 1 + sum(size(part, depth + 1) for part in parts)
        return sizes[id(node)]

    if size(tree, 1) > COBRA_SIZE * 10**6:
        raise InputError(f"{origin}: unpacked, it is larger than the limit of {COBRA_SIZE} MB")


def check_mat(content: bytes, origin: str) -> None:
    """A MAT file compresses each variable, and SciPy follows its nested arrays by recursion."""
    order = "<" if content[_MAT_HEADER - 2 : _MAT_HEADER] == b"IM" else ">"
    room = COBRA_SIZE * 10**6
    pending = [(memoryview(content)[_MAT_HEADER:], 0)]
    while pending:
        data, depth = pending.pop()
        if depth > NESTING:
            raise InputError(f"{origin}: it is nested deeper than the limit of {NESTING}")
        at = 0
        while at + 8 <= len(data):
            kind, length = struct.unpack_from(f"{order}II", data, at)
            # An element of up to four bytes keeps its length inside its kind.
            length = 0 if kind >> 16 else length
            body = data[at + 8 : at + 8 + length]
            at += 8 + length + (0 if kind == _MAT_PACKED else -length % 8)
            if kind == _MAT_PACKED:
                body = memoryview(zlib.decompressobj().decompress(body, room + 1))
                if (room := room - len(body)) < 0:
                    raise InputError(
                        f"{origin}: unpacked, it is larger than the limit of {COBRA_SIZE} MB"
                    )
            if kind in (_MAT_ARRAY, _MAT_PACKED):
                pending.append((body, depth + 1))
