"""Open a file of any supported format as a Table. The format is told by content, not by name."""

from __future__ import annotations

import codecs
import gzip
import io
import zlib
from collections.abc import Collection
from pathlib import Path

import chardet

from neuroopt.core.errors import NeurooptError
from neuroopt.data.files.arff import is_arff, read_arff
from neuroopt.data.files.delimited import find_delimiter, read_delimited
from neuroopt.data.files.layout import find_table
from neuroopt.data.files.table import MAX_FILE_BYTES, Table, check_bytes
from neuroopt.data.files.typed import read_openml, read_parquet
from neuroopt.data.options import OPENML_PREFIX, FileFormat

# Unicode, and the Windows code pages that a table's few words tell from Western text. Offered
# Cyrillic, Greek, Central European or any other, the library takes "à risque" or "più" for them.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
_ENCODINGS += ["cp1252", "cp1254", "cp932", "gb18030", "cp949"]


def read_table(source: str, form: FileFormat, expected: Collection[str] = ()) -> Table:
    """Read a path or `openml:ID`. Names in `expected` help to recognise the header."""
    table = (
        read_openml(source) if source.startswith(OPENML_PREFIX) else _read(source, form, expected)
    )
    if not table.n_rows:
        raise NeurooptError(f"{source} has a header but no rows of data.")
    table.decimal = form.decimal_mark or table.decimal
    return table


def _read(path: str, form: FileFormat, expected: Collection[str]) -> Table:
    data, source = _read_bytes(Path(path)), Path(path).name
    if data.startswith(b"PAR1"):
        return read_parquet(source, data)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from neuroopt.data.files.workbook import read_workbook

        grid, notes = read_workbook(source, data, form.sheet)
        table = find_table(grid, form.header, expected)
    else:
        text, notes = _decode(source, data, form.encoding)
        del data
        if is_arff(text):
            table = read_arff(source, text)
        else:
            delimiter = find_delimiter(text)
            table = find_table(read_delimited(source, text, delimiter), form.header, expected)
            table.semicolons = delimiter == ";"
    table.notes[:0] = notes
    return table


def _read_bytes(path: Path) -> bytes:
    try:
        check_bytes(path.name, path.stat().st_size)
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_FILE_BYTES + 1)
            check_bytes(path.name, len(data))
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise NeurooptError(f"{path.name} is a damaged or truncated gzip file.") from None
    except OSError as error:
        raise NeurooptError(f"cannot read {path}: {error.strerror}.") from None
    return data


def _decode(source: str, data: bytes, named: str | None) -> tuple[bytes, list[str]]:
    """Return UTF-8 in which every line ends with a line feed, and a note if it was a guess."""
    encoding = named or chardet.detect(
        data, include_encodings=_ENCODINGS, max_bytes=MAX_FILE_BYTES, compat_names=False
    ).get("encoding")
    if encoding is None:
        raise NeurooptError(
            f"{source} is not text, a workbook or Parquet. If it is text, name its --encoding."
        )
    try:
        # ASCII is UTF-8 already, which saves a large file two copies.
        text = data if encoding == "ascii" and not named else data.decode(encoding).encode()
    except (UnicodeError, LookupError):
        raise NeurooptError(f"{source} is not {encoding} text. Name its --encoding.") from None
    text = text.removeprefix(codecs.BOM_UTF8)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    certain = named or encoding.startswith(("ascii", "utf"))
    note = f"Read as {encoding} text; if letters look wrong, pass --encoding, such as cp1250."
    return text if text.endswith(b"\n") else text + b"\n", [] if certain else [note]
