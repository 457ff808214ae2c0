"""The settings that follow from the shape of a table. benchmarks/quality.py measures them."""

import math
from dataclasses import replace

from neuroopt.api import DEFAULT_MAX_EVALS
from neuroopt.core.chain import Chain
from neuroopt.core.objective import Optimizer
from neuroopt.registry import options_of, resolve

# Past this many rows the default budget stops growing with the table, until it meets the floor.
_LARGE_TABLE = 50_000
_FEWEST_EVALS = 500
# From here on, mini-batches pay for an optimizer that has to restart on each one.
_BATCHED_ROWS = 5_000


def hidden_layer_sizes(n_rows: int, n_outputs: int) -> tuple[int, ...]:
    """One layer. A search without gradients pays for every weight, so it is a narrow one."""
    return (24,) if n_outputs <= 12 or n_rows < 5_000 else (64,)


def alpha(n_rows: int, n_inputs: int) -> float:
    """The L2 penalty. Every input is one more way to fit noise, so it grows with their number.

    A handful of rows, such as XOR's four, must still be able to outweigh it.
    """
    return min(4.0, 0.15 * n_inputs, n_rows**1.5 / 400)


def max_evals(optimizer: Optimizer, n_rows: int, n_weights: int) -> int:
    """A budget that suits the kind of optimizer, and shrinks on a large table."""
    if _needs_gradient(optimizer):
        evals = 3_000.0
    elif "batch_size" in options_of(optimizer):
        # About the same time per row for any network: handling a genome costs as much as 700
        # weights do. A tiny table gets more, or it would see too few generations.
        evals = max(2_000, 8e6 / (n_weights + 700)) * (1 + 60 / max(n_rows, 60))
    else:
        evals = DEFAULT_MAX_EVALS
    return max(_FEWEST_EVALS, math.ceil(evals * min(1, _LARGE_TABLE / n_rows)))


def for_table(optimizer: Optimizer, n_rows: int) -> Optimizer:
    """On a large table, put mini-batches around a population optimizer that has none."""
    if n_rows < _BATCHED_ROWS:
        return optimizer
    if isinstance(optimizer, Chain):
        first, second = (for_table(stage, n_rows) for stage in (optimizer.first, optimizer.second))
        return replace(optimizer, first=first, second=second)
    options = options_of(optimizer)
    if "population_size" not in options or "batch_size" in options or _needs_gradient(optimizer):
        return optimizer
    return resolve("optimizer", "minibatch", optimizer=optimizer)


def _needs_gradient(optimizer: Optimizer) -> bool:
    if isinstance(optimizer, Chain):
        return _needs_gradient(optimizer.first) or _needs_gradient(optimizer.second)
    return getattr(optimizer, "needs_gradient", False)
