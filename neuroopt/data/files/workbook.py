"""Read one sheet of an xlsx, xls or ods workbook as a grid of text."""

from __future__ import annotations

import io
import zipfile
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from neuroopt.core.errors import NeurooptError
from neuroopt.data.columns import category_name
from neuroopt.data.files.layout import Grid
from neuroopt.data.files.numbers import reads_either_way
from neuroopt.data.files.table import check_bytes, check_size
from neuroopt.data.names import find_column, listing


def read_workbook(source: str, data: bytes, sheet: str | None) -> tuple[Grid, list[str]]:
    """Read the named sheet, or else the visible one with most cells. Also return notes."""
    try:
        if data.startswith(b"PK"):
            members = zipfile.ZipFile(io.BytesIO(data)).infolist()
            check_bytes(source, sum(member.file_size for member in members))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = _sheet_names(source, book, sheet)
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise NeurooptError(f"{source} is not a readable workbook: {error}.") from None
    sheets = [sheet for sheet in sheets if sheet.height and sheet.width]
    if not sheets:
        raise NeurooptError(f"{source} is empty.")
    chosen = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    check_size(source, chosen.height, chosen.width)
    rivals = [s.name for s in sheets if s is not chosen and s.height > 2 and s.width > 1]
    notes = [f"Read sheet {chosen.name!r}, not {listing(rivals)}; choose with --sheet."]
    first_row = (chosen.start or (0, 0))[0] + 1
    columns = [
        pa.array([_as_text(cell) for cell in cells], pa.string())
        for cells in zip(*chosen.to_python(), strict=True)
    ]
    return Grid(source, columns, lambda row: f"row {first_row + row}"), notes if rivals else []


def _sheet_names(source: str, book: CalamineWorkbook, sheet: str | None) -> list[str]:
    if sheet is None:
        return [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    position = find_column(sheet, book.sheet_names)
    if position is None:
        raise NeurooptError(f"{source} has no sheet {sheet!r}, only {listing(book.sheet_names)}.")
    return [book.sheet_names[position]]


def _as_text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    text = category_name(cell)
    # A true number is never in doubt: one more digit keeps 1.234 from looking like thousands.
    return text + "0" if isinstance(cell, float) and reads_either_way(text) else text
