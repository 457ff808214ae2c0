"""How large a network, how many pixels and how many evaluations suit an optimizer."""

from dataclasses import dataclass

import neuroopt
from neuroopt import Optimizer

DEFAULT_OPTIMIZER = "es:share=0.1+adam:learning_rate=0.004"
DEFAULT_VALIDATION_FRACTION = 0.15
MAX_PASSES, MAX_UNITS, MAX_PIXELS = 8, 1024, 5_000_000


@dataclass(frozen=True)
class Plan:
    """Defaults for one kind of optimizer.

    Attributes:
        first_hidden: The first pass visits every pixel, so its network is smaller.
        row_budget: Training rows that are scored in a pass, as evaluations times rows.
        most_evals: The limit on evaluations where rows are few.
        components: If set, networks are trained on this many whitened mixtures of the features.
    """

    pixels: int
    first_hidden: tuple[int, ...]
    hidden: tuple[int, ...]
    passes: int
    row_budget: int
    most_evals: int
    components: int | None


_MINI_BATCH_GRADIENTS = Plan(400_000, (32, 16), (48, 24), 3, 20_000_000, 400, None)
_ALL_ROWS = Plan(12_000, (8,), (8,), 3, 360_000_000, 30_000, 32)


def plan_for(optimizer: Optimizer) -> Plan:
    """Only gradient steps on mini-batches can afford many rows and weights."""
    while isinstance(optimizer, neuroopt.Chain):
        optimizer = optimizer.second
    stochastic = neuroopt.needs_gradient(optimizer) and getattr(optimizer, "batch_size", False)
    return _MINI_BATCH_GRADIENTS if stochastic else _ALL_ROWS
