"""What a renderer needs to know of a map, as plain arrays."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Bools, Floats, Ints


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
        cell: `(S,)`, each state's cell as `row * W + column`; `None` where the states are the cells in order.
    """

    looks: NDArray[np.uint8]
    symbols: NDArray[np.str_]
    moves: Ints
    heights: Floats | None = None
    wind: Ints | None = None
    live: Bools | None = None
    cell: Ints | None = None

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.looks.shape[1])

    def cells(self, *looks: Look) -> Bools:
        """`(S,)`, true for the cells that have one of `looks`."""
        wanted = np.zeros(len(Look), bool)
        wanted[list(looks)] = True
        return wanted[self.looks.ravel()]

    def acting(self) -> Bools:
        """`(S,)`, true where an agent can stand and choose: only there do values and arrows show."""
        if self.live is None:
            return ~self.cells(Look.WALL, Look.CLIFF, Look.GOAL, Look.PIT, Look.HOLE)
        return self.live & ~self.cells(Look.WALL, Look.CLIFF)
