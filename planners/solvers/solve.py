"""`solve`: the fastest route to a certified solution."""

from planners.kernels.backups import count_backups
from planners.solvers.core.run import Callback, Run
from planners.solvers.core.sweeps import mixes_fast
from planners.solvers.extrapolated import extrapolated_iteration
from planners.solvers.ordered import ordered_iteration
from planners.solvers.problem import Problem
from planners.solvers.results import Solution


def solve(
    problem: Problem,
    epsilon: float | None = None,
    *,
    gamma: float | None = None,
    callback: Callback | None = None,
) -> Solution:
    """Optimal values and a policy, with a proven error bound, for any gamma from 0 to 1.

    The values are within `epsilon / 2` of V*, and the policy loses at most `epsilon` in any state;
    by default that is 1e-8 of the largest finite value. `callback` hears of each round of sweeps.
    """
    run = Run(problem, gamma, epsilon, None, callback)
    run.use_merged_model()
    model, judge = run.model, run.judge
    live = model.live.nonzero()[0]
    # A task that never ends may mix through a restart, which no search sees. A wrong guess shows soon.
    endless = len(live) == len(model.live) and (model.dense or not model.terminated.any())
    proof = extrapolated_iteration(run) if endless or mixes_fast(model, live) else None
    if proof is None:
        proof = ordered_iteration(run, live)
    if not judge.accepts(proof):  # gamma is too near 1 for the quick proof
        proof, rounds = judge.optimise(proof.policy)
        run.backups += rounds * count_backups(model)
        run.record(proof.values, 0.0, proof.policy)
    return run.solution(proof)
