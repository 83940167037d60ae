from contextlib import nullcontext

import gymnasium as gym
import numpy as np
import pytest

from planners.app.cli.problems import _ours
from planners.files.arrays import read_terrain


@pytest.mark.parametrize(
    "text",
    [
        "0.5,2,0\n1,0.25,3\n",
        "\ufeff0,5;2;0\r\n\r\n1;0,25;3\r\n;;\r\n",
        "  0.5   2  0\n  1  0.25  3",
        '\t"0.5"\t2\t0\t\r\t1\t2.5E-1\t3\t',
    ],
)
def test_heights_as_people_save_them(tmp_path, text):
    (tmp_path / "hills.csv").write_bytes(text.encode())
    assert read_terrain(tmp_path / "hills.csv").tolist() == [[0.5, 2, 0], [1, 0.25, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Heights\n1,2\n3,4", "title or header"),
        ("0,1,2\n5,5,5\n5,5,5", "title or header"),
        (",0,1\n0,5,5\n1,5,5", "title or header"),
        ("5,5\n5\n5,5\n5,5\n5,5", "line 2 has 1 cells"),
        ("5,5\n,5", "line 2, column 1"),
        ("7;1.250\n7;7", "line 1, column 2: .*thousands"),
        ("\n", "empty"),
    ],
)
def test_doubtful_heights_are_refused(tmp_path, text, message):
    (tmp_path / "hills.csv").write_text(text)
    with pytest.raises(ValueError, match=rf"hills\.csv: .*{message}"):
        read_terrain(tmp_path / "hills.csv")


@pytest.mark.parametrize(
    ("layout", "keyword", "text", "is_header"),
    [
        ("S.G", "wind", "0,1,2", False),
        ("S..\n...\n..G", "wind", "0,1,2\n0,0,0\n0,0,0", False),
        ("S\n.\nG", "cell_rewards", "0\n1\n2", False),
        ("S..\n..G", "wind", "0,1,2\n0,0,1", True),
        ("S..\n..G", "cell_rewards", "0,1,2\n0,0,1\n0,0,1", True),
    ],
)
def test_a_line_that_counts_is_a_header_only_if_the_rest_fits(tmp_path, layout, keyword, text, is_header):
    (path := tmp_path / "layer.csv").write_text(text)
    with pytest.raises(ValueError, match="title or header") if is_header else nullcontext():
        env = _ours("GridMDP-v0", "the map", {"layout": layout, keyword: str(path)}, None)
        expected = gym.make(
            "GridMDP-v0", layout=layout, **{keyword: np.loadtxt(path, delimiter=",", ndmin=2)}
        )
        assert env.unwrapped.P == expected.unwrapped.P
