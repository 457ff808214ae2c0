"""Particle swarm optimization, on pyswarms' backend.

Kennedy and Eberhart (1995), with Shi and Eberhart's inertia weight (1998):

    v = w v + c1 rand() (own best - x) + c2 rand() (neighbours' best - x);  x = x + v
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

import neuroopt
from neuroopt import Array, option


@dataclass(frozen=True)
class ParticleSwarm:
    """Particle swarm: each particle is drawn to its own best point and to its neighbours'."""

    population_size: int = option(50, "Particles in the swarm.", minimum=2)
    topology: Literal["star", "ring"] = option("star", "Follow the best of all, or of neighbours.")
    neighbours: int = option(1, "In a ring, the neighbours on each side.", minimum=1)
    inertia: float = option(0.75, "w at the start.", minimum=0, maximum=2)
    inertia_fall: float = option(
        0.15, "The share of w that is gone when the budget is; 0 keeps it constant.",
        minimum=0, maximum=1,
    )  # fmt: skip
    cognitive: float = option(1.5, "c1, the pull of a particle's own best.", minimum=0, maximum=10)
    social: float = option(1.8, "c2, the pull of its neighbours' best.", minimum=0, maximum=10)
    velocity_limit: float | None = option(
        0.2, "A gene's longest move, in start spreads; none is its range.", above=0, maximum=1e6
    )

    def minimize(self, objective: neuroopt.Objective, rng: np.random.Generator) -> None:
        from neuroopt_pyswarms import library

        space, n = objective.space, self.population_size
        fastest = space.upper - space.lower
        if self.velocity_limit is not None:
            fastest = np.minimum(fastest, self.velocity_limit * space.spread)
        speeds = neuroopt.Space(-fastest, fastest, dtype=space.dtype)
        is_ring = self.topology == "ring"
        compute_gbest = library.ring(n, self.neighbours) if is_ring else library.star()
        # rand() is 16 random bits, which c1 and c2 scale down to the range 0 to 1.
        compute_velocity = library.velocity_rule(
            lambda low, high, shape: neuroopt.random_bits(rng, shape, np.uint16)
        )
        c1, c2 = (space.dtype.type(pull / 2**16) for pull in (self.cognitive, self.social))

        # Every field is given: the defaults are shared between swarms, or alias the positions.
        start = objective.start(n)
        swarm = library.Swarm(
            position=start,
            velocity=np.zeros_like(start),
            options={"c1": c1, "c2": c2},
            pbest_pos=start.copy(),
            pbest_cost=objective(start),
            best_pos=start[0].copy(),  # needed while every loss is inf
        )
        while True:
            swarm.best_pos, swarm.best_cost = compute_gbest(swarm)
            swarm.options["w"] = self.inertia * (1 - self.inertia_fall * objective.progress)
            swarm.velocity = compute_velocity(swarm, speeds, _clip)
            swarm.position = library.compute_position(swarm, space, _clip)
            losses = objective(swarm.position)
            # compute_pbest does the same, but rebuilds the whole matrix to do it.
            better = (losses < swarm.pbest_cost).nonzero()[0]
            swarm.pbest_pos[better] = swarm.position[better]
            swarm.pbest_cost[better] = losses[better]


def _clip(values: Array, limits: neuroopt.Space, **_: object) -> Array:
    """pyswarms' velocity clamp and its `nearest` boundary rule, in place and so much faster."""
    return limits.clip(values, out=values)


@neuroopt.hookimpl
def neuroopt_optimizers() -> dict[str, type]:
    return {"pso": ParticleSwarm}
