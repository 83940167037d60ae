"""The bookkeeping that the textbook algorithms share, so that each file holds only its own idea."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.model.numbers import whole_number
from planners.kernels.backups import action_values, best_rows, count_backups
from planners.kernels.model import EPS
from planners.kernels.residuals import largest_finite
from planners.solvers.core.chain import Chain
from planners.solvers.core.graph import Graph
from planners.solvers.core.proof import Judge, Proof
from planners.solvers.core.reduction import Reduction, reduced
from planners.solvers.core.target import Target
from planners.solvers.core.ties import shortened
from planners.solvers.policies import Policy, policy_actions
from planners.solvers.problem import Problem, as_mdp, check_no_overflow, starting_values
from planners.solvers.results import ConvergenceError, Snapshot, Solution

Callback: TypeAlias = Callable[[Snapshot], object]

DEFAULT_MAX_ITERATIONS = 1_000_000
_PATIENCE = 50_000  # iterations spent on approaching a target, beyond those that the size of the model needs


class Run:
    """One run of a planner: it counts, reports, applies the stopping rule and has the result checked.

    The rule is to stop once a sweep changes no value by epsilon (1 - gamma) / (2 gamma) or more
    (Puterman 1994, theorem 6.3.1). At gamma 1 no such rule exists, so a small change only prompts
    the check, and the sweeps go on for as long as it fails.

    `model` is the MDP as given, so that the iterates are the textbook's. At gamma 1 those may never reach
    V*. They are then stopped once they come no nearer, and the check's own optimum is the result.
    """

    def __init__(
        self,
        problem: Problem,
        gamma: float | None,
        epsilon: float | None,
        max_iterations: int | None = DEFAULT_MAX_ITERATIONS,
        callback: Callback | None = None,
        reduction: Reduction | None = None,
    ) -> None:
        self.mdp = as_mdp(problem, gamma)
        self.max_iterations = (
            np.inf if max_iterations is None else whole_number("max_iterations", max_iterations, 1)
        )
        self.reduction = reduction or reduced(self.mdp)
        self.judge = Judge(self.reduction, epsilon)
        merged = self.reduction.model is not self.reduction.original
        self._view = Reduction(self.mdp) if merged else self.reduction  # from `model` to the MDP
        self.model = self._view.model
        self.iterations = self.backups = 0
        self._callback, gamma = callback, self.mdp.gamma
        self._rule = 0.5 if gamma == 1 else (1 - gamma) / (2 * gamma) if gamma else np.inf
        self._scale, self._threshold = np.inf, 0.0  # at least max |V|, and the change that is then small
        self._result: Proof | Solution | None = None
        self._target: Target | None = None
        self._next_review, self._last_distance = 128 + 2 * self.mdp.n_states, np.inf

    def use_merged_model(self) -> None:
        """Work on the model in which Bellman's equation has one solution. Call this first."""
        self._view, self.model = self.reduction, self.reduction.model

    @property
    def _unmerged(self) -> bool:
        return self._view is not self.reduction

    @property
    def graph(self) -> Graph:
        """Searches over `model`."""
        return self.reduction.graph if self._unmerged else self.judge.graph

    @property
    def proven(self) -> bool:
        """Whether there is a result."""
        return self._result is not None

    @property
    def has_target(self) -> bool:
        """Whether the rule has proved too coarse, and the iterates are held against the optimum."""
        return self._target is not None

    def starting_values(self, initial_values: ArrayLike | None) -> Floats:
        """The user's values, or zeros."""
        finite = np.isfinite(self.reduction.restore_values(np.zeros(len(self.reduction.model.live))))
        return self._view.reduce_values(starting_values(self.mdp, initial_values, self.mdp.live & finite))

    def starting_policy(self, initial_policy: Policy | None) -> Ints:
        """The user's policy, or the first available action everywhere."""
        mdp = self.mdp
        actions = mdp.available.argmax(1) if initial_policy is None else policy_actions(mdp, initial_policy)
        return self._view.reduce_policy(self.reduction.original.first_row[:-1] + actions)

    def greedy(self, values: Floats) -> Ints:
        """The policy that is greedy in `values`."""
        return best_rows(self.model, action_values(self.model, values))

    def evaluated(self, policy: Ints) -> Proof | None:
        """The quick proof of the exact values of `policy`, once it has been made to stop. `None` if that
        takes it more steps than float64 can count.
        """
        policy = self.judge.stopping(policy)
        self.backups += count_backups(self.model)
        try:
            return self.judge.quick(Chain.of(self.model, policy).total(self.model.R[policy]))
        except ConvergenceError:
            return None

    def threshold(self, scale: float) -> float:
        """The change below which the rule fires, if the largest value is `scale`. Never below rounding."""
        return max(self._rule * self.judge.epsilon(scale), 4 * EPS * scale)

    def scale(self, values: Floats) -> float:
        """The size of the largest finite value that `values` stand for."""
        return largest_finite(self._view.restore_values(values))

    def track(self, values: Floats, change: float) -> None:
        """Note a sweep that led to `values`. They are only measured if the rule might fire."""
        if not change < np.inf:
            check_no_overflow(change)
        self._scale += change
        self._threshold = self.threshold(self._scale)
        if self._scale == np.inf or change <= self._threshold or not self.iterations % 64:
            self._scale = self.scale(values)
            self._threshold = self.threshold(self._scale)

    def is_small(self, change: float) -> bool:
        """Whether the rule fires for the sweep last tracked."""
        return change < self._threshold or change == 0

    def moved(self) -> None:
        """Note that the values have changed by more than `track` has been told."""
        self._scale = np.inf

    def check(self, values: Floats, change: float, policy: Ints | None = None, exact: bool = False) -> None:
        """Apply the rule and, if it fires, the check. `proven` tells the outcome.

        Near gamma 1, improvements too small to show in an `exact` evaluation still add up. The check
        makes them in twice the digits, and its values then stand in for `values`.
        """
        self.track(values, change)
        if not self.is_small(change) and (self.reduction.finite or not self._unmerged):
            return  # infinite values never settle, so beside them the rule says nothing
        if not self._unmerged and not self.has_target:
            proof = self.judge.check(values, policy)
            if exact and not self.judge.accepts(proof):
                proof, _ = self.judge.optimise(proof.policy)
            if not self.judge.accepts(proof):
                self._tighten(proof, change)
                return
            if self.judge.serves_every_state(proof):
                self._result = proof
                return
            self._target = self._target_from(proof)
        target = self._find_target(values)
        restored = self._view.restore_values(values)
        if change == 0 or target.distance(restored) <= 1:
            self._result = target.solution(restored)

    def _tighten(self, proof: Proof, change: float) -> None:
        if change <= 4 * EPS * proof.scale:
            raise self._out_of_digits(proof)
        epsilon = self.judge.epsilon(proof.scale)
        self._rule = change / epsilon * max(min(epsilon / 2 / proof.bound, 0.5), 1e-3)

    def _find_target(self, values: Floats) -> Target:
        if self._target is None:
            guess = self.judge.quick(self.reduction.reduce_values(values))
            self._target = self._target_from(self.judge.optimise(guess.policy)[0])
        return self._target

    def _target_from(self, proof: Proof) -> Target:
        optimum = self.solution(proof)
        slack = 0.99 * (self.judge.epsilon(proof.scale) / 2 - optimum.error_bound)
        tolerance = np.full(self.mdp.n_states, slack)
        if self.judge.asked is None:
            tolerance = np.minimum(tolerance, self.judge.local_epsilons(optimum.values) / 100)
        self._next_review += self.iterations
        return Target(self.reduction.original, self.mdp.initial, optimum, tolerance)

    def _review(self, values: Floats) -> None:
        """Settle for the target if the iterates have come no nearer since the last review."""
        target, restored = self._find_target(values), self._view.restore_values(values)
        distance, out_of_patience = target.distance(restored), _PATIENCE + 4 * self.mdp.n_states
        if not 1 < distance < 0.99 * self._last_distance or self.iterations > out_of_patience:
            self._result = target.solution(restored)
        self._next_review, self._last_distance = 2 * self.iterations, distance

    def record(
        self, values: Floats, change: float, policy: Ints | None = None, sweeps: int = 0, count: int = 1
    ) -> None:
        """Count iterations and report the last. Raises if no more are allowed and nothing is proven."""
        self.iterations += count
        if self._callback is not None:
            kept = values.copy()
            find_policy = partial(self._actions, kept, None if policy is None else policy.copy())
            restored = self._view.restore_values(kept)
            self._callback(Snapshot(self.iterations, restored, change, sweeps, find_policy))
        if self.iterations >= self._next_review and (self._unmerged or self.has_target) and not self.proven:
            self._review(values)
        if self.iterations >= self.max_iterations and not self.proven:
            why = f"no convergence in max_iterations={self.max_iterations}: raise it, or use planners.solve"
            raise self.gave_up(why, values)

    def _actions(self, values: Floats, policy: Ints | None) -> Ints:
        rows = self._view.restore_policy(self.greedy(values.copy()) if policy is None else policy)
        return rows - self.reduction.original.first_row[:-1]

    def finish_sweep(self, values: Floats, change: float) -> None:
        """Check and record an iteration that was one sweep. `proven` then tells whether it was the last."""
        self.check(values, change)
        self.record(values, change)

    def solution(self, proof: Proof | None = None) -> Solution:
        """The result: from `proof`, or the one that `check` accepted."""
        result = proof or self._result
        assert result is not None
        if isinstance(result, Solution):
            return replace(result, iterations=self.iterations, backups=self.backups).named_after(self.mdp)
        proof = result
        if self.judge.accepts(proof) and not self.judge.serves_every_state(proof):
            proof = self.judge.refined(proof)
        if not self.judge.accepts(proof):
            raise self._out_of_digits(proof)
        solution = self.judge.solution(proof, self.iterations, self.backups)
        shortfall = self.reduction.shortfall(solution.values, solution.policy)
        if shortfall > max(self.judge.epsilon(proof.scale), 2 * solution.error_bound):
            raise self._out_of_digits(proof._replace(bound=proof.bound + shortfall))
        return shortened(self.judge, solution, proof.dawdling)

    def gave_up(self, why: str, values: Floats) -> ConvergenceError:
        """The error for a run that got no further than `values`."""
        values = self.reduction.reduce_values(values) if self._unmerged else values
        return self.failure(
            why, self.judge.quick(values) if self.model.gamma < 1 else self.judge.check(values)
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
