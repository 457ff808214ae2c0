"""The GA's selections. DEAP's run on light stand-ins for the rows of the population."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from deap import tools

from neuroopt import Array, NeurooptError, seeded_globals
from neuroopt_deap.fitness import Loss, assign
from neuroopt_deap.isolation import isolated
from neuroopt_deap.operators import Operator, unwrapped

# From the population and its losses to the rows of as many parents, in random order.
Selection: TypeAlias = Callable[[Array, Array], Array]


class Individual:
    """A row of the population. It reads as its genes, and carries what DEAP selects by."""

    __slots__ = ("fitness", "genes", "row")
    genes: Array

    def __init__(self, row: int) -> None:
        self.row, self.fitness = row, Loss()

    def __len__(self) -> int:
        return len(self.genes)

    def __getitem__(self, index: Any) -> Any:
        return self.genes[index]


def tournament(n: int, size: int, rng: np.random.Generator) -> Selection:
    """DEAP's tournament, made cheaper: an individual is its row number, and draws come in bulk."""

    def groups() -> Iterator[tuple[int, ...]]:
        rows = iter(rng.integers(n, size=(1 + 4096 // size) * size).tolist())
        return zip(*[rows] * size, strict=True)

    merits: list[float] = []
    # DEAP draws by selRandom(individuals, size), and compares by attrgetter(fit_attr).
    readers = {"merit": merits.__getitem__}
    select = isolated(tools.selTournament, rng, selRandom=next, attrgetter=readers.get)
    aspirants = chain.from_iterable(iter(groups, None))

    def parents(population: Array, losses: Array) -> Array:
        merits[:] = (-losses).tolist()
        return np.fromiter(select(aspirants, n, size, "merit"), np.intp, n)

    return parents


def wheel(n: int, rng: np.random.Generator, evenly_spaced: bool) -> Selection:
    """Roulette on ranks or, with evenly spaced pointers, stochastic universal sampling."""

    def parents(population: Array, losses: Array) -> Array:
        order = losses.argsort(kind="stable")
        edges = np.cumsum(n - losses[order].searchsorted(losses[order]))  # ties share a rank
        pointers = (rng.permutation(n) + rng.random()) / n if evenly_spaced else rng.random(n)
        return order[edges[:-1].searchsorted(pointers * edges[-1], side="right")]

    return parents


def by(operator: Operator, n: int, rng: np.random.Generator) -> Selection:
    """Select with any operator of DEAP's form, `operator(individuals, k)`."""
    # DEAP's wheels favour the worst when minimising, and take time in the square of the population.
    if (plain := unwrapped(operator)) in (tools.selRoulette, tools.selStochasticUniversalSampling):
        return wheel(n, rng, evenly_spaced=plain is not tools.selRoulette)
    individuals = [Individual(row) for row in range(n)]
    fitnesses = [individual.fitness for individual in individuals]
    select = isolated(operator, rng)

    def parents(population: Array, losses: Array) -> Array:
        assign(fitnesses, losses)
        for individual, genes in zip(individuals, population, strict=True):
            individual.genes = genes
        with seeded_globals(rng):
            rows = [parent.row for parent in select(individuals.copy(), n)]
        if len(rows) != n:
            raise NeurooptError(f"ga: selection must return {n} individuals, got {len(rows)}.")
        return rng.permutation(rows)  # some return theirs sorted, which would mate twins

    return parents
