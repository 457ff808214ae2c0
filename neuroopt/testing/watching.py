"""Standing between an optimizer and its objective, to see what a result cannot show."""

import random
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuroopt.core.meter import StopRun
from neuroopt.core.objective import Objective, Optimizer
from neuroopt.core.space import Array
from neuroopt.testing.suite import Fault

# The objective raises this often, with nothing scored between, only for an endless loop.
_MOST_REFUSALS = 200


class _Evicted(BaseException):
    """Breaks out of an optimizer's loop."""


class Watched:
    """Runs an optimizer. It fails one that cannot be stopped, and notes where it draws from."""

    def __init__(self, optimizer: Optimizer) -> None:
        self._optimizer = optimizer
        self.ignored_rng_for_its_own = False

    def minimize(self, objective: Objective, rng: np.random.Generator) -> None:
        state, tracer, guard = repr(rng.bit_generator.state), sys.gettrace(), _Guard()
        try:
            self._optimizer.minimize(_Guarded(**vars(objective), guard=guard), rng)
        except StopRun as stop:
            unused = repr(rng.bit_generator.state) == state
            self.ignored_rng_for_its_own = unused and _holds_another_generator(stop, rng)
            raise
        finally:
            if guard.fault:
                sys.settrace(tracer)
                raise Fault(guard.fault) from None


def watched(optimizer: Optimizer) -> Watched:
    """Under the optimizer's own class name, which the host's errors quote."""
    return type(type(optimizer).__name__, (Watched,), {})(optimizer)


class _Guard:
    """Ends an optimizer that catches whatever the objective raises, and calls it again."""

    def __init__(self) -> None:
        self.fault = ""
        self._n_refusals, self._spent = 0, 0.0
        self._lines_tried: set[tuple[object, int]] = set()

    def refused(self, error: BaseException, spent: float) -> None:
        self._n_refusals = 1 + (self._n_refusals if spent == self._spent else 0)
        self._spent = spent
        if self._n_refusals < _MOST_REFUSALS:
            return
        self.fault = self.fault or (
            "It calls the objective again and again once its budget is spent, so it would never "
            "return. Look for a bare `except:` or `except BaseException` around the call."
            if isinstance(error, StopRun)
            else f"It catches this error and tries again without end: {error}"
        )
        # Only a trace function can raise outside the optimizer's `try`. Python drops it when it
        # does, so each refusal sets it again, until it strikes a line that no `try` covers.
        sys.settrace(lambda *_: None)
        for frame, _ in traceback.walk_stack(None):
            if frame.f_code is Watched.minimize.__code__:
                break
            if frame.f_globals["__name__"] not in (__name__, "contextlib"):
                frame.f_trace = self._evict

    def _evict(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "line" and (line := (frame.f_code, frame.f_lineno)) not in self._lines_tried:
            self._lines_tried.add(line)
            raise _Evicted
        return self._evict


@dataclass(eq=False, repr=False)
class _Guarded(Objective):
    guard: _Guard = field(kw_only=True)

    def __call__(self, genomes: ArrayLike) -> Array:
        with self._reporting():
            return super().__call__(genomes)

    def gradients(self, genomes: ArrayLike) -> tuple[Array, Array]:
        with self._reporting():
            return super().gradients(genomes)

    @contextmanager
    def iteration(self) -> Iterator[None]:
        with self._reporting(), super().iteration():
            yield

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (StopRun, Exception) as error:
            self.guard.refused(error, self._meter.spent)
            raise


def _holds_another_generator(stop: StopRun, rng: np.random.Generator) -> bool:
    """Whether a local variable did when the run ended."""
    frames = [frame for frame, _ in traceback.walk_tb(stop.__traceback__)]
    held = [value for frame in frames for value in frame.f_locals.values()]
    kinds = (np.random.Generator, np.random.RandomState, random.Random)
    return any(isinstance(value, kinds) and value is not rng for value in held)
