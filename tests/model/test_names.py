"""The names of states and actions, and the arguments that are given by name."""

import pickle
from collections import namedtuple
from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

from gridmdp_envs import MDP

Spot = namedtuple("Spot", "x lit")


@pytest.fixture(scope="module")
def grid():
    return gym.make("GridMDP-v0", layout=["S.G", "..P"]).unwrapped.mdp


def chain(*states):
    """Each state leads to the next, and the last one ends the episode."""
    following = dict(pairwise(states))
    return MDP.from_function(
        lambda state, _: [(1, following[state], 1, following[state] == states[-1])],
        states[0],
        ["go"],
        gamma=1,
    )


def test_a_map_names_its_cells(grid):
    assert grid.states == [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2)]
    assert grid.actions == ("up", "down", "left", "right") == grid.action_names
    assert grid.index((1, 0)) == grid.index(np.array([1, 0])) == 3 and grid.states[-1] == (1, 2)
    for stranger in ((0, 3), (-1, 0), (0.5, 0), 3, "S"):
        with pytest.raises(ValueError, match="not among"):
            grid.index(stranger)


def test_names_survive_pickling_and_replace(grid):
    for mdp in (grid, chain(Spot(0, False), Spot(1, True))):
        copy = pickle.loads(pickle.dumps(mdp.replace(gamma=0.5)))
        assert (copy.states, copy.actions, copy.state_name(1)) == (mdp.states, mdp.actions, mdp.state_name(1))


def test_names_in_words(grid):
    assert (grid.state_name(3), grid.action_name(0)) == ("cell (1, 0)", "up")
    assert chain(Spot(np.int64(0), False), Spot(1, True)).state_name(0) == "Spot(x=0, lit=False)"
    assert chain(5, 7).state_name(1) == "state 7" and chain("a", "b").state_name(1) == "b"
    numbered = MDP.from_arrays([[[1.0]]], [1], gamma=0.5)
    assert (numbered.states, numbered.action_names, numbered.action_name(0)) == ([0], None, "action 0")


@pytest.mark.parametrize(
    ("found", "numbered"),
    [
        ((2, 0, 1), [0, 1, 2]),
        (("b", "c", "a"), ["a", "b", "c"]),
        ((1, 0, -1), [0, 1, -1]),
        ((1, "x", 0, None), [0, 1, "x", None]),
    ],
)
def test_the_order_of_names(found, numbered):
    assert chain(*found).states == numbered


@pytest.mark.parametrize(
    "goals", [[(1, 2)], {5}, 5, np.array([[1, 2]]), lambda cell: cell == (1, 2), [0, 0, 0, 0, 0, 1]]
)
def test_goals_in_every_form(grid, goals):
    assert np.flatnonzero(grid.replace(goals=goals).goals).tolist() == [5]


@pytest.mark.parametrize("initial", [(1, 0), 3, np.array(3), {(1, 0): 1.0, (9, 9): 0}, (0, 0, 0, 1, 0, 0)])
def test_a_start_in_every_form(grid, initial):
    moved = grid.replace(initial=initial)
    assert moved.initial == approx(np.eye(6)[3]) and moved is grid.replace(initial=3)


def test_a_number_that_could_be_a_name_is_a_name():
    mdp = chain(1, 2, 3)
    assert mdp.replace(initial=2).initial.tolist() == [0, 1, 0]
    assert mdp.replace(goals=[3]).goals.tolist() == [False, False, True]
    with pytest.raises(ValueError, match="initial: state 0 is not among"):
        mdp.replace(initial=0)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"goals": (0, 2)}, "one cell or two state numbers"),
        ({"goals": [(2, 0)]}, r"goals: state \(2, 0\)"),
        ({"goals": [True, False]}, "mask"),
        ({"initial": (2, 0)}, r"initial: state \(2, 0\)"),
        ({"initial": {(0, 0): 1.5, (0, 1): -0.5}}, r"state \(0, 1\) has probability -0.5"),
        ({"initial": {(0, 0): 0.5}}, "sum to 0.5"),
    ],
)
def test_bad_states_are_named(grid, keywords, message):
    with pytest.raises(ValueError, match=message):
        grid.replace(**keywords)


def test_the_constructor_checks_names(grid):
    with pytest.raises(ValueError, match="states has 2 names"):
        MDP(grid.outcomes, 4, gamma=1, states="ab")
    with pytest.raises(ValueError, match="'a' twice"):
        MDP(grid.outcomes, 4, gamma=1, actions="abca")


def test_whole_floats_are_keys_of_P(grid):
    assert grid.P[3.0][np.float32(2)] == grid.P[3][2] and 3.0 in grid.P
    for key in (0.5, np.float32(6), float("nan"), float("inf")):
        with pytest.raises(KeyError):
            grid.P[key]
