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
    locality: float = option(0.1, "q: the lower, the more the ants follow the top ranks.", above=0)
    deviation_scale: float = option(
        0.7, "xi, a step relative to the mean distance within the archive.", above=0, maximum=100
    )

    def minimize(self, objective: neuroopt.Objective, rng: np.random.Generator) -> None:
        from neuroopt_aco.archive import Archive

        start = objective.start(max(self.population_size, self.archive_size))
        archive = Archive(start, objective(start), self.archive_size, self.locality)
        while True:
            ants = archive.sample(self.population_size, self.deviation_scale, rng)
            archive.admit(ants, objective(objective.space.clip(ants, out=ants)))


@neuroopt.hookimpl
def neuroopt_optimizers() -> dict[str, type]:
    return {"aco": AntColony, "aco_discrete": DiscreteAntColony}
