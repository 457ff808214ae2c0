"""Metrics of how a network ranks the rows, whatever its threshold."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple
from weakref import WeakKeyDictionary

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


class _Side(NamedTuple):
    """The rows of a class, or of the others, that have weight. Their shares sum to 1."""

    rows: Array
    shares: Array
    even: bool


# Finding the sides would take longer than scoring a small population.
_KNOWN_SIDES: WeakKeyDictionary[Targets, dict[int, list[_Side]]] = WeakKeyDictionary()


def _sides(targets: Targets, position: int) -> list[_Side]:
    known = _KNOWN_SIDES.setdefault(targets, {})
    if position not in known:
        sides, members = [], targets.y == position
        for side in members, ~members:
            rows = np.flatnonzero(side & (targets.weights > 0))
            weights = targets.weights[rows]
            sides.append(_Side(rows, weights / weights.sum(), bool((weights == weights[:1]).all())))
        known[position] = sides
    return known[position]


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
        members, weights = targets.dense(), targets.weights
        # With two classes, weights that go by class cancel, and equal ones allow a faster sort.
        if len(members) == 1 and all(side.even for side in _sides(targets, 1)):
            weights = np.sign(weights) / len(weights)
        inside, outside = (weighted_sums(side, weights) for side in (members, ~members))
        pairs = inside * outside  # 0 for a class that these rows lack
        step = -(-_BLOCK // outputs[0].size)
        blocks = (outputs[first : first + step] for first in range(0, len(outputs), step))
        scores = blocks if class_count(targets) == 2 else map(neuroopt.probabilities, blocks)
        ordered = [ordered_pairs(block, members, weights) for block in scores]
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
        missed = scores.take(positives.rows, axis=1) <= thresholds[:, None]
        return weighted_sums(missed, positives.shares)

    def output_shift(self, outputs: Array, targets: Targets) -> Array:
        """Put the threshold halfway between the last row it must reject and the first it finds."""
        (scores,), (threshold,), positives = self._operating_point(outputs, targets)
        found = scores[positives.rows][scores[positives.rows] > threshold]
        middle = (float(threshold) + float(found.min() if len(found) else threshold + 2)) / 2
        position = position_of(self.positive, targets)
        if class_count(targets) == 2:
            return np.array([-middle if position else middle])
        return -middle * np.eye(targets.n_outputs)[position]

    def _operating_point(self, outputs: Array, targets: Targets) -> tuple[Array, Array, _Side]:
        """The scores, the highest score to be called negative, and the positive rows."""
        position = position_of(self.positive, targets)
        if class_count(targets) == 2:
            scores = outputs[:, 0] if position else -outputs[:, 0]
        else:  # its lead over the best other class decides whether a class is predicted
            others = (outputs[:, k] for k in range(targets.n_outputs) if k != position)
            scores = outputs[:, position] - reduce(np.maximum, others)
        positives, negatives = _sides(targets, position)
        if not len(negatives.rows):
            return scores, scores.min(axis=1) - 1, positives
        rejected = scores.take(negatives.rows, axis=1)
        shares = None if negatives.even else negatives.shares
        return scores, quantiles(rejected, shares, self.specificity), positives
