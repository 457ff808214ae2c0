"""Keeping DEAP's operators, and the user's, away from the global random state."""

import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

_GLOBAL_STATE = threading.RLock()


def isolated(operator: Callable[..., Any], rng: np.random.Generator, **names: Any) -> Any:
    """A copy of a DEAP operator that draws from `rng`. Any other operator comes back as it is.

    DEAP draws from its modules' global `random`, so the copy gets globals of its own, in which
    `names` replace the module's too.
    """
    if isinstance(operator, partial):
        return partial(isolated(operator.func, rng, **names), *operator.args, **operator.keywords)
    if not (isinstance(operator, FunctionType) and operator.__module__.startswith("deap.tools.")):
        return operator
    module = vars(sys.modules[operator.__module__])
    if operator.__globals__ is not module:  # a wrapper that took over the name
        return operator
    scope = module | {"random": random.Random(int(rng.integers(2**63)))}
    for name, member in module.items():
        if isinstance(member, FunctionType) and member.__globals__ is module:
            scope[name] = FunctionType(member.__code__, scope, name, member.__defaults__)
    copy = scope[operator.__name__]
    scope |= names
    return copy


@contextmanager
def seeded_globals(rng: np.random.Generator) -> Iterator[None]:
    """Seed `random` and `np.random` from `rng` around the user's code, then restore them."""
    seed = int(rng.integers(2**32))
    with _GLOBAL_STATE:
        python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002
