"""How well a segmentation agrees with the labels, and the threshold at which it agrees best."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from neuroopt import Array
from neuroopt_imaging.files.labels import UNLABELLED
from neuroopt_imaging.segmentation.maps import ONE

METRICS = ("dice", "sensitivity", "specificity", "auc", "accuracy")
_THRESHOLDS = np.arange(0.1, 0.99, 0.02).round(2)
_AS_GOOD = 0.003  # in Dice: a few validation images cannot tell such thresholds apart


def decide(probabilities: Array, threshold: float) -> Array:
    """Class positions: the likeliest structure, where all together pass the threshold."""
    best, positions = probabilities[0], np.ones(probabilities.shape[1:], np.uint8)
    for position, values in enumerate(probabilities[1:], start=2):
        positions[values > best] = position
        best = np.maximum(best, values)
    return positions * (probabilities.sum(axis=0, dtype=np.int16) > int(threshold * ONE))


def score(
    truth: Array, found: Array, probabilities: Array, names: Sequence[str]
) -> dict[str, float]:
    """Each structure against the rest, averaged. One that neither side has is left out."""
    known = truth != UNLABELLED
    truth, found = truth[known], found[known]
    rows = []
    with np.errstate(invalid="ignore", divide="ignore"):
        for position, values in enumerate(probabilities, start=1):
            real, claimed = truth == position, found == position
            hits, n_real, n_claimed = (real & claimed).sum(), real.sum(), claimed.sum()
            dice = 2 * hits / (n_real + n_claimed)
            specificity = 1 - (n_claimed - hits) / (len(truth) - n_real)
            rows.append((dice, hits / n_real, specificity, _auc(values[known], real)))
        accuracy = np.float64(np.count_nonzero(truth == found)) / len(truth)
    scores = dict(
        zip(METRICS, (*map(_mean, zip(*rows, strict=True)), float(accuracy)), strict=True)
    )
    if len(rows) > 1:
        scores |= {f"dice_{name}": float(row[0]) for name, row in zip(names[1:], rows, strict=True)}
    return scores


def mean_scores(scores: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """The mean over images, skipping what is undefined."""
    listed = list(scores)
    return {key: _mean(each[key] for each in listed) for key in (listed[0] if listed else ())}


def best_threshold(results: Iterable[tuple[Array, Array]]) -> float:
    """From `(truth, probabilities)` of some images: the nearest to 0.5 among the best."""
    curves = np.array([curve for result in results for curve in _dice_curves(*result)])
    if not len(curves):
        return 0.5
    dice = curves.mean(axis=0)
    good = _THRESHOLDS[dice >= dice.max() - _AS_GOOD]
    return float(good[abs(good - 0.5).argmin()])


def _dice_curves(truth: Array, probabilities: Array) -> Iterable[Array]:
    """Dice at each threshold, for each structure that the image has."""
    known = truth != UNLABELLED
    truth, probabilities = truth[known], probabilities[:, known]
    likeliest, total = decide(probabilities, 0), probabilities.sum(axis=0, dtype=np.int16)
    cuts = (_THRESHOLDS * ONE).astype(int)
    for position in range(1, len(probabilities) + 1):
        real, claimed = truth == position, likeliest == position
        if real.any():
            n_claimed, hits = (
                counts.sum() - counts.cumsum()[cuts]
                for counts in map(_histogram, (total[claimed], total[claimed & real]))
            )
            yield 2 * hits / (n_claimed + np.count_nonzero(real))


def _auc(values: Array, real: Array) -> float:
    """Probabilities are whole numbers, so counting them is exact; a tie counts a half."""
    positive, negative = _histogram(values[real]), _histogram(values[~real])
    return positive @ (negative.cumsum() - negative / 2) / (positive.sum() * negative.sum())


def _histogram(values: Array) -> Array:
    parts = np.array_split(values, len(values) // 1_000_000 + 1)  # bincount widens its input
    return np.sum([np.bincount(part, minlength=2 * ONE) for part in parts], axis=0, dtype=float)


def _mean(values: Iterable[float]) -> float:
    defined = [value for value in values if not np.isnan(value)]
    return float(np.mean(defined)) if defined else np.nan
