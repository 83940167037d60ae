import copy
import itertools
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.path import Path

from gridmdp_envs.rendering import Board, Layers, Renderer, colours, shapes
from gridmdp_envs.rendering.episode import TRAIL_LIMIT
from tests.rendering.boards import DOWN, LEFT, MOVES, RIGHT, UP, board, started, where

LUMA = np.array([0.299, 0.587, 0.114])


def test_a_map_that_is_not_square_is_the_right_way_up():
    frame = started("......G", ".......", "P......", state=10).render()
    (goal_y, goal_x), (pit_y, pit_x), (agent_y, agent_x) = (
        np.mean(where(frame, colour), axis=1) for colour in (colours.GOLD, colours.RED, colours.AGENT)
    )
    assert (goal_x - pit_x) / (pit_y - goal_y) == pytest.approx(6 / 2, rel=0.05)
    assert (agent_x, agent_y) == pytest.approx(((goal_x + pit_x) / 2, (goal_y + pit_y) / 2), abs=5)


@pytest.mark.parametrize("shape", [(1, 2), (7, 10), (80, 80), (1, 1000), (1000, 1), (1000, 1000)])
def test_any_size_fits_and_keeps_its_even_size_under_layers(shape):
    size = shape[0] * shape[1]
    renderer = Renderer(Board(np.zeros(shape, np.uint8), np.full(shape, "."), MOVES), "rgb_array", 4)
    renderer.begin(size - 1)
    plain = renderer.render()
    numbers = np.linspace(0, 1, size)
    renderer.overlay(values=numbers, policy=np.zeros(size), visits=numbers, mistakes=numbers)
    layered = renderer.render()
    assert plain.shape == layered.shape and plain.dtype == np.uint8
    assert plain.shape[0] <= 720 and plain.shape[1] <= 1024 and not plain.shape[0] % 2 + plain.shape[1] % 2
    assert len(where(plain, colours.AGENT)[0]) > 30, "the agent must stay visible"
    assert (plain != layered).any()


def test_every_tile_differs_from_every_other_in_greyscale():
    cells = {}
    for symbol in ".#SGPHXCA~":
        frame = Renderer(board(symbol), "rgb_array", 4).render()
        cells[symbol] = frame[16:112, 176:272] @ LUMA
    for first, second in itertools.combinations(cells, 2):
        assert (np.abs(cells[first] - cells[second]) > 40).sum() > 50, (first, second)


@pytest.mark.parametrize("ramp", colours.RAMPS.values())
def test_every_ramp_darkens_steadily(ramp):
    assert (np.diff(np.array(ramp) @ LUMA) < -10).all()


def test_infinite_values_have_their_own_colours_and_goals_keep_theirs():
    renderer = started("S....GP")
    renderer.overlay(values=[0.5, -np.inf, 0, 1, np.inf, 99, -99])
    frame, ramp = renderer.render(), colours.RAMPS["value"]
    order = (colours.MINUS_INFINITY, ramp[0], ramp[-1], colours.PLUS_INFINITY, colours.GOLD, colours.RED)
    assert np.diff([np.median(where(frame[:100], colour)[1]) for colour in order]) == pytest.approx(
        96, abs=15
    )


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(st.floats(-1e300, 1e300) | st.sampled_from([np.inf, -np.inf, np.nan]), min_size=3, max_size=3)
)
@pytest.mark.filterwarnings("error")
def test_any_values_can_be_drawn(values):
    renderer = started("S..")
    shape = renderer.render().shape
    renderer.overlay(values=values)
    assert renderer.render().shape == shape


@settings(derandomize=True)
@given(st.floats(-1e300, 1e300).filter(lambda number: abs(number) > 1e-300))
def test_a_short_number_reads_back_close_to_itself(number):
    assert len(colours.short(number)) <= 7
    assert float(colours.short(number)) == pytest.approx(number, rel=0.34, abs=0)


def test_an_arrow_has_an_area_that_follows_its_probability():
    def ink_left_and_right(row):
        renderer = Renderer(board("."), "rgb_array", 4)
        renderer.overlay(policy=[row])
        dark = renderer.render()[:112].max(axis=-1) < 128
        return dark[:, :224].sum(), dark[:, 224:].sum()

    left, right = ink_left_and_right([0, 0, 0.5, 0.5])
    assert left == pytest.approx(right, rel=0.1)
    left, right = ink_left_and_right([0, 0, 0.2, 0.8])
    assert right / left == pytest.approx(4, rel=0.3)


@pytest.mark.parametrize("slipped", [False, True])
def test_only_a_slip_is_orange(slipped):
    renderer = started("S.", "..")
    renderer.record(DOWN, 1, 0, False, slipped)
    assert (len(where(renderer.render()[:200], colours.SLIP)[0]) > 0) == slipped


