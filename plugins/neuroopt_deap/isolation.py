"""Keeping DEAP's operators away from the global random state."""

import random
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np


def isolated(operator: Callable[..., Any], rng: np.random.Generator, **names: Any) -> Any:
    """A copy of a DEAP operator that draws from `rng`. Any other operator comes back as it is.

    DEAP draws from its modules' global `random`, so the copy gets globals of its own, in which
    `names` replace the module's too.
    """
    if isinstance(operator, partial):
        return partial(isolated(operator.func, rng, **names), *operator.args, **operator.keywords)
    module = getattr(operator, "__globals__", {})
    if not module.get("__name__", "").startswith("deap.tools."):
        return operator
    if module.get(operator.__name__) is not operator:  # made by one of DEAP's decorators
        return operator
    scope = module | {"random": random.Random(int(rng.integers(2**63)))}
    for name, member in module.items():
        if isinstance(member, FunctionType) and member.__globals__ is module:
            scope[name] = FunctionType(member.__code__, scope, name, member.__defaults__)
    copy = scope[operator.__name__]
    scope |= names
    return copy
