"""Any optimizer in Nevergrad's registry."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuroopt import Array, NeurooptError, option
from neuroopt_adapters.box import Adapter, Box
from neuroopt_adapters.containment import contained, library
from neuroopt_adapters.names import look_up

# Nevergrad plans by its budget. With only a time limit, it is restarted after this many.
_PLANNED_EVALS = 20_000


@dataclass(frozen=True)
class Nevergrad(Adapter):
    """Any of Nevergrad's optimizers by name, as in nevergrad:algorithm=NGOpt."""

    # Not NGOpt: for a network it picks COBYLA, which is far too slow with hundreds of genes.
    algorithm: str = option("TwoPointsDE", "A name in nevergrad.optimizers.registry.")
    population_size: int | None = option(
        None,
        "Points asked for at once (num_workers); by default a generation, or else one.",
        minimum=1,
    )

    def __post_init__(self) -> None:
        if self._factory().no_parallelization and (self.population_size or 1) > 1:
            raise NeurooptError(
                f"Nevergrad's {self.algorithm} asks for one point at a time: "
                "leave population_size out."
            )

    def search(self, box: Box, rng: np.random.Generator) -> None:
        self._spend_one_budget(box, box.start, rng)
        while True:
            self._spend_one_budget(box, box.sample, rng)

    def _factory(self) -> Any:
        return look_up("Nevergrad", self.algorithm, algorithms())

    def _spend_one_budget(
        self, box: Box, draw: Callable[[int], Array], rng: np.random.Generator
    ) -> None:
        budget = box.objective.remaining
        if budget == math.inf:
            budget = box.objective.remaining_iterations * (self.population_size or 1)
        budget = max(1, int(budget)) if budget < math.inf else _PLANNED_EVALS
        first = draw(1)
        with contained(rng):
            array = _parametrization(box, first[0], rng)
            optimizer = self._factory()(array, budget, self.population_size or 1)
        try:
            batch = self.population_size or _generation_size(optimizer)
            # Those that keep a population take ours. The others search around its first point.
            has_population = hasattr(optimizer, "llambda")
            start = draw(optimizer.llambda) if has_population else first
            values = box.score(start)
            with contained(rng):
                asked = [array.spawn_child(point) for point in start if has_population]
            for _ in range(budget):
                with contained(rng), _seeded_fmin():
                    for candidate, value in zip(asked, values.tolist(), strict=False):
                        optimizer.tell(candidate, value)
                    asked = [optimizer.ask() for _ in range(batch)]
                    points = [candidate.value for candidate in asked]
                values = box.score(points)
        finally:
            _end_threads(optimizer)


@functools.cache
def algorithms() -> Mapping[str, Any]:
    """Nevergrad's optimizers, by name."""
    nevergrad = library("nevergrad")
    # Its surrogate models, NGOpt's too, call float() on an array of one, which NumPy 2.4 refuses.
    nevergrad.optimization.metamodel.float = lambda value: float(np.asarray(value).item())
    return nevergrad.optimizers.registry


def _parametrization(box: Box, first: Array, rng: np.random.Generator) -> Any:
    """As the library's own bounded array, but starting from `first` instead of the centre."""
    array = library("nevergrad").p.Array(init=first)
    array.random_state = np.random.RandomState(rng.integers(2**32))
    array.set_mutation(sigma=box.start_width / 6)
    starts_anywhere = np.allclose(box.start_width, box.upper - box.lower)
    return array.set_bounds(box.lower, box.upper, full_range_sampling=starts_anywhere)


def _generation_size(optimizer: Any) -> int:
    """The population of a DE or PSO (`llambda`) or of a CMA-ES (`_popsize`)."""
    return int(getattr(optimizer, "llambda", None) or getattr(optimizer, "_popsize", None) or 1)


@contextmanager
def _seeded_fmin() -> Iterator[None]:
    """CmaFmin2, which NGOpt often picks, calls cma.fmin, which would seed itself by the clock."""
    cma = library("cma")
    fmin = cma.fmin

    def seeded(function: Any, x0: Any, sigma0: Any, options: Any = None, **others: Any) -> Any:
        private = np.random.RandomState(np.random.randint(2**31))  # noqa: NPY002
        options = {"seed": np.nan, "randn": private.randn, **(options or {})}
        return fmin(function, x0, sigma0, options, **others)

    cma.fmin = seeded  # type: ignore[attr-defined]
    try:
        yield
    finally:
        cma.fmin = fmin  # type: ignore[attr-defined]


def _end_threads(optimizer: Any) -> None:
    """Optimizers that wrap SciPy wait in a thread, which would keep Python from exiting."""
    for part in _parts(optimizer, set()):
        if messenger := getattr(part, "_messaging_thread", None):
            messenger.stop()
            messenger._thread.join(timeout=5)


def _parts(item: Any, seen: set[int]) -> Iterator[Any]:
    """An optimizer and those within it, as in a portfolio or chain."""
    if isinstance(item, list | tuple):
        for member in item:
            yield from _parts(member, seen)
    elif isinstance(item, library("nevergrad").optimization.Optimizer) and id(item) not in seen:
        seen.add(id(item))
        yield item
        yield from _parts(list(vars(item).values()), seen)
