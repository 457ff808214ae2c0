"""A genetic algorithm and differential evolution, on DEAP."""

import neuroopt
from neuroopt_deap.de import DifferentialEvolution
from neuroopt_deap.ga import GeneticAlgorithm
from neuroopt_deap.operators import batch

__all__ = ["DifferentialEvolution", "GeneticAlgorithm", "batch"]


@neuroopt.hookimpl
def neuroopt_optimizers() -> dict[str, type]:
    return {"ga": GeneticAlgorithm, "de": DifferentialEvolution}
