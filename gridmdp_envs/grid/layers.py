"""What users lay over a map: rewards by cell, and wind."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridmdp_envs.grid.grid import Grid
from gridmdp_envs.model.arrays import frozen

MAX_WIND = 100
_UP = (-1, 0)


def with_cell_rewards(grid: Grid, given: ArrayLike) -> Grid:
    """`grid` with a step reward for each cell."""
    rewards = _numbers("cell_rewards", given)
    if rewards.shape != grid.shape:
        raise ValueError(f"cell_rewards must have the map's shape, {grid.shape}, not {rewards.shape}")
    always_wall = grid.per_cell(lambda tile: tile.blocks).reshape(-1, *grid.shape).all(axis=0)
    _refuse("cell_rewards", rewards, ~(np.isfinite(rewards) | always_wall), "a finite number")
    return replace(grid, cell_rewards=frozen(np.where(np.isfinite(rewards), rewards, 0.0).astype(float)))


def with_wind(grid: Grid, given: ArrayLike) -> Grid:
    """`grid` with a wind, by column or by cell: its upward strength, or its push in rows and columns."""
    wind, (rows, columns) = _numbers("wind", given), grid.shape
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


def _numbers(name: str, given: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(given)
    except ValueError:
        raise ValueError(f"{name} must be an array of numbers, but its rows differ in length") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be an array of numbers, not of {array.dtype.name}")
    return array


def _refuse(name: str, array: NDArray[Any], bad: NDArray[np.bool_], wanted: str) -> None:
    if bad.any():
        at = np.argwhere(bad)[0].tolist()
        raise ValueError(f"{name}{at} is {array[tuple(at)]}, not {wanted}")
