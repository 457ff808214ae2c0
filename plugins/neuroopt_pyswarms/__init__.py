"""Particle swarm optimization, on pyswarms' backend.

Kennedy and Eberhart (1995), with Shi and Eberhart's inertia weight (1998):

    v = w v + c1 rand() (own best - x) + c2 rand() (neighbours' best - x);  x = x + v
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

import neuroopt
from neuroopt import option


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
        from neuroopt_pyswarms.flight import Flight, update_own_bests

        space, n = objective.space, self.population_size
        fastest = space.upper - space.lower
        if self.velocity_limit is not None:
            fastest = np.minimum(fastest, self.velocity_limit * space.spread)
        is_ring = self.topology == "ring"
        compute_gbest = library.ring(n, self.neighbours) if is_ring else library.star()

        # Every field is given: the defaults are shared between swarms, or alias the positions.
        start = objective.start(n)
        swarm = library.Swarm(
            position=start,
            velocity=np.zeros(start.shape, start.dtype),
            options={"c1": self.cognitive, "c2": self.social},
            pbest_pos=start.copy(),
            pbest_cost=objective(start),
            best_pos=start[0].copy(),  # needed while every loss is inf
        )
        flight, improved = Flight(swarm, space, fastest, rng), True
        while True:
            if improved:
                swarm.best_pos, swarm.best_cost = compute_gbest(swarm)
            flight.step(self.inertia * (1 - self.inertia_fall * objective.progress))
            losses = objective(swarm.position)
            improved = update_own_bests(swarm.pbest_pos, swarm.pbest_cost, swarm.position, losses)


@neuroopt.hookimpl
def neuroopt_optimizers() -> dict[str, type]:
    return {"pso": ParticleSwarm}
