"""Random search: what an optimizer has to beat."""

from dataclasses import dataclass

import numpy as np

import neuroopt


@dataclass(frozen=True)
class RandomSearch:
    """Draw fresh starting points until the budget is spent."""

    population_size: int = neuroopt.option(50, "Points per iteration.", minimum=1)

    def minimize(self, objective: neuroopt.Objective, rng: np.random.Generator) -> None:
        objective(objective.start(self.population_size))
        while True:
            objective(objective.space.sample(self.population_size, rng))


@neuroopt.hookimpl
def neuroopt_optimizers() -> dict[str, type]:
    return {"random": RandomSearch}
