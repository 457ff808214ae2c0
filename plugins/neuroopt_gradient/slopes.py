"""Gradients that are safe to step along."""

import numpy as np

from neuroopt import Array, Objective


def finite_gradients(objective: Objective, genomes: Array) -> tuple[Array, Array]:
    """Values and gradients. A slope that is NaN or infinite becomes 0, and a vast one is capped."""
    values, gradients = objective.gradients(genomes)
    steepest = float(np.finfo(genomes.dtype).max) ** 0.5 / 4  # so that its square fits
    if not float(np.abs(gradients).max()) <= steepest:
        finite = np.where(np.isfinite(gradients), gradients, genomes.dtype.type(0))
        gradients = finite.clip(-steepest, steepest)
    return values, gradients
