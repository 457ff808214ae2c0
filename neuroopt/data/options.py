"""What a user can say about a file, where the reader's own choice is wrong or in doubt."""

from __future__ import annotations

import codecs
from collections.abc import Sequence, Sized
from dataclasses import dataclass, fields

from neuroopt.core.errors import NeurooptError

OPENML_PREFIX = "openml:"
DECIMAL_MARKS = {"point": ".", "comma": ","}
ColumnName = str | int


@dataclass(frozen=True)
class FileFormat:
    """How the cells are written. None leaves each to the reader."""

    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal is not None and self.decimal not in DECIMAL_MARKS:
            raise NeurooptError(f"decimal must be 'point' or 'comma', got {self.decimal!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise NeurooptError(f"unknown encoding {self.encoding!r}. Try cp1252.") from None

    @property
    def decimal_mark(self) -> str | None:
        return DECIMAL_MARKS.get(self.decimal or "")


@dataclass(frozen=True)
class ColumnChoices:
    """What the columns are for. Each is a name, or a position from 0."""

    target: ColumnName | None = None
    drop: Sequence[ColumnName] = ()
    keep: Sequence[ColumnName] = ()
    categorical: Sequence[ColumnName] = ()
    group: ColumnName | None = None
    task: str | None = None
    positive: object = None

    def __post_init__(self) -> None:
        for option, column in ("target", self.target), ("group", self.group):
            if isinstance(column, Sized) and not isinstance(column, str | tuple):
                raise NeurooptError(
                    f"{option} must be a column's name or position, got {type(column).__name__}. "
                    "For arrays, pass neuroopt.Dataset(X, y, groups=...) as the data."
                )


TABLE_OPTIONS = tuple(item.name for kind in (ColumnChoices, FileFormat) for item in fields(kind))
