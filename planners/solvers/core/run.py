"""The bookkeeping that the textbook algorithms share, so that each file holds only its own idea."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.model.numbers import whole_number
from planners.kernels.backups import action_values, best_rows
from planners.kernels.model import EPS
from planners.solvers.core.proof import Judge, Proof
from planners.solvers.core.reduction import reduced
from planners.solvers.policies import Policy, policy_actions
from planners.solvers.problem import Problem, as_mdp, check_no_overflow, starting_values
from planners.solvers.results import ConvergenceError, Snapshot, Solution

Callback: TypeAlias = Callable[[Snapshot], object]

DEFAULT_MAX_ITERATIONS = 1_000_000


class Run:
    """One run of a planner: it counts, reports, applies the stopping rule and has the result checked.

    The rule is to stop once a sweep changes no value by epsilon (1 - gamma) / (2 gamma) or more
    (Puterman 1994, theorem 6.3.1). At gamma 1 no such rule exists, so a small change only prompts
    the check, and the sweeps go on for as long as it fails.
    """

    def __init__(
        self,
        problem: Problem,
        gamma: float | None,
        epsilon: float | None,
        max_iterations: int | None = DEFAULT_MAX_ITERATIONS,
        callback: Callback | None = None,
    ) -> None:
        self.mdp = as_mdp(problem, gamma)
        self.max_iterations = (
            np.inf if max_iterations is None else whole_number("max_iterations", max_iterations, 1)
        )
        self.reduction = reduced(self.mdp)
        self.judge = Judge(self.reduction, epsilon)
        self.model = self.reduction.model
        self.iterations = self.backups = 0
        self._callback, gamma = callback, self.mdp.gamma
        self._rule = 0.5 if gamma == 1 else (1 - gamma) / (2 * gamma) if gamma else np.inf
        self._scale = np.inf  # at least max |V|
        self._accepted: Proof | None = None

    def starting_values(self, initial_values: ArrayLike | None) -> Floats:
        """The user's values, or zeros."""
        finite = np.isfinite(self.reduction.restore_values(np.zeros(len(self.model.live))))
        return self.reduction.reduce_values(starting_values(self.mdp, initial_values, self.mdp.live & finite))

    def starting_policy(self, initial_policy: Policy | None) -> Ints:
        """The user's policy, or the first available action everywhere."""
        mdp = self.mdp
        actions = mdp.available.argmax(1) if initial_policy is None else policy_actions(mdp, initial_policy)
        return self.reduction.reduce_policy(self.reduction.original.first_row[:-1] + actions)

    def greedy(self, values: Floats) -> Ints:
        """The policy that is greedy in `values`."""
        return best_rows(self.model, action_values(self.model, values))

    def threshold(self, scale: float) -> float:
        """The change below which the rule fires, if the largest value is `scale`. Never below rounding."""
        return max(self._rule * self.judge.epsilon(scale), 4 * EPS * scale)

    def is_small(self, change: float, values: Floats) -> bool:
        """Whether the rule fires for a sweep that led to `values`."""
        if not change < np.inf:
            check_no_overflow(change)
        self._scale += change
        if self._scale < np.inf and change > self.threshold(self._scale) and self.iterations % 64:
            return False  # decided without a pass over the values
        self._scale = self.judge.scale(values)
        return change < self.threshold(self._scale) or change == 0

    def moved(self) -> None:
        """Note that the values have changed by more than `is_small` has been told."""
        self._scale = np.inf

    def proven(self, values: Floats, change: float, policy: Ints | None = None, exact: bool = False) -> bool:
        """Whether the rule fires and the check agrees.

        Near gamma 1, improvements too small to show in an `exact` evaluation still add up. The check
        makes them in twice the digits, and its values then stand in for `values`.
        """
        if not self.is_small(change, values):
            return False
        proof = self.judge.check(values, policy)
        if exact and not self.judge.accepts(proof):
            proof, _ = self.judge.optimise(proof.policy)
        if self.judge.accepts(proof):
            self._accepted = proof
            return True
        epsilon = self.judge.epsilon(proof.scale)
        if change <= 4 * EPS * proof.scale:
            raise self._out_of_digits(proof)
        self._rule = change / epsilon * max(min(epsilon / 2 / proof.bound, 0.5), 1e-3)
        return False

    def record(
        self, values: Floats, change: float, policy: Ints | None = None, sweeps: int = 0, count: int = 1
    ) -> None:
        """Count iterations and report the last. Raises if no more are allowed and nothing is proven."""
        self.iterations += count
        if self._callback is not None:
            kept = values.copy()
            find_policy = partial(self._actions, kept, None if policy is None else policy.copy())
            restored = self.reduction.restore_values(kept)
            self._callback(Snapshot(self.iterations, restored, change, sweeps, find_policy))
        if self._accepted is None and self.iterations >= self.max_iterations:
            raise self.out_of_iterations(values)

    def _actions(self, values: Floats, policy: Ints | None) -> Ints:
        rows = self.reduction.restore_policy(self.greedy(values.copy()) if policy is None else policy)
        return rows - self.reduction.original.first_row[:-1]

    def ends_with(self, values: Floats, change: float) -> bool:
        """Record an iteration that was one sweep, and tell whether it is the last."""
        proven = self.proven(values, change)
        self.record(values, change)
        return proven

    def solution(self, proof: Proof | None = None) -> Solution:
        """The result: from `proof`, or from the one that `proven` accepted."""
        proof = proof or self._accepted
        assert proof is not None
        if not self.judge.accepts(proof):
            raise self._out_of_digits(proof)
        solution = self.judge.solution(proof, self.iterations, self.backups)
        shortfall = self.reduction.shortfall(solution.values, solution.policy)
        if shortfall > max(self.judge.epsilon(proof.scale), 2 * solution.error_bound):
            raise self._out_of_digits(proof._replace(bound=proof.bound + shortfall))
        return solution

    def out_of_iterations(self, values: Floats) -> ConvergenceError:
        """The error for a run that has used up `max_iterations`."""
        proof = self.judge.quick(values) if self.model.gamma < 1 else self.judge.check(values)
        return self.failure(
            f"no convergence in max_iterations={self.max_iterations}: raise it, or use the planner solve",
            proof,
        )

    def _out_of_digits(self, proof: Proof) -> ConvergenceError:
        why = f"float64 is too coarse to prove epsilon={self.judge.epsilon(proof.scale):.2g} on this model"
        if self.model.gamma > 1 - 1e-9:
            why += ", in which a policy may take very long to end: lower gamma, or raise epsilon"
        return self.failure(why, proof)

    def failure(self, why: str, proof: Proof) -> ConvergenceError:
        """An error that carries the partial result."""
        check_no_overflow(proof.values)
        partial = self.judge.solution(proof, self.iterations, self.backups)
        return ConvergenceError(f"{why}. The values so far are within {partial.error_bound:.2g}", partial)
