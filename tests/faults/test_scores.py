"""Scores that were wrong or misleading."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import planners
from gridmdp_envs import MDP


def river_swim(shift=0.0):
    P, R = np.zeros((6, 2, 6)), np.zeros((6, 2))
    for state in range(6):
        P[state, 0, max(state - 1, 0)] = 1
    for state in range(1, 5):
        P[state, 1, state - 1 : state + 2] = 0.05, 0.6, 0.35
    P[0, 1, :2] = P[5, 1, 4:] = 0.4, 0.6
    R[0, 0], R[5, 1] = 0.005, 1
    return MDP.from_arrays(P, R + shift, gamma=1, initial=0)


@pytest.mark.parametrize("gamma", [0.9, 0.99])
def test_huge_pits_blur_no_regret(gamma):
    env = gym.make("GridMDP-Random-v0", size=40, pit_reward=-1e9, map_seed=2, gamma=gamma)
    model, values = env.unwrapped, np.zeros(1600)
    P, R = MDP.from_env(env).to_arrays(sparse=True)
    for _ in range(round(45 / (1 - gamma))):
        values = (q := R + gamma * (P @ values).reshape(R.shape)).max(axis=1)
    optimal = model.initial_state_distrib @ values
    for agent in (planners.solve(env), planners.solve(env, epsilon=10), q.argmax(axis=1)):
        result = planners.score(env, agent)
        assert result.optimal_value == approx(optimal, rel=1e-6)
        assert result.regret == approx(result.optimal_value - result.value, abs=1e-15)
        assert result.mistakes.regrets.sum() == approx(result.regret, abs=1e-15)
    assert result.regret == 0 and abs(result.optimal_value - optimal) <= result.error_bound < 1e-8


@pytest.mark.parametrize("gamma", [0.9, 1])
def test_a_huge_prize_from_one_start_hides_no_mistake_from_another(gamma):
    P = np.zeros((3, 2, 3))
    P[:, :, 2] = 1
    mdp = MDP.from_arrays(P, [[1e12, 1e12], [1, 0.9999], [0, 0]], gamma=gamma, initial=[0.5, 0.5, 0])
    result = planners.score(mdp, [0, 1, 0])
    assert result.regret == approx(0.00005) and result.mistakes.states.tolist() == [1]


@pytest.mark.parametrize("shift", [0, -2])
def test_infinity_minus_infinity_is_the_loss_within_the_limit(shift):
    env = gym.make("GridMDP-Tabular-v0", mdp=river_swim(shift), max_episode_steps=20)
    result = planners.score(env, np.zeros(6, int))
    assert result.value == result.optimal_value == (-np.inf if shift else np.inf)
    assert result.regret == approx(3.397264 - 0.1, abs=1e-6)
    assert result.horizon_regret == result.regret
    (mistake,) = result.mistakes
    assert (mistake.state, mistake.regret, mistake.better_actions) == (0, approx(result.regret), (1,))
    assert str(result).startswith("Regret 3.29726 (not discounted: gamma 1, within 20 steps")


@pytest.mark.parametrize("shift", [0, -2])
def test_with_no_limit_it_is_the_loss_per_step(shift):
    time_spent = np.cumprod([1, 0.6 / 0.05, 7, 7, 7, 0.35 / 0.4])  # swimming right, by detailed balance
    result = planners.score(river_swim(shift), np.zeros(6, int))
    assert result.regret == approx(time_spent[5] / time_spent.sum() - 0.005)
    assert result.mistakes.states.tolist() == [0] and "per step" in str(result)
    assert planners.score(river_swim(shift), np.ones(6, int)).regret == 0


def test_a_ruinous_action_does_not_make_a_poor_policy_look_optimal():
    mdp = MDP.from_arrays(np.ones((1, 3, 1)), [[2, 0.5, -1e6]], gamma=0.9)
    poor = planners.score(mdp, [1])
    assert poor.normalized is None and "1 is optimal" not in str(poor)
    assert planners.score(mdp, [0]).normalized == 1
    assert planners.score(mdp, np.full((1, 3), 1 / 3)).normalized == approx(0, abs=1e-9)


def test_nor_do_pits_an_agent_that_goes_nowhere():
    env = gym.make("GridMDP-v0", slip=0, pit_reward=-1000)
    assert planners.score(env, np.full(25, 2)).normalized is None


@pytest.mark.parametrize(
    ("layout", "keywords", "words"),
    [
        ("S.#G", {}, "no goal can be reached"),
        ("S.PG", {"step_reward": -1}, "no goal can be reached"),
        ("S..F", {}, "nothing pays"),
        ("S..F", {"step_reward": -1}, "nothing pays"),
        ("PS.F", {}, "nothing pays"),
    ],
)
@pytest.mark.parametrize("limit", [100, -1])
def test_a_futile_map_says_so(layout, keywords, words, limit):
    env = gym.make("GridMDP-v0", layout=layout, max_episode_steps=limit, **keywords)
    with pytest.warns(UserWarning, match=words):
        result = planners.score(env, np.zeros(4, int))
    assert words in result.warning and words in str(result) and "raise gamma" not in str(result)


def test_a_tiny_chance_is_followed():
    P, R = np.zeros((4, 1, 4)), np.array([[0], [-1e35], [0], [0]])
    P[0, 0] = 0, 1e-30, 0, 1
    P[1, 0, 2] = P[2, 0, 2] = P[3, 0, 3] = 1
    result = planners.score(MDP.from_arrays(P, R, gamma=0.9, initial=0, goals=[2]), np.zeros(4, int), 5)
    assert (result.expected_return, result.success) == approx((-1e5, 1e-30), rel=1e-12, abs=0)
    assert result.horizon_regret == 0
