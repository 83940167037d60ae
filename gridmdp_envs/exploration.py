"""Two tests of exploration whose moves are not those of a gridworld."""

import math

import numpy as np

from gridmdp_envs.grid.checks import Seeds, as_family
from gridmdp_envs.grid.generators import random_bits
from gridmdp_envs.grid.grid import Symbols
from gridmdp_envs.model import MDP, Outcomes, Parts
from gridmdp_envs.model.arrays import frozen
from gridmdp_envs.model.names import Cells
from gridmdp_envs.model.numbers import whole_number
from gridmdp_envs.model.places import Places
from gridmdp_envs.rendering.board import Board, Scenes

DEEPEST_SEA = 1000
_LONGEST_RIVER = 1_000_000


def river_swim(size: int = 6, gamma: float = 1.0) -> tuple[MDP, Board]:
    """RiverSwim as in Osband, Russo & Van Roy (2013): a trifle downstream, a prize upstream."""
    n = _side(size, _LONGEST_RIVER)
    # Each state has four outcomes: that of swimming left, and then left, still and right for swimming right.
    next_state = (np.arange(n)[:, None] + (-1, -1, 0, 1)).clip(0, n - 1)
    probability = np.tile((1.0, 0.05, 0.6, 0.35), (n, 1))
    probability[0], probability[-1] = (1, 0, 0.4, 0.6), (1, 0.4, 0.6, 0)
    reward = np.zeros((n, 4))
    reward[0, 0], reward[-1, 1:] = 0.005, 1
    offsets = np.concatenate(([0], np.cumsum(np.tile((1, 3), n))))
    table = Outcomes(offsets, probability.ravel(), next_state.ravel(), reward.ravel(), np.zeros(4 * n, bool))
    mdp = MDP(table, 2, gamma=gamma, initial=0, actions=("left", "right"))
    return mdp, _board(np.full((1, n), "."), [(0, -1), (0, 1)])


def deep_sea(size: int = 10, map_seed: Seeds = 0, gamma: float = 1.0) -> tuple[MDP, Board]:
    """DeepSea as in bsuite: only the one dive that pays to go right on every step finds the treasure.

    The agent acts in `size` x `size` cells. One more row and column hold the cells in which dives end.
    """
    n = _side(size, DEEPEST_SEA)
    shape = n + 1, n + 1
    seeds = as_family(map_seed, math.prod(shape))
    coins = [random_bits(seed).random_raw((n, n)) >> np.uint64(63) for seed in seeds or [map_seed]]
    swapped = np.pad(np.array(coins, bool), ((0, 0), (0, 1), (0, 1)))  # here action 0 goes right
    goes_right = swapped[..., None] != (False, True)
    state = np.arange(swapped.size).reshape(*swapped.shape, 1)
    row, column = np.indices(shape)[..., None]
    dives = (column <= row) & (row < n)
    table = Outcomes(
        np.arange(goes_right.size + 1),
        np.ones(goes_right.size),
        (state + dives * (n + 1 + np.where(goes_right, 1, -1 * (column > 0)))).ravel(),
        np.where(dives & goes_right, (column == n - 1) - 0.01 / n, 0.0).ravel(),
        np.broadcast_to(~dives | (row == n - 1), goes_right.shape).ravel(),
    )
    which, cell = np.divmod(state.ravel(), row.size)
    places = None if seeds is None else Places(shape, (), seeds)
    mdp = MDP(
        table,
        2,
        gamma=gamma,
        initial=(cell == 0) / len(swapped),
        goals=cell == row.size - 1,
        states=places or Cells(*shape),
        parts=None if seeds is None else Parts(seeds, which),
    )
    board = _board(np.select([column > row, row == n], ["#", "H"], ".")[..., 0], [(1, -1), (1, 1)])
    alike = np.broadcast_to(board.looks, swapped.shape), np.broadcast_to(board.symbols, swapped.shape)
    return mdp, board.with_scenes(Scenes(places, *alike, frozen(swapped)))


def _side(size: object, most: int) -> int:
    if (side := whole_number("size", size, 2)) > most:
        raise ValueError(f"size can be at most {most:,}, not {side:,}")
    return side


def _board(symbols: Symbols, moves: list[tuple[int, int]]) -> Board:
    symbols[0, 0], symbols[-1, -1] = "S", "G"
    return Board.of_symbols(symbols, moves, kinds="#SGH")
