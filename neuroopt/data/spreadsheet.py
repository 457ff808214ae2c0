"""Keep users' text in a CSV file from running as a formula when a spreadsheet opens it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

# Both patterns mean the same to Python and to Arrow. Some locales take full-width signs too.
_OPENS_FORMULA = re.compile("^(?:[\t\r\n]|[ \t\r\n]*[-+=@\uff0d\uff0b\uff1d\uff20])")
# Signs, then a number or words: no operator, call or cell address can hide there.
_HARMLESS = re.compile("^ *[-+/]+ ?(?:[0-9.,]+(?:[eE][-+]?[0-9]+)?%?)?[A-Za-z ]*$")


def spreadsheet_text(text: str) -> str:
    """`text` for a CSV cell, with an apostrophe in front if a spreadsheet could run it.

    Signed numbers and labels, such as "-1.5e-3", "+", "+/-" and "-ve", stay as they are.
    """
    return f"'{text}" if _OPENS_FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def spreadsheet_column(cells: pa.Array) -> pa.Array:
    """`spreadsheet_text` of each cell, at Arrow's speed. A column of numbers stays as it is."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return cells
    opens = pc.match_substring_regex(cells, _OPENS_FORMULA.pattern)
    if not pc.any(opens).as_py():
        return cells
    runs = pc.and_not(opens, pc.match_substring_regex(cells, _HARMLESS.pattern))
    return pc.if_else(runs, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def spreadsheet_csv(table: pd.DataFrame) -> bytes:
    """The columns of `table`, without its index, as a CSV file."""

    def guarded(cell: Any) -> Any:
        return spreadsheet_text(cell) if isinstance(cell, str) else cell

    safe = table.rename(columns=guarded)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].map(guarded)
    # The writer quotes only the line breaks that end its rows, so those must be both kinds.
    return str(safe.to_csv(index=False, lineterminator="\r\n")).encode(errors="replace")
