"""Moving AI `.map` files."""

import math

import pytest

from tests.envs.oracle import make, start_value

HEADER = "type octile\nheight 4\nwidth 5\nmap\n"
MAP = HEADER + ".....\n.T@.G\n..O.S\nWW...\n"


@pytest.mark.parametrize(
    ("start", "goal", "length"),
    [
        ((0, 3), (1, 4), math.sqrt(2)),  # G is ground
        ((0, 4), (3, 3), 2 + math.sqrt(2)),  # S is swamp
        ((1, 0), (0, 1), 2),  # no cutting the corner of the tree
        ((2, 0), (3, 2), 2 + 3 + 3 + 1),  # the long way round: water cannot be entered from land
        ((3, 0), (3, 3), 3),  # but it can be crossed and left
    ],
)
def test_values_are_minus_the_shortest_lengths(start, goal, length):
    env = make(layout=MAP, start=start, goal=goal)
    assert start_value(env) == pytest.approx(-length)


def test_keywords_override_the_formats_rules(tmp_path):
    path = tmp_path / "small.map"
    path.write_bytes(("\ufeff" + MAP.replace("\n", " \r\n")).encode())
    env = make(layout_file=path, start=(0, 3), goal=(1, 4), moves=4, gamma=0.5, step_reward=-2)
    assert start_value(env) == pytest.approx(-2 - 0.5 * 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MAP, "no start.*start="),
        (MAP.replace("height 4", "height 5"), "height of 5, but the map has 4 rows"),
        (MAP.replace("..O.S", "..O."), "line 7, column 5: the map is ragged"),
        (MAP.replace("..O.S", "..#.S"), "line 7, column 3: unknown character '#'"),
        (MAP.replace("width 5", "width five"), "line 3, column 1: expected"),
        (MAP.replace("octile", "hex"), "line 1, column 1"),
        ("type octile\nheight 4\n", "four lines"),
        (MAP.replace("height 4", "height 99999999"), "10 million"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(text, message):
    with pytest.raises(ValueError, match=message):
        make(layout=text)
