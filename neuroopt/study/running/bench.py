"""One run, from its trial to its record. This is what a worker does."""

import copy
import math
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from neuroopt.api import minimize
from neuroopt.core.chain import Chain
from neuroopt.core.errors import NeurooptError
from neuroopt.core.objective import Optimizer
from neuroopt.core.problem import Problem
from neuroopt.core.space import Array
from neuroopt.study.problems.protocol import Score, StudyProblem, Trial
from neuroopt.study.problems.trials import Trials, derive_seed
from neuroopt.study.storage.store import HISTORY, LEADING, TRAILING, Outcome

_WARM_UP = {"max_evals": 1_000, "max_iter": 3, "max_time": 0.2}


class Job(NamedTuple):
    """One run. `problem`, `trials` and `optimizer` are the hashes of objects sent separately."""

    key: str
    problem: str
    trials: str
    optimizer: str
    method: str  # the optimizer's name without its options
    run: int
    seed: int
    backend: str | None
    versions: Mapping[str, str]

    @property
    def needs(self) -> tuple[str, str, str]:
        return self.problem, self.trials, self.optimizer


class Instance(NamedTuple):
    """A trial, with what its problem made of it."""

    trial: Trial
    problem: Problem
    score: Score | None
    validation: Problem | None


def instantiate(source: StudyProblem, trial: Trial) -> Instance:
    """Call `make`, and hold it to the protocol."""
    made = source.make(trial)
    if not (isinstance(made, tuple) and len(made) in (2, 3) and hasattr(made[0], "space")):
        raise NeurooptError(f"make must return (problem, score), got {made!r}.")
    if trial.validation is not None and len(made) < 3:
        raise NeurooptError("this problem has no use for validation rows.")
    return Instance(trial, made[0], made[1], made[2] if len(made) == 3 else None)


def stages(optimizer: Optimizer) -> list[Optimizer]:
    """The members of a chain, or else the optimizer itself."""
    if isinstance(optimizer, Chain):
        return stages(optimizer.first) + stages(optimizer.second)
    return [optimizer]


def failure(reason: str) -> Outcome:
    """The record of a run that gave no result."""
    return Outcome({"status": "failed", "error": reason})


def explain(error: BaseException) -> str:
    """An exception on one line, with the place that raised it."""
    if isinstance(error, NeurooptError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    words = " ".join(str(error).split())
    # Code that was sent to a worker by value has lost its file's name.
    where = f"in {place.name}" if place.filename.startswith("<") else Path(place.filename).name
    return f"{type(error).__name__}{': ' * bool(words)}{words} ({where}, line {place.lineno})"


class Bench:
    """Runs jobs on `objects`, and keeps the last trial for the next optimizer."""

    def __init__(self, objects: Mapping[str, Any]) -> None:
        self._objects = objects
        self._last: dict[tuple[str, str, int], Instance] = {}
        self._warm: set[tuple[str, str, str]] = set()

    def run(self, job: Job, announce: Callable[[str], None] = lambda stage: None) -> Outcome:
        """`announce` hears "warm-up" and "run" as each begins."""
        try:
            return self._run(job, announce)
        except (Exception, SystemExit) as error:
            return failure(explain(error))

    def _run(self, job: Job, announce: Callable[[str], None]) -> Outcome:
        source, trials, optimizer = (self._objects[key] for key in job.needs)
        instance = self._instance(job, source, trials)
        problem, trial = instance.problem, instance.trial
        if job.needs not in self._warm:
            announce("warm-up")
            _warm_up(problem, optimizer)
            self._warm.add(job.needs)
        announce("run")
        result = minimize(
            problem,
            _fresh(optimizer),
            seed=job.seed,
            start_seed=derive_seed(trial.seed, "start"),
            validation=instance.validation,
            patience=None if instance.validation is None else trials.settings.patience,
            **trials.settings.budget(problem.space.dimension),
        )
        if result.backend != job.backend:
            raise NeurooptError(f"the study uses the back end {job.backend}, not {result.backend}.")
        announce("scoring")
        counted = ("n_evals", "n_iter", "seconds", "stop_reason", "n_values", "n_gradients")
        sides = {"n_train": trial.train, "n_validation": trial.validation, "n_test": trial.test}
        record = {
            "status": "ok",
            "train_loss": result.fun,
            **{name: getattr(result, name) for name in counted},
            **{name: math.nan if rows is None else len(rows) for name, rows in sides.items()},
            "dimension": problem.space.dimension,
            "backend": result.backend,
            "seed": job.seed,
            **_scores(source, instance.score, result.x.copy()),
        }
        history = result.history.astype(HISTORY).tobytes()
        return Outcome(record, history, result.x.tobytes(), result.x.dtype.str)

    def _instance(self, job: Job, source: StudyProblem, trials: Trials) -> Instance:
        key = job.problem, job.trials, job.run
        if key not in self._last:
            self._last.clear()
            self._last[key] = instantiate(source, trials.draw(source, job.run))
        return self._last[key]


def _fresh(optimizer: Optimizer) -> Optimizer:
    """A copy of one that can keep state, which would carry another split's rows into this run."""
    if isinstance(optimizer, Chain):
        return Chain(_fresh(optimizer.first), _fresh(optimizer.second), optimizer.share)
    if not getattr(getattr(optimizer, "__dataclass_params__", None), "frozen", False):
        with suppress(TypeError):  # it holds a lock or an open file, as only jobs=0 allows
            return copy.deepcopy(optimizer)
    return optimizer


def _warm_up(problem: Problem, optimizer: Optimizer) -> None:
    """Get imports and compiling done before the clock starts. A fault will show in the run."""
    for stage in stages(optimizer):
        with suppress(Exception):
            minimize(problem, _fresh(stage), seed=0, **_WARM_UP)  # type: ignore[arg-type]


def _scores(source: StudyProblem, score: Score | None, genome: Array) -> dict[str, float]:
    scores = {str(name): float(value) for name, value in (score(genome) if score else {}).items()}
    for name in scores.keys() & {*LEADING, *TRAILING}:
        raise NeurooptError(f"the problem's score {name!r} has the name of a column of the study.")
    if (headline := getattr(source, "headline", "train_loss")) not in (*scores, *LEADING):
        raise NeurooptError(f"the problem's headline {headline!r} is not among its scores.")
    return scores
