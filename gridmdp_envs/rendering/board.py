"""What a renderer needs to know of a map, as plain arrays."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Bools, Floats, Ints, frozen
from gridmdp_envs.model.mdp import MDP
from gridmdp_envs.model.places import Carrying, Places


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
    KEY = 10
    DOOR = 11
    DOORWAY = 12  # a door whose key is carried
    COIN = 13


_LOOKS = {"#": Look.WALL, "S": Look.START, "G": Look.GOAL, "H": Look.HOLE, "C": Look.CLIFF}


class Scenes(NamedTuple):
    """The K ways in which a problem can look: each of its maps with each inventory.

    Attributes:
        places: Their names, or `None` if there is only one.
        looks, symbols, swapped: As on a `Board`, but `(K, H, W)`.
    """

    places: Places | None
    looks: NDArray[np.uint8]
    symbols: NDArray[np.str_]
    swapped: Bools | None = None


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
        shown: `(S,)`, the states that layers are about, within `showing`. By default, all.
        swapped: `(H, W)`, the cells in which the actions have `moves` in reverse order, or `None`.
        kinds: The characters besides floor that a map with these tiles may hold, the wall's first.
        numbers: For each character that stands for a number in the map, that number.
        keys: For the character of each key and door, the key's name.
        scenes: All the looks of a problem that has several, or `None`.
        scene: `(S,)`, each state's scene, or `None`.
        showing: The scenes whose states the layers are about. `looks` and `symbols` are the first one's.
        model: The model whose rewards are written on the cells, or `None`.
    """

    looks: NDArray[np.uint8]
    symbols: NDArray[np.str_]
    moves: Ints
    heights: Floats | None = None
    wind: Ints | None = None
    live: Bools | None = None
    cell: Ints | None = None
    shown: Bools | None = None
    swapped: Bools | None = None
    kinds: str = ""
    numbers: Mapping[str, float] = field(default_factory=dict)
    keys: Mapping[str, str] = field(default_factory=dict)
    scenes: Scenes | None = None
    scene: Ints | None = None
    showing: range = range(1)
    model: MDP | None = None

    @classmethod
    def of_symbols(cls, symbols: NDArray[np.str_], moves: Sequence[tuple[int, int]], kinds: str = "") -> Self:
        """The board of a map that no tiles describe. Any character but `# S G H C` is floor."""
        looks = np.select([symbols == symbol for symbol in _LOOKS], list(_LOOKS.values()), Look.FLOOR)
        return cls(frozen(looks.astype(np.uint8)), frozen(symbols), frozen(np.array(moves)), kinds=kinds)

    def with_scenes(self, scenes: Scenes) -> Self:
        """The board of states that run through the cells of one scene after another. It shows the first."""
        scene, cell = np.divmod(np.arange(scenes.looks.size, dtype=np.int32), scenes.looks[0].size)
        board = replace(self, scenes=scenes, scene=frozen(scene), cell=frozen(cell))._show(range(1))
        return board if scenes.places else replace(board, scenes=None, scene=None, cell=None)

    def renumbered(self, states: Ints) -> Self:
        """The board of a model whose state `s` is this one's `states[s]`."""
        scene = None if self.scene is None else self.scene[states]
        return replace(self, cell=self.cell_of(states), scene=scene)

    def seen_from(self, state: int | None) -> Self:
        """The board as it looks to an agent in `state`."""
        if self.scene is None or state is None:
            return self
        return self._show(range(scene := int(self.scene[state]), scene + 1))

    def chosen(self, map_seed: int | None, carrying: Carrying | None) -> Self:
        """The board of one map, by default the first, with one inventory or for `None` with all."""
        shape = self.looks.shape[0], self.looks.shape[1]
        scenes = (self.places or Places(shape)).scenes(map_seed, carrying)
        return self if self.scenes is None else self._show(scenes)

    def _show(self, showing: range) -> Self:
        assert self.scenes is not None
        _, looks, symbols, swapped = self.scenes
        first = showing[0]
        flips = None if swapped is None else swapped[first]
        return replace(self, looks=looks[first], symbols=symbols[first], swapped=flips, showing=showing)

    @property
    def places(self) -> Places | None:
        """The names of the scenes, if there are several."""
        return None if self.scenes is None else self.scenes.places

    @property
    def caption(self) -> str:
        """Which map and inventory this is; empty on a plain map."""
        return "" if self.places is None else self.places.caption(self.showing)

    @property
    def key_names(self) -> list[str]:
        """The names of the keys that its tiles know, in order."""
        return sorted(set(self.keys.values()))

    @property
    def map_seed(self) -> int | None:
        """Which map of a family this is."""
        return None if self.places is None else self.places.seed_of(self.showing[0])

    def labels(self) -> Iterator[tuple[int, str, bool]]:
        """Each cell that needs a character, with it, and whether an icon takes the middle of the cell."""
        named = self.cells(Look.CUSTOM, Look.PORTAL, Look.KEY, Look.DOOR) & ~self.exits
        for cell in np.flatnonzero(named).tolist():
            symbol = str(self.symbols.flat[cell])
            if not symbol.isspace():
                yield cell, symbol, self.looks.flat[cell] in (Look.KEY, Look.DOOR)

    def move_of(self, state: int, action: int) -> int:
        """The row of `moves` that `action` makes in `state`."""
        swapped = None if self.swapped is None else self.seen_from(state).swapped
        if swapped is None or not swapped.flat[self.cell_of(state)]:
            return action
        return len(self.moves) - 1 - action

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
        states = self.states_shown(self.live)
        first = np.full(self.looks.size, self.n_states)
        np.minimum.at(first, self.cell_of(states), states)
        return frozen(np.where(first < self.n_states, first, -1))

    @cached_property
    def exit_rewards(self) -> Mapping[int, float]:
        """By cell, what each exit pays: a tile on which any action ends the episode."""
        if self.model is None:
            return {}
        table, n_actions = self.model.outcomes, self.model.n_actions
        cells = np.flatnonzero(self.cells(Look.GOAL, Look.PIT, Look.HOLE, Look.CUSTOM) & self.acting())
        rows = self.representative[cells, None] * n_actions + np.arange(n_actions)
        first = table.offsets[rows]
        stays = self.cell_of(table.next_state[first]) == cells[:, None]
        ends = ((table.offsets[rows + 1] == first + 1) & stays & table.terminated[first]).all(axis=1)
        ends &= np.ptp(table.reward[first].clip(-1e300), axis=1) == 0
        paid = dict(zip(cells[ends].tolist(), table.reward[first[ends, 0]].tolist(), strict=True))
        # Once tabulated, an exit that pays 0 is not live: only the step onto it tells it from a terminal.
        dead = np.flatnonzero(self.cells(Look.CUSTOM) & ~self.acting())
        if dead.size and self.cell is None:
            paid |= dict.fromkeys(dead[np.isin(dead, table.next_state[~table.terminated])].tolist(), 0.0)
        return paid

    @cached_property
    def exits(self) -> Bools:
        """`(H * W,)`, true for the cells of `exit_rewards`."""
        exits = np.zeros(self.looks.size, bool)
        exits[list(self.exit_rewards)] = True
        return frozen(exits)

    @property
    def hides_states(self) -> bool:
        """Whether some live state is not the one that its cell shows."""
        if self.cell is None:
            return False
        return len(self.states_shown(self.live)) > int((self.representative >= 0).sum())

    def totals(self, amounts: Floats) -> Floats:
        """`(H * W,)`, the sum of `(S,)` amounts over the states of each cell."""
        states = self.states_shown()
        return np.asarray(np.bincount(self.cell_of(states), amounts[states], self.looks.size), float)

    def states_shown(self, among: Bools | None = None) -> Ints:
        """The states on the map that the layers are about, or those of them that are `among` some."""
        kept = np.ones(self.n_states, bool) if self.cell is None else self.cell >= 0
        if self.scene is not None:
            kept &= (self.scene >= self.showing.start) & (self.scene < self.showing.stop)
        for mask in (self.shown, among):
            if mask is not None:
                kept &= mask
        return np.flatnonzero(kept)
