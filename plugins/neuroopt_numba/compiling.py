"""How the kernels are compiled, and kept from one process to the next."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, event

# No fastmath: it would let LLVM assume that no genome ever diverges.
_njit: Any = numba.njit  # its annotations lack these options
_jit = partial(_njit, error_model="numpy", boundscheck=False, no_cfunc_wrapper=True, _nrt=False)

native = _jit(no_cpython_wrapper=True)
inlined = _jit(no_cpython_wrapper=True, forceinline=True)


class _Cache(caching.FunctionCache):
    """Numba's cache, quicker to load from, and no obstacle when it cannot be used."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Skip setting up the compiler, which takes 0.3 s. The kernels need none of its parts."""
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _Notice(event.Listener):
    """Explains the wait, once, when the cache turns out to be empty."""

    shown = False

    def on_start(self, _: event.Event) -> None:
        if not self.shown:
            self.shown = True
            print("neuroopt: compiling the evaluator, once for this processor...", file=sys.stderr)

    def on_end(self, _: event.Event) -> None:
        pass


_NOTICE = _Notice()
# Numba watches only the file that defines a cached function, not those of the functions it calls.
_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_VERSION = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]


def entry_point(*argument_types: Any) -> Callable[[Any], Any]:
    """Compile a function for Python to call without the GIL, or load it from Numba's cache."""

    def build(function: Any) -> Any:
        function.__qualname__ += f"_{_VERSION}"  # this names its cache files
        compiled = _jit(nogil=True)(function)
        with suppress(RuntimeError):  # no folder can be written, not even the user's cache
            compiled._cache = _Cache(function)
        with event.install_listener("numba:compile", _NOTICE):
            compiled.compile(argument_types)
        compiled.disable_compile()
        return compiled

    return build
