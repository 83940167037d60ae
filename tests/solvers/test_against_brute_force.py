"""Every planner's values, bound and policy against enumeration in exact fractions."""

import math
import sys
from fractions import Fraction
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import planners
from tests.solvers.oracle import NO_LIMIT, TINY, discounted, gains, models


def solve_by_iteration(mdp, epsilon):
    """`solve` as it goes on a large map, without the routes that would take a model this small."""
    with patch.object(sys.modules[planners.solve.__module__], "_tried", return_value=None):
        return planners.solve(mdp, epsilon)


DIRECT = [planners.solve, solve_by_iteration, planners.policy_iteration, planners.linear_program]
SWEEPING = [
    planners.value_iteration,
    planners.gauss_seidel,
    partial(planners.gauss_seidel, order="distance"),
    planners.prioritized_sweeping,
    partial(planners.modified_policy_iteration, k=3),
    partial(planners.policy_iteration, evaluation="iterative"),
    partial(planners.policy_iteration, evaluation="iterative", max_evaluation_sweeps=2),
]


def assert_optimal(planner, exact, gamma, epsilon, best, some_policy_has_no_limit):
    try:
        solution = planner(exact.mdp(gamma), epsilon)
    except ValueError as error:
        assert "no limit" in str(error) and some_policy_has_no_limit
        return
    finite = [s for s, value in enumerate(best) if abs(value) < math.inf]
    scale = max((abs(best[s]) for s in finite), default=0)
    epsilon = epsilon or 1e-8 * (scale or 1)
    assert solution.error_bound <= epsilon / 2
    attained = exact.values(solution.policy, gamma)
    assert not np.isnan(solution.q).any() and not math.isnan(solution.start_value)
    for s, value in enumerate(best):
        if s not in finite:
            assert solution.values[s] == value == attained[s]
            continue
        assert abs(Fraction(solution.values[s]) - value) <= solution.error_bound
        assert value - attained[s] <= epsilon
        for a in range(exact.n_actions):
            gap = value - exact.q(best, gamma, s, a) if a in exact.table[s] else math.inf
            if gap == 0 or gap > 5 * solution.error_bound + 1e-12:
                assert solution.optimal_actions[s, a] == (gap == 0)


@settings(max_examples=150)
@given(models(), st.sampled_from([0, 0.3, 0.9]), st.sampled_from([None, None, 0.5, 1e-10]))
def test_discounted(exact, gamma, epsilon):
    answer = exact.optimum(gamma)
    for planner in DIRECT + SWEEPING:
        assert_optimal(planner, exact, gamma, epsilon, *answer)


@settings(max_examples=150)
@given(models(), st.sampled_from([0.999, 0.999999, 1 - 1e-9, 1 - 1e-11]))
def test_gamma_near_one(exact, gamma):
    answer = exact.optimum(gamma)
    for planner in DIRECT if gamma < 1 - 1e-7 else [planners.solve]:
        assert_optimal(planner, exact, gamma, None, *answer)


@settings(max_examples=250)
@given(models(), st.sampled_from([None, None, 0.1]))
def test_undiscounted(exact, epsilon):
    answer = exact.optimum(1)
    for planner in DIRECT + SWEEPING:
        assert_optimal(planner, exact, 1, epsilon, *answer)


@given(models(), st.sampled_from([0, 0.9, 1 - 1e-9, 1]), st.data())
def test_evaluate_and_occupancy_of_stochastic_policies(exact, gamma, data):
    policy, table = [], np.zeros((len(exact.table), exact.n_actions))
    for s, rows in enumerate(exact.table):
        picks = data.draw(st.lists(st.sampled_from(list(rows)), min_size=1, max_size=3))
        policy.append({a: Fraction(picks.count(a), len(picks)) for a in picks})
        table[s, list(policy[s])] = list(policy[s].values())
    mdp, expected = exact.mdp(gamma), exact.values(policy, gamma)
    if NO_LIMIT in expected:
        with pytest.raises(ValueError, match="no limit"):
            planners.evaluate(mdp, table)
    else:
        np.testing.assert_allclose(
            planners.evaluate(mdp, table), np.array(expected, float), 1e-12, 1e-15 / (1 - gamma or 1e-3)
        )

    P, _ = exact.chain(policy)
    visits = discounted(
        list(zip(*P, strict=True)), list(map(Fraction, mdp.initial)), min(Fraction(gamma), 1 - TINY)
    )
    expected = [
        [math.inf if v * p > 1e30 else float(v) * p for p in row]
        for v, row in zip(visits, table, strict=True)
    ]
    np.testing.assert_allclose(planners.occupancy(mdp, table), expected, rtol=1e-12)


@given(models())
def test_average_reward(exact):
    solution = planners.solve_average(exact.mdp(0.5))
    best = [max(column) for column in zip(*(gains(*exact.chain(p)) for p in exact.policies()), strict=True)]
    assert all(abs(Fraction(g) - b) <= solution.error_bound for g, b in zip(solution.gain, best, strict=True))
    P, r = exact.chain(solution.policy)
    assert gains(P, r) == best
    bias = [float(v - g / TINY) for v, g in zip(discounted(P, r, 1 - TINY), best, strict=True)]
    np.testing.assert_allclose(solution.bias, bias, atol=1e-10)


@given(models(), st.sampled_from([0, 0.9, 1]), st.integers(0, 6))
def test_backward_induction(exact, gamma, horizon):
    solution = planners.backward_induction(exact.mdp(gamma), horizon)
    best = attained = [0] * len(exact.table)
    for actions in solution.policy[::-1]:
        best = [max(exact.q(best, gamma, s, a) for a in rows) for s, rows in enumerate(exact.table)]
        attained = [exact.q(attained, gamma, s, a) for s, a in enumerate(actions)]
    assert solution.policy.shape == (horizon, len(best))
    for value, optimal, earned in zip(solution.values, best, attained, strict=True):
        assert abs(Fraction(value) - optimal) <= solution.error_bound
        assert optimal - earned <= 2 * solution.error_bound
