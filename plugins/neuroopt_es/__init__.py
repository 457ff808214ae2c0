"""An evolution strategy with mirrored sampling.

Salimans, Ho, Chen, Sidor and Sutskever, "Evolution Strategies as a Scalable Alternative to
Reinforcement Learning", 2017, with momentum, and with random signs in place of Gaussian noise as
in Spall's simultaneous perturbation: a sign costs one random bit.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import neuroopt
from neuroopt import Array, Objective, option


@dataclass(frozen=True)
class EvolutionStrategy:
    """Score mirrored pairs around one centre, and move it towards the better of each pair."""

    population_size: int = option(64, "Genomes per generation; an odd one is left out.", minimum=2)
    sigma: float = option(0.1, "Distance of a pair from the centre, in start spreads.", above=0)
    learning_rate: float = option(0.2, "First step size, in start spreads; falls to 0.", above=0)
    momentum: float = option(0.8, "Share of the last step that is kept.", minimum=0, maximum=0.999)
    batch_size: int | None = option(128, "Rows per generation; none for all.", minimum=1)

    def minimize(self, objective: Objective, rng: np.random.Generator) -> None:
        space = objective.space
        batches = _batches(objective, self.batch_size, rng)
        centre = objective.start(1)[0]
        objective.one(centre)
        velocity = np.zeros_like(centre)
        radius = self.sigma * space.spread
        checkpoint = 0.5
        for batch, ends_epoch in batches:
            progress = objective.progress
            with objective.iteration():
                if batch.remaining < self.population_size + 1 / _share(batch, objective):
                    batch = objective
                    objective.one(centre)
                signs = _random_signs(self.population_size // 2, space, rng)
                values = batch(_mirrored(centre, signs * radius, space))
                velocity *= self.momentum
                velocity += (1 - self.momentum) * (
                    _pair_weights(values).astype(space.dtype) @ signs
                )
                centre = space.clip(
                    centre + self.learning_rate * (1 - progress) * space.spread * velocity
                )
                if ends_epoch or progress >= checkpoint:
                    objective.one(centre)
                    checkpoint = (1 + progress) / 2


def _share(batch: Objective, objective: Objective) -> float:
    return (batch.n_rows or 1) / (objective.n_rows or 1)


def _batches(
    objective: Objective, size: int | None, rng: np.random.Generator
) -> Iterator[tuple[Objective, bool]]:
    n_rows = objective.n_rows
    if n_rows is None or size is None or n_rows <= size:
        yield from itertools.repeat((objective, True))
    else:
        while True:
            parts = np.array_split(rng.permutation(n_rows), -(-n_rows // size))
            for rows in parts:
                yield objective.on_rows(rows), rows is parts[-1]


def _random_signs(n: int, space: neuroopt.Space, rng: np.random.Generator) -> Array:
    count = n * space.dimension
    bits = np.unpackbits(rng.bit_generator.random_raw(-(-count // 64)).view(np.uint8), count=count)
    return (2 * bits.view(np.int8) - 1).astype(space.dtype).reshape(n, -1)


def _mirrored(centre: Array, offsets: Array, space: neuroopt.Space) -> Array:
    return space.clip(np.concatenate([centre + offsets, centre - offsets]))


def _pair_weights(values: Array) -> Array:
    finite = np.isfinite(values)
    if not finite.all():
        values = finite * -1.0
    plus, minus = values.reshape(2, -1)
    gains = minus - plus
    return gains / (np.sqrt(gains @ gains) or 1)


@neuroopt.hookimpl
def neuroopt_optimizers() -> dict[str, type]:
    return {"es": EvolutionStrategy}
