"""The ways in which people write a problem's states and actions."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.names import Numbers
from gridmdp_envs.rendering import Board
from gridmdp_envs.rendering.text import arrows
from gridmdp_envs.sheets import as_number
from planners.scoring.flow import fewest_steps
from planners.solvers.choices import has_choice

_SYNONYMS = ("up north u ^ ↑", "down south d v ↓", "left west l < ←", "right east r > →")
_COMPASS = {"n": "north", "e": "east", "s": "south", "w": "west"}
_FILLERS = {"", "-", ".", "*", "na", "none", "null", "wall", "goal", "pit", "hole", "cliff", "terminal"}
_CELL = re.compile(r"[(\[]?(\d{1,9}), *(\d{1,9})[)\]]?")
_PREFIXED = re.compile(
    r"^(?:q|p|pi|prob|probability|action)(?:[ _](.*)|\((.*)\))$", re.IGNORECASE | re.DOTALL
)


class Vocabulary:
    """What the cells of a policy file can mean on one problem.

    Attributes:
        mdp: The model.
        board: Its map, or `None`.
        grid: The map's rows and columns, if the states are its cells; otherwise `None`.
        acting: `(S,)`, the states that need an action.
        optional: `(S,)`, the other live states, such as exits. An action is kept there, and all else skipped.
        letters: The actions that `n`, `e`, `s` and `w` stand for, where those are not their names.
    """

    def __init__(self, mdp: MDP, board: Board | None) -> None:
        self.mdp, self.grid, self.acting, self._fillers = mdp, None, has_choice(mdp), _FILLERS
        self.board = board
        names = [name.strip() for name in mdp.action_names or ()]
        self._words: dict[str, int] = {}
        for spellings in (list(map(_as_tuple, names)), list(map(_plain, names)), names):
            counts = Counter(spellings)  # a spelling that two actions share names neither
            self._words |= {word: action for action, word in enumerate(spellings) if counts[word] == 1}
        for synonyms in map(str.split, _SYNONYMS):
            if known := [self._words[word] for word in synonyms if word in self._words]:
                self._words = dict.fromkeys(synonyms, known[0]) | self._words
        self.letters = {
            letter: self._words[word]
            for letter, word in _COMPASS.items()
            if word in self._words and letter not in self._words
        }
        if board is not None:
            if board.swapped is None:  # or an arrow would name no one action
                self._words |= {arrow: action for action, arrow in enumerate(arrows(board))}
            self._fillers = _FILLERS | set(map(_plain, np.unique(board.symbols).tolist()))
            if board.cell is None or np.array_equal(board.cell, np.arange(board.looks.size)):
                self.grid = board.looks.shape
                if (self.acting & ~board.acting()).any():  # a cliff, on which an episode may yet stand
                    self.acting = self.acting & (board.acting() | (fewest_steps(mdp) < np.inf))
        self.optional = mdp.live & ~self.acting

    def named(self, cell: str) -> int | None:
        """The action that `cell` is a name of."""
        known = self._words.get
        return known(cell, known(_as_tuple(cell) if cell.startswith("[") else _plain(cell)))

    def actions(self, cell: str, *, by_name: bool = True) -> list[int]:
        """The action that `cell` names or numbers, several for arrows side by side, or else none."""
        named, number = self.named(cell), _whole(cell.replace(",", "."))
        if named is None and cell.lower() in self.letters:
            return [self.letters[cell.lower()]]
        if number is not None and not (by_name and named is not None):
            return [number] if number < self.mdp.n_actions else []
        if named is not None:
            return [named]
        tied = all(sign in self._words and (sign == "v" or not sign.isalnum()) for sign in cell.casefold())
        return sorted({self._words[sign] for sign in cell.casefold()}) if tied else []

    def needs(self, state: int) -> str:
        """The complaint about a cell that should hold the action of `state`."""
        names = f" or {', '.join(self.mdp.action_names)}" if self.mdp.action_names else ""
        needed = f"{self.mdp.state_name(state)} needs one: 0 to {self.mdp.n_actions - 1}{names}"
        return f"is not an action, and {needed}"

    def stray_letter(self, cells: Collection[str]) -> str | None:
        """A compass letter among moves that are written in another way. It may mark a start or a wall."""
        moves = set(self.letters.values())
        others = (cell for cell in cells if cell.lower() not in (*self.letters, *_COMPASS.values()))
        mixed = any(moves.intersection(self.actions(cell)) for cell in others)
        return next((cell for cell in cells if mixed and cell.lower() in self.letters), None)

    def is_data(self, cell: str) -> bool:
        """Whether `cell` can stand in the body of a table, as against its title or header."""
        known = _plain(cell) in self._fillers or as_number(cell) is not None or self.actions(cell)
        return bool(known or _CELL.fullmatch(cell) or self.is_map_row(cell))

    def is_map_row(self, cell: str) -> bool:
        """Whether `cell` is a whole row of the map, with nothing between its characters."""
        fits = self.grid is not None and 1 < len(cell) == self.grid[1]
        return fits and all(self.is_data(sign) and sign.lower() not in self.letters for sign in set(cell))

    def states(self, labels: list[str], *, by_name: bool) -> list[int | None]:
        """The states that `labels` name, or else number from 0 or from 1. A number may be out of range."""
        names, n_states = self.mdp.states, self.mdp.n_states
        if by_name and self.grid is None and not isinstance(names, Numbers):
            readings: list[list[int | None]] = []
            for spelling in (names.words, str):
                known = {_as_tuple(spelling(name)): state for state, name in enumerate(names)}
                found = [known.get(_as_tuple(label)) for label in labels]
                readings.append(found if len(known) == n_states else [None] * len(labels))
                if None not in readings[-1]:
                    return found
            nearest = min(readings, key=lambda found: found.count(None))
            if any(state is not None for state in nearest) and None in map(_whole, labels):
                return nearest
        are_numbers = all(map(str.isdecimal, labels)) and max(map(len, labels), default=0) < 10
        states: list[int | None] = list(map(int, labels) if are_numbers else map(self._state, labels))
        from_one = len(states) == n_states and n_states in states and 0 not in states
        return [state and state - 1 for state in states] if from_one else states

    def _state(self, label: str) -> int | None:
        if self.grid is not None and (cell := _CELL.fullmatch(label)):
            row, column = map(int, cell.groups())
            return row * self.grid[1] + column if row < self.grid[0] and column < self.grid[1] else None
        return _whole(label)

    def action_order(self, header: Sequence[str]) -> list[int]:
        """The position of each action's column, if `header` names them all, as `up`, `q_up` or `p(up)`."""
        for labels in (header, [_PREFIXED.sub(r"\1\2", name) for name in header]):
            named = {action: at for at, action in enumerate(self._labelled(labels))}
            if len(named.keys() - {None}) == self.mdp.n_actions:
                return [named[action] for action in range(self.mdp.n_actions)]
        return []

    def lists_another_order(self, title: str) -> bool:
        """Whether `title` names every action, but not in the problem's order."""
        named = dict.fromkeys(self._labelled(re.findall(r"[^\W\d_]+", title)))
        order = [action for action in named if action is not None]
        return len(order) == self.mdp.n_actions and order != sorted(order)

    def _labelled(self, labels: Sequence[str]) -> list[int | None]:
        """The action that each label names. Compass letters do only all together: `n` alone is a count."""
        letters = self.letters if self.letters.keys() <= set(map(str.lower, labels)) else {}
        return [letters.get(label.lower(), self.named(label)) for label in labels]


def numbered_order(labels: Sequence[str]) -> list[int]:
    """The positions in rising order of labels that count from 0 or from 1, such as `0, 1` or `a2, a1`."""
    positions = {_whole(re.sub(r"^[^\W\d]+[ (]?|\)$", "", label)): at for at, label in enumerate(labels)}
    for first in (0, 1):
        if labels and positions.keys() == set(range(first, first + len(labels))):
            return [positions[number] for number in range(first, first + len(labels))]
    return []


def _whole(text: str) -> int | None:
    """The whole number from 0 up in `text`."""
    if text.isdecimal() and len(text) < 10:  # as nearly all are, in a file of a million rows
        return int(text)
    number = as_number(text, ".")
    return int(number) if number is not None and number >= 0 and number.is_integer() else None


def _as_tuple(name: str) -> str:
    """One spelling for a tuple as Python prints it and for the list that JSON makes of it."""
    return name.replace(", ", ",").replace("[", "(").replace("]", ")").replace(",)", ")")


def _plain(word: str) -> str:
    return re.sub(r"(?<=[a-z])[-_ ](?=[a-z])", "", word.casefold())
