"""Gradients, delegation, derived objectives and mini-batches all pay the one meter."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroopt import Chain, FunctionProblem, NetworkProblem, NeurooptError, Space, minimize, resolve


def descend(objective, rng):
    genomes = objective.start(1)
    while True:
        genomes -= 0.1 * objective.gradients(genomes)[1]


@pytest.mark.parametrize(("budget", "gradients", "values"), [(1, 0, 1), (30, 10, 10), (32, 10, 11)])
def test_a_gradient_costs_three(sphere, optimizer, budget, gradients, values):
    result = minimize(sphere(), optimizer(descend), budget)
    assert (result.n_gradients, result.n_values) == (gradients, values)
    assert result.n_evals == values + 2 * gradients <= budget
    assert result.stop_reason == "max_evals"


def test_a_problem_without_gradients_says_so(optimizer):
    with pytest.raises(NeurooptError, match="needs gradients"):
        minimize(FunctionProblem(np.ravel, [0], [1]), optimizer(descend))


def test_a_chain_shares_the_budget_and_hands_on_the_best(sphere):
    problem = sphere()
    result = minimize(problem, "random:population_size=7,share=0.2+random:population_size=9", 100)
    assert [len(batch) for batch in problem.batches] == [7, 7, 6] + [9] * 8 + [8]
    assert problem.values[20] == min(problem.values[:20])
    assert result.stop_reason == "max_evals"


@pytest.mark.parametrize(
    ("limit", "amount"), [("max_evals", 200), ("max_iter", 9), ("max_time", 0.01)]
)
def test_a_loop_of_small_shares_ends_with_the_budget(sphere, optimizer, limit, amount):
    def restart(objective, rng):
        for _ in range(100_000):
            objective.delegate(resolve("optimizer", "random"), rng, share=0.1)

    assert minimize(sphere(), optimizer(restart), **{limit: amount}).stop_reason == limit


@given(st.integers(1, 300), st.floats(0.001, 1))
def test_a_chain_spends_exactly_its_budget(sphere, budget, share):
    result = minimize(sphere(), f"random:share={share}+random+random", budget)
    assert (result.n_evals, result.stop_reason) == (budget, "max_evals")


def test_a_chain_shares_iterations_and_each_stage_has_its_own_schedule(sphere, optimizer):
    seen = []

    def watch(objective, rng):
        while True:
            seen.append((objective.progress, objective.remaining_iterations))
            objective(objective.start(2))

    result = minimize(sphere(), Chain(optimizer(watch), optimizer(watch), 1 / 3), max_iter=6)
    assert seen == [(0, 2), (0.5, 1), (0, 4), (0.25, 3), (0.5, 2), (0.75, 1)]
    assert result.stop_reason == "max_iter"


def test_a_target_ends_the_whole_chain(sphere):
    assert minimize(sphere(), "random+random", target=1e9).n_iter == 1


def test_a_derived_objective_pays_through_its_parent(sphere, optimizer):
    def tune_a_scale(objective, rng):
        def three_points(scales):
            return [objective(np.outer([1, 0.5, 0.25], [s] * 3)).min() for (s,) in scales]

        derived = objective.derive(Space([0], [4]), three_points, cost=3)
        assert derived.remaining == 33
        resolve("optimizer", "random:population_size=5").minimize(derived, rng)

    problem = sphere()
    result = minimize(problem, optimizer(tune_a_scale), 100)
    assert (result.n_evals, result.n_iter, result.x.shape) == (100, 7, (3,))
    assert result.fun == min(problem.values)


def test_a_costly_derived_search_leaves_the_rest_of_the_budget_to_its_parent(sphere, optimizer):
    def search_then_polish(objective, rng):
        inner = resolve("optimizer", "random:population_size=5")
        objective.derive(objective.space, objective, cost=30).delegate(inner, rng, share=0.8)
        objective.delegate(inner, rng)

    assert minimize(sphere(), optimizer(search_then_polish), 100).n_evals == 100


def test_a_mini_batch_costs_its_share_and_is_never_the_result(table, optimizer):
    problem, rows = NetworkProblem(*table), np.arange(6)

    def mostly_batches(objective, rng):
        objective(objective.start(1))
        genomes = objective.space.sample(10, rng)
        expected = NetworkProblem(table[0][rows], table[1][rows], classes=[0, 1]).evaluate(genomes)
        while True:
            np.testing.assert_allclose(objective.on_rows(rows)(genomes), expected, rtol=1e-5)

    result = minimize(problem, optimizer(mostly_batches), 31, seed=0)
    assert (result.n_evals, result.n_values, len(result.history)) == (31, 301, 1)
    assert result.fun == problem.evaluate([result.x])[0]


def test_a_problem_may_cost_more_than_one_evaluation(sphere):
    problem = sphere()
    problem.cost = 30
    assert minimize(problem, "random", 100).n_evals == 30 * len(problem.values) == 90
    with pytest.raises(NeurooptError, match="at least 30"):
        minimize(problem, "random", 29)


@pytest.mark.parametrize("share", [0, 1.5, 50, float("nan")])
def test_a_delegate_cannot_be_given_more_than_the_budget(sphere, optimizer, share):
    def generous(objective, rng):
        objective.delegate(resolve("optimizer", "random"), rng, share=share)

    with pytest.raises(NeurooptError, match="at most 1"):
        minimize(sphere(), optimizer(generous), 100)


def test_a_mini_batch_needs_rows(optimizer):
    problem = NetworkProblem([[0], [1]], [0, 1], backend="numpy")
    with pytest.raises(NeurooptError, match="without rows"):
        minimize(problem, optimizer(lambda objective, rng: objective.on_rows([])))
