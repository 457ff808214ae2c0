"""One mealpy optimizer, driven an epoch at a time. Importing this needs mealpy.

mealpy's `solve` looks at its budget only between epochs, scores agents one by one, and keeps
agents from every epoch, so its steps are called from here instead.
"""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import FunctionType, MethodType, SimpleNamespace
from typing import Any

import numpy as np
from mealpy import FloatVar, Problem
from mealpy.utils.target import Target
from scipy import stats

from neuroopt import Array
from neuroopt_adapters.box import Box
from neuroopt_adapters.containment import contained

# In swarm mode these lose agents, or spend much of the budget scoring points again.
_SINGLE_ONLY = {
    *("ImprovedLCO", "ImprovedSFO", "OriginalBSO", "OriginalFOA", "OriginalICA", "OriginalSFO"),
    *("OriginalSSDO", "OriginalSSpiderA", "SAP_DE"),
}
# This one draws its random numbers ahead, in tables with a column per planned epoch.
_DRAWS_AHEAD = "OriginalEFO"


class BoxProblem(Problem):
    """Hands out the shared start population first, and can score new points ahead in one batch."""

    def __init__(self, box: Box, n_start: int) -> None:
        super().__init__(FloatVar(box.lower, box.upper), log_to=None)
        self._box = box
        self._waiting = deque(box.start(n_start))
        self._paid: dict[bytes, float] = {}

    def generate_solution(self, encoded: bool = True) -> Array:
        return self._waiting.popleft() if self._waiting else self._box.sample(1)[0]

    def correct_solution(self, x: Array) -> Array:
        return self._box.repair(x)

    def obj_func(self, x: Array) -> float:
        value = self._paid.pop(np.asarray(x).tobytes(), None) if self._paid else None
        return self._box.one(x) if value is None else value

    def score_ahead(self, n: int) -> None:
        """Score the next `n` points that `generate_solution` will give."""
        points = [self.generate_solution() for _ in range(n)]
        self._waiting.extendleft(reversed(points))
        if points:
            keys = [point.tobytes() for point in points]
            self._paid = dict(zip(keys, self._box.score(points), strict=True))


class Model:
    """The steps of `solve`, with whole populations scored at once."""

    def __init__(
        self, cls: type, settings: dict[str, Any], mode: str, box: Box, rng: np.random.Generator
    ) -> None:
        model = construct(cls, settings, rng)
        self._box, self._model = box, model
        with contained(rng), _loggers_restored():
            model.check_problem(BoxProblem(box, model.pop_size), seed=0)
        model.generator = rng
        can_swarm = model.is_parallelizable and model.name not in _SINGLE_ONLY
        model.mode = mode if can_swarm else "single"
        model.termination = None
        _seed_scipy_draws(model, rng)
        model.generate_population = partial(self._new_agents, model.generate_population)
        if model.mode == "swarm":
            model.update_target_for_population = self._scored

    def populate(self) -> None:
        """Make and score the first population."""
        model = self._model
        model.initialize_variables()
        model.before_initialization(None)
        model.initialization()
        model.after_initialization()
        model.before_main_loop()

    def evolve(self, epoch: int, epochs: int) -> None:
        """Run one epoch out of `epochs`."""
        model = self._model
        model.epoch = epochs
        if model.name == _DRAWS_AHEAD:
            model.epoch = epoch = 1
            model.initialize_variables()
        model.evolve(epoch)
        ranked, model.g_best = model.update_global_best_agent(model.pop)
        if model.sort_flag:
            model.pop = ranked
        for record in vars(model.history).values():
            if isinstance(record, list):
                del record[:-1]

    def _new_agents(self, generate: Any, pop_size: int | None = None) -> list[Any]:
        self._model.problem.score_ahead(self._model.pop_size if pop_size is None else pop_size)
        return generate(pop_size)

    def _scored(self, pop: list[Any]) -> list[Any]:
        if pop:
            values = self._box.score([agent.solution for agent in pop])
            for agent, value in zip(pop, values, strict=True):
                agent.target = Target(value)
        return pop


def construct(cls: type, settings: dict[str, Any], rng: np.random.Generator) -> Any:
    """Make a mealpy optimizer, which checks its settings."""
    with contained(rng), _loggers_restored():
        try:
            return cls(**settings)
        except ValueError:
            # A few hold an option to a share of the epochs, which a short run cannot meet.
            model = cls(**{key: value for key, value in settings.items() if key != "epoch"})
            model.epoch = settings["epoch"]
            return model


@contextmanager
def _loggers_restored() -> Iterator[None]:
    """Every mealpy constructor gives a logger a level and a handler."""
    before = {logger: (logger.level, logger.handlers[:]) for logger in _mealpy_loggers()}
    try:
        yield
    finally:
        for logger in _mealpy_loggers():
            level, logger.handlers = before.get(logger, (logging.NOTSET, []))
            logger.setLevel(level)


def _mealpy_loggers() -> list[logging.Logger]:
    return [
        logger
        for name, logger in list(logging.root.manager.loggerDict.items())
        if name.startswith("mealpy.") and isinstance(logger, logging.Logger)
    ]


def _seed_scipy_draws(model: Any, rng: np.random.Generator) -> None:
    """JADE, SHADE and PSS draw through SciPy without a seed: give their methods seeded names."""
    seeded = {
        "cauchy": SimpleNamespace(rvs=lambda loc, scale: loc + scale * rng.standard_cauchy()),
        "qmc": SimpleNamespace(LatinHypercube=partial(stats.qmc.LatinHypercube, rng=rng)),
    }
    for name in dir(type(model)):
        method = getattr(type(model), name)
        if isinstance(method, FunctionType) and seeded.keys() & set(method.__code__.co_names):
            scope = method.__globals__ | seeded
            copy = FunctionType(method.__code__, scope, name, method.__defaults__)
            setattr(model, name, MethodType(copy, model))
