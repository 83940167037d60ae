"""Which cell of a table belongs to which state and action."""

import re
from collections import Counter
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Ints
from gridmdp_envs.sheets import NumberedRow, Sheet, as_number, read_rows, separator_of
from planners.files.typed_maps import as_typed_map, check_nothing_follows
from planners.files.vocabulary import Vocabulary, numbered_order

POLICY_NAMES = ("policy", "action", "actions", "best_action", "pi")
PASS_Q = "pass q=True in Python, or pass --q to the command"
_INDEX_NAMES = ("", "index", "unnamed:_0")
_KEY_NAMES = ("state", "states", "s", "cell", *_INDEX_NAMES)
_KEYS = (["state"], ["row", "column"], ["row", "col"], *([name] for name in _KEY_NAMES))
_TOO_FEW_TO_TELL = 3  # rows, in which 0, 1, 2 may well be data


def text_sheet(text: str, words: Vocabulary, q: bool) -> Sheet:
    """The table in `text`, without its titles and margins."""
    lines = text.splitlines(keepends=True)
    separator = separator_of(lines)
    if separator == " " and any(words.named(line.strip()) is not None for line in lines[:9]):
        separator = ","  # `pick up` is one cell
    rows = [(line, cells) for line, cells in read_rows(lines, separator) if any(cells)]
    typed = None if q else as_typed_map(lines, rows, words)
    rows = typed or rows
    headings = _headings(rows, words) if rows else []
    if len(headings) >= len(rows) - 1 and not typed:
        above = text.rstrip().splitlines()[:-1]  # a last line of words may hide the separator
        check_nothing_follows([row for row in read_rows(lines, separator_of(above)) if any(row[1])], words)
    sheet = Sheet.of(rows[len(headings) :], separator)
    used = sheet.used
    headers = [cells for cells in headings if not typed or _names_columns(cells, words)]
    header, cells = _header(headers, sheet, used.stop)[used.start :], sheet.cells[:, used]
    has_keys = {name.lower() for name in header} & {"state", "row"}
    if not has_keys and _opens_with_labels(cells, words):
        sheet = Sheet(cells[1:], cells[0].tolist(), sheet.lines[1:], separator)
    elif len(header) > 1:
        sheet = sheet._replace(cells=sheet.cells[:, used.start :][:, : len(header)], header=header)
    elif cells.shape[1] == 1 and len(cells) != words.mdp.n_states and all(map(words.is_map_row, cells.flat)):
        sheet = sheet._replace(cells=np.array([list(row) for row in cells.flat], object))
    else:
        sheet = sheet._replace(cells=cells)
    if not words.action_order(sheet.header) and words.lists_another_order(" ".join(map(" ".join, headings))):
        raise ValueError(
            "the heading lists the actions in another order than the problem: name them in a header with a"
            " cell for each column, or in place of their numbers"
        )
    return sheet


def _headings(rows: list[NumberedRow], words: Vocabulary) -> list[list[str]]:
    """The opening rows that have words where the last row has data. Numbers with a typing error are data."""
    last, headings = list(map(words.is_data, rows[-1][1])), []
    for _, cells in rows:
        fits = len(cells) == len(last) and any(last)
        numbers = [cell for cell in cells if as_number(cell) is not None]
        is_numeric = 2 * len(numbers) >= len(cells) and (numbers == cells[:1] or not numbered_order(numbers))
        telling = list(compress(cells, last)) if fits else cells
        is_data = any(telling) and all(map(words.is_data, telling))
        is_label = cells[0].lower() in words.letters and as_number(rows[-1][1][0]) is not None  # as `s` is
        if (fits and is_numeric) or (is_data and not is_label):
            break
        headings.append(cells)
        if fits and cells[0].lower() == "state":  # the names of states, below it, are words too
            break
    return headings


def _names_columns(heading: list[str], words: Vocabulary) -> bool:
    """Whether a line above what reads as the map is a header, and not a title with as many words."""
    labels, width = [cell for cell in heading if cell], (words.grid or (0, 0))[1]
    is_numbered = len(numbered_order(labels[-width:])) == width
    return is_numbered or labels[0].lower() == "state" or bool(words.action_order(labels))


