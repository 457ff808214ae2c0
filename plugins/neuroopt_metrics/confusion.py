"""Metrics of the predicted classes, computed from each genome's confusion matrix."""

from abc import ABC, abstractmethod
from dataclasses import MISSING, dataclass
from functools import cached_property

import numpy as np

import neuroopt
from neuroopt import Array, Targets
from neuroopt_metrics.stepped import SteppedLoss, class_count, position_of


class ConfusionLoss(SteppedLoss, ABC):
    """Confusions are shares of the row weight, `(genomes, true class, predicted class)`."""

    @abstractmethod
    def shortfalls(self, confusions: Array, targets: Targets) -> Array:
        """How far each genome is from a perfect score."""

    def from_confusions(self, confusions: Array, log_losses: Array, targets: Targets) -> Array:
        """What a back end calls if it can count confusions without keeping the outputs."""
        return self.break_ties(self.shortfalls(confusions, targets), log_losses)

    def evaluate(self, outputs: Array, targets: Targets) -> Array:
        classes = class_count(targets)
        predicted = outputs[:, 0] > 0 if classes == 2 else outputs.argmax(axis=1)
        cells = [
            np.bincount(targets.y * classes + p, targets.weights, classes**2) for p in predicted
        ]
        log_losses = neuroopt.LogLoss().evaluate(outputs, targets)
        return self.from_confusions(np.reshape(cells, (-1, classes, classes)), log_losses, targets)


def _ratio(above: Array, below: Array) -> Array:
    """Divide, with 0 / 0 = 0 as in scikit-learn's metrics."""
    return above / np.maximum(below, 1e-300)


def _hits(confusions: Array) -> Array:
    return confusions.diagonal(axis1=1, axis2=2)


def _true_and_predicted(confusions: Array) -> tuple[Array, Array]:
    """Each class's share of the rows, and of the predictions. On short axes `sum` is slower."""
    return np.einsum("gtp->gt", confusions), np.einsum("gtp->gp", confusions)


def _mean_where_present(scores: Array, shares: Array) -> Array:
    return _ratio(np.einsum("gc->g", scores), np.einsum("gc->g", np.sign(shares)))


@dataclass(frozen=True)
class Accuracy(ConfusionLoss):
    """1 - accuracy: the share of rows put in the wrong class."""

    def shortfalls(self, confusions: Array, targets: Targets) -> Array:
        return 1 - np.einsum("gcc->g", confusions)


@dataclass(frozen=True)
class BalancedAccuracy(ConfusionLoss):
    """1 - the mean recall of the classes, so that a rare class counts as much as a common one."""

    def shortfalls(self, confusions: Array, targets: Targets) -> Array:
        true = np.einsum("gtp->gt", confusions)
        return 1 - _mean_where_present(_ratio(_hits(confusions), true), true)


@dataclass(frozen=True)
class F1(ConfusionLoss):
    """1 - F1 of the positive class, or of all classes on average."""

    positive: bool | int | float | str | None = neuroopt.option(
        None, "The label to find. By default the second of two in sorted order; of more, all."
    )

    def shortfalls(self, confusions: Array, targets: Targets) -> Array:
        both = np.add(*_true_and_predicted(confusions))
        scores = _ratio(2 * _hits(confusions), both)
        if self.positive is None and class_count(targets) > 2:
            return 1 - _mean_where_present(scores, both)
        return 1 - scores[:, position_of(self.positive, targets)]


@dataclass(frozen=True)
class MCC(ConfusionLoss):
    """1 - Matthews' correlation between true and predicted classes, from 0 to 2."""

    def shortfalls(self, confusions: Array, targets: Targets) -> Array:
        true, predicted = _true_and_predicted(confusions)
        # Written with the other classes' share, a variance is exactly 0 for a single class.
        others = 1 - np.eye(class_count(targets))
        not_true, not_predicted = true @ others, predicted @ others
        covariance = np.einsum("gcc->g", confusions) - np.vecdot(true, predicted)
        variances = np.vecdot(true, not_true) * np.vecdot(predicted, not_predicted)
        return 1 - _ratio(covariance * np.sign(variances), np.sqrt(variances))


@dataclass(frozen=True)
class Cost(ConfusionLoss):
    """The mean cost of the decisions, as in cost:matrix=[[0,1],[5,0]] when a miss costs 5."""

    matrix: tuple[tuple[float, ...], ...] = neuroopt.option(
        MISSING, "Costs: a row per true class, a column per predicted class, in sorted order."
    )

    def __post_init__(self) -> None:
        if {len(row) for row in self.matrix} != {len(self.matrix)}:
            raise neuroopt.NeurooptError(f"cost: matrix must be square, got {self.matrix}.")
        if not (np.isfinite(self._costs).all() and self._costs.any()):
            raise neuroopt.NeurooptError("cost: matrix must be finite, and not all zeros.")

    @cached_property
    def _costs(self) -> Array:
        return np.array(self.matrix, float).ravel()

    @cached_property
    def resolution(self) -> float:
        """In proportion to the largest cost."""
        return super().resolution * float(np.abs(self._costs).max())

    def shortfalls(self, confusions: Array, targets: Targets) -> Array:
        if len(self.matrix) != class_count(targets):
            raise neuroopt.NeurooptError(
                f"cost: matrix has {len(self.matrix)} rows, but there are "
                f"{class_count(targets)} classes: {np.asarray(targets.classes).tolist()}."
            )
        return np.vecdot(confusions.reshape(len(confusions), -1), self._costs)
