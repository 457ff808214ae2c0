"""Find out before any work is done whether its result can be written."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from neuroopt.core.errors import NeurooptError


def check_output(out: str | os.PathLike[str], inputs: Iterable[object]) -> None:
    """Refuse a path that cannot be written, or that is one of the files among `inputs`."""
    path = Path(out)
    if path.exists() and not path.is_file():
        raise NeurooptError(f"cannot write {out}: it is a folder or a device; give a file name")
    for source in inputs:
        if isinstance(source, str | os.PathLike) and path.exists() and Path(source).exists():
            if path.samefile(source):
                raise NeurooptError(f"{out} is an input, and would be overwritten: choose another")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise NeurooptError(f"cannot write {out} in {path.parent}: {error.strerror}") from None