def test_terrain_and_wind_show():
    flat = started("S..", "...").render()
    assert (started("S..", "...", heights=np.arange(6.0).reshape(2, 3)).render() != flat).any()
    assert len(where(started("S..", "...", wind=np.tile([-1, 0], (2, 3, 1))).render(), colours.WIND)[0])


def test_a_reset_clears_the_trail_and_frames_are_not_shared():
    renderer = started("S..")
    first = renderer.render()
    kept = first.copy()
    renderer.record(RIGHT, 1, 0, False, False)
    assert len(where(renderer.render(), colours.TRAIL)[0])
    assert np.array_equal(first, kept)
    first[:] = 0
    renderer.begin(0)
    assert np.array_equal(renderer.render(), kept)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda renderer: pickle.loads(pickle.dumps(renderer))])
def test_a_copy_made_in_mid_episode_draws_the_same(clone):
    renderer = started("S.", "..")
    renderer.overlay(values=[1, 2, 3, 4], policy=[0, 1, 2, 3])
    for action, state, slipped in [(RIGHT, 1, False), (LEFT, 3, True), (UP, 1, False)]:
        renderer.record(action, state, -1, False, slipped)
        renderer.render()
    twin = clone(renderer)
    for each in (renderer, twin):
        each.record(LEFT, 0, -1, False, False)
    assert np.array_equal(renderer.render(), twin.render())


def test_the_trail_is_bounded_but_the_totals_are_not():
    renderer = started("S.")
    for step in range(3 * TRAIL_LIMIT):
        renderer.record(RIGHT, step % 2, -1, False, False)
    assert len(renderer.episode.trail) <= TRAIL_LIMIT
    assert (renderer.episode.steps, renderer.episode.total) == (3 * TRAIL_LIMIT, -3 * TRAIL_LIMIT)


def test_without_a_map_the_state_is_shown_and_layers_are_refused():
    renderer = Renderer(None, "rgb_array", 4)
    renderer.begin(1)
    first = renderer.render()
    renderer.begin(2)
    assert (renderer.render() != first).any()
    with pytest.raises(ValueError, match="no map"):
        renderer.overlay(values=[0, 1, 2])


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ({"values": [1, 2]}, r"values must have shape \(3,\) or \(1, 3\)"),
        ({"policy": [0, 4, 0]}, r"cell \(0, 1\) must have an action from 0 to 3"),
        ({"policy": np.full((3, 4), 0.7)}, r"greedy\(q\)"),
        ({"visits": [0, np.nan, 0]}, r"cell \(0, 1\) is NaN"),
    ],
)
def test_bad_layers_are_named(layers, message):
    with pytest.raises(ValueError, match=message):
        Layers.on(board("S.G"), **layers)


def test_pygame_loads_late_says_nothing_and_needs_no_display():
    code = """
import sys
from tests.rendering.boards import started
started("SG", mode="ansi").render()
assert "pygame" not in sys.modules
started("SG").render()
assert "matplotlib" not in sys.modules and not sys.modules["pygame"].display.get_init()
"""
    bare = {
        name: value for name, value in os.environ.items() if not name.startswith(("SDL", "PYGAME", "DISPLAY"))
    }
    bare["PYTHONPATH"] = os.pathsep.join(sys.path)
    done = subprocess.run([sys.executable, "-c", code], env=bare, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_arrows_the_ring_the_wind_and_a_number_keep_clear_of_each_other():
    moves = np.array(list(itertools.product((-1, 0, 1), repeat=2)))
    windy = Board(np.zeros((1, 1), np.uint8), np.array([["."]]), moves, wind=np.array([[[-2, 0]]]))
    stamps = shapes.stamps(windy, Layers.on(windy, policy=np.ones((1, 9))), numbered=True)
    marks = [points for shape, _ in stamps for points, _ in shape]
    marks.append(shapes.box(shapes.NUMBER_ROOM / 2 + 0.05, shapes.NUMBER_HEIGHT / 2))
    outlines = [Path(np.vstack((points, points[:1]))) for points in marks]
    assert len(outlines) == 2 + 9 + 1
    assert not any(one.intersects_path(other) for one, other in itertools.combinations(outlines, 2))


@pytest.mark.parametrize(
    ("regrets", "labels"), [([3, 0.999, 0.001], ["75%", "25%", "<1%"]), ([np.inf, 1, 1], ["∞", "0%", "0%"])]
)
def test_mistakes_are_labelled_as_percentages(regrets, labels):
    heat = colours.Heat.of(board("..."), Layers.on(board("..."), mistakes=regrets))
    assert [heat.label(number) for number in heat.numbers] == labels


def test_on_a_large_map_heat_shows_through_thin_walls_but_not_thick_ones():
    row = board(".#.#######" + "." * 100)
    shades = colours.cell_colours(row, colours.Heat.of(row, Layers.on(row, values=np.arange(110))))[0]
    floor, thin, thick = shades[[0, 1, 6]] @ LUMA
    assert tuple(shades[6]) == colours.WALL and (floor + thick) / 2 < thin < floor - 30
