"""`cell_rewards=` and `wind=`."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import planners
from gridmdp_envs import Tile

BOOK_WIND = np.array([0, 0, 0, 1, 1, 1, 2, 2, 1, 0])
MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)]


def make(layout, **keywords):
    return gym.make("GridMDP-v0", layout=layout, slip=0, **keywords).unwrapped


@pytest.mark.parametrize("wind", [BOOK_WIND, np.tile(BOOK_WIND, (7, 1)), np.outer(BOOK_WIND, (-1, 0))])
@pytest.mark.parametrize(("moves", "value"), [(4, -15), (8, -7)])
def test_the_windy_gridworld_on_a_map_of_ones_own(wind, moves, value):
    walls = np.zeros((7, 10), bool)
    walls[6, 0] = True  # out of the way
    costs = {"cell_rewards": -np.ones((7, 10)), "goal_reward": "step", "gamma": 1}
    env = make(walls, start=(3, 0), goal=(3, 7), wind=wind, moves=moves, **costs)
    assert planners.solve(env).values[30] == pytest.approx(value)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(arrays(bool, (4, 5)), arrays(int, (4, 5, 2), elements=st.integers(-3, 3), fill=st.nothing()))
def test_wind_against_a_walk_cell_by_cell(walls, wind):
    walls[0, 0], wind[0, 0] = False, 1
    model = make(walls, start=(0, 0), wind=wind, moves=8).P
    for cell in np.argwhere(~walls):
        for action, move in enumerate(MOVES):
            left, at = move + wind[tuple(cell)], cell
            step = np.array([own if own * net > 0 else 0 for own, net in zip(move, left, strict=True)])
            while left.any():
                target = np.clip(at + step, 0, (3, 4))
                at, left = at if walls[tuple(target)] else target, left - step
                step = np.sign(left)
            assert model[cell @ (5, 1)][action][0][1] == at @ (5, 1)


def test_wind_blows_through_no_wall_or_shut_door():
    tiles, gale = {"a": Tile(key="a"), "A": Tile(door="a")}, [[0, 0], [0, 9], *[[0, 0]] * 5]
    env = make(["aS.A.#."], tiles=tiles, wind=gale)
    for carried, column in (([], 2), (["a"], 4)):
        assert env.P[env.mdp.index((0, 1, carried))][0][0][1] == env.mdp.index((0, column, carried))


def test_cell_rewards_stand_in_for_the_step_reward_alone():
    rewards = [[-1, -2, -3], [-4, np.nan, -6]]
    env = make(["S.G", "X#."], cell_rewards=rewards)
    assert env.R[:2].tolist() == [[-1, -100, -1, -2], [-2, -2, -1, 1]]
    env = make(["S.", ".G"], cell_rewards=[[-1, -2], [-3, -4]], goal_reward="step", moves=8, octile=True)
    assert env.R[0, 7] == pytest.approx(-4 * 2**0.5)


def test_layers_lie_over_every_map_of_a_family():
    layers = {"size": 5, "cell_rewards": -np.arange(25).reshape(5, 5), "wind": [0, 1, 2, 0, -1]}
    family = gym.make("GridMDP-Random-v0", map_seed=[3, 4], **layers).unwrapped
    single = gym.make("GridMDP-Random-v0", map_seed=4, **layers).unwrapped
    np.testing.assert_array_equal(family.R[25:], single.R)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"cell_rewards": [1, 2, 3]}, r"shape, \(1, 3\)"),
        ({"cell_rewards": [[1, np.inf, 3]]}, r"cell_rewards\[0, 1\] is inf"),
        ({"cell_rewards": "costs.csv"}, "must hold numbers"),
        ({"cell_rewards": [[0, -5, 0]], "step_reward": -1}, "in place of step_reward"),
        ({"wind": [1, 2]}, r"shape \(3,\)"),
        ({"wind": [0, 0.5, 0]}, r"wind\[1\] is 0.5"),
        ({"wind": [0, 0, 10**9]}, "from -100 to 100"),
    ],
)
def test_bad_layers_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        make(["S.G"], **keywords)


def test_what_lies_under_a_mask_is_never_read():
    gappy = np.ma.masked_equal([[0, -9999, 0], [0, 0, 0]], -9999)
    for name in ("cell_rewards", "wind", "heights"):
        with pytest.raises(ValueError, match=rf"{name}\[0, 1\] is nan"):
            gym.make("GridMDP-Hills-v0", size=(2, 3), **{name: gappy})
    with pytest.raises(ValueError, match=r"layout is masked at \[0, 1\]"):
        make(gappy, start=(0, 0))
    assert not make(["S#G", "..."], cell_rewards=gappy, goal_reward=0).R.any()
