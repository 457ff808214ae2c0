"""Is my optimizer better than differential evolution? A study from Python, with its report."""

from dataclasses import dataclass

import numpy as np

import neuroopt


@dataclass(frozen=True)
class HillClimber:
    """Try random steps from the best genome so far."""

    population_size: int = 50
    step: float = 0.1

    def minimize(self, objective: neuroopt.Objective, rng: np.random.Generator) -> None:
        space = objective.space
        objective(objective.start(self.population_size))
        while True:
            best, _ = objective.best
            steps = rng.normal(0, self.step, (self.population_size, space.dimension))
            objective(space.clip(best + steps))


study = neuroopt.compare(
    data=["iris", "wine"],
    optimizers=["de", HillClimber(), HillClimber(step=0.5)],
    runs=10,
    max_evals=2_000,
    out="results/hill-climber",
    progress=True,
)
print(study.summary[["train_loss_mean", "test_accuracy_mean", "test_accuracy_std"]])
print(*study.statistics.verdict, sep="\n")
print("The report:", study.folder / "report.html")
