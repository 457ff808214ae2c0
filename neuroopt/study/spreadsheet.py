"""CSV files in which users' text stays text when a spreadsheet opens them."""

from typing import Any

import pandas as pd

from neuroopt.data.spreadsheet import spreadsheet_text


def _as_text(cell: Any) -> Any:
    return spreadsheet_text(cell) if isinstance(cell, str) else cell


def as_csv(table: pd.DataFrame) -> bytes:
    """The columns of `table`, without its index."""
    safe = table.rename(columns=_as_text)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].map(_as_text)
    # The writer quotes only the line breaks that end its rows, so those must be both kinds.
    return str(safe.to_csv(index=False, lineterminator="\r\n")).encode(errors="replace")
