"""From a table of numbers to a trained network, without importing scikit-learn."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuroopt.api import NetworkProblem, minimize
from neuroopt.core.errors import NeurooptError, check_count
from neuroopt.core.losses import Loss, SquaredError, tasks_of
from neuroopt.core.space import Array
from neuroopt.core.targets import check_row_weights, encode_targets
from neuroopt.data.dataset import Dataset
from neuroopt.data.splits import holdout
from neuroopt.models import defaults
from neuroopt.models.dense import DenseNetwork
from neuroopt.models.monitoring import RecordedValidation, Search, watching
from neuroopt.models.scaling import InOwnUnits, Scaling, fold, unfold
from neuroopt.registry import resolve


@dataclass(frozen=True)
class Settings:
    """How to train. `NeuroClassifier` describes each field; None is chosen from the table."""

    optimizer: Any = "es"
    hidden_layer_sizes: int | Iterable[int] | None = None
    activation: str = "relu"
    loss: Any = None
    alpha: float | None = None
    max_evals: int | None = None
    max_time: float | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.2
    patience: int = 2000
    select: Any = None
    select_optimizer: Any = "ga"
    select_penalty: float | None = None
    select_evals: int | None = None
    backend: Any = None
    random_state: Any = None
    verbose: bool = False


@dataclass(frozen=True, eq=False)
class Fit:
    """A trained network on raw inputs, and how its run went.

    `stop_reason` is that of `neuroopt.Result`, or "interrupted" after Ctrl-C. The curves are
    `(points, 2)`: evaluations spent, and the loss of the best genome by then.
    """

    network: DenseNetwork
    loss: float
    n_evals: int
    n_iter: int
    seconds: float
    stop_reason: str
    backend: str | None
    training_curve: Array = field(repr=False)
    validation_curve: Array | None = field(repr=False)


@dataclass(frozen=True, eq=False)
class Rows:
    """Inputs, class positions or `(rows, outputs)` targets, and a weight per row."""

    X: Array
    y: Array
    weights: Array

    def take(self, rows: Array) -> "Rows":
        """A copy of some of the rows."""
        return Rows(self.X[rows], self.y[rows], self.weights[rows])


class ScaledTable:
    """Training rows with their scaling: it makes problems, and turns genomes into networks."""

    def __init__(
        self, rows: Rows, n_classes: int, settings: Settings, labels: ArrayLike | None = None
    ) -> None:
        self.rows, self.n_classes, self.settings, self.labels = rows, n_classes, settings, labels
        self.inputs = Scaling.fit(rows.X, rows.weights, level_flags=True)
        self.outputs = None if n_classes else Scaling.fit(rows.y, rows.weights)
        self.loss = self._resolve_loss()

    def problem(self, rows: Rows, hidden: int | Iterable[int], alpha: float) -> NetworkProblem:
        """The problem of fitting `rows`, scaled like the training rows."""
        problem = NetworkProblem(
            self.inputs.apply(rows.X),
            self.outputs.apply(rows.y) if self.outputs else rows.y,
            hidden,
            self.settings.activation,
            self.loss,
            alpha,
            # Weights that sum to 1, or to a population, must not change the penalty's strength.
            sample_weight=rows.weights / rows.weights.mean(),
            task="classification" if self.n_classes else "regression",
            classes=np.arange(self.n_classes) if self.n_classes else None,
            backend=self.settings.backend,
        )
        if self.n_classes and self.labels is not None:
            # Set afterwards, because the problem would sort them and so reorder the outputs.
            evaluator = problem.evaluator
            evaluator.targets = replace(evaluator.targets, classes=np.asarray(self.labels))
        return problem

    def network(self, problem: NetworkProblem, genome: Array) -> DenseNetwork:
        """A genome as a network on raw values."""
        scaled = DenseNetwork(*problem.unpack(genome), self.settings.activation)
        return fold(scaled, self.inputs, self.outputs)

    def genome(self, problem: NetworkProblem, network: DenseNetwork) -> Array:
        """The inverse of `network`."""
        sizes = (len(network.coefs[0]), *map(len, network.intercepts))
        if (sizes, network.activation) != (problem.network.sizes, problem.network.activation):
            raise NeurooptError(
                f"a warm start cannot turn the {network.activation} network {sizes} into the "
                f"{problem.network.activation} network {problem.network.sizes}."
            )
        scaled = unfold(network, self.inputs, self.outputs)
        return problem.space.clip(problem.network.pack(scaled.coefs, scaled.intercepts))

    def _resolve_loss(self) -> Loss:
        usual = "log_loss" if self.n_classes else "squared_error"
        loss: Loss = resolve("loss", usual if self.settings.loss is None else self.settings.loss)
        if not self.outputs or type(loss) is SquaredError or "regression" not in tasks_of(loss):
            return loss
        scaled = self.outputs.apply(self.rows.y)
        targets = encode_targets(scaled, self.rows.weights, "regression", None)
        return InOwnUnits(loss, self.outputs, targets)


def fit_network(
    X: Array,
    y: Array,
    n_classes: int,
    settings: Settings,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    start: DenseNetwork | None = None,
) -> Fit:
    """Train on finite `X`. `y` holds class positions, or with `n_classes=0` numbers to predict.

    `labels` names the classes, for a loss such as `f1:positive=sick`. Early stopping keeps each
    of `groups` on one side. `start` is a network to go on from.
    """
    rng = generator(settings.random_state)
    targets = y if n_classes else np.asarray(y, float).reshape(len(y), -1)
    rows = Rows(X, targets, check_row_weights(sample_weight, len(X)))
    training, held_out = _split(rows, n_classes, groups, settings, rng)
    table = ScaledTable(training, n_classes, settings, labels)

    n_rows, hidden = len(training.X), settings.hidden_layer_sizes
    if hidden is None and start:
        hidden = start.hidden_layer_sizes
    elif hidden is None:
        hidden = defaults.hidden_layer_sizes(n_rows, n_classes or targets.shape[1])
    alpha = defaults.alpha(*training.X.shape) if settings.alpha is None else settings.alpha
    problem = table.problem(training, hidden, alpha)
    validation = RecordedValidation(table.problem(held_out, hidden, 0)) if held_out else None
    optimizer, max_evals = resolve("optimizer", settings.optimizer), settings.max_evals
    if max_evals is None and settings.max_time is None:
        max_evals = defaults.max_evals(optimizer, n_rows, problem.space.dimension)
    search = Search(defaults.for_table(optimizer, n_rows))

    with watching(validation, settings.verbose) as callback:
        result = minimize(
            problem,
            search,
            max_evals,
            seed=rng,
            max_time=settings.max_time,
            callback=callback,
            x0=table.genome(problem, start) if start else None,
            validation=validation,
            patience=settings.patience if validation else None,
        )
    return Fit(
        table.network(problem, result.x),
        result.fun,
        result.n_evals,
        result.n_iter,
        result.seconds,
        "interrupted" if search.interrupted else result.stop_reason,
        result.backend,
        np.column_stack([result.history.n_evals, result.history.fun]),
        np.array(validation.points) if validation else None,
    )


def class_weights(y: Array, n_classes: int, wanted: object, weights: Array | None = None) -> Array:
    """For "balanced", the factor per row that gives every class the same total weight."""
    if wanted != "balanced":
        raise NeurooptError(f"class_weight must be 'balanced' or a dict, got {wanted!r}.")
    totals = np.bincount(y, weights)
    return (totals.sum() / n_classes / np.where(totals, totals, 1))[y]


def _split(
    rows: Rows, n_classes: int, groups: Any, settings: Settings, rng: np.random.Generator
) -> tuple[Rows, Rows | None]:
    """Training and validation rows, without those of weight 0."""
    counted = np.flatnonzero(rows.weights)
    if not settings.early_stopping:
        return rows if len(counted) == len(rows.X) else rows.take(counted), None
    fraction = settings.validation_fraction
    if not (isinstance(fraction, float) and 0 < fraction < 1):
        raise NeurooptError(f"validation_fraction must lie between 0 and 1, got {fraction!r}.")
    if groups is not None and np.shape(groups) != rows.weights.shape:
        raise NeurooptError(f"groups must have shape ({len(rows.X)},), got {np.shape(groups)}.")
    strata = Dataset(
        counted[:, None],
        rows.y[counted] if n_classes else counted,
        "classification" if n_classes else "regression",
        name="the table for early stopping",
        groups=None if groups is None else np.asarray(groups)[counted],
    )
    split = holdout(strata, fraction, rng)
    return rows.take(counted[split.train]), rows.take(counted[split.test])


def generator(random_state: Any) -> np.random.Generator:
    """A NumPy generator from whatever scikit-learn allows as `random_state`."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_count("random_state", random_state, minimum=0))
