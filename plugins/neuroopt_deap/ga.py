"""A generational genetic algorithm, with the operators that Raja and Rajagopalan (2013) list."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

import neuroopt
from neuroopt import Array, option
from neuroopt_deap.chromosomes import BitStrings, RealGenes
from neuroopt_deap.operators import chosen_operators, on_matrices

Crossover = Literal["one_point", "two_point", "uniform", "blend", "cycle"]


@dataclass(frozen=True)
class GeneticAlgorithm:
    """Genetic algorithm: select parents, cross them, and mutate their children."""

    population_size: int = option(50, "Children per generation.", minimum=2)
    selection: Literal["tournament", "roulette", "sus"] | Callable[..., Any] = option(
        "tournament", "How parents are picked; sus is stochastic universal sampling."
    )
    tournament_size: int = option(6, "Rivals for each parent's place.", minimum=1, maximum=10_000)
    crossover: Crossover | Callable[..., Any] = option("uniform", "How two parents are mixed.")
    crossover_rate: float = option(1.0, "The chance that a pair is crossed.", minimum=0, maximum=1)
    blend_alpha: float = option(
        0.5, "How far blend reaches past the parents, in their distance.", minimum=0, maximum=10
    )
    mutation: Callable[..., Any] | None = option(
        None, "An operator in place of Gaussian steps, or of flips for bit strings."
    )
    mutation_rate: float | None = option(
        None, "The chance that a gene or bit mutates; by default set by their number.",
        minimum=0, maximum=1,
    )  # fmt: skip
    mutation_scale: float = option(
        0.5, "The first Gaussian step, in start spreads.", minimum=0, maximum=1e6
    )
    mutation_decay: float = option(
        0.7, "Steps shrink as the budget left to this power; 0 keeps them constant.", minimum=0
    )
    adaptive: bool = option(True, "Shorten the steps while few generations improve.")
    elites: int = option(2, "The best parents, which compete with the children.", minimum=0)
    encoding: Literal["real", "bits"] = option("real", "Genes as numbers, or as bit strings.")
    bits: Literal[8, 16, 32] = option(16, "Bits per gene in a bit string.")
    toolbox: Any = option(None, "A DEAP Toolbox: its select, mate and mutate replace ours.")

    def __post_init__(self) -> None:
        if self.elites > self.population_size:
            raise neuroopt.NeurooptError(
                f"ga: elites must be at most population_size, {self.population_size}, "
                f"got {self.elites}."
            )
        if self.encoding == "bits" and self.crossover == "blend":
            raise neuroopt.NeurooptError("ga: blend crossover needs encoding=real.")

    def minimize(self, objective: neuroopt.Objective, rng: np.random.Generator) -> None:
        space, n = objective.space, self.population_size
        start = objective.start(n)
        encoding = BitStrings(space, self.bits) if self.encoding == "bits" else RealGenes(space)
        toolbox = self._toolbox(encoding, rng)
        step = neuroopt.StepSize(self.mutation_scale, self.mutation_decay, adaptive=self.adaptive)
        population, losses = encoding.encode(start), objective(start)
        scale = step.after(losses, objective.progress)
        while True:
            children = population.take(toolbox.select(population, losses), axis=0)
            # Parents come in random order, so the first pairs are as good as a random choice.
            if pairs := rng.binomial(n // 2, self.crossover_rate):
                first, second = children[:pairs], children[-pairs:]
                first[:], second[:] = toolbox.mate(first, second, rng)
            children = toolbox.mutate(children, scale * space.spread, rng)
            child_losses = objective(encoding.decode(children))
            scale = step.after(child_losses, objective.progress)
            self._keep_elites(population, losses, children, child_losses)
            population, losses = children, child_losses

    def _keep_elites(
        self, parents: Array, losses: Array, children: Array, child_losses: Array
    ) -> None:
        """The best parents replace the worst children, where they are better."""
        best, worst = losses.argsort()[: self.elites], child_losses.argsort()[::-1][: self.elites]
        for parent, child in zip(best.tolist(), worst.tolist(), strict=True):
            if losses[parent] < child_losses[child]:
                children[child], child_losses[child] = parents[parent], losses[parent]

    def _toolbox(self, encoding: RealGenes | BitStrings, rng: np.random.Generator) -> Any:
        from deap import base, tools

        from neuroopt_deap import ga_operators as ours
        from neuroopt_deap import ga_selection

        select, mate, mutate = chosen_operators(
            "ga", self.toolbox, select=self.selection, mate=self.crossover, mutate=self.mutation
        ).values()
        n = self.population_size

        if select == "tournament":
            select = ga_selection.tournament(n, self.tournament_size, rng)
        elif select in ("roulette", "sus"):
            select = ga_selection.wheel(n, rng, evenly_spaced=select == "sus")
        else:
            select = ga_selection.by(select, n, rng)

        crossovers: dict[str, Any] = {
            "one_point": ours.by_slices(tools.cxOnePoint, rng),
            "two_point": ours.by_slices(tools.cxTwoPoint, rng),
            "uniform": ours.uniform,
            "blend": partial(ours.blend, alpha=self.blend_alpha),
            "cycle": partial(ours.cycle, decode=encoding.decode),
        }
        is_named = isinstance(mate, str)
        mate = crossovers[mate] if is_named else on_matrices(mate, rng, takes=2, gives=2)

        if mutate is None:
            rate = encoding.mutation_rate if self.mutation_rate is None else self.mutation_rate
            change = ours.flip_bits if self.encoding == "bits" else ours.gaussian
            mutate = partial(change, rate=rate)
        else:
            mutate = on_matrices(mutate, rng, takes=1, gives=1)

        toolbox = base.Toolbox()
        toolbox.register("select", select)
        toolbox.register("mate", mate)
        toolbox.register("mutate", mutate)
        return toolbox
