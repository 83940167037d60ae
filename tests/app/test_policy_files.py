import csv
import io
import json
import zipfile

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import planners
from gridmdp_envs import MDP, Tile
from planners.files import load_policy
from planners.files.solutions import save_solution_table

ENV = gym.make("GridMDP-v0")
LIVE = ENV.unwrapped.live
NAMES = ["up", "down", "left", "right"]
ARROWS = [">>>>G", "^#^P^", "^#^>^", "^vv#^", "^>>>^"]
ACTIONS = [max("^v<>".find(sign), 0) for row in ARROWS for sign in row]
TABLE = np.eye(4)[ACTIONS]
MIXED = 0.5 * TABLE + 0.125
Q = 2.5 * TABLE - np.arange(1, 26)[:, None] / 8
GRID = np.reshape(ACTIONS, (5, 5)).tolist()


def table(rows, header=None, index=None, separator=","):
    rows = [row if isinstance(row, list) else [row] for row in np.asarray(rows).tolist()]
    if index is not None:
        rows = [[label, *row] for label, row in zip(index, rows, strict=True)]
    return "".join(separator.join(map(str, row)) + "\n" for row in ([header] if header else []) + rows)


def read(folder, content, suffix=".csv", env=ENV, **keywords):
    path = folder / f"policy{suffix}"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_policy(path, env, **keywords)


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def npz(**arrays):
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


ACTION_FILES = {
    "column": table(ACTIONS),
    "row": table([ACTIONS]),
    "savetxt": "# policy\n" + "".join(f"{action:.18e}\n" for action in ACTIONS),
    "savetxt with states": "".join(f"{state:.18e} {action:.18e}\n" for state, action in enumerate(ACTIONS)),
    "a column of notes": table(
        [[action, "odd; check" if state == 16 else "checked"] for state, action in enumerate(ACTIONS)],
        ["state", "action", "note"],
        range(25),
    ),
    "named column": table(ACTIONS, ["action"]),
    "pandas series": table(ACTIONS, ["", "0"], range(25)),
    "index without header": table(ACTIONS, None, range(25)),
    "R": table(ACTIONS, ['""', '"x"'], [f'"{row}"' for row in range(1, 26)]),
    "sorted backwards": table(ACTIONS[::-1], ["State", "Action"], range(24, -1, -1)),
    "live states only": table(np.array(ACTIONS)[LIVE], ["state", "action"], np.flatnonzero(LIVE)),
    "cells by column": table(
        [[c, r, GRID[r][c]] for c in range(5) for r in range(5)], ["col", "row", "action"]
    ),
    "a title as wide as the table": "Run 3, final\n" + table(ACTIONS, ["", "0"], range(25)),
    "names": table([NAMES[action].upper() for action in ACTIONS]),
    "grid": table(GRID),
    "pandas grid": table(GRID, ["", *range(5)], range(5)),
    "pandas grid without index": table(GRID, list(range(5))),
    "arrows": "\n".join(ARROWS),
    "spaced arrows": "Policy\n→ → → → G\n↑ # ↑ P ↑\n↑ # ↑ → ↑\n↑ ↓ ↓ # ↑\n↑ → → → ↑\n",
    "letters and blanks": "R;R;R;R;\nU;;U;;U\nU;;U;R;U\nU;D;D;;U\nU;R;R;R;U\n",
    "from a spreadsheet": "\ufeffMy policy;;;;\r\n;;;;\r\n"
    + table(GRID, separator=";").replace("\n", "\r\n"),
}
TABLE_FILES = {
    "bare": lambda rows: table(rows),
    "blanks": lambda rows: table(rows, separator="  "),
    "pandas": lambda rows: table(rows, ["", 0, 1, 2, 3], range(25)),
    "pandas without index": lambda rows: table(rows, [0, 1, 2, 3]),
    "decimal commas": lambda rows: table(rows, ["state", *NAMES], range(25), ";").replace(".", ","),
    "other column order": lambda rows: table(rows[:, ::-1], NAMES[::-1]),
    "compass": lambda rows: table(rows[:, [0, 3, 1, 2]], ["North", "East", "South", "West"]),
    "savetxt header": lambda rows: "# " + table(rows[:, ::-1], NAMES[::-1]),
    "title and tabs": lambda rows: "Run 3, final\n\n" + table(rows, ["a0", "a1", "a2", "a3"], None, "\t"),
}
JSON_FILES = [
    ACTIONS,
    GRID,
    TABLE.reshape(5, 5, 4).tolist(),
    [NAMES[action] for action in ACTIONS],
    {"policy": ACTIONS, "note": "mine"},
    {str(state): ACTIONS[state] for state in reversed(range(25))},
    {str(divmod(state, 5)): NAMES[ACTIONS[state]] for state in range(25) if LIVE[state]},
    {str(state): TABLE[state].tolist() for state in range(25)},
    {name: dict(enumerate(TABLE[:, action])) for action, name in enumerate(NAMES)},
    [{"action": action, "state": state} for state, action in enumerate(ACTIONS)],
]


