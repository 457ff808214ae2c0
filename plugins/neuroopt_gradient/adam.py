"""Adam (Kingma and Ba, 2015, algorithm 1), with mini-batches on large tables."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from neuroopt import Array, Objective, option
from neuroopt_gradient.slopes import finite_gradients

_EPSILON = 1e-8
# A mini-batch is at most half the rows, so its gradient costs at most 1.5 evaluations.
_STEP_AND_FINAL_SCORE = 3


@dataclass(frozen=True)
class Adam:
    """Gradient descent with a step size for each gene. An iteration is a pass over the rows."""

    needs_gradient: ClassVar[bool] = True

    learning_rate: float = option(0.01, "About how far a gene moves per step.", above=0)
    beta1: float = option(0.9, "Memory of the mean gradient.", minimum=0, maximum=0.9999)
    beta2: float = option(0.999, "Memory of the squared gradient.", minimum=0, maximum=0.999999)
    anneal: bool = option(True, "Lower the rate to 0 in a straight line over the budget.")
    batch_size: int | None = option(256, "The fewest rows per step; none for all.", minimum=1)

    def minimize(self, objective: Objective, rng: np.random.Generator) -> None:
        walker = _Walker(objective.start(1), self.beta1, self.beta2)
        n_rows = objective.n_rows or 0
        n_batches = n_rows // self.batch_size if self.batch_size else 1
        if n_batches > 1:
            while objective.remaining >= _STEP_AND_FINAL_SCORE:
                self._pass(objective, walker, np.array_split(rng.permutation(n_rows), n_batches))
        while True:
            walker.step(objective, self._rate(objective))

    def _rate(self, objective: Objective) -> float:
        return self.learning_rate * (1 - objective.progress if self.anneal else 1)

    def _pass(self, objective: Objective, walker: "_Walker", batches: list[Array]) -> None:
        # A time limit could strike before the score, so a pass takes at most half of what is left.
        rate, halfway = self._rate(objective), (1 + objective.progress) / 2
        may_end_early = objective.remaining_iterations == np.inf
        with objective.iteration():
            # Only values on all rows can be the result: one at the start, one after every pass.
            if not walker.steps:
                objective(walker.genome)
            for rows in batches:
                walker.step(objective.on_rows(rows), rate)
                if objective.remaining < _STEP_AND_FINAL_SCORE:
                    break
                if may_end_early and objective.progress > halfway:
                    break
            objective(walker.genome)


class _Walker:
    """One genome `(1, dimension)` with the running moments of its gradient."""

    def __init__(self, genome: Array, beta1: float, beta2: float) -> None:
        self.genome, self._beta1, self._beta2, self.steps = genome, beta1, beta2, 0
        self._mean, self._square = np.zeros_like(genome), np.zeros_like(genome)

    def step(self, rows: Objective, rate: float) -> None:
        """Follow the gradient on `rows`: the whole objective, or a mini-batch of it."""
        gradient = finite_gradients(rows, self.genome)[1]
        self.steps += 1
        self._mean += (1 - self._beta1) * (gradient - self._mean)
        self._square += (1 - self._beta2) * (gradient * gradient - self._square)
        deviation = np.sqrt(self._square / (1 - self._beta2**self.steps)) + _EPSILON
        self.genome -= rate / (1 - self._beta1**self.steps) * self._mean / deviation
        rows.space.clip(self.genome, out=self.genome)