def _header(headings: list[list[str]], sheet: Sheet, used: int) -> list[str]:
    """The last heading that names each of the `used` columns. An index column may go without a name."""
    width = sheet.cells.shape[1]
    for first, *rest in reversed(headings):
        cells = rest if first == "#" else [first.lstrip("# "), *rest]  # as `np.savetxt` writes a header
        cells = cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]
        if 1 < width < len(cells) and sheet.separator != " ":
            raise ValueError(f"the header has {len(cells)} cells, where most lines have {width}")
        if used <= len(cells) <= width or len(cells) == used - 1 > 1:
            return [""] * (len(cells) < used) + cells
    return []


def _opens_with_labels(cells: NDArray[Any], words: Vocabulary) -> bool:
    """Whether the first row is a header that looks like data, such as `0,1,2,3` or `up,down,left,right`."""
    if cells.shape == words.grid or 1 in cells.shape:
        return False
    labels = cells[0, 0 if cells[0, 0] else 1 :].tolist()
    if labels == list(map(str, range(len(labels)))):
        return not numbered_order(cells[:, 0].tolist())
    return all(as_number(label) is None for label in labels) and bool(words.action_order(labels))


def by_state(array: NDArray[Any], words: Vocabulary, q: bool, found: str = "") -> NDArray[Any]:
    """`array` as `(S,)` or `(S, A)`, from those shapes or from the shape of the map."""
    n_states, n_actions = words.mdp.R.shape
    layouts = [(n_states,), *([words.grid] if words.grid else [])]
    if array.shape in [(*layout, n_actions) for layout in layouts]:
        return array.reshape(n_states, n_actions)
    if array.shape in [*layouts, (n_states, 1), (1, n_states)] and not q:
        return array.reshape(n_states)
    as_map = " or a {} x {} map of them".format(*words.grid) if words.grid else ""
    wanted = "action values" if q else f"probabilities, {n_states} actions{as_map}"
    hint = "; a header must be a word, such as 'action'" if found and array.shape == (n_states + 1, 1) else ""
    hint = "; transpose it" if array.shape == (n_actions, n_states) else hint
    raise ValueError(
        f"found {' x '.join(map(str, array.shape)) or 'no table of'} entries{found},"
        f" but the problem needs {n_states} x {n_actions} {wanted}{hint}"
    )


def arrange(sheet: Sheet, words: Vocabulary, q: bool) -> Ints:
    """The index in `sheet` of each state's action `(S,)` or row `(S, A)`, or -1 where it has none."""
    found = f" in lines {sheet.lines[0]} to {sheet.lines[-1]}" if sheet.lines else ""
    if not sheet.header:
        return by_state(_without_index(sheet, words), words, q, found)
    names = [re.sub(r"\s", "_", name.casefold()) for name in sheet.header]
    names = ["south" if name == "s" and {"n", "e", "w"} <= set(names) else name for name in names]
    keys = next(([names.index(name) for name in key] for key in _KEYS if set(key) <= set(names)), [])
    others = {at: name for at, name in enumerate(names) if at not in keys and name not in _KEY_NAMES}
    across = numbered_order(list(others.values()))
    if across and (len(sheet.cells), len(across)) == words.grid and len(keys) < 2 and not q:
        down = numbered_order(sheet.cells[:, keys[0]].tolist()) if keys else list(range(len(sheet.cells)))
        if down:
            return sheet.indices[down][:, np.take(list(others), across)].ravel()
    columns = _columns(sheet, others, words, q)
    unread = [name for at, name in others.items() if at not in columns and name != "value"]
    if unread and all(names[at] in _INDEX_NAMES for at in keys):  # it may put the rows in another order
        raise ValueError(f"to skip the column {unread[0][:40]!r}, the rows need a column 'state'")
    indices = sheet.indices[:, columns]
    if keys:
        rows = _rows(sheet, keys, words)
        indices = np.where(rows[:, None] < 0, -1, indices[rows])
    return by_state(indices, words, q, found)


