"""An example plugin: the grey wolf optimizer, a data set of two spirals, and the hinge loss."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import neuroopt
from neuroopt import Array, option


@dataclass(frozen=True)
class GreyWolf:
    """Grey wolf optimizer: each wolf moves to a point around the three best found so far.

    The published rule measures the distance to a leader as |C * leader - wolf|, with C random
    between 0 and 2. That shrinks to nothing only for a leader at the origin, so it favours an
    optimum there, as `neuroopt check wolf:published=true` reports. By default C scales the
    difference instead.
    """

    population_size: int = option(30, "Wolves in the pack.", minimum=3)
    published: bool = option(False, "Use the published rule, with its bias to the origin.")

    def minimize(self, objective: neuroopt.Objective, rng: np.random.Generator) -> None:
        pack = objective.start(self.population_size)
        leaders, leader_losses = pack[:0], np.empty(0)
        while True:
            known = np.concatenate([leaders, pack])
            losses = np.concatenate([leader_losses, objective(pack)])
            best_three = losses.argsort(kind="stable")[:3]
            leaders, leader_losses = known[best_three], losses[best_three]

            a = 2 * (1 - objective.progress)
            A = rng.uniform(-a, a, (3, *pack.shape))
            C = rng.uniform(0, 2, (3, *pack.shape))
            prey = leaders[:, None]
            distance = np.abs(C * prey - pack) if self.published else C * np.abs(prey - pack)
            pack = objective.space.clip((prey - A * distance).mean(axis=0))


def spirals() -> neuroopt.Dataset:
    """Two interlocked spirals: 200 rows, 2 features, 2 classes."""
    rng = np.random.default_rng(0)
    arm = np.arange(200) % 2
    radius = rng.uniform(0.2, 1, 200)
    angle = 2 * np.pi * radius + np.pi * arm + rng.normal(0, 0.15, 200)
    features = {"x": radius * np.cos(angle), "y": radius * np.sin(angle)}
    return neuroopt.Dataset(features, np.where(arm, "right", "left"))


@dataclass(frozen=True)
class Hinge:
    """How far each output falls short of a margin on its correct side."""

    tasks: ClassVar[tuple[neuroopt.Task, ...]] = ("classification",)

    margin: float = option(1.0, "Outputs beyond this cost nothing.", above=0)

    def evaluate(self, outputs: Array, targets: neuroopt.Targets) -> Array:
        sides = np.where(targets.dense(), 1, -1)  # (outputs, rows)
        shortfalls = np.maximum(0, self.margin - sides * outputs)  # (genomes, outputs, rows)
        return shortfalls.mean(axis=1) @ targets.weights


@neuroopt.hookimpl
def neuroopt_optimizers() -> dict[str, object]:
    return {"wolf": GreyWolf}


@neuroopt.hookimpl
def neuroopt_datasets() -> dict[str, object]:
    return {"spirals": spirals}


@neuroopt.hookimpl
def neuroopt_losses() -> dict[str, object]:
    return {"hinge": Hinge}
