"""The findings in plain words. A difference is named only where its test is significant."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from neuroopt.data.names import counted
from neuroopt.study.statistics.families import Family, datasets_needed
from neuroopt.study.statistics.scores import LOSS
from neuroopt.study.statistics.wording import capitalised, listed

_MOST_CASES_NAMED, _LONGEST_SENTENCE = 4, 170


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
        where = f" across {main.extent}" if main.across else ""
        return f"No difference in {on} is shown between the optimizers{where}."
    if main.across:
        where = f"across {main.extent}"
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
    if main.across and (wins == wins.iloc[0]).sum() == 1:
        return (
            f"{names[wins.index[0]]} beats {wins.iloc[0]} of its {needed} rivals in {on} {where}, "
            "but none is shown to beat all."
        )
    return f"The optimizers differ in {on}, but none is shown to be the best overall."


def findings(
    families: list[Family], names: Mapping[str, str], titles: Mapping[str, str]
) -> list[Statement]:
    """A paragraph per measure."""
    sentences: dict[str, list[str]] = {}
    for family in families:
        if family.alpha:
            say = _across if family.across else _on_cases
            sentences.setdefault(titles[family.measure], []).append(say(family, list(names)))
    return [Statement(capitalised(title), " ".join(text)) for title, text in sentences.items()]


def size_limits(families: list[Family]) -> list[Statement]:
    """What the study is too small to say, on the measure that matters most."""
    sentences = []
    first = next((family.measure for family in families), None)
    for family in (f for f in families if f.measure == first and not f.alpha):
        if family.across:
            have = family.extent.replace("data set", "held-out data set")
            need = datasets_needed(len(family.tests))
            sentences.append(
                f"With {have} the study is too small to say which optimizer is "
                f"better in general: that takes at least {need}."
            )
        else:
            most = counted(family.tests["runs"].max(), "run")
            sentences.append(f"With {most} each, no test on a single problem can decide.")
    return [Statement("Size", " ".join(sentences))] if sentences else []


def _across(family: Family, optimizers: list[str]) -> str:
    where = f"Across {family.extent}"
    shown = _shown(family.tests)
    if shown.empty:
        return f"{where}, no difference is shown."
    return f"{where}, {_who_beats_whom(shown, optimizers)}."


def _on_cases(family: Family, optimizers: list[str]) -> str:
    cases = list(family.tests["dataset"].unique())
    everywhere = f"all {len(cases):,} problems tested" if len(cases) > 3 else listed(cases)
    shown = _shown(family.tests)
    if shown.empty:
        where = f"each of the {len(cases):,} problems tested" if len(cases) > 3 else everywhere
        return f"On {where}, no difference is shown. {_resolution(family)}"
    times = shown.groupby(["optimizer", "rival", "better"])["dataset"].transform("size")
    always, sometimes = shown[times == len(cases)], shown[times < len(cases)]
    outcomes = (
        {everywhere: _who_beats_whom(always, optimizers, sometimes.empty)} if len(always) else {}
    )
    if sometimes["dataset"].nunique() <= _MOST_CASES_NAMED:
        alike: dict[str, list[str]] = {}
        for case, tests in sometimes.groupby("dataset", sort=False):
            alike.setdefault(_who_beats_whom(tests, optimizers, always.empty), []).append(str(case))
        decided = set(shown["dataset"])
        for case in (case for case in cases if case not in decided):
            few = family.has_too_few_runs(case)
            outcome = "the runs are too few to decide" if few else "no difference is shown"
            alike.setdefault(outcome, []).append(case)
        outcomes |= {listed(where): outcome for outcome, where in alike.items()}
        return " ".join(f"On {where}, {outcome}." for where, outcome in outcomes.items())
    return "".join(f"On {where}, {outcome}. " for where, outcome in outcomes.items()) + (
        f"Taking the problems one at a time, {len(shown):,} of {len(family.tests):,} pairwise "
        "comparisons show a difference."
    )


def _resolution(family: Family) -> str:
    """Keep "no difference shown" from being read as "equal"."""
    tests = family.tests
    margin, largest = ((tests["high"] - tests["low"]) / 2).median(), tests["advantage"].abs().max()
    if family.measure == LOSS or not margin > 0:
        return "That does not prove them equal."
    text = f"That does not prove them equal: differences are typically uncertain by ±{margin:.2g}"
    if largest > margin:  # which would seem to contradict the verdict
        text += (
            f", and the largest, {largest:.2g}, could be chance in {counted(len(tests), 'test')}"
        )
    return f"{text}."


def _who_beats_whom(shown: pd.DataFrame, optimizers: list[str], complete: bool = True) -> str:
    """`complete` says that no difference was taken out of `shown` to be told elsewhere."""
    worse = shown["rival"].where(shown["better"] == shown["optimizer"], shown["optimizer"])
    pairs = set(zip(shown["better"], worse, strict=True))
    winners: dict[tuple[str, ...], list[str]] = {}
    for optimizer in optimizers:
        if beaten := tuple(rival for rival in optimizers if (optimizer, rival) in pairs):
            winners.setdefault(beaten, []).append(optimizer)
    clauses: list[str] = []
    untold = 0
    for beaten, who in sorted(winners.items(), key=lambda group: -len(group[0])):
        spared = [o for o in optimizers if o not in beaten and o not in who]
        whom = listed(beaten, most=6)
        if complete and len(beaten) > 2 * len(spared) + 2:
            whom = "all the others" + f" except {listed(spared)}" * bool(spared)
        clause = f"{listed(who, most=6)} {'beats' if len(who) == 1 else 'beat'} {whom}"
        if untold or (clauses and len("".join(clauses) + clause) > _LONGEST_SENTENCE):
            untold += len(who) * len(beaten)
        else:
            clauses.append(clause)
    if untold:
        clauses.append(f"the tables show {counted(untold, 'more difference')}")
    return "; ".join(clauses)


def _shown(tests: pd.DataFrame) -> pd.DataFrame:
    return tests[tests["significant"]]
