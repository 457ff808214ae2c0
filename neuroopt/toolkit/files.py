"""Writing a file so that it is either complete or untouched."""

import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from neuroopt.core.errors import NeurooptError


def check_output(out: str | os.PathLike[str], inputs: Iterable[object] = ()) -> None:
    """Before any work, refuse a path that cannot be written or is one of the `inputs`."""
    path = _regular_file(out)
    for source in inputs:
        if isinstance(source, str | os.PathLike) and path.exists() and Path(source).exists():
            if path.samefile(source):
                raise NeurooptError(f"{out} is an input, and would be overwritten: choose another.")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise NeurooptError(f"cannot write {out} in {path.parent}: {error.strerror}.") from None


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` when the block succeeds.

    The temporary name ends like the final one, for libraries that pick a format by extension.
    """
    final = _regular_file(path)
    temporary = final.with_name(f".{uuid.uuid4().hex[:8]}-{final.name}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(final)
    except OSError as error:
        if error.filename in (None, str(temporary)):
            error.filename, error.filename2 = os.fspath(path), None
        raise
    finally:
        if temporary.exists():
            temporary.unlink()


def _regular_file(path: str | os.PathLike[str]) -> Path:
    if Path(path).exists() and not Path(path).is_file():
        raise NeurooptError(f"cannot write {path}: it is a folder or a device; give a file name.")
    return Path(os.path.realpath(path))
