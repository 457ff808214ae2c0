"""What the classification metrics share: they move in steps, and need their ties broken."""

from typing import ClassVar

import numpy as np

import neuroopt
from neuroopt import Array, Targets

_RESOLUTION = 2.0**-30


class SteppedLoss:
    """A metric, rounded to about 1e-9, with cross-entropy in the digits below that."""

    tasks: ClassVar[tuple[neuroopt.Task, ...]] = ("classification",)

    @property
    def resolution(self) -> float:
        """Genomes whose metrics differ by less than this are tied."""
        return _RESOLUTION

    @property
    def penalty_scale(self) -> float:
        """The L2 penalty joins the tie-break. Beside the metric, it would shrink all weights."""
        return self.resolution / 2

    def break_ties(self, shortfalls: Array, log_losses: Array) -> Array:
        """Order by `shortfalls`, then by `log_losses`. A diverged genome gets NaN."""
        with np.errstate(invalid="ignore"):
            smooth = log_losses / (2 + log_losses)
        return (np.rint(shortfalls / self.resolution) + smooth) * self.resolution


def class_count(targets: Targets) -> int:
    """The number of classes, those that these rows lack included."""
    return max(2, targets.n_outputs)


def position_of(positive: object, targets: Targets) -> int:
    """Where a label is among the sorted classes. None means the second of two."""
    classes = np.asarray(targets.classes).tolist()
    if positive is None and len(classes) == 2:
        return 1
    for position, label in enumerate(classes):
        # A label typed in a spec is read as a number if it can be, though the class may be text.
        if label == positive or str(label) == str(positive):
            return position
    raise neuroopt.NeurooptError(f"positive must be one of the classes {classes}, got {positive}.")
