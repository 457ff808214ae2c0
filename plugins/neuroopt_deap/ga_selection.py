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

    __slots__ = ("fitness", "genes", "row", "share")
    genes: Array
    share: Share

    def __init__(self, row: int) -> None:
        self.row, self.fitness = row, Loss()

    def __len__(self) -> int:
        return len(self.genes)

    def __getitem__(self, index: Any) -> Any:
        return self.genes[index]


def tournament(n: int, size: int, rng: np.random.Generator) -> Selection:
    """DEAP's tournament, made cheaper: an individual is its row number, and draws come in bulk."""

    def groups() -> Iterator[list[int]]:
        while True:
            yield from rng.integers(n, size=(1 + 4096 // size, size)).tolist()

    merits: list[float] = []
    # DEAP draws by selRandom(individuals, size), and compares by attrgetter(fit_attr).
    readers = {"merit": merits.__getitem__}
    select = isolated(tools.selTournament, rng, selRandom=next, attrgetter=readers.get)
    aspirants = groups()

    def parents(population: Array, losses: Array) -> Array:
        merits[:] = (-losses).tolist()
        return np.fromiter(select(aspirants, n, size, "merit"), np.intp, n)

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
