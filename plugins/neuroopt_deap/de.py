"""Differential evolution: Storn and Price (1997), as Wdaa (2011) applies it to networks.

The paper's variant, rand/1/bin, is `de:mutation=rand/1,adaptive=false,repair=redraw`.
The default is SHADE. This file holds the loop, and de_operators.py the equations.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

import neuroopt
from neuroopt import option
from neuroopt_deap.operators import chosen_operators, on_matrices, on_pairs

if TYPE_CHECKING:
    from neuroopt_deap.de_pool import Pool


@dataclass(frozen=True)
class DifferentialEvolution:
    """Differential evolution: move each genome by scaled differences between others."""

    population_size: int = option(50, "Genomes per generation.", minimum=4)
    mutation: Literal["rand/1", "best/1", "current-to-pbest/1"] | Callable[..., Any] = option(
        "current-to-pbest/1", "How a mutant is made."
    )
    crossover: Literal["binomial"] | Callable[..., Any] = option(
        "binomial", "How a mutant and its target make a trial."
    )
    repair: Literal["midpoint", "redraw"] | Callable[..., Any] = option(
        "midpoint", "Put a stray gene halfway between its target and the bound, or draw it anew."
    )
    scale_factor: float = option(0.45, "F, or its first mean if adaptive.", above=0, maximum=2)
    crossover_rate: float = option(0.32, "CR, or its first mean if adaptive.", minimum=0, maximum=1)
    adaptive: bool = option(True, "Draw F and CR around values that succeeded lately (SHADE).")
    memory_size: int = option(100, "Generations that adaptation recalls.", minimum=1, maximum=1e6)
    best_share: float = option(
        0.1,
        "The top share of the population that current-to-pbest/1 heads for.",
        above=0,
        maximum=1,
    )
    archive_rate: float = option(
        3.0,
        "Replaced genomes that current-to-pbest/1 keeps as donors, in populations.",
        minimum=0,
        maximum=100,
    )
    toolbox: Any = option(None, "A DEAP Toolbox: its mutate, mate, repair and accept replace ours.")

    def minimize(self, objective: neuroopt.Objective, rng: np.random.Generator) -> None:
        from neuroopt_deap.de_adaptation import FixedControls, SuccessHistory
        from neuroopt_deap.de_pool import Pool
        from neuroopt_deap.fitness import Loss, assign

        n = self.population_size
        controls = (
            SuccessHistory(self.scale_factor, self.crossover_rate, self.memory_size)
            if self.adaptive
            else FixedControls(self.scale_factor, self.crossover_rate)
        )
        archive_size = round(self.archive_rate * n) if self.mutation == "current-to-pbest/1" else 0
        pool = Pool(objective.start(n), archive_size)
        toolbox = self._toolbox(pool, rng)
        of_targets, of_trials = ([Loss() for _ in range(n)] for _ in range(2))
        losses = objective(pool.population)
        while True:
            F, CR = controls.draw(n, rng)
            mutants = toolbox.mutate(pool.population, losses, F, rng)
            trials = toolbox.mate(pool.population, mutants, CR, rng)
            trials = toolbox.repair(trials, pool.population, objective.space, rng)
            trial_losses = objective(trials)
            controls.learn(F, CR, losses, trial_losses)

            pairs = assign(of_targets, losses), assign(of_trials, trial_losses)
            accepted = np.fromiter(toolbox.accept(*pairs), bool, n)
            pool.replace(accepted, trials)
            np.copyto(losses, trial_losses, where=accepted)

    def _toolbox(self, pool: "Pool", rng: np.random.Generator) -> Any:
        from deap import base

        from neuroopt_deap import de_operators as ours

        named: dict[str, Any] = {
            "rand/1": ours.rand_1,
            "best/1": ours.best_1,
            "current-to-pbest/1": partial(ours.current_to_pbest_1, p=self.best_share, pool=pool),
            "binomial": ours.binomial,
            "midpoint": ours.midpoint,
            "redraw": ours.redraw,
            # Greedy selection: the trial replaces a target that is strictly less fit.
            "greedy": partial(map, base.Fitness.__lt__),
        }
        chosen = chosen_operators(
            "de",
            self.toolbox,
            mutate=self.mutation,
            mate=self.crossover,
            repair=self.repair,
            accept="greedy",
        )
        toolbox = base.Toolbox()
        for alias, operator in chosen.items():
            if isinstance(operator, str):
                operator = named[operator]
            elif alias == "accept":
                operator = on_pairs(operator, rng)
            else:
                operator = on_matrices(operator, rng, takes=1 if alias == "mutate" else 2, gives=1)
            toolbox.register(alias, operator)
        return toolbox
