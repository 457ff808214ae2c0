from types import SimpleNamespace

import numpy as np
import pytest

import neuroopt


class Recorded:
    """A shifted sphere with a gradient, which keeps every value that it gave."""

    def __init__(self, dimension=3):
        self.space = neuroopt.Space([-5] * dimension, [5] * dimension)
        self.batches, self.values = [], []

    def evaluate(self, genomes):
        values = ((genomes - 1) ** 2).sum(axis=1)
        self.batches.append(genomes.copy())
        self.values.extend(values)
        return values

    def gradients(self, genomes):
        return self.evaluate(genomes), 2 * (genomes - 1)


@pytest.fixture(scope="session")
def sphere():
    return Recorded


@pytest.fixture(scope="session")
def optimizer():
    """Make an optimizer from a function of (objective, rng)."""
    return lambda minimize: SimpleNamespace(minimize=minimize)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 4)).astype(np.float32)
    return X, (X[:, 0] + X[:, 1] > 0).astype(int)
