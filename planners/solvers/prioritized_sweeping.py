"""Prioritized sweeping."""

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.model import Model
from planners.kernels.priority import prioritized_updates, priority_tree
from planners.solvers.core.run import DEFAULT_MAX_ITERATIONS, Callback, Run
from planners.solvers.core.sweeps import Sweeps
from planners.solvers.problem import Problem
from planners.solvers.results import Solution


def prioritized_sweeping(
    problem: Problem,
    epsilon: float | None = None,
    *,
    gamma: float | None = None,
    initial_values: ArrayLike | None = None,
    max_iterations: int | None = DEFAULT_MAX_ITERATIONS,
    callback: Callback | None = None,
) -> Solution:
    """Always update the state whose value may be furthest from its backup. A change D in V(s') adds

        priority(s) += gamma max_a P(s, a, s') |D|

    so a priority bounds its state's residual. One iteration is as many updates as there are live
    states, and its `change` is the highest priority left. Moore and Atkeson (1993).
    """
    run = Run(problem, gamma, epsilon, max_iterations, callback)
    sweeps = Sweeps(run.model)
    values = run.starting_values(initial_values)
    backed_up = values.copy()
    sweeps.optimal(values, backed_up)
    run.backups += sweeps.backups
    tree, readers = priority_tree(np.abs(backed_up - values)), _readers(run.model)
    while not run.proven:
        enough = run.threshold(run.scale(values)) / 2 if run.model.gamma and not run.has_target else 0.0
        run.backups += prioritized_updates(run.model, readers, tree, values, sweeps.size, enough)
        run.moved()
        run.finish_sweep(values, float(tree[1]))
    return run.solution()


def _readers(model: Model) -> tuple[Ints, Ints, Floats]:
    """For each state s', in compressed rows, the states s that read its value and gamma max_a P(s, a, s')."""
    n = len(model.live)
    by_target = model.ahead().tocsc()
    by_target.sum_duplicates()
    by_target.eliminate_zeros()
    pair = np.repeat(np.arange(n), np.diff(by_target.indptr)) * n + model.states()[by_target.indices]
    pairs, starts = np.unique(pair, return_index=True)
    influence = np.maximum.reduceat(by_target.data, starts)
    return np.searchsorted(pairs, np.arange(n + 1) * n), pairs % n, influence
