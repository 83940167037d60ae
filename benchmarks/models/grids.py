"""Maps of the suite, and awkward variants of them."""

from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.models.builder import Builder, scaled_side
from gridmdp_envs import MDP


def from_id(env_id: str, **keywords: Any) -> MDP:
    """The model of a registered environment."""
    return MDP.from_env(gym.make(env_id, **keywords))


def random_grid(side: int, gamma: float, **keywords: Any) -> Builder:
    """Walls and pits at random."""
    return lambda seed, scale=1.0: from_id(
        "GridMDP-Random-v0", size=scaled_side(side, scale), map_seed=seed, gamma=gamma, **keywords
    )


def maze(side: int, gamma: float, **keywords: Any) -> Builder:
    """One route between any two cells."""
    return lambda seed, scale=1.0: from_id(
        "GridMDP-Maze-v0", size=scaled_side(side, scale) | 1, map_seed=seed, gamma=gamma, **keywords
    )


def hills(side: int, gamma: float, **keywords: Any) -> Builder:
    """The three hills, which are the same for every seed."""
    return lambda seed, scale=1.0: from_id(
        "GridMDP-Hills-v0", size=scaled_side(side, scale), gamma=gamma, **keywords
    )


def corridor(seed: int, scale: float = 1.0) -> MDP:
    layout = ["S" + "." * max(10, round(5000 * scale)) + "G"]
    return from_id("GridMDP-v0", layout=layout, gamma=0.999, step_reward=-0.001)


def rough_terrain(seed: int, scale: float = 1.0) -> MDP:
    heights = np.random.default_rng(seed).random((scaled_side(100, scale),) * 2)
    return from_id("GridMDP-Hills-v0", heights=heights, gamma=0.999)


def many_goals(seed: int, scale: float = 1.0) -> MDP:
    shape = (scaled_side(100, scale),) * 2
    cells = np.random.default_rng(seed).choice(list(".#PG"), shape, p=(0.75, 0.2, 0.04, 0.01))
    cells[-1, 0], cells[0, -1] = "S", "G"
    return from_id("GridMDP-v0", layout=["".join(row) for row in cells], gamma=0.999)


def endless(seed: int, scale: float = 1.0) -> MDP:
    """A slippery room in which each cell pays a random reward, forever."""
    side, rng = scaled_side(100, scale), np.random.default_rng(seed)
    P, _ = from_id("GridMDP-v0", layout=["." * side] * side, start=(0, 0)).to_arrays(sparse=True)
    return MDP.from_arrays(P, rng.random(side**2), gamma=0.99)


def shuffled(seed: int, scale: float = 1.0) -> MDP:
    """A random grid whose state numbers say nothing of its layout."""
    grid = random_grid(100, 0.999)(seed, scale)
    P, R = grid.to_arrays(sparse=True)
    order = np.random.default_rng(seed).permutation(grid.n_states)
    rows = (order[:, None] * grid.n_actions + np.arange(grid.n_actions)).ravel()
    return MDP.from_arrays(P[rows][:, order], R[order], gamma=grid.gamma, initial=grid.initial[order])
