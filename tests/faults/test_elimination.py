"""Exact evaluation at the sizes between the tiny tests and the large benchmarks."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import planners
from gridmdp_envs import MDP


def random_model(n_states, seed):
    rng = np.random.default_rng(seed)
    P = np.zeros((n_states, 4, n_states))
    for row in P.reshape(-1, n_states):
        row[rng.choice(n_states, 3, replace=False)] = rng.dirichlet(np.ones(3))
    R = rng.random((n_states, 4))
    return MDP.from_arrays(P, R, gamma=0.9), P, R


def dense_visits(P, table):
    """From each state, the discounted visits to each."""
    return np.linalg.inv(np.eye(len(P)) - 0.9 * np.einsum("sa,sat->st", table, P))


def dense_values(P, R, table):
    return dense_visits(P, table) @ (table * R).sum(axis=1)


@pytest.mark.parametrize("n_states", [50, 100, 150, 200, 300])
def test_random_models_of_middling_size_agree_with_a_dense_solve(n_states):
    for seed in range(12):
        mdp, P, R = random_model(n_states, seed)
        uniform = np.full(R.shape, 0.25)
        np.testing.assert_allclose(planners.evaluate(mdp, uniform), dense_values(P, R, uniform), rtol=1e-11)


@pytest.mark.parametrize("seed", [0, 5])
def test_so_does_all_that_rests_on_an_evaluation(seed):
    mdp, P, R = random_model(100, seed)
    uniform, best = np.full(R.shape, 0.25), np.zeros(100)
    for _ in range(300):
        best = (R + 0.9 * P @ best).max(axis=1)
    assert planners.policy_iteration(mdp).values == approx(best)
    assert planners.occupancy(mdp, uniform).sum(axis=1) == approx(dense_visits(P, uniform).mean(axis=0))
    assert planners.score(mdp, uniform).regret == approx((best - dense_values(P, R, uniform)).mean())
    env = gym.make("GridMDP-Tabular-v0", mdp=mdp, max_episode_steps=20)
    run = planners.train(env, "q_learning", steps=20, seeds=1)
    assert run.regret[0, -1] == approx((best - dense_values(P, R, planners.greedy(run.q[0]))).mean())
