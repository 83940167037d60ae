"""Maps whose cells hold numbers: the reward of an exit, or in a map of nothing else, walls and floor."""

import math
import re
import reprlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.grid.cells import EMPTY, NUMBER, Lines, floor_count
from gridmdp_envs.grid.checks import check_cell_count
from gridmdp_envs.grid.grid import Grid, symbols_of
from gridmdp_envs.grid.rectangle import advice_on, rectangle, refuse_ragged
from gridmdp_envs.grid.tiles import Legend, Tile, plain_symbol, spare_letters, spellings
from gridmdp_envs.sheets import as_number, fault

MAX_NUMBERS = 1000
_NO_NUMBER = re.compile("[ -/:-~]*")  # ASCII but the digits
_WALLS_OR_EXITS = (
    "this number could be the reward of an exit, or stand for floor or a wall. Write an exit as text with"
    " its sign, as '+1', or say what it means, as in tiles={'0': Tile(), '1': Tile(blocks=True)}"
    " (--tile 0: --tile 1:blocks=true)"
)
_WALLS_OR_REWARDS = (
    "numbers of both signs could be walls or rewards. For walls, pass array != 0; for exits, write floor as"
    " '.' rather than 0; what entering each cell pays goes in cell_rewards="
)
_NO_FLOOR = (
    "a number is an exit, which ends the episode, and this map has no floor that leads here. Write floor as"
    " '.', and give what it pays as step_reward= (--step-reward) or cell_rewards= (--cell-rewards)"
)


def walls_of(array: NDArray[Any], legend: Legend) -> Grid:
    """The map with a wall wherever `array` is not 0."""
    if array.ndim != 2 or not array.size:
        raise ValueError(f"a layout of numbers must have rows and columns, not the shape {array.shape}")
    check_cell_count(*array.shape)
    if array.dtype.kind == "f" and (odd := np.argwhere((array != 0) & (array != 1))).size:
        row, column = odd[0].tolist()
        advice = "Pass integers, or booleans such as array > 0.5; rewards go in cell_rewards="
        raise fault(row + 1, column, f"{array[row, column]} is neither 0 (floor) nor 1 (a wall). {advice}")
    digits = [int(digit) for digit in legend.keys() & set("0123456789")]
    if array.dtype.kind == "i" and array.min() < 0 and not np.isin(array[array > 0], digits).all():
        row, column = np.argwhere(array < 0)[0].tolist()
        raise fault(row + 1, column, _WALLS_OR_REWARDS)
    floor, wall = (plain_symbol(legend, usual) for usual in ".#")
    symbols = np.ascontiguousarray(np.where(array, wall, floor))
    for digit in digits:
        symbols[array == digit] = str(digit)
    return Grid(symbols, legend)


