"""Which cell of a table belongs to which state and action."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Ints
from planners.files.arrays import check_version
from planners.files.sheets import Sheet
from planners.files.vocabulary import Vocabulary, numbered_order

POLICY_NAMES = ("policy", "action", "actions", "best_action", "pi")
MISSING = -1
_TOO_FEW_TO_TELL = 3  # rows, in which 0, 1, 2 may well be data
_INDEX_NAMES = ("state", "states", "s", "cell", "", "index", "unnamed:_0")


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
    hint = "; transpose it" if array.shape == (n_actions, n_states) else ""
    raise ValueError(
        f"found {' x '.join(map(str, array.shape)) or 'no table of'} entries{found},"
        f" but the problem needs {n_states} x {n_actions} {wanted}{hint}"
    )


def with_header(sheet: Sheet, words: Vocabulary) -> Sheet:
    """A text table with a first row such as `0,1,2,3` or `up,down,left,right` taken as its header."""
    cells, n_states = sheet.cells, words.mdp.n_states
    if cells.shape[1] == 1 and all(map(words.is_map_row, cells.flat)) and len(cells) != n_states:
        return sheet._replace(cells=np.array([list(row) for row in cells.flat], object), names=None)
    if cells.shape in (words.grid, (1, n_states)) or 1 in cells.shape or sheet.lines is None:
        return sheet
    first = cells[0].tolist()
    labels = first if first[0] else first[1:]
    counts = labels == [str(number) for number in range(len(labels))] and not numbered_order(
        cells[:, 0].tolist()
    )
    names_actions = not any(map(str.isdigit, labels)) and not any("." in label for label in labels)
    if counts or (names_actions and words.action_order(labels)):
        return sheet._replace(cells=cells[1:], names=first, lines=sheet.lines[1:])
    return sheet


def arrange(sheet: Sheet, words: Vocabulary, q: bool) -> Ints:
    """The flat index in `sheet` of each state's action `(S,)` or row `(S, A)`; `MISSING` for none."""
    indices = np.arange(sheet.cells.size).reshape(sheet.cells.shape)
    if sheet.names is None or len(sheet.names) == 1:
        if words.lists_another_order(sheet.title):
            raise ValueError(
                f"the heading {sheet.title[:40]!r} lists the actions in another order than the problem:"
                " name them in a header with a cell for each column, or in place of their numbers"
            )
        return by_state(_without_index(sheet, indices, words), words, q, _extent(sheet))
    names = [re.sub(r"\s", "_", name.casefold()) for name in sheet.names]
    if "format_version" in names:
        check_version(sheet.cells[-1, names.index("format_version")])
    keys = _key_columns(names)
    others = [at for at, name in enumerate(names) if at not in keys and name not in _INDEX_NAMES]
    across = numbered_order([names[at] for at in others])
    if across and (len(indices), len(across)) == words.grid and len(keys) < 2 and not q:
        down = numbered_order(sheet.cells[:, keys[0]].tolist()) if keys else list(range(len(indices)))
        if down:
            return indices[np.ix_(down, [others[at] for at in across])].ravel()
    named_states = any(names[at] not in ("", "index", "unnamed:_0") for at in keys)
    columns = _chosen_columns(names, others, named_states, words, q)
    if not keys:
        return by_state(indices[:, columns], words, q, _extent(sheet))
    placed = np.full((words.mdp.n_states, len(columns)), MISSING)
    placed[_states(sheet, keys, words)] = indices[:, columns]
    if (lacking := words.acting & (placed[:, 0] == MISSING)).any():
        state = int(lacking.argmax())
        raise ValueError(f"nothing is given for state number {state}, {words.mdp.state_name(state)}")
    return by_state(placed, words, q)


def _without_index(sheet: Sheet, indices: Ints, words: Vocabulary) -> Ints:
    """Drop a first column that numbers the rows, if it is the one column too many."""
    n_states, n_actions = words.mdp.R.shape
    shapes = (words.grid, (n_states, 1), (n_states, n_actions))
    if indices.ndim == 2 and indices.shape not in shapes and indices[:, 1:].shape in shapes:
        order = numbered_order(sheet.cells[:, 0].tolist())
        return indices[order, 1:] if order else indices
    fills_a_table = indices.shape == (n_states, n_actions) and n_states > _TOO_FEW_TO_TELL
    if fills_a_table and sheet.cells[:, 0].tolist() == list(map(str, range(n_states))):
        raise ValueError(f"the first column numbers the states, which leaves too few for {n_actions} actions")
    return indices


def _extent(sheet: Sheet) -> str:
    if sheet.lines is None:
        return ""
    extent = f" in lines {sheet.lines[0]} to {sheet.lines[-1]}"
    if sheet.title:
        return f"{extent}, under the heading {sheet.title[:40]!r}"
    return (
        f"{extent} (a header must be a word, such as 'action')"
        if sheet.cells[0].tolist() == ["0"]
        else extent
    )


def _key_columns(names: list[str]) -> list[int]:
    """The column that says which state a row is for, or the two that say which cell."""
    for key in (("state",), ("row", "column"), ("row", "col"), *((name,) for name in _INDEX_NAMES)):
        if set(key) <= set(names):
            return [names.index(name) for name in key]
    return []


def _chosen_columns(
    names: list[str], others: list[int], named_states: bool, words: Vocabulary, q: bool
) -> list[int]:
    """The column of actions, or one column for each action in their order."""
    if twice := [name for name, following in pairwise(sorted(names)) if name == following]:
        raise ValueError(f"the header has the column {twice[0]!r} twice")
    single = [at for at in others if names[at] in POLICY_NAMES or len(others) == 1]
    order = words.action_order([names[at] for at in others])
    if len(single) == 1 and not q:
        columns = single
    elif order:
        columns = [others[at] for at in order]
        if not q and all(re.match(r"q[_(\d]", names[at]) for at in columns):
            raise ValueError("the header says that this is a Q-table: pass q=True")
    else:
        actions = ", ".join(map(str, words.mdp.action_names or range(words.mdp.n_actions)))
        wanted = f"a column for each of {actions}" + ("" if q else ", or one column 'action'")
        raise ValueError(f"the header has {_listed(names)}, but needs {wanted}")
    unread = [names[at] for at in others if at not in columns and names[at] != "value"]
    if unread and not named_states:  # they may say that the rows are in another order
        raise ValueError(f"to skip the column {unread[0][:40]!r}, the rows need a column 'state'")
    return columns


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:20]) for name in names[:10]) + ", ..." * (len(names) > 10)


def _states(sheet: Sheet, keys: list[int], words: Vocabulary) -> list[int]:
    """The state of each row. Numbers from 1 to S count from 1."""
    labels = [",".join(row) for row in sheet.cells[:, keys].tolist()]
    n_states = words.mdp.n_states
    states = [words.state(label) for label in labels]
    first = int(len(states) == n_states and n_states in states and 0 not in states)
    rows: dict[int, int] = {}
    for row, state in enumerate(states):
        index = row * sheet.cells.shape[1] + keys[0]
        if state is None or not 0 <= state - first < n_states:
            raise sheet.fault(index, f"is not one of the problem's states, 0 to {n_states - 1}")
        if rows.setdefault(state - first, row) != row:
            raise sheet.fault(index, "repeats a state; each state has one row")
    return list(rows)
