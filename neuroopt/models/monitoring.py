"""Watching one training run: the progress bar, the validation curve, and Ctrl-C."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from neuroopt.core.errors import plain_interrupts
from neuroopt.core.meter import Callback, Progress
from neuroopt.core.objective import Objective, Optimizer
from neuroopt.core.problem import Problem
from neuroopt.core.space import Array


@dataclass
class Search:
    """An optimizer for which Ctrl-C is an early return, so that the run still has a result."""

    optimizer: Optimizer
    interrupted: bool = False

    def minimize(self, objective: Objective, rng: np.random.Generator) -> None:
        """Let Ctrl-C through if there is nothing to keep yet."""
        try:
            with plain_interrupts():
                objective.delegate(self.optimizer, rng)
        except KeyboardInterrupt:
            if objective.best[0] is None:
                raise
            self.interrupted = True


class RecordedValidation:
    """A validation problem that notes each value, and how far the run had come by then."""

    def __init__(self, problem: Problem) -> None:
        self.space = problem.space
        self.n_evals = 0
        self.points: list[tuple[int, float]] = []
        self._problem = problem

    def evaluate(self, genomes: Array) -> Array:
        """Score the run's newest best genome."""
        values = self._problem.evaluate(genomes)
        self.points.append((self.n_evals, float(values[0])))
        return values


@contextmanager
def watching(validation: RecordedValidation | None, verbose: bool) -> Iterator[Callback | None]:
    """The run's callback, or None where nobody watches."""
    with _progress_bar(verbose) as show:

        def watch(progress: Progress) -> None:
            if validation:
                validation.n_evals = progress.n_evals
            if show:
                show(progress)

        yield watch if validation or show else None


@contextmanager
def _progress_bar(wanted: bool) -> Iterator[Callback | None]:
    if not wanted:
        yield None
        return
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("Training", total=1)
        shown_at = -1.0

        def show(now: Progress) -> None:
            nonlocal shown_at
            if now.seconds - shown_at >= 0.1 or now.fraction > 0.99:
                shown_at = now.seconds
                bar.update(task, completed=now.fraction, description=f"Loss {now.fun:.4f}")

        yield show
        bar.update(task, completed=1)
