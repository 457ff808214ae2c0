"""Typed views of raw addresses, and atomic operations, for compiled code."""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from neuroopt_numba.vectors import floats, instruction

ALIGNMENT = 64  # bytes
_WORD = ir.IntType(64)


def _view(numba_type: Any) -> Any:
    def emit(builder: Any, address: Any) -> Any:
        return builder.inttoptr(address, cpu_target.target_context.get_value_type(numba_type))

    return instruction(numba_type, emit, types.int64)


def record_view(fields: Sequence[str]) -> Any:
    """A function that reads an address as a record of these 64-bit whole numbers."""
    return _view(numba.from_dtype(np.dtype([(name, np.int64) for name in fields])))


def _word(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, _WORD.as_pointer())


def _swap_if(builder: Any, address: Any, expected: Any, new: Any) -> Any:
    outcome = builder.cmpxchg(_word(builder, address), expected, new, "seq_cst")
    return builder.extract_value(outcome, 1)


def _address_of(_: Any, array: Any) -> Any:
    """Where an array's data begins."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, values[0]).data, _WORD)

    return types.int64(array), lower


address_of: Any = intrinsic(_address_of)
aligned = instruction(
    types.int64,
    lambda b, at: b.and_(b.add(at, _WORD(ALIGNMENT - 1)), _WORD(-ALIGNMENT)),
    types.int64,
)

floats_at = _view(floats)
doubles_at = _view(types.CPointer(types.float64))
words_at = _view(types.CPointer(types.int64))

atomic_read = instruction(
    types.int64, lambda b, address: b.load_atomic(_word(b, address), "acquire", 8), types.int64
)
# Adds one, and returns the count before.
atomic_count = instruction(
    types.int64, lambda b, at: b.atomic_rmw("add", _word(b, at), _WORD(1), "seq_cst"), types.int64
)
# swap_if(address, expected, new) tells whether it found `expected` and so wrote `new`.
swap_if = instruction(types.boolean, _swap_if, types.int64, types.int64, types.int64)
