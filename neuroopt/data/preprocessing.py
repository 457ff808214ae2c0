"""Imputation, scaling and one-hot encoding, fitted on training rows only."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from neuroopt.core.errors import NeurooptError
from neuroopt.data.columns import Categories, Column
from neuroopt.data.dataset import Dataset
from neuroopt.data.metrics import classification_metrics, regression_metrics
from neuroopt.data.splits import Split

MAX_ENCODED_CELLS = 1_000_000_000
# Standard deviations. Keeps a wild value finite in float32, and in every layer after it.
CLIP = 1e6
_BLOCK_CELLS = 65_536


@dataclass(frozen=True)
class Input:
    """One input of a network, and the column it is made from. Plain data: it is stored as JSON.

    A number becomes `(value - center) * factor`, and 0 where missing. A category becomes 1 for
    `category`, -1 for `opposite` (set where a column has just two), and 0 for anything else.
    """

    column: str
    center: float = 0.0
    factor: float = 1.0
    category: str | None = None
    opposite: str | None = None

    @property
    def name(self) -> str:
        return self.column if self.category is None else f"{self.column}={self.category}"


@dataclass(frozen=True)
class Preprocessor:
    """The inputs of a network. Any subset of them is a preprocessor too."""

    inputs: tuple[Input, ...]

    @classmethod
    def fit(
        cls, values: np.ndarray, columns: Sequence[Column], groups: np.ndarray | None = None
    ) -> Preprocessor:
        """Learn from training rows, laid out as `Dataset.values`."""
        centers, factors = standardisation(values)
        inputs: list[Input] = []
        for position, column in enumerate(columns):
            if column.categories is None:
                inputs.append(Input(column.name, centers[position], factors[position]))
            else:
                inputs += _category_inputs(
                    column.name, column.categories, values[:, position], groups
                )
        if not inputs:
            raise NeurooptError("the training rows hold no numbers and no category that repeats.")
        return cls(tuple(inputs))

    def transform(
        self, values: np.ndarray, columns: Sequence[Column], dtype: type = np.float32
    ) -> np.ndarray:
        """Return the matrix (rows, inputs). Columns are found by name."""
        if len(values) * len(self.inputs) > MAX_ENCODED_CELLS:
            raise NeurooptError(
                f"{len(values):,} rows of {len(self.inputs):,} inputs pass the limit of "
                f"{MAX_ENCODED_CELLS:,} cells. Use fewer rows, or drop columns of many categories."
            )
        sources, ones, minus_ones = self._locate(columns)
        numeric = np.array([item.category is None for item in self.inputs])
        centers = np.array([item.center for item in self.inputs])[numeric]
        factors = np.array([item.factor for item in self.inputs])[numeric]
        encoded: np.ndarray = np.empty((len(values), len(self.inputs)), dtype=dtype)
        step = max(1, _BLOCK_CELLS // len(self.inputs))
        for start in range(0, len(values), step):
            block, out = values[start : start + step], encoded[start : start + step]
            scaled = (block[:, sources[numeric]] - centers) * factors
            scaled[np.isnan(scaled)] = 0
            out[:, numeric] = scaled.clip(-CLIP, CLIP) if dtype is np.float32 else scaled
            codes = block[:, sources[~numeric]]
            out[:, ~numeric] = (codes == ones).view(np.int8) - (codes == minus_ones).view(np.int8)
        return encoded

    def _locate(self, columns: Sequence[Column]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Find each input's column, and the codes that each category input turns into 1 and -1."""
        positions = {column.name: position for position, column in enumerate(columns)}
        codes: dict[tuple[str, str | None], int] = {
            (column.name, category): code
            for column in columns
            for code, category in enumerate(column.categories or ())
        }
        categorical = [item for item in self.inputs if item.category is not None]
        return (
            np.array([positions[item.column] for item in self.inputs]),
            np.array([codes.get((item.column, item.category), -1) for item in categorical]),
            np.array([codes.get((item.column, item.opposite), -1) for item in categorical]),
        )


def standardisation(values: np.ndarray) -> tuple[list[float], list[float]]:
    """Return each column's mean and 1 / deviation; both are 0 for a constant or empty column."""
    varies = np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)
    missing = np.isnan(values)
    counts = np.maximum(len(values) - missing.sum(axis=0), 1)
    filled = np.where(missing, 0.0, values)
    centers = filled.sum(axis=0) / counts
    filled -= centers
    filled[missing] = 0
    deviations = np.sqrt(np.einsum("rc,rc->c", filled, filled) / counts)
    varies &= deviations > 0
    factors = np.divide(1, deviations, out=np.zeros_like(deviations), where=varies)
    return np.where(varies, centers, 0.0).tolist(), factors.tolist()


def _category_inputs(
    name: str, categories: tuple[str, ...], codes: np.ndarray, groups: np.ndarray | None
) -> list[Input]:
    """A category of one row or one patient teaches nothing, and must not reach the model file."""
    if (codes == codes[0]).all():
        return []
    if groups is not None:
        codes = np.unique(groups * len(categories) + codes) % len(categories)
    seen = list(compress(categories, Categories(codes, categories).counts() > 1))
    if len(seen) == 2:
        return [Input(name, category=seen[1], opposite=seen[0])]
    return [Input(name, category=category) for category in seen]


@dataclass(frozen=True)
class Prepared:
    """One split of a data set, ready for a network.

    `y_train` and `y_test` are class positions, or targets standardised on the training rows:
    an error times `target_scale` is in the target's own units.
    """

    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    n_classes: int
    preprocessor: Preprocessor
    target_scale: float = 1.0

    def metrics(self, y: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
        """Score class probabilities, or standardised predictions in the target's own units."""
        if self.n_classes:
            return classification_metrics(y, predicted)
        predicted = np.asarray(predicted, dtype=np.float64)
        return regression_metrics(y * self.target_scale, predicted * self.target_scale)


def prepare(dataset: Dataset, split: Split) -> Prepared:
    """Fit preprocessing on the training side of a split, and apply it to both sides."""
    training = dataset.values[split.train]
    groups = None if dataset.groups is None else dataset.groups[split.train]
    preprocessor = Preprocessor.fit(training, dataset.columns, groups)
    y, scale = dataset.y, 1.0
    if not dataset.is_classification:
        center, scale = float(y[split.train].mean()), float(y[split.train].std()) or 1.0
        y = (y - center) / scale
    return Prepared(
        preprocessor.transform(training, dataset.columns),
        y[split.train],
        preprocessor.transform(dataset.values[split.test], dataset.columns),
        y[split.test],
        len(dataset.classes),
        preprocessor,
        scale,
    )
