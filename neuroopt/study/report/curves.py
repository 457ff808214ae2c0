"""Figures drawn from the runs' histories: convergence, and time to a target."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from neuroopt.core.space import Array
from neuroopt.study.report.panels import fit_axis, grid
from neuroopt.study.report.style import FAINT, Look

CLOCKS = {"n_evals": "Evaluations", "seconds": "Seconds"}
_POINTS = 80


class Traces(NamedTuple):
    """One optimizer's runs on one case: their histories, and when the longest ended."""

    look: Look
    histories: list[Array]
    end: float


def convergence(
    cases: Mapping[str, pd.DataFrame],
    histories: Sequence[Array],
    looks: Mapping[str, Look],
    clock: str,
    of: str,
) -> Figure:
    """The median of the best loss so far, in a band from the lower to the upper quartile."""
    figure, panels = grid(list(cases), list(looks.values()), CLOCKS[clock], f"Best {of} so far")
    for axes, case in zip(panels, cases.values(), strict=True):
        curves = []
        for look, traces, end in _by_optimizer(case, histories, looks, clock):
            if starts := [max(trace[clock][0], 1e-6) for trace in traces if len(trace)]:
                x = np.geomspace(min(starts), max(end, *starts), _POINTS)
                curves.append((look, x, quartiles(traces, clock, x)))
        target = case["target"].iloc[0]
        fit_axis(axes, "x", np.ravel([x for _, x, _ in curves]), log=True)
        heights = np.append([y for *_, y in curves], target)
        low, high = fit_axis(axes, "y", heights, log=True)
        for k, (look, x, y) in enumerate(curves):
            known = np.isfinite(y[1])
            x, (lower, median, upper) = x[known], np.clip(y[:, known], low, high)
            if known.any():
                outline = np.column_stack([np.r_[x, x[::-1]], np.r_[lower, upper[::-1]]])
                alpha = 0.16 if len(curves) <= 6 else 0.08
                axes.add_artist(Polygon(outline, color=look.colour, alpha=alpha, linewidth=0))
                axes.plot(x, median, markevery=_marks(len(x), k), **look.line)
        if np.isfinite(target):
            axes.axhline(max(target, low), color=FAINT, linewidth=0.6)
    return figure


def quartiles(histories: Sequence[Array], clock: str, at: Array) -> Array:
    """Three rows: the quartiles of the best loss by each moment. A failed run's is infinite."""
    best = np.sort(
        [np.r_[np.inf, h["fun"]][np.searchsorted(h[clock], at, side="right")] for h in histories],
        axis=0,
    )
    # np.quantile would subtract infinities.
    places = np.array([0.25, 0.5, 0.75]) * (len(best) - 1)
    below, above = best[np.floor(places).astype(int)], best[np.ceil(places).astype(int)]
    weight = np.where(places % 1, places % 1, 0.5)[:, None]
    return below * (1 - weight) + above * weight


def time_to_target(
    cases: Mapping[str, pd.DataFrame],
    histories: Sequence[Array],
    looks: Mapping[str, Look],
    clock: str,
) -> Figure:
    """The share of runs that have reached the target, or else their case's median final loss."""
    targets = {
        name: case["target"].fillna(case["train_loss"].median()).iloc[0]
        for name, case in cases.items()
    }
    titles = [f"{name}, to {target:.3g}" for name, target in targets.items()]
    figure, panels = grid(
        titles, list(looks.values()), CLOCKS[clock], "Share of runs at the target"
    )
    for axes, (name, case) in zip(panels, cases.items(), strict=True):
        _draw_arrivals(
            axes, list(_by_optimizer(case, histories, looks, clock)), clock, targets[name]
        )
    return figure


def _draw_arrivals(axes: Axes, everyone: list[Traces], clock: str, target: float) -> None:
    arrivals = [
        np.sort([np.r_[h[clock][h["fun"] <= target], np.inf][0] for h in traces.histories])
        for traces in everyone
    ]
    moments = np.concatenate([*arrivals, [traces.end for traces in everyone]])
    low, high = fit_axis(axes, "x", np.r_[moments, 0.7 * moments], log=True)
    fit_axis(axes, "y", np.array([0.0, 1.0]))
    for k, (traces, times) in enumerate(zip(everyone, arrivals, strict=True)):
        x = np.unique(np.r_[times[times < high], np.linspace(low, high, 12)])
        share = np.searchsorted(times, x, side="right") / len(times)
        axes.plot(x, share, drawstyle="steps-post", markevery=_marks(len(x), k), **traces.look.line)


def _by_optimizer(
    case: pd.DataFrame, histories: Sequence[Array], looks: Mapping[str, Look], clock: str
) -> Iterator[Traces]:
    optimizers, ends = case["optimizer"].to_numpy(), case[clock].mask(case["failed"]).to_numpy()
    for optimizer, look in looks.items():
        if (own := optimizers == optimizer).any():
            yield Traces(look, [histories[i] for i in case.index[own]], np.fmax.reduce(ends[own]))


def _marks(n_points: int, k: int) -> list[int]:
    """A few points of the k-th line, staggered so that equal lines show their markers."""
    return [int(n_points * (third + (0.2 + 0.382 * k) % 1) / 3) for third in range(3)]
