"""Scaling for training, and folding it into the weights so that a model needs none."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from neuroopt.core.errors import NeurooptError
from neuroopt.core.losses import Loss
from neuroopt.core.space import Array
from neuroopt.core.targets import Targets
from neuroopt.models.dense import DenseNetwork

_BLOCK_CELLS = 1 << 16


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each column becomes `(value - center) / scale`. A constant column has a scale of 0."""

    center: Array
    scale: Array

    @classmethod
    def fit(cls, values: Array, weights: Array, *, level_flags: bool = False) -> Self:
        """Use weighted means and deviations.

        With `level_flags`, the two values of a yes-or-no column end up 1 apart. Standardising
        would blow up a rare category, whose few rows a network would then learn by heart.
        """
        low, high = values.min(axis=0).astype(float), values.max(axis=0).astype(float)
        with np.errstate(over="ignore"):
            span = high - low
        if not np.isfinite(span).all():
            raise NeurooptError(f"column {span.argmax()} holds numbers too large to scale.")
        shares = weights / weights.sum()
        mean, square, between = np.zeros((3, len(span)))
        for rows in _blocks(values):
            # Within 0 to 1 nothing overflows, and a large offset costs no precision.
            unit = (values[rows] - low) / np.where(span, span, 1)
            squared = unit * unit
            mean += shares[rows] @ unit
            square += shares[rows] @ squared
            between += shares[rows] @ (unit - squared)
        deviation = np.sqrt(np.maximum(square - mean * mean, 0))
        if level_flags:
            deviation[between == 0] = 1
        return cls(low + span * mean, span * deviation)

    @property
    def factor(self) -> Array:
        """1 / scale, and 0 for a constant column."""
        varies = self.scale > np.finfo(float).tiny
        return np.divide(1, self.scale, out=np.zeros_like(self.scale), where=varies)

    def apply(self, values: Array) -> Array:
        """Scale into a new float32 array."""
        scaled, factor = np.empty(values.shape, np.float32), self.factor
        for rows in _blocks(values):
            scaled[rows] = (values[rows] - self.center) * factor
        return scaled


def fold(network: DenseNetwork, inputs: Scaling, outputs: Scaling | None) -> DenseNetwork:
    """Turn a network between scaled values into the same network between raw ones."""
    coefs = [coef.astype(float) for coef in network.coefs]
    intercepts = [intercept.astype(float) for intercept in network.intercepts]
    coefs[0] *= inputs.factor[:, None]
    intercepts[0] -= inputs.center @ coefs[0]
    if outputs:
        coefs[-1] *= outputs.scale
        intercepts[-1] = intercepts[-1] * outputs.scale + outputs.center
    return replace(network, coefs=coefs, intercepts=intercepts)


def unfold(network: DenseNetwork, inputs: Scaling, outputs: Scaling | None) -> DenseNetwork:
    """The inverse of `fold`."""
    coefs, intercepts = list(network.coefs), list(network.intercepts)
    intercepts[0] = intercepts[0] + inputs.center @ coefs[0]
    coefs[0] = coefs[0] * inputs.scale[:, None]
    if outputs:
        coefs[-1] = coefs[-1] * outputs.factor
        intercepts[-1] = (intercepts[-1] - outputs.center) * outputs.factor
    return replace(network, coefs=coefs, intercepts=intercepts)


class InOwnUnits:
    """Shows a regression loss the targets in their own units, which a percentage error needs.

    Its values are divided by a constant so that `alpha` weighs as much as with squared error,
    where predicting the mean costs 0.5 more than predicting perfectly.
    """

    def __init__(self, loss: Loss, scaling: Scaling, scaled: Targets) -> None:
        self._loss, self._gain = loss, 1.0
        self._center, self._scale = scaling.center[:, None], scaling.scale[:, None]
        of_mean, of_truth = self.evaluate(np.stack([0 * scaled.y, scaled.y]), scaled)
        if 0 < (gap := abs(of_mean - of_truth)) < np.inf:
            self._gain = 0.5 / gap
        if hasattr(loss, "gradient"):
            self.gradient = self._gradient

    def evaluate(self, outputs: Array, targets: Targets) -> Array:
        """Map `(n, outputs, rows)` to `(n,)`."""
        return self._gain * np.asarray(self._loss.evaluate(*self._unscaled(outputs, targets)))

    def _gradient(self, outputs: Array, targets: Targets) -> Array:
        slopes = self._loss.gradient(*self._unscaled(outputs, targets))  # type: ignore[attr-defined]
        return self._gain * self._scale * slopes

    def _unscaled(self, outputs: Array, targets: Targets) -> tuple[Array, Targets]:
        y = targets.y * self._scale + self._center
        return outputs * self._scale + self._center, replace(targets, y=y)


def _blocks(values: Array) -> list[slice]:
    step = max(1, _BLOCK_CELLS // values.shape[1])
    return [slice(row, row + step) for row in range(0, len(values), step)]
