"""Metrics of a regression."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from neuroopt import Array, Targets, Task


@dataclass(frozen=True)
class AbsoluteError:
    """The mean absolute error, which outliers sway less than the squared error."""

    tasks: ClassVar[tuple[Task, ...]] = ("regression",)

    def evaluate(self, outputs: Array, targets: Targets) -> Array:
        errors = outputs - targets.y
        np.abs(errors, out=errors)
        return np.einsum("gor,r->g", errors, targets.weights) / targets.n_outputs

    def gradient(self, outputs: Array, targets: Targets) -> Array:
        """The derivative with respect to `outputs`, taken as 0 at an exact fit."""
        return np.sign(outputs - targets.y) * (targets.weights / targets.n_outputs)
