"""A policy's discounted value, and its regret split over the states.

The split is the performance difference lemma (Kakade and Langford, 2002):

    V*(start) - V(start) = sum over s, a of visits(s, a) * (V*(s) - Q*(s, a))

At gamma 1 one more term appears: V* - V of each of the policy's recurrent classes, times the chance
of entering it.
"""

from math import isclose
from typing import NamedTuple

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats
from planners.kernels.model import EPS, Model
from planners.scoring.agents import Behaviour
from planners.scoring.endless import losses_per_step, losses_within
from planners.scoring.faint import FAINTEST, TIE, FineSolution, reward_sizes
from planners.scoring.flow import follow_plan, one_step, products, total
from planners.scoring.mistakes import Losses, Mistakes
from planners.scoring.normalized import normalized
from planners.scoring.optimum import (
    action_gaps,
    horizon_gaps,
    optimum,
    payable,
    shortfall,
    value_gaps,
    visits_from,
)
from planners.scoring.parts import by_part, start_values
from planners.scoring.within_limit import horizon_regret
from planners.solvers.core.chain import Chain
from planners.solvers.evaluation import policy_values, state_visits

_ROUNDING = 16 * EPS


class Discounted(NamedTuple):
    """The fields of `Score` that follow the problem's discount. `parts` has columns by part, if any."""

    value: float
    optimal_value: float
    regret: float
    error_bound: float
    normalized: float | None
    mistakes: Mistakes
    notes: tuple[str, ...]
    parts: dict[str, Floats]


class _Evaluation(NamedTuple):
    """A policy's value with its error, its `(S, A)` visits, and the `(S,)` shares of its regret.

    On a model with parts, `earned` is its value in each.
    """

    value: float
    error: float
    visits: Floats
    shares: Floats
    earned: Floats


def discounted(mdp: MDP, policy: Behaviour, horizon: int | None = None) -> Discounted:
    """The value and regret of `policy` from the start. `horizon` matters only where totals are infinite."""
    best, agent = optimum(mdp), _evaluate(mdp, policy)
    if np.isnan(agent.value):
        raise ValueError("this agent's total reward has no limit, so it has no value: pass a gamma below 1")
    if np.isnan(best.start_value - agent.value):
        return _endless(mdp, policy, agent, horizon)
    regret, shares, noise = _reconciled(mdp, agent)
    optimal_value, by_gaps = best.start_value, agent.value + regret
    error = best.start_error if isinstance(best, FineSolution) else best.error_bound
    bound = agent.error + error
    # Near the optimum the gaps have more digits than V*. Far from it, their sum with the value cancels.
    if regret != optimal_value - agent.value and isclose(by_gaps, optimal_value, abs_tol=error):
        optimal_value, bound = by_gaps, bound + abs(by_gaps - optimal_value)

    scaled, notes = normalized(mdp, regret, noise)
    mistakes = Mistakes(mdp, Losses(shares, agent.visits, _gaps(mdp)), best.policy)
    parts = _parts(mdp, agent, shares)
    return Discounted(agent.value, optimal_value, regret, bound, scaled, mistakes, notes, parts)


def policy_regret(mdp: MDP, table: Floats, horizon: int | None = None) -> float:
    """The `regret` that `score` gives checked `(S, A)` probabilities; `inf` if their total has no limit."""
    agent = _evaluate(mdp, Behaviour(table))
    if np.isnan(agent.value):
        return np.inf
    if np.isnan(optimum(mdp).start_value - agent.value):
        return _endless(mdp, Behaviour(table), agent, horizon).regret
    return _reconciled(mdp, agent)[0]


def _reconciled(mdp: MDP, agent: _Evaluation) -> tuple[float, Floats, float]:
    """The regret, shares that sum to it, and the noise by which the lemma's two sides may differ."""
    best, shares = optimum(mdp), agent.shares
    difference, noise, least = best.start_value - agent.value, best.error_bound + agent.error, 0.0
    if difference == np.inf:
        return np.inf, shares, noise
    if isinstance(best, FineSolution):
        sizes = total(mdp.initial, best.sizes) + total(agent.visits, reward_sizes(mdp))
        noise, least = TIE * sizes + FAINTEST, best.resolution
    regret = float(shares.sum())
    if difference > regret + 2 * noise:  # gaps too small to prove one by one have added up
        gaps = shortfall(np.take_along_axis(best.q, best.policy[:, None], axis=1), best.q)
        shares = np.maximum(shares, products(np.where(agent.visits < np.inf, agent.visits, 0), gaps).sum(1))
        regret = float(shares.sum())
    if regret <= least:
        return 0.0, np.zeros(len(shares)), noise
    if noise < min(regret, difference):
        return difference, shares * (difference / regret), noise
    return regret, shares, noise  # near 0, only this side is free of noise


def _endless(mdp: MDP, policy: Behaviour, agent: _Evaluation, horizon: int | None) -> Discounted:
    """The figures where the agent's value and the optimum are the same infinity."""
    best = optimum(mdp)
    if horizon is None:
        losses, regret, error = losses_per_step(mdp, policy)
        measure = "the reward lost per step in the long run. Pass horizon= for the loss within a limit."
    else:
        regret, error = horizon_regret(mdp, policy, horizon)
        losses = losses_within(mdp, policy, horizon_gaps(mdp, horizon), horizon)
        measure = "the return lost within the time limit."
    losses.shares[:] *= regret / (losses.shares.sum() or 1)
    note = f"With no discount and no time limit both values are infinite, so the regret is {measure}"
    mistakes = Mistakes(mdp, losses, best.policy)
    if parts := _parts(mdp, agent, losses.shares):  # a part with a finite value is measured as it is alone
        lost, noise = shortfall(parts["optimal_value"], agent.earned), 2 * best.error_bound
        is_endless = np.isinf(agent.earned) & (lost == 0)
        parts["regret"] = np.where(is_endless, parts["regret"], np.where(lost > noise, lost, 0.0))
    return Discounted(best.start_value, best.start_value, regret, error, None, mistakes, (note,), parts)


