"""Naming the column of a DataFrame that an estimator cannot take."""

from typing import Any

import numpy as np

from neuroopt.core.errors import NeurooptError


def as_numeric_frame(X: Any) -> Any:
    """Convert a pandas DataFrame's object, text and nullable columns. Pass anything else on."""
    if not (hasattr(X, "iloc") and X.ndim == 2):
        return X
    try:
        values = _numbers(X)
    except (TypeError, ValueError):
        values = np.column_stack([_column(name, column) for name, column in X.items()])
    if not (finite := np.isfinite(values).all(axis=0)).all():
        raise NeurooptError(
            f"column {X.columns[finite.argmin()]!r} has a missing value (NaN) or infinity. Put a "
            "SimpleImputer before the estimator, or use neuroopt.train, which fills gaps itself."
        )
    return type(X)(values, columns=X.columns, copy=False)


def values_under(X: Any, names: Any) -> Any:
    """The array of a pandas DataFrame whose columns are exactly `names`, and otherwise None."""
    matches = hasattr(X, "iloc") and X.ndim == 2 and X.columns.tolist() == names.tolist()
    return X.to_numpy() if matches else None


def without_gaps(labels: Any) -> Any:
    """Refuse pandas labels with a gap, which scikit-learn would meet with a TypeError."""
    if hasattr(labels, "isna") and np.any(labels.isna()):
        raise NeurooptError("y has missing labels (NaN). Leave those rows out.")
    return labels


def _numbers(table: Any) -> Any:
    kinds = {dtype.kind for dtype in np.atleast_1d(table.dtypes)}
    if kinds & set("mMc"):
        raise TypeError("it holds dates, durations or complex numbers")
    return table.to_numpy(dtype=float, na_value=np.nan)


def _column(name: object, column: Any) -> Any:
    try:
        return _numbers(column)
    except (TypeError, ValueError) as error:
        raise NeurooptError(
            f"column {name!r} does not hold numbers ({error}). Put a OneHotEncoder before the "
            "estimator, or use neuroopt.train, which encodes text itself."
        ) from None
