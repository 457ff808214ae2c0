"""Small pieces of English shared by the verdict and the report."""

from collections.abc import Iterable, Mapping
from typing import Any

_METRICS = {
    "r2": "R²",
    "f1": "F1",
    "seconds": "seconds to score",
    "dice": "Dice",
    "train_loss": "training loss",
    "evals_to_target": "evaluations to the target",
    **{name: name.upper() for name in ("auc", "mcc", "rmse", "mae")},
}
_BUDGETS = {"max_evals": "evaluations", "max_iter": "iterations", "max_time": "seconds"}


def metric_name(metric: str) -> str:
    """A metric as it is written in a sentence."""
    return _METRICS.get(metric, metric.replace("_", " "))


def budget(dataset: Mapping[str, Any]) -> str:
    """The limits of a run on one of a specification's `datasets`."""
    return " or ".join(
        f"{dataset[k]:,.12g} {unit}" for k, unit in _BUDGETS.items() if dataset.get(k)
    )


def listed(items: Iterable[str], most: int = 5) -> str:
    """Such as "a, b and c". A list longer than `most` ends with a count."""
    words = list(items)
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves "held-out AUC" its capitals."""
    return text[:1].upper() + text[1:]
