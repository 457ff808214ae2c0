"""A classifier's labels: their positions among the classes, and the weight of each class."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from neuroopt.core.errors import NeurooptError
from neuroopt.core.space import Array
from neuroopt.core.targets import finite_numbers


def encode_labels(labels: Array, known: Array | None) -> tuple[Array, Array]:
    """The sorted classes, and each label's position there. A warm start keeps those `known`."""
    try:
        classes, positions = np.unique(labels, return_inverse=True)
    except TypeError:
        raise NeurooptError("y has missing labels, or mixes text with numbers.") from None
    if any(isinstance(label, float) and label % 1 for label in classes.tolist()):
        raise NeurooptError(
            "Unknown label type: continuous. y holds real values: use NeuroRegressor."
        )
    if known is not None:
        if new := set(classes.tolist()) - set(known.tolist()):
            raise NeurooptError(f"a warm start cannot add the labels {sorted(new)}.")
        return known, known.searchsorted(classes)[positions]
    if len(classes) < 2:
        raise NeurooptError(f"a classifier needs two classes, but y has one class: {classes[0]}.")
    return classes, positions


def class_weights(
    positions: Array, classes: Sequence[Any], wanted: object, weights: Array | None = None
) -> Array:
    """A factor per row, from a mapping of labels, or "balanced" for equal totals per class."""
    if isinstance(wanted, Mapping):
        return _factors_by_label(classes, wanted)[positions]
    if wanted != "balanced":
        raise NeurooptError(f"class_weight must be 'balanced' or a dict, got {wanted!r}.")
    totals = np.bincount(positions, weights)
    return (totals.sum() / len(classes) / np.where(totals, totals, 1))[positions]


def _factors_by_label(classes: Sequence[Any], wanted: Mapping[Any, float]) -> Array:
    # A fold may lack a rare class, so a strange label is a mistake only if one is left out.
    if set(wanted) - set(classes) and set(classes) - set(wanted):
        raise NeurooptError(f"class_weight names {list(wanted)}, but the classes are {classes}.")
    factors = finite_numbers("class_weight", [wanted.get(c, 1) for c in classes], np.float64)
    if factors.min() < 0 or not factors.any():
        raise NeurooptError("class_weight must not be negative, nor zero for all classes.")
    return factors
