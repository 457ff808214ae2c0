"""Metrics of how a network ranks the rows, whatever its threshold."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

import neuroopt
from neuroopt import Array, Targets
from neuroopt_metrics.sorting import ordered_pairs, quantiles
from neuroopt_metrics.stepped import (
    SteppedLoss,
    class_count,
    position_of,
    ratio,
    weighted_sums,
)

_BLOCK = 1 << 16  # this many scores, and their copies, stay in cache


class RankingLoss(SteppedLoss, ABC):
    """Adding to an output changes no rank, so `output_shift` sets the threshold afterwards."""

    @abstractmethod
    def shortfalls(self, outputs: Array, targets: Targets) -> Array:
        """How far each genome is from a perfect score."""

    @abstractmethod
    def output_shift(self, outputs: Array, targets: Targets) -> Array:
        """From one genome's `(1, outputs, rows)`, what to add to its output biases."""

    def from_outputs(self, outputs: Array, log_losses: Array, targets: Targets) -> Array:
        """What a back end calls if it computes the cross-entropy along with the outputs."""
        with np.errstate(all="ignore"):
            return self.break_ties(self.shortfalls(outputs, targets), log_losses)

    def evaluate(self, outputs: Array, targets: Targets) -> Array:
        return self.from_outputs(outputs, neuroopt.LogLoss().evaluate(outputs, targets), targets)


@dataclass(frozen=True)
class RocAuc(RankingLoss):
    """1 - the area under the ROC curve; for more than two classes, the mean of one against rest."""

    def shortfalls(self, outputs: Array, targets: Targets) -> Array:
        members = targets.dense()
        inside, outside = (weighted_sums(side, targets.weights) for side in (members, ~members))
        pairs = inside * outside  # 0 for a class that these rows lack
        step = -(-_BLOCK // outputs[0].size)
        blocks = (outputs[first : first + step] for first in range(0, len(outputs), step))
        scores = blocks if class_count(targets) == 2 else map(neuroopt.probabilities, blocks)
        ordered = [ordered_pairs(block, members, targets.weights) for block in scores]
        areas = ratio(np.concatenate(ordered), pairs)
        return 1 - ratio(areas @ np.sign(pairs), np.sign(pairs).sum())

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
        scores, thresholds, positives = self._operating_point(outputs, targets)
        weights = targets.weights[positives]
        missed = scores.take(positives, axis=1) <= thresholds[:, None]
        return ratio(weighted_sums(missed, weights), weights.sum())

    def output_shift(self, outputs: Array, targets: Targets) -> Array:
        """Put the threshold halfway between the last row it must reject and the first it finds."""
        (scores,), (threshold,), positives = self._operating_point(outputs, targets)
        found = scores[positives][scores[positives] > threshold]
        middle = (float(threshold) + float(found.min() if len(found) else threshold + 2)) / 2
        position = position_of(self.positive, targets)
        if class_count(targets) == 2:
            return np.array([-middle if position else middle])
        return -middle * np.eye(targets.n_outputs)[position]

    def _operating_point(self, outputs: Array, targets: Targets) -> tuple[Array, Array, Array]:
        """The scores, the highest score to be called negative, and the positive rows."""
        position = position_of(self.positive, targets)
        if class_count(targets) == 2:
            scores = outputs[:, 0] if position else -outputs[:, 0]
        else:  # its lead over the best other class decides whether a class is predicted
            scores = outputs[:, position] - np.delete(outputs, position, axis=1).max(axis=1)
        counted, members = targets.weights > 0, targets.y == position
        positives, negatives = (np.flatnonzero(counted & side) for side in (members, ~members))
        if not len(negatives):
            return scores, scores.min(axis=1) - 1, positives
        rejected = scores.take(negatives, axis=1)
        return scores, quantiles(rejected, targets.weights[negatives], self.specificity), positives
