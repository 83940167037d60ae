"""Soft value iteration keeps its bound, against closed forms and plain sweeps in extended precision."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import entr, softmax

import planners
from gridmdp_envs import MDP
from planners import soft_value_iteration
from tests.scoring.oracles import Dense


def swept(mdp, temperature, sweeps):
    offsets, probability, next_state, reward, terminated = mdp.outcomes
    values = np.zeros(mdp.n_states, np.longdouble)
    for _ in range(sweeps):
        paid = probability * (reward + mdp.gamma * np.where(terminated, 0, values[next_state]))
        q = np.add.reduceat(paid, offsets[:-1]).reshape(mdp.R.shape)
        best = q.max(axis=1)
        values = mdp.live * (
            best + temperature * np.log(np.exp((q - best[:, None]) / temperature).sum(axis=1))
        )
    return values, q


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    st.sampled_from([2, 15, 400]),
    st.sampled_from([0, 0.6, 0.9, 0.99]),
    st.sampled_from([1e-9, 0.02, 1, 1e4]),
    st.sampled_from([None, 0.5, 1e-4]),
)
def test_the_bound_holds_on_random_models(seed, size, gamma, temperature, epsilon):
    mdp = Dense(seed, size, gamma).mdp
    solution, (values, q) = (
        soft_value_iteration(mdp, temperature, epsilon),
        swept(mdp, temperature, 200 if size > 15 else 1500),
    )
    assert np.abs(solution.values - values).max() <= solution.error_bound <= (epsilon or 1e-7)
    assert solution.q == approx(q.astype(float), abs=solution.error_bound + 1e-11)
    assert not solution.policy[~mdp.available].any()
    if epsilon is None and temperature > 1e-9:
        assert solution.policy == approx(softmax(q.astype(float) / temperature, axis=1), abs=1e-7)


@pytest.mark.parametrize("gamma", [0.5, 0.97, 0.999999])
def test_a_bandit_played_forever(gamma):
    mdp = MDP.from_arrays(np.ones((1, 4, 1)), [[1.0, 2.0, -np.inf, -1e9]], gamma=gamma)
    solution = soft_value_iteration(mdp, 0.5)
    exact = np.log(np.exp(np.longdouble(2)) + np.exp(np.longdouble(4))) / 2 / (1 - np.longdouble(gamma))
    assert abs(solution.start_value - exact) <= solution.error_bound <= 1e-8 + 1e-13 * exact


@pytest.mark.parametrize(
    ("name", "gamma"), [("GridMDP-v0", 0.9), ("Taxi-v4", 0.9), ("CliffWalking-v1", 0.97)]
)
def test_the_policy_earns_the_values_in_reward_and_entropy(name, gamma):
    env = gym.make(name)
    mdp, solution = MDP.from_env(env, gamma), soft_value_iteration(env, 0.3, gamma=gamma)
    assert (
        np.abs(solution.values - swept(mdp, 0.3, 1200 if gamma > 0.9 else 300)[0]).max()
        <= solution.error_bound
    )
    entropy = (planners.occupancy(mdp, solution).sum(axis=1) * mdp.live) @ entr(solution.policy).sum(axis=1)
    assert planners.score(mdp, solution).value + 0.3 * entropy == approx(solution.start_value)


def test_a_cold_solution_is_the_optimum():
    assert soft_value_iteration(gym.make("GridMDP-v0"), 1e-12).start_value == approx(0.293299196, abs=1e-9)


def test_what_cannot_be_proven_is_refused():
    env = gym.make("GridMDP-v0")
    for temperature in 0, -1, np.nan:
        with pytest.raises(ValueError, match="temperature must be"):
            soft_value_iteration(env, temperature)
    with pytest.raises(ValueError, match="gamma below 1"):
        soft_value_iteration(env, 1, gamma=1)
    with pytest.raises(ValueError, match="overflow"):
        soft_value_iteration(env, 1e308)
    with pytest.raises(planners.ConvergenceError, match="float64"):
        soft_value_iteration(env, 1, 1e-30)
    with pytest.raises(planners.ConvergenceError, match="max_iterations=1") as raised:
        soft_value_iteration(env, 0.01, max_iterations=1)
    early = raised.value.solution
    assert 1e-4 < np.abs(early.values - swept(env.unwrapped.mdp, 0.01, 400)[0]).max() <= early.error_bound


@pytest.mark.parametrize("temperature", [1e-12, 1e-3])
def test_a_huge_cost_leaves_the_other_states_their_digits(temperature):
    mdp = gym.make("GridMDP-Random-v0", size=25, pit_reward=-1e9, gamma=0.9).unwrapped.mdp
    solution, (values, _) = soft_value_iteration(mdp, temperature), swept(mdp, temperature, 450)
    assert np.abs(solution.values - values).max() <= solution.error_bound
    assert solution.values == approx(values.astype(float), rel=1e-9, abs=1e-10)
    assert soft_value_iteration(mdp, temperature, gamma=0.9999).iterations < 100
