"""Loading `path/to/file.py:Class`, for trying a plugin without packaging it."""

import hashlib
import sys
import types
from pathlib import Path
from typing import Any

from neuroopt.core.errors import NeurooptError, suggest

MODULE_PREFIX = "_neuroopt_script_"


def load_from_script(reference: str) -> Any:
    """Run the file once per content. Its module is named by that content's hash."""
    file, _, name = reference.rpartition(":")
    path, name = Path(file).expanduser(), name.strip()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise NeurooptError(f"cannot read {file}: {error.strerror}.") from None
    module_name = MODULE_PREFIX + hashlib.sha256(source).hexdigest()[:16]
    if module_name not in sys.modules:
        # Dataclasses look their module up while they are being defined.
        module = sys.modules[module_name] = types.ModuleType(module_name)
        module.__file__ = str(path.resolve())
        try:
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
