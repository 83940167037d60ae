"""Random grids, mazes and terrain."""

import hashlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from gridmdp_envs import to_text
from gridmdp_envs.grid.generators import _corners_connect, maze, random_grid
from tests.envs.oracle import make

sizes = st.tuples(st.integers(1, 14), st.integers(1, 14)).filter(lambda size: size != (1, 1))
seeds = st.integers(0, 2**70)


@pytest.mark.parametrize(
    ("name", "keywords", "digest"),
    [
        ("GridMDP-Random-v0", {}, "2b8ca079d3f2e02c"),
        ("GridMDP-Random-v0", {"size": (9, 40), "map_seed": 7}, "72c82857927d0dfd"),
        ("GridMDP-Random-v0", {"wall_density": 0.7}, "d92aed4842beccaf"),
        ("GridMDP-Maze-v0", {}, "32d8197b57ae37aa"),
        ("GridMDP-Maze-v0", {"size": (10, 31), "map_seed": 7}, "2f4f4a2e54ce68fb"),
    ],
)
def test_a_seed_keeps_its_map_from_release_to_release(name, keywords, digest):
    assert hashlib.sha256(to_text(make(name, **keywords)).encode()).hexdigest()[:16] == digest


@given(sizes, seeds, st.floats(0, 0.75), st.floats(0, 0.25))
def test_the_goal_is_reachable_without_crossing_a_pit(size, seed, walls, pits):
    symbols = random_grid(size, seed, walls, pits).symbols
    regions, _ = ndimage.label(~np.isin(symbols, ["#", "P"]))
    assert (symbols.shape, symbols[-1, 0], symbols[0, -1]) == (size, "S", "G")
    assert regions[-1, 0] == regions[0, -1]


@settings(max_examples=300)
@given(sizes, seeds)
def test_following_the_wall_agrees_with_labelling_the_regions(size, seed):
    free = np.random.default_rng(seed).random(size) < 0.7
    free[-1, 0] = free[0, -1] = True
    regions, _ = ndimage.label(free)
    assert _corners_connect(free) == (regions[-1, 0] == regions[0, -1])


def test_walls_and_pits_come_at_their_densities():
    symbols = random_grid(300).symbols
    assert (symbols == "#").mean() == pytest.approx(0.2, abs=0.005)
    assert (symbols == "P").mean() == pytest.approx(0.04, abs=0.003)


@given(sizes, seeds)
def test_a_maze_is_a_tree_from_corner_to_corner(size, seed):
    symbols = maze(size, seed).symbols
    free = symbols != "#"
    passages = (free[1:] & free[:-1]).sum() + (free[:, 1:] & free[:, :-1]).sum()
    assert (symbols.shape, symbols[-1, 0], symbols[0, -1]) == (size, "S", "G")
    assert ndimage.label(free)[1] == 1
    assert passages == free.sum() - 1


@pytest.mark.parametrize(
    ("size", "start"), [(30, (25, 4)), (59, (50, 8)), ((30, 59), (25, 8)), ((1, 2), (0, 0))]
)
def test_the_hills_scale(size, start):
    env = make("GridMDP-Hills-v0", size=size)
    assert divmod(env.initial_state_distrib.argmax(), env.shape[1]) == start
    assert env.mdp.goals[env.shape[1] - 1]
    assert 0 <= env.heights.min() <= env.heights.max() < 1.05


def test_own_terrain_sets_the_costs_and_is_copied():
    heights = np.array([[0.0, 0.5, 0.9], [0.2, 1.0, 0.3]])
    env = make("GridMDP-Hills-v0", heights=heights, cost_weight=2, slip=0)
    heights[:] = 7
    assert env.heights[1, 1] == 1
    assert env.R[1] == pytest.approx([-2 * 0.6, -2 * 1.1, -2 * 0.1, 1])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"heights": [1, 2]}, "2-D"),
        ({"heights": [[1, 2], [3]]}, "differ in length"),
        ({"heights": [["a", "b"]]}, "numbers"),
        ({"heights": [[0, 1], [np.nan, 1]]}, r"heights\[1, 0\] is nan"),
        ({"heights": np.zeros((3, 3)), "size": 4}, "does not match"),
        ({"heights": np.broadcast_to(0.0, (10**5, 10**5))}, "10 million"),
    ],
)
def test_bad_terrain_is_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        make("GridMDP-Hills-v0", **keywords)
