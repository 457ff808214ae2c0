"""What a problem is, and the problem of minimising a plain function."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from neuroopt.core.errors import NeurooptError
from neuroopt.core.space import Array, Space


class Problem(Protocol):
    """A pure function over a space. It holds no counters and no held-out data.

    These members are optional:

        gradients(genomes): `(values, gradients)`; `has_gradient = False` withdraws it.
        n_rows, take(rows): The problem on some of its training rows, for mini-batches.
        cost: Evaluations charged per genome, if scoring one takes several passes over the rows.
        reads_only: True promises that `evaluate` neither changes nor keeps its argument, which
            spares a copy.
    """

    @property
    def space(self) -> Space:
        """Where genomes live."""

    def evaluate(self, genomes: Array) -> Array:
        """Map `(n, dimension)` to `(n,)`. Lower is better."""


def has_gradient(problem: Problem) -> bool:
    """Whether `problem` offers `gradients`, and has not withdrawn it."""
    return bool(getattr(problem, "has_gradient", hasattr(problem, "gradients")))


class FunctionProblem:
    """Minimise `function`, which maps `(n, dimension)` to `(n,)`, between two bounds.

    problem = FunctionProblem(lambda x: (x**2).sum(axis=1), [-5] * 10, [5] * 10)
    """

    def __init__(
        self, function: Callable[[Array], ArrayLike], lower: ArrayLike, upper: ArrayLike
    ) -> None:
        self.function = function
        self.space = Space(lower, upper)

    def evaluate(self, genomes: ArrayLike) -> Array:
        """Call the function on a population."""
        population = self.space.as_population(genomes)
        return one_value_each(self.function(population), len(population), "the function")


def one_value_each(values: ArrayLike, n: int, source: str) -> Array:
    """Return a float64 copy of `values`, which `source` gave for `n` genomes."""
    checked = np.array(values, np.float64)
    if checked.shape != (n,):
        raise NeurooptError(
            f"{source} is given a whole population and must return one value per genome, "
            f"shape ({n},), but returned shape {checked.shape}."
        )
    return checked
