"""What a renderer needs to know of a map, as plain arrays."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Bools, Floats, Ints, frozen


class Look(IntEnum):
    """How a cell is drawn."""

    FLOOR = 0
    WALL = 1
    START = 2
    GOAL = 3
    PIT = 4
    HOLE = 5
    OBSTACLE = 6
    CLIFF = 7
    PORTAL = 8
    CUSTOM = 9  # any other tile: drawn with its own character


@dataclass(frozen=True, eq=False)
class Board:
    """A map, ready to draw.

    Attributes:
        looks: `(H, W)`, a `Look` for each cell.
        symbols: `(H, W)`, each cell's map character.
        moves: `(A, 2)`, each action's step in rows and columns.
        heights: `(H, W)` terrain, or `None`.
        wind: `(H, W, 2)`, the push in rows and columns on leaving each cell, or `None`.
        live: `(S,)`, the model's live states. Without it, every goal is taken to end the episode.
        cell: `(S,)`, each state's cell as `row * W + column`, or -1 for a state that is off the map.
            `None` where the states are the cells in order.
        shown: `(S,)`, the states that layers are about, such as those of one inventory. By default, all.
    """

    looks: NDArray[np.uint8]
    symbols: NDArray[np.str_]
    moves: Ints
    heights: Floats | None = None
    wind: Ints | None = None
    live: Bools | None = None
    cell: Ints | None = None
    shown: Bools | None = None

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.looks.shape[1])

    @property
    def n_states(self) -> int:
        """S, which is the number of cells only on a plain map."""
        return self.looks.size if self.cell is None else len(self.cell)

    def cell_of(self, states: Any) -> Any:
        """The cell of a state, or of each in an array."""
        return states if self.cell is None else self.cell[states]

    def cells(self, *looks: Look) -> Bools:
        """`(H * W,)`, true for the cells that have one of `looks`."""
        wanted = np.zeros(len(Look), bool)
        wanted[list(looks)] = True
        return wanted[self.looks.ravel()]

    def acting(self) -> Bools:
        """`(H * W,)`, true where an agent can stand and choose: only there do values and arrows show."""
        ends = (Look.GOAL, Look.PIT, Look.HOLE) if self.live is None else ()
        return (self.representative >= 0) & ~self.cells(Look.WALL, Look.CLIFF, *ends)

    @cached_property
    def representative(self) -> Ints:
        """`(H * W,)`, the state whose value and policy a cell shows: its first live one, or else -1."""
        states = self._states_shown(self.live)
        first = np.full(self.looks.size, self.n_states)
        np.minimum.at(first, self.cell_of(states), states)
        return frozen(np.where(first < self.n_states, first, -1))

    @property
    def hides_states(self) -> bool:
        """Whether some live state is not the one that its cell shows."""
        if self.cell is None:
            return False
        return len(self._states_shown(self.live)) > int((self.representative >= 0).sum())

    def totals(self, amounts: Floats) -> Floats:
        """`(H * W,)`, the sum of `(S,)` amounts over the states of each cell."""
        states = self._states_shown(None)
        return np.asarray(np.bincount(self.cell_of(states), amounts[states], self.looks.size), float)

    def _states_shown(self, among: Bools | None) -> Ints:
        kept = np.ones(self.n_states, bool) if self.cell is None else self.cell >= 0
        for mask in (self.shown, among):
            if mask is not None:
                kept &= mask
        return np.flatnonzero(kept)
