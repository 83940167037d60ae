"""Among tied actions, a short way to the goal.

Most ties are harmless, since a detour costs something. Not so in an *idle* state, where one more step
costs nothing that the values can show: at gamma 1 where moves are free, or so far from the goal that
the discount hides it. A greedy policy may there bump into a wall forever, or wait for a rare slip.

Idle states are steered by shortest paths over their tied actions, on which an outcome of probability p
counts as the 1 / p tries that it takes. The new policy stands only if it is proven as good as promised.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats, Ints, ranges
from planners.kernels.residuals import TIE, largest_finite
from planners.solvers.core.chain import Chain
from planners.solvers.core.proof import Judge
from planners.solvers.results import Solution

_WIDTHS = (1e-7, 1e-10, 1e-13, TIE)  # of a tie, as a share of the state's value; each is tried in turn
_ROUNDING = 1e-13  # of an exact evaluation, as a share of the largest value
_WORTH_A_SWITCH = 0.2  # steps
_RAREST = 1e-9  # so that a step still adds to the length of a way


def shortened(judge: Judge, solution: Solution, suspects: Bools | None) -> Solution:
    """`solution`, with a policy that does not dawdle, given the only states in which it might."""
    if suspects is not None and not suspects.any():
        return solution
    mdp, values = judge.reduction.mdp, solution.values
    ruled_out = mdp.R.size - np.count_nonzero(solution.optimal_actions)
    if ruled_out == np.count_nonzero(mdp.live) * (mdp.n_actions - 1):  # all but one in each live state
        return solution
    states = _idle_states(judge, solution)
    if not len(states := states if suspects is None else states[suspects[states]]):
        return solution
    q, sizes = solution.q[states], np.abs(values[states, None])
    gaps, tried = q.max(axis=1, keepdims=True) - q, 0
    for width in _WIDTHS:
        tied = solution.optimal_actions[states] & (gaps <= width * sizes)
        if (count := int(np.count_nonzero(tied))) <= len(states):
            break
        if count != tried:
            policy, tried = _steered(mdp, solution.policy, states, tied), count
            if policy is solution.policy:
                break
            if _is_as_good(judge, solution, policy):
                return replace(solution, policy=policy).named_after(mdp)
    return solution


def _idle_states(judge: Judge, solution: Solution) -> Ints:
    """The states whose value is what their action's reward, paid forever, would come to."""
    model, values = judge.reduction.original, solution.values
    paid = model.R.take(model.first_row[:-1] + solution.policy)
    if 1 - model.gamma > _WIDTHS[0]:
        idle = np.abs(paid - (1 - model.gamma) * values) <= _WIDTHS[0] * np.abs(values)
    else:  # a free way may lead through any state, and rewards may cancel along it
        idle = np.isfinite(values)
        idle &= bool(judge.reduction.error or (idle & model.live & (paid == 0)).any())
    return (idle & model.live).nonzero()[0]


def _steered(mdp: MDP, policy: Ints, states: Ints, tied: Bools) -> Ints:
    """`policy`, in which `states` head over their `tied` actions for a goal, or for any other state."""
    table, n = mdp.outcomes, len(states)
    owner, action = tied.nonzero()
    rows = states[owner] * mdp.n_actions + action
    counts = table.offsets[rows + 1] - table.offsets[rows]
    starts = np.cumsum(counts) - counts
    at = ranges(table.offsets[rows], counts)

    arrived, lost = n, n + 1  # two more nodes
    node = np.full(mdp.n_states, arrived, np.int32)
    node[states] = np.arange(n)
    source, after, chance = np.repeat(owner, counts), table.next_state[at], table.probability[at]
    ending = arrived if mdp.goals is None else np.where(mdp.goals[after], arrived, lost)
    target = np.where(table.terminated[at], ending, node[after])
    if not (target == arrived).any():
        return policy
    bounds = np.searchsorted(source, np.arange(n + 3))
    tries = csr_array((1 / np.maximum(chance, _RAREST), target, bounds), shape=(n + 2, n + 2))
    distance = dijkstra(tries.T, indices=arrived)

    # Only a row that can get nearer will do, so that no circle is closed.
    here, there = np.nan_to_num(distance[source], posinf=0.0), distance[target]
    rise = np.where(there < np.inf, there - here, 1.0)
    drift: Floats = np.full(tied.shape, np.inf)
    drift[tied] = np.where(
        np.minimum.reduceat(rise, starts) < 0, np.add.reduceat(chance * rise, starts), np.inf
    )
    switch = drift.min(axis=1) + _WORTH_A_SWITCH < drift[np.arange(n), policy[states]]
    if not switch.any():
        return policy
    steered = policy.copy()
    steered[states[switch]] = drift.argmin(axis=1)[switch]
    return steered


def _is_as_good(judge: Judge, solution: Solution, policy: Ints) -> bool:
    """Whether `policy` is within twice the error bound of V*, or rounding; and by default, whether it is
    exact on each state's own scale.
    """
    model, values, bound = judge.reduction.original, solution.values, solution.error_bound
    rows, scale = model.first_row[:-1] + policy, largest_finite(values)
    extent, unpaid = judge.reduction.mdp.extent, values == 0
    if not (extent.lowest_reward and extent.highest_reward) and unpaid[policy != solution.policy].all():
        # Nothing cancels, so both policies earn exactly 0 there if they stay among such states for free.
        both = np.append(rows[unpaid], (model.first_row[:-1] + solution.policy)[unpaid])
        if not solution.q.take(both).any():
            return True
    allowed = max(bound, min(_ROUNDING * scale, judge.epsilon(scale) / 2))
    if model.gamma < 1:
        rounding, leak = judge.rounding(scale), 1 - model.gamma
        if (values - solution.q.take(rows)).max() + rounding <= leak * min(allowed, judge.aim(values, scale)):
            return True
        above = (max((solution.q.max(axis=1) - values).max(), 0.0) + rounding) / leak  # at least V* - V
        allowed += max(bound - above, 0.0)
    finite = np.isfinite(values)
    chain, rewards = Chain.of(model, rows[finite]), np.where(finite, model.R[rows], 0.0)
    if rewards[chain.recurrent_class >= 0].any():
        return False
    limits = allowed if judge.asked else np.minimum(allowed, judge.local_epsilons(values))
    return bool((values - chain.total(rewards) <= limits)[finite].all())
