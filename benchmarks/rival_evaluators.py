"""The strongest evaluators that we could write in NumPy and JAX: float32, features first."""

from collections.abc import Callable

import numpy as np

import neuroopt

Scorer = Callable[[], object]


def _split(genomes: np.ndarray, network: neuroopt.Network) -> list[tuple[np.ndarray, np.ndarray]]:
    """Rivals get their weights as contiguous matrices, free of charge."""
    return [(w.copy(), b.copy()) for w, b in network.layers(genomes)]


def _activate(xp, z, activation: str, **in_place):
    if activation == "tanh":
        return xp.tanh(z, **in_place)
    if activation == "relu":
        return xp.maximum(z, 0, **in_place)
    return 1 / (1 + xp.exp(-z))


def _mean_loss(xp, z, ideal, regression: bool):
    """From outputs `(..., outputs, rows)` and the one-hot classes or the regression targets."""
    if regression:
        return 0.5 * xp.square(z - ideal).mean(axis=(-2, -1))
    if z.shape[-2] == 1:
        return (xp.maximum(z, 0) - z * ideal + xp.log1p(xp.exp(-xp.abs(z)))).mean(axis=(-2, -1))
    z = z - z.max(axis=-2, keepdims=True)
    return (xp.log(xp.exp(z).sum(axis=-2)) - xp.einsum("...cr,cr->...r", z, ideal)).mean(axis=-1)


def numpy_scorer(evaluator: neuroopt.Evaluator, genomes: np.ndarray) -> Scorer:
    """The first layer of the whole population is one matrix product."""
    network, regression = evaluator.network, evaluator.targets.task == "regression"
    inputs, ideal = evaluator.X.T.copy(), evaluator.targets.dense().astype(np.float32)
    (first, first_biases), *later = _split(genomes, network)

    def score():
        z = (first.reshape(-1, len(inputs)) @ inputs).reshape(*first.shape[:2], -1)
        z += first_biases
        for weights, biases in later:
            z = weights @ _activate(np, z, network.activation, out=z)
            z += biases
        return _mean_loss(np, z, ideal, regression)

    return score


def jax_scorers(evaluator: neuroopt.Evaluator, genomes: np.ndarray) -> dict[str, Scorer]:
    """`jit(vmap)` and `lax.map`, with everything on the device beforehand."""
    import jax
    import jax.numpy as jnp

    network, regression = evaluator.network, evaluator.targets.task == "regression"
    ideal = evaluator.targets.dense().astype(np.float32)
    arguments = jax.device_put((_split(genomes, network), evaluator.X.T.copy(), ideal))

    def one(layers, z, ideal):
        for depth, (weights, biases) in enumerate(layers):
            z = weights @ (_activate(jnp, z, network.activation) if depth else z) + biases
        return _mean_loss(jnp, z, ideal, regression)

    vectorised = jax.jit(jax.vmap(one, (0, None, None)))
    looped = jax.jit(lambda layers, *data: jax.lax.map(lambda own: one(own, *data), layers))
    return {
        "JAX vmap": lambda: vectorised(*arguments).block_until_ready(),
        "JAX map": lambda: looped(*arguments).block_until_ready(),
    }
