"""How a map is shown."""

from dataclasses import replace

import numpy as np

from gridmdp_envs.grid.grid import Grid
from gridmdp_envs.grid.items import unfolded
from gridmdp_envs.grid.rules import Rules
from gridmdp_envs.grid.tiles import STANDARD_TILES, Tile, plain_symbol
from gridmdp_envs.model.arrays import frozen
from gridmdp_envs.rendering.board import Board, Look, Scenes

_PLAIN_LOOKS = {".": Look.FLOOR, "H": Look.HOLE, "X": Look.OBSTACLE}


def board_of(grid: Grid, rules: Rules) -> Board:
    """`grid`, ready to draw."""
    stack, places, origins, _ = unfolded(grid)
    floor, wall = (plain_symbol(grid.legend, usual) for usual in ".#")
    looks = {symbol: _look(origins.get(symbol, symbol), tile) for symbol, tile in stack.legend.items()}
    looks[floor] = Look.FLOOR
    shown = {symbol: origins.get(symbol, symbol) for symbol in stack.legend}
    for symbol, origin in origins.items():
        if stack.legend[symbol] == Tile():
            looks[symbol], shown[symbol] = Look.DOORWAY if grid.legend[origin].door else Look.FLOOR, floor
    typed = sorted(grid.legend.keys() - grid.numbers.keys())
    board = Board(
        looks=frozen(stack.per_symbol(looks, np.uint8)),
        symbols=frozen(stack.per_symbol(shown, "U1") if origins else stack.symbols),
        moves=frozen(np.array(list(rules.actions.values()))),
        heights=grid.heights,
        wind=grid.wind,
        kinds="".join(dict.fromkeys([wall, *STANDARD_TILES, *typed])).replace(floor, ""),
        numbers=grid.numbers,
        keys={symbol: name for symbol, tile in grid.legend.items() if (name := tile.door or tile.key)},
    )
    return board if places is None else board.with_scenes(Scenes(places, board.looks, board.symbols))


def _look(symbol: str, tile: Tile) -> Look:
    pays = (tile.reward or 0) > 0
    by_role = (
        (tile.blocks, Look.WALL),
        (tile.door is not None, Look.DOOR),
        (tile.key is not None, Look.KEY),
        (tile.goal, Look.GOAL),
        (tile.pit or (symbol == "P" and tile.ends and not pays), Look.PIT),
        (tile.sends_to == "start", Look.CLIFF),
        (tile.sends_to is not None, Look.PORTAL),
        (tile.once and pays, Look.COIN),
        (tile.start, Look.START),
        (symbol == " " and tile == Tile(), Look.FLOOR),
    )
    for has_role, look in by_role:
        if has_role:
            return look
    # A standard tile keeps its look if no more than its reward has changed, and it is no prize.
    usual = STANDARD_TILES[symbol] if symbol in _PLAIN_LOOKS and not pays else None
    if usual and (tile is usual or tile == replace(usual, reward=tile.reward)):
        return _PLAIN_LOOKS[symbol]
    return Look.CUSTOM
