"""The soft Dice loss of Milletari, Navab and Ahmadi (V-Net, 2016)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import neuroopt
from neuroopt import Array, Targets

_SMOOTHING = 1e-6  # a class that is absent and never predicted scores 1
# Temporary arrays of about this many numbers are reused; far larger ones are mapped anew each time.
_PIECE = 1 << 17


@dataclass(frozen=True)
class DiceLoss:
    """1 - soft Dice, averaged over all classes but the first, which is the background."""

    tasks: ClassVar[tuple[neuroopt.Task, ...]] = ("classification",)

    def evaluate(self, outputs: Array, targets: Targets) -> Array:
        pieces = np.array_split(outputs, min(len(outputs), outputs.size // _PIECE + 1))
        overlap, sizes = np.hstack([_sums(neuroopt.probabilities(p), targets) for p in pieces])
        return 1 - (overlap / sizes)[:, _foreground(outputs)].mean(axis=1)

    def gradient(self, outputs: Array, targets: Targets) -> Array:
        predicted = neuroopt.probabilities(outputs)
        overlap, sizes = (total[..., None] for total in _sums(predicted, targets))
        counted = _foreground(outputs)
        slope = 2 * (predicted * overlap / sizes - targets.dense()) / sizes * targets.weights
        slope *= counted[:, None] / counted.sum()
        return predicted * (slope - (predicted * slope).sum(axis=1, keepdims=True))


def _foreground(outputs: Array) -> Array:
    return np.arange(outputs.shape[1]) >= min(1, outputs.shape[1] - 1)


def _sums(predicted: Array, targets: Targets) -> tuple[Array, Array]:
    weights = targets.weights.astype(predicted.dtype)
    truth = targets.dense() * weights
    overlap = np.einsum("gcr,cr->gc", predicted, truth)
    sizes = (predicted * predicted) @ weights + truth.sum(axis=1)
    return 2 * overlap + _SMOOTHING, sizes + _SMOOTHING
