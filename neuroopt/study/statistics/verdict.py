"""The findings in plain words. A difference is named only where its test is significant."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from neuroopt.study.statistics.families import Family, datasets_needed
from neuroopt.study.statistics.scores import HELD_OUT, LOSS
from neuroopt.study.statistics.wording import capitalised, counted, listed

_MOST_CLAUSES = 4


class Statement(NamedTuple):
    """A paragraph of the verdict."""

    topic: str
    text: str


def headline(
    runs: pd.DataFrame, families: list[Family], names: Mapping[str, str], titles: Mapping[str, str]
) -> str:
    """One sentence on the study's main question."""
    if runs.empty:
        return "No run has finished yet."
    if runs["failed"].all():
        return "Every run failed, so there is nothing to compare."
    if len(names) == 1:
        return f"Only {listed(names.values())} ran, so there is nothing to compare."
    main = max(families, key=lambda family: family.alpha, default=None)
    if main is None or not main.alpha:
        return "This study is too small to decide between the optimizers."
    on, shown = titles[main.measure], _shown(main.tests)
    if shown.empty:
        where = " across the data sets" if main.across else ""
        return f"No difference in {on} is shown between the optimizers{where}."
    if main.across:
        where = f"across {counted(main.tests['datasets'].iloc[0], 'data set')}"
        needed = len(names) - 1
    else:
        cases = main.tests["dataset"].unique()
        where = f"on {listed(cases)}"
        needed = (len(names) - 1) * len(cases)
    wins = shown["better"].value_counts()
    if wins.iloc[0] == needed:
        rivals = [name for optimizer, name in names.items() if optimizer != wins.index[0]]
        beaten = rivals[0] if len(rivals) == 1 else "every other optimizer"
        return f"{names[wins.index[0]]} beats {beaten} in {on} {where}."
    return f"The optimizers differ in {on}, but none is shown to be the best overall."


def findings(
    families: list[Family], names: Mapping[str, str], titles: Mapping[str, str]
) -> list[Statement]:
    """A paragraph per measure."""
    sentences: dict[str, list[str]] = {}
    for family in families:
        if family.alpha:
            say = _across if family.across else _on_cases
            sentences.setdefault(titles[family.measure], []).append(say(family, names))
    return [Statement(capitalised(title), " ".join(text)) for title, text in sentences.items()]


def size_limits(families: list[Family]) -> list[Statement]:
    """What the study is too small to say, on the measure that matters most."""
    sentences = []
    first = next((family.measure for family in families), None)
    for family in (f for f in families if f.measure == first and not f.alpha):
        if family.across:
            have, need = family.tests["datasets"].iloc[0], datasets_needed(len(family.tests))
            kind = "held-out data set" if first == HELD_OUT else "problem"
            sentences.append(
                f"With {counted(have, kind)} the study is too small to say which optimizer is "
                f"better in general: that takes at least {need}."
            )
        else:
            most = counted(family.tests["runs"].max(), "run")
            sentences.append(f"With {most} each, no test on a single problem can decide.")
    return [Statement("Size", " ".join(sentences))] if sentences else []


def _across(family: Family, names: Mapping[str, str]) -> str:
    where = f"Across {counted(family.tests['datasets'].iloc[0], 'data set')}"
    shown = _shown(family.tests)
    if shown.empty:
        return f"{where}, no difference is shown."
    return f"{where}, {_who_beats_whom(shown, names)}."


def _on_cases(family: Family, names: Mapping[str, str]) -> str:
    cases, shown = family.tests["dataset"].unique(), _shown(family.tests)
    if shown.empty:
        return f"On {listed(cases)}, no difference is shown. {_resolution(family)}"
    if shown["dataset"].nunique() > _MOST_CLAUSES:
        wins = shown["better"].value_counts()
        leaders = listed(names[optimizer] for optimizer in wins.index[wins == wins.iloc[0]])
        return (
            f"Taking the problems one at a time, {len(shown):,} of {len(family.tests):,} pairwise "
            f"comparisons show a difference; the most wins ({wins.iloc[0]:,}) go to {leaders}."
        )
    alike: dict[str, list[str]] = {}
    for case, tests in shown.groupby("dataset", sort=False):
        alike.setdefault(_who_beats_whom(tests, names), []).append(str(case))
    sentences = [f"On {listed(where)}, {outcome}." for outcome, where in alike.items()]
    if undecided := [case for case in cases if case not in set(shown["dataset"])]:
        sentences.append(f"On {listed(undecided)}, no difference is shown.")
    return " ".join(sentences)


def _resolution(family: Family) -> str:
    """Keep "no difference shown" from being read as "equal"."""
    margin = ((family.tests["high"] - family.tests["low"]) / 2).median()
    if family.measure == LOSS or not margin > 0:
        return "That does not prove them equal."
    return f"That does not prove them equal: a typical difference is known to ±{margin:.2g}."


def _who_beats_whom(shown: pd.DataFrame, names: Mapping[str, str]) -> str:
    worse = shown["rival"].where(shown["better"] == shown["optimizer"], shown["optimizer"])
    pairs = set(zip(shown["better"], worse, strict=True))
    winners: dict[tuple[str, ...], list[str]] = {}
    for optimizer in names:
        if beaten := tuple(rival for rival in names if (optimizer, rival) in pairs):
            winners.setdefault(beaten, []).append(optimizer)

    def spell(optimizers: Iterable[str]) -> str:
        return listed((names[optimizer] for optimizer in optimizers), most=6)

    groups = sorted(winners.items(), key=lambda group: -len(group[0]))
    clauses = []
    for beaten, who in groups[:_MOST_CLAUSES]:
        everyone = len(beaten) > 2 and len(beaten) + len(who) == len(names)
        whom = "all the others" if everyone else spell(beaten)
        clauses.append(f"{spell(who)} {'beats' if len(who) == 1 else 'beat'} {whom}")
    if more := sum(len(beaten) * len(who) for beaten, who in groups[_MOST_CLAUSES:]):
        clauses.append(f"the tables show {counted(more, 'more difference')}")
    return "; ".join(clauses)


def _shown(tests: pd.DataFrame) -> pd.DataFrame:
    return tests[tests["significant"]]
