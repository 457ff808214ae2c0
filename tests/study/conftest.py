import functools
from dataclasses import dataclass

import numpy as np
import pytest

import neuroopt


@dataclass(frozen=True)
class Sphere:
    """A bowl whose centre differs between trials."""

    dimension: int = 3

    def make(self, trial):
        centre = np.random.default_rng(trial.seed).uniform(-1, 1, self.dimension)
        bound = np.full(self.dimension, 2.0)
        return neuroopt.FunctionProblem(lambda x: ((x - centre) ** 2).sum(1), -bound, bound), None


@dataclass(frozen=True)
class Climber:
    step: float = 0.3

    def minimize(self, objective, rng):
        objective(objective.start(10))
        while True:
            moves = rng.normal(0, self.step, (10, objective.space.dimension))
            objective(objective.space.clip(objective.best[0] + moves))


@pytest.fixture
def sphere():
    return Sphere


@pytest.fixture
def climber():
    return Climber


@pytest.fixture
def compare(tmp_path):
    """A quick study in this process."""
    quick = {"jobs": 0, "report": False, "baselines": False, "runs": 2, "max_evals": 100}
    return functools.partial(neuroopt.compare, out=tmp_path / "out", **quick)


@pytest.fixture
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def untimed():
    """All of a study's runs that must not depend on how it was computed."""
    return lambda study: study.runs.drop(columns=["seconds", "seconds_to_target"])
