"""Metrics of how a network ranks the rows, whatever its threshold."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

import neuroopt
from neuroopt import Array, Targets
from neuroopt_metrics.stepped import SteppedLoss, class_count, position_of

_BLOCK = 1 << 16  # this many scores, and their keys, stay in cache


@cache
def _kernels() -> Any:
    return import_module("neuroopt_metrics.kernels")


def _rows(targets: Targets) -> tuple[Array, Array]:
    """The labels and the weights, as the kernels take them."""
    return np.ascontiguousarray(targets.y, np.int32), np.ascontiguousarray(targets.weights, float)


class RankingLoss(SteppedLoss, ABC):
    """Adding to an output changes no rank, so `output_shift` sets the threshold afterwards."""

    def __post_init__(self) -> None:
        _kernels()  # compiles, before a run's clock starts

    @abstractmethod
    def shortfalls(self, outputs: Array, targets: Targets) -> Array:
        """How far each genome is from a perfect score."""

    @abstractmethod
    def output_shift(self, outputs: Array, targets: Targets) -> Array:
        """From one genome's `(1, outputs, rows)`, what to add to its output biases."""

    def from_outputs(self, outputs: Array, log_losses: Array, targets: Targets) -> Array:
        """What a back end calls if it computes the cross-entropy along with the outputs."""
        return self.break_ties(self.shortfalls(outputs, targets), log_losses)

    def evaluate(self, outputs: Array, targets: Targets) -> Array:
        return self.from_outputs(outputs, neuroopt.LogLoss().evaluate(outputs, targets), targets)


@dataclass(frozen=True)
class RocAuc(RankingLoss):
    """1 - the area under the ROC curve; for more than two classes, the mean of one against rest."""

    def shortfalls(self, outputs: Array, targets: Targets) -> Array:
        areas, step = np.empty(len(outputs)), -(-_BLOCK // outputs[0].size)
        for first in range(0, len(outputs), step):
            block = outputs[first : first + step]
            with np.errstate(all="ignore"):  # a genome may have diverged
                scores = block if class_count(targets) == 2 else neuroopt.probabilities(block)
                scores = np.ascontiguousarray(scores, np.float32)
            keys = np.empty(scores.shape, np.int64)
            _kernels().make_keys(scores.view(np.int32), keys)
            keys.sort()
            _kernels().mean_areas(keys, *_rows(targets), areas[first : first + step])
        return 1 - areas

    def output_shift(self, outputs: Array, targets: Targets) -> Array:
        """For two classes, move the threshold to where the training rows' accuracy is best."""
        if class_count(targets) > 2:
            return np.zeros(targets.n_outputs)
        levels, level_of = np.unique(outputs[0, 0].astype(np.float64), return_inverse=True)
        gains = np.bincount(level_of, np.where(targets.y, -targets.weights, targets.weights))
        called_negative = np.argmax(np.r_[0, gains.cumsum()])
        edges = np.r_[levels[0] - 2, levels, levels[-1] + 2]
        return -edges[called_negative : called_negative + 2].mean(keepdims=True)


@dataclass(frozen=True)
class Sensitivity(RankingLoss):
    """1 - the share of positives found, at the threshold that gives the required specificity."""

    specificity: float = neuroopt.option(
        0.95, "The least share of negatives to be called negative.", above=0, maximum=1
    )
    positive: bool | int | float | str | None = neuroopt.option(
        None, "The label to find. By default the second of two in sorted order."
    )

    def shortfalls(self, outputs: Array, targets: Targets) -> Array:
        return self._operating_points(outputs, targets)[1]

    def output_shift(self, outputs: Array, targets: Targets) -> Array:
        """Put the threshold halfway between the last row it must reject and the first it finds."""
        position, margins = position_of(self.positive, targets), np.empty_like(outputs[0, 0])
        _kernels().find_margins(np.ascontiguousarray(outputs), 0, position, margins)
        (threshold,), _ = self._operating_points(outputs, targets)
        threshold = max(threshold, margins.min() - 1)  # it is -inf without negative rows
        found = margins[(targets.y == position) & (targets.weights > 0) & (margins > threshold)]
        middle = (float(threshold) + float(found.min() if len(found) else threshold + 2)) / 2
        if class_count(targets) == 2:
            return np.array([-middle if position else middle])
        return -middle * np.eye(targets.n_outputs)[position]

    def _operating_points(self, outputs: Array, targets: Targets) -> tuple[Array, Array]:
        position = position_of(self.positive, targets)
        return _kernels().operating_points(
            np.ascontiguousarray(outputs), position, *_rows(targets), self.specificity
        )
