"""Fitting the user's operators to a population that is one matrix."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

import neuroopt
from neuroopt import Array, seeded_globals
from neuroopt_deap.isolation import isolated

Operator: TypeAlias = Callable[..., Any]


def batch(operator: Operator) -> Operator:
    """Mark a `mate` or `mutate` operator that takes matrices, with a genome in each row."""
    operator.is_batch = True  # type: ignore[attr-defined]
    return operator


def unwrapped(operator: Operator) -> Operator:
    """The function inside `partial` and `Toolbox.register`."""
    return unwrapped(operator.func) if isinstance(operator, partial) else operator


def chosen_operators(owner: str, toolbox: Any, **options: Any) -> dict[str, Any]:
    """For each alias, the operator in the user's toolbox, or else the option's value."""
    if toolbox is not None and not any(hasattr(toolbox, alias) for alias in options):
        raise neuroopt.NeurooptError(
            f"{owner}: toolbox must be a DEAP Toolbox with at least one of {', '.join(options)}."
        )
    return {alias: getattr(toolbox, alias, option) for alias, option in options.items()}


def on_matrices(
    operator: Operator, rng: np.random.Generator, *, takes: int, gives: int
) -> Operator:
    """Make the user's operator one whose first `takes` arguments are matrices, and `gives` results.

    Unless it is marked as batch, it runs on lists: DEAP's slice crossovers silently leave the
    second child unchanged on NumPy arrays.
    """
    name = getattr(unwrapped(operator), "__name__", repr(operator))
    is_batch = any(hasattr(layer, "is_batch") for layer in (operator, unwrapped(operator)))
    operator = isolated(operator, rng)

    def on_lists(*matrices: Array) -> list[Any]:
        try:
            return list(map(operator, *(matrix.tolist() for matrix in matrices)))
        except (AttributeError, TypeError) as error:
            raise neuroopt.NeurooptError(
                f"the operator {name} failed on plain lists of genes: {error}. Bind any further "
                "arguments with functools.partial or Toolbox.register."
            ) from error

    def apply(*arguments: Any) -> Array | list[Array]:
        genomes = arguments[0]
        with seeded_globals(rng):
            if is_batch:
                made = operator(*(a.copy() for a in arguments[:takes]), *arguments[takes:])
                made = [made] if gives == 1 else made
            else:
                made = on_lists(*arguments[:takes])
        try:
            matrices = np.array(made, genomes.dtype)
        except (TypeError, ValueError):
            matrices = np.empty(0)
        if matrices.ndim == 3 and not is_batch:
            matrices = matrices.swapaxes(0, 1)[:gives]
        if matrices.shape != (gives, *genomes.shape):
            wanted = "matrices of the shape" if is_batch else "a tuple of individuals of the length"
            raise neuroopt.NeurooptError(f"the operator {name} must return {wanted} that it got.")
        results = list(np.ascontiguousarray(matrices))
        return results[0] if gives == 1 else results

    return apply


def on_pairs(operator: Operator, rng: np.random.Generator) -> Operator:
    """Map the user's operator over two lists."""

    def apply(firsts: list[Any], seconds: list[Any]) -> list[Any]:
        with seeded_globals(rng):
            return list(map(operator, firsts, seconds))

    return apply
