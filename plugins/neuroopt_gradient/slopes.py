"""Gradients that are safe to step along."""

import numpy as np

from neuroopt import Array, Objective


def finite_gradients(objective: Objective, genomes: Array) -> tuple[Array, Array]:
    """Values and gradients, with 0 for each slope that is NaN or infinite."""
    values, gradients = objective.gradients(genomes)
    finite = np.isfinite(gradients)
    return values, gradients if finite.all() else np.where(finite, gradients, 0)
