"""`solve`: the fastest route to a certified solution."""

from planners.solvers.core.run import Callback, Run
from planners.solvers.problem import Problem
from planners.solvers.results import Solution


def solve(
    problem: Problem,
    epsilon: float | None = None,
    *,
    gamma: float | None = None,
    callback: Callback | None = None,
) -> Solution:
    """Optimal values and a policy, with a proven error bound, for any gamma from 0 to 1."""
    run = Run(problem, gamma, epsilon, None, callback)
    proof = run.judge.quick(run.starting_values(None))
    if not run.judge.accepts(proof):
        proof, run.iterations = run.judge.optimise(proof.policy)
    return run.solution(proof)
