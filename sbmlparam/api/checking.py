"""check."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..data.table import Table, read_file
from ..data.template import template as empty_table
from ..errors import InputError
from ..findings import Findings, examine
from ..output.files import check_outputs, write_files
from ..output.tables import to_csv, to_format
from .arguments import PathName, job, open_source, paths_among, several
from .fitting import setting_changes


@job
def check(
    model: Any,
    data: Table | Sequence[Table] = (),
    output: PathName | None = None,
    *,
    template: PathName | None = None,
    replace_laws: bool = False,
    only_condition: str | Sequence[str] = (),
    fresh: bool = False,
    settings: PathName | Mapping[str, Any] | None = None,
    roles: Mapping[str, str] | None = None,
    law: str | None = None,
) -> Findings:
    """Every problem of a model and its data, returned not raised, and what a fit would assume."""
    data, findings, source, changes = several(data), Findings(), None, {}
    check_outputs(paths_among([output, template]), paths_among([model, *data, settings]))
    if template is not None and Path(template).exists():
        raise InputError(
            f"{template} exists and may be filled in; remove it or choose another name"
        )
    try:
        changes = setting_changes(settings, roles, law)
    except InputError as error:
        findings.fail(error)
    try:
        source = open_source(model)
    except InputError as error:
        findings.fail(error)
    files = [read_file(table) for table in data or (source.data if source else ())]
    examine(findings, source, files, changes, several(only_condition), fresh, replace_laws)
    written = {} if output is None else {Path(output): to_csv(findings.problems)}
    if template is not None and findings.ok and findings.network is not None:
        written[Path(template)] = to_format(empty_table(findings.network), Path(template))
    if written:
        write_files(written)
    return findings
