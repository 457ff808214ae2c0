import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroopt import Dataset, NeurooptError, load_dataset
from neuroopt.data import splits

class_sizes = st.lists(st.integers(1, 40), min_size=2, max_size=6).filter(lambda s: sum(s) > 12)
seeds = st.integers(0, 2**32)


def with_classes(sizes, **options):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return Dataset(np.zeros((len(y), 1)), y, "classification", **options)


@given(class_sizes, seeds)
def test_holdout_is_stratified_and_trains_on_every_class(sizes, seed):
    dataset = with_classes(sizes)
    train, test = splits.holdout(dataset, 0.25, seed)
    assert sorted([*train, *test]) == list(range(sum(sizes)))
    assert abs(len(test) - sum(sizes) / 4) <= 0.5
    assert set(dataset.y[train]) == set(dataset.y)
    tested = np.bincount(dataset.y[test], minlength=len(sizes))
    assert np.abs(tested - np.array(sizes) / 4).max() <= 2


@given(class_sizes, seeds)
def test_folds_test_each_row_once_and_share_out_each_class(sizes, seed):
    dataset = with_classes(sizes)
    folds = splits.kfold(dataset, 5, seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(sum(sizes)))
    counts = [np.bincount(dataset.y[fold.test], minlength=len(sizes)) for fold in folds]
    assert np.ptp(counts, axis=0).max() <= 1


@given(class_sizes, seeds)
def test_no_patient_is_on_both_sides(sizes, seed):
    patients = np.random.default_rng(seed).permutation(np.arange(sum(sizes)) ** 2 % 11)
    dataset = with_classes(sizes, groups=patients)
    for train, test in [splits.holdout(dataset, 0.3, seed), *splits.kfold(dataset, 3, seed)]:
        assert len(train) > 0
        assert len(test) > 0
        assert not set(patients[train]) & set(patients[test])


def test_seeds_reproduce_and_differ():
    tests = [tuple(splits.holdout(with_classes([30, 30]), 0.3, seed).test) for seed in (0, 0, 1)]
    assert tests[0] == tests[1] != tests[2]


def test_training_sizes_are_nested_and_keep_the_rare_class():
    dataset = with_classes([90, 3])
    split = splits.holdout(dataset, 0.2, 0)
    small, large = (splits.with_training_size(dataset, split, size, 7) for size in (4, 40))
    assert (len(small.train), len(large.train)) == (4, 40)
    assert set(small.train) < set(large.train) < set(split.train)
    assert set(dataset.y[small.train]) == {0, 1}
    np.testing.assert_array_equal(small.test, split.test)


def test_xor_is_scored_on_its_training_rows():
    train, test = splits.holdout(load_dataset("xor"), 0.3, 0)
    assert train.tolist() == test.tolist() == [0, 1, 2, 3]


def test_a_fixed_split_is_kept_unless_it_divides_a_group():
    dataset = with_classes([2, 2], groups=["a", "b", "b", "c"])
    assert splits.fixed(dataset, [3]).train.tolist() == [0, 1, 2]
    with pytest.raises(NeurooptError, match="group on both sides"):
        splits.fixed(dataset, [2, 3])
    with pytest.raises(NeurooptError, match="rows 0 to 3"):
        splits.fixed(dataset, [4])
    with pytest.raises(NeurooptError, match="needs 4 groups; data has 3"):
        splits.kfold(dataset, 4, 0)
