"""Keys, doors and tiles that pay once: a map unfolds into one copy for each inventory."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gridmdp_envs.grid.checks import MAX_CELLS
from gridmdp_envs.grid.grid import Grid
from gridmdp_envs.grid.tiles import Tile
from gridmdp_envs.model.arrays import Ints
from gridmdp_envs.model.places import Places

_SPARE_CHARACTERS = 0xF0000  # from here on none is printable, so none is in a user's legend
_OPENED, _HELD, _SPENT = 1, 2, 4


class Unfolded(NamedTuple):
    """A map in all its scenes.

    Attributes:
        grid: Its symbols are `(K, H, W)`. In its legend every door is shut, and every item is still there.
        places: The names of the states, or `None` on a plain map, where `grid` is the map itself.
        origins: For each character that only `grid` has, the map's own.
        picked: `(S,)`, each state once the items on its cell are taken; `None` without items.
    """

    grid: Grid
    places: Places | None
    origins: dict[str, str]
    picked: Ints | None


def unfolded(grid: Grid) -> Unfolded:
    """`grid` with each inventory. A map with too many items is refused first."""
    tiles = {symbol: tile for symbol, tile in grid.legend.items() if tile.key or tile.door or tile.once}
    tiles = {symbol: tile for symbol, tile in tiles.items() if (grid.symbols == symbol).any()}
    keys = sorted({tile.key for tile in tiles.values() if tile.key})
    coins = np.flatnonzero(grid.per_cell(lambda tile: tile.once and not tile.ends)).tolist() if tiles else []
    if not (keys or coins):
        return Unfolded(grid, None if grid.seeds is None else Places(grid.shape, (), grid.seeds), {}, None)
    if (count := len(keys) + len(coins)) > (most := (MAX_CELLS // grid.symbols.size).bit_length() - 1):
        raise ValueError(
            f"the map has too many items: {count:,} keys and tiles that pay once. Each doubles the number of"
            f" states, so {grid.symbols.size:,} cells can have {most} within the limit of 10 million states"
        )
    places = Places(grid.shape, (*keys, *(divmod(cell, grid.shape[1]) for cell in coins)), grid.seeds)

    n_cells, inventory = len(places.cells), np.arange(places.n_inventories, dtype=np.int32)
    key_bit: dict[str | None, int] = {key: 1 << bit for bit, key in enumerate(keys)}
    coin_bit = np.zeros(n_cells, np.int32)
    coin_bit[coins] = 1 << np.arange(len(keys), count)
    maps = grid.symbols.reshape(-1, n_cells)
    codes = np.repeat(maps.view(np.uint32)[:, None], len(inventory), axis=1)
    picked = np.arange(codes.size, dtype=np.int32).reshape(codes.shape)
    legend, origins = dict(grid.legend), dict[str, str]()
    for symbol, tile in tiles.items():
        first = _SPARE_CHARACTERS + len(origins)
        for change in range(2 * _SPENT):
            legend[chr(first + change)], origins[chr(first + change)] = _changed(tile, change), symbol
        which, cell = np.nonzero(maps == symbol)
        door, key, coin = key_bit.get(tile.door, 0), key_bit.get(tile.key, 0), coin_bit[cell, None]
        changes = zip((_OPENED, _HELD, _SPENT), (door, key, coin), strict=True)
        codes[which, :, cell] = first + sum(change * (inventory & bit > 0) for change, bit in changes)
        picked[which, :, cell] += ((key | coin) & ~inventory) * n_cells
    symbols = codes.view("U1").reshape(-1, *grid.shape)
    return Unfolded(replace(grid, symbols=symbols, legend=legend), places, origins, picked.ravel())


@lru_cache(maxsize=1024)
def _changed(tile: Tile, change: int) -> Tile:
    """What is left of `tile` once it has been opened, picked up or paid."""
    if change & _SPENT and tile.once and not tile.ends:
        tile = replace(tile, once=False, reward=None, goal=False, pit=False)
    door, key = None if change & _OPENED else tile.door, None if change & _HELD else tile.key
    return replace(tile, door=door, key=key)
