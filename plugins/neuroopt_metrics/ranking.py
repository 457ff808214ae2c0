"""Metrics of how a network ranks the rows, whatever its threshold."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

import neuroopt
from neuroopt import Array, Targets
from neuroopt_metrics.stepped import Label, SteppedLoss, class_count, position_of, ratio

# Shares of weight that should be equal may differ by rounding.
_SLACK = 1e-12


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
        scores = outputs if class_count(targets) == 2 else neuroopt.probabilities(outputs)
        members = targets.dense()
        inside, outside = members @ targets.weights, ~members @ targets.weights
        pairs = inside * outside  # 0 for a class that these rows lack
        areas = ratio(_ordered_pairs(scores, members, targets.weights), pairs)
        return 1 - ratio(areas @ np.sign(pairs), np.count_nonzero(pairs))

    def output_shift(self, outputs: Array, targets: Targets) -> Array:
        """For two classes, move the threshold to where the training rows' accuracy is best."""
        if class_count(targets) > 2:
            return np.zeros(targets.n_outputs)
        levels, level_of = np.unique(outputs[0, 0].astype(np.float64), return_inverse=True)
        gains = np.bincount(level_of, np.where(targets.y, -targets.weights, targets.weights))
        called_negative = np.argmax(np.r_[0, gains.cumsum()])
        edges = np.r_[levels[0] - 2, levels, levels[-1] + 2]
        return -edges[called_negative : called_negative + 2].mean(keepdims=True)


def _ordered_pairs(scores: Array, members: Array, weights: Array) -> Array:
    """The weight of the pairs in which a member outscores an outsider. A tie counts half.

    Membership replaces each float32 score's last bit, so that a plain sort carries it along.
    That also settles ties one way, and flipping the bit settles them the other way.
    """
    keys = np.add(scores, 0, dtype=np.float32).view(np.int32)  # a copy, in which -0.0 is 0.0
    keys &= ~1
    keys |= members
    if weights.min() == weights.max():
        size, ranks = members.sum(axis=1), np.arange(len(weights), dtype=np.float64)
        keys.view(np.float32).sort()
        rank_sums = np.vecdot(keys & 1, ranks)
        tied = ((keys[..., 1:] ^ keys[..., :-1]) == 1).any(axis=-1)
        if tied.any():
            flipped = np.sort((keys[tied] ^ 1).view(np.float32)).view(np.int32)
            rank_sums[tied] = (rank_sums[tied] + np.vecdot(~flipped & 1, ranks)) / 2
        return (rank_sums - size * (size - 1) / 2) * weights[0] ** 2
    halves = []
    for flip in 0, 1:
        order = (keys ^ flip).view(np.float32).argsort()
        ranked = weights[order]
        inside = ranked * (np.take_along_axis(keys, order, axis=-1) & 1)
        halves.append(np.vecdot(inside, (ranked - inside).cumsum(axis=-1)) / 2)
    return np.add(*halves)


@dataclass(frozen=True)
class Sensitivity(RankingLoss):
    """1 - the share of positives found, at the threshold that gives the required specificity."""

    specificity: float = neuroopt.option(
        0.95, "The least share of negatives to be called negative.", above=0, maximum=1
    )
    positive: Label | None = neuroopt.option(
        None, "The label to find. By default the second of two in sorted order."
    )

    def shortfalls(self, outputs: Array, targets: Targets) -> Array:
        scores, thresholds, positives = self._operating_point(outputs, targets)
        weights = targets.weights[positives]
        missed = scores.take(positives, axis=1) <= thresholds[:, None]
        return ratio(np.vecdot(missed, weights), weights.sum())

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
        return scores, _quantiles(rejected, targets.weights[negatives], self.specificity), positives


def _quantiles(scores: Array, weights: Array, share: float) -> Array:
    """Per genome, the lowest score with `share` of the weight at or below it. Reorders `scores`."""
    share *= 1 - _SLACK
    if weights.min() == weights.max():
        place = int(share * len(weights))
        scores.partition(place)
        return scores[:, place]
    order = scores.argsort()
    below = weights[order].cumsum(axis=1)
    genomes, places = np.arange(len(scores)), (below >= share * below[:, -1:]).argmax(axis=1)
    return scores[genomes, order[genomes, places]]
