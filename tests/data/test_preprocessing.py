import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from sklearn.preprocessing import StandardScaler

from neuroopt import Dataset, NeurooptError
from neuroopt.data import preprocessing, splits
from neuroopt.data.metrics import classification_metrics, confusion_matrix, regression_metrics
from neuroopt.data.preprocessing import prepare

seeds = st.integers(0, 2**32)


@given(seeds)
def test_numbers_are_scaled_as_scikit_learn_scales_them(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal([0, 1e9, -3], [1, 5, 1e-6], (40, 3))
    X[rng.random(X.shape) < 0.1] = np.nan
    dataset = Dataset(X, np.arange(40) % 2)
    split = splits.holdout(dataset, 0.25, seed)
    expected = StandardScaler().fit(X[split.train]).transform(X[split.test])
    np.testing.assert_allclose(prepare(dataset, split).X_test, np.nan_to_num(expected), atol=1e-4)


def test_test_rows_teach_the_preprocessing_nothing():
    features = {
        "dose": [1, 3, 1, 3, 1, 3, None, 1e30],
        "flat": [7, 7, 7, 7, 7, 7, 8, 9],
        "sex": ["f", "m", "f", "m", "f", "m", "m", "x"],
        "site": ["a", "a", "b", "b", "c", "c", "new", "new"],
    }
    dataset = Dataset(features, [0.0, 4, 0, 4, 0, 4, 2, 100], "regression")
    data = prepare(dataset, splits.fixed(dataset, [6, 7]))
    names = [item.name for item in data.preprocessor.inputs]
    assert names == ["dose", "flat", "sex=m", "site=a", "site=b", "site=c"]
    assert data.X_train.dtype == np.float32
    assert data.X_train[0].tolist() == [-1, 0, -1, 1, 0, 0]
    assert data.X_test.tolist() == [[0, 0, 1, 0, 0, 0], [1e6, 0, 0, 0, 0, 0]]
    assert data.y_test.tolist() == [0, 49]
    assert data.metrics(data.y_test, np.zeros(2))["mae"] == 49


def test_too_many_cells_are_refused(monkeypatch):
    monkeypatch.setattr(preprocessing, "MAX_ENCODED_CELLS", 5)
    dataset = Dataset(np.eye(4), [0, 1, 0, 1])
    with pytest.raises(NeurooptError, match="limit of 5 cells"):
        prepare(dataset, splits.fixed(dataset, [0]))


@given(seeds, st.integers(2, 5))
def test_classification_metrics_match_scikit_learn(seed, n_classes):
    rng = np.random.default_rng(seed)
    y = np.concatenate([np.arange(n_classes), rng.integers(n_classes, size=30)])
    shares = rng.integers(1, 5, (len(y), n_classes)).astype(float)  # Few values, so many ties.
    shares /= shares.sum(axis=1, keepdims=True)
    guess, binary = shares.argmax(axis=1), n_classes == 2
    assert classification_metrics(y, shares) == pytest.approx(
        {
            "accuracy": reference.accuracy_score(y, guess),
            "balanced_accuracy": reference.balanced_accuracy_score(y, guess),
            "f1": reference.f1_score(y, guess, average="binary" if binary else "macro"),
            "mcc": reference.matthews_corrcoef(y, guess),
            "auc": reference.roc_auc_score(
                y, shares[:, 1] if binary else shares, multi_class="ovr"
            ),
            "log_loss": reference.log_loss(y, shares),
        }
    )
    assert (confusion_matrix(y, guess, n_classes) == reference.confusion_matrix(y, guess)).all()


@given(seeds)
def test_regression_metrics_match_scikit_learn(seed):
    y, predicted = np.random.default_rng(seed).normal(size=(2, 20))
    assert regression_metrics(y, predicted[:, None]) == pytest.approx(
        {
            "r2": reference.r2_score(y, predicted),
            "rmse": reference.root_mean_squared_error(y, predicted),
            "mae": reference.mean_absolute_error(y, predicted),
        }
    )


def test_undefined_metrics_are_nan():
    assert np.isnan(classification_metrics(np.array([1, 1]), np.eye(2))["auc"])
    assert np.isnan(regression_metrics(np.ones(3), np.arange(3))["r2"])
