"""Ant colony optimization for continuous domains: Socha and Dorigo's ACO_R (2008)."""

from dataclasses import dataclass

import numpy as np

import neuroopt
from neuroopt import option
from neuroopt_aco.discrete import DiscreteAntColony


@dataclass(frozen=True)
class AntColony:
    """Continuous ant colony: each ant samples around a good solution in a ranked archive."""

    population_size: int = option(50, "Ants per iteration.", minimum=1)
    archive_size: int = option(50, "k, the solutions kept.", minimum=2)
    locality: float = option(
        0.025, "q: the lower, the more the ants follow the top ranks.", above=0
    )
    deviation_scale: float = option(
        0.5, "xi, a step relative to the mean distance within the archive.", above=0, maximum=100
    )
    min_deviation: float = option(
        0.12,
        "A floor under the steps, in start spreads, that sinks during the run; 0 is as published.",
        minimum=0,
        maximum=1e6,
    )

    def minimize(self, objective: neuroopt.Objective, rng: np.random.Generator) -> None:
        from neuroopt_aco.archive import Archive

        # With hundreds of genes, some deviations collapse long before their genes are right.
        space, floor = objective.space, neuroopt.StepSize(self.min_deviation)
        start = objective.start(max(self.population_size, self.archive_size))
        losses = objective(start)
        archive = Archive(start, losses, self.archive_size, self.locality)
        while True:
            least = floor.after(losses, objective.progress) * space.spread
            ants = archive.sample(self.population_size, self.deviation_scale, least, rng)
            losses = objective(space.clip(ants, out=ants))
            archive.admit(ants, losses)


@neuroopt.hookimpl
def neuroopt_optimizers() -> dict[str, type]:
    return {"aco": AntColony, "aco_discrete": DiscreteAntColony}
