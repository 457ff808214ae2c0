"""Writing a file so that it is either complete or untouched."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` when the block succeeds.

    The temporary name ends like the final one, for libraries that pick a format by extension.
    """
    final = Path(os.path.realpath(path))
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
