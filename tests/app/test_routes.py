from itertools import pairwise, product

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import planners
from gridmdp_envs import MDP

RIGHT, LEFT = 3, 2


def test_the_route_on_a_map_is_its_cells():
    env = gym.make("GridMDP-v0", layout=["S#G", "..."])
    assert planners.route(env) == [(0, 0), (1, 0), (1, 1), (1, 2), (0, 2)]


def test_any_agent_has_a_route():
    env, way = gym.make("GridMDP-v0", layout="S..G", slip=0), [(0, column) for column in range(4)]
    assert planners.route(env, lambda state: RIGHT) == way
    assert planners.route(env, lambda states: np.full(len(states), RIGHT), batched=True) == way
    assert planners.route(env, dict.fromkeys(way[:3], "right")) == way
    assert planners.route(env, [RIGHT, LEFT, 0, 0]) == [(0, 0), (0, 1), (0, 0)]


def test_a_policy_by_step_is_followed_step_by_step():
    env = gym.make("GridMDP-v0", layout="S.G", slip=0)
    plan = planners.by_step([[action] * 3 for action in (RIGHT, LEFT, RIGHT, RIGHT)])
    assert [column for _, column in planners.route(env, plan)] == [0, 1, 0, 1, 2]


def test_another_packages_environment_needs_a_discount_only_for_the_optimum():
    cliff = gym.make("CliffWalking-v1")
    assert planners.route(cliff, gamma=1) == [(3, 0), *((2, column) for column in range(12)), (3, 11)]
    assert planners.route(cliff, np.zeros(48, int)) == [(3, 0), (2, 0), (1, 0), (0, 0)]


def test_a_goal_out_of_reach_is_warned_of():
    with pytest.warns(UserWarning, match="no goal can be reached"):
        assert planners.route(gym.make("GridMDP-v0", layout="S#G")) == [(0, 0)]


@given(seed=st.integers(0, 10**6))
def test_no_way_to_the_goal_is_likelier(seed):
    names, chances = "abcde", np.random.default_rng(seed).dirichlet(np.full(5, 2.0), 4)
    table = {
        state: {"go": [(p, to, 1.0, to == "e") for p, to in zip(row, names, strict=True)]}
        for state, row in zip(names, chances, strict=False)
    }
    mdp = MDP.from_function(lambda state, go: table[state][go], "a", ["go"], gamma=0.9, goals=["e"])

    def chance(way):
        return np.prod([chances[names.index(here), names.index(there)] for here, there in pairwise(way)])

    ways = [["a", *middle, "e"] for steps in range(4) for middle in product("bcd", repeat=steps)]
    assert planners.route(mdp) == max(ways, key=chance)


def test_where_the_optimum_is_infinite_the_route_is_the_best_play_in_time():
    river = gym.make("GridMDP-RiverSwim-v0")
    assert planners.route(river)[:2] == [0, 1]  # it swims upstream, though a stroke most often stays in place
