"""Mean ranks on a line, with bars over optimizers that the pairwise tests cannot tell apart."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations

import pandas as pd
from matplotlib.figure import Figure

from neuroopt.study.report.panels import WIDTH
from neuroopt.study.report.style import FAINT, INK, Look, text_width

_ROW, _BAR = 0.21, 0.1


def tied_groups(order: Sequence[str], tests: pd.DataFrame) -> list[tuple[str, ...]]:
    """Groups such that two optimizers share one exactly if their test is not significant.

    First come the longest runs of neighbours in `order`. Wilcoxon's test need not follow mean
    ranks, so a tied pair can have a distinct optimizer between them: each such pair comes after.
    """
    shown = tests[tests["significant"]]
    distinct = set(map(frozenset, zip(shown["optimizer"], shown["rival"], strict=True)))
    groups, reached = [], 0
    for start in range(len(order)):
        end = start + 1
        while end < len(order) and not any({o, order[end]} in distinct for o in order[start:end]):
            end += 1
        if end > max(reached, start + 1):
            groups.append(tuple(order[start:end]))
            reached = end
    settled = distinct | {frozenset(pair) for group in groups for pair in combinations(group, 2)}
    return [*groups, *(pair for pair in combinations(order, 2) if frozenset(pair) not in settled)]


def diagram(ranks: pd.DataFrame, tests: pd.DataFrame, looks: Mapping[str, Look]) -> Figure:
    """Demšar's diagram for one measure, best on the left."""
    rank = dict(zip(ranks["optimizer"], ranks["mean_rank"], strict=True))
    order, n = list(rank), len(rank)
    groups = tied_groups(order, tests)
    labels = {o: f"{looks[o].label} · {rank[o]:.2f}" for o in order}
    side = text_width(labels.values()) + 0.35
    width = max(min(WIDTH, 2 * side + 0.9 * n), 2 * side + 3)
    first_row = 0.2 + _BAR * (len(groups) + 1)
    height = 0.5 + first_row + _ROW * (math.ceil(n / 2) - 0.3)

    # The axes' units are inches, downwards from the line of ranks.
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height - 0.5, -0.5))
    axes.set_axis_off()

    def at(place: float) -> float:
        return side + (place - 1) / (n - 1) * (width - 2 * side)

    axes.text(width / 2, -0.33, "Mean rank (1 is best)", ha="center", color=FAINT)
    axes.plot([at(1), at(n)], [0, 0], color=FAINT, linewidth=0.8)
    for place in range(1, n + 1, math.ceil(n / 25)):
        axes.plot([at(place)] * 2, [0, -0.06], color=FAINT, linewidth=0.8)
        axes.text(at(place), -0.11, str(place), ha="center", color=FAINT)
    for k, optimizer in enumerate(order):
        on_left = k < n / 2
        x, y = at(rank[optimizer]), first_row + _ROW * (k if on_left else n - 1 - k)
        edge, away = (side - 0.15, -0.06) if on_left else (width - side + 0.15, 0.06)
        (stem,) = axes.plot([x, x, edge], [0, y, y], markevery=[0], **looks[optimizer].line)
        stem.set(markersize=6, linewidth=1.1)
        align = "right" if on_left else "left"
        axes.text(edge + away, y, labels[optimizer], ha=align, va="center")
    for k, group in enumerate(groups):
        xs, ys = [at(rank[o]) for o in group], [0.17 + _BAR * k] * len(group)
        neighbours = order.index(group[-1]) - order.index(group[0]) < len(group)
        stroke, weight = ("o-", 2.6) if neighbours else ("o:", 0.9)
        axes.plot(xs, ys, stroke, color=INK, linewidth=weight, markersize=3.4, zorder=3)
    return figure
