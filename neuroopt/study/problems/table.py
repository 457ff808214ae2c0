"""The two problems that a study knows without a plugin: a table, and a ready-made problem."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from neuroopt.api import NetworkProblem
from neuroopt.core.losses import probabilities
from neuroopt.core.problem import Problem
from neuroopt.core.space import Array
from neuroopt.data.classes import class_weights
from neuroopt.data.dataset import Dataset
from neuroopt.data.preprocessing import prepare
from neuroopt.data.splits import Split
from neuroopt.study.problems.protocol import Made, Trial
from neuroopt.study.problems.selection import make_selection
from neuroopt.study.specification.settings import DEFAULT_ALPHA, DEFAULT_HIDDEN


@dataclass(frozen=True)
class TableProblem:
    """Train a network on some rows of a table, and score it on others."""

    units: Dataset

    @property
    def content_hash(self) -> str:
        return self.units.content_hash

    @property
    def credit(self) -> str:
        return self.units.credit

    @property
    def headline(self) -> str:
        return "test_accuracy" if self.units.is_classification else "test_r2"

    @property
    def default_network(self) -> dict[str, Any]:
        return {
            "hidden_layer_sizes": DEFAULT_HIDDEN,
            "loss": "log_loss" if self.units.is_classification else "squared_error",
            # On XOR's four rows the penalty would make all-zero weights the best network.
            "alpha": 0.0 if self.units.scored_on_training_rows else DEFAULT_ALPHA,
        }

    def make(self, trial: Trial) -> Made:
        """Fit the preprocessing on the training rows alone."""
        assert trial.train is not None
        assert trial.test is not None
        others = trial.test if trial.validation is None else np.r_[trial.test, trial.validation]
        data = prepare(self.units, Split(trial.train, others))
        X_test, X_validation = np.split(data.X_test, [len(trial.test)])
        y_test, y_validation = np.split(data.y_test, [len(trial.test)])
        positions = range(data.n_classes) if data.n_classes else None

        network = {**trial.network, "task": self.units.task, "classes": positions}
        class_weight = network.pop("class_weight", None)

        def keywords(y: Array) -> dict[str, Any]:
            return network | {"sample_weight": _row_weights(class_weight, y)}

        def network_problem(X: Array, y: Array, **changes: Any) -> NetworkProblem:
            problem = NetworkProblem(X, y, **keywords(y) | changes)
            if positions:
                problem.name_classes(self.units.classes)
            return problem

        def scores(problem: NetworkProblem, columns: Any, genome: Array) -> dict[str, float]:
            sides = {"test": (X_test, y_test), "train": (data.X_train, data.y_train)}
            predict = _predictor(problem, genome)
            return {
                f"{side}_{metric}": value
                for side, (X, y) in sides.items()
                for metric, value in data.metrics(y, predict(X[:, columns])).items()
            }

        if network.keys() & {"select", "select_penalty"}:
            return make_selection(self.units, data, trial, keywords(data.y_train), scores)
        problem = network_problem(data.X_train, data.y_train)
        score = partial(scores, problem, slice(None))
        if trial.validation is None:
            return problem, score
        return problem, score, network_problem(X_validation, y_validation, alpha=0.0)


@dataclass(frozen=True)
class ReadyProblem:
    """The same problem in every run, with nothing held out."""

    problem: Problem

    def make(self, trial: Trial) -> Made:
        return self.problem, None


def _row_weights(class_weight: str | None, y: Array) -> Array | None:
    if class_weight is None:
        return None
    return class_weights(y, np.unique(y).tolist(), class_weight)


def _predictor(problem: NetworkProblem, genome: Array) -> Callable[[Array], Array]:
    """From inputs to predictions `(rows,)` or probabilities `(rows, classes)`."""
    shift = problem.output_shift(genome)

    def predict(X: Array) -> Array:
        outputs = problem.network.forward(genome[None], X)[0]
        if shift is not None:
            outputs += shift[:, None]
        if problem.task == "regression":
            return np.asarray(outputs[0])
        chances = probabilities(outputs)
        return (np.r_[1 - chances, chances] if len(chances) == 1 else chances).T

    return predict
