"""The ways to show a state. Those that need a map show the state's cell and scene."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.model.numbers import whole_number
from gridmdp_envs.rendering.board import Board, Look, Scenes

MAX_OBSERVATION_BYTES = 4 * 2**20

_KINDS = ("state", "coordinates", "one_hot", "image", "egocentric")
_LEAST_IMAGE_SIDE = 36  # what the usual three-layer convolutional network needs
_USUAL_IMAGE_SIDE = 128  # cells grow only while the longer side stays within this
_USUAL_WINDOW = 5
_AGENT = (0, 90, 255)
_TAKEN = (255, 255, 255)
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
    Look.DOORWAY: (250, 235, 200),
    Look.COIN: (255, 225, 0),
}


class View(ABC):
    """Turns `(n,)` states into a new batch of n observations.

    Attributes:
        tells_apart: Whether it is known that no two states look the same.
    """

    kind: ClassVar[str]
    nbytes: int = 8
    tells_apart: bool = True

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


class _OnMap(View):
    def __init__(self, board: Board) -> None:
        self._board, self._shape = board, board.looks.shape
        self._items = () if board.places is None else board.places.items
        self.tells_apart = board.places is None or board.places.seeds is None
        self._scenes = board.scenes or Scenes(None, board.looks[None], board.symbols[None])

    def _taken(self, states: Ints) -> Ints:
        """`(n, items)`, 1 for each item that has been taken."""
        assert self._board.scene is not None
        return self._board.scene[states, None] >> np.arange(len(self._items)) & 1


class _Coordinates(_OnMap):
    kind = "coordinates"

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self._take_up(8 * (2 + len(self._items)))

    def space(self) -> spaces.Space[Any]:
        # Gymnasium warns of a bound that equals its opposite, as a single row's would.
        highest = [*(max(side - 1, 1) for side in self._shape), *[1] * len(self._items)]
        return spaces.Box(0, np.array(highest), dtype=np.int64)

    def __call__(self, states: Ints) -> NDArray[np.int64]:
        batch = np.empty((len(states), 2 + len(self._items)), np.int64)
        np.divmod(self._board.cell_of(states), self._shape[1], out=(batch[:, 0], batch[:, 1]))
        if self._items:
            batch[:, 2:] = self._taken(states)
        return batch


class _Image(_OnMap):
    kind = "image"

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        rows, columns = self._shape
        shape = rows + math.ceil(len(self._items) / columns), columns  # the inventory lies under the map
        scale = min(math.ceil(_LEAST_IMAGE_SIDE / min(shape)), max(1, _USUAL_IMAGE_SIDE // max(shape)))
        height, width = (max(side * scale, _LEAST_IMAGE_SIDE) for side in shape)
        self._take_up(3 * height * width)
        self._size, self._within_cell = (height, width, 3), np.arange(scale)
        self._cells = np.full((len(self._scenes.looks), *shape, 3), _COLOURS[Look.WALL], np.uint8)
        self._cells[:, :rows] = _cell_colours(self._scenes, board.heights)
        for bit in range(len(self._items)):
            has_it = np.arange(len(self._cells)) >> bit & 1 > 0
            self._cells[has_it, rows + bit // columns, bit % columns] = _TAKEN
        self._background = self._enlarged(self._cells[:1])

    def space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 255, self._size, np.uint8)

    def __call__(self, states: Ints) -> NDArray[np.uint8]:
        if self._board.scene is None:
            batch = np.repeat(self._background, len(states), axis=0)
        else:
            batch = self._enlarged(self._cells[self._board.scene[states]])
        scale = len(self._within_cell)
        places = np.divmod(self._board.cell_of(states), self._board.width)
        down, across = (scale * part[:, None] + self._within_cell for part in places)
        batch[np.arange(len(states))[:, None, None], down[:, :, None], across[:, None, :]] = _AGENT
        return batch

    def _enlarged(self, cells: NDArray[np.uint8]) -> NDArray[np.uint8]:
        cells = cells.repeat(len(self._within_cell), axis=2).repeat(len(self._within_cell), axis=1)
        batch = np.zeros((len(cells), *self._size), np.uint8)  # black, as walls are
        batch[:, : cells.shape[1], : cells.shape[2]] = cells
        return batch


class _Egocentric(_OnMap):
    """A window around the agent, with a plane for each kind of tile, each key, and terrain or amounts."""

    kind = "egocentric"

    def __init__(self, board: Board, side: int) -> None:
        super().__init__(board)
        if whole_number("view", side, 1) % 2 == 0:
            raise ValueError(f"view is the side of a window centred on the agent, so it is odd, not {side}")
        self.tells_apart, side, kinds, keys = False, int(side), board.kinds, board.key_names
        self._size = side, side, len(kinds) + len(keys) + (board.heights is not None or bool(board.numbers))
        self._take_up(4 * math.prod(self._size))
        self._offsets = np.arange(side) - side // 2 + 1
        symbols = [*kinds, *board.numbers]
        self._planes = np.eye(len(symbols) + 1, self._size[2], dtype=np.float32)
        self._planes[len(kinds) :] = 0  # the last is floor
        # A plane for each number would mean something else on every map.
        for planes, paid in zip(self._planes[len(kinds) :], board.numbers.values(), strict=False):
            planes[kinds.index("G" if paid > 0 else "P" if paid < 0 else "H")] = 1
            planes[-1] = abs(paid) / (1 + abs(paid))
        numbers = np.full(self._scenes.symbols.shape, len(symbols), np.min_scalar_type(len(symbols)))
        for number, kind in enumerate(symbols):
            numbers[self._scenes.symbols == kind] = number
        self._numbers = np.pad(numbers, ((0, 0), (1, 1), (1, 1)))  # beyond the edge is wall
        self._heights = None if board.heights is None else np.pad(_shares(board.heights), 1)
        self._key_planes = [len(kinds) + keys.index(item) for item in self._items if isinstance(item, str)]

    def space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 1, self._size, np.float32)

    def __call__(self, states: Ints) -> NDArray[np.float32]:
        row, column = np.divmod(self._board.cell_of(states)[:, None, None], self._shape[1])
        rows = (row + self._offsets[:, None]).clip(0, self._shape[0] + 1)
        columns = (column + self._offsets).clip(0, self._shape[1] + 1)
        scene = 0 if self._board.scene is None else self._board.scene[states, None, None]
        batch: NDArray[np.float32] = self._planes.take(self._numbers[scene, rows, columns], axis=0)
        if self._key_planes:
            batch[..., self._key_planes] = self._taken(states)[:, None, None, : len(self._key_planes)]
        if self._heights is not None:
            batch[..., -1] = self._heights[rows, columns]
        return batch


def view_of(kind: str, n_states: int, board: Board | None, window: int | None = None) -> View:
    """The view of one kind, for a problem with or without a map. `window` is the keyword `view`."""
    if kind not in _KINDS:
        raise ValueError(f"observation must be one of {', '.join(map(repr, _KINDS))}, not {kind!r}")
    if window is not None and kind != "egocentric":
        raise ValueError(f"view= goes with observation='egocentric', not with {kind!r}")
    if kind in ("state", "one_hot"):
        return _State(n_states) if kind == "state" else _OneHot(n_states)
    if board is None:
        raise ValueError(f"observation={kind!r} needs a map, and there is none: use 'state' or 'one_hot'")
    if kind == "egocentric":
        return _Egocentric(board, _USUAL_WINDOW if window is None else window)
    return _Coordinates(board) if kind == "coordinates" else _Image(board)


def _cell_colours(scenes: Scenes, heights: Floats | None) -> NDArray[np.uint8]:
    colours = np.array([_COLOURS.get(look, (0, 0, 0)) for look in Look], np.uint8)[scenes.looks]
    # The user's own tiles take a colour from their character, in a range that the agent's lies outside.
    custom = np.isin(scenes.looks, (Look.CUSTOM, Look.KEY, Look.DOOR))
    colours[custom] = 60 + scenes.symbols[custom].view(np.uint32)[:, None] * (47, 101, 71) % (151, 149, 139)
    if heights is not None:
        floor = scenes.looks == Look.FLOOR
        shade = 1 - 0.7 * np.broadcast_to(_shares(heights), floor.shape)
        colours[floor] = colours[floor] * shade[floor, None]
    return colours


def _shares(heights: Floats) -> Floats:
    """Heights from 0 at the lowest cell to 1 at the highest."""
    return np.asarray((heights - heights.min()) / (np.ptp(heights) or 1.0))
