"""Exits, and maps that hold numbers."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays

import planners
from gridmdp_envs import Tile, to_text

BOOK = [[" ", " ", " ", 1], [" ", "#", " ", -1], ["S", " ", " ", " "]]
EXITS = {"G": Tile(goal=True, on_leaving=True), "P": Tile(pit=True, on_leaving=True)}


def make(layout=None, **keywords):
    return gym.make("GridMDP-v0", layout=layout, **keywords)


@pytest.mark.parametrize(
    ("layout", "tiles"),
    [
        (["...G", ".#.P", "S..."], EXITS),
        (BOOK, None),
        ("Book grid 1\n,,,1\n,#,,-1\nS,,,\n", None),
        (np.array(BOOK), None),
        (",,,1\n,#,,-1\nS,,,\n", None),
        (";;;1,00\n;#;;-1,00\nS;;;\n", None),
        (',,,"1,0"\n,#,,"-1,0"\nS,,,\n', None),
        (". . . +1\n. # . \N{MINUS SIGN}1\nS . . .", None),
        (to_text(make(BOOK)), None),
    ],
)
def test_berkeleys_book_grid(layout, tiles):
    values = planners.solve(make(layout, tiles=tiles)).values
    assert values[8] == pytest.approx(0.490684, abs=1e-6)
    published = [0.64, 0.74, 0.85, 1, 0.57, 0, 0.57, -1, 0.49, 0.43, 0.48, 0.28]
    np.testing.assert_allclose(values, published, atol=0.005)


def test_the_book_grid_paid_on_entry():
    env = make(["...G", ".#.P", "S..."], slip=0.2, gamma=0.9)
    assert planners.solve(env).start_value == pytest.approx(0.545204, abs=1e-6)


def test_berkeleys_cliff_keeps_its_blank_top_row():
    rows = [[" ", " ", " "], ["S", " ", 10], [-100, -100, -100]]
    for layout in (rows, "\n".join(",".join(map(str, row)) for row in rows)):
        assert to_text(make(layout)) == ".,.,.\nS,.,+10.0\n-100.0,-100.0,-100.0\n"


def test_russell_and_norvigs_third_edition_pays_for_the_step_onto_an_exit():
    values = planners.solve(make(BOOK, gamma=1, step_reward=-0.04)).values
    np.testing.assert_allclose(values[:4], [0.811558, 0.867808, 0.917808, 1], atol=1e-6)


@pytest.mark.parametrize("last", ["-3", "+0"])
def test_an_exit_takes_one_more_step_and_counts_as_success_or_failure(last):
    env = make([[last, "S", 10]], slip=0, step_reward=-1, max_episode_steps=2)
    env.reset(seed=0)
    assert [env.step(action)[:3] for action in (3, 2)] == [(2, -1, False), (2, 10, True)]
    assert env.unwrapped.P[1][2] == [(1, 0, -1, False)]
    result = planners.score(env, np.tile([0, 0, 0.25, 0.75], (3, 1)))
    assert (result.success, result.failure, result.timeout) == pytest.approx((0.75, 0.25, 0))
    assert (result.expected_length, result.expected_return) == pytest.approx((2, 6.5 + float(last) / 4))
    with pytest.warns(UserWarning, match="2 steps away"):
        assert planners.score(make([[last, "S", 10]], slip=0, max_episode_steps=1), [3, 3, 3]).timeout == 1


def test_an_exit_behind_a_door_and_a_portal():
    tiles = {"a": Tile(key="a", sends_to=(0, 2)), "E": Tile(door="a", ends=True, on_leaving=True, reward=8)}
    env = make(["Sa.E"], tiles=tiles, slip=0, gamma=0.5)
    assert planners.solve(env).values[0] == pytest.approx(2)


def test_rewards_that_count_up_are_no_heading_when_signed():
    assert to_text(make([["+1", "+2", "+3"], ["S", " ", " "]])) == "+1.0,+2.0,+3.0\nS,.,.\n"


def test_a_digit_with_a_tile_keeps_it():
    tiles = {"0": Tile(), "1": Tile(blocks=True)}
    for layout in ("S,1,0\n0,0,G", "S10\n00G", [["S", 1, 0], [0, 0, "G"]]):
        assert to_text(make(layout, tiles=tiles)) == "S10\n00G\n"
    assert to_text(make(np.array([[0, 7, 2]]), tiles={"2": Tile(goal=True)}, start=(0, 0))) == "S#2\n"


@settings(max_examples=15, derandomize=True, deadline=None)
@given(arrays(np.uint8, (3, 4)))
def test_nonzero_is_a_wall(array):
    array[0, 0] = 0
    bits = (array != 0).astype(int)
    expected = "S" + "".join("".join(".#"[bit] for bit in row) + "\n" for row in bits)[1:]
    texts = ["\n".join(mark.join(map(str, row)) for row in bits) for mark in ("", " ", ",", ";")]
    for layout in (array, array.tolist(), array != 0, np.asfortranarray(bits * 1.0), *texts):
        assert to_text(make(layout, start=(0, 0))) == expected


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("S,0,1\n0,0,G", "line 1, column 2: this number could be"),
        ("S,1,\n,,G", "line 1, column 2: this number could be"),
        ("0,0,1\n0,0,-1", "line 1, column 1: this number could be"),
        (",0,1,2\n0,S,,\n1,,,5", "numbers of the rows or columns"),
        ("1,S,\n2,,\n3,,G", "numbers of the rows or columns"),
        ("3,,,,1\n2,,#,,-1\n1,S,,,", "line 1, column 1: delete the numbers"),
        (",,,1\nS,#,,-1\n1,2,3,4", "line 3, column 1: delete the numbers"),
        ("S,,2\n,,1\nG,,0", "line 1, column 3: delete the numbers"),
        ([[0, 0, 1], [0, 0, -1]], "line 2, column 3: numbers of both signs"),
        ([["S", 1, 1, "#"], [1, "#", 1, 1], [1, 1, 1, "G"]], "line 1, column 3: .* no floor"),
        ([[-0.04, -0.04, 1], ["S", -0.04, -1]], "line 1, column 3: .*step_reward="),
        ("S,4,7\n9,2,G", "no floor"),
        ("S;;1,000", "column 3: '1,000' could be a fraction or thousands"),
        ("S;1,5;-1.000", "column 3: '-1.000' could be a fraction or thousands"),
        (",,about 1.5\nS,,2", "line 1, column 3: a cell is one character or a number"),
        ("about 0 0 1\n0 0 0\n0 1 0", "line 1, column 1"),
        ("S..1", "unknown character '1'"),
        ([["S", np.nan]], "a cell is one character or a number, not 'nan'"),
        ([[0, 0.5]], "line 1, column 2: 0.5 is neither"),
        ([[0, 1], [0]], "line 2, column 2: the map is ragged"),
        ("0,,1\n0,0,0", "line 1, column 2: this cell is blank"),
        (np.zeros((2, 2, 3), int), "rows and columns"),
        (np.zeros((2, 2), int), "no start.*start="),
    ],
)
def test_numbers_that_could_mean_something_else_are_refused(layout, message):
    with pytest.raises(ValueError, match=message):
        make(layout)


def test_an_exit_that_pays_nothing_is_live_and_takes_other_rewards():
    R = np.zeros((12, 4))
    R[3], R[7] = 1, -1
    env = make(["...G", ".#.P", "S..."], tiles=EXITS, goal_reward=0, pit_reward=0, reward=R)
    assert planners.solve(env).start_value == pytest.approx(0.490684, abs=1e-6)
    waiting = make([["S", "+0"]], slip=0, gamma=1)
    assert planners.backward_induction(waiting, horizon=1, terminal_values=[0, 7]).start_value == 7


def test_textbook_value_iteration_on_the_dense_arrays_of_a_map_with_exits():
    env, values = make(BOOK).unwrapped, np.zeros(12)
    for _ in range(200):
        values = (env.R + env.gamma * env.P @ values).max(axis=1)
    assert values[[3, 8]] == pytest.approx([1, 0.490684], abs=1e-6)


def test_an_exit_looks_the_same_on_every_map():
    def beside(layout):
        return make(layout, observation="egocentric", view=3).reset()[0][1, 2].tolist()

    for layout in ([["S", 1], [" ", -1]], [[" ", -1], ["S", 1]], [[7, 5], ["S", 1]]):
        assert beside(layout) == [0, 0, 1, 0, 0, 0, 0, 0.5]
    assert beside([["S", -3]]) == [0, 0, 0, 1, 0, 0, 0, 0.75]


def test_a_single_column_with_numbers_reads_back():
    assert to_text(make(to_text(make([[-2.5], ["S"], [" "], [1]])))) == "-2.5\nS\n.\n+1.0\n"
    assert to_text(make("S \n. \n1 ")) == "S\n.\n+1.0\n"


def test_a_reward_that_every_cell_overrides_is_refused():
    for role in ("goal", "pit"):
        with pytest.raises(ValueError, match=f"{role}_reward .* has no use"):
            make(BOOK, **{f"{role}_reward": 10})
    assert make([[5, "S", "G"]], goal_reward=10, slip=0).unwrapped.R[1, 3] == 10
