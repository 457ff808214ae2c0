import numpy as np
import pandas as pd
import pytest

from neuroopt import Dataset, NeurooptError, load_dataset
from neuroopt.data.columns import Column


def test_object_and_nullable_columns_are_read():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3], dtype="Int64"),
            "boxed": pd.Series([0.5, 2, None], dtype=object),
            "flag": pd.array([True, None, False], dtype="boolean"),
            "site": ["b", None, "a"],
            "stage": pd.Categorical([2.0, 1.0, 2.0]),
        }
    )
    dataset = Dataset(frame, ["x", "y", "x"])
    nan = np.nan
    expected = [[1, 0.5, 1, 1, 1], [nan, 2, nan, nan, 0], [3, nan, 0, 0, 1]]
    np.testing.assert_array_equal(dataset.values, expected)
    assert dataset.columns[3:] == (Column("site", ("a", "b")), Column("stage", ("1", "2")))


@pytest.mark.parametrize("labels", [[4, 2, 4], ["no", "yes", "no"], [True, False, True]])
def test_labels_come_back_as_given(labels):
    dataset = Dataset([[0], [1], [2]], labels)
    assert [repr(dataset.classes[code]) for code in dataset.y] == list(map(repr, labels))


@pytest.mark.parametrize(
    ("target", "task"),
    [
        (np.arange(60) % 6, "classification"),
        (np.arange(60) % 2 / 2, "classification"),
        (np.arange(60) % 30, "regression"),
        (np.arange(60) % 6 / 2, "regression"),
    ],
)
def test_the_task_is_told_from_the_target(target, task):
    assert Dataset(np.ones((60, 1)), target).task == task


@pytest.mark.parametrize(
    ("features", "target", "options", "message"),
    [
        ({"when": pd.to_datetime(["2020", "2021"])}, [0, 1], {}, "column 'when' holds datetime"),
        ({"dose": [1, np.inf]}, [0, 1], {}, "'dose' is infinite.* in row 1"),
        ({"a": [1, 2], "b": [1]}, [0, 1], {}, "'b' has 1 rows"),
        ([1, 2], [0, 1], {}, "shape"),
        ([[1], [2]], [0, 1, 1], {}, "one value for each of 2 rows"),
        ([[1], [2]], ["a", None], {}, "target is missing in row 1"),
        ([[1], [2]], ["a", "a"], {}, "'a' in every row"),
        ([[1], [2]], ["a", "b"], {"task": "regression"}, "numeric target"),
        ([[1], [2]], [0, 1], {"task": "ranking"}, "task must be"),
        ([[1], [2]], [0, 1], {"categorical": ["z"]}, "'z', which is not a feature"),
    ],
)
def test_bad_input_is_named(features, target, options, message):
    with pytest.raises(NeurooptError, match=message):
        Dataset(features, target, **options)


def test_the_hash_follows_content_and_ignores_names():
    def digest(features=((1, np.nan), (2, 3), (4, 5)), target=(0, 1, 1), **options):
        return Dataset(features, target, **options).content_hash

    assert digest() == digest(name="other", credit="someone")
    assert digest() == digest(((1, -np.nan), (2, 3), (4, 5)))
    changed = [
        digest(((1, 0), (2, 3), (4, 5))),
        digest(target=(0, 0, 1)),
        digest(task="regression"),
        digest(groups=[0, 0, 1]),
        digest(scored_on_training_rows=True),
    ]
    assert len({digest(), *changed}) == 6


@pytest.mark.parametrize(
    ("name", "shape", "n_classes", "missing"),
    [
        ("xor", (4, 2), 2, 0),
        ("iris", (150, 4), 3, 0),
        ("cancer", (699, 9), 2, 16),
        ("heart", (303, 13), 2, 6),
        ("wine", (178, 13), 3, 0),
        ("wdbc", (569, 30), 2, 0),
        ("digits", (1797, 64), 10, 0),
        ("diabetes", (442, 10), 0, 0),
    ],
)
def test_bundled_sets_have_their_published_sizes(name, shape, n_classes, missing):
    dataset = load_dataset(name)
    assert (dataset.values.shape, len(dataset.classes)) == (shape, n_classes)
    assert np.isnan(dataset.values).sum() == missing
    assert dataset.scored_on_training_rows == (name == "xor") == (not dataset.credit)


@pytest.mark.parametrize(
    "options", [{"target": "age"}, {"target": "nonsense"}, {"drop": "age"}, {"task": "regression"}]
)
def test_options_that_would_change_a_bundled_set_are_refused(options):
    with pytest.raises(NeurooptError, match="applies to files"):
        load_dataset("heart", **options)


def test_a_typo_and_a_missing_file_are_told_apart():
    with pytest.raises(NeurooptError, match="Did you mean 'iris'"):
        load_dataset("irsi")
    with pytest.raises(NeurooptError, match=r"cannot read iris\.csv"):
        load_dataset("iris.csv")
