"""Keeping the chance of any false claim in a whole study to 5%.

A family is the pairwise tests of one measure, either across data sets or on each case. Holm's
correction works inside a family, and the 5% is divided between the families. The division depends
on the size of the study, never on which optimizer did better.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from neuroopt.core.space import Array
from neuroopt.data.names import counted
from neuroopt.study.statistics import comparisons, inference
from neuroopt.study.statistics.inference import ALPHA
from neuroopt.study.statistics.scores import HELD_OUT, MEASURES, Scores

# The main question keeps nearly the whole error rate, so that asking the others costs it little.
MAIN_ALPHA = 0.04


@dataclass(frozen=True, eq=False)
class Family:
    """Tests that are corrected together. `alpha` is zero where no result could be significant."""

    measure: str
    across: bool
    alpha: float
    tests: pd.DataFrame

    @property
    def extent(self) -> str:
        """What a family across data sets rests on. Losses also come from test functions."""
        noun = "data set" if self.measure == HELD_OUT else "problem"
        return counted(self.tests["datasets"].iloc[0], noun)

    def has_too_few_runs(self, dataset: str) -> bool:
        """Whether even runs that do not overlap at all would, by themselves, not be significant."""
        smallest = self.tests.loc[self.tests["dataset"] == dataset, "smallest_p"].min()
        return bool(smallest * self.tests["p"].count() >= self.alpha)


class Decisions(NamedTuple):
    """Every test of a study. A claim is a row of `pairwise` or `across` that is `significant`."""

    pairwise: pd.DataFrame
    across: pd.DataFrame
    ranks: pd.DataFrame
    families: list[Family]


def decide(scores: list[Scores], is_baseline: Mapping[str, bool]) -> Decisions:
    """Test each pair of optimizers, which are the keys of `is_baseline`, and correct the tests."""
    optimizers = list(is_baseline)
    ranks, across = comparisons.across_datasets(scores, optimizers, [*is_baseline.values()])
    tables = {True: across, False: comparisons.on_each_case(scores, optimizers)}
    members = {
        (measure, is_across): rows
        for measure in MEASURES
        for is_across, table in tables.items()
        if (rows := table["measure"].to_numpy() == measure).any()
    }
    alphas = _divide({key: _best_possible(tables[key[1]], rows) for key, rows in members.items()})
    # A pair differs across data sets only if Friedman's test finds that any ranks do.
    alike = set(ranks["measure"][ranks["friedman_p"] >= ALPHA])
    for is_across, table in tables.items():
        adjusted, alpha = table["p"].to_numpy(copy=True), np.zeros(len(table))
        for key, rows in members.items():
            if key[1] == is_across:
                adjusted[rows], alpha[rows] = inference.holm(adjusted[rows]), alphas.get(key, 0)
        significant = (adjusted < alpha) & ~table["measure"].isin(alike if is_across else [])
        better = np.where(table.pop("ahead"), table["optimizer"], table["rival"])
        table["p_holm"], table["alpha"], table["significant"] = adjusted, alpha, significant
        table["better"] = np.where(significant, better, "")
    families = [
        Family(*key, alphas.get(key, 0.0), tables[key[1]][rows]) for key, rows in members.items()
    ]
    pairwise, across = (tables[key].drop(columns="smallest_p") for key in (False, True))
    return Decisions(pairwise, across, ranks, families)


def _best_possible(tests: pd.DataFrame, rows: Array) -> float:
    """The lowest adjusted p-value that any outcome could give."""
    smallest, p = (tests[name].to_numpy()[rows] for name in ("smallest_p", "p"))
    return float(smallest.min() * max(1, np.isfinite(p).sum()))


def _divide(best_possible: dict[tuple[str, bool], float]) -> dict[tuple[str, bool], float]:
    """The first family that is large enough is the main one. Others share what it leaves."""
    able = [key for key, p in best_possible.items() if p < MAIN_ALPHA]
    if not able:
        return {}
    main, *others = able
    while others:
        share = (ALPHA - MAIN_ALPHA) / len(others)
        weakest = max(others, key=best_possible.__getitem__)
        if best_possible[weakest] < share:
            return {main: MAIN_ALPHA, **dict.fromkeys(others, round(share, 12))}
        others.remove(weakest)
    return {main: ALPHA}


def datasets_needed(n_pairs: int) -> int:
    """The fewest data sets on which Wilcoxon's test can be the main question."""
    return next(n for n in range(1, 99) if inference.smallest_wilcoxon_p(n) * n_pairs < MAIN_ALPHA)
