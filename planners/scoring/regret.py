"""A policy's discounted value, and its regret split over the states.

The split is the performance difference lemma (Kakade and Langford, 2002):

    V*(start) - V(start) = sum over s, a of visits(s, a) * (V*(s) - Q*(s, a))

At gamma 1 one more term appears: V* - V of each set of states that the policy never leaves, times
the chance of entering it.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.scoring.agents import Behaviour, uniform_table
from planners.scoring.cache import per_model
from planners.scoring.faint import ACCURACY, FineSolution
from planners.scoring.flow import follow, follow_plan, products, total
from planners.scoring.mistakes import Mistakes
from planners.scoring.optimum import action_gaps, optimum, shortfall
from planners.solvers.evaluation import policy_values, state_visits
from planners.solvers.results import ConvergenceError, Solution

_ROUNDING = 16 * float(np.finfo(np.float64).eps)


class Discounted(NamedTuple):
    """The fields of `Score` that follow the problem's discount and know no time limit."""

    value: float
    optimal_value: float
    regret: float
    error_bound: float
    normalized: float | None
    mistakes: Mistakes


class _Course(NamedTuple):
    """What a policy earns and loses. `visits` is `(S, A)`, and `shares` of the regret `(S,)`."""

    value: float
    error: float
    visits: Floats
    shares: Floats


def discounted(mdp: MDP, policy: Behaviour) -> Discounted:
    """The value and regret of `policy` from the start distribution."""
    best, course = optimum(mdp), _course(mdp, policy)
    bound = best.error_bound + course.error
    noise = bound
    if isinstance(best, FineSolution):
        noise = best.resolution + ACCURACY * total(course.visits, np.abs(mdp.R))
    regret, shares = _reconciled(best, course, noise)
    span = best.start_value - _uniform_value(mdp)
    normalized = 1 - regret / span if 2 * noise < span < np.inf else None
    mistakes = Mistakes(mdp, shares, course.visits)
    optimal_value = max(best.start_value, course.value)  # within its error, V* may fall short of a policy
    return Discounted(course.value, optimal_value, regret, bound, normalized, mistakes)


def policy_regret(mdp: MDP, table: Floats) -> float:
    """The regret of checked `(S, A)` probabilities, as `score` gives it with no time limit.

    Raises:
        ValueError: If their total reward has no limit.
    """
    return discounted(mdp, Behaviour(table)).regret


def _reconciled(best: Solution, course: _Course, noise: float) -> tuple[float, Floats]:
    """The regret, and shares that sum to it. The lemma's two sides differ by the error of V*."""
    shares = course.shares
    difference = 0.0 if best.start_value == course.value else best.start_value - course.value
    if isinstance(best, FineSolution) and difference <= noise:
        return 0.0, np.zeros_like(shares)
    if difference > shares.sum() + 2 * noise:
        if difference == np.inf:  # each action kept an infinite reward in reach, yet the episode ended
            departs = (course.visits > 0) & (np.arange(best.q.shape[1]) != best.policy[:, None])
            return np.inf, np.where(departs.any(axis=1) & (best.values == np.inf), np.inf, shares)
        # Gaps too small to prove one by one have added up.
        gaps = shortfall(np.take_along_axis(best.q, best.policy[:, None], axis=1), best.q)
        shares = np.maximum(shares, products(course.visits, gaps).sum(axis=1))
    regret = float(shares.sum())
    if noise < min(regret, difference) and max(regret, difference) < np.inf:
        return difference, shares * (difference / regret)
    return regret, shares  # near 0, only this side is free of noise


@per_model
def _uniform_value(mdp: MDP) -> float:
    """NaN where there is no such number."""
    try:
        return total(mdp.initial, policy_values(mdp, uniform_table(mdp)))
    except ConvergenceError:  # at gamma 1, a random walk can take longer to end than float64 can count
        return np.nan


