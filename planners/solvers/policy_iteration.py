"""Policy iteration."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.model.numbers import whole_number
from planners.kernels.backups import action_values, count_backups
from planners.kernels.model import Model
from planners.solvers.core.chain import Chain
from planners.solvers.core.local import improved, unsigned
from planners.solvers.core.run import DEFAULT_MAX_ITERATIONS, Callback, Run
from planners.solvers.core.sweeps import Sweeps
from planners.solvers.policies import Policy
from planners.solvers.problem import Problem
from planners.solvers.results import Solution


def policy_iteration(
    problem: Problem,
    epsilon: float | None = None,
    *,
    evaluation: Literal["exact", "iterative"] = "exact",
    max_evaluation_sweeps: int | None = None,
    gamma: float | None = None,
    initial_policy: Policy | None = None,
    initial_values: ArrayLike | None = None,
    max_iterations: int | None = DEFAULT_MAX_ITERATIONS,
    callback: Callback | None = None,
) -> Solution:
    """Evaluate a policy, make it greedy in its own values, and stop when that changes nothing.

        V = R_pi + gamma P_pi V,    pi(s) <- argmax_a R(s, a) + gamma sum_s' P(s, a, s') V(s')

    `"iterative"` evaluation sweeps from the previous values until the rule of value iteration fires,
    or `max_evaluation_sweeps` times. The first policy is `initial_policy`, or greedy in
    `initial_values`, or else action 0. At gamma 1, where a policy's total is not finite it is first
    turned towards an ending. Howard (1960).
    """
    if evaluation not in ("exact", "iterative"):
        raise ValueError(f"evaluation must be 'exact' or 'iterative', not {evaluation!r}")
    if max_evaluation_sweeps is not None:
        if evaluation == "exact":
            raise ValueError("max_evaluation_sweeps needs evaluation='iterative'")
        max_evaluation_sweeps = whole_number("max_evaluation_sweeps", max_evaluation_sweeps, 1)
    run = Run(problem, gamma, epsilon, max_iterations, callback)
    undiscounted = run.mdp.gamma == 1
    if undiscounted and not _has_finite_policy(run):
        run.use_merged_model()
    model, backups, sizes = run.model, count_backups(run.model), unsigned(run.model)
    sweeps = Sweeps(model) if evaluation == "iterative" else None
    values = run.starting_values(initial_values)
    from_values = initial_policy is None and initial_values is not None
    policy = run.greedy(values) if from_values else run.starting_policy(initial_policy)
    tried: set[int] = set()
    while not run.proven:
        previous = values
        if undiscounted and max_evaluation_sweeps is None:
            policy = run.graph.finite_policy(policy)
            values = np.where(run.graph.resting(policy), 0.0, values)  # sweeps would only pass these round
        if sweeps is None:
            values, count, unsettled = Chain.of(model, policy).total(model.R[policy]), 0, 0.0
            run.moved()
        else:
            values, count, unsettled = _evaluate_by_sweeps(run, sweeps, policy, values, max_evaluation_sweeps)
        better = improved(model, policy, action_values(model, values), _sizes(run, sizes, values))
        run.backups += backups
        stable = np.array_equal(better, policy)
        if sweeps is None:  # exact values only rise, so a switch that comes back was made by rounding
            stable |= (switch := hash(better.tobytes())) in tried
            tried.add(switch)
        if stable:
            run.check(values, unsettled, policy, exact=sweeps is None)
        run.record(values, float(np.abs(values - previous).max(initial=0.0)), policy, count)
        policy = better
    return run.solution()


def _has_finite_policy(run: Run) -> bool:
    """Whether at gamma 1 the model as given has finite values to evaluate and improve."""
    graph = run.graph
    return run.reduction.finite and bool(graph.reaching(graph.available, graph.having(graph.last_rows)).all())


def _sizes(run: Run, sizes: Model, values: Floats) -> Floats:
    """The size of the terms in each action value. Gains far below any reward are not worth a round."""
    return action_values(sizes, np.abs(values)) + min(run.judge.smallest_reward, run.scale(values)) / 4


def _evaluate_by_sweeps(
    run: Run, sweeps: Sweeps, policy: Ints, start: Floats, most: int | None
) -> tuple[Floats, int, float]:
    """The values, the sweeps that they took, and the last change."""
    values, previous = start.copy(), start.copy()
    sweep = sweeps.following(policy - run.model.first_row[:-1])
    for count in range(1, (most or DEFAULT_MAX_ITERATIONS) + 1):
        previous, values = values, previous
        change = sweep(previous, values)
        run.backups += sweeps.size
        run.track(values, change)
        if run.is_small(change) or count == most:
            return values, count, change
    raise run.gave_up(
        f"a policy's values did not settle in {DEFAULT_MAX_ITERATIONS} sweeps: use the planner named solve",
        values,
    )
