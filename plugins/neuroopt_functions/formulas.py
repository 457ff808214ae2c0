"""The formulas. Each takes `z`, the offsets `(n, dimension)` from its optimum, where it is 0."""

import math
from typing import Protocol

import numpy as np

from neuroopt import Array


class Formula(Protocol):
    def values(self, z: Array) -> Array:
        """One per row."""

    def gradients(self, z: Array) -> Array:
        """Shaped like `z`."""


class Sphere:
    """sum(z^2)"""

    def values(self, z: Array) -> Array:
        return np.vecdot(z, z)

    def gradients(self, z: Array) -> Array:
        return 2 * z


class Rastrigin:
    """sum(z^2 + 10 - 10 cos(2 pi z))"""

    def values(self, z: Array) -> Array:
        return np.vecdot(z, z) + 20 * _sine_squared(np.pi * z).sum(axis=1)

    def gradients(self, z: Array) -> Array:
        return 2 * z + 20 * np.pi * np.sin(2 * np.pi * z)


class Rosenbrock:
    """sum(100 (x[i+1] - x[i]^2)^2) + sum((x[i] - 1)^2) with x = z + 1, over all i but the last.

    A single variable keeps the second term, so that it still has one minimum.
    """

    def values(self, z: Array) -> Array:
        wall, floor = self._terms(z)
        return 100 * np.vecdot(wall, wall) + np.vecdot(floor, floor)

    def gradients(self, z: Array) -> Array:
        wall, floor = self._terms(z)
        gradients = np.zeros_like(z)
        gradients[:, : floor.shape[1]] = 2 * floor
        gradients[:, :-1] -= 400 * wall * (z[:, :-1] + 1)
        gradients[:, 1:] += 200 * wall
        return gradients

    def _terms(self, z: Array) -> tuple[Array, Array]:
        return z[:, 1:] - z[:, :-1] * (z[:, :-1] + 2), z[:, : max(1, z.shape[1] - 1)]


class Ackley:
    """20 - 20 exp(-0.2 sqrt(mean(z^2))) + e - exp(mean(cos(2 pi z)))"""

    def values(self, z: Array) -> Array:
        radius, ripple = self._terms(z)
        return -20 * np.expm1(-0.2 * radius) - math.e * np.expm1(-ripple)

    def gradients(self, z: Array) -> Array:
        radius, ripple = (term[:, None] for term in self._terms(z))
        funnel = 4 * np.exp(-0.2 * radius) * z / np.where(radius, radius, 1)
        return (funnel + 2 * np.pi * np.exp(1 - ripple) * np.sin(2 * np.pi * z)) / z.shape[1]

    def _terms(self, z: Array) -> tuple[Array, Array]:
        return np.sqrt(np.vecdot(z, z) / z.shape[1]), 2 * _sine_squared(np.pi * z).mean(axis=1)


class Griewank:
    """1 + sum(z^2) / 4000 - product(cos(z[i] / sqrt(i))), counting i from 1."""

    def values(self, z: Array) -> Array:
        cosines = 1 - 2 * _sine_squared(z * (self._frequencies(z) / 2))
        return np.vecdot(z, z) / 4000 + (1 - cosines.prod(axis=1))

    def gradients(self, z: Array) -> Array:
        frequencies = self._frequencies(z)
        product = np.cos(z * frequencies).prod(axis=1, keepdims=True)
        return z / 2000 + product * np.tan(z * frequencies) * frequencies

    def _frequencies(self, z: Array) -> Array:
        return 1 / np.sqrt(np.arange(1.0, z.shape[1] + 1))


class EF10:
    """sum(s^0.25 (sin(50 s^0.1)^2 + 1)) with s = z[i]^2 + z[i+1]^2; the first follows the last."""

    def values(self, z: Array) -> Array:
        s = self._pairs(z)
        return np.vecdot(np.sqrt(np.sqrt(s)), _sine_squared(50 * s**0.1) + 1)

    def gradients(self, z: Array) -> Array:
        s = self._pairs(z)
        s[s == 0] = 1  # both variables are 0 there, and so is their share of the gradient
        angle = 50 * s**0.1
        slopes = s**-0.75 * (0.25 * (np.sin(angle) ** 2 + 1) + 0.1 * angle * np.sin(2 * angle))
        return 2 * z * (slopes + np.roll(slopes, 1, axis=1))

    def _pairs(self, z: Array) -> Array:
        squares = z * z
        return squares + np.concatenate([squares[:, 1:], squares[:, :1]], axis=1)


def _sine_squared(angles: Array) -> Array:
    """By way of the tangent, which NumPy vectorises for float64 while its sine is scalar."""
    squares = np.tan(angles)
    squares *= squares
    return squares / (1 + squares)
