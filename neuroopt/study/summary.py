"""The mean and spread of each measure, by data set and optimizer."""

from collections.abc import Mapping

import pandas as pd

from neuroopt.study.store import TRAILING


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Means and standard deviations are over the runs that did not fail."""
    measures = [name for name in runs.columns[3:] if name not in TRAILING]
    groups = runs.assign(failed=runs["status"] == "failed").groupby(
        ["dataset", "optimizer"], sort=False
    )
    counts = groups.agg(
        baseline=("baseline", "first"),
        runs=("run", "size"),
        failed=("failed", "sum"),
        success_rate=("success", "mean"),
    )
    moments = groups[measures].agg(["mean", "std"])
    moments.columns = [f"{measure}_{moment}" for measure, moment in moments.columns]
    return counts.join(moments)


def count_failures(
    summary: pd.DataFrame, tested: pd.DataFrame, headlines: Mapping[str, str]
) -> None:
    """Where runs failed, take the main score and the loss from the statistics' own summary."""
    tested = tested.set_index(summary.index.names)
    for place in summary.index[summary["failed"] > 0]:
        for measure, name in {headlines[place[0]]: "score", "train_loss": "train_loss"}.items():
            if f"{measure}_mean" in summary:
                moments = tested.loc[place, [name, f"{name}_sd"]].tolist()
                summary.loc[place, [f"{measure}_mean", f"{measure}_std"]] = moments
