"""The seeds and the split of each run, which depend on no optimizer and on no other run."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuroopt.core.errors import NeurooptError
from neuroopt.core.space import Array
from neuroopt.data import splits
from neuroopt.data.dataset import Dataset
from neuroopt.study.problems.protocol import StudyProblem, Trial
from neuroopt.study.specification.settings import DEFAULT_TEST_FRACTION, Settings


def derive_seed(*names: str | int) -> int:
    """A seed from names. It has 48 bits, so that it survives a spreadsheet."""
    return int.from_bytes(hashlib.sha256(json.dumps(names).encode()).digest()[:6])


@dataclass(frozen=True)
class Trials:
    """Draws the trials of one problem. `seed` stands for the study's seed and the problem."""

    seed: int
    settings: Settings
    network: dict[str, Any]

    def draw(self, problem: StudyProblem, run: int) -> Trial:
        seed, size = derive_seed(self.seed, "trial", run), self.settings.training_size
        units = getattr(problem, "units", None)
        if units is None:
            return Trial(seed, training_size=size, network=self.network)
        table = units if isinstance(units, Dataset) else _stand_in(np.zeros(units), None)
        train, validation, test = self._split(table, run)
        if size and table is units:
            kept = derive_seed(self.seed, "size", run)
            train = splits.with_training_size(table, splits.Split(train, test), size, kept).train
        return Trial(seed, train, validation, test, size, self.network)

    def _split(self, table: Dataset, run: int) -> tuple[Array, Array | None, Array]:
        settings = self.settings
        if settings.split_counts:
            train, validation, test = _in_file_order(table, settings.split_counts)
            if validation is not None:
                return train, validation, test
        elif settings.test_rows is not None:
            train, test = splits.fixed(table, settings.test_rows)
        elif settings.folds:
            repeat, fold = divmod(run, settings.folds)
            seed = derive_seed(self.seed, "folds", repeat)
            train, test = splits.kfold(table, settings.folds, seed)[fold]
        else:
            fraction = settings.test_fraction or DEFAULT_TEST_FRACTION
            train, test = splits.holdout(table, fraction, derive_seed(self.seed, "split", run))
        if not settings.validation_fraction:
            return train, None, test
        if table.scored_on_training_rows:
            return train, train, test
        strata = table.y[train] if table.is_classification else np.zeros(len(train))
        rest = _stand_in(strata, None if table.groups is None else table.groups[train])
        seed = derive_seed(self.seed, "validation", run)
        inner = splits.holdout(rest, settings.validation_fraction, seed)
        return train[inner.train], train[inner.test], test


def describe_split(problem: StudyProblem, settings: Settings) -> dict[str, Any] | None:
    """What decides the splits of a problem, as plain data. The number of runs does not."""
    units = getattr(problem, "units", None)
    if units is None:
        return None
    split: dict[str, Any]
    if settings.split_counts:
        split = {"kind": "fixed", "split_counts": settings.split_counts}
    elif settings.test_rows is not None:
        split = {"kind": "fixed", "test_rows": sorted(set(settings.test_rows))}
    elif settings.folds:
        split = {"kind": "kfold", "folds": settings.folds}
    else:
        fraction = settings.test_fraction or DEFAULT_TEST_FRACTION
        split = {"kind": "holdout", "test_fraction": fraction}
    return split | {
        "grouped": getattr(units, "groups", None) is not None,
        "validation": settings.validates,
        "validation_fraction": settings.validation_fraction,
    }


def _in_file_order(table: Dataset, counts: tuple[int, ...]) -> tuple[Array, Array | None, Array]:
    if sum(counts) != table.n_rows:
        raise NeurooptError(f"split_counts add up to {sum(counts):,}, not to {table.n_rows:,}.")
    train, *others = np.split(np.arange(table.n_rows), np.cumsum(counts[:-1]))
    for rows in others:
        splits.fixed(table, rows)  # refuses to divide a group
    return train, others[0] if len(others) == 2 else None, others[-1]


def _stand_in(strata: Array, groups: Array | None) -> Dataset:
    """A table with nothing but what a split looks at."""
    task = "classification" if len(np.unique(strata)) > 1 else "regression"
    return Dataset(np.zeros((len(strata), 1)), strata, task, name="it", groups=groups)
