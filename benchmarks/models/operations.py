"""Discounted problems without an end, most of them from operations research."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.stats import poisson

from benchmarks.models.builder import Builder, scaled_side
from gridmdp_envs import MDP
from gridmdp_envs.model.arrays import Floats

_GAMMA = 0.99


def _from_successors(targets: ArrayLike, chances: ArrayLike, R: Floats, gamma: float = _GAMMA) -> MDP:
    """A model from next states and their chances, which both broadcast to `(S, A, successors)`."""
    targets, chances, _ = np.broadcast_arrays(targets, chances, R[..., None])
    offsets = np.arange(R.size + 1) * targets.shape[-1]
    P = csr_array((chances.flatten(), targets.flatten(), offsets), (R.size, len(R)))
    P.sum_duplicates()
    return MDP.from_arrays(P, R, gamma=gamma)


def random_rows(n_states: int, n_actions: int, successors: int | None, gamma: float) -> Builder:
    """Each action leads to random successors, or with `None` to every state."""

    def build(seed: int, scale: float = 1.0) -> MDP:
        rng, size = np.random.default_rng(seed), max(25, round(n_states * scale))
        targets = rng.integers(size, size=(size, n_actions, successors)) if successors else np.arange(size)
        chances = rng.dirichlet(np.ones(successors or size), (size, n_actions))
        return _from_successors(targets, chances, rng.random((size, n_actions)), gamma)

    return build


def cube(full_side: int) -> Builder:
    """A three-dimensional grid whose cells pay random rewards. A fifth of the moves slip at right angles."""

    def build(seed: int, scale: float = 1.0) -> MDP:
        shape = (max(3, round(full_side * scale ** (1 / 3))),) * 3
        moves = np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
        reached = np.indices(shape).reshape(3, -1, 1) + moves.T[:, None]
        targets = np.ravel_multi_index(tuple(reached), shape, mode="clip")
        chances = np.choose(1 + moves @ moves.T, [0, 0.05, 0.8])
        rewards = np.random.default_rng(seed).random(len(targets))
        return _from_successors(targets[:, None], chances, rewards[:, None].repeat(len(moves), axis=1))

    return build


def inventory(seed: int, scale: float = 1.0) -> MDP:
    """A shop orders up to 39 units that fit its store, at a fixed and a unit cost, to meet Poisson demand."""
    rng, levels = np.random.default_rng(seed), max(45, round(2000 * scale))
    mean, price, fixed_cost, holding_cost = rng.uniform((12, 4, 5, 0.02), (18, 6, 15, 0.08))
    demand, order = np.arange(poisson.isf(1e-9, mean), dtype=int), np.arange(40)
    chances = poisson.pmf(demand, mean) / poisson.cdf(demand[-1], mean)
    wanted = np.arange(levels)[:, None] + order
    held = np.minimum(wanted, levels - 1)
    sold = np.minimum(held[..., None], demand)
    profit = price * sold @ chances - 2 * order - fixed_cost * (order > 0) - holding_cost * held
    return _from_successors(held[..., None] - sold, chances, np.where(wanted < levels, profit, -np.inf))


def forest(seed: int, scale: float = 1.0) -> MDP:
    """A stand of trees ages, unless it burns or is cut. It pays when cut, and for standing when oldest."""
    ages = max(10, round(100_000 * scale))
    fire, standing, timber = np.random.default_rng(seed).uniform((0.05, 3, 1.5), (0.15, 5, 2.5))
    R = np.tile([0.0, 1.0], (ages, 1))
    R[0], R[-1] = 0, (standing, timber)
    targets = np.minimum(np.arange(1, ages + 1), ages - 1)[:, None, None] * [0, 1]
    return _from_successors(targets, [[fire, 1 - fire], [1, 0]], R)


def tandem_queues(seed: int, scale: float = 1.0) -> MDP:
    """Jobs pass two queues in turn, and cost while they wait. Each server is slow or, at a price, fast."""
    side, rng = scaled_side(200, scale), np.random.default_rng(seed)
    arrival, slow, fast, price = rng.uniform((0.22, 0.15, 0.32, 2), (0.28, 0.2, 0.35, 6))
    first, second = np.divmod(state := np.arange(side**2), side)
    has_room, passes_on = first < side - 1, (first > 0) & (second < side - 1)
    targets = np.c_[state + side * has_room, state - (side - 1) * passes_on, state - (second > 0), state]
    is_fast = np.indices((2, 2)).reshape(2, -1).T
    rates = np.c_[np.full(4, arrival), np.where(is_fast, fast, slow)]
    costs = (first + 2 * second)[:, None] + price * is_fast.sum(axis=1)
    return _from_successors(targets[:, None], np.c_[rates, 1 - rates.sum(axis=1)], -costs)
