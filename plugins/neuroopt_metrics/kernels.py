"""The loops of the ranking metrics, over the scores of a whole population."""

import numpy as np

from neuroopt import Array, kernel

# Declared read-only, so that they may be: worker pools hand out such arrays.
_LABELS, _WEIGHTS = "Array(i4, 1, 'C', True)", "Array(f8, 1, 'C', True)"
_OUTPUTS = "Array(Gene, 3, 'C', True)"
_LOW_HALF = (1 << 32) - 1
# Weights become whole numbers in this unit, whose sums are exact and can be vectorised.
_WEIGHT_UNIT = 2.0**-62
# Shares of weight that should be equal may differ by rounding.
_SLACK = 1e-12
# The specificity asked for is usually high, so the first pivot is the highest of a few.
_FIRST_DRAWS = 4


@kernel("void(Array(i4, 3, 'C', True), i8[:, :, ::1])")
def make_keys(score_bits: Array, keys: Array) -> None:
    """Whole numbers that sort as the float32 scores do, each with its row in the low half.

    NumPy sorts plain numbers several times faster than it finds their order.
    """
    for genome, output in np.ndindex(keys.shape[:2]):
        for row in range(keys.shape[2]):
            bits = np.int64(score_bits[genome, output, row])
            keys[genome, output, row] = (-(bits & 0x7FFFFFFF) if bits < 0 else bits) << 32 | row


@kernel(f"void(i8[:, :, ::1], {_LABELS}, {_WEIGHTS}, f8[::1])")
def mean_areas(sorted_keys: Array, labels: Array, weights: Array, areas: Array) -> None:
    """The area under the ROC curve, averaged over the classes that have rows on both sides."""
    genomes, outputs, _ = sorted_keys.shape
    present, areas[:] = 0, 0
    for output in range(outputs):
        label = output if outputs > 1 else 1
        signed = np.where(labels == label, weights, -weights)
        if not signed.min() < 0 < signed.max():
            continue
        present += 1
        for genome in range(genomes):
            members = others = members_below = others_below = lead = 0.0
            level = 0
            for key in sorted_keys[genome, output]:
                if key >> 32 != level:
                    level, members_below, others_below = key >> 32, members, others
                weight = signed[np.uint32(key & _LOW_HALF)]
                member = (abs(weight) + weight) / 2
                other = member - weight
                # Pairs in the right order less those in the wrong one. A tie is neither.
                lead += member * others_below - other * members_below
                members += member
                others += other
            areas[genome] += (1 + lead / (members * others)) / 2
    areas /= max(present, 1)


@kernel(f"void({_OUTPUTS}, i8, i8, Gene[::1])")
def find_margins(outputs: Array, genome: int, positive: int, margins: Array) -> None:
    """The lead of `positive` over the best other class in each row. Above 0, it is predicted."""
    if outputs.shape[1] == 1:
        for row in range(len(margins)):
            margins[row] = outputs[genome, 0, row] if positive else -outputs[genome, 0, row]
        return
    margins[:] = np.inf
    for other in range(outputs.shape[1]):
        if other != positive:
            for row in range(len(margins)):
                lead = outputs[genome, positive, row] - outputs[genome, other, row]
                margins[row] = min(margins[row], lead)


@kernel("f8(Gene[::1], i8[::1], u4[::1], i8)")
def _lowest_cut(scores: Array, weights: Array, rows: Array, allowed: int) -> float:
    """By quickselect, the lowest score of `rows` with at most `allowed` of their weight above it.

    It overwrites `rows`. Pivots are drawn, or rows in some order would take quadratic time.
    """
    count, cut, draw, draws = len(rows), -np.inf, 1, _FIRST_DRAWS
    while count and allowed >= 0:
        pivot = scores.dtype.type(-np.inf)
        for _ in range(draws):
            draw = draw * 48271 & _LOW_HALF
            pivot = max(pivot, scores[rows[draw * count >> 32]])
        above, kept, draws = 0, 0, 1
        for at in range(count):  # Numba's loops over a slice are three times slower here
            above += weights[rows[at]] * (scores[rows[at]] > pivot)
        if above > allowed:
            for at in range(count):
                rows[np.uint64(kept)] = row = rows[at]
                kept += scores[row] > pivot
        else:
            cut, allowed = pivot, allowed - above
            for at in range(count):
                rows[np.uint64(kept)] = row = rows[at]
                kept += scores[row] < pivot
                allowed -= weights[row] * (scores[row] == pivot)
        count = kept
    return cut


@kernel(f"UniTuple(f8[::1], 2)({_OUTPUTS}, i8, {_LABELS}, {_WEIGHTS}, f8)")
def operating_points(
    outputs: Array, positive: int, labels: Array, weights: Array, specificity: float
) -> tuple[Array, Array]:
    """Per genome, the highest margin to be called negative, and the share of positives missed."""
    genomes, _, n_rows = outputs.shape
    units, negatives, count = np.empty(n_rows, np.int64), np.empty(n_rows, np.uint32), 0
    for row in range(n_rows):
        units[row], negatives[count] = weights[row] / _WEIGHT_UNIT, row
        count += (labels[row] != positive) & (units[row] > 0)
    positive_units = units * (labels == positive)
    allowed = int((units.sum() - positive_units.sum()) * (1 - specificity * (1 - _SLACK)))
    thresholds, missed = np.empty(genomes), np.empty(genomes)
    margins, candidates = np.empty(n_rows, outputs.dtype), np.empty(count, np.uint32)
    for genome in range(genomes):
        find_margins(outputs, genome, positive, margins)
        for at in range(count):
            candidates[at] = negatives[at]
        threshold, below = _lowest_cut(margins, units, candidates, allowed), 0
        for row in range(n_rows):
            below += positive_units[row] * (margins[row] <= threshold)
        thresholds[genome], missed[genome] = threshold, below
    return thresholds, missed / max(positive_units.sum(), 1)
