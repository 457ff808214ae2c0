"""The velocity rule's random factors, which from NumPy would cost as much as all its arithmetic."""

from typing import Self

import numpy as np

import neuroopt
from neuroopt import Array

# Steele, Lea and Flood's SplitMix64 (2014). No word depends on the last, so its loop vectorises.
_STRIDE, _FIRST_MIX, _SECOND_MIX = map(
    np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


class Uniform:
    """rand() for each gene. `c * rand() * (best - x)` works in place on the difference."""

    __slots__ = ("_pull", "_seed")

    def __init__(self, rng: np.random.Generator) -> None:
        self._seed, self._pull = rng.bit_generator.random_raw() >> 1, 1.0  # it must fit an int64

    def __rmul__(self, pull: float) -> Self:
        self._pull *= pull
        return self

    def __mul__(self, distances: Array) -> Array:
        _scale(distances, self._pull, self._seed)
        return distances


@neuroopt.kernel("u8[::1](u8, i8)")
def split_mix(seed: np.uint64, count: int) -> Array:
    """The first `count` words of the sequence that starts from `seed`."""
    words = np.empty(count, np.uint64)
    for k in range(count):
        seed += _STRIDE
        word = (seed ^ (seed >> 30)) * _FIRST_MIX
        word = (word ^ (word >> 27)) * _SECOND_MIX
        words[k] = word ^ (word >> 31)
    return words


@neuroopt.kernel("void(Gene[:, ::1], f8, i8)")
def _scale(values: Array, pull: float, seed: int) -> None:
    """Multiply each value by its own draw of 16 bits, from 0 to `pull`."""
    genes, unit = values.reshape(-1), values.dtype.type(pull / 2**16)
    draws = split_mix(np.uint64(seed), len(genes) // 4 + 1).view(np.uint16)
    for k in range(len(genes)):
        genes[k] *= unit * values.dtype.type(draws[k])
