"""Runs in which the optimizers search for an architecture, which is then trained and scored."""

from collections.abc import Callable
from typing import Any

from neuroopt.api import NetworkProblem
from neuroopt.core.errors import NeurooptError
from neuroopt.core.space import Array
from neuroopt.data.dataset import Dataset
from neuroopt.data.preprocessing import Prepared
from neuroopt.selection.problem import DEFAULT_PENALTY, SelectionProblem
from neuroopt.study.problems.protocol import Made, Trial


def make_selection(
    dataset: Dataset,
    data: Prepared,
    trial: Trial,
    keywords: dict[str, Any],
    scores: Callable[[NetworkProblem, Any, Array], dict[str, float]],
) -> Made:
    """`scores(problem, columns, weights)` scores a trained network over some of the columns."""
    if "select" not in keywords:
        raise NeurooptError("select_penalty needs select.")
    if trial.validation is not None:
        raise NeurooptError("select splits the training rows itself: set no validation rows.")
    selection = SelectionProblem(
        data.X_train,
        data.y_train,
        penalty=keywords.pop("select_penalty", DEFAULT_PENALTY),
        sources=[item.column for item in data.preprocessor.inputs],
        groups=None if dataset.groups is None else dataset.groups[trial.train],
        seed=trial.seed,
        **keywords,
    )

    def score(genome: Array) -> dict[str, float]:
        inputs = selection.decode(genome).inputs
        problem, weights = selection.train(genome)
        size = {"kept_inputs": len(inputs), "kept_weights": len(weights)}
        return scores(problem, inputs, weights) | size

    return selection, score
