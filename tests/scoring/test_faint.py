"""Scores where the start's value is far below the error of `solve`."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

from planners import score, solve, train
from tests.scoring.oracles import LEFT, RIGHT


def close(number):
    return approx(number, rel=1e-6, abs=0)


def corridor(length):
    layout = "S" + "." * (length - 2) + "G"
    return gym.make("GridMDP-v0", layout=layout, slip=0, max_episode_steps=-1)


def test_going_nowhere_loses_all_of_a_faint_value():
    result = score(corridor(1000), np.full(1000, LEFT))
    assert (result.optimal_value, result.regret) == (close(0.9**998), close(0.9**998))
    assert result.normalized == approx(0, abs=1e-6)
    assert [(mistake.state, mistake.better_actions) for mistake in result.mistakes] == [(0, (RIGHT,))]


def test_one_hesitation_is_found():
    table = np.eye(4)[np.full(1000, RIGHT)]
    table[3] = [0.5, 0, 0, 0.5]  # leaving is worth 0.45 / (1 - 0.45) in place of 0.9
    result = score(corridor(1000), table)
    assert result.regret == close(0.9**998 * (1 - 0.5 / 0.55)) and result.mistakes.states.tolist() == [3]


def test_a_learner_that_has_found_nothing_has_all_the_regret():
    assert train(corridor(1000), "double_q", steps=10, seeds=1).regret[0, -1] == close(0.9**998)


def test_a_value_that_float64_cannot_hold_is_pointed_out():
    result = score(corridor(10_000), np.full(10_000, LEFT))
    assert result.normalized is None and "raise gamma" in str(result)


@pytest.mark.parametrize("map_seed", range(4))
def test_optimal_agents_make_no_mistakes_on_a_slippery_map(map_seed):
    env = gym.make("GridMDP-Random-v0", size=25, map_seed=map_seed, gamma=0.5)
    model, values = env.unwrapped, np.zeros(625)
    for _ in range(400):  # 0.5**400 is far below the faintest value
        q = model.R + 0.5 * (model.P @ values)
        values = q.max(axis=1)
    result = score(env, q.argmax(axis=1))
    assert (result.regret, len(result.mistakes)) == (0, 0)
    assert result.optimal_value == close(model.initial_state_distrib @ values)

    policy, earned, states = solve(env).policy, np.zeros(625), np.arange(625)
    for _ in range(400):
        earned = (model.R + 0.5 * (model.P @ earned))[states, policy]
    lost = model.initial_state_distrib @ (values - earned)  # the policy of solve gets no excuse
    assert score(env, policy).regret == approx(lost, rel=1e-4, abs=1e-9 * result.optimal_value)
