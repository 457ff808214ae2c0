"""Moving a swarm by pyswarms' velocity and position rules, with little cost around them."""

from types import SimpleNamespace

import numpy as np

import neuroopt
from neuroopt import Array
from neuroopt_pyswarms import library
from neuroopt_pyswarms.draws import Uniform

# The rules' temporaries stay in cache if they have about this many genes.
_GROUP_GENES = 1 << 15


class Flight:
    """Moves `swarm` in place, a group of particles at a time."""

    def __init__(
        self, swarm: library.Swarm, space: neuroopt.Space, fastest: Array, rng: np.random.Generator
    ) -> None:
        self._swarm = swarm
        self._speeds = np.array([-fastest, fastest], space.dtype)
        self._bounds = np.array([space.lower, space.upper])
        self._compute_velocity = library.velocity_rule(lambda *_: Uniform(rng))
        # NumPy multiplies by an array without axes sooner than by a number.
        self._inertia = np.zeros((), space.dtype)
        options = swarm.options | {"w": self._inertia}
        size = max(1, _GROUP_GENES // space.dimension)
        self._groups = [
            SimpleNamespace(
                rows=rows,
                position=swarm.position[rows],
                velocity=swarm.velocity[rows],
                pbest_pos=swarm.pbest_pos[rows],
                options=options,
            )
            for rows in (slice(first, first + size) for first in range(0, swarm.n_particles, size))
        ]

    def step(self, inertia: float) -> None:
        """Update each particle's velocity and then its position, both within their limits."""
        self._inertia[()] = inertia
        leaders = self._swarm.best_pos
        for group in self._groups:
            group.best_pos = leaders if leaders.ndim == 1 else leaders[group.rows]
            _clip(self._compute_velocity(group, None, _unclamped), self._speeds, group.velocity)
            _clip(library.compute_position(group, None, None), self._bounds, group.position)


def _unclamped(velocity: Array, clamp: None, position: Array, bounds: None) -> Array:
    return velocity


@neuroopt.kernel("void(Gene[:, ::1], Gene[:, ::1], Gene[:, ::1])")
def _clip(values: Array, limits: Array, out: Array) -> None:
    """pyswarms' velocity clamp and its `nearest` boundary rule, in one pass."""
    for i in range(len(values)):
        for j in range(values.shape[1]):
            out[i, j] = min(max(values[i, j], limits[0, j]), limits[1, j])


@neuroopt.kernel("b1(Gene[:, ::1], f8[::1], Gene[:, ::1], f8[::1])")
def update_own_bests(bests: Array, best_losses: Array, positions: Array, losses: Array) -> bool:
    """pyswarms' `compute_pbest`, but in place. Return whether any particle improved."""
    improved = False
    for i in range(len(losses)):
        if losses[i] < best_losses[i]:
            best_losses[i], improved = losses[i], True
            for j in range(positions.shape[1]):
                bests[i, j] = positions[i, j]
    return improved
