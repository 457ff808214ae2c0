"""The time of each metric loss, in units of the default loss: `python -m benchmarks.losses`."""

from collections.abc import Iterator

import numpy as np

from benchmarks.timing import print_table, seconds_per_call
from benchmarks.workloads import OTHER_SHAPES, WORKLOADS, Workload

METRICS = ["accuracy", "balanced_accuracy", "f1", "mcc", "cost", "sensitivity", "roc_auc"]


def relative_times(workload: Workload, specs: list[str], weighted: bool = False) -> list[str]:
    """The workload's own loss in µs per population, then each of `specs` as a multiple."""
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 2, len(workload.load()[1])) if weighted else None
    problems = {s: workload.problem(loss=s, sample_weight=weights) for s in [workload.loss, *specs]}
    genomes = problems[workload.loss].space.sample(workload.population, rng)
    sides = {spec: lambda p=problem: p.evaluate(genomes) for spec, problem in problems.items()}
    unit, *others = seconds_per_call(sides).values()
    return [f"{1e6 * unit:,.0f} µs", *(f"{seconds / unit:.1f}x" for seconds in others)]


def classification_rows() -> Iterator[list[str]]:
    for name, workload in WORKLOADS.items():
        costs = 1 - np.eye(len(np.unique(workload.load()[1])))
        options = {"cost": f":matrix={costs.tolist()}", "sensitivity": ":positive=1"}
        specs = [metric + options.get(metric, "") for metric in METRICS]
        yield [name, *relative_times(workload, specs)]
        yield [f"{name}, unequal weights", *relative_times(workload, specs, weighted=True)]


def main() -> None:
    print_table(["workload", "log_loss", *METRICS], classification_rows())
    regression = ["regression", *relative_times(OTHER_SHAPES["regression"], ["mae"])]
    print_table(["workload", "squared_error", "mae"], [regression])


if __name__ == "__main__":
    main()
