"""From outcomes that are listed under names, in any order, to the model's table."""

from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from gridmdp_envs.model.arrays import Ints, ranges
from gridmdp_envs.model.names import Names, Numbers, is_number, named
from gridmdp_envs.model.outcomes import Outcomes, check_row_count, with_unavailable_actions


def in_order(names: Iterable[Any]) -> list[Any]:
    """`names` sorted. Where they do not sort, numbers come first, and the rest stay as they came."""
    listed = [name.item() if isinstance(name, np.number | np.bool_ | np.str_) else name for name in names]
    with suppress(TypeError):
        return sorted(listed)
    return sorted(filter(is_number, listed)) + [name for name in listed if not is_number(name)]


def state_names(acting: Collection[Hashable], ends: Collection[Hashable]) -> Names:
    """The states that have actions and those in which episodes only end, in order.

    States 0 to n-1 keep their numbers even beside an ending in -1.
    """
    names = in_order(acting)
    if ends:
        names = names + in_order(ends) if isinstance(named(names), Numbers) else in_order([*names, *ends])
    return named(names)


def numbers_of(names: Collection[Hashable], among: Names) -> Ints:
    """The number of each of `names`."""
    numbers = dict(zip(among, range(len(among)), strict=True))
    return np.fromiter(map(numbers.__getitem__, names), np.int64, len(names))


def arranged(listed: Outcomes, state: Ints, action: Ints, states: Names, actions: Names) -> dict[str, Any]:
    """The arguments of `MDP`, from rows that belong to the distinct pairs `state` and `action`.

    A pair that is not listed is unavailable, and a state with no pair at all is terminal.
    """
    n_states, n_actions = len(states), len(actions)
    check_row_count(n_states, n_actions)
    rows, widths = state * n_actions + action, np.diff(listed.offsets)
    sizes = np.ones(n_states * n_actions, np.int64)
    sizes[rows] = widths
    offsets = np.concatenate(([0], np.cumsum(sizes)))

    # Every outcome starts as the self-loop of a row that is not listed.
    by_state, terminal = np.diff(offsets[::n_actions]), np.bincount(state, minlength=n_states) == 0
    table = Outcomes(
        offsets,
        np.ones(offsets[-1]),
        np.repeat(np.arange(n_states, dtype=np.int32), by_state),
        np.repeat(np.where(terminal, 0.0, -np.inf), by_state),
        np.repeat(terminal, by_state),
    )
    places = ranges(offsets[rows], widths)
    columns: tuple[Any, ...] = table[1:]
    for column, given in zip(columns, listed[1:], strict=True):
        column[places] = given
    if np.isneginf(listed.reward).any():
        table = with_unavailable_actions(table, n_actions)
    return {"outcomes": table, "n_actions": n_actions, "states": states, "actions": actions}
