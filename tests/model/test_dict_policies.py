"""Policies and Q-tables that are kept by name."""

import pickle
import random
from collections import defaultdict

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import planners
from gridmdp_envs import MDP
from planners import evaluate, greedy, occupancy, score

TRIP = MDP.from_table(
    {
        "home": {"bus": [(1, "stop", -1, False)], "walk": [(1, "work", -5, True)]},
        "stop": {"ride": [(1, "work", -2, True)], "walk": [(1, "work", -4, True)]},
    },
    gamma=1,
    initial="home",
)
Q = {"home": {"bus": -3, "walk": -5}, "stop": {"ride": -2, "walk": -4}}
PAIRS = {(state, action): value for state in Q for action, value in Q[state].items()}


@pytest.mark.parametrize(
    ("policy", "value"),
    [
        ({"home": "bus", "stop": "ride"}, -3),
        ({"home": "walk"}, -5),
        ({"home": {"bus": 0, "walk": 1}, "stop": None, "work": "rest", "moon": "walk"}, -5),
        ({"home": {"bus": 0.5, "walk": 0.5}, "stop": [0, 0.5, 0.5]}, -4.5),
        ({0: 0, 1: np.array(1)}, -3),
        (defaultdict(lambda: "ride", home="bus"), -3),
        (pd.Series({"stop": "ride", "home": "bus"}), -3),
        (pd.DataFrame({"walk": {"stop": 0.5}, "ride": {"stop": 0.5}, "bus": {"home": 1}}), -4),
    ],
)
def test_dict_policies(policy, value):
    size = len(policy)
    assert evaluate(TRIP, policy)[0] == approx(value) == score(TRIP, policy).value
    assert occupancy(TRIP, policy)[TRIP.available] @ TRIP.R[TRIP.available] == approx(value)
    assert len(policy) == size


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"home": "bus"}, "no action for stop, which it can reach"),
        ({"home": "bus", "stpo": "ride"}, "no action for stop.*'stpo'"),
        ({}, "no action for home"),
        (defaultdict(lambda: random.choice(["ride", "walk"]), home="bus"), "no action for stop"),
        ({"home": "fly"}, "for home the policy gives 'fly'"),
        ({"home": "ride"}, "takes ride in home, where it is unavailable"),
        ({"home": [0.5, 0.5]}, "3 probabilities"),
        ({"home": "walk", 0: "bus"}, "home twice"),
        (pd.Series(["walk", "bus"], ["home", "home"]), "more than once"),
        (Q, r"planners\.greedy"),
        (PAIRS, r"planners\.greedy"),
        (dict.fromkeys(Q, np.zeros(3)), r"planners\.greedy"),
    ],
)
def test_a_bad_dict_policy_is_explained(policy, message):
    with pytest.raises(ValueError, match=message):
        evaluate(TRIP, policy)


@pytest.mark.parametrize(
    "q",
    [
        Q,
        PAIRS,
        {"home": [-3, -np.inf, -5], "stop": np.array([-np.inf, -2, -4])},
        pd.DataFrame(Q).T,
        pd.Series(PAIRS),
    ],
)
def test_dict_q_tables(q):
    assert isinstance(greedy(q), dict) and score(TRIP, greedy(q)).regret == 0
    assert evaluate(TRIP, greedy(q, explore=1))[0] == approx(-4.5)


def test_what_a_defaultdict_lacks_is_worth_its_default():
    nested = defaultdict(lambda: defaultdict(lambda: 0))
    nested["home"]["walk"] = -5
    for q in (nested, defaultdict(float, {("home", "walk"): -5})):
        # The bus is untried, so it looks best; at the stop both actions are.
        assert evaluate(TRIP, pickle.loads(pickle.dumps(greedy(q))))[0] == approx(-4)
        assert len(q) == len(nested["home"]) == 1


def test_on_a_map_keys_are_cells_or_numbers():
    env = gym.make("GridMDP-v0")
    best, words = planners.solve(env), ["up", "down", "left", "right"]
    by_cell = {divmod(state, 5): words[action] for state, action in enumerate(best.policy)}
    for policy in (by_cell, dict(enumerate(best.policy)), greedy(dict(enumerate(best.q)))):
        assert score(env, policy).value == approx(0.2932992)
    assert planners.policy_iteration(env, initial_policy=by_cell).iterations == 1
    assert score(env, greedy(defaultdict(lambda: np.zeros(4)))).value == approx(-0.032677599)
    with pytest.raises(ValueError, match=r"planners\.greedy"):
        score(env, dict.fromkeys(np.ndindex(25, 4), 0.0))


def test_numbers_that_are_names_are_not_positions():
    mdp = MDP.from_function(lambda left, take: [(1, left - 1, take, left == 2)], 3, [1, 5], gamma=1)
    assert evaluate(mdp, {3: 5, 2: 1})[mdp.index(3)] == approx(6)
    with pytest.raises(ValueError, match="a key is a name"):
        evaluate(mdp, {0: 1, 1: 1, 2: 1})
    with pytest.raises(ValueError, match="gives 0"):
        evaluate(mdp, {3: 0, 2: 0})


@pytest.mark.parametrize(
    ("q", "message"),
    [
        ({"home": 1.0}, "dict Q-table is"),
        ({"a": {"b": np.nan}}, "state 'a', action 'b'"),
        ({"a": "b"}, "'a'"),
    ],
)
def test_a_bad_dict_q_table_is_explained(q, message):
    with pytest.raises(ValueError, match=message):
        greedy(q)


def test_on_an_environment_numbers_are_not_taken_for_names():
    mdp = MDP.from_function(lambda s, a: [(1, (s + 1) % 3, -abs(a - 2), False)], 0, [1, 2, 3], gamma=0.9)
    env, ones = gym.make("GridMDP-Tabular-v0", mdp=mdp, max_episode_steps=30), dict.fromkeys(range(3), 1)
    q = {state: {1: 0.0, 2: -1.0} for state in range(3)}
    for policy in (ones, pd.Series(ones), greedy(q), dict.fromkeys(range(3), 0)):
        with pytest.raises(ValueError, match=r"policy\.get"):
            score(env, policy)
    assert score(env, ones.get).regret == score(env, dict.fromkeys(range(3), (0, 1, 0))).regret == 0
    assert score(MDP.from_env(env), ones).regret == approx(10)
    assert score(env, dict.fromkeys(range(3), 3)).regret == approx(10)  # only a name


def test_on_an_environment_some_observations_are_not_taken_for_names():
    mdp = MDP.from_function(lambda s, a: [(1, s + 1 if a else s, a, s == 4)], 1, [0, 1], gamma=0.5)
    env = gym.make("GridMDP-Tabular-v0", mdp=mdp.replace(initial=2), max_episode_steps=30)
    with pytest.raises(ValueError, match=r"policy\.get"):
        score(env, {1: 1, 2: 0})


def test_a_dict_may_list_numbered_states_that_the_model_lacks():
    mdp = MDP.from_function(lambda s, a: [(1, 2 * s, a, s == 2)], 1, [0, 1], gamma=1)  # 1, 2 and 4
    with pytest.raises(ValueError, match="leave out those that the model lacks"):
        evaluate(mdp, {0: 0, 1: 1, 2: 1})
    mdp = MDP.from_function(lambda s, a: [(1, {0: 3, 3: 8 + a}[s], a, s == 3)], 0, [0, 1], gamma=1)
    assert evaluate(mdp, greedy({0: [0, 1], 2: [1, 0], 3: [0, 1]}))[0] == 2
