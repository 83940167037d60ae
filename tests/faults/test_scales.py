"""One huge reward or value costs the other states neither their digits nor their policy."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import planners
from gridmdp_envs import MDP

NAMES = "solve value_iteration gauss_seidel prioritized_sweeping modified_policy_iteration policy_iteration"
PLANNERS = {name: getattr(planners, name) for name in [*NAMES.split(), "linear_program"]}
PLANNERS["iterative"] = partial(planners.policy_iteration, evaluation="iterative")
every_planner = pytest.mark.parametrize("planner", PLANNERS.values(), ids=PLANNERS)


@every_planner
def test_a_huge_pit_on_a_random_map(planner):
    env = gym.make("GridMDP-Random-v0", size=40, pit_reward=-1e9, map_seed=2)
    solution = planner(env)
    assert solution.start_value == approx(0.27205, abs=5e-6)
    assert planners.evaluate(env, solution) == approx(solution.values, rel=1e-6, abs=1e-6)


@every_planner
@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("units", [(1e9, 1), (-1e9, 1e-9), (1e9, -1e-9)])
def test_two_parts_of_different_scales(planner, gamma, units):
    """The large part leads into the small one, but not back. State 60 ends the episode."""
    rng, P = np.random.default_rng(0), np.zeros((61, 3, 61))
    for state, action in np.ndindex(60, 3):
        successors = rng.choice(np.arange(30 * (state >= 30), 60), 3, replace=False)
        P[state, action, successors] = 0.9 * rng.dirichlet(np.ones(3))
    P[:60, :, 60], P[60, :, 60] = 0.1, 1
    R = rng.random((61, 3)) * np.append(np.repeat(units, 30), 0)[:, None]
    q = R
    for _ in range(800):
        q = R + gamma * P @ q.max(axis=1)
    solution = planner(MDP.from_arrays(P, R, gamma=gamma, terminal=[60]))
    np.testing.assert_allclose(solution.values, q.max(axis=1), rtol=1e-6)
    assert np.abs(solution.values - q.max(axis=1)).max() <= solution.error_bound
    assert (solution.policy == q.argmax(axis=1))[:60].all()
    assert (solution.optimal_actions == (q == q.max(axis=1, keepdims=True)))[:60].all()
