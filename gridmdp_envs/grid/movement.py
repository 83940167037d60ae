"""Where each move leads from each cell, and what it pays, before slips and teleports."""

import math
from itertools import chain, product
from typing import Literal, NamedTuple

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
            landing[:], possible = _blown(move, grid, walkable, rules.octile)
        on_entry.take(landing, out=reward, mode="clip")
        by_cell = grid.cell_rewards
        step = rules.step_reward if by_cell is None else by_cell.take(landing % by_cell.size)
        if rules.octile and all(move):
            reward += (math.sqrt(2) - 1) * step
        if rules.bump_reward is not None and move != STAY:
            np.copyto(reward, step if rules.bump_reward == "step" else rules.bump_reward, where=~possible)
    return result


def entry_rewards(grid: Grid, rules: Rules) -> Floats:
    """`(S,)`, what entering each cell pays."""
    climb = 0.0 if grid.heights is None else rules.cost_weight * (_FLAT_GROUND_COST + grid.heights)
    return _paid(grid, rules, climb, on_leaving=False)


def exit_rewards(grid: Grid, rules: Rules) -> Floats:
    """`(S,)`, what leaving each cell pays, if it is an exit."""
    return _paid(grid, rules, 0.0, on_leaving=True)


def _paid(grid: Grid, rules: Rules, climb: Floats | float, on_leaving: bool) -> Floats:
    """Each cell's own reward, or where it has none, the step reward less the climb."""

    def own_reward(tile: Tile) -> float | Literal["step"] | None:
        if tile.reward is not None and tile.on_leaving == on_leaving:
            return tile.reward
        if tile.is_exit != on_leaving:
            return None
        return rules.goal_reward if tile.goal else rules.pit_reward if tile.pit else None

    rewards = {symbol: own_reward(tile) for symbol, tile in grid.legend.items()}
    own = grid.per_symbol({s: np.nan if r is None else rules.amount(r) for s, r in rewards.items()}, float)
    if grid.cell_rewards is None:
        return np.where(np.isnan(own), rules.step_reward - climb, own).ravel()
    as_step = grid.per_symbol({symbol: reward == "step" for symbol, reward in rewards.items()}, bool)
    return np.select([as_step, np.isnan(own)], [grid.cell_rewards, grid.cell_rewards - climb], own).ravel()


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


def _blown(move: Move, grid: Grid, walkable: Bools, octile: bool) -> tuple[NDArray[np.intp], Bools]:
    """Where the sum of `move` and the wind leads from each cell, and whether it is free of a bump."""
    assert grid.wind is not None
    push = move + grid.wind
    here = np.arange(walkable.size).reshape(-1, math.prod(grid.shape))
    if walkable.all() and grid.water is None:
        landing = here[:, :1] + _clipped(push)
    else:
        # The agent goes a cell at a time, so that it passes through no wall: first what the wind leaves of
        # its own move, and then the rest.
        first = np.where(np.sign(push) == move, move, 0)
        rest, moves = push - first, product((-1, 0, 1), (-1, 0, 1))
        onward = np.array([_next_cells(unit, walkable, grid.water, octile) for unit in moves])
        landing = here
        for unit in chain([first], (np.sign(rest) * (np.abs(rest) > n) for n in range(np.abs(rest).max()))):
            landing = onward[((unit + 1) @ (3, 1)).ravel(), landing]
    return landing.ravel(), ((landing != here) | ~push.any(axis=-1).ravel()).ravel()


def _next_cells(move: Move, walkable: Bools, water: Bools | None, octile: bool) -> NDArray[np.intp]:
    """`(S,)`, where one cell of `move` leads. A wall stops it, while along an edge it slides."""
    *_, rows, columns = walkable.shape
    row, column = np.indices((rows, columns), sparse=True)
    down = np.clip(row + move[0], 0, rows - 1) - row
    right = np.clip(column + move[1], 0, columns - 1) - column
    possible = np.zeros(walkable.shape, bool)
    for part in {move, (move[0], 0), (0, move[1])}:
        possible |= (down == part[0]) & (right == part[1]) & _possible(part, walkable, water, octile)
    return np.arange(walkable.size) + np.where(possible, down * columns + right, 0).ravel()


def _clipped(push: NDArray[np.integer]) -> NDArray[np.intp]:
    """Where a push of each cell's own leads on an open map."""
    rows, columns = np.indices(push.shape[:2]) + np.moveaxis(push, -1, 0)
    return np.ravel(np.ravel_multi_index((rows, columns), push.shape[:2], mode="clip"))
