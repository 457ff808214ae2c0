"""One run of one optimizer on one problem."""

import math
from dataclasses import dataclass, field

import numpy as np

from neuroopt.core.errors import NeurooptError, plain_interrupts
from neuroopt.core.meter import Callback, Meter, StopRun, Usage
from neuroopt.core.objective import Objective, Optimizer
from neuroopt.core.problem import Problem
from neuroopt.core.space import Array
from neuroopt.core.validation import ValidationMonitor


@dataclass(frozen=True, eq=False)
class Result:
    """The best genome that the meter saw, and what it cost.

    `stop_reason` is max_evals, max_iter, max_time, target, validation, callback, or returned when
    the optimizer stopped by itself. `history` has a record per improvement, with the fields
    n_evals, n_iter, seconds and fun. `n_evals` is what was charged; `n_values` counts the genomes
    scored, and `n_gradients` those of them that came with a gradient.
    """

    x: Array = field(repr=False)
    fun: float
    n_evals: int
    n_iter: int
    seconds: float
    stop_reason: str
    history: np.recarray = field(repr=False)
    n_values: int
    n_gradients: int
    backend: str | None


def run(
    problem: Problem,
    optimizer: Optimizer,
    *,
    limits: Usage,
    target: float,
    rng: np.random.Generator,
    start_seed: np.random.SeedSequence,
    first_genomes: Array | None,
    callback: Callback | None,
    validation: ValidationMonitor | None,
) -> Result:
    """Meter `optimizer` until something stops it. `neuroopt.minimize` checks the arguments."""
    monitors = {"callback": callback, "validation": validation}
    meter = Meter(limits, target, {why: watch for why, watch in monitors.items() if watch})
    name, cost = type(optimizer).__name__, getattr(problem, "cost", 1.0)
    if limits.evals < cost:
        raise NeurooptError(f"max_evals must be at least {math.ceil(cost)}, the cost of a genome.")
    objective = Objective(
        problem.space,
        problem,
        meter,
        meter.budget,
        meter.best,
        name,
        start_seed,
        first_genomes,
        cost,
    )
    try:
        with plain_interrupts():
            optimizer.minimize(objective, rng)
        meter.stop_if_due(meter.budget)  # in case the optimizer swallowed the stop
        reason = "returned"
    except StopRun as stop:
        reason = stop.reason
    seconds = meter.seconds

    best = meter.best
    if validation and reason != "target":
        validation(meter.progress())
        best = validation.chosen if validation.value < math.inf else best
    if best.x is None:
        raise NeurooptError(
            f"{name} found no finite loss in {meter.n_evals:,} evaluations. Check the problem for "
            "NaN or overflow."
            if meter.n_evals
            else f"{name} ended without evaluating any genome."
        )
    return Result(
        x=best.x.copy(),
        fun=best.fun,
        n_evals=meter.n_evals,
        n_iter=meter.n_iter,
        seconds=seconds,
        stop_reason=reason,
        history=meter.history(),
        n_values=meter.n_values,
        n_gradients=meter.n_gradients,
        backend=getattr(problem, "backend", None),
    )
