"""Losses as DEAP's Fitness."""

from deap import base

from neuroopt import Array


class Loss(base.Fitness):
    """Lower is fitter. A subclass, since `creator` makes globals that unpickling overwrites."""

    weights = (-1.0,)


def assign(fitnesses: list[Loss], losses: Array) -> list[Loss]:
    """Give each fitness its loss. The `values` setter does the same, far more slowly."""
    for fitness, weighted in zip(fitnesses, (-losses).tolist(), strict=True):
        fitness.wvalues = (weighted,)
    return fitnesses
