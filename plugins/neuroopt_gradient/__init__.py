"""Gradient methods, and hybrids of them with population optimizers."""

import neuroopt
from neuroopt_gradient.adam import Adam
from neuroopt_gradient.backprop import Backprop
from neuroopt_gradient.hybrids import EvolvedBackprop, Memetic
from neuroopt_gradient.lbfgs import LBFGS


@neuroopt.hookimpl
def neuroopt_optimizers() -> dict[str, type]:
    return {
        "backprop": Backprop,
        "adam": Adam,
        "lbfgs": LBFGS,
        "gann": EvolvedBackprop,
        "memetic": Memetic,
    }
