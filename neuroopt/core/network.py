"""A dense network's shape, and how a flat genome holds its weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neuroopt.core.errors import NeurooptError, suggest
from neuroopt.core.space import Array, Space

MAX_WEIGHTS = 2_000_000
# Rows go through the layers in blocks of about this many activations, which stay in cache.
_BLOCK_ACTIVATIONS = 1 << 17


def logistic(z: Array) -> Array:
    """1 / (1 + exp(-z)), accurate in both tails."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-z))


class Activation(NamedTuple):
    """A hidden unit's function, and its slope in terms of its own output."""

    apply: Callable[[Array], Array]
    slope: Callable[[Array], Array]


ACTIVATIONS = {
    "tanh": Activation(np.tanh, lambda a: 1 - a * a),
    "logistic": Activation(logistic, lambda a: a * (1 - a)),
    "relu": Activation(lambda z: z.clip(0, np.inf), lambda a: a > 0),  # faster than np.maximum
    "identity": Activation(lambda z: z, np.ones_like),
}


@dataclass(frozen=True)
class Network:
    """Layer sizes from inputs to outputs. The output layer is linear.

    A genome holds the layers in order, and each layer unit by unit: the unit's incoming weights,
    then its bias. Keeping a unit's genes together lets crossover pass on whole units.
    """

    sizes: tuple[int, ...]
    activation: str = "tanh"
    biases: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.activation, str) or self.activation not in ACTIVATIONS:
            hint = suggest(str(self.activation), ACTIVATIONS)
            raise NeurooptError(f"unknown activation {self.activation!r}. {hint}")
        if self.n_weights > MAX_WEIGHTS:
            raise NeurooptError(
                f"the network {'-'.join(map(str, self.sizes))} has {self.n_weights:,} weights, "
                f"past the limit of {MAX_WEIGHTS:,}. Use fewer inputs or hidden units."
            )

    @cached_property
    def n_weights(self) -> int:
        """The length of a genome, biases included."""
        return sum(units * (fan_in + self.biases) for fan_in, units in pairwise(self.sizes))

    def layers(self, genomes: Array) -> list[tuple[Array, Array]]:
        """Per layer, views of the weights `(n, units, fan_in)` and biases `(n, units, 1 or 0)`."""
        layers, offset = [], 0
        for fan_in, units in pairwise(self.sizes):
            end = offset + units * (fan_in + self.biases)
            genes = genomes[:, offset:end].reshape(len(genomes), units, fan_in + self.biases)
            layers.append((genes[:, :, :fan_in], genes[:, :, fan_in:]))
            offset = end
        return layers

    def space(self, weight_bound: float) -> Space:
        """Genes within ±`weight_bound`, starting with variance 1 / fan-in (twice it for ReLU)."""
        gain = 2 if self.activation == "relu" else 1
        limit = np.empty((1, self.n_weights))
        for weights, biases in self.layers(limit):
            weights[:] = biases[:] = (3 * gain / weights.shape[2]) ** 0.5
        bound = np.full(self.n_weights, weight_bound)
        return Space(-bound, bound, start=(-limit[0], limit[0]), dtype=np.float32)

    def bias_positions(self) -> Array:
        """Where the biases are in a genome."""
        positions = np.arange(self.n_weights)[None]
        return np.concatenate([biases.ravel() for _, biases in self.layers(positions)])

    def unpack(self, genome: ArrayLike) -> tuple[list[Array], list[Array]]:
        """Copy a genome into `(coefs, intercepts)` as scikit-learn's MLP lays them out."""
        genes = np.asarray(genome)
        if genes.shape != (self.n_weights,):
            raise NeurooptError(f"a genome must have shape ({self.n_weights},), got {genes.shape}.")
        layers = self.layers(genes[None])
        # Summing the bias axis gives zeros for a network without biases.
        return [w[0].T.copy() for w, _ in layers], [b[0].sum(axis=1) for _, b in layers]

    def pack(self, coefs: Sequence[ArrayLike], intercepts: Sequence[ArrayLike]) -> Array:
        """The inverse of `unpack`, in float64."""
        genome = np.empty((1, self.n_weights))
        for (w, b), coef, intercept in zip(self.layers(genome), coefs, intercepts, strict=True):
            w[0], b[0] = np.transpose(coef), np.reshape(intercept, (-1, 1))
        return genome.ravel()

    def forward(self, genomes: Array, X: Array) -> Array:
        """Raw outputs `(n, outputs, rows)` of each genome on the rows of `X`, in float64."""
        layers = self.layers(genomes.astype(np.float64))
        outputs = np.empty((len(genomes), self.sizes[-1], len(X)))
        step = max(256, _BLOCK_ACTIVATIONS // max(1, len(genomes) * max(self.sizes[1:])))
        for row in range(0, len(X), step):
            rows = slice(row, row + step)
            outputs[:, :, rows] = layer_signals(layers, self.activation, X[rows])[-1]
        return outputs

    def backward(self, genomes: Array, X: Array, output_gradients: Array) -> Array:
        """Turn gradients with respect to the raw outputs into gradients of the genes."""
        layers = self.layers(genomes.astype(np.float64))
        signals = layer_signals(layers, self.activation, X)
        gradients = np.empty(genomes.shape)
        delta = output_gradients
        for depth, (d_weights, d_biases) in reversed(list(enumerate(self.layers(gradients)))):
            d_weights[:] = delta @ signals[depth].swapaxes(-1, -2)
            d_biases[:] = delta.sum(axis=2, keepdims=True)
            if depth:
                slope = ACTIVATIONS[self.activation].slope(signals[depth])
                delta = (layers[depth][0].swapaxes(1, 2) @ delta) * slope
        return gradients


def layer_signals(layers: Sequence[tuple[Array, Array]], activation: str, X: Array) -> list[Array]:
    """The inputs, then what each layer puts out, in float64 with rows on the last axis."""
    activate = ACTIVATIONS[activation].apply
    signals: list[Array] = [X.astype(np.float64, copy=False).T]
    for depth, (weights, biases) in enumerate(layers, start=1):
        z = weights @ signals[-1]
        if biases.size:
            z += biases
        signals.append(activate(z) if depth < len(layers) else z)
    return signals
