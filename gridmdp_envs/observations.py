"""The ways to show a state. Those that need a map show the cell that the state lies on."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Ints
from gridmdp_envs.rendering.board import Board, Look

MAX_OBSERVATION_BYTES = 4 * 2**20

_LEAST_IMAGE_SIDE = 36  # what the usual three-layer convolutional network needs
_USUAL_IMAGE_SIDE = 128  # cells grow only while the longer side stays within this
_AGENT = (0, 90, 255)
_COLOURS = {
    Look.FLOOR: (235, 235, 235),
    Look.WALL: (0, 0, 0),
    Look.START: (200, 220, 235),
    Look.GOAL: (0, 200, 80),
    Look.PIT: (230, 30, 30),
    Look.HOLE: (90, 40, 40),
    Look.OBSTACLE: (255, 160, 0),
    Look.CLIFF: (160, 90, 30),
    Look.PORTAL: (200, 60, 220),
}


class View(ABC):
    """Turns `(n,)` states into a new batch of n observations."""

    kind: ClassVar[str]
    nbytes: int = 8

    @abstractmethod
    def space(self) -> spaces.Space[Any]:
        """A new space of single observations."""

    @abstractmethod
    def __call__(self, states: Ints) -> Any: ...

    def each(self, states: Ints) -> Sequence[Any]:
        """The same observations one by one, as a single environment shows them."""
        batch = self(states)
        return batch.tolist() if batch.ndim == 1 else batch  # type: ignore[no-any-return]

    def _take_up(self, nbytes: int) -> None:
        if nbytes > MAX_OBSERVATION_BYTES:
            raise ValueError(
                f"observation={self.kind!r} would take {nbytes / 2**20:,.1f} MiB a step here, over the limit"
                " of 4 MiB: use 'state' or 'coordinates', or a smaller problem"
            )
        self.nbytes = nbytes


class _State(View):
    kind = "state"

    def __init__(self, n_states: int) -> None:
        self._n_states = n_states

    def space(self) -> spaces.Space[Any]:
        return spaces.Discrete(self._n_states)

    def __call__(self, states: Ints) -> NDArray[np.int64]:
        return states.astype(np.int64)


class _OneHot(View):
    kind = "one_hot"

    def __init__(self, n_states: int) -> None:
        self._take_up(4 * n_states)
        self._n_states = n_states

    def space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (self._n_states,), np.float32)

    def __call__(self, states: Ints) -> NDArray[np.float32]:
        batch = np.zeros((len(states), self._n_states), np.float32)
        batch[np.arange(len(states)), states] = 1
        return batch


class _Coordinates(View):
    kind = "coordinates"

    def __init__(self, board: Board) -> None:
        self._take_up(16)
        self._board, self._shape = board, board.looks.shape

    def space(self) -> spaces.Space[Any]:
        # Gymnasium warns of a bound that equals its opposite, as a single row's would.
        return spaces.Box(0, np.maximum(np.subtract(self._shape, 1), 1), dtype=np.int64)

    def __call__(self, states: Ints) -> NDArray[np.int64]:
        batch = np.empty((len(states), 2), np.int64)
        np.divmod(self._board.cell_of(states), self._shape[1], out=(batch[:, 0], batch[:, 1]))
        return batch


class _Image(View):
    kind = "image"

    def __init__(self, board: Board) -> None:
        self._board, shape = board, board.looks.shape
        scale = min(math.ceil(_LEAST_IMAGE_SIDE / min(shape)), max(1, _USUAL_IMAGE_SIDE // max(shape)))
        height, width = (max(side * scale, _LEAST_IMAGE_SIDE) for side in shape)
        self._take_up(3 * height * width)
        self._within_cell = np.arange(scale)
        cells = _cell_colours(board).repeat(scale, axis=0).repeat(scale, axis=1)
        self._background = np.full((height, width, 3), _COLOURS[Look.WALL], np.uint8)
        self._background[: cells.shape[0], : cells.shape[1]] = cells

    def space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 255, self._background.shape, np.uint8)

    def __call__(self, states: Ints) -> NDArray[np.uint8]:
        batch = np.repeat(self._background[None], len(states), axis=0)
        scale = len(self._within_cell)
        places = np.divmod(self._board.cell_of(states), self._board.width)
        down, across = (scale * part[:, None] + self._within_cell for part in places)
        batch[np.arange(len(states))[:, None, None], down[:, :, None], across[:, None, :]] = _AGENT
        return batch


def view_of(kind: str, n_states: int, board: Board | None) -> View:
    """The view of one kind, for a problem with or without a map."""
    if kind in ("state", "one_hot"):
        return _State(n_states) if kind == "state" else _OneHot(n_states)
    if kind not in ("coordinates", "image"):
        raise ValueError(f"observation must be 'state', 'coordinates', 'one_hot' or 'image', not {kind!r}")
    if board is None:
        raise ValueError(
            f"observation={kind!r} needs a map, which this model lacks: use 'state' or 'one_hot'"
        )
    return _Coordinates(board) if kind == "coordinates" else _Image(board)


def _cell_colours(board: Board) -> NDArray[np.uint8]:
    colours = np.array([_COLOURS.get(look, (0, 0, 0)) for look in Look], np.uint8)[board.looks]
    # The user's own tiles take a colour from their character, in a range that the agent's lies outside.
    custom = board.looks == Look.CUSTOM
    colours[custom] = 60 + board.symbols[custom].view(np.uint32)[:, None] * (47, 101, 71) % (151, 149, 139)
    if board.heights is not None and (span := np.ptp(board.heights)) > 0:
        floor = board.looks == Look.FLOOR
        colours[floor] = colours[floor] * (
            1 - 0.7 * (board.heights[floor, None] - board.heights.min()) / span
        )
    return colours
