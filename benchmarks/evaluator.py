"""The fused evaluator beside NumPy and JAX: `python -m benchmarks.evaluator` (extra `bench`).

JAX takes its thread count from the cores that it may use. So all sides run in two processes in
turn, one of them held to a single core (on Linux), and each side keeps its better figure.
"""

import multiprocessing
import os
import time
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import threadpoolctl

import neuroopt
from benchmarks.rival_evaluators import jax_scorers, numpy_scorer
from benchmarks.timing import print_table, seconds_per_call
from benchmarks.workloads import OTHER_SHAPES, WORKLOADS, synthetic

SHAPES = WORKLOADS | OTHER_SHAPES
MATRIX_SIZE = 2048


def hold_to_one_core() -> None:
    threadpoolctl.threadpool_limits(1)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def timed(sides: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Seconds per call, with a pause after each side, in which its threads stop spinning."""
    spaced = {}
    for name, call in sides.items():
        pause = 0.15 if name in ("NumPy", "BLAS") else 0.02  # OpenBLAS spins for about 0.1 s
        spaced |= {name: call, f"after {name}": partial(time.sleep, pause)}
    seconds = seconds_per_call(spaced, rounds=3, spell=0.08)
    return {name: seconds[name] for name in sides}


def evaluation_rates(name: str) -> dict[str, float]:
    problem = SHAPES[name].problem(backend="numba")
    genomes = problem.space.sample(SHAPES[name].population, np.random.default_rng(0))
    sides = {
        "ours": lambda: problem.evaluate(genomes),
        "NumPy": numpy_scorer(problem.evaluator, genomes),
        **jax_scorers(problem.evaluator, genomes),
    }
    for call in sides.values():
        np.testing.assert_allclose(call(), sides["ours"](), rtol=1e-4)
    return {side: len(genomes) / seconds for side, seconds in timed(sides).items()}


def flop_rates() -> dict[str, float]:
    problem = WORKLOADS["digits"].problem(backend="numba")
    genomes = problem.space.sample(50, np.random.default_rng(0))
    matrix = np.random.default_rng(0).random((MATRIX_SIZE, MATRIX_SIZE), np.float32)
    product = np.empty_like(matrix)
    seconds = timed(
        {
            "ours": lambda: problem.evaluate(genomes),
            "BLAS": lambda: np.matmul(matrix, matrix, out=product),
        }
    )
    # Only the products with weights count: biases, tanh and the loss are on top.
    weights = problem.network.n_weights - len(problem.network.bias_positions())
    products = len(genomes) * problem.n_rows * weights
    return {
        "ours": 2e-9 * products / seconds["ours"],
        "BLAS": 2e-9 * MATRIX_SIZE**3 / seconds["BLAS"],
    }


def speed_rows(workers: list[ProcessPoolExecutor]) -> Iterator[list[str]]:
    for name in SHAPES:
        one, every = (worker.submit(evaluation_rates, name).result() for worker in workers)
        best = {side: max(one[side], every[side]) for side in one}
        jax = max(best["JAX vmap"], best["JAX map"])
        rates = one["ours"], every["ours"], best["NumPy"], jax
        lead = every["ours"] / max(best["NumPy"], jax)
        yield [name, *(f"{rate:,.0f}" for rate in rates), f"{lead:.1f}x"]


def small_call_rows() -> Iterator[list[str]]:
    for name, workload in WORKLOADS.items():
        problem, rng = workload.problem(backend="numba"), np.random.default_rng(0)
        genome, rows = problem.space.sample(1, rng), rng.integers(problem.n_rows, size=128)
        sides = {
            "value": lambda p=problem, x=genome: p.evaluate(x),
            "gradient": lambda p=problem, x=genome: p.gradients(x),
            "take": lambda p=problem, rows=rows: p.take(rows),
        }
        seconds = seconds_per_call(sides, rounds=3, spell=0.05)
        yield [name, *(f"{1e6 * each:,.1f}" for each in seconds.values())]


def memory_row() -> list[str]:
    X, y = synthetic(1_000_000, 16, 2)
    tracemalloc.start()  # the kernels allocate nothing themselves, so this sees all
    problem = neuroopt.NetworkProblem(X, y, (12,), backend="numba")
    problem.evaluate(problem.space.sample(50, np.random.default_rng(0)))
    data, added = X.nbytes + y.nbytes, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [f"{data / 1e6:.0f} MB", f"{(data + added) / 1e6:.0f} MB", f"{1 + added / data:.2f}x"]


def main() -> None:
    for library in threadpoolctl.threadpool_info():
        if library["user_api"] == "blas":
            kernel, threads = library.get("architecture"), library["num_threads"]
            print(f"BLAS: {library['prefix']}, {kernel} kernel, {threads} threads\n")
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, spawn, hold_to_one_core) as one_core,
        ProcessPoolExecutor(1, spawn) as all_cores,
    ):
        workers = {"one": one_core, "all": all_cores}
        header = ["evaluations per second", "ours, one core", "ours", "NumPy", "JAX", "lead"]
        print_table(header, speed_rows(list(workers.values())))
        rates = {cores: worker.submit(flop_rates).result() for cores, worker in workers.items()}
    print_table(
        ["cores", "digits, GFLOP/s", "matrix product, GFLOP/s", "share"],
        (
            [
                cores,
                f"{rate['ours']:.0f}",
                f"{rate['BLAS']:.0f}",
                f"{rate['ours'] / rate['BLAS']:.0%}",
            ]
            for cores, rate in rates.items()
        ),
    )
    print_table(["µs", "one value", "one gradient", "taking 128 rows"], small_call_rows())
    print_table(["a million rows of 16 features", "peak, data included", "ratio"], [memory_row()])


if __name__ == "__main__":
    main()
