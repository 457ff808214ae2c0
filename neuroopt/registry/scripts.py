"""Loading `path/to/file.py:Class`, for trying a plugin without packaging it."""

import hashlib
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from neuroopt.core.errors import NeurooptError, suggest

MODULE_PREFIX = "_neuroopt_script_"


def load_from_script(reference: str) -> Any:
    """Run the file once per content and place. Its module is named by that content's hash."""
    file, _, name = reference.rpartition(":")
    path, name = Path(file).expanduser(), name.strip()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise NeurooptError(f"cannot read {file}: {error.strerror}.") from None
    module_name = MODULE_PREFIX + hashlib.sha256(source).hexdigest()[:16]
    path = path.resolve()
    if getattr(sys.modules.get(module_name), "__file__", None) != str(path):
        # Dataclasses look their module up while they are being defined.
        module = sys.modules[module_name] = types.ModuleType(module_name)
        module.__file__ = str(path)
        try:
            with _importing_from(path.parent):
                exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))
        except Exception as error:
            del sys.modules[module_name]
            raise NeurooptError(
                f"{file} failed to load: {type(error).__name__}: {error}"
            ) from error
    defined = vars(sys.modules[module_name])
    if name not in defined:
        own = [k for k, v in defined.items() if getattr(v, "__module__", None) == module_name]
        raise NeurooptError(f"{file} defines no {name!r}. {suggest(name, own)}")
    return defined[name]


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let a script import the files beside it. Another folder's script gets its own, not these."""
    if any(Path(place).resolve() == folder for place in sys.path):
        yield
        return
    before = set(sys.modules)
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        for name in sys.modules.keys() - before:
            own, file = folder / name.partition(".")[0], getattr(sys.modules[name], "__file__", "")
            if file and (Path(file).is_relative_to(own) or file == f"{own}.py"):
                del sys.modules[name]
