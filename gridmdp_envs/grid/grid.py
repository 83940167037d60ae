"""`Grid`: a map's characters, what they mean, and the layers that lie over them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gridmdp_envs.grid.checks import Cell, as_cell, is_list
from gridmdp_envs.grid.tiles import STANDARD_TILES, Legend, Tile, plain_symbol, role_symbol, spellings
from gridmdp_envs.model.arrays import Bools, Floats, Ints

Symbols: TypeAlias = NDArray[np.str_]
CellOrCells: TypeAlias = Cell | Sequence[Cell]
StartCells: TypeAlias = CellOrCells | Literal["anywhere"]


@dataclass(frozen=True, eq=False)
class Grid:
    """A map.

    Attributes:
        symbols: `(H, W)`, each cell's key in `legend`; or `(K, H, W)` for a stack of maps.
        legend: The tile for each character.
        starts_anywhere: Episodes start on every cell that the agent can stand on.
        chosen_starts: The states that episodes start in, whatever their tiles.
        heights: `(H, W)` terrain.
        wind: `(H, W, 2)`, the push in rows and columns on leaving each cell.
        cell_rewards: `(H, W)`, each cell's step reward.
        water: `(H, W)`, cells that can be entered only from each other.
        customary_rules: Values for `Rules` that come with the map's format.
        numbers: For each character that stands for a number in the user's map, that number.
        seeds: For a family, the seed of each map in the stack.
    """

    symbols: Symbols
    legend: Legend = field(default_factory=lambda: STANDARD_TILES)
    starts_anywhere: bool = False
    chosen_starts: Ints | None = None
    heights: Floats | None = None
    wind: Ints | None = None
    cell_rewards: Floats | None = None
    water: Bools | None = None
    customary_rules: Mapping[str, Any] = field(default_factory=dict)
    numbers: Mapping[str, float] = field(default_factory=dict)
    seeds: tuple[int, ...] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.symbols.shape[-2], self.symbols.shape[-1]

    def per_cell(self, of_tile: Callable[[Tile], object], dtype: DTypeLike = bool) -> NDArray[Any]:
        """A new `(H, W)` array of something about each cell's tile."""
        return self.per_symbol({symbol: of_tile(tile) for symbol, tile in self.legend.items()}, dtype)

    def per_symbol(self, values: Mapping[str, object], dtype: DTypeLike) -> NDArray[Any]:
        """A new `(H, W)` array of the value for each cell's character."""
        by_code = np.zeros(max(map(ord, values)) + 1, dtype)
        by_code[[ord(symbol) for symbol in values]] = list(values.values())
        return by_code.take(self.symbols.view(np.uint32))

    @cached_property
    def starts(self) -> Bools:
        """`(H, W)`, the cells that share the start evenly."""
        starts = self.per_cell(_can_stand_on if self.starts_anywhere else lambda tile: tile.start)
        if self.chosen_starts is not None:
            starts.flat[self.chosen_starts] = True
        if not starts.any():
            raise ValueError(
                "the map has no start in any line or column: give a row and column, or 'anywhere', as start="
                f" (--start), or mark a cell with {role_symbol(self.legend, 'S')}"
            )
        return starts

    def states_at(self, name: str, place: Cell | str) -> Ints:
        """The states of a cell, of every cell with one character, or of the `"start"`. None is a wall."""
        if place == "start":
            return np.flatnonzero(self.starts)
        if isinstance(place, str):
            states = np.flatnonzero(self.symbols == spellings(self.legend).get(place, ""))
            if not states.size:
                raise ValueError(f"{name}: the map has no cell marked {place!r}")
        elif place[0] < self.shape[0] and place[1] < self.shape[1]:
            states = np.array([place[0] * self.shape[1] + place[1]])
        else:
            raise ValueError(
                f"{name}: (row, column) {place} is outside the map of {self.shape[0]} x {self.shape[1]} cells"
            )
        if (tile := self.legend[self.symbols.flat[states[0]]]).is_shut:
            raise ValueError(f"{name}: {place!r} is a {'wall' if tile.blocks else 'door'}")
        return states

    def marked(self, start: StartCells | None, goal: CellOrCells | None) -> Self:
        """This map with the given start and goal in place of its own."""
        grid = self if start is None else self._with_start(start)
        grid = grid if goal is None else grid._with_goal(goal)
        if (unfit := grid.starts & grid.per_cell(lambda tile: tile.is_terminal or tile.once)).any():
            cell = divmod(int(unfit.argmax()), self.shape[1])
            if grid.legend[grid.symbols[cell]].ends:
                raise ValueError(f"start: {cell} is a goal or another cell that ends the episode")
            raise ValueError(f"start: {cell} pays once on entering, so an episode cannot start there")
        return grid

    def to_text(self) -> str:
        """One line a row and one character a cell; with commas between the cells, if some hold numbers."""
        if self.seeds is not None:
            raise ValueError("a family has many maps: make the one to write with a single map_seed")
        symbols = self.symbols
        if " " in self.legend:  # which would be taken for indentation, or trimmed by an editor
            twin = next(symbol for symbol, tile in self.legend.items() if tile == self.legend[" "])
            symbols = np.where(symbols == " ", twin, symbols)
        floor, start = plain_symbol(self.legend, "."), plain_symbol(self.legend, "S")
        symbols = np.where(self.starts & (symbols == floor), start, symbols)
        if self.numbers:
            typed, comma = {s: f"{n:+}" for s, n in self.numbers.items()}, ",\t"["," in self.legend]
            return "".join(comma.join(typed.get(s, s) for s in row) + "\n" for row in symbols.tolist())
        return "".join(f"{row}\n" for row in symbols.view(f"U{self.shape[1]}").ravel())

    def _with_start(self, start: StartCells) -> Self:
        floor = plain_symbol(self.legend, ".")
        symbols = np.where(self.per_cell(lambda tile: tile.start), floor, self.symbols)
        if isinstance(start, str) and start == "anywhere":
            return replace(self, symbols=symbols, starts_anywhere=True)
        states = self._listed_states("start", start)
        on_floor = states[symbols.flat[states] == floor]  # any other tile goes on doing what it did
        symbols.flat[on_floor] = role_symbol(self.legend, "S")
        return replace(self, symbols=symbols, starts_anywhere=False, chosen_starts=states)

    def _with_goal(self, goal: CellOrCells) -> Self:
        states = self._listed_states("goal", goal)
        if not self.starts_anywhere and self.starts.flat[states].any():
            raise ValueError(f"goal: {goal} is also a start")
        floor = plain_symbol(self.legend, ".")
        symbols = np.where(self.per_cell(lambda tile: tile.goal), floor, self.symbols)
        symbols.flat[states] = role_symbol(self.legend, "G")
        return replace(self, symbols=symbols)

    def _listed_states(self, name: str, cells: Any) -> Ints:
        cells = cells.tolist() if isinstance(cells, np.ndarray) else cells
        if not (is_list(cells) and cells and is_list(cells[0])):
            cells = [cells]
        return np.concatenate([self.states_at(name, as_cell(name, cell)) for cell in cells])


def symbols_of(rows: Sequence[str]) -> Symbols:
    """The `(H, W)` characters of rows of equal length."""
    return np.array(rows).view("U1").reshape(len(rows), -1)


def _can_stand_on(tile: Tile) -> bool:
    is_clear = not (tile.is_shut or tile.is_terminal or tile.key or tile.once)
    return is_clear and (tile.sends_to is None or tile.on_leaving)
