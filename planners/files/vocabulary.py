"""The ways in which people write a problem's states and actions."""

import re
from collections.abc import Sequence

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.rendering import Board
from gridmdp_envs.rendering.text import arrows
from planners.files.sheets import is_number

_SYNONYMS = ("up north u ^ ↑", "down south d v ↓", "left west l < ←", "right east r > →")
_FILLERS = {"", "-", ".", "*", "na", "none", "null", "wall", "goal", "pit", "hole", "cliff", "terminal"}
_CELL = re.compile(r"[(\[]?(\d{1,9}), *(\d{1,9})[)\]]?")
_UNSIGNED = re.compile(r"\d{1,30}(\.\d*)?(e[-+]?\d+)?", re.IGNORECASE)


class Vocabulary:
    """What the cells of a policy file can mean on one problem.

    Attributes:
        mdp: The model.
        grid: The map's rows and columns, or `None`.
        acting: `(S,)`, the states that need an action.
    """

    def __init__(self, mdp: MDP, board: Board | None) -> None:
        self.mdp = mdp
        self.grid = None if board is None else board.looks.shape
        self.acting = mdp.live if board is None else mdp.live & board.acting()
        self._words = {_plain(name): action for action, name in enumerate(mdp.action_names or ())}
        for synonyms in map(str.split, _SYNONYMS):
            if known := [self._words[word] for word in synonyms if word in self._words]:
                self._words |= dict.fromkeys(synonyms, known[0])
        self._fillers = set(_FILLERS)
        if board is not None:
            self._words |= {arrow: action for action, arrow in enumerate(arrows(board))}
            self._fillers |= {_plain(symbol) for symbol in np.unique(board.symbols).tolist()}

    def actions(self, cell: str) -> list[int]:
        """The action that `cell` names or numbers, several for arrows side by side, or else none."""
        word = _plain(cell)
        if word in self._words:
            return [self._words[word]]
        if (number := _whole(cell.replace(",", "."))) is not None:
            return [number] if number < self.mdp.n_actions else []
        tied = all(sign in self._words and (sign == "v" or not sign.isalpha()) for sign in word)
        return sorted({self._words[sign] for sign in word}) if tied else []

    def is_data(self, cell: str) -> bool:
        """Whether `cell` can stand in the body of a table, as against its title or header."""
        known = is_number(cell) or _plain(cell) in self._fillers or self.actions(cell)
        return bool(known or _CELL.fullmatch(cell) or self.is_map_row(cell))

    def is_map_row(self, cell: str) -> bool:
        """Whether `cell` is a whole row of the map, with nothing between its characters."""
        if self.grid is None or not 1 < len(cell) == self.grid[1]:
            return False
        return all(map(self.is_data, cell))

    def state(self, label: str) -> int | None:
        """The state that `label` gives as a number or as `(row, column)`. A number may be out of range."""
        if self.grid is not None and (cell := _CELL.fullmatch(label)):
            row, column = map(int, cell.groups())
            return row * self.grid[1] + column if row < self.grid[0] and column < self.grid[1] else None
        return _whole(label)

    def action_order(self, names: Sequence[str]) -> list[int] | None:
        """The position of each action's column, if `names` name or number them all."""
        words = [
            re.sub(r"^(q|p|pi|prob|probability|action)[ _(]+|\)$", "", name.casefold()) for name in names
        ]
        named = {self._words[word]: at for at, word in enumerate(map(_plain, words)) if word in self._words}
        if len(named) == self.mdp.n_actions:
            return [named[action] for action in range(self.mdp.n_actions)]
        order = numbered_order(words)
        return order if order and len(order) == self.mdp.n_actions else None

    def lists_another_order(self, title: str) -> bool:
        """Whether `title` names every action, but not in the problem's order."""
        named = [self._words[word] for word in re.findall(r"[a-z]+", title.casefold()) if word in self._words]
        order = list(dict.fromkeys(named))
        return len(order) == self.mdp.n_actions and order != sorted(order)


def numbered_order(labels: Sequence[str]) -> list[int] | None:
    """The positions in rising order of labels that count from 0 or from 1, such as `0, 1` or `a2, a1`."""
    positions = {_whole(re.sub(r"^[^\W\d]+ ?", "", label)): at for at, label in enumerate(labels)}
    for first in (0, 1):
        if labels and positions.keys() == set(range(first, first + len(labels))):
            return [positions[number] for number in range(first, first + len(labels))]
    return None


def _whole(text: str) -> int | None:
    if text.isdecimal() and len(text) < 10:  # as nearly all are, in a file of a million rows
        return int(text)
    return int(float(text)) if _UNSIGNED.fullmatch(text) and float(text).is_integer() else None


def _plain(word: str) -> str:
    return re.sub(r"(?<=[a-z])[-_ ](?=[a-z])", "", word.casefold())
