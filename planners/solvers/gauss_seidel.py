"""Gauss-Seidel value iteration."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model.arrays import Ints
from planners.kernels.graphs import arrivals_of, distances
from planners.solvers.core.run import DEFAULT_MAX_ITERATIONS, Callback, Run
from planners.solvers.core.sweeps import Sweeps
from planners.solvers.problem import Problem
from planners.solvers.results import Solution


def gauss_seidel(
    problem: Problem,
    epsilon: float | None = None,
    *,
    order: Literal["natural", "distance"] | ArrayLike = "natural",
    gamma: float | None = None,
    initial_values: ArrayLike | None = None,
    max_iterations: int | None = DEFAULT_MAX_ITERATIONS,
    callback: Callback | None = None,
) -> Solution:
    """Value iteration in place, so that each state sees the new values of those before it.

        V(s) <- max_a R(s, a) + gamma sum_s' P(s, a, s') V(s')    for each s in order

    `order` is `"natural"` (by state number), `"distance"` (outward from the best reward), or a list
    that names every live state once. Puterman (1994), section 6.3.3.
    """
    run = Run(problem, gamma, epsilon, max_iterations, callback)
    states: Ints | None = None
    if not isinstance(order, str):
        states = _given_order(run, order)
    elif order == "distance":
        states = np.argsort(_distance_from_reward(run), kind="stable")
    elif order != "natural":
        raise ValueError(f"order must be 'natural', 'distance' or a list of states, not {order!r}")
    values, sweeps = run.starting_values(initial_values), Sweeps(run.model, states)
    while not run.proven:
        change = sweeps.optimal(values, values)
        run.backups += sweeps.backups
        run.finish_sweep(values, change)
    return run.solution()


def _distance_from_reward(run: Run) -> Ints:
    """Steps to the best reward, which in a model that only has costs is an ending."""
    graph, model = run.graph, run.model
    best = np.where(model.live[graph.state_of], model.per_row(np.maximum, model.reward), -np.inf)
    ending = (graph.ending > 0) & (best > -np.inf)
    if ending.any() and best.max() <= 0:
        best[~ending] = -np.inf
    distance = distances(arrivals_of(model), graph.available, graph.having(best == best.max(initial=-np.inf)))
    return np.where(distance >= 0, distance, len(distance))


def _given_order(run: Run, order: ArrayLike) -> Ints:
    mdp, states = run.mdp, np.asarray(order)
    if states.ndim != 1 or states.dtype.kind not in "iu" or ((states < 0) | (states >= mdp.n_states)).any():
        raise ValueError(f"order must be a list of states from 0 to {mdp.n_states - 1}")
    states = states.astype(np.int64)
    times = np.bincount(states, minlength=mdp.n_states)
    wrong = mdp.live & (times != 1)
    if wrong.any():
        state = int(wrong.argmax())
        raise ValueError(
            f"order must name each live state once, but names state {state} {times[state]} times"
        )
    return states