@pytest.mark.parametrize("kind", ACTION_FILES)
def test_actions_as_people_save_them(tmp_path, kind):
    assert np.array_equal(read(tmp_path, ACTION_FILES[kind]), TABLE)


@pytest.mark.parametrize("kind", TABLE_FILES)
def test_tables_as_people_save_them(tmp_path, kind):
    assert np.array_equal(read(tmp_path, TABLE_FILES[kind](MIXED))[LIVE], MIXED[LIVE])
    assert np.array_equal(read(tmp_path, TABLE_FILES[kind](Q), q=True), TABLE)


@pytest.mark.parametrize("data", JSON_FILES)
def test_json(tmp_path, data):
    assert np.array_equal(read(tmp_path, json.dumps(data), ".json"), TABLE)


def test_numpy_files(tmp_path):
    for array in (ACTIONS, GRID, TABLE.astype(np.float32), np.take(NAMES, ACTIONS), np.asfortranarray(GRID)):
        assert np.array_equal(read(tmp_path, npy(array), ".npy"), TABLE)
        assert np.array_equal(read(tmp_path, npz(mine=array), ".NPZ"), TABLE)
    assert np.array_equal(read(tmp_path, npz(Q=Q, policy=np.zeros(25)), ".npz", q=True), TABLE)


def test_names_and_arrows_follow_the_problems_own_order(tmp_path):
    lake = read(tmp_path, "<v>^\n<H<H\n<<<H\nH<<G\n", env=gym.make("FrozenLake-v1"))
    assert lake[:4].argmax(axis=1).tolist() == [0, 1, 2, 3]
    taxi = read(tmp_path, "Pick up\nnorth\n" * 250, env=gym.make("Taxi-v4"))
    assert taxi.argmax(axis=1).tolist() == [4, 1] * 250


def test_what_stands_in_walls_and_terminal_cells_does_not_count(tmp_path):
    cells = [[{"#": "brick", "P": "trap"}.get(sign, sign) for sign in row] for row in ARROWS]
    assert np.array_equal(read(tmp_path, table(cells)), TABLE)


def typed(moves="^v<>", marks="xTT", separator=""):
    signs = dict(zip("^v<>#GP", [*moves, *marks], strict=True))
    return [separator.join(signs[sign] for sign in row) for row in ARROWS]


@pytest.mark.parametrize("moves", ["^v<>", "NSWE", "nswe", "UDLR", "0123"])
@pytest.mark.parametrize(
    "marks", ["xTT", "WEE", "?00", "   ", "|GP", ("##", "exit", "exit"), ("█", "+1", "-1")]
)
def test_a_policy_typed_like_the_map(tmp_path, moves, marks):
    separators = {"   ": ["", ","], "|GP": [""]}.get(marks, [" ", ",", "\t", *[""] * isinstance(marks, str)])
    for separator in separators:
        for title in ("", "Ann's policy\n\n", "Rules\n"):
            text = title + "\n".join(typed(moves, marks, separator))
            assert np.array_equal(read(tmp_path, text, ".txt"), TABLE), text


def test_a_typed_map_may_have_a_border(tmp_path):
    env = gym.make("GridMDP-v0", layout=["####", "#S.#", "#.G#", "####"])
    for text in ("Ann\nxxxx\nxESx\nxETx\nxxxx", "x x x x\nx > v x\nx > exit x\nx x x x"):
        assert read(tmp_path, text, env=env)[[5, 6, 9]].argmax(axis=1).tolist() == [3, 1, 3]


