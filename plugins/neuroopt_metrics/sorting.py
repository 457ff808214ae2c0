"""Order statistics of many rows of scores at once.

NumPy sorts plain numbers several times faster than it finds their order. So whatever must travel
with a score through the sort is written into the score's lowest bits.
"""

from collections.abc import Callable

import numpy as np

from neuroopt import Array

# A float32 score leaves this many bits of a float64 free. All but the top one hold its row.
_FREE_BITS = 29
_MEMBER_BIT = 1 << (_FREE_BITS - 1)
_LARGEST = np.finfo(np.float32).max
# Weights become whole numbers in this unit, whose running sums are exact and much faster.
_WEIGHT_UNIT = 2.0**-62
# Shares of weight that should be equal may differ by rounding.
_SLACK = 1e-12


def ordered_pairs(scores: Array, members: Array, weights: Array) -> Array:
    """The weight of the pairs in which a member outscores an outsider. A tie counts half.

    `scores` is `(genomes, classes, rows)` and `members` `(classes, rows)`. With equal weights,
    scores that differ only in float32's last bit may count as tied.
    """
    scores = np.add(scores, 0, dtype=np.float32)  # a copy, in which -0.0 is 0.0
    if weights.min() == weights.max():
        keys, ranks, size = scores.view(np.int32), np.arange(len(weights)), members.sum(axis=1)
        keys &= ~1
        keys |= members
        rank_sums = _with_ties_halved(
            keys, 1, lambda _, bits: np.einsum("...r,r->...", bits, ranks)
        )
        return (rank_sums - size * (size - 1) / 2) * weights[0] ** 2

    def count(ranked: Array, bits: Array) -> Array:
        outside = _weights_of(ranked, weights)
        inside = outside * (bits > 0)
        outside -= inside
        below = outside.cumsum(axis=-1, out=outside)
        return np.einsum("...r,...r->...", inside, below, dtype=np.float64) * _WEIGHT_UNIT**2

    return _with_ties_halved(_numbered(scores, members * _MEMBER_BIT), _MEMBER_BIT, count)


def quantiles(scores: Array, weights: Array | None, share: float) -> Array:
    """Per genome, the lowest score with `share` of the weight at or below it.

    `weights` are positive and sum to 1. None means that they are equal. May reorder `scores`.
    """
    share *= 1 - _SLACK
    if weights is None:
        place = int(share * scores.shape[1])
        scores.partition(place)
        return scores[:, place]
    # Only so many rows can lie above the answer, even if they are the lightest. Sort those alone.
    first = max(0, len(weights) - 2 - int(min((1 - share) / weights.min(), len(weights))))
    keys = _numbered(scores.astype(np.float32, copy=False))
    keys.view(np.float64).partition(first)
    highest = np.sort(keys[:, first:].view(np.float64)).view(np.int64)[:, ::-1]
    from_top = _weights_of(highest, weights).cumsum(axis=1)
    places = (from_top[:, :-1] <= int((1 - share) / _WEIGHT_UNIT)).sum(axis=1)
    genomes = np.arange(len(scores))
    return scores[genomes, highest[genomes, places] & (_MEMBER_BIT - 1)]


def _with_ties_halved(keys: Array, bit: int, count: Callable[[Array, Array], Array]) -> Array:
    """Average `count(sorted keys, their member bits)` over both ways of settling ties.

    The member bit lies below the score, so it settles ties one way, and flipped, the other.
    """
    as_floats = f"f{keys.itemsize}"
    keys.view(as_floats).sort()
    bits = keys & bit
    counts = count(keys, bits).astype(np.float64)
    changes = (keys[..., 1:] ^ keys[..., :-1]) - bit
    tied = changes.view(f"u{keys.itemsize}").min(axis=-1, initial=bit) < bit
    if tied.any():
        flipped = keys[tied] ^ bit
        flipped.view(as_floats).sort()
        counts[tied] = (counts[tied] + count(flipped, ~flipped & bit)) / 2
    return counts


def _numbered(scores: Array, marks: Array | int = 0) -> Array:
    """The bits of float64 scores that hold their row numbers, and `marks`."""
    # An infinite score with more bits set would be NaN, and the sort may rewrite those.
    keys = np.fmax(np.fmin(scores, _LARGEST), -_LARGEST).astype(np.float64).view(np.int64)
    keys |= np.arange(scores.shape[-1]) | marks
    return keys


def _weights_of(keys: Array, weights: Array) -> Array:
    return (weights / _WEIGHT_UNIT).astype(np.int64).take(keys & (_MEMBER_BIT - 1))
