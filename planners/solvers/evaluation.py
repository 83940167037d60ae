"""Exact values and visits of a given policy."""

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats
from planners.kernels.model import EPS, Model
from planners.solvers.core.chain import Chain
from planners.solvers.core.gain import ZERO_GAIN
from planners.solvers.core.graph import Graph
from planners.solvers.policies import Policy, as_probabilities
from planners.solvers.problem import Problem, as_mdp, check_no_overflow


def evaluate(problem: Problem, policy: Policy, *, gamma: float | None = None) -> Floats:
    """The exact values `(S,)` of a policy, given as `(S,)` actions or `(S, A)` probabilities.

        V = R_pi + gamma P_pi V

    At gamma 1 a value may be infinite. Where the total reward has no limit, a ValueError says so.
    """
    mdp = as_mdp(problem, gamma)
    values = policy_values(mdp, as_probabilities(mdp, policy))
    if np.isnan(values).any():
        raise ValueError(
            f"from {mdp.state_name(int(np.isnan(values).argmax()))} this policy's total reward has no limit:"
            " it gains and loses forever. Use a gamma below 1"
        )
    return values


def occupancy(problem: Problem, policy: Policy, *, gamma: float | None = None) -> Floats:
    """The expected discounted number of times `(S, A)` that a policy takes each action, from the start.

        d = initial + gamma d P_pi,    occupancy(s, a) = d(s) pi(a | s)

    Weighted by `R`, it sums to the policy's value. At gamma 1 it is `inf` where the policy loops forever.
    """
    mdp = as_mdp(problem, gamma)
    table = as_probabilities(mdp, policy)
    return np.where(table > 0, state_visits(mdp, table)[:, None], 0.0) * table


def policy_values(mdp: MDP, table: Floats) -> Floats:
    """`evaluate` for a checked table of probabilities. NaN marks a total with no limit."""
    model, share = Model.of(mdp), _shares(table)
    chain = Chain(model, share)
    rewards = _mean(table, mdp.R)
    if not len(chain.anchors):
        values = chain.total(rewards)
        check_no_overflow(values)
        return values

    graph = Graph(model)
    paid = graph.rewards.reshape(table.shape)
    rewards = _mean(table, paid)
    rewards[np.abs(rewards) <= mdp.n_actions * EPS * _mean(table, np.abs(paid))] = 0.0
    rises, falls = chain.per_class(rewards > 0) > 0, chain.per_class(rewards < 0) > 0
    if (rises & falls).any():  # such a class goes by its gain; with none, its total swings both ways
        gains, noise = chain.class_gains(rewards), ZERO_GAIN * chain.class_gains(np.abs(rewards))
        rises, falls = rises & (~falls | (gains >= -noise)), falls & (~rises | (gains <= noise))

    def leading_to(classes: Bools) -> Bools:
        return graph.reaching(share > 0, np.append(classes, False)[chain.recurrent_class])

    up, down = leading_to(rises), leading_to(falls)
    finite = chain.total(np.where(up | down, 0.0, rewards))
    return np.where(up, np.where(down, np.nan, np.inf), np.where(down, -np.inf, finite))


def state_visits(mdp: MDP, table: Floats, start: Floats | None = None) -> Floats:
    """Expected discounted visits `(S,)` for a checked table, from the start or from the weights `start`."""
    chain = Chain(Model.of(mdp), _shares(table))
    visits = chain.visits(mdp.initial if start is None else start)
    if len(chain.anchors):
        visits[np.append(visits[chain.anchors] > 0, False)[chain.recurrent_class]] = np.inf
    return visits


def _shares(table: Floats) -> Floats:
    return np.require(table, float, ["C", "W"]).ravel()


def _mean(table: Floats, per_action: Floats) -> Floats:
    mean: Floats = np.einsum("sa,sa->s", table, np.where(table > 0, per_action, 0.0))
    return mean