@pytest.mark.parametrize("separator", ["", " ", ","])
@pytest.mark.parametrize("row", range(5))
def test_a_slip_in_a_typed_map_is_named(tmp_path, separator, row):
    lines = typed(separator=separator)
    for slip, message in [
        (lines[row][: -1 - len(separator)], f"line {row + 1} has 4 cells"),
        (lines[row] + separator + "^", f"line {row + 1} has 6 cells"),
        ("?" + lines[row][1:], f"line {row + 1}, column 1: '.' is not an action"),
        ("S" + lines[row][1:], f"line {row + 1}, column 1: 'S' is not an action"),
        (f"{lines[row]}\n{lines[row]}", "line"),
    ]:
        with pytest.raises(ValueError, match=message):
            read(tmp_path, "\n".join([*lines[:row], slip, *lines[row + 1 :]]))


def test_compass_letters_in_tables(tmp_path):
    assert np.array_equal(read(tmp_path, table(np.take(list("NSWE"), ACTIONS))), TABLE)
    for text in (
        table(MIXED[:, [0, 3, 1, 2]], list("NESW")),
        table(MIXED[::-1], ["s", *range(4)], range(24, -1, -1)),
        table(np.c_[MIXED, np.ones(25)], ["s", *NAMES, "n"], range(25)),
    ):
        assert np.array_equal(read(tmp_path, text)[LIVE], MIXED[LIVE])
    with pytest.raises(ValueError, match="every move is written so"):
        read(tmp_path, "\n".join(typed("wsad")))


def test_a_first_row_that_counts_is_data_under_a_header(tmp_path):
    env = gym.make("GridMDP-v0", layout="S#.G")
    assert read(tmp_path, "state,action\n0,1\n2,3\n", env=env).argmax(axis=1).tolist() == [1, 0, 3, 0]


def test_a_map_of_arrows_needs_a_state_for_each_cell(tmp_path):
    with pytest.raises(ValueError, match=r"needs 500 x 6 probabilities, 500 actions$"):
        read(tmp_path, "^ ^ ^ ^ ^\n" * 5, env=gym.make("Taxi-v4"))


def test_a_maps_own_characters_may_stand_in_a_policy(tmp_path):
    env = gym.make("GridMDP-v0", layout=["%%%", "S.$"], tiles={"%": Tile(blocks=True), "$": Tile(goal=True)})
    assert read(tmp_path, "%%%\n>>$\n", env=env)[3:5].argmax(axis=1).tolist() == [3, 3]


def named_problem(states, actions):
    """Every action stays put, and in state `s` only action `s` pays."""
    stay = np.tile(np.eye(len(states)), (len(actions), 1, 1))
    plain = MDP.from_arrays(stay, np.eye(len(states), len(actions)), gamma=0.5, actions_first=True)
    return MDP(plain.outcomes, len(actions), gamma=0.5, states=states, actions=actions)


@pytest.mark.parametrize(
    ("states", "actions"),
    [
        ([2, 0, 1], [2, 0, 1]),
        (["b", "a", "goal"], ["=1+1", "a;b", 'say "hi", twice']),
        ([(0, 1), (1, 0), (1, 1)], [(0, 1), (1, 0), None]),
        ([-1, 0, 1], ["a", "A", "f(x)"]),
        ([10, 20, 30], [1, 2, 3]),
    ],
)
def test_names_of_any_kind(tmp_path, states, actions):
    mdp, path = named_problem(states, actions), tmp_path / "policy.csv"
    save_solution_table(planners.solve(mdp), mdp, None, path)
    assert not any(cell[0] in "=+-@" for cell in next(csv.reader([path.read_text().splitlines()[0]])))
    for q in (False, True):
        assert np.array_equal(load_policy(path, mdp, q=q), np.eye(3))
    with path.open("w", newline="") as file:
        rows = [[str(state), str(action)] for state, action in zip(states, actions, strict=True)]
        csv.writer(file).writerows([["state", "action"], rows[1], rows[0], rows[2]])
    if actions == [2, 0, 1]:
        with pytest.raises(ValueError, match="names one action and numbers another"):
            load_policy(path, mdp)
    else:
        assert np.array_equal(load_policy(path, mdp), np.eye(3))


