"""Maps as people type and save them: read as meant, or refused with the place."""

import re

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridmdp_envs import SUITE, Tile, to_text
from gridmdp_envs.grid.reading import MAX_FILE_BYTES, read_layout
from gridmdp_envs.grid.tiles import STANDARD_TILES
from tests.envs.oracle import make
from tests.grid.strategies import maps

CLEAN = "S.#\n.XG\n"


def read(layout):
    return ["".join(row) for row in read_layout(layout, STANDARD_TILES).symbols]


@pytest.mark.parametrize(
    "text",
    [
        "s.#\nfxg",
        "S□#\n□×●",
        "\ufeffS.#\r\n.XG\r\n\r\n",
        "S.#\r.XG",
        "\n    S.#\n    .XG\n    ",
        "\tS.#\t\n\t.XG  ",
        "S.#\n\n.XG",
        "S . #\n. X G",
        "S  .  #\n.  X  G",
        "S\xa0.\xa0#\n.\xa0X\xa0G",
        "S\t.\t#\n.\tX\tG",
        "S, ., #\n., X, G",
        "S;.;#;\n.;X;G;\n;;;",
        '"S",".","#"\n".","X","G"',
        '"S.#",\n".XG",',
        ",,,\n,S,.,#\n,.,X,G",
        "S,,#\n,X,G",
        "S\t\t#\n\tX\tG",
        "S #\n XG",
        "My first level\nS.#\n.XG",
        "Level one, revised;;\n;;\nS;.;#\n.;X;G",
        "sep=;\nS;.;#\n.;X;G",
    ],
)
def test_text_as_people_save_it(text, tmp_path):
    path = tmp_path / "map.txt"
    path.write_bytes(text.encode())
    assert to_text(make(layout=text)) == to_text(make(layout_file=path)) == CLEAN


@pytest.mark.parametrize(
    "layout",
    [
        ("S.#", ".XG"),
        ["S.#\n", ".XG\n"],
        [b"S.#", b".XG"],
        [["S", ".", "#"], [".", "X", "G"]],
        [["S", "", "#"], [" ", "X", "G"]],
        np.array(["S.#", ".XG"]),
        np.array([list("S.#"), list(".XG")]),
    ],
)
def test_rows_as_people_hold_them(layout):
    assert to_text(make(layout=layout)) == CLEAN


def test_blanks_are_floor_in_a_maze():
    assert read("\n  #####\n  #S  #\n  # # #\n  #  G \n  #####\n") == [
        "#####",
        "#S..#",
        "#.#.#",
        "#..G.",
        "#####",
    ]
    assert read(["S  ", "   ", "  G"]) == ["S..", "...", "..G"]
    assert read("S\t\t\n\t\t\n\t\tG\n") == ["S..", "...", "..G"]
    assert read("\n  S  \n     \n    G\n  ") == ["S..", "...", "..G"]
    assert read(",,,,\n,#,#,#\n,#,S,#\n,#,,G") == ["###", "#S#", "#.G"]


def test_a_sheet_with_empty_floor_and_dots_in_its_corners():
    assert read(".,,,\n,S,#,\n,,G,\n,,,.") == ["....", ".S#.", "..G.", "...."]


def test_walls_of_any_outline_shut_a_margin_out():
    assert read(",,,,\n,,#,,\n,#,S,#,\n,#,G,#,\n,,#,,") == [".#.", "#S#", "#G#", ".#."]
    with pytest.raises(ValueError, match="floor or a margin"):
        read(",,,,\n,,#,,\n,#,S,#,\n,#,G,,\n,,#,,")


def test_blanks_in_every_second_column_are_separators():
    assert read("S # G\nX H X") == ["S#G", "XHX"]
    with pytest.raises(ValueError, match="floor or separators"):
        read("S # G\n     \nX H X")


@pytest.mark.parametrize("blank", [Tile(), Tile(blocks=True), Tile(reward=-2)])
def test_a_blank_tile_survives_being_written_as_text(blank):
    env = make(layout=["  S.", " ..G", "    "], tiles={" ": blank})
    again = make(layout=to_text(env), tiles={" ": blank})
    assert np.array_equal(again.P, env.P) and np.array_equal(again.R, env.R)


