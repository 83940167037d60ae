"""The benchmark models, as tables from a name to a function of a seed.

    mdp = MODELS["random 300x300, gamma 0.999"](seed=0)

Every call builds a new `MDP`. `scale=` multiplies the number of states.
"""

from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from scipy.sparse import csr_array

from gridmdp_envs import MDP


class Builder(Protocol):
    """Makes a model that no planner has seen yet."""

    def __call__(self, seed: int, scale: float = 1.0) -> MDP: ...


def scaled_side(side: int, scale: float) -> int:
    """The side of a square with `scale` times the cells."""
    return max(5, round(side * float(np.sqrt(scale))))


def _model(env_id: str, **keywords: Any) -> MDP:
    return MDP.from_env(gym.make(env_id, **keywords))


def random_grid(side: int, gamma: float, **keywords: Any) -> Builder:
    """Walls and pits at random."""
    return lambda seed, scale=1.0: _model(
        "GridMDP-Random-v0", size=scaled_side(side, scale), map_seed=seed, gamma=gamma, **keywords
    )


def maze(side: int, gamma: float, **keywords: Any) -> Builder:
    """One route between any two cells."""
    return lambda seed, scale=1.0: _model(
        "GridMDP-Maze-v0", size=scaled_side(side, scale) | 1, map_seed=seed, gamma=gamma, **keywords
    )


def hills(side: int, gamma: float, **keywords: Any) -> Builder:
    """The three hills, which are the same for every seed."""
    return lambda seed, scale=1.0: _model(
        "GridMDP-Hills-v0", size=scaled_side(side, scale), gamma=gamma, **keywords
    )


def random_rows(n_states: int, n_actions: int, successors: int | None, gamma: float) -> Builder:
    """No grid and no ending: each action leads to random successors, or with `None` to every state."""

    def build(seed: int, scale: float = 1.0) -> MDP:
        rng, size = np.random.default_rng(seed), max(25, round(n_states * scale))
        shape = size * n_actions, successors or size
        targets = rng.integers(size, size=shape) if successors else np.broadcast_to(np.arange(size), shape)
        weights = rng.dirichlet(np.ones(shape[1]), shape[0])
        offsets = np.arange(shape[0] + 1) * shape[1]
        P = csr_array((weights.ravel(), targets.flatten(), offsets), (shape[0], size))
        P.sum_duplicates()
        return MDP.from_arrays(P, rng.random((size, n_actions)), gamma=gamma)

    return build


def _corridor(seed: int, scale: float = 1.0) -> MDP:
    layout = ["S" + "." * max(10, round(5000 * scale)) + "G"]
    return _model("GridMDP-v0", layout=layout, gamma=0.999, step_reward=-0.001)


def _rough_terrain(seed: int, scale: float = 1.0) -> MDP:
    heights = np.random.default_rng(seed).random((scaled_side(100, scale),) * 2)
    return _model("GridMDP-Hills-v0", heights=heights, gamma=0.999)


def _many_goals(seed: int, scale: float = 1.0) -> MDP:
    shape = (scaled_side(100, scale),) * 2
    cells = np.random.default_rng(seed).choice(list(".#PG"), shape, p=(0.75, 0.2, 0.04, 0.01))
    cells[-1, 0], cells[0, -1] = "S", "G"
    return _model("GridMDP-v0", layout=["".join(row) for row in cells], gamma=0.999)


def _endless(seed: int, scale: float = 1.0) -> MDP:
    """A slippery room in which each cell pays a random reward, forever."""
    side, rng = scaled_side(100, scale), np.random.default_rng(seed)
    P, _ = _model("GridMDP-v0", layout=["." * side] * side, start=(0, 0)).to_arrays(sparse=True)
    return MDP.from_arrays(P, rng.random(side**2), gamma=0.99)


def _shuffled(seed: int, scale: float = 1.0) -> MDP:
    """A random grid whose state numbers say nothing of its layout."""
    grid = random_grid(100, 0.999)(seed, scale)
    P, R = grid.to_arrays(sparse=True)
    order = np.random.default_rng(seed).permutation(grid.n_states)
    rows = (order[:, None] * grid.n_actions + np.arange(grid.n_actions)).ravel()
    return MDP.from_arrays(P[rows][:, order], R[order], gamma=grid.gamma, initial=grid.initial[order])


GRIDS: dict[str, Builder] = {
    "random 80x80, gamma 0.9": random_grid(80, 0.9),
    "random 80x80, gamma 0.99": random_grid(80, 0.99),
    "random 80x80, gamma 0.999": random_grid(80, 0.999),
    "random 300x300, gamma 0.99": random_grid(300, 0.99),
    "random 300x300, gamma 0.999": random_grid(300, 0.999),
    "random 300x300, step -0.001, gamma 0.999": random_grid(300, 0.999, step_reward=-0.001),
    "hills 300x300, gamma 0.999": hills(300, 0.999),
    "maze 301x301, gamma 0.999": maze(301, 0.999, slip=0.2),
    "random 1000x1000, gamma 0.99": random_grid(1000, 0.99),
    "random 1000x1000, gamma 0.999": random_grid(1000, 0.999),
}

SIZES: dict[str, Builder] = {
    f"random {side}x{side}, gamma 0.999": random_grid(side, 0.999)
    for side in (10, 20, 40, 80, 160, 300, 1000)
}

FAST_MIXING: dict[str, Builder] = {
    "20,000 states, 8 actions, 10 successors": random_rows(20_000, 8, 10, 0.99),
    "1,000 states, 8 actions, dense rows": random_rows(1000, 8, None, 0.99),
}

TINY: dict[str, Builder] = {
    "reference 5x5, gamma 0.9": lambda seed, scale=1.0: _model("GridMDP-v0"),
}

# Storm takes rewards of one sign, so these have only costs, or only a prize.
UNDISCOUNTED: dict[str, Builder] = {
    "random 300x300, unit cost, gamma 1": random_grid(300, 1, pit_density=0, step_reward=-1, goal_reward=-1),
    "hills 300x300, only costs, gamma 1": hills(300, 1, goal_reward=0),
    "maze 151x151, unit cost, gamma 1": maze(151, 1, slip=0.2, step_reward=-1, goal_reward=-1),
    "random 80x80, chance of the goal, gamma 1": random_grid(80, 1, pit_reward=0),
}

AWKWARD: dict[str, Builder] = {
    "open room 100x100": random_grid(100, 0.999, wall_density=0, pit_density=0),
    "corridor 1x5002": _corridor,
    "slip 0.6, 100x100": random_grid(100, 0.999, slip=0.6),
    "dense rewards 100x100": _rough_terrain,
    "many goals 100x100": _many_goals,
    "no terminal state 100x100": _endless,
    "50 actions, 5,000 states": random_rows(5000, 50, 3, 0.99),
    "dense rows, 500 states": random_rows(500, 4, None, 0.99),
    "shuffled states 100x100": _shuffled,
}

MODELS: dict[str, Builder] = GRIDS | SIZES | FAST_MIXING | TINY | UNDISCOUNTED | AWKWARD
