"""Boards on which a cell has several states, as when the agent carries something."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridmdp_envs.observations import view_of
from gridmdp_envs.rendering import Layers, Renderer
from tests.rendering.boards import DOWN, LEFT, RIGHT, UP, board

ROWS = "S.", ".G"
CELL = np.array([3, 2, 1, 0, 0, 1, 2, 3])  # the first four states lie on the cells in reverse
PLAIN, DOUBLE = board(*ROWS), board(*ROWS, cell=CELL, live=CELL != 3)


@pytest.mark.parametrize("mode", ["rgb_array", "ansi"])
def test_an_episode_is_drawn_on_the_cells_of_its_states(mode):
    plain, double = Renderer(PLAIN, mode, 4), Renderer(DOUBLE, mode, 4)
    plain.begin(0)
    double.begin(3)
    for action, state, slipped in [(UP, 4, False), (RIGHT, 5, False), (LEFT, 3, False), (RIGHT, 6, True)]:
        plain.record(action, CELL[state], -1, False, slipped)
        double.record(action, state, -1, False, slipped)
        assert np.array_equal(double.render(), plain.render())


def test_a_state_off_the_map_shows_no_agent():
    renderer = Renderer(board("S.", cell=np.array([0, 1, -1])), "ansi", 4)
    renderer.begin(0)
    renderer.record(DOWN, 2, 0, True, False)
    assert renderer.render().startswith("↓ .\n")
    absent = Renderer(renderer.board, "rgb_array", 4).frame()
    assert np.array_equal(renderer.frame()[:112], absent[:112])


@pytest.mark.parametrize("kind", ["coordinates", "image"])
def test_observations_show_the_cell(kind):
    assert np.array_equal(view_of(kind, 8, DOUBLE)(np.arange(8)), view_of(kind, 4, PLAIN)(CELL))


def test_text_says_when_a_cell_shows_one_of_several_states():
    def values_text(on):
        renderer = Renderer(on, "ansi", 4)
        renderer.overlay(values=np.arange(8))
        return renderer.render().split("\n\n")[0]

    assert values_text(DOUBLE) == "Values, for one state of each cell\n3.000  2.000\n1.000      G"
    assert values_text(replace(DOUBLE, shown=np.arange(8) >= 4)) == "Values\n4.000  5.000\n6.000      G"


def test_an_array_shaped_like_the_map_is_by_cell():
    layers = Layers.on(DOUBLE, values=[[5, 6], [7, 8]], visits=[[1, 2], [3, 4]], policy=[[3, 1], [3, 0]])
    assert layers.values[:3].tolist() == [5, 6, 7] and layers.visits.tolist() == [1, 2, 3, 4]
    assert layers.policy[:3].argmax(axis=1).tolist() == [3, 1, 3]


@given(st.lists(st.tuples(st.integers(-1, 5), st.booleans(), st.booleans()), min_size=3, max_size=20))
def test_amounts_add_up_and_values_are_those_of_the_first_live_state(states):
    cell, live, shown = map(np.array, zip(*states, strict=True))
    numbers = 1 + np.arange(len(states))
    on = board("...", "...", cell=cell, live=live, shown=shown)
    layers = Layers.on(on, values=numbers, policy=numbers % 4, visits=numbers, mistakes=2 * numbers)
    for place in range(6):
        here = [state for state, (at, _, wanted) in enumerate(states) if at == place and wanted]
        first = [numbers[state] for state in here if live[state]][:1]
        assert 2 * layers.visits[place] == layers.mistakes[place] == 2 * sum(numbers[here])
        assert np.array_equal([layers.values[place]], first or [np.nan], equal_nan=True)
        assert np.flatnonzero(layers.policy[place]).tolist() == [number % 4 for number in first]