def test_a_character_with_a_tile_is_never_a_separator():
    assert make(layout="S . G", tiles={" ": Tile()}).shape == (1, 5)
    assert make(layout="S,.,G", tiles={",": Tile(reward=-2)}).R[0, 3] == pytest.approx(-1.6)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("S..\n..\n..G", "line 2, column 3: the map is ragged"),
        ("S...\n...\n..G", "line 1, column 4: the map is ragged"),
        ("\nS..\n.?G", r"line 3, column 2: unknown character '\?'"),
        ("S,.,.\n.,?,G", "line 2, column 2: unknown character"),
        ("S,.,.\n.,..,G", "line 2, column 2: a cell is one character"),
        ("S . .\n. .. G", "line 2, column 2: a cell is one character"),
        ("S,.,.\n.,,G", "line 2, column 2: this cell is blank"),
        ("S,.,.\n,,\n.,.,G", "line 2, column 1: this cell is blank"),
        ("S. .\n...G", "line 1, column 3: this cell is blank"),
        ("S X G", "line 1, column 2: blanks here could be floor or separators"),
        ("S G", "line 1, column 2: blanks here could be floor or separators"),
        ("S .   G\n.   . .", "line 1, column 3: the columns do not line up"),
        ("S,#,G\n,,", "line 2, column 1: the blank cells here could be floor or a margin"),
        (["S#G ", "##P "], "line 1, column 4: the blank cells here"),
        ("S #\n\n  G#", "line 2, column 1: this empty line"),
        ("S\n\nG", "line 2, column 1: this empty line"),
        ("maze\nS..G", "line 1, column 1: unknown character 'm'.*title"),
        ([["S", None]], "line 1, column 2: a layout holds .*, not NoneType"),
        ("..G", "no start"),
        (" \n", "empty"),
        ([], "empty"),
        (7, "a string or a list of rows"),
        ("maps/level.csv", "layout_file="),
    ],
)
def test_a_faulty_or_ambiguous_map_is_refused_with_its_place(layout, message):
    with pytest.raises(ValueError, match=message):
        make(layout=layout)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named(encoding, tmp_path):
    path = tmp_path / "map.txt"
    path.write_text("S.×\n..G" if encoding == "cp1252" else CLEAN, encoding)
    with pytest.raises(ValueError, match=r"map\.txt: .*UTF-8"):
        make(layout_file=path)


def test_oversized_maps_are_refused(tmp_path):
    path = tmp_path / "huge.txt"
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    huge = [{"layout_file": path}, {"layout": "." * 10_000_001}, {"layout": ["." * 10**5] * 10**5}]
    for keywords in (*huge, {"layout": "," * 11_000_000}, {"layout": np.broadcast_to(".", (10**5, 10**5))}):
        with pytest.raises(ValueError, match="10 million"):
            make(**keywords)


@pytest.mark.parametrize("name", ["FrozenLake-v1", "FrozenLake8x8-v1"])
def test_frozen_lakes_map_gives_frozen_lakes_model(name):
    lake = gym.make(name).unwrapped
    env = make(layout=lake.desc, slip=2 / 3)
    theirs = np.zeros(env.P.shape)
    for state, action in np.ndindex(env.R.shape):
        for chance, next_state, _, _ in lake.P[state][(3, 1, 0, 2)[action]]:
            theirs[state, action, next_state] += chance
    np.testing.assert_allclose(env.P, theirs)
    np.testing.assert_allclose(env.R, theirs[:, :, -1] * env.live[:, None])


NOT_IN_STANDARD_TILES = ("Tabular", "SuttonBarto", "KeyDoor", "RiverSwim", "DeepSea")


@pytest.mark.parametrize("name", [name for name in SUITE if name.split("-")[1] not in NOT_IN_STANDARD_TILES])
def test_a_map_written_as_text_reads_back(name):
    env = gym.make(name)
    again = make(layout=to_text(env))
    assert np.array_equal(again.initial_state_distrib, env.unwrapped.initial_state_distrib)
    assert to_text(again) == to_text(env)


@settings(max_examples=400)
@given(
    maps(),
    st.sampled_from(["", " ", "  ", "\t", ",", ";", ", "]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["{}", '"{}"']),
    st.sampled_from([".", "f", "□", " "]),
)
def test_a_saved_map_is_never_misread(rows, separator, newline, quoting, floor):
    if floor == " " and not separator.strip(" "):
        separator = ""  # blanks cannot be both
    cells = [[quoting.format(cell.replace(".", floor)) for cell in row] for row in rows]
    lines = [separator.join(row) for row in cells]
    try:
        result = read(newline.join(lines))
    except ValueError as error:
        assert floor == " " or "." not in "".join(rows)
        assert re.match(r"line \d+, column \d+: .*floor", str(error))
    else:
        assert result == rows or (floor == " " and is_cut_at_walls_only(rows, result))


def is_cut_at_walls_only(rows, result):
    """Blank cells behind a wall that runs the length of the map are a margin."""
    grid = np.array([list(row) for row in rows])
    for _ in range(4):
        used = np.flatnonzero((grid != ".").any(axis=1))[0]
        drawn = np.flatnonzero((grid != ".").any(axis=0))
        grid = np.rot90(grid[used:] if (grid[used, drawn[0] : drawn[-1] + 1] == "#").all() else grid)
    return ["".join(row) for row in grid] == result


@settings(max_examples=500)
@given(st.text('SG.#xF ,;\t"\n\r□', max_size=25) | st.text(max_size=25))
def test_any_text_gives_a_map_with_all_its_marks_or_a_value_error(text):
    try:
        result = "".join(read(text))
    except ValueError as error:
        assert re.search(r"line \d+, column \d+|empty|null bytes", str(error))
    else:
        assert re.sub(r"\.", "", result) == re.sub(
            "[^SG#XPHC]", "", text.upper().replace("×", "X").replace("●", "G")
        )
