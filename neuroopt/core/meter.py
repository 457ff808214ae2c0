"""The host's books for one run: what was spent, the best genome, and when to stop."""

import math
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple

import numpy as np

from neuroopt.core.space import Array

# Mini-batches cost fractions of an evaluation, whose sums carry rounding error.
ROUNDING = 1e-7


class StopRun(BaseException):
    """Ends an optimizer's loop. Not an Exception, which libraries swallow or rewrap."""

    def __init__(self, reason: str, budget: "Budget | None" = None) -> None:
        super().__init__(reason)
        self.reason, self.budget = reason, budget


class Usage(NamedTuple):
    """An amount of each thing that a run can run out of."""

    evals: float
    iterations: float
    seconds: float


@dataclass(frozen=True, eq=False)
class Budget:
    """The stretch of a run between two readings of the meter. No limit is inf."""

    opens: Usage
    closes: Usage

    def progress(self, now: Usage) -> float:
        """How far the nearest limit is used up, from 0 to 1."""
        return max(map(_share_used, self.opens, now, self.closes))

    def share(self, now: Usage, fraction: float, least_evals: float) -> "Budget":
        """A budget for `fraction` of what is left, or for `least_evals` if that is more."""
        spans = zip(now, self.closes, strict=True)
        evals, iterations, seconds = (at + fraction * (end - at) for at, end in spans)
        evals = max(evals, min(now.evals + least_evals, self.closes.evals))
        return Budget(now, Usage(evals, iterations, seconds))


def _share_used(opens: float, now: float, closes: float) -> float:
    return (now - opens) / (closes - opens) if now < closes else 1.0


@dataclass
class Best:
    """The lowest finite value seen in one space, with a private copy of its genome."""

    x: Array | None = None
    fun: float = math.inf

    def offer(self, genomes: Array, values: Array) -> bool:
        """Keep the best of a batch if it is an improvement, and say whether it was."""
        index = values.argmin()
        if values[index] >= self.fun:
            return False
        self.x, self.fun = genomes[index].copy(), float(values[index])
        self.x.flags.writeable = False
        return True


class Progress(NamedTuple):
    """What a callback sees after each iteration. `fraction` is the share of the budget spent."""

    x: Array | None
    fun: float
    n_evals: int
    n_iter: int
    seconds: float
    fraction: float


Callback = Callable[[Progress], bool | None]


class Meter:
    """Counts for a whole run, shared by every objective made during it."""

    def __init__(self, limits: Usage, target: float, monitors: dict[str, Callback]) -> None:
        self.budget = Budget(Usage(0, 0, 0), limits)
        self.best = Best()
        self.spent = 0.0
        self.n_iter = self.n_values = self.n_gradients = 0
        self.in_iteration = False
        # Once set it stays, in case an optimizer swallows the first StopRun.
        self.verdict: str | None = None
        self._target, self._monitors = target, monitors
        self._started: float | None = None
        self._improvements = array("d")

    @property
    def n_evals(self) -> int:
        """Evaluations charged so far, rounded up."""
        return math.ceil(self.spent - ROUNDING)

    @property
    def seconds(self) -> float:
        """Time since the first iteration began, which leaves out an optimizer's imports."""
        return 0.0 if self._started is None else perf_counter() - self._started

    def usage(self) -> Usage:
        """The current reading."""
        return Usage(self.spent, self.n_iter, self.seconds)

    def begin_iteration(self) -> None:
        """Count an iteration now, so that one cut short counts too."""
        if self._started is None:
            self._started = perf_counter()
        self.n_iter += 1

    def end_iteration(self) -> None:
        """Show the run to each monitor, which ends it by returning True."""
        for reason, monitor in self._monitors.items():
            if monitor(self.progress()):
                self.verdict = self.verdict or reason

    def progress(self) -> Progress:
        """A snapshot for monitors."""
        now = self.usage()
        fraction = self.budget.progress(now)
        return Progress(
            self.best.x, self.best.fun, self.n_evals, self.n_iter, now.seconds, fraction
        )

    def note_improvement(self) -> None:
        """Add the new best value to the history, and compare it with the target."""
        self._improvements.extend((self.n_evals, self.n_iter, self.seconds, self.best.fun))
        if self.best.fun <= self._target:
            self.verdict = "target"

    def history(self) -> np.recarray:
        """A record per improvement."""
        fields = [("n_evals", "i8"), ("n_iter", "i8"), ("seconds", "f8"), ("fun", "f8")]
        return np.rec.fromarrays(list(np.reshape(self._improvements, (-1, 4)).T), dtype=fields)

    def stop_if_due(self, budget: Budget) -> None:
        """Raise StopRun if the run has a verdict or `budget` is used up."""
        if self.verdict:
            raise StopRun(self.verdict)
        evals, iterations, seconds = budget.closes
        if self.spent + ROUNDING >= evals:
            raise StopRun("max_evals", budget)
        if self.n_iter >= iterations and not self.in_iteration:
            raise StopRun("max_iter", budget)
        # However short the time limit, a run gets to score one batch.
        if seconds < math.inf and self.spent and self.seconds >= seconds:
            raise StopRun("max_time", budget)
