"""The less usual forms in which other toolboxes and environments hold a model."""

import json

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from scipy import sparse

import planners
from gridmdp_envs import MDP
from tests.solvers.oracle import TableEnv

FOREST = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
REWARDS = np.array([[0, 0], [0, 1], [4, 2]])
# Puterman (1994), section 3.1, as QuantEcon's documentation gives it
PAIRS = {"P": [[0.5, 0.5], [0, 1], [0, 1]], "R": [5, 10, -1], "s_indices": [0, 0, 1], "a_indices": [0, 1, 0]}


def objects(parts):
    return np.fromiter(parts, object)


@pytest.mark.parametrize(
    ("P", "R"),
    [
        (objects(FOREST), REWARDS),
        (FOREST, objects(np.repeat(REWARDS.T[:, :, None], 3, axis=2))),
        ([sparse.csr_array(FOREST[0]), FOREST[1]], REWARDS),
    ],
)
def test_pymdptoolbox_forms(P, R):
    assert planners.solve(MDP.from_arrays(P, R, gamma=0.9)).values == approx([26.244, 29.484, 33.484])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_state_action_pairs(form):
    mdp = MDP.from_arrays(**PAIRS | {"P": form(PAIRS["P"])}, gamma=0.95)
    assert planners.solve(mdp).values == approx([-60 / 7, -20])
    assert mdp.available.tolist() == [[True, True], [True, False]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"a_indices": None}, "both"),
        ({"a_indices": [0, 0, 0]}, "state 0, action 0.*2 times"),
        ({"a_indices": [0, -1, 0]}, "a_indices"),
        ({"s_indices": [0, 0, 2]}, "s_indices"),
        ({"R": [5, 10]}, "shape"),
    ],
)
def test_bad_pairs_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        MDP.from_arrays(**PAIRS | change, gamma=0.95)


def test_a_mask_of_zeros_and_ones_is_not_a_list_of_states():
    assert MDP.from_arrays(FOREST, REWARDS, gamma=0.9, terminal=[0, 0, 1]).live.tolist() == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({1: [(1, 0, 1, False)], 2: [(1, 0, 5, False)]}, "state 0 has action 2"),
        ({0: [(1, 0.7, 1, False)]}, "next state 0.7"),
        ({0: [(1, 0, 1, "False")]}, "state 0, action 0"),
    ],
)
def test_a_toy_text_model_is_not_misread(actions, message):
    with pytest.raises(ValueError, match=message):
        MDP.from_env(TableEnv({0: actions}, 2), gamma=0.9)


def test_outcomes_in_arrays_are_read_again_after_an_edit():
    env = TableEnv({0: {0: np.array([[1.0, 0, 1, 0]])}}, 1)
    assert MDP.from_env(env, gamma=0.9).R.item() == 1
    env.P[0][0][0, 2] = 3
    assert MDP.from_env(env, gamma=0.9).R.item() == 3


def test_a_plain_copy_of_the_view():
    P = gym.make("GridMDP-v0", layout=["SG"], slip=0).unwrapped.P
    assert json.loads(json.dumps(P.to_dict()))["0"]["3"] == [[1.0, 1, 1.0, True]]
    assert list(reversed(P)) == [1, 0]
    with pytest.raises(TypeError, match="to_dict"):
        P[0][3] = []
