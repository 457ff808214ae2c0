"""Reading a folder's current study from its store alone, finished or not."""

import json
import math
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from neuroopt.core.errors import NeurooptError
from neuroopt.core.space import Array
from neuroopt.study import store
from neuroopt.study.store import LEADING, TRAILING
from neuroopt.study.summary import summarise

if TYPE_CHECKING:
    from neuroopt.study.statistics import Analysis

_ALWAYS_SCORED = "test_accuracy"


@dataclass(frozen=True, eq=False)
class Study:
    """The results of a study.

    Attributes:
        specification: Everything resolved, as plain data: `seed`, and the lists `optimizers` and
            `datasets`, whose members' `name` is the one in `runs`.
        environment: Versions and hardware.
        n_planned: How many runs the finished study has.
        runs: A row per run that ended, failed ones included. Rows that share `dataset` and `run`
            are paired.
        histories: For each row of `runs`, a record per improvement, with the fields n_evals,
            n_iter, seconds and fun. A failed run's is empty.
    """

    folder: Path
    specification: dict[str, Any] = field(repr=False)
    environment: dict[str, Any] = field(repr=False)
    n_planned: int
    runs: pd.DataFrame = field(repr=False)
    histories: list[Array] = field(repr=False)

    @property
    def failures(self) -> pd.DataFrame:
        """The runs that failed, with their reasons."""
        failed = self.runs[self.runs["status"] == "failed"]
        return failed[["dataset", "optimizer", "run", "error"]]

    @property
    def summary(self) -> pd.DataFrame:
        """A row per data set and optimizer: counts of runs, then each measure's mean and std."""
        return summarise(self.runs)

    @cached_property
    def statistics(self) -> "Analysis":
        """The `verdict`, and the tables behind it: intervals, ranks and pairwise tests."""
        from neuroopt.study.statistics import analyse

        return analyse(self.runs, self.specification["datasets"], self.n_planned)

    def genome(self, dataset: str, optimizer: str, run: int) -> Array:
        """The best genome of one run."""
        runs = self.runs
        chosen = (runs["dataset"] == dataset) & (runs["optimizer"] == optimizer)
        keys = runs["key"][chosen & (runs["run"] == run) & (runs["status"] == "ok")]
        if keys.empty:
            raise NeurooptError(f"there is no finished run {run} of {optimizer} on {dataset}.")
        with store.reading(self.folder) as database:
            query = "SELECT genome, genome_dtype FROM runs WHERE key = ?"
            return np.frombuffer(*database.execute(query, (keys.iloc[0],)).fetchone()).copy()


def load_study(folder: str | os.PathLike[str]) -> Study:
    """Read the study that last ran, or is running, in `folder`."""
    with store.reading(folder) as database:
        latest = "SELECT specification, environment FROM studies ORDER BY id DESC"
        specification, environment = map(json.loads, database.execute(latest).fetchone())
        (n_planned,) = database.execute("SELECT count(*) FROM plan").fetchone()
        ended = database.execute(
            "SELECT plan.dataset, plan.optimizer, plan.run, key, record, history "
            "FROM plan JOIN runs USING (key) ORDER BY position"
        ).fetchall()
    baselines = {entry["name"] for entry in specification["optimizers"] if entry["baseline"]}
    datasets = {entry["name"]: entry for entry in specification["datasets"]}
    rows, histories = [], []
    for dataset, optimizer, run, key, record, packed in ended:
        histories.append(np.frombuffer(packed, store.HISTORY))
        row = json.loads(record) | _success(histories[-1], datasets[dataset]["success"])
        row["training_size"] = datasets[dataset]["training_size"] or math.nan
        place = {"dataset": dataset, "optimizer": optimizer, "run": run, "key": key}
        rows.append(row | place | {"baseline": optimizer in baselines})
    return Study(Path(folder), specification, environment, n_planned, _table(rows), histories)


def _success(history: Array, threshold: float | None) -> dict[str, float]:
    """Whether and when a run reached the threshold. A failed run did not."""
    if threshold is None:
        return {}
    reached = history[history["fun"] <= threshold]
    evals, iterations, seconds, _ = reached[0].item() if len(reached) else [math.nan] * 4
    return {
        "success": float(len(reached) > 0),
        "evals_to_target": evals,
        "iterations_to_target": iterations,
        "seconds_to_target": seconds,
    }


def _table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    own = [name for name in table if name not in (*LEADING, *TRAILING, "timeout")]
    return table.reindex(columns=[*LEADING, *dict.fromkeys([_ALWAYS_SCORED, *own]), *TRAILING])
