"""DEAP's selection operators, run on light stand-ins for the rows of the population."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from deap import tools

from neuroopt import Array, NeurooptError, seeded_globals
from neuroopt_deap.fitness import Loss, assign
from neuroopt_deap.isolation import isolated
from neuroopt_deap.operators import Operator, unwrapped

# From the population and its losses to the rows of as many parents, in random order.
Selection: TypeAlias = Callable[[Array, Array], Array]

_WHEELS = (tools.selRoulette, tools.selStochasticUniversalSampling)


class Share(NamedTuple):
    """A slice of the wheel, which DEAP reads as it would a Fitness."""

    values: tuple[int]


class Individual:
    """A row of the population. It reads as its genes, and carries what DEAP selects by."""

    __slots__ = ("fitness", "genes", "merit", "row", "share")
    genes: Array
    merit: float
    share: Share

    def __init__(self, row: int) -> None:
        self.row, self.fitness = row, Loss()

    def __len__(self) -> int:
        return len(self.genes)

    def __getitem__(self, index: Any) -> Any:
        return self.genes[index]


def tournament(n: int, size: int, rng: np.random.Generator) -> Selection:
    """DEAP's tournament, made cheaper: it compares floats, and draws come in bulk."""
    individuals = [Individual(row) for row in range(n)]
    pool = np.fromiter(individuals, object, n)

    def groups() -> Iterator[list[Individual]]:
        while True:
            yield from pool[rng.integers(n, size=(1 + 4096 // size, size))].tolist()

    aspirants = groups()
    select = isolated(tools.selTournament, rng, selRandom=lambda _, __: next(aspirants))

    def parents(population: Array, losses: Array) -> Array:
        for individual, merit in zip(individuals, (-losses).tolist(), strict=True):
            individual.merit = merit
        return np.array([winner.row for winner in select(individuals, n, size, "merit")])

    return parents


def by(operator: Operator, n: int, rng: np.random.Generator) -> Selection:
    """Select with any operator of DEAP's form, `operator(individuals, k)`."""
    individuals = [Individual(row) for row in range(n)]
    fitnesses = [individual.fitness for individual in individuals]
    shares = [Share((n - better,)) for better in range(n)]
    select, is_wheel = isolated(operator, rng), unwrapped(operator) in _WHEELS
    if is_wheel:
        # The wheels size slices by raw value, which favours the worst loss. They get ranks.
        select = partial(select, fit_attr="share")

    def parents(population: Array, losses: Array) -> Array:
        assign(fitnesses, losses)
        ranks = np.sort(losses).searchsorted(losses).tolist()
        for individual, genes, rank in zip(individuals, population, ranks, strict=True):
            individual.genes, individual.share = genes, shares[rank]
        with nullcontext() if is_wheel else seeded_globals(rng):
            rows = [parent.row for parent in select(individuals.copy(), n)]
        if len(rows) != n:
            raise NeurooptError(f"ga: selection must return {n} individuals, got {len(rows)}.")
        return rng.permutation(rows)  # some return theirs sorted, which would mate twins

    return parents
