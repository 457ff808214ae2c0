"""Backpropagation: gradient descent with momentum (Rumelhart, Hinton and Williams, 1986).

The adaptive rate is that of Vogl, Mangis, Rigler, Zink and Alkon (1988), with the constants of
MATLAB's trainbpx.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from neuroopt import Array, Objective, option
from neuroopt_gradient.slopes import finite_gradients

_GROWTH, _SHRINKAGE, _TOLERATED_RISE = 1.05, 0.7, 0.04
# On separable rows every step gains, and the rate would grow until it overflowed.
_HIGHEST_RATE = 1e15


@dataclass(frozen=True)
class Backprop:
    """Gradient descent with momentum on all rows, at a fixed or an adaptive rate."""

    needs_gradient: ClassVar[bool] = True

    learning_rate: float = option(0.1, "Step per unit of gradient.", above=0, maximum=1e6)
    momentum: float = option(0.9, "Share of the last step that is kept.", minimum=0, maximum=0.999)
    adaptive: bool = option(
        True, "Raise the rate after a gain; lower it and undo the step after a rise of over 4%."
    )

    def minimize(self, objective: Objective, rng: np.random.Generator) -> None:
        descent = Descent(objective, objective.start(1), self.learning_rate, self.momentum)
        while True:
            descent.step(self.adaptive)


class Descent:
    """Several genomes that descend side by side, each with its own rate and momentum."""

    def __init__(
        self, objective: Objective, genomes: Array, rates: ArrayLike, momenta: ArrayLike
    ) -> None:
        self._objective = objective
        self._rates, self._momenta = (
            np.array(np.reshape(setting, (-1, 1)), genomes.dtype) for setting in (rates, momenta)
        )
        self._velocities = np.zeros_like(genomes)
        self.genomes = genomes
        self.values, self._gradients = finite_gradients(objective, genomes)

    def step(self, adaptive: bool) -> None:
        """v = momentum * v - rate * gradient, then w = w + v."""
        before = self.genomes, self.values, self._gradients
        self._velocities *= self._momenta
        self._velocities -= self._rates * self._gradients
        self.genomes = self._objective.space.clip(self.genomes + self._velocities)
        self.values, self._gradients = finite_gradients(self._objective, self.genomes)
        if adaptive:
            self._adapt(*before)

    def _adapt(self, genomes: Array, values: Array, gradients: Array) -> None:
        """Adjust each rate by the step's outcome, and undo the steps that overshot."""
        self._rates[self.values < values] *= _GROWTH
        np.minimum(self._rates, _HIGHEST_RATE, out=self._rates)
        overshot = self.values > values + _TOLERATED_RISE * abs(values)
        if overshot.any():
            self._rates[overshot] *= _SHRINKAGE
            self._velocities[overshot] = 0
            self.genomes[overshot] = genomes[overshot]
            self.values[overshot] = values[overshot]
            self._gradients[overshot] = gradients[overshot]