def _without_index(sheet: Sheet, words: Vocabulary) -> Ints:
    """Drop a first column that numbers the rows, if it is the one column too many."""
    indices, (n_states, n_actions) = sheet.indices, words.mdp.R.shape
    shapes = (words.grid, (n_states, 1), (n_states, n_actions))
    if indices.ndim == 2 and indices.shape not in shapes and indices[:, 1:].shape in shapes:
        order = numbered_order(sheet.cells[:, 0].tolist())
        return indices[order, 1:] if order else indices
    fills_a_table = indices.shape == (n_states, n_actions) and n_states > _TOO_FEW_TO_TELL
    if fills_a_table and sheet.cells[:, 0].tolist() == list(map(str, range(n_states))):
        raise ValueError(f"the first column numbers the states, which leaves too few for {n_actions} actions")
    return indices


def _columns(sheet: Sheet, others: dict[int, str], words: Vocabulary, q: bool) -> list[int]:
    """Of the `others`, the column of actions, or one column for each action in their order."""
    if twice := [name for name, count in Counter(sheet.header).items() if name and count > 1]:
        raise ValueError(f"the header has the column {twice[0]!r} twice")
    single = [at for at, name in others.items() if name in POLICY_NAMES or len(others) == 1]
    if len(single) == 1 and not q:
        return single
    columns = [at for at, name in others.items() if name not in ("value", "action", "format_version")]
    labels = [sheet.header[at] for at in columns]
    if len(order := words.action_order(labels) or numbered_order(labels)) == words.mdp.n_actions:
        if not q and all(re.match(r"q[_(\d]", others[columns[at]]) for at in order):
            raise ValueError(f"the header says that this is a Q-table: {PASS_Q}")
        return [columns[at] for at in order]
    listed = ", ".join(repr(name[:20]) for name in sheet.header[:10]) + ", ..." * (len(sheet.header) > 10)
    actions = ", ".join(words.mdp.action_names or map(str, range(words.mdp.n_actions)))
    wanted = f"a column for each of {actions}" + ("" if q else ", or one column 'action'")
    raise ValueError(f"the header has {listed}, but needs {wanted}")


def _check_places(sheet: Sheet, rows: Ints, words: Vocabulary) -> None:
    """Refuse a file that has states in one row or column where the map does not, however it counts them."""
    names = [name.casefold() for name in sheet.header]
    if words.board is None or not {"state", "row"} <= set(names) or not {"column", "col"} & set(names):
        return
    cells = words.board.cell_of(np.arange(len(rows)))
    listed = (rows >= 0) & (cells >= 0)
    axes = ("row", "column" if "column" in names else "col")
    for axis, places in zip(axes, np.divmod(cells[listed], words.board.width), strict=True):
        labels = sheet.cells[rows[listed], names.index(axis)].tolist()
        if len(set(zip(labels, places.tolist(), strict=True))) > len(set(labels)):
            shape = "{} x {}".format(*words.board.looks.shape)
            raise ValueError(f"its columns 'state' and {axis!r} are for another map than this one of {shape}")


def _rows(sheet: Sheet, keys: list[int], words: Vocabulary) -> Ints:
    """The row of each state, or -1 for one that needs none and has none."""
    labels = [",".join(row) for row in sheet.cells[:, keys].tolist()]
    rows = [-1] * words.mdp.n_states
    for row, state in enumerate(words.states(labels, by_name="format_version" not in sheet.header)):
        if state is None or not 0 <= state < len(rows):
            raise sheet.fault(sheet.indices[row, keys[0]], f"is not one of the states, 0 to {len(rows) - 1}")
        if rows[state] >= 0:
            raise sheet.fault(sheet.indices[row, keys[0]], "repeats a state; each state has one row")
        rows[state] = row
    _check_places(sheet, np.array(rows), words)
    if (lacking := words.acting & (np.array(rows) < 0)).any():
        state = int(lacking.argmax())
        raise ValueError(f"nothing is given for state number {state}, {words.mdp.state_name(state)}")
    return np.array(rows)