def _course(mdp: MDP, policy: Behaviour) -> _Course:
    for_ever = _discounted_course if mdp.gamma < 1 else _undiscounted_course
    if not len(policy.plan):
        return for_ever(mdp, policy.table, mdp.initial)
    visits, in_play = follow_plan(mdp, policy.plan, mdp.initial, mdp.gamma)
    rest = for_ever(mdp, policy.table, in_play)
    return _Course(
        total(visits, mdp.R) + rest.value,
        _ROUNDING * len(policy.plan) * total(visits, np.abs(mdp.R)) + rest.error,
        visits + rest.visits,
        _gap_shares(mdp, visits) + rest.shares,
    )


def _discounted_course(mdp: MDP, table: Floats, start: Floats) -> _Course:
    counts = state_visits(mdp, table, start)
    visits, inflow = follow(mdp, table, counts, 1, mdp.gamma)
    largest_value = float(np.abs(mdp.R[visits > 0]).max(initial=0)) / (1 - mdp.gamma)
    error = _imbalance(counts, start + inflow) * largest_value
    return _Course(total(visits, mdp.R), error, visits, _gap_shares(mdp, visits))


def _undiscounted_course(mdp: MDP, table: Floats, start: Floats) -> _Course:
    best, values = optimum(mdp), policy_values(mdp, table)
    value = total(start, values)
    if np.isnan(value):
        raise ValueError("this agent's total reward has no limit, so it has no value: pass a gamma below 1")
    start = np.where(np.isinf(values) & (values == best.values), 0.0, start)  # nothing is lost from there
    counts = state_visits(mdp, table, start)
    for_ever = np.isinf(counts)
    passing = np.where(for_ever, 0.0, counts)
    visits, inflow = follow(mdp, table, passing, 1, 1.0)
    arrivals = start + inflow
    error = 0.0
    if np.isfinite(value):
        value = total(visits, mdp.R) + total(arrivals[for_ever], values[for_ever])
        largest_value = float(np.abs(values[counts > 0]).max(initial=0))
        error = _imbalance(passing, np.where(for_ever, 0.0, arrivals)) * largest_value
    visits[for_ever] = np.where(table[for_ever] > 0, np.inf, 0.0)

    shares = _gap_shares(mdp, visits)
    if for_ever.any():
        loss = shortfall(best.values, values)
        lost_on_entry = products(arrivals, np.where(loss > best.error_bound, loss, 0.0))
        _charge_tied_loops(mdp, table, for_ever, lost_on_entry, shares)
    return _Course(value, error, visits, shares)


def _charge_tied_loops(
    mdp: MDP, table: Floats, for_ever: Bools, lost_on_entry: Floats, shares: Floats
) -> None:
    """Give each loop that has no action gap its share, in place.

    The optimal policy stays in no loop that loses, so the state where the agent follows it least is charged.
    """
    states, loop = np.flatnonzero(for_ever), _loops(mdp, table, for_ever)
    order = np.lexsort((table[states, optimum(mdp).policy[states]], loop))
    charged = states[order[np.unique(loop[order], return_index=True)[1]]]
    is_tied = np.bincount(loop, shares[states]) == 0
    shares[charged[is_tied]] = np.bincount(loop, lost_on_entry[states])[is_tied]


def _loops(mdp: MDP, table: Floats, for_ever: Bools) -> Ints:
    """For each state of `for_ever`, a number from 0 up for the loop that it is in."""
    rows = mdp.outcomes.rows()
    moves = ((table > 0) & for_ever[:, None]).ravel()[rows]
    edges = rows[moves] // mdp.n_actions, mdp.outcomes.next_state[moves]
    graph = csr_array((np.ones(moves.sum()), edges), shape=(mdp.n_states, mdp.n_states))
    _, labels = connected_components(graph, directed=False)
    return np.unique(labels[for_ever], return_inverse=True)[1]


def _gap_shares(mdp: MDP, visits: Floats) -> Floats:
    shares: Floats = products(visits, action_gaps(mdp)).sum(axis=1)
    return shares


def _imbalance(counts: Floats, arrivals: Floats) -> float:
    """How far visits are from their flow equation. Times the largest value, it bounds the value's error."""
    return float(np.abs(arrivals - counts).sum() + _ROUNDING * counts.sum())
