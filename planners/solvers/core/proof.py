"""Proving how close values and a policy are to the optimum, whichever algorithm found them.

Both proofs rest on the monotony of Bellman's operator: if T U <= U then V* <= U, and if
T_pi L >= L for a policy that stops, then L <= V_pi <= V*.

- The quick proof takes U, L = V +- residual / (1 - gamma).
- The sharp proof takes the policy's exact values, plus or minus a small allowance for each step
  that it is expected to take. It needs no discount, so it serves at and near gamma 1.
"""

import sys
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.kernels.backups import action_values, surely_better
from planners.kernels.compensated import precise_advantages
from planners.kernels.model import EPS, Model
from planners.kernels.residuals import TIE, advantages, largest_finite, residual, rows_within, start_value
from planners.kernels.scales import least_scale, smallest_nonzero
from planners.solvers.core.chain import Chain
from planners.solvers.core.graph import Graph
from planners.solvers.core.local import LOCAL_ACCURACY, doubts, locally_optimal
from planners.solvers.core.plateaus import Enclosure, enclosures
from planners.solvers.core.reduction import Reduction
from planners.solvers.core.sharp import enclose
from planners.solvers.problem import check_epsilon
from planners.solvers.results import Solution

DEFAULT_ACCURACY = 1e-8
_MOST_SHARP_ROUNDS = 200


class Proof(NamedTuple):
    """`max |values - V*| <= bound`, and `policy` loses at most `2 * bound`.

    `residual` is max |TV - V|, and `scale` max |V|. `errors` holds each state's own, where `bound`
    is too coarse for some. `dawdling` marks the states in which `policy` may take a needlessly long way,
    if that is not all of them.
    """

    values: Floats
    policy: Ints
    q: Floats
    residual: float
    scale: float
    bound: float
    errors: Floats | None = None
    dawdling: Bools | None = None


