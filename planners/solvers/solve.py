"""`solve`: the fastest route to a certified solution."""

from collections.abc import Callable

from planners.kernels.backups import best_rows, count_backups
from planners.kernels.graphs import is_map
from planners.solvers.core.proof import Proof
from planners.solvers.core.reduction import Reduction
from planners.solvers.core.run import Callback, Run
from planners.solvers.core.sweeps import mixes_fast
from planners.solvers.extrapolated import extrapolated_iteration
from planners.solvers.ordered import ordered_iteration
from planners.solvers.problem import Problem, as_mdp
from planners.solvers.results import Solution
from planners.solvers.shortest_paths import shortest_paths
from planners.solvers.topological import topological_iteration

_FEW_OUTCOMES = 1000  # on so few, no route that needs preparing pays
_MANY_OUTCOMES_A_STATE = 128  # from here on, evaluating a policy exactly costs no more than a few sweeps
_MOST_POLICIES = 30


def solve(
    problem: Problem,
    epsilon: float | None = None,
    *,
    gamma: float | None = None,
    callback: Callback | None = None,
) -> Solution:
    """Optimal values and a policy, with a proven error bound, for any gamma from 0 to 1.

    The values are within `epsilon / 2` of V*, and the policy loses at most `epsilon` in any state;
    by default that is 1e-8 of the largest finite value. `gamma` replaces the problem's own discount.
    `callback` gets a `Snapshot` after each round of sweeps.

    Raises:
        ConvergenceError: float64 is too coarse to prove `epsilon`.
        ValueError: At gamma 1, the best total reward has no limit.
    """
    mdp = as_mdp(problem, gamma)
    run = Run(mdp, None, epsilon, None, callback, Reduction(mdp))
    proof = _tried(shortest_paths, run) or _by_components(run)
    if proof is None and mdp.gamma == 1:
        spent, run = run.backups, Run(mdp, None, epsilon, None, callback)
        run.use_merged_model()
        run.backups = spent
        proof = None if run.model is run.reduction.original else _by_components(run)
    return run.solution(proof or _by_iteration(run))


def _tried(route: Callable[[Run], Proof | None], run: Run) -> Proof | None:
    """What a route finds in one go, if that is all that was asked."""
    proof = route(run)
    if proof is None or not (run.judge.accepts(proof) and run.judge.serves_every_state(proof)):
        return None
    run.record(proof.values, 0.0, proof.policy)
    return proof


def _is_endless(run: Run) -> bool:
    return run.model.gamma < 1 and (run.model.dense or not run.model.terminated.any())


def _by_components(run: Run) -> Proof | None:
    if _is_endless(run) or (len(run.model.probability) > _FEW_OUTCOMES and is_map(run.model)):
        return None
    return _tried(topological_iteration, run)


def _by_iteration(run: Run) -> Proof:
    model, judge = run.model, run.judge
    live = model.live.nonzero()[0]
    small = len(model.probability) <= _FEW_OUTCOMES
    proof = extrapolated_iteration(run) if (small and _is_endless(run)) or mixes_fast(model, live) else None
    if proof is None and len(model.probability) > _MANY_OUTCOMES_A_STATE * len(model.live):
        proof = _by_policies(run)
    proof = proof or ordered_iteration(run, live)
    if not judge.accepts(proof):  # gamma is too near 1 for the quick proof
        proof, rounds = judge.optimise(proof.policy)
        run.backups += rounds * count_backups(model)
        run.record(proof.values, 0.0, proof.policy)
    return proof


def _by_policies(run: Run) -> Proof | None:
    """Policy iteration, unless it takes many rounds."""
    policy = best_rows(run.model, run.model.R.copy())
    for _ in range(_MOST_POLICIES):
        if (proof := run.evaluated(policy)) is None:
            break
        run.record(proof.values, proof.residual, policy)
        if run.judge.accepts(proof) or proof.residual <= run.judge.rounding(proof.scale):
            return proof
        policy = proof.policy
    return None
