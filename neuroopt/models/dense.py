"""A trained network, and the one forward pass behind every prediction. It needs only NumPy."""

from dataclasses import dataclass

import numpy as np

from neuroopt.core.losses import probabilities
from neuroopt.core.network import ACTIVATIONS
from neuroopt.core.space import Array

# Rows go through the layers in blocks of about this many activations, which stay in cache.
_BLOCK_ACTIVATIONS = 1 << 16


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
        step = max(256, _BLOCK_ACTIVATIONS // max(map(len, self.coefs)))
        if len(X) <= step:
            return self._forward(X)
        outputs = np.empty((len(X), len(self.intercepts[-1])))
        for row in range(0, len(X), step):
            outputs[row : row + step] = self._forward(X[row : row + step])
        return outputs

    def probabilities(self, X: Array) -> Array:
        """Class probabilities `(rows, classes)`. A single output stands for two classes."""
        shares = probabilities(np.ascontiguousarray(self.outputs(X).T))
        return (np.concatenate([1 - shares, shares]) if len(shares) == 1 else shares).T

    def _forward(self, signal: Array) -> Array:
        activate = ACTIVATIONS[self.activation].apply
        for depth, (coef, intercept) in enumerate(zip(self.coefs, self.intercepts, strict=True)):
            signal = (activate(signal) if depth else signal) @ coef
            signal += intercept
        return signal
