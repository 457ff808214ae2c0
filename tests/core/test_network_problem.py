"""The reference evaluator, against scikit-learn and finite differences."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn import metrics
from sklearn.neural_network import MLPClassifier, MLPRegressor

import neuroopt
from neuroopt import NetworkProblem, NeurooptError

networks = st.fixed_dictionaries(
    {
        "hidden_layer_sizes": st.lists(st.integers(1, 5), max_size=3).map(tuple),
        "activation": st.sampled_from(["tanh", "logistic", "relu", "identity"]),
    }
)
# A loss with a number of classes or, if negative, of regression outputs.
jobs = st.sampled_from(
    [("log_loss", 2), ("log_loss", 4), *(("squared_error", kind) for kind in (2, 3, -1, -3))]
)


def make_data(kind, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(24, 3)).astype(np.float32)
    y = np.arange(24) % kind if kind > 0 else rng.normal(size=(24, -kind)).astype(np.float32)
    return X, y, rng.random(24), rng


def sklearn_twin(model, problem, genome, X, y):
    model.partial_fit(X, y, **({} if problem.classes is None else {"classes": problem.classes}))
    model.coefs_, model.intercepts_ = problem.unpack(genome.astype(float))
    return model


@pytest.mark.filterwarnings("ignore:A column-vector")
@given(networks, jobs, st.booleans(), st.integers(0, 99))
def test_loss_equals_scikit_learns(network, job, biases, seed):
    loss, kind = job
    X, y, weights, rng = make_data(kind, seed)
    problem = NetworkProblem(
        X, y, **network, loss=loss, alpha=0.7, sample_weight=weights, biases=biases, backend="numpy"
    )
    genome = problem.space.sample(1, rng)[0]
    X = X.astype(float)
    if kind < 0:
        model = sklearn_twin(MLPRegressor(**network), problem, genome, X, y)
        expected = metrics.mean_squared_error(y, model.predict(X), sample_weight=weights) / 2
    else:
        model = sklearn_twin(MLPClassifier(**network), problem, genome, X, y)
        proba = model.predict_proba(X)
        if loss == "log_loss":
            expected = metrics.log_loss(y, proba, sample_weight=weights)
        else:
            expected = metrics.mean_squared_error(np.eye(kind)[y], proba, sample_weight=weights) / 2
    expected += 0.7 / 2 * sum((c**2).sum() for c in model.coefs_) / weights.sum()
    assert problem.evaluate([genome])[0] == pytest.approx(expected, rel=1e-6)


@given(networks, jobs, st.booleans(), st.integers(0, 99))
def test_gradient_equals_finite_differences(network, job, biases, seed):
    X, y, weights, rng = make_data(job[1], seed)
    problem = NetworkProblem(
        X, y, **network, loss=job[0], sample_weight=weights, biases=biases, backend="numpy"
    )
    genome = problem.space.sample(1, rng)
    expected = approx_fprime(
        genome[0].astype(float), lambda g: problem.evaluator.losses(g[None])[0]
    )
    np.testing.assert_allclose(problem.gradients(genome)[1][0], expected, rtol=1e-4, atol=1e-5)


def test_penalty_has_a_gradient_and_spares_biases(table):
    plain, penalised = (NetworkProblem(*table, (2,), alpha=a, backend="numpy") for a in (0, 6))
    genome = np.full((1, plain.space.dimension), 0.5)
    coefs, intercepts = plain.unpack(
        (penalised.gradients(genome)[1] - plain.gradients(genome)[1])[0]
    )
    assert all(np.allclose(c, 6 * 0.5 / 60) for c in coefs)
    assert all(np.allclose(b, 0) for b in intercepts)


def test_a_weight_of_two_equals_a_repeated_row(table):
    X, y = table
    counts = np.arange(len(y)) % 3
    weighted = NetworkProblem(X, y, alpha=1, sample_weight=counts)
    repeated = NetworkProblem(X.repeat(counts, axis=0), y.repeat(counts), alpha=1)
    genomes = weighted.space.sample(4, np.random.default_rng(0))
    np.testing.assert_allclose(weighted.evaluate(genomes), repeated.evaluate(genomes), rtol=1e-5)


@given(networks, st.booleans())
def test_pack_undoes_unpack(shape, biases):
    network = neuroopt.Network((3, *shape["hidden_layer_sizes"], 2), biases=biases)
    genome = np.arange(network.n_weights, dtype=float)
    np.testing.assert_array_equal(network.pack(*network.unpack(genome)), genome)


def test_start_weights_have_variance_one_over_fan_in():
    network = neuroopt.Network((400, 25, 200))
    coefs, _ = network.unpack(network.space(10).sample(1, np.random.default_rng(0))[0])
    assert [c.var() for c in coefs] == pytest.approx([1 / 400, 1 / 25], rel=0.05)


@pytest.mark.parametrize("backend", ["numpy", None])
def test_deep_relu_on_huge_features_stays_finite(backend):
    rng = np.random.default_rng(0)
    X, y = rng.normal(1e6, 1e5, (40, 5)), np.arange(40) % 3
    problem = NetworkProblem(X, y, (8,) * 5, "relu", weight_bound=100, backend=backend)
    genomes = rng.uniform(-100, 100, (6, problem.space.dimension))
    assert np.isfinite(problem.evaluate(genomes)).all()
    for outputs in problem.outputs(genomes):
        np.testing.assert_allclose(neuroopt.probabilities(outputs).sum(axis=1), 1, rtol=1e-6)


def test_a_function_serves_as_the_loss(table):
    weights = np.linspace(1, 2, 60)
    own = NetworkProblem(*table, loss=metrics.log_loss, sample_weight=weights)
    built_in = NetworkProblem(*table, sample_weight=weights)
    genomes = own.space.sample(3, np.random.default_rng(0))
    np.testing.assert_allclose(own.evaluate(genomes), built_in.evaluate(genomes), rtol=1e-5)
    assert not own.has_gradient


def test_classes_may_list_labels_that_the_rows_lack(table):
    problem = NetworkProblem(table[0], np.where(table[1], "b", "c"), classes=["a", "b", "c"])
    assert problem.network.sizes == (4, 16, 3)


def test_a_problem_survives_pickling(table):
    problem = NetworkProblem(*table, alpha=1)
    genomes = problem.space.sample(3, np.random.default_rng(0))
    restored = pickle.loads(pickle.dumps(problem))
    np.testing.assert_array_equal(restored.evaluate(genomes), problem.evaluate(genomes))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[1.0, np.nan]] * 4}, r"X\[0, 1\] is missing"),
        ({"X": [[1e60]] * 4}, "too large for float32"),
        ({"X": [["a"]] * 4}, "numbers only"),
        ({"X": [1, 2, 3, 4]}, r"shape \(rows, features\)"),
        ({"y": [0, 1]}, "4 rows"),
        ({"y": [1, 1, 1, 1]}, "one class"),
        ({"y": [0.5, 1, 2, 3]}, "squared_error"),
        ({"y": ["a", None, "b", "a"]}, "missing labels"),
        ({"y": np.array([0, 1, np.nan, 1], object)}, "label"),
        ({"y": [3, 50, 700, 9], "loss": "squared_error"}, "task="),
        ({"classes": [0, 2]}, "label 1"),
        ({"task": "regression"}, "is for classification"),
        ({"sample_weight": [1, -1, 1, 1]}, "negative"),
        ({"alpha": -1}, "alpha"),
        ({"activation": "tahn"}, "Did you mean 'tanh'"),
        ({"loss": "logloss"}, "Did you mean 'log_loss'"),
        ({"hidden_layer_sizes": (4, 0)}, "hidden_layer_sizes"),
        ({"hidden_layer_sizes": (10**6, 10**6)}, "past the limit"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(NeurooptError, match=message):
        NetworkProblem(**{"X": np.eye(4), "y": [0, 1, 0, 1]} | change)