def test_ties_are_split_evenly(tmp_path):
    corridor = gym.make("GridMDP-v0", layout="S.G")
    assert read(tmp_path, "↑→ → G", env=corridor)[0].tolist() == [0.5, 0, 0, 0.5]
    assert read(tmp_path, "1,1,0,-inf\n" * 3, env=corridor, q=True)[0].tolist() == [0.5, 0.5, 0, 0]


@pytest.mark.parametrize(
    ("suffix", "content", "q", "message"),
    [
        (".csv", "", False, "empty"),
        (".csv", table(ACTIONS[:-1]), False, "24 x 1 entries in lines 1 to 24"),
        (".csv", table([0, *ACTIONS]), False, "a header must be a word"),
        (".csv", table(MIXED[1:], [0, 1, 2, 3]), False, "24 x 4"),
        (".csv", table(MIXED.T), False, "transpose"),
        (".csv", table([1, 1, 4, *ACTIONS[3:]]), False, "line 3, column 1: '4' is not an action"),
        (".csv", table([1, 1.5, *ACTIONS[2:]]), False, "line 2, column 1: '1.5'"),
        (".csv", "\n".join(ARROWS).replace("^>>>", "S>>>"), False, r"'S' is not an action.*\(4, 0\)"),
        (".csv", table(GRID).replace("0,1,1,0,0", "0,1,1,0"), False, "line 4 has 4 cells"),
        (".csv", table(ACTIONS, ["state", "action"], [0, *range(24)]), False, "line 3.*repeats"),
        (".csv", table(ACTIONS[1:], ["state", "action"], range(1, 25)), False, "state number 0"),
        (".csv", table(ACTIONS, ["id", "action"], range(24, -1, -1)), False, "need a column 'state'"),
        (".csv", table(MIXED, ["oben", "rechts", "unten", "links"]), False, "a column for each of up"),
        (".csv", "# right left down up\n" + table(MIXED[:, ::-1]), False, "another order"),
        (".csv", "0=up 1=right 2=down 3=left\n" + table(GRID), False, "another order"),
        (".csv", table([[1, 2, 3, ""]] * 25, ["state", *NAMES], range(25)), True, "line 2, column 5"),
        (".csv", table([[1, 2, 3]] * 25, ["state", *NAMES], range(25)), True, "header has 5 cells"),
        (".csv", table(Q, NAMES).replace("-0.125", "n/a", 1), True, "line 2, column 1: 'n/a'"),
        (".csv", table(Q[:, 1:], None, range(25)), True, "first column numbers the states"),
        (".csv", table(["rigth", *ACTIONS[1:]], ["state", "action"], range(25)), False, "line 2, column 2"),
        (
            ".csv",
            "0=up 1=right 2=down 3=left\n" + table(ACTIONS, ["state", "action"], range(25)),
            False,
            "order",
        ),
        (".csv", table(MIXED, [f"q_{name}" for name in NAMES]), False, "is a Q-table"),
        (".csv", table(Q), False, "pass q=True"),
        (".csv", table(ACTIONS), True, "25 x 4 action values"),
        (".csv", '"1,250",7,0,0\n' * 25, True, "line 1, column 1: .*thousands"),
        (".csv", "1,5;0.5;0;0\n" * 25, True, "line 1, column 1: '1,5' is not a plain number"),
        (".csv", "nan,0,0,0\n" * 25, True, "NaN in state 0"),
        (".csv", table(ACTIONS).encode("utf-16"), False, "UTF-8"),
        (".json", "[1,\n2,]", False, "line 2"),
        (".json", "[" * 10**5, False, "nested too deeply"),
        (".json", '{"0": 1, "0": 2}', False, "'0' comes twice"),
        (".json", json.dumps({"policy": ACTIONS, "format_version": 2}), False, "version 2"),
        (".npy", npy(np.array([{}], object)), False, "pickled"),
        (".npy", npy(ACTIONS)[:-8], False, "cannot be read"),
        (".npy", b"0,1,2,3", False, "NumPy did not write it"),
        (".npy", npy(np.ones(25, complex)), False, "complex"),
        (".npz", npz(a=ACTIONS, b=ACTIONS), False, "called 'policy'"),
        (".npz", npz(q=MIXED), False, "so pass q=True"),
        (".pkl", b"", False, "ends in .npy"),
    ],
    ids=lambda value: "" if len(str(value)) > 30 else None,
)
def test_doubt_is_an_error_that_names_the_cause(tmp_path, suffix, content, q, message):
    with pytest.raises(ValueError, match=f"policy{suffix}: .*{message}"):
        read(tmp_path, content, suffix, q=q)


