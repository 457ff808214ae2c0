"""The optimizers' defaults beside other settings: `python -m benchmarks.defaults [DATA_FOLDER]`.

Networks are fitted to a sample of each table's rows, for 20,000 evaluations. DATA_FOLDER adds
the UCI tables named below, as `tables/NAME.csv` with a column `target`. The figures depend on the
seeds and not on the machine's load. XOR, Iris, Cancer and Heart are kept out on purpose.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import neuroopt
from benchmarks.timing import print_table
from neuroopt.data import preprocessing, splits

# Table, hidden units, rows, L2 penalty.
NETWORKS = [
    ("concrete", 2, 128, 0.0),
    ("glass", 8, 128, 0.0),
    ("wine", 8, 128, 0.3),
    ("concrete", 16, 128, 0.1),
    ("dermatology", 8, 128, 1.0),
    ("sonar", 8, 128, 0.1),
    ("wdbc", 16, 128, 0.3),
    ("digits", 32, 256, 0.1),
]
BUNDLED = ("wine", "wdbc", "digits")
SPECS = [
    "ga",
    "ga:crossover=blend",
    "ga:crossover=two_point",
    "ga:crossover=cycle",
    "ga:selection=sus",
    "ga:encoding=bits",
    "de",
    "de:archive_rate=0",
    "de:mutation=best/1",
    "de:mutation=rand/1,adaptive=false,repair=redraw,crossover_rate=0.9",
    "pso",
    "pso:topology=ring",
    "pso:inertia=0.73,inertia_fall=0,cognitive=1.5,social=1.5,velocity_limit=none",
    "aco",
    "aco:min_deviation=0,locality=0.1,deviation_scale=0.6",
    "aco:min_deviation=0,locality=0.1,deviation_scale=0.85",
    "random",
]
SEEDS = range(1000, 1005)  # not those of the search for the defaults


def problems(folder: Path | None) -> Iterator[tuple[str, neuroopt.NetworkProblem]]:
    for name, hidden, n_rows, alpha in NETWORKS:
        if name in BUNDLED:
            dataset = neuroopt.load_dataset(name)
        elif folder:
            dataset = neuroopt.load_dataset(folder / "tables" / f"{name}.csv", target="target")
        else:
            continue
        data = preprocessing.prepare(dataset, splits.holdout(dataset, 0.3, seed=0))
        rows = np.random.default_rng(0).permutation(len(data.y_train))[:n_rows]
        loss = "log_loss" if data.n_classes else "squared_error"
        X, y = data.X_train[rows], data.y_train[rows]
        problem = neuroopt.NetworkProblem(X, y, hidden, loss=loss, alpha=alpha)
        yield f"{name} {problem.space.dimension}", problem


def row(spec: str, networks: list[neuroopt.NetworkProblem]) -> list[str]:
    """Geometric means of the final loss: over everything, then for each network."""
    logs = np.log([[neuroopt.minimize(p, spec, seed=seed).fun for seed in SEEDS] for p in networks])
    return [f"`{spec}`", *(f"{np.exp(mean):.3f}" for mean in (logs.mean(), *logs.mean(axis=1)))]


def main(folder: Path | None) -> None:
    named = dict(problems(folder))
    print_table(["loss", "all", *named], (row(spec, list(named.values())) for spec in SPECS))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
