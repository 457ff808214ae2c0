"""The settings that follow from the size of a table. benchmarks/quality.py measures them."""

from neuroopt.core.objective import Optimizer


def hidden_layer_sizes(n_rows: int, n_outputs: int) -> tuple[int, ...]:
    """One layer."""
    return (16,) if n_outputs < 5 else (32,)


def alpha(n_classes: int) -> float:
    """The L2 penalty."""
    return 1.0


def max_evals(n_rows: int) -> int:
    """The budget."""
    return max(500, min(5000, 50_000_000 // n_rows))


def for_table(optimizer: Optimizer, n_rows: int) -> Optimizer:
    """The optimizer."""
    return optimizer
