"""Exact values and visits of a given policy."""

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats
from planners.kernels.model import EPS, Model
from planners.solvers.core.chain import Chain
from planners.solvers.core.gain import ZERO_GAIN
from planners.solvers.core.graph import Graph
from planners.solvers.core.linear import check_steps
from planners.solvers.problem import check_no_overflow


def policy_values(mdp: MDP, table: Floats) -> Floats:
    """The values `(S,)` of a checked table of probabilities. NaN marks a total with no limit."""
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
    check_steps(visits)
    if len(chain.anchors):
        visits[np.append(visits[chain.anchors] > 0, False)[chain.recurrent_class]] = np.inf
    return visits


def _shares(table: Floats) -> Floats:
    return np.require(table, float, ["C", "W"]).ravel()


def _mean(table: Floats, per_action: Floats) -> Floats:
    mean: Floats = np.einsum("sa,sa->s", table, np.where(table > 0, per_action, 0.0))
    return mean
