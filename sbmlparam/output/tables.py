"""Tables as CSV that a spreadsheet opens safely."""

import pandas as pd


def to_csv(table: pd.DataFrame, index: bool = False) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = table.reset_index() if index else table.copy()
    table.columns = _inert(table.columns.to_series().astype(str))
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = _inert(table[column].astype(str))
    return table.to_csv(index=False, float_format="%.12g", lineterminator="\n").encode()


def _inert(text: pd.Series) -> pd.Series:
    return text.mask(text.str.match(r"\s*[=+\-@]|[\t\r]"), "'" + text)
