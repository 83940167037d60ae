"""How a map is shown."""

from dataclasses import replace

import numpy as np

from gridmdp_envs.grid.grid import Grid
from gridmdp_envs.grid.rules import Rules
from gridmdp_envs.grid.tiles import STANDARD_TILES, Tile, plain_symbol
from gridmdp_envs.model.arrays import frozen
from gridmdp_envs.rendering.board import Board, Look

_PLAIN_LOOKS = {".": Look.FLOOR, "H": Look.HOLE, "X": Look.OBSTACLE}


def board_of(grid: Grid, rules: Rules) -> Board:
    """`grid`, ready to draw."""
    looks = {symbol: _look(symbol, tile) for symbol, tile in grid.legend.items()}
    looks[plain_symbol(grid.legend, ".")] = Look.FLOOR
    return Board(
        looks=frozen(grid.per_symbol(looks, np.uint8)),
        symbols=frozen(grid.symbols),
        moves=frozen(np.array(list(rules.actions.values()))),
        heights=grid.heights,
        wind=grid.wind,
    )


def _look(symbol: str, tile: Tile) -> Look:
    pays = (tile.reward or 0) > 0
    by_role = (
        (tile.blocks, Look.WALL),
        (tile.goal, Look.GOAL),
        (tile.pit or (symbol == "P" and tile.ends and not pays), Look.PIT),
        (tile.sends_to == "start", Look.CLIFF),
        (tile.sends_to is not None, Look.PORTAL),
        (tile.start, Look.START),
        (symbol == " " and tile == Tile(), Look.FLOOR),
    )
    for has_role, look in by_role:
        if has_role:
            return look
    # A standard tile keeps its look if no more than its reward has changed, and it is no prize.
    if symbol in _PLAIN_LOOKS and not pays and replace(STANDARD_TILES[symbol], reward=tile.reward) == tile:
        return _PLAIN_LOOKS[symbol]
    return Look.CUSTOM
