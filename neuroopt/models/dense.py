"""A trained network, and the one forward pass behind every prediction. It needs only NumPy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from neuroopt.core.losses import probabilities
from neuroopt.core.network import ACTIVATIONS
from neuroopt.core.space import Array

# Rows go through the layers in blocks of about this many activations, which stay in cache.
_BLOCK_ACTIVATIONS = 1 << 17


@dataclass(frozen=True, eq=False)
class DenseNetwork:
    """Float64 weights laid out as in scikit-learn's MLP. The output layer is linear."""

    coefs: list[Array]
    intercepts: list[Array]
    activation: str

    @property
    def hidden_layer_sizes(self) -> tuple[int, ...]:
        """The number of units in each hidden layer."""
        return tuple(map(len, self.intercepts[:-1]))

    def outputs(self, X: Array) -> Array:
        """Raw outputs `(rows, outputs)`, which for regression are the predictions."""
        return self._in_blocks(self._forward, X)

    def probabilities(self, X: Array) -> Array:
        """Class probabilities `(rows, classes)`. A single output stands for two classes."""
        return self._in_blocks(self._class_shares, X)

    def _in_blocks(self, compute: Callable[[Array], Array], X: Array) -> Array:
        """`compute` has rows on the last axis, which gives NumPy long inner loops."""
        step = max(256, _BLOCK_ACTIVATIONS // max(map(len, self.coefs)))
        first = compute(X[:step].T)
        if len(X) <= step:
            return first.T
        results = np.empty((len(first), len(X)))
        results[:, :step] = first
        for row in range(step, len(X), step):
            results[:, row : row + step] = compute(X[row : row + step].T)
        return results.T

    def _class_shares(self, inputs: Array) -> Array:
        shares = probabilities(self._forward(inputs))
        return np.concatenate([1 - shares, shares]) if len(shares) == 1 else shares

    def _forward(self, inputs: Array) -> Array:
        activate, signal = ACTIVATIONS[self.activation].apply, inputs.astype(float, copy=False)
        for depth, (coef, intercept) in enumerate(zip(self.coefs, self.intercepts, strict=True)):
            signal = coef.T @ (activate(signal) if depth else signal)
            signal += intercept[:, None]
        return signal
