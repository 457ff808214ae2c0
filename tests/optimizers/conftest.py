import numpy as np
import pytest

import neuroopt


class Recorded:
    """A problem that keeps every batch it is given. By default a sphere centred on 1."""

    def __init__(self, dimension=6, function=None, space=None, dtype=np.float64):
        self.space = space or neuroopt.Space([-5] * dimension, [5] * dimension, dtype=dtype)
        self.function = function or (lambda x: ((x - 1.0) ** 2).sum(axis=1))
        self.batches = []

    def evaluate(self, genomes):
        self.batches.append(genomes.copy())
        return self.function(genomes)


@pytest.fixture(scope="session")
def recorded():
    return Recorded


@pytest.fixture
def rng():
    return np.random.default_rng(0)
