"""Value iteration."""

from numpy.typing import ArrayLike

from planners.solvers.core.run import DEFAULT_MAX_ITERATIONS, Callback, Run
from planners.solvers.core.sweeps import Sweeps
from planners.solvers.problem import Problem
from planners.solvers.results import Solution


def value_iteration(
    problem: Problem,
    epsilon: float | None = None,
    *,
    gamma: float | None = None,
    initial_values: ArrayLike | None = None,
    max_iterations: int | None = DEFAULT_MAX_ITERATIONS,
    callback: Callback | None = None,
) -> Solution:
    """Synchronous sweeps, from 0 by default, until one changes less than epsilon (1 - gamma) / (2 gamma).

        V_k+1(s) = max_a R(s, a) + gamma sum_s' P(s, a, s') V_k(s')

    Bellman (1957); Puterman (1994), section 6.3.
    """
    run = Run(problem, gamma, epsilon, max_iterations, callback)
    sweeps = Sweeps(run.model)
    values = run.starting_values(initial_values)
    previous = values.copy()
    while not run.proven:
        previous, values = values, previous
        change = sweeps.optimal(previous, values)
        run.backups += sweeps.backups
        run.finish_sweep(values, change)
    return run.solution()
