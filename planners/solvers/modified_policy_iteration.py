"""Modified policy iteration."""

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model.numbers import whole_number
from planners.solvers.core.run import DEFAULT_MAX_ITERATIONS, Callback, Run
from planners.solvers.core.sweeps import Sweeps
from planners.solvers.problem import Problem
from planners.solvers.results import Solution


def modified_policy_iteration(
    problem: Problem,
    epsilon: float | None = None,
    *,
    k: int = 20,
    gamma: float | None = None,
    initial_values: ArrayLike | None = None,
    max_iterations: int | None = DEFAULT_MAX_ITERATIONS,
    callback: Callback | None = None,
) -> Solution:
    """One sweep of value iteration, then `k` cheaper sweeps that follow its greedy policy pi.

        V <- T_pi^k T V

    `k=0` is value iteration, and the stopping rule is the same. Texts that call this truncated policy
    iteration count the first sweep too, so their 1 is our 0. Puterman and Shin (1978).
    """
    k = whole_number("k", k, 0)
    run = Run(problem, gamma, epsilon, max_iterations, callback)
    sweeps = Sweeps(run.model)
    values = run.starting_values(initial_values)
    previous, actions = values.copy(), np.zeros(len(values), np.uint32)
    while not run.proven:
        previous, values = values, previous
        change = sweeps.optimal(previous, values, actions)
        run.backups += sweeps.backups
        run.check(values, change)
        if run.proven:
            run.record(values, change)
            break
        sweep = sweeps.following(actions)
        for _ in range(k):
            previous, values = values, previous
            sweep(previous, values)
        run.backups += k * sweeps.size
        run.moved()
        run.record(values, change, sweeps=k)
    return run.solution()
