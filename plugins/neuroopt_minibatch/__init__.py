"""Mini-batches for any population optimizer, without changing it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import neuroopt
from neuroopt import Array, Objective, option


@dataclass(frozen=True)
class MiniBatch:
    """Run another optimizer in stages, each on a fresh and larger sample of the rows.

    A stage starts from the genomes that the last one ended with and so scores them anew: a genome
    that was only lucky with its rows does not survive.
    """

    optimizer: Any = option("de", "The optimizer that runs in each stage.")
    batch_size: int = option(512, "Rows in the first stage.", minimum=1)
    growth: float = option(8.0, "How many times more rows the last stage has.", minimum=1)
    stages: int = option(16, "Equal shares of the budget.", minimum=1)

    def minimize(self, objective: Objective, rng: np.random.Generator) -> None:
        optimizer = neuroopt.resolve("optimizer", self.optimizer)
        n_rows, survivors = objective.n_rows or 0, None
        sizes = np.geomspace(self.batch_size, self.batch_size * self.growth, self.stages).round()
        if n_rows > self.batch_size:
            # Only values on all rows can become the result: have one, in case the run is cut short.
            objective(objective.start(1))
        for stage, size in enumerate(sizes[sizes < n_rows].astype(int)):
            batch = objective.on_rows(rng.choice(n_rows, size, replace=False, shuffle=False))
            keeper = _Keeper(batch)
            start = survivors if survivors is not None else objective.start(_size(optimizer))
            # Half a stage is left for the end, on all rows.
            share = 1 / (self.stages - stage + 0.5)
            watched = batch.derive(batch.space, keeper, cost=size / n_rows)
            watched.delegate(optimizer, rng, share=share, start=start)
            if keeper.genomes is not None:
                survivors = keeper.genomes[keeper.values.argsort(kind="stable")]
                objective.one(survivors[0])
        objective.delegate(optimizer, rng, start=survivors)


def _size(optimizer):
    return getattr(optimizer, "population_size", 1)


class _Keeper:
    """Scores genomes, and keeps the best that each place in the population has held.

    Those are DE's parents and PSO's personal bests. The best overall would be too much alike.
    """

    def __init__(self, objective: Objective) -> None:
        self.genomes: Array | None = None
        self.values = np.empty(0)
        self._objective, self._seen = objective, 0

    def __call__(self, genomes: Array) -> Array:
        values = self._objective(genomes)
        if self.genomes is None:
            self.genomes, self.values = genomes.copy(), values.copy()
        places = (self._seen + np.arange(len(values))) % len(self.values)
        better = values < self.values[places]
        self.genomes[places[better]], self.values[places[better]] = genomes[better], values[better]
        self._seen += len(values)
        return values


@neuroopt.hookimpl
def neuroopt_optimizers() -> dict[str, type]:
    return {"minibatch": MiniBatch}
