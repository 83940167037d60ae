"""What a renderer needs to know of a map, as plain arrays."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Floats, Ints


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
    """

    looks: NDArray[np.uint8]
    symbols: NDArray[np.str_]
    moves: Ints
    heights: Floats | None = None
    wind: Ints | None = None
