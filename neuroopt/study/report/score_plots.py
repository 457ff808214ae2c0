"""Figures of the runs' final scores. Each takes its panels by title, and names the score `of`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from neuroopt.core.space import Array
from neuroopt.study.report.numbers import score
from neuroopt.study.report.panels import fit_axis, grid
from neuroopt.study.report.style import FAINT, INK, Look
from neuroopt.study.statistics.scores import LOSS, Scores

# More dots than this for one optimizer add weight to the file and nothing to the picture.
_MOST_DOTS = 40
_HALF_BOX = 0.34


def distributions(cases: Mapping[str, Scores], looks: Mapping[str, Look], of: str) -> Figure:
    """A box from quartile to quartile with the median, under a dot per run."""
    figure, panels = grid(list(cases), list(looks.values()), of)
    for axes, case in zip(panels, cases.values(), strict=True):
        low, _ = fit_axis(axes, "x", case.values, log=case.measure == LOSS)
        boxes, medians, colours = [], [], []
        for row, look in enumerate(looks.values()):
            if (done := ~np.isnan(case.values[:, row])).any():
                values = np.maximum(case.values[done, row], low)
                first, median, third = np.quantile(values, [0.25, 0.5, 0.75])
                boxes.append(_box(first, third, row))
                medians.append([(median, row - _HALF_BOX), (median, row + _HALF_BOX)])
                colours.append(look.colour)
                _dots(axes, values, case.failed[done, row], row, look.colour)
        axes.add_artist(PolyCollection(boxes, facecolors=colours, linewidths=0, alpha=0.2))
        axes.add_artist(LineCollection(medians, colors=INK, linewidths=1.1, zorder=3))
    return figure


def _dots(axes: Axes, values: Array, failed: Array, row: int, colour: str) -> None:
    """Of many runs, evenly spaced quantiles are shown. A cross is a failure."""
    places = np.linspace(0, len(values) - 1, _MOST_DOTS).round().astype(int)
    shown = np.argsort(values)[np.unique(places)]
    heights = row + 0.5 * (np.arange(len(values)) * 0.618 % 1 - 0.5)
    for marker, edge, dots in (("o", 0, shown[~failed[shown]]), ("x", 1, shown[failed[shown]])):
        if len(dots):
            line = Line2D(values[dots], heights[dots], color=colour, linestyle="", alpha=0.75)
            line.set(marker=marker, markersize=3 + edge, markeredgewidth=edge)
            axes.add_artist(line)


def bars(summaries: Mapping[str, pd.DataFrame], looks: Mapping[str, Look], of: str) -> Figure:
    """Mean scores from zero, with their 95% intervals and their values."""
    figure, panels = grid(list(summaries), list(looks.values()), of)
    for axes, summary in zip(panels, summaries.values(), strict=True):
        summary = summary.set_index("optimizer").reindex(list(looks))
        mean, low, high = summary[["score", "score_low", "score_high"]].to_numpy(float).T
        left, right = fit_axis(axes, "x", np.r_[0, mean, low, high])
        axes.set_xlim(left if (np.fmin(low, mean) < 0).any() else 0, right + 0.2 * (right - left))
        rows = np.flatnonzero(~np.isnan(mean)).tolist()
        colours = np.array([look.colour for look in looks.values()])[rows]
        boxes = [_box(0, mean[row], row) for row in rows]
        axes.add_artist(PolyCollection(boxes, facecolors=colours, linewidths=0, alpha=0.8))
        whiskers = [[(low[row], row), (high[row], row)] for row in rows if not np.isnan(low[row])]
        axes.add_artist(LineCollection(whiskers, colors=INK, linewidths=0.9, zorder=3))
        for row in rows:
            axes.text(right, row, score(mean[row]), va="center", size=7.5)
    return figure


def train_against_test(
    cases: Mapping[str, pd.DataFrame], looks: Mapping[str, Look], of: str
) -> Figure:
    """A faint mark per run and a bold one at each optimizer's mean, beside the line of equality."""
    figure, panels = grid(list(cases), list(looks.values()), of.replace("Held-out", "Training"), of)
    for axes, runs in zip(panels, cases.values(), strict=True):
        x, y = runs[["train_score", "score"]].to_numpy().T
        optimizers, scored = runs["optimizer"].to_numpy(), np.isfinite(x) & np.isfinite(y)
        limits = fit_axis(axes, "x", x)
        fit_axis(axes, "y", y)
        axes.plot(limits, limits, color=FAINT, linewidth=0.6)
        for optimizer, look in looks.items():
            if (own := scored & (optimizers == optimizer)).any():
                dots = Line2D(x[own][:_MOST_DOTS], y[own][:_MOST_DOTS], alpha=0.35, **look.line)
                dots.set(linestyle="", markersize=3)
                mean = Line2D([x[own].mean()], [y[own].mean()], zorder=4, **look.line)
                mean.set(markersize=7.5, markeredgewidth=0.7, markeredgecolor="white")
                axes.add_artist(dots)
                axes.add_artist(mean)
    return figure


def learning_curves(
    summaries: Mapping[str, pd.DataFrame], looks: Mapping[str, Look], of: str
) -> Figure:
    """Mean scores against the summaries' `size` column, with 95% intervals."""
    figure, panels = grid(list(summaries), list(looks.values()), "Training samples", of)
    for axes, summary in zip(panels, summaries.values(), strict=True):
        sizes = np.unique(summary["size"])
        axes.set_xticks(range(len(sizes)), [f"{size:,.0f}" for size in sizes])
        axes.set_xlim(-0.3, len(sizes) - 0.7)
        fit_axis(axes, "y", summary[["score", "score_low", "score_high"]].to_numpy())
        for k, (optimizer, look) in enumerate(looks.items()):
            own = summary[summary["optimizer"] == optimizer].sort_values("size")
            x = np.searchsorted(sizes, own["size"]) + 0.2 * ((k + 0.5) / len(looks) - 0.5)
            axes.vlines(x, own["score_low"], own["score_high"], color=look.colour, linewidth=0.7)
            axes.plot(x, own["score"], **look.line)
    return figure


def _box(left: float, right: float, row: int) -> list[tuple[float, float]]:
    top, bottom = row - _HALF_BOX, row + _HALF_BOX
    return [(left, top), (right, top), (right, bottom), (left, bottom)]
