"""What a reader must know before trusting the findings."""

from collections.abc import Iterator, Mapping

import pandas as pd

from neuroopt.data.names import counted
from neuroopt.study.statistics.verdict import Statement
from neuroopt.study.statistics.wording import listed

# Budgets count as unequal when one optimizer got this much more than another.
_UNEQUAL = 1.05


def cautions(
    runs: pd.DataFrame, targets: pd.DataFrame, names: Mapping[str, str], planned: int
) -> Iterator[Statement]:
    """Each caution that applies to these prepared runs."""
    if len(runs) < planned:
        yield Statement(
            "Unfinished",
            f"Only {len(runs):,} of {counted(planned, 'run')} are done, so all of this is "
            "provisional. Two optimizers are compared on the runs that both have.",
        )
    if runs["failed"].any():
        failures = runs.groupby("optimizer", sort=False)["failed"].agg(["sum", "size"])
        who = listed(f"{n} of {of} for {names[o]}" for o, n, of in failures.itertuples() if n)
        yield Statement(
            "Failures",
            f"{counted(runs['failed'].sum(), 'run')} failed: {who}. Each stays in, with a score of "
            "zero and the worst loss seen on its problem.",
        )
    if missed := (targets["runs"] - targets["reached"]).sum():
        yield Statement(
            "Missed targets",
            f"{missed:,} of {counted(targets['runs'].sum(), 'run')} did not reach the target. They "
            "stay in, and what they spent is charged to their optimizer.",
        )
    covered = runs.groupby("optimizer", sort=False)["dataset"].nunique()
    if len(runs) >= planned and (absent := covered.index[covered < runs["dataset"].nunique()]).size:
        yield Statement(
            "Not run everywhere",
            f"{listed(names[o] for o in absent)} did not run on every problem. Rankings across "
            "data sets leave out such a baseline, or else the problems that an optimizer lacks.",
        )
    yield from _unequal_budgets(runs, names)
    yield from _about_the_data(runs)
    if len(baselines := runs.loc[runs["baseline"], "optimizer"].unique()):
        verb = "is a baseline" if len(baselines) == 1 else "are baselines"
        yield Statement("Baselines", f"{listed(baselines)} {verb}, run for reference.")


def _unequal_budgets(runs: pd.DataFrame, names: Mapping[str, str]) -> Iterator[Statement]:
    exhausted = runs[runs["stop_reason"].isin(["max_evals", "max_iter", "max_time"])]
    spent = exhausted.groupby(["dataset", "optimizer"])["n_evals"].mean().unstack()
    ratios = spent.max(axis=1) / spent.min(axis=1)
    if (ratios > _UNEQUAL).any():
        case = ratios.idxmax()
        got = spent.loc[case]
        yield Statement(
            "Unequal budgets",
            f"The optimizers did not get the same number of evaluations: on {case}, "
            f"{names[got.idxmax()]} got {got.max():,.0f} and {names[got.idxmin()]} "
            f"{got.min():,.0f}. A lead may come from that alone.",
        )


def _about_the_data(runs: pd.DataFrame) -> Iterator[Statement]:
    scored = runs[runs["metric"] != ""]
    if len(seen := scored.loc[~scored["held_out"], "problem"].unique()):
        yield Statement(
            "Not held-out",
            f"Scores on {listed(seen)} come from the training rows, and are left out of the "
            "held-out tests.",
        )
    if len(fixed := scored.loc[scored["held_out"] & scored["fixed_split"], "problem"].unique()):
        yield Statement(
            "Fixed split",
            f"Every run on {listed(fixed)} uses the same split, so findings there hold for those "
            "test rows only.",
        )
    if 1 < runs["problem"].nunique() < runs["dataset"].nunique():
        yield Statement(
            "Related cases",
            "Networks and training sizes on one data set are not independent, so they are "
            "averaged into one score before data sets are counted.",
        )