def _parts(mdp: MDP, agent: _Evaluation, shares: Floats) -> dict[str, Floats]:
    if mdp.parts is None:
        return {}
    best = start_values(mdp, optimum(mdp).values)
    return {"regret": by_part(mdp, shares), "value": agent.earned, "optimal_value": best}


def _earned(mdp: MDP, weights: Floats, amounts: Floats) -> Floats:
    """The total of `weights` times `amounts` in each part. Both go by state first."""
    return np.empty(0) if mdp.parts is None else by_part(mdp, products(weights, amounts))


def _gaps(mdp: MDP) -> Floats:
    """From a start of finite value, an agent gets to an infinite one only through an infinite gap."""
    return value_gaps(mdp) if abs(optimum(mdp).start_value) < np.inf else action_gaps(mdp)


def _evaluate(mdp: MDP, policy: Behaviour) -> _Evaluation:
    evaluate_table = _with_discount if mdp.gamma < 1 else _without_discount
    if not len(policy.plan):
        return evaluate_table(mdp, policy.table, mdp.initial)
    visits, in_play = follow_plan(mdp, policy.plan, mdp.initial, mdp.gamma)
    rest = evaluate_table(mdp, policy.table, in_play)
    return _Evaluation(
        total(visits, mdp.R) + rest.value,
        _ROUNDING * len(policy.plan) * total(visits, reward_sizes(mdp)) + rest.error,
        visits + rest.visits,
        _gap_shares(mdp, visits) + rest.shares,
        _earned(mdp, visits, mdp.R) + rest.earned,
    )


def _with_discount(mdp: MDP, table: Floats, start: Floats) -> _Evaluation:
    counts = visits_from(mdp, table, start)
    visits, inflow = one_step(mdp, table, counts)
    largest_value = float(np.abs(mdp.R[visits > 0]).max(initial=0)) / (1 - mdp.gamma)
    error = _imbalance(counts, start + inflow) * largest_value
    value = float((visits * payable(mdp)).sum())
    return _Evaluation(value, error, visits, _gap_shares(mdp, visits), _earned(mdp, visits, mdp.R))


def _without_discount(mdp: MDP, table: Floats, start: Floats) -> _Evaluation:
    best, values = optimum(mdp), policy_values(mdp, table)
    value, earned = total(start, values), _earned(mdp, start, values)
    if np.isnan(value) or (np.isinf(value) and value == best.start_value):  # no gap is needed
        return _Evaluation(value, 0.0, np.zeros(table.shape), np.zeros(len(table)), earned)
    counts = state_visits(mdp, table, start)
    recurrent = np.isinf(counts)
    passing = np.where(recurrent, 0.0, counts)
    visits, inflow = one_step(mdp, table, passing)
    arrivals = start + inflow
    error = 0.0
    if np.isfinite(value):
        value = total(visits, mdp.R) + total(arrivals[recurrent], values[recurrent])
        largest_value = float(np.abs(values[counts > 0]).max(initial=0))
        error = _imbalance(passing, np.where(recurrent, 0.0, arrivals)) * largest_value
    visits[recurrent] = np.where(table[recurrent] > 0, np.inf, 0.0)

    shares = _gap_shares(mdp, visits)
    if recurrent.any():
        loss = shortfall(best.values, values)
        noise = TIE * best.sizes if isinstance(best, FineSolution) else best.error_bound
        _charge_ties(mdp, table, recurrent, products(arrivals, np.where(loss > noise, loss, 0.0)), shares)
    return _Evaluation(value, error, visits, shares, earned)


def _charge_ties(mdp: MDP, table: Floats, recurrent: Bools, lost_on_entry: Floats, shares: Floats) -> None:
    """Give each recurrent class that has no action gap its share, in place.

    The optimal policy stays in no class that loses, so the state where the agent follows it least is charged.
    """
    states = np.flatnonzero(recurrent)
    classes = np.unique(Chain(Model.of(mdp), table.flatten()).recurrent_class[states], return_inverse=True)[1]
    order = np.lexsort((table[states, optimum(mdp).policy[states]], classes))
    charged = states[order[np.unique(classes[order], return_index=True)[1]]]
    is_tied = np.bincount(classes, shares[states]) == 0
    shares[charged[is_tied]] = np.bincount(classes, lost_on_entry[states])[is_tied]


def _gap_shares(mdp: MDP, visits: Floats) -> Floats:
    gaps = _gaps(mdp)
    shares: Floats = np.einsum("sa,sa->s", visits, gaps)
    return products(visits, gaps).sum(axis=1) if np.isnan(shares).any() else shares


def _imbalance(counts: Floats, arrivals: Floats) -> float:
    """How far visits are from their flow equation. Times the largest value, it bounds the value's error."""
    return float(np.abs(arrivals - counts).sum() + _ROUNDING * counts.sum())
