"""Models from other people's arrays and environments."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.sparse import csr_array, csr_matrix

from gridmdp_envs import MDP


def random_arrays(n_states=3, n_actions=2, seed=0):
    rng = np.random.default_rng(seed)
    P = rng.random((n_states, n_actions, n_states)) * (rng.random((n_states, n_actions, n_states)) < 0.6)
    P[:, :, 0] += 0.1
    return P / P.sum(axis=2, keepdims=True), rng.normal(size=P.shape)


def dense_optimum(P, R, gamma):
    values = np.zeros(len(R))
    for _ in range(2500):
        values = (R + gamma * (P @ values).reshape(R.shape)).max(axis=1)
    return values


@given(st.integers(2, 5), st.integers(1, 4), st.integers(0, 99))
def test_every_layout_gives_the_same_model(n_states, n_actions, seed):
    P, R = random_arrays(n_states, n_actions, seed)
    layouts = [
        (lambda x: x, False),
        (lambda x: x.transpose(1, 0, 2), True),
        (lambda x: [csr_matrix(x[:, a]) for a in range(n_actions)], None),
        (lambda x: csr_array(x.reshape(-1, n_states)), None),
        (lambda x: csr_array(x.transpose(1, 0, 2).reshape(-1, n_states)), True),
    ]
    expected = (P * R).sum(axis=2)
    for lay_out, actions_first in layouts:
        for rewards in (lay_out(R), expected):
            got_P, got_R = MDP.from_arrays(
                lay_out(P), rewards, gamma=0.9, actions_first=actions_first
            ).to_arrays()
            assert got_P == approx(P) and got_R == approx(expected)


def test_a_state_reward_is_paid_on_leaving():
    assert MDP.from_arrays(random_arrays()[0], [1, 2, 3], gamma=0.9).R == approx(
        np.repeat([[1], [2], [3]], 2, 1)
    )


def test_a_cube_needs_its_axes_named():
    with pytest.raises(ValueError, match="actions_first"):
        MDP.from_arrays(*random_arrays(3, 3), gamma=0.9)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([0.5, 0.4, 0], "sum to 0.9,"),
        ([0, 0, 0], "sum to 0,"),
        ([np.nan, 1, 0], "nan"),
        ([1.5, -0.5, 0], "-0.5"),
    ],
)
def test_a_bad_row_is_named(row, message):
    P, R = random_arrays()
    P[2, 1] = row
    with pytest.raises(ValueError, match=f"state 2, action 1: .*{message}"):
        MDP.from_arrays(P, R[:, :, 0], gamma=0.9)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"R": np.full((3, 2), np.nan)}, "state 0, action 0: reward nan"),
        ({"R": np.zeros((2, 3))}, "R must have shape"),
        ({"R": np.full((3, 2), -np.inf)}, "state 0 has no available action"),
        ({"P": np.ones((3, 2, 4))}, "P has shape"),
        ({"gamma": -0.1}, "gamma"),
        ({"initial": [0.5, 0.1, 0.1]}, "initial"),
        ({"terminal": [3]}, "terminal: state 3"),
        ({"goals": [1]}, "goal must be terminal"),
    ],
)
def test_bad_arguments_are_named(keywords, message):
    P, R = random_arrays()
    with pytest.raises(ValueError, match=message):
        MDP.from_arrays(**{"P": P, "R": R, "gamma": 0.9} | keywords)


def test_float32_rows_are_normalised():
    P, R = random_arrays(50)
    assert np.abs(MDP.from_arrays(P.astype(np.float32), R, gamma=0.9).P.sum(axis=2) - 1).max() < 1e-14


def test_terminal_states_and_unavailable_actions():
    P = np.zeros((3, 2, 3))
    P[0, 0, 1] = P[1, 0, 2] = P[1, 1, 0] = P[2, :, 2] = 1
    R = np.array([[1, -np.inf], [2, 3], [0, 0]])
    mdp = MDP.from_arrays(P, R, gamma=1, goals=[2])
    assert mdp.live.tolist() == [True, True, False] and mdp.initial.tolist() == [0.5, 0.5, 0]
    assert mdp.P[1][0] == [(1.0, 2, 2.0, True)] and mdp.available[0].tolist() == [True, False]
    assert MDP.from_arrays(P, R, gamma=1, terminal=[1]).P[0][0] == [(1.0, 1, 1.0, True)]
    assert MDP.from_arrays(*mdp.to_arrays(), gamma=1).P == mdp.P


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("name", "value"), [("Taxi-v4", 6.32746), ("CliffWalking-v1", -12.2478977)])
def test_exported_arrays_keep_the_endings(name, value, sparse):
    mdp = MDP.from_env(gym.make(name), gamma=0.99)
    P, R = mdp.to_arrays(sparse=sparse)
    assert len(R) == mdp.n_states + 1
    P = P if sparse else csr_array(P.reshape(R.size, -1))
    assert mdp.initial @ dense_optimum(P, R, 0.99)[:-1] == approx(value)
    with pytest.raises(ValueError, match="to_arrays"):
        np.asarray(mdp.P)


def test_one_next_state_keeps_two_rewards():
    outcomes = MDP.from_env(gym.make("CliffWalkingSlippery-v1"), gamma=1).P[36][0]
    assert sorted(reward for _, state, reward, _ in outcomes if state == 36) == [-100, -1]


def test_impossible_outcomes_are_dropped():
    assert MDP.from_env(gym.make("FrozenLake-v1", success_rate=1), gamma=1).P[0][2] == [(1.0, 1, 0.0, False)]


def test_a_model_cannot_be_changed():
    P, R = random_arrays()
    expected = (P * R).sum(axis=2)
    mdp = MDP.from_arrays(P, R, gamma=0.9)
    P[:] = R[:] = 0
    assert mdp.R == approx(expected) and copy.deepcopy(mdp) is mdp
    for model in (mdp, pickle.loads(pickle.dumps(mdp))):
        for array in (model.R, model.live, model.initial, np.asarray(model.P), *model.outcomes):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 0
    with pytest.raises(AttributeError, match="immutable"):
        mdp.gamma = 0.5