class CellReader:
    """Turns cells into characters. Each number that has no tile gets a character of its own."""

    def __init__(self, legend: Legend) -> None:
        self._legend = legend
        self._numbers: dict[str, float] = {}  # by their characters

    @cached_property
    def _symbols(self) -> dict[str, str]:
        return {typed: typed for typed in spellings(self._legend)} | {"": EMPTY, EMPTY: EMPTY}

    def joined(self, line: int, cells: Sequence[str]) -> str:
        """The row of `cells`, each of which is one character, a number or empty."""
        row = "".join(cells if all(cells) else [cell or EMPTY for cell in cells])
        if len(row) == len(cells) and _NO_NUMBER.fullmatch(row):
            return row
        if not self._symbols.keys() >= set(cells):
            for index, cell in enumerate(cells):
                if cell not in self._symbols:
                    self._symbols[cell] = self._new_symbol(line, index, cell)
        return "".join(map(self._symbols.__getitem__, cells))

    def grid(self, rows: Lines, has_margins: bool = True) -> Grid:
        """The map of rows that were joined here, or that needed no joining.

        Without `has_margins`, a map with exits and blank floor keeps its blank edges.
        """
        if not self._numbers:
            return rectangle(rows, self._legend)
        self._refuse_headings(rows)
        signs = set().union(*rows.values()) - {EMPTY}
        if signs <= self._numbers.keys() and set(self._numbers.values()) in ({0}, {0, 1}):
            return self._walls(rows)
        self._refuse_doubtful(rows, signs)
        if not has_margins and EMPTY not in self._legend and not floor_count(rows, self._legend):
            rows = {line: text.replace(EMPTY, plain_symbol(self._legend, ".")) for line, text in rows.items()}
        exits = {
            symbol: Tile(reward=reward, goal=reward > 0, pit=reward < 0, ends=True, on_leaving=True)
            for symbol, reward in self._numbers.items()
        }
        grid = replace(rectangle(rows, {**self._legend, **exits}), numbers=self._numbers)
        _refuse_exits_for_floor(grid, rows)
        return grid

    def _new_symbol(self, line: int, index: int, cell: str) -> str:
        value = as_number(cell, ".") if NUMBER.fullmatch(cell) else None
        if value is None and len(cell) == 1:
            raise fault(line, index, f"unknown character {cell!r}. {advice_on(self._legend)}")
        if value is None or not math.isfinite(value):
            shown = reprlib.repr(cell)
            advice = "Delete any title, heading or note; in text, use one kind of separator throughout"
            raise fault(line, index, f"a cell is one character or a number, not {shown}. {advice}")
        symbol = next((symbol for symbol, other in self._numbers.items() if other == value), None)
        if symbol is None:
            if len(self._numbers) == MAX_NUMBERS:
                raise fault(line, index, "a map holds up to 1,000 different numbers; see cell_rewards=")
            symbol = next(spare_letters({*self._symbols.values()}))
            self._numbers[symbol] = value
        return symbol

    def _walls(self, rows: Lines) -> Grid:
        rows = {line: text.rstrip(EMPTY) for line, text in rows.items() if text.strip(EMPTY)}
        left = min(len(text) - len(text.lstrip(EMPTY)) for text in rows.values())
        refuse_ragged(rows, max(map(len, rows.values())))
        for line, text in rows.items():
            if EMPTY in text[left:]:
                raise fault(line, text.index(EMPTY, left), "this cell is blank, in a map of 0 and 1")
        ones = [symbol for symbol, value in self._numbers.items() if value]
        return walls_of(np.isin(symbols_of([text[left:] for text in rows.values()]), ones), self._legend)

    def _refuse_headings(self, rows: Lines) -> None:
        """An outer row or column that counts from or down to 0 or 1 labels the map, and is no part of it."""
        filled = {line: text for line, text in rows.items() if text.strip(EMPTY)}
        top, bottom = min(filled), max(filled)
        left = min(len(text) - len(text.lstrip(EMPTY)) for text in filled.values())
        right = max(len(text.rstrip(EMPTY)) for text in filled.values()) - 1
        edges = [(line, left, filled[line]) for line in (top, bottom)]
        edges += [(top, at, "".join(text[at : at + 1] for text in filled.values())) for at in (left, right)]
        unsigned = {s: self._numbers.get(s) for typed, s in self._symbols.items() if typed.isdigit()}
        for line, index, edge in edges:
            values = [unsigned.get(symbol) for symbol in edge.strip(EMPTY)]
            counts = [*range(len(values))], [*range(1, len(values) + 1)]
            if len(values) > 2 and (values in counts or values[::-1] in counts):
                raise fault(line, index, "delete the numbers of the rows or columns; write an exit as '+1'")

    def _refuse_doubtful(self, rows: Lines, signs: set[str]) -> None:
        """Many mazes are written with 0 for floor or 1 for a wall."""
        text, known = "".join(rows.values()), spellings(self._legend)
        tiles = [self._legend[known[sign]] for sign in signs if sign in known]
        zero, one = (self._symbols.get(digit, self._symbols.get(f"{digit}.0")) for digit in "01")
        may_be_wall = set(self._numbers.values()) <= {0, 1} and not any(tile.blocks for tile in tiles)
        doubtful = None
        if zero in self._numbers and text.count(zero) > text.count(EMPTY) + floor_count(rows, self._legend):
            doubtful = zero
        elif one in self._numbers and may_be_wall and (text.count(one) > 2 or any(t.goal for t in tiles)):
            doubtful = one
        for line, row in rows.items():
            if doubtful and doubtful in row:
                raise fault(line, row.index(doubtful), _WALLS_OR_EXITS)


def _refuse_exits_for_floor(grid: Grid, rows: Lines) -> None:
    """In a table of rewards, numbers take the place of floor, and as exits they would shut each other in."""
    if grid.per_cell(lambda tile: tile == Tile()).any():
        return
    from scipy.ndimage import binary_dilation  # slow to import, and few maps need it

    near = binary_dilation(grid.per_cell(lambda tile: not (tile.blocks or tile.ends)), np.ones((3, 3)))
    if (shut_in := np.argwhere(np.isin(grid.symbols, list(grid.numbers)) & ~near)).size:
        blank = "" if EMPTY in grid.legend else EMPTY
        line, text = [(line, text) for line, text in rows.items() if text.strip(blank)][shut_in[0, 0]]
        raise fault(line, len(text) - len(text.lstrip(blank)) + int(shut_in[0, 1]), _NO_FLOOR)
