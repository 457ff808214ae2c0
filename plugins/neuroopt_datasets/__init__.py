"""Small classic data sets. CREDITS.md covers the two files that ship here."""

from __future__ import annotations

import csv
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import numpy as np

import neuroopt


def xor() -> neuroopt.Dataset:
    """Exclusive or: 4 rows, 2 features, 2 classes; scored on its training rows."""
    features = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
    return neuroopt.Dataset(features, [0, 1, 1, 0], name="xor", scored_on_training_rows=True)


def iris() -> neuroopt.Dataset:
    """Iris flowers: 150 rows, 4 features, 3 classes."""
    return _from_scikit_learn("iris", "load_iris", "R. A. Fisher, Iris, UCI")


def cancer() -> neuroopt.Dataset:
    """Wisconsin breast cancer (original): 699 rows, 9 features, 2 classes."""
    features, target = _read_bundled("cancer_wisconsin_699.csv")
    credit = "W. Wolberg, Breast Cancer Wisconsin (Original), UCI, doi:10.24432/C5HP4Z, CC BY 4.0"
    return neuroopt.Dataset(features, target, name="cancer", credit=credit)


def heart() -> neuroopt.Dataset:
    """Cleveland heart disease: 303 rows, 13 features, 2 classes (1 is disease)."""
    features, target = _read_bundled("heart_cleveland_303.csv")
    return neuroopt.Dataset(
        features,
        target.astype(int),
        name="heart",
        categorical=("cp", "restecg", "slope", "thal"),
        credit="A. Janosi, W. Steinbrunn, M. Pfisterer, R. Detrano, Heart Disease, UCI, "
        "doi:10.24432/C52P4X, CC BY 4.0",
    )


def wine() -> neuroopt.Dataset:
    """Italian wines by cultivar: 178 rows, 13 features, 3 classes."""
    return _from_scikit_learn("wine", "load_wine", "M. Forina and others, Wine, UCI")


def wdbc() -> neuroopt.Dataset:
    """Wisconsin breast cancer (diagnostic): 569 rows, 30 features, 2 classes."""
    credit = "W. Wolberg, W. Street, O. Mangasarian, Breast Cancer Wisconsin (Diagnostic), UCI"
    return _from_scikit_learn("wdbc", "load_breast_cancer", credit)


def digits() -> neuroopt.Dataset:
    """Handwritten digits of 8 x 8 pixels: 1,797 rows, 64 features, 10 classes."""
    credit = "E. Alpaydin, Optical Recognition of Handwritten Digits, UCI"
    return _from_scikit_learn("digits", "load_digits", credit)


def diabetes() -> neuroopt.Dataset:
    """Diabetes progression after a year: 442 rows, 10 features, regression."""
    credit = "B. Efron, T. Hastie, I. Johnstone, R. Tibshirani, Least Angle Regression, 2004"
    return _from_scikit_learn("diabetes", "load_diabetes", credit, scaled=False)


def _read_bundled(file_name: str) -> tuple[dict[str, np.ndarray], np.ndarray]:
    header, *rows = csv.reader((files(__name__) / file_name).read_text("utf-8").splitlines())
    *columns, target = zip(*rows, strict=True)
    features = {
        name: np.array([float(cell or "nan") for cell in column])
        for name, column in zip(header[:-1], columns, strict=True)
    }
    return features, np.array(target)


def _from_scikit_learn(name: str, loader: str, credit: str, **options: Any) -> neuroopt.Dataset:
    import sklearn.datasets

    data = getattr(sklearn.datasets, loader)(**options)
    features = dict(zip(data.feature_names, data.data.T, strict=True))
    target = data.target_names[data.target] if "target_names" in data else data.target
    return neuroopt.Dataset(features, target, name=name, credit=credit)


@neuroopt.hookimpl
def neuroopt_datasets() -> dict[str, Callable[[], neuroopt.Dataset]]:
    loaders = (xor, iris, cancer, heart, wine, wdbc, digits, diabetes)
    return {loader.__name__: loader for loader in loaders}
