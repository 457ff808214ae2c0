"""Keeping the chance of any false claim in a whole study to 5%.

A family is the pairwise tests of one measure, either across data sets or on each case. Holm's
correction works inside a family, and the 5% is divided between the families. The division depends
on the size of the study alone, never on its results.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from neuroopt.study.statistics import inference
from neuroopt.study.statistics.inference import ALPHA
from neuroopt.study.statistics.scores import MEASURES

# The main question keeps nearly the whole error rate, so that asking the others costs it little.
MAIN_ALPHA = 0.04


@dataclass(frozen=True, eq=False)
class Family:
    """Tests that are corrected together. `alpha` is zero where no result could be significant."""

    measure: str
    across: bool
    alpha: float
    tests: pd.DataFrame


def decide(
    pairwise: pd.DataFrame, across: pd.DataFrame, ranks: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, list[Family]]:
    """Add `p_holm`, `alpha`, `significant` and `better` to both tables, and list the families."""
    tables = {True: across.copy(), False: pairwise.copy()}
    members = {
        (measure, is_across): rows
        for measure in MEASURES
        for is_across, table in tables.items()
        if (rows := (table["measure"] == measure).to_numpy()).any()
    }
    alphas = _divide({key: _best_possible(tables[key[1]][rows]) for key, rows in members.items()})
    for table in tables.values():
        table["p_holm"], table["alpha"], table["significant"] = np.nan, 0.0, False
    for (measure, is_across), rows in members.items():
        table, alpha = tables[is_across], alphas.get((measure, is_across), 0.0)
        adjusted = inference.holm(table.loc[rows, "p"].to_numpy())
        friedman = ranks.loc[ranks["measure"] == measure, "friedman_p"]
        gate_open = not (is_across and (friedman >= ALPHA).any())
        table.loc[rows, "p_holm"], table.loc[rows, "alpha"] = adjusted, alpha
        table.loc[rows, "significant"] = (adjusted < alpha) & gate_open
    for table in tables.values():
        better = table["optimizer"].where(table.pop("ahead"), table["rival"])
        table["better"] = better.where(table["significant"], "")
        del table["smallest_p"]
    families = [
        Family(*key, alphas.get(key, 0.0), tables[key[1]][rows]) for key, rows in members.items()
    ]
    return tables[False], tables[True], families


def _best_possible(tests: pd.DataFrame) -> float:
    """The lowest adjusted p-value that any outcome could give."""
    return float(tests["smallest_p"].min() * max(1, tests["p"].count()))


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