class Judge:
    """Says what is accurate enough, and proves it of values that come with no bound."""

    def __init__(self, reduction: Reduction, epsilon: float | None) -> None:
        check_epsilon(epsilon)
        self.reduction, self.model, self.asked = reduction, reduction.model, epsilon

    @cached_property
    def graph(self) -> Graph:
        """Searches over the model."""
        return self.reduction.graph if self.model is self.reduction.original else Graph(self.model)

    @cached_property
    def smallest_reward(self) -> float:
        """The least size of a reward other than 0. No state's scale counts as smaller."""
        return (
            min(smallest_nonzero(self.reduction.original.reward), self.reduction.mdp.extent.largest_reward)
            or 1.0
        )

    def stopping(self, policy: Ints) -> Ints:
        """`policy`, turned towards an ending wherever no discount stops it, so that its values are finite."""
        return self.graph.ending_policy(policy) if self.model.gamma == 1 else policy

    def epsilon(self, scale: float) -> float:
        """The accuracy to reach if the largest value is `scale`."""
        if self.asked is not None:
            return self.asked
        if scale > DEFAULT_ACCURACY * self.reduction.mdp.extent.largest_reward:
            return DEFAULT_ACCURACY * scale
        return DEFAULT_ACCURACY * max(scale, DEFAULT_ACCURACY * self.smallest_reward)  # never 0

    def aim(self, values: Floats, scale: float) -> float:
        """`epsilon`, or by default what the state of the smallest scale needs if that is less."""
        epsilon = self.epsilon(scale)
        enough = epsilon / LOCAL_ACCURACY
        if self.asked is not None or (least := least_scale(self.model, values, enough)) >= enough:
            return epsilon
        return min(epsilon, LOCAL_ACCURACY * max(least, self.smallest_reward))

    def local_epsilons(self, values: Floats) -> Floats:
        """The default accuracy of each of the MDP's `values`."""
        return LOCAL_ACCURACY * np.maximum(np.abs(values), self.smallest_reward)

    def serves_every_state(self, proof: Proof) -> bool:
        """Whether an accepted `proof` is also good enough on each state's own scale."""
        if self.asked is not None or proof.errors is not None:
            return True
        doubt = 2 * (proof.bound + self.rounding(proof.scale))
        return doubt <= LOCAL_ACCURACY * self.smallest_reward or (
            doubt <= LOCAL_ACCURACY * least_scale(self.model, proof.values, 2 * doubt / LOCAL_ACCURACY)
        )

    def refined(self, proof: Proof) -> Proof:
        """An accepted `proof`, made exact on each state's own scale. Its policy only gets better."""
        values, policy, errors = locally_optimal(
            self.model, self.stopping(proof.policy), self.smallest_reward
        )
        moved = (proof.bound + float(np.abs(values - proof.values).max())) * (1 + 4 * EPS)
        fine = self.quick(values)
        fine = fine._replace(bound=min(fine.bound, moved))
        if not self.accepts(fine):
            fine = self.check(values, policy)
        return fine._replace(policy=policy, errors=errors)

    def scale(self, values: Floats) -> float:
        """The size of the largest finite value that `values` stand for."""
        return largest_finite(self.reduction.restore_values(values))

    def accepts(self, proof: Proof) -> bool:
        """Whether `proof` is good enough."""
        bound = proof.bound + self.reduction.error
        if self.asked is None and proof.scale <= 2 * bound:  # V* may be 0 everywhere
            return bound <= DEFAULT_ACCURACY / 2 * self.smallest_reward
        return bound <= self.epsilon(proof.scale - bound) / 2

    def rounding(self, scale: float) -> float:
        """A bound on the rounding in an action value near its state's value, if max |V| is `scale`.

        Its rewards add up to at most twice that in size, or more by what gains and costs cancel.
        """
        extent = self.reduction.mdp.extent
        cancelled = 2 * min(-extent.lowest_reward, extent.highest_reward)
        return (extent.most_outcomes + 4) * EPS * (4 * scale + cancelled)

    def quick(self, values: Floats) -> Proof:
        """The proof from one sweep. It holds for the greedy policy, and for any that ties with it."""
        model, q = self.model, action_values(self.model, values)
        policy, largest, scale = residual(model, values, q)
        if model.gamma == 1:
            scale = self.scale(values)
            return Proof(values, policy, q, largest, scale, np.inf)
        rounding = self.rounding(scale + largest)
        bound = (largest + rounding + TIE * (scale + largest)) / (1 - model.gamma) * (1 + 4 * EPS)
        return Proof(values, policy, q, largest, scale, bound)

    def check(self, values: Floats, preferred: Ints | None = None) -> Proof:
        """The quick proof of `values`; or the sharp one, if the discount is too weak for the quick.

        The proof is for the `preferred` policy wherever that ties with the greedy one.
        """
        proof = self.quick(values)
        if preferred is not None:
            best = proof.q[proof.policy]
            np.copyto(proof.policy, preferred, where=proof.q[preferred] >= best - TIE * np.abs(best))
        if self.accepts(proof) or not np.isfinite(values).all():
            return proof
        optimum, _ = self.optimise(proof.policy)
        bound = (float(np.abs(values - optimum.values).max()) + optimum.bound) * (1 + 4 * EPS)
        return proof._replace(policy=optimum.policy, bound=bound) if bound < proof.bound else proof

    def optimise(self, policy: Ints) -> tuple[Proof, int]:
        """Improve `policy` until the sharp proof holds for its values. Also counts the policies evaluated."""
        proof, rounds = self._optimise(policy, precise=False)
        if self.accepts(proof) or not np.isfinite(proof.values).all():
            return proof, rounds
        for attempt in self._further_attempts(proof.policy):
            proof = attempt if attempt.bound < proof.bound else proof
            if self.accepts(proof):
                break
        return proof, rounds

    def _further_attempts(self, policy: Ints) -> Iterator[Proof]:
        yield self._optimise(policy, precise=True)[0]  # for gains and costs that cancel over many steps
        if self.model.gamma == 1:
            for values, better, bound in enclosures(self.graph, policy, self._optimum_of):
                yield self.quick(values)._replace(policy=better, bound=bound)

    def _optimum_of(self, model: Model, policy: Ints) -> Enclosure:
        proof, _ = Judge(Reduction(self.reduction.mdp, model), self.asked)._optimise(policy, precise=False)
        return Enclosure(proof.values, proof.policy, proof.bound)

    def _allowance(self, values: Floats, scale: float, steps: Floats) -> float:
        """What each step may lose, so that all of them stay well within the accuracy aimed at."""
        aim = max(self.aim(values, scale), 1e-12 * scale)
        return float(min(self.epsilon(scale), DEFAULT_ACCURACY * scale, aim) / 16 / steps.max())

    def _optimise(self, policy: Ints, precise: bool) -> tuple[Proof, int]:
        """Policy iteration in two phases. The first switches while that gains more than the allowance and
        rounding. The second tries the sharp proof, and takes the rows that stand in its way. It never hands
        back, as the two would undo each other's switches.
        """
        model = self.model
        policy = self.stopping(policy)
        chain, allowance, bound, sharp_rounds = Chain.of(model, policy), np.inf, np.inf, 0
        for rounds in count(1):
            values = chain.total(model.R[policy])
            steps = chain.total(np.ones(len(values)))
            if not np.isfinite(values).all():
                break
            advantage, error = (
                precise_advantages(model, values) if precise else advantages(model, values, True)
            )
            scale = self.scale(values)
            allowance = min(allowance, self._allowance(values, scale, steps))
            noise = allowance + 256 * EPS * np.abs(values).max()
            better = surely_better(model, policy, advantage - error, advantage + error + noise)
            if sharp_rounds or np.array_equal(better, policy) or rounds > 10 * len(values) + 1000:
                remainder, width, better = enclose(model, chain, policy, advantage, error, allowance, steps)
                sharp_rounds += 1
                patience = _MOST_SHARP_ROUNDS if EPS * steps.max() < 1 else 4  # margins drown in rounding
                if np.array_equal(better, policy) or sharp_rounds > patience:
                    if width < np.inf:
                        values = values + remainder
                        bound = (width + EPS * float(np.abs(values).max())) * (1 + 4 * EPS)
                    break
            better_chain = Chain.of(model, better)
            if not len(better_chain.anchors):
                policy, chain = better, better_chain
            elif allowance > EPS * EPS * scale:
                allowance /= 1024  # it was enough to pay for staying in a recurrent class
            else:
                break
        proof = self.quick(values)
        return (proof._replace(policy=policy, bound=bound) if bound < proof.bound else proof), rounds

    def solution(self, proof: Proof, iterations: int, backups: int) -> Solution:
        """`proof` in the terms of the MDP that the user gave."""
        reduction, mdp = self.reduction, self.reduction.mdp
        original, values, q = reduction.original, reduction.restore_values(proof.values), proof.q
        if mdp.gamma == 1 and self.accepts(proof):
            reduction.check_optimum(proof.policy)
        if reduction.model is not original:
            q = action_values(original, values)
            q[np.isnan(q)] = -np.inf  # unavailable in a state of endless gain, or a risk of endless loss
        bound = proof.bound + reduction.error
        doubt = min((1 + mdp.gamma) * bound + self.rounding(proof.scale + bound), sys.float_info.max)
        optimal = rows_within(original, values, q, doubt)
        if proof.errors is not None:
            errors = proof.errors[reduction.node] + reduction.error
            optimal &= q >= values[original.states()] - doubts(original, values, errors)
        return Solution(
            values=values,
            q=q.reshape(mdp.R.shape),
            policy=reduction.restore_policy(proof.policy) - original.first_row[:-1],
            optimal_actions=optimal.reshape(mdp.R.shape),
            start_value=start_value(mdp.initial, values),
            error_bound=bound,
            iterations=iterations,
            backups=backups,
        ).named_after(mdp)
