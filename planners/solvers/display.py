"""A planner's result under the names of its states and actions: as columns, and as a notebook shows it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from gridmdp_envs.model.names import Cells, Names, Numbers
from gridmdp_envs.notebook import ROWS_SHOWN, html_table, html_text

_LONGEST_SIDE, _ACTIONS_SHOWN = 20, 9
_ARROWS = {"up": "↑", "down": "↓", "left": "←", "right": "→"}
_ARROWS |= {"up-left": "↖", "up-right": "↗", "down-left": "↙", "down-right": "↘"}


class Labels(NamedTuple):
    """What a result keeps of its model. Keeping all of it would hold the model in memory."""

    states: Names
    actions: Names
    live: Bools
    goals: Bools | None = None


def columns(
    labels: Labels, states: Ints, figures: dict[str, Floats], policy: Ints, q: Floats | None
) -> dict[str, NDArray[Any]]:
    """A row for each of `states`: its name, its figures, the action's name and the action values."""
    table = {"state": _named(labels.states, states)} | {name: each[states] for name, each in figures.items()}
    table["action"] = _named(labels.actions, policy[states])
    for action, name in enumerate(labels.actions if q is not None else ()):
        title = f"q_{labels.actions.words(name)}"
        while title in table:  # 1 and "1" are different actions
            title += "_"
        table[title] = np.asarray(q)[states, action]
    return table


def html(title: str, labels: Labels, figures: dict[str, Floats], policy: Ints, q: Floats | None) -> str:
    """The first figure and the policy laid out like a small map; or else the first live states as rows."""
    cells = labels.states
    if isinstance(cells, Cells) and max(cells.height, cells.width) <= _LONGEST_SIDE:
        grid = _grid(labels, cells.width, next(iter(figures.values())), policy)
        return f"<p>{html_text(title)}</p><table>{grid}</table>"
    live = np.flatnonzero(labels.live)
    table = columns(
        labels, live[:ROWS_SHOWN], figures, policy, q if len(labels.actions) <= _ACTIONS_SHOWN else None
    )
    rows = zip(*(column.tolist() for column in table.values()), strict=True)
    return html_table(title, table, rows, len(live))


def _named(names: Names, numbers: Ints) -> NDArray[Any]:
    if isinstance(names, Numbers):
        return numbers.astype(np.int64)
    chosen = [names.name(number) for number in numbers.tolist()]
    is_whole = all(type(name) is int and abs(name) < 2**63 for name in chosen)
    return np.fromiter(chosen, np.int64 if is_whole else object, len(chosen))


def _grid(labels: Labels, width: int, values: Floats, policy: Ints) -> str:
    largest = np.abs(values[np.isfinite(values)]).max(initial=0.0) or 1.0

    def cell(state: int) -> str:
        style = "text-align:center;border:2px solid white;color:#1c2333;background:"
        if not labels.live[state]:
            is_goal = labels.goals is not None and labels.goals[state]
            return f'<td style="{style}#fcc430">★</td>' if is_goal else f'<td style="{style}#3a4254"></td>'
        value, action = values[state] + 0.0, labels.actions.words(labels.actions[policy[state]])
        colour = f"hsl({20 if value < 0 else 205},70%,{97 - 30 * min(abs(value) / largest, 1):.0f}%)"
        return f'<td style="{style}{colour}">{value:.4g}<br>{html_text(_ARROWS.get(action, action))}</td>'

    def row(states: Iterable[int]) -> str:
        return f"<tr>{''.join(map(cell, states))}</tr>"

    return "".join(row(range(first, first + width)) for first in range(0, len(values), width))
