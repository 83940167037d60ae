"""Time and memory per state, at ten times the states."""

import tracemalloc
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import planners
from benchmarks.models.builder import Builder
from benchmarks.models.grids import hills, maze, random_grid
from benchmarks.models.operations import random_rows
from benchmarks.tables import Bytes, Ratio, Row, Seconds, Table
from benchmarks.timing import EPSILON, Settings, timed_on_new_models
from gridmdp_envs import MDP

_FAMILIES = {
    "random grid, gamma 0.99": random_grid(170, 0.99),
    "random grid, gamma 0.999": random_grid(170, 0.999),
    "hills, gamma 0.999": hills(170, 0.999),
    "maze, gamma 0.999": maze(171, 0.999),
    "maze, unit cost, gamma 1": maze(101, 1, step_reward=-1, goal_reward=-1),
    "8 actions, 10 successors": random_rows(10_000, 8, 10, 0.99),
}


class _Cost(NamedTuple):
    n_states: int
    time_per_state: Seconds
    memory_per_state: Bytes
    longest_route: float


def growth(settings: Settings) -> Table:
    """Per state, memory should stay near flat, and time grow no faster than the longest route."""
    return Table(
        "Growth of `solve` at ten times the states",
        "Time and memory are per state of the larger model, and their growth is per state too. The route"
        " is the most steps that any state is from the goal, or from the best reward. Memory is the peak of"
        " what `solve` allocates, by `tracemalloc`.",
        [{"model": name} | _row(builder, settings) for name, builder in _FAMILIES.items()],
    )


def _row(builder: Builder, settings: Settings) -> Row:
    small, large = (_cost(builder, settings.seed, factor * settings.scale) for factor in (1, 10))
    _, time, memory, route = (Ratio(after / before) for before, after in zip(small, large, strict=True))
    return {
        "states": f"{small.n_states:,} to {large.n_states:,}",
        "time per state": large.time_per_state,
        "time grew": time,
        "route grew": route,
        "memory per state": large.memory_per_state,
        "memory grew": memory,
    }


def _cost(builder: Builder, seed: int, scale: float) -> _Cost:
    seconds = timed_on_new_models(
        partial(planners.solve, epsilon=EPSILON), partial(builder, seed, scale)
    ).seconds
    mdp = builder(seed, scale)
    tracemalloc.start()
    planners.solve(mdp, EPSILON)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return _Cost(
        mdp.n_states, Seconds(seconds / mdp.n_states), Bytes(peak / mdp.n_states), _longest_route(mdp)
    )


def _longest_route(mdp: MDP) -> float:
    """The most steps that any state is from the best reward."""
    P, R = mdp.to_arrays(sparse=True)
    moves = csr_array((P.data, P.indices, P.indptr[:: mdp.n_actions]), (len(R), len(R)))
    goals = [R.max(axis=1).argmax()] if mdp.goals is None else np.flatnonzero(mdp.goals)
    steps = dijkstra(moves.T, indices=goals, unweighted=True, min_only=True)
    return float(steps[np.isfinite(steps)].max())
