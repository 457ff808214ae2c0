"""pyswarms' backend, kept away from the user's logging and from the global random state."""

import copy
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np


@contextmanager
def _logging_left_alone() -> Iterator[None]:
    """Unless LOG_CFG names a file, pyswarms replaces the root's handlers and creates report.log."""
    before = os.environ.get("LOG_CFG")
    os.environ["LOG_CFG"] = str(Path(__file__).with_name("quiet_logging.yaml"))
    try:
        yield
    finally:
        if before is None:
            del os.environ["LOG_CFG"]
        else:
            os.environ["LOG_CFG"] = before


# It does so on import and in every constructor. Runs copy these two, so it happens only here.
# The parts of SciPy that it imports add warning filters.
with _logging_left_alone(), warnings.catch_warnings():
    from pyswarms.backend import Swarm, operators, topology

    _STAR, _RING = topology.Star(), topology.Ring(static=True)

__all__ = ["Swarm", "compute_position", "ring", "star", "velocity_rule"]

compute_position = operators.compute_position


def star() -> Callable[[Swarm], Any]:
    """`compute_gbest` for particles that all follow the swarm's best."""
    everyone = copy.copy(_STAR)
    everyone.neighbor_idx = ()  # or it builds an n-by-n table that it never reads
    # On a swarm's few losses, NumPy's wrappers take far longer than the search.
    quick = {"min": lambda losses: losses[losses.argmin()], "argmin": np.ndarray.argmin}
    return partial(_with_numpy(topology.Star.compute_gbest, **quick), everyone)


def ring(n: int, neighbours: int) -> Callable[[Swarm], Any]:
    """`compute_gbest` for a circle. Left alone, pyswarms' Ring links the nearest in space."""
    circle, reach = copy.copy(_RING), min(neighbours, n // 2)
    circle.neighbor_idx = (np.arange(n)[:, None] + np.arange(-reach, reach + 1)) % n
    return partial(circle.compute_gbest, p=2, k=2 * reach + 1)


def velocity_rule(uniform: Callable[[int, int, tuple[int, int]], Any]) -> Callable[..., Any]:
    """A copy of `compute_velocity` that calls `uniform` in place of `np.random.uniform`."""
    return _with_numpy(operators.compute_velocity, random=SimpleNamespace(uniform=uniform))


def _with_numpy(function: Any, **members: Any) -> Callable[..., Any]:
    """A copy of one of pyswarms' functions, in which `np` has these members."""
    private = function.__globals__ | {"np": SimpleNamespace(**members)}
    return FunctionType(function.__code__, private, function.__name__, function.__defaults__)
