"""Where each move leads from each cell, and what it pays, before slips and teleports."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.grid.grid import Grid
from gridmdp_envs.grid.rules import STAY, Move, Rules
from gridmdp_envs.grid.tiles import Tile
from gridmdp_envs.model.arrays import Bools, Floats

_FLAT_GROUND_COST = 0.1


class Effects(NamedTuple):
    """`(A, S)` each: the result of every move, if it goes as intended."""

    landing: NDArray[np.int32]
    reward: Floats


def effects(grid: Grid, rules: Rules) -> Effects:
    """The result of each of the rules' moves from each cell."""
    walkable = grid.per_cell(lambda tile: not tile.is_shut)
    on_entry = entry_rewards(grid, rules)
    here = np.arange(walkable.size, dtype=np.int32)
    shape = len(rules.actions), walkable.size
    result = Effects(np.empty(shape, np.int32), np.empty(shape))
    for move, landing, reward in zip(rules.actions.values(), *result, strict=True):
        if grid.wind is None:
            possible = _possible(move, walkable, grid.water, rules.octile).ravel()
            landing[:] = here + possible * np.int32(move[0] * grid.shape[1] + move[1])
        else:
            landing[:], possible = _blown(move + grid.wind, walkable)
        on_entry.take(landing, out=reward, mode="clip")
        if rules.octile and all(move):
            reward += (math.sqrt(2) - 1) * rules.step_reward
        if rules.bump_reward is not None and move != STAY:
            reward[~possible] = rules.amount(rules.bump_reward)
    return result


def entry_rewards(grid: Grid, rules: Rules) -> Floats:
    """`(S,)`, what entering each cell pays."""

    def own_reward(tile: Tile) -> float:
        if tile.is_exit:
            return np.nan
        return _role_reward(tile, rules) if tile.reward is None or tile.on_leaving else tile.reward

    own = grid.per_cell(own_reward, float)
    climb = 0.0 if grid.heights is None else rules.cost_weight * (_FLAT_GROUND_COST + grid.heights)
    return np.where(np.isnan(own), rules.step_reward - climb, own).ravel()


def exit_rewards(grid: Grid, rules: Rules) -> Floats:
    """`(S,)`, what leaving each cell would pay, were it an exit. By default, the step reward."""
    own = grid.per_cell(lambda tile: _role_reward(tile, rules) if tile.reward is None else tile.reward, float)
    return np.nan_to_num(own, nan=rules.step_reward).ravel()


def _role_reward(tile: Tile, rules: Rules) -> float:
    if tile.goal or tile.pit:
        return rules.amount(rules.goal_reward if tile.goal else rules.pit_reward)
    return np.nan


def _possible(move: Move, walkable: Bools, water: Bools | None, octile: bool) -> Bools:
    """The cells from which `move` meets no wall, edge or shore."""
    possible = _neighbours(walkable, move)
    if water is not None:
        possible = possible & (water | ~_neighbours(water, move))
    if octile and all(move):
        for side in ((move[0], 0), (0, move[1])):
            possible = possible & _possible(side, walkable, water, octile)
    return possible


def _neighbours(mask: Bools, move: Move) -> Bools:
    """`mask` one move away from each cell; false beyond the edge."""
    *stack, rows, columns = mask.shape
    padded = np.zeros((*stack, rows + 2, columns + 2), bool)
    padded[..., 1:-1, 1:-1] = mask
    return padded[..., 1 + move[0] :, 1 + move[1] :][..., :rows, :columns]


def _blown(push: NDArray[np.integer], walkable: Bools) -> tuple[NDArray[np.intp], Bools]:
    """Where a push of each cell's own leads, clipped to the map, and whether it is free of a bump."""
    shape = walkable.shape[-2:]
    here = np.arange(walkable.size).reshape(-1, math.prod(shape))
    rows, columns = np.indices(shape) + np.moveaxis(push, -1, 0)
    landing = here[:, :1] + np.ravel_multi_index((rows.ravel(), columns.ravel()), shape, mode="clip")
    landing = np.where(walkable.ravel()[landing], landing, here)
    return landing.ravel(), ((landing != here) | ~push.any(axis=-1).ravel()).ravel()
