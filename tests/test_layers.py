"""Imports point one way, and only at libraries that are declared."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.support import ROOT

PACKAGE = ROOT / "sbmlparam"
# Each may import those before it; docs/contributing.md says what they do.
LAYERS = [
    *("errors", "arrays", "progress", "caches", "settings", "parallel"),
    *("network", "data", "kinetics", "thermo", "steady", "posterior"),
    *("mechanism", "analysis", "output"),
    *("inputs", "result", "pipeline", "findings", "forecast", "sampling", "exporting"),
    *("api", "__init__", "cli", "__main__"),
]


def imports():
    """Each file with each dotted name that it imports, inside functions too."""
    for file in PACKAGE.rglob("*.py"):
        path = file.relative_to(ROOT)
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = path.parts[: -node.level] if node.level else ()
                module = [*base, *(node.module.split(".") if node.module else ())]
                yield from ((path, [*module, alias.name]) for alias in node.names)


def layer(parts):
    name = parts[1].removesuffix(".py") if len(parts) > 1 else "__init__"
    return LAYERS.index(name)


def test_every_module_has_its_layer_and_is_in_the_contributors_table():
    found = {file.relative_to(PACKAGE).parts[0] for file in PACKAGE.rglob("*.py")}
    assert {name.removesuffix(".py") for name in found} == set(LAYERS)
    page = (ROOT / "docs" / "contributing.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", page, re.M)
    assert rows == [name for name in LAYERS if not name.startswith("__")]


def test_imports_point_one_way():
    backwards = [
        f"{path} imports {'.'.join(name)}"
        for path, name in imports()
        if name[0] == "sbmlparam" and layer(name) > layer(path.parts)
    ]
    assert not backwards


def canonical(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_the_dependencies_are_the_libraries_that_are_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["cluster"]
    declared = set(map(canonical, wanted))
    owners = packages_distributions()
    modules = {name[0] for _, name in imports()} - sys.stdlib_module_names - {"sbmlparam"}
    providers = {module: set(map(canonical, owners[module])) for module in modules}
    assert not [module for module, names in providers.items() if not names & declared]
    # xarray loads these two to write the draws.
    assert declared.difference(*providers.values()) == {"h5netcdf", "h5py"}
