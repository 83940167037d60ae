"""Models written out as a table: a toy-text `P`, or columns with a row for each outcome."""

from array import array
from collections.abc import Hashable, Iterable, Mapping
from struct import Struct
from struct import error as StructError
from typing import Any

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.model.given import is_pandas, plain
from gridmdp_envs.model.names import Listed, Numbers, is_number, named, place, quoted
from gridmdp_envs.model.outcomes import Outcomes, checked
from gridmdp_envs.sources.endings import ending_where_absorbed
from gridmdp_envs.sources.listing import arranged, in_order, numbers_of, state_names

_COLUMNS = ("state", "action", "probability", "next_state", "reward")


def read_table(table: Any) -> dict[str, Any]:
    """The arguments of `MDP` that `read_P` gives, from either form of table."""
    if is_pandas(table) or (isinstance(table, Mapping) and sum(name in table for name in _COLUMNS) > 2):
        return _read_columns(table)
    return read_P(table)


def read_P(P: Any, n_actions: int | None = None, first_action: int = 0) -> dict[str, Any]:
    """The arguments `outcomes`, `n_actions`, `states` and `actions` of `MDP`, from a toy-text `P`.

    `P[state][action]` lists `(probability, next_state, reward, terminated)`, and either level is a dict
    with any keys or a list. Given `n_actions`, the actions are that many numbers from `first_action` up.
    """
    by_state = dict(_items(P, 0, "P"))
    if not by_state:
        raise ValueError("P has no states")
    allowed = None if n_actions is None else range(first_action, first_action + n_actions)
    pack = Struct("4d").pack
    found = {state: number for number, state in enumerate(by_state)}
    packed, bounds, row_states, row_actions = bytearray(), [0], [], []
    for state, row in by_state.items():
        for action, outcomes in _items(row, first_action, f"P[{state!r}]"):
            if allowed is not None and action not in allowed:
                raise ValueError(
                    f"state {quoted(state)} has action {quoted(action)},"
                    f" but actions must be {allowed[0]}..{allowed[-1]}"
                )
            try:
                for probability, to, reward, terminated in outcomes:
                    packed += pack(probability, found.setdefault(to, len(found)), reward, terminated)
            except (TypeError, ValueError, StructError):
                raise ValueError(
                    f"{place(state, action)}: expected a list of (probability, next_state, reward,"
                    f" terminated), with a hashable next state, not {quoted(outcomes)}"
                ) from None
            if len(packed) > bounds[-1]:
                bounds.append(len(packed))
                row_states.append(found[state])
                row_actions.append(action)
    probability, to, reward, terminated = np.frombuffer(packed).reshape(-1, 4).T
    listed = Outcomes(np.array(bounds) // 32, probability, to.astype(np.int32), reward, terminated != 0)
    return _closed(listed, np.array(row_states, int), row_actions, list(found), len(by_state), allowed)


def _read_columns(table: Any) -> dict[str, Any]:
    state, action, probability, to, reward, *terminated = _columns(table)
    try:
        own = dict.fromkeys(state)
        found = Listed(own | dict.fromkeys(to))
        taken = Listed(dict.fromkeys(action))
    except TypeError as error:
        raise TypeError(f"states and actions must be hashable, such as tuples: {error}") from None
    pairs = numbers_of(state, found) * len(taken) + numbers_of(action, taken)
    order = np.argsort(pairs, kind="stable")
    rows, starts = np.unique(pairs[order], return_index=True)
    listed = Outcomes(
        np.append(starts, len(order)),
        _numbers(probability, "probability")[order],
        numbers_of(to, found).astype(np.int32)[order],
        _numbers(reward, "reward")[order],
        _numbers(terminated[0], "terminated")[order] != 0 if terminated else np.zeros(len(order), bool),
    )
    row_actions = [taken.name(number) for number in (rows % len(taken)).tolist()]
    model = _closed(listed, rows // len(taken), row_actions, list(found), len(own))
    if not terminated:
        whole = checked(model["outcomes"], model["states"], model["actions"])
        model["outcomes"], model["absorbing"] = ending_where_absorbed(whole, model["n_actions"])
    return model


def _columns(table: Any) -> list[list[Any]]:
    """The five or six columns as lists of one length, with no gaps."""
    if missing := [name for name in _COLUMNS if name not in table]:
        raise ValueError(
            f"the table has no column {missing[0]!r}: it needs {', '.join(_COLUMNS)}, and may have terminated"
        )
    names = [*_COLUMNS, "terminated"] if "terminated" in table else _COLUMNS
    for name in table if names is _COLUMNS else ():
        if str(name).strip().lower() in ("terminated", "terminal", "done"):
            raise ValueError(f"if the column {name!r} marks the outcomes that end, call it 'terminated'")
    columns = {name: table[name] for name in names}
    labelled = [column.index for column in columns.values() if is_pandas(column)]
    if not all(index.equals(labelled[0]) for index in labelled):
        raise ValueError("the columns differ in their index: put them in one DataFrame, which aligns them")
    for name, column in columns.items():
        if isinstance(column, str | Mapping) or not isinstance(column, Iterable):
            raise TypeError(f"the column {name!r} must be a list or an array, not {type(column).__name__}")
        columns[name], gaps = _cells(column, name)
        if any(gaps):
            raise ValueError(f"the column {name!r} has no value in row {gaps.index(True)}, counted from 0")
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1 or not lengths["state"]:
        raise ValueError(f"the columns must have one length, of at least 1, not {lengths}")
    return list(columns.values())


def _cells(column: Any, name: str) -> tuple[list[Any], list[bool]]:
    """A column as a list, and whether each cell is empty."""
    if is_pandas(column):
        return column.tolist(), column.isna().tolist()
    column = column if isinstance(column, list | tuple) else plain(column, name)
    cells = column.tolist() if isinstance(column, np.ndarray) else list(column)
    return cells, [isinstance(cell, float) and cell != cell for cell in cells]


def _numbers(column: list[Any], name: str) -> Floats:
    try:
        return np.array(array("d", column))  # NumPy would also read text, and None as NaN
    except TypeError:
        row = next(row for row, cell in enumerate(column) if not is_number(cell))
        raise ValueError(
            f"the column {name!r} holds {column[row]!r} in row {row}, counted from 0, which is not a number"
        ) from None


def _items(level: Any, first: int, what: str) -> Iterable[tuple[Any, Any]]:
    if isinstance(level, Mapping):
        return level.items()
    if isinstance(level, str) or not isinstance(level, Iterable):
        raise TypeError(f"{what} must be a dict or a list, not {type(level).__name__}")
    return enumerate(level, first)


def _closed(
    listed: Outcomes,
    row_states: Ints,
    row_actions: list[Hashable],
    found: list[Hashable],
    n_own: int,
    allowed: range | None = None,
) -> dict[str, Any]:
    """The arguments of `MDP`, if every state in which an episode goes on has actions.

    `listed` and `row_states` number the states as in `found`, whose first `n_own` are the table's own;
    the rest came up only as next states.
    """
    if not row_actions:
        raise ValueError(f"state {quoted(found[0])} has no available action")
    acting, entered = np.zeros((2, len(found)), bool)
    acting[row_states] = True
    possible = (listed.probability > 0) & (listed.reward != -np.inf)
    stuck = possible & ~listed.terminated & ~acting[listed.next_state]
    if stuck.any():
        row = listed.rows()[stuck.argmax()]
        raise ValueError(
            f"{place(found[row_states[row]], row_actions[row])}: next state"
            f" {quoted(found[listed.next_state[stuck.argmax()]])} has no available action in the table."
            " Give it one, or mark the outcome as terminated"
        )
    entered[listed.next_state[possible]] = True
    own = found[:n_own]
    ends = [found[number] for number in np.flatnonzero(entered[n_own:]) + n_own]
    if isinstance(named(in_order(own)), Numbers):  # in a numbered table these two mean "no next state"
        ends = [name for name in ends if name not in (-1, None)]
    states = state_names(own, ends)
    actions = named(in_order(dict.fromkeys(row_actions)) if allowed is None else allowed)
    numbers = dict(zip(states, range(len(states)), strict=True))
    number = np.array([numbers.get(name, -1) for name in found], np.int32)
    listed = listed._replace(next_state=number[listed.next_state])
    return arranged(listed, number[row_states].astype(int), numbers_of(row_actions, actions), states, actions)
