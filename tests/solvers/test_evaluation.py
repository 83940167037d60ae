"""Exact evaluation on chains large enough to use every part of the elimination."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from scipy.sparse.linalg import spsolve

import planners
from gridmdp_envs import MDP


def random_chain(n, successors, reach, hubs=0, seed=0):
    rng = np.random.default_rng(seed)
    rows = np.repeat(np.arange(n), successors)
    columns = (rows + rng.integers(-reach, reach + 1, len(rows))) % n
    to_hub = rng.random(len(rows)) < (0.2 if hubs else 0)
    columns[to_hub] = rng.integers(0, max(hubs, 1), to_hub.sum())
    P = sparse.csr_array((rng.random(len(rows)), (rows, columns)), shape=(n, n))
    return sparse.csr_array(P / P.sum(axis=1)[:, None]), rng.normal(size=n)


@pytest.mark.parametrize("gamma", [0.9, 0.9999])
@pytest.mark.parametrize(
    "shape",
    [
        (1500, 1, 50),
        (1500, 2, 3),
        (1500, 4, 20),
        (1500, 3, 5, 3),
        (1000, 8, 1000),
        (250, 3, 250),
        (150, 400, 150),
    ],
    ids=["trees", "narrow", "wide", "hubs", "tangled", "small and tangled", "dense"],
)
def test_values_and_visits_match_lu(shape, gamma):
    P, r = random_chain(*shape)
    mdp, policy = MDP.from_arrays([P], r, gamma=gamma), np.zeros(len(r), int)
    system = sparse.csc_array(sparse.eye_array(len(r)) - gamma * P)
    assert planners.evaluate(mdp, policy) == approx(spsolve(system, r), rel=1e-9, abs=1e-8)
    assert planners.occupancy(mdp, policy)[:, 0] == approx(spsolve(system.T, mdp.initial), rel=1e-9, abs=1e-9)


def test_uniform_policy_on_a_grid_matches_lu():
    mdp = gym.make("GridMDP-Random-v0", size=60).unwrapped.mdp
    P, R = mdp.to_arrays(sparse=True)
    system = sparse.csc_array(sparse.eye_array(3600) - 0.99 * sum(P[a::4] for a in range(4)) / 4)
    assert planners.evaluate(mdp, np.full((3600, 4), 0.25)) == approx(spsolve(system, R.mean(1)), abs=1e-12)


def test_a_policy_that_almost_never_ends():
    """Drifting away at 9 to 1, the steps from cell i to i + 1 are t(0) = 10, t(i) = 10 + 9 t(i - 1)."""
    env = gym.make(
        "GridMDP-v0", layout=["S" + "." * 99 + "G"], slip=0, step_reward=-1, goal_reward=-1, gamma=1
    )
    policy = np.tile([0, 0, 0.9, 0.1], (101, 1))
    steps = sum(10 * (9 ** (i + 1) - 1) // 8 for i in range(100))
    assert planners.evaluate(env, policy)[0] == approx(-steps, rel=1e-12) and steps > 1e95
    assert planners.occupancy(env, policy).sum() == approx(steps, rel=1e-12)


@pytest.mark.parametrize("direction", [1, -1])
def test_average_reward_of_a_long_drift(direction):
    """A walk that goes up at 4 to 1 spends three quarters of its time at the top."""
    n = 2000
    states = np.arange(n)
    moves = np.concatenate((np.minimum(states + 1, n - 1), np.maximum(states - 1, 0)))
    P = sparse.csr_array((np.repeat([0.8, 0.2], n), (np.tile(states, 2), moves)))[::direction, ::direction]
    solution = planners.solve_average(MDP.from_arrays([P], (states == n - 1)[::direction], gamma=0.9))
    assert np.abs(solution.gain - 0.75).max() <= solution.error_bound < 1e-8


def test_average_reward_with_a_wall_between_two_rooms():
    env = gym.make("GridMDP-v0", layout=["S.#.G"], step_reward=-1)
    assert planners.solve_average(env).gain == approx([-1, -1, 0, 0, 0])
