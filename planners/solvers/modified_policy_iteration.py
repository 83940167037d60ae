"""Modified policy iteration."""

from numpy.typing import ArrayLike

from planners.kernels.backups import optimal_sweep, policy_sweep
from planners.solvers.core.run import Callback, Run
from planners.solvers.problem import Problem, whole_number
from planners.solvers.results import Solution


def modified_policy_iteration(
    problem: Problem,
    epsilon: float | None = None,
    *,
    k: int = 20,
    gamma: float | None = None,
    initial_values: ArrayLike | None = None,
    max_iterations: int | None = None,
    callback: Callback | None = None,
) -> Solution:
    """One sweep of value iteration, then `k` cheaper sweeps that follow its greedy policy pi.

        V <- T_pi^k T V

    `k=0` is value iteration, and the stopping rule is the same. Texts that call this truncated policy
    iteration count the first sweep too, so their 1 is our 0. Puterman and Shin (1978).
    """
    k = whole_number("k", k, 0)
    run = Run(problem, gamma, epsilon, max_iterations, callback)
    states, backups = run.live_states()
    values = run.starting_values(initial_values)
    previous, policy = values.copy(), run.starting_policy(None)
    while True:
        previous, values = values, previous
        change = optimal_sweep(run.model, states, previous, values, policy)
        run.backups += backups
        if run.proven(values, change):
            run.record(values, change)
            return run.solution()
        for _ in range(k):
            previous, values = values, previous
            policy_sweep(run.model, states, previous, values, policy)
        run.backups += k * len(states)
        run.moved()
        run.record(values, change, sweeps=k)
