"""CSV files in which users' text stays text when a spreadsheet opens them."""

import os
from typing import Any

import pandas as pd

from neuroopt.core.files import atomic_write

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the columns of `table`, without its index."""
    safe = table.rename(columns=as_text)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].map(as_text)
    with atomic_write(path) as temporary:
        # The writer quotes only the line breaks that end its rows, so those must be both kinds.
        safe.to_csv(temporary, index=False, lineterminator="\r\n")
