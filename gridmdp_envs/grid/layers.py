"""What users lay over a map: rewards by cell, wind and terrain."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridmdp_envs.grid.checks import check_cell_count
from gridmdp_envs.grid.grid import Grid
from gridmdp_envs.model.arrays import Floats, frozen
from gridmdp_envs.model.numbers import number_array

MAX_WIND = 100
_UP = (-1, 0)


def with_cell_rewards(grid: Grid, given: ArrayLike) -> Grid:
    """`grid` with a step reward for each cell."""
    rewards = number_array("cell_rewards", given)
    if rewards.shape != grid.shape:
        raise ValueError(f"cell_rewards must have the map's shape, {grid.shape}, not {rewards.shape}")
    always_wall = grid.per_cell(lambda tile: tile.blocks).reshape(-1, *grid.shape).all(axis=0)
    _refuse("cell_rewards", rewards, ~(np.isfinite(rewards) | always_wall), "a finite number")
    return replace(grid, cell_rewards=frozen(np.where(np.isfinite(rewards), rewards, 0.0).astype(float)))


def with_wind(grid: Grid, given: ArrayLike) -> Grid:
    """`grid` with a wind, by column or by cell: its upward strength, or its push in rows and columns."""
    wind, (rows, columns) = number_array("wind", given), grid.shape
    is_strength = wind.shape in ((columns,), (1, columns), (rows, columns))
    if not (is_strength or wind.shape in ((columns, 2), (rows, columns, 2))):
        raise ValueError(
            f"wind must have the shape {(columns,)} or {grid.shape} for its upward strength by column or by"
            f" cell, or {(columns, 2)} or {(rows, columns, 2)} for (down, right) pushes, not {wind.shape}"
        )
    fits = (wind >= -MAX_WIND) & (wind <= MAX_WIND) & (wind == np.trunc(wind * 1.0))
    _refuse("wind", wind, ~fits, f"a whole number of cells from -{MAX_WIND} to {MAX_WIND}")
    pushes = wind.astype(np.int64)[..., None] * _UP if is_strength else wind.astype(np.int64)
    return replace(grid, wind=np.broadcast_to(pushes, (rows, columns, 2)) if wind.any() else None)


def as_terrain(heights: ArrayLike) -> Floats:
    """A copy of `heights`, if they can be those of a map."""
    given = number_array("heights", heights)
    if given.ndim != 2 or given.size < 2:
        raise ValueError(f"heights must be a 2-D array of at least two numbers, not of shape {given.shape}")
    check_cell_count(*given.shape)
    _refuse("heights", given, ~np.isfinite(given), "a finite number")
    return np.array(given, float, order="C")


def _refuse(name: str, array: NDArray[Any], bad: NDArray[np.bool_], wanted: str) -> None:
    if bad.any():
        at = np.argwhere(bad)[0].tolist()
        raise ValueError(f"{name}{at} is {array[tuple(at)]}, not {wanted}")
