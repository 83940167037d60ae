"""At gamma 1 too, what bears a textbook's name shows the textbook's iterates."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import gridmdp_envs  # noqa: F401
import planners


def trace(planner, **keywords):
    env, steps = gym.make("GridMDP-v0", gamma=1), []
    solution = planner(env, callback=steps.append, **keywords)
    assert solution.start_value == approx(1) and planners.evaluate(env, solution) == approx(solution.values)
    return *env.unwrapped.mdp.to_arrays(), steps


def test_the_start_hears_of_the_goal_in_the_eighth_sweep():
    at_start = [step.values[20] for step in trace(planners.value_iteration)[2]]
    assert at_start[:7] == [0] * 7 and at_start[7] > 0


@pytest.mark.parametrize("planner", [planners.value_iteration, planners.gauss_seidel])
def test_sweeps(planner):
    P, R, steps = trace(planner)
    values = np.zeros(25)
    for step in steps:
        read = values if planner is planners.gauss_seidel else values.copy()
        for state in range(25):
            values[state] = (R[state] + P[state] @ read).max()
        assert step.values == approx(values, abs=1e-12)


def test_modified_policy_iteration_spreads_value_one_cell_a_sweep():
    steps = trace(planners.modified_policy_iteration, k=1)[2]
    assert [step.values[20] for step in steps[:3]] == [0, 0, 0]


def test_policy_iteration_evaluates_the_policy_that_it_is_given():
    P, R, steps = trace(planners.policy_iteration)
    assert not steps[0].policy.any()
    for step in steps:
        chosen = np.arange(25), step.policy
        assert step.values == approx(
            np.linalg.solve(np.eye(25) - (1 - 1e-13) * P[chosen], R[chosen]), abs=1e-7
        )
