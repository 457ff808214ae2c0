"""The two problems that a study knows without a plugin: a table, and a ready-made problem."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neuroopt.api import NetworkProblem
from neuroopt.core.losses import probabilities
from neuroopt.core.problem import Problem
from neuroopt.core.space import Array
from neuroopt.data.dataset import Dataset
from neuroopt.data.preprocessing import prepare
from neuroopt.data.splits import Split
from neuroopt.study.protocol import Made, Trial

DEFAULT_NETWORK = {"hidden_layer_sizes": (8,), "activation": "tanh", "alpha": 0.0}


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
        loss = "log_loss" if self.units.is_classification else "squared_error"
        return DEFAULT_NETWORK | {"loss": loss}

    def make(self, trial: Trial) -> Made:
        """Fit the preprocessing on the training rows alone."""
        assert trial.train is not None
        assert trial.test is not None
        others = trial.test if trial.validation is None else np.r_[trial.test, trial.validation]
        data = prepare(self.units, Split(trial.train, others))
        X_test, X_validation = np.split(data.X_test, [len(trial.test)])
        y_test, y_validation = np.split(data.y_test, [len(trial.test)])
        keywords: dict[str, Any] = {**trial.network, "task": self.units.task}
        keywords["classes"] = np.arange(data.n_classes) if data.n_classes else None
        problem = NetworkProblem(data.X_train, data.y_train, **keywords)

        def predict(genome: Array, X: Array) -> Array:
            outputs = problem.network.forward(genome[None], X)[0]
            if not data.n_classes:
                return np.asarray(outputs[0])
            chances = probabilities(outputs)
            return (np.r_[1 - chances, chances] if data.n_classes == 2 else chances).T

        def score(genome: Array) -> dict[str, float]:
            sides = {"test": (X_test, y_test), "train": (data.X_train, data.y_train)}
            return {
                f"{side}_{metric}": value
                for side, (X, y) in sides.items()
                for metric, value in data.metrics(y, predict(genome, X)).items()
            }

        if trial.validation is None:
            return problem, score
        keywords["alpha"] = 0.0
        return problem, score, NetworkProblem(X_validation, y_validation, **keywords)


@dataclass(frozen=True)
class ReadyProblem:
    """The same problem in every run, with nothing held out."""

    problem: Problem

    def make(self, trial: Trial) -> Made:
        return self.problem, None