def test_oversized_input_is_refused(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("policy.npy", header.getvalue())
    for suffix, content in ((".npy", header.getvalue()), (".npz", archive.getvalue())):
        with pytest.raises(ValueError, match="header promises"):
            read(tmp_path, content, suffix)
    with pytest.raises(ValueError, match="over the limit"):
        read(tmp_path, npz(policy=np.zeros(10**6)), ".npz")
    for suffix in (".csv", ".json", ".npy", ".npz"):
        with (tmp_path / f"huge{suffix}").open("wb") as file:
            file.truncate(10**8)
        with pytest.raises(ValueError, match="over the limit"):
            load_policy(file.name, ENV)


@given(data=st.data())
def test_any_map_in_any_dress_is_read_as_written(tmp_path_factory, data):
    height, width = data.draw(
        st.sampled_from([(1, 2), (2, 1), (1, 4), (4, 1), (2, 2), (2, 4), (5, 4), (4, 5)])
    )
    moves, states = data.draw(st.sampled_from([4, 5])), height * width
    env = gym.make("GridMDP-v0", layout=["." * width] * height, start=(0, 0), moves=moves)
    actions = np.array(data.draw(st.lists(st.integers(0, moves - 1), min_size=states, max_size=states)))
    words = np.take([*NAMES, "stay"], actions)
    shapes = [actions[:, None], np.eye(moves)[actions], *(a.reshape(height, width) for a in (actions, words))]
    rows, indexed = data.draw(st.sampled_from(shapes)), data.draw(st.booleans())
    headed = data.draw(st.booleans()) and (indexed or rows.shape[1] > 1)
    header = [""] * indexed + list(range(rows.shape[1])) if headed else None
    text = table(rows, header, range(len(rows)) if indexed else None, data.draw(st.sampled_from(",;\t")))
    text = data.draw(st.sampled_from(["", "\ufeff", "Results\n\n"])) + text
    assert np.array_equal(read(tmp_path_factory.getbasetemp(), text, env=env), np.eye(moves)[actions])


SAMPLES = [
    *((".csv", text.encode()) for text in ACTION_FILES.values()),
    *((".csv", write(MIXED).encode()) for write in TABLE_FILES.values()),
    *((".json", json.dumps(data).encode()) for data in JSON_FILES),
    (".npy", npy(ACTIONS)),
    (".npz", npz(policy=ACTIONS)),
]
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["0", "1", "policy", "q", "state"]), inner)
    ),
)


@st.composite
def damaged_files(draw):
    suffix, content = draw(st.sampled_from(SAMPLES))
    at = draw(st.integers(0, len(content)))
    patch = draw(st.binary(max_size=3) | st.text('019,;."\n #-e[]{}', max_size=4).map(str.encode))
    return suffix, content[:at] + patch + content[at + draw(st.sampled_from([0, 1, 2, 9, 10**4])) :]


@pytest.mark.slow
@settings(max_examples=400)
@given(file=damaged_files() | JSON_VALUES.map(lambda data: (".json", json.dumps(data))), q=st.booleans())
def test_damage_gives_a_policy_or_a_value_error(tmp_path_factory, file, q):
    suffix, content = file
    try:
        policy = read(tmp_path_factory.getbasetemp(), content, suffix, q=q)
    except ValueError as error:
        assert f"policy{suffix}: " in str(error)
    else:
        assert policy.shape == (25, 4) and policy.min() >= 0 and np.allclose(policy.sum(axis=1), 1)
