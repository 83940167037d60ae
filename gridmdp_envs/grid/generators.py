"""Maps made to order. A seed gives the same map everywhere: only PCG64's raw stream is used."""

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.grid.checks import Size, as_shape
from gridmdp_envs.grid.grid import CellOrCells, Grid, StartCells, Symbols
from gridmdp_envs.grid.layers import as_terrain
from gridmdp_envs.grid.tiles import STANDARD_TILES, Tile
from gridmdp_envs.model.arrays import Bools, Floats, Ints, frozen
from gridmdp_envs.model.numbers import fraction, whole_number

_DRAWS_BEFORE_CARVING = 10
_KEY_NAMES = "abcdef"
_HILLS_SIDE = 30
_HILLS_START = (25, 4)
# Row, column and radius as shares of the map's sides, and the height.
_HILLS = ((0.55, 0.36, 0.12, 1.0), (0.17, 0.62, 0.10, 0.8), (0.72, 0.84, 0.11, 0.9))


def random_grid(
    size: Size = 20, map_seed: int = 0, wall_density: float = 0.2, pit_density: float = 0.04
) -> Grid:
    """Walls and pits at random, with a route between opposite corners that crosses neither.

    A map without a route is drawn again. Where routes are rare, one is cleared through the last draw.
    """
    shape = as_shape(size)
    walls, pits = fraction("wall_density", wall_density), fraction("pit_density", pit_density)
    if walls + pits > 1:
        raise ValueError(f"wall_density and pit_density add up to {walls + pits:g}, which is more than 1")
    bits = random_bits(map_seed)
    for _ in range(_DRAWS_BEFORE_CARVING):
        draw = (bits.random_raw(shape) >> np.uint64(11)) * 2.0**-53
        free = draw >= walls + pits
        free[-1, 0] = free[0, -1] = True
        if _corners_connect(free):
            break
    else:
        _clear_staircase(free, bits)
    return _corner_to_corner(np.where(free, ".", np.where(draw < walls, "#", "P")))


def maze(size: Size = 21, map_seed: int = 0) -> Grid:
    """A maze with exactly one route between any two cells: a random spanning tree of its rooms."""
    from scipy.sparse import coo_array, csgraph  # slow to import

    free = np.zeros(as_shape(size), bool)
    free[::2, ::2] = True
    rooms_across = (free.shape[1] + 1) // 2
    rooms = np.arange(free.sum(), dtype=np.int32).reshape(-1, rooms_across)
    first = np.concatenate((rooms[:, :-1].ravel(), rooms[:-1].ravel()))
    second = np.concatenate((rooms[:, 1:].ravel(), rooms[1:].ravel()))
    # No two weights are equal, so there is one least tree, whichever algorithm finds it.
    weights = 1.0 + _shuffled(len(first), random_bits(map_seed))
    tree = csgraph.minimum_spanning_tree(coo_array((weights, (first, second)), (rooms.size,) * 2)).tocoo()
    (row, column), (next_row, next_column) = (np.divmod(end, rooms_across) for end in (tree.row, tree.col))
    free[row + next_row, column + next_column] = True
    # An even side leaves a last row or column over, which becomes dead ends.
    free[-1, ::2] = free[::2, -1] = True
    return _corner_to_corner(np.where(free, ".", "#"))


def key_door(size: Size = 9, map_seed: int = 0, keys: int = 2) -> Grid:
    """A row of rooms with a locked door between each two. Every key lies somewhere before its door."""
    (rows, columns), count = as_shape(size), whole_number("keys", keys, 1)
    if count > len(_KEY_NAMES):
        raise ValueError(f"keys can be at most {len(_KEY_NAMES)}, not {count}")
    if rows < 2 or columns < (needed := 2 * count + 1):
        raise ValueError(f"keys={count} needs a size of at least 2 rows and {needed} columns, not {size!r}")
    bits, symbols = random_bits(map_seed), np.full((rows, columns), ".")

    def put(symbol: str, area: Symbols, on: str = ".") -> None:
        free = np.flatnonzero(area == on)
        area.flat[free[bits.random_raw() % len(free)]] = symbol

    # Each room has a least width, and the spare columns are shared out at random.
    least = max(1, 2 * (columns - count) // (3 * (count + 1)))
    spare = columns - count - least * (count + 1)
    walls = np.sort(_shuffled(spare + count, bits)[:count]) + least * np.arange(1, count + 1)
    symbols[:, walls] = "#"
    put("S", symbols[:, : walls[0]])
    put("G", symbols[:, walls[-1] :])
    legend = dict(STANDARD_TILES)
    for name, wall in zip(_KEY_NAMES, walls, strict=False):
        put(name, symbols[:, :wall])
        put(name.upper(), symbols[:, wall], on="#")
        legend |= {name: Tile(key=name), name.upper(): Tile(door=name)}
    return Grid(symbols, legend)


def hills(
    size: Size | None = None,
    heights: ArrayLike | None = None,
    start: StartCells | None = None,
    goal: CellOrCells | None = None,
) -> Grid:
    """Open terrain, with the goal at the top right and the start near the bottom left."""
    if heights is None:
        terrain = _three_hills(as_shape(_HILLS_SIDE if size is None else size))
    else:
        terrain = as_terrain(heights)
        if size is not None and as_shape(size) != terrain.shape:
            raise ValueError(f"size={size!r} does not match heights, of shape {terrain.shape}: leave it out")
    row, column = np.rint(np.multiply(_HILLS_START, np.subtract(terrain.shape, 1)) / (_HILLS_SIDE - 1))
    return Grid(np.full(terrain.shape, "."), heights=frozen(terrain)).marked(
        (int(row), int(column)) if start is None else start,
        (0, terrain.shape[1] - 1) if goal is None else goal,
    )


def _three_hills(shape: tuple[int, int]) -> Floats:
    down, across = (np.linspace(0, 1, side) for side in shape)
    terrain = np.zeros(shape)
    for row, column, radius, height in _HILLS:
        profiles = (np.exp(-0.5 * (offset / radius) ** 2) for offset in (down - row, across - column))
        terrain += height * np.outer(*profiles)
    return terrain


def random_bits(map_seed: object) -> np.random.PCG64:
    """The stream from which the map of a seed is drawn."""
    return np.random.PCG64(whole_number("map_seed", map_seed, 0))


def _shuffled(count: int, bits: np.random.PCG64) -> Ints:
    return np.argsort(bits.random_raw(count), kind="stable")


def _corners_connect(free: Bools) -> bool:
    """Walk from the bottom left with one hand on the wall, which passes the top right if any route does."""
    stride = free.shape[1] + 2
    is_free = np.pad(free, 1).tobytes()
    start, goal = free.shape[0] * stride + 1, 2 * stride - 2
    clockwise = (-stride, 1, stride, -1)
    here, heading = start, 0
    while here != goal:
        if is_free[here + clockwise[heading]]:
            here += clockwise[heading]
            heading = (heading - 1) % 4
        else:
            heading = (heading + 1) % 4
        if here == start and heading == 0:
            return False
    return True


def _clear_staircase(free: Bools, bits: np.random.PCG64) -> None:
    """Free a random shortest route from the bottom left to the top right."""
    rows, columns = free.shape
    goes_up = _shuffled(rows + columns - 2, bits) < rows - 1
    free[rows - 1 - np.cumsum(goes_up), np.cumsum(~goes_up)] = True


def _corner_to_corner(symbols: Symbols) -> Grid:
    symbols[-1, 0], symbols[0, -1] = "S", "G"
    return Grid(symbols)
