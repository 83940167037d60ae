"""What a policy can earn at gamma 1 by never ending: ever more, nothing net, or only a loss."""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.kernels.backups import best_rows
from planners.kernels.residuals import advantages
from planners.solvers.core.gain import ZERO_GAIN, best_gain
from planners.solvers.core.graph import Graph
from planners.solvers.core.linear import check_steps


class EndComponents(NamedTuple):
    """The end components that are worth staying in.

    Attributes:
        growing, policy: The states in which reward can grow forever, and there the rows that make it.
        free, label: The rows of the components that cost nothing net, and each state's component.
        potential: A free row pays what it loses of this. It is 0 where free rows pay nothing at all.
        doubt: The largest cost that a free row may have, since it cannot be told from rounding.
    """

    growing: Bools
    policy: Ints
    free: Bools
    label: Ints
    potential: Floats
    doubt: float


def whole_sets(label: Ints, states: Bools) -> Bools:
    """The states that share a label with one of `states`."""
    marked = np.zeros(len(label) + 1, bool)
    marked[label[states]] = True
    return marked[label]


def classify_components(graph: Graph) -> EndComponents:
    """Narrow the end components down to their best rows, until only free ones are left.

    Rounding grows with the largest numbers in a component. So each round only drops the rows that
    surely cost something, and looks at the rest afresh: a huge penalty cannot hide a small gain.
    """
    model, rewards, state_of = graph.model, graph.rewards, graph.state_of
    growing, policy = np.zeros(len(model.live), bool), model.first_row[:-1].copy()
    can_gain = ((rewards > 0) & (graph.ending == 0)).any()
    candidates = graph.available if can_gain else rewards == 0
    while True:
        label, inside = graph.end_components(candidates)
        if not (inside & (rewards != 0)).any():
            return EndComponents(growing, policy, inside, label, np.zeros(len(label)), 0.0)
        found = _judge_components(graph, label, inside)
        growing |= found.growing
        policy[found.growing] = found.policy[found.growing]
        candidates = found.free & ~growing[state_of]
        if np.array_equal(candidates, inside):
            return found._replace(growing=growing, policy=policy)


def _judge_components(graph: Graph, label: Ints, inside: Bools) -> EndComponents:
    """One round. Its `free` rows are those of `inside` that may yet turn out to be."""
    model, rewards, state_of = graph.model, graph.rewards, graph.state_of
    paid = graph.having(inside & (rewards > 0))
    gains, loses = whole_sets(label, paid), whole_sets(label, graph.having(inside & (rewards < 0)))
    growing, mixed, unpaid = gains & ~loses, gains & loses, inside & (rewards == 0)
    policy = best_rows(model, np.where(inside, rewards, -np.inf))
    graph.steer(policy, inside, paid)
    if not mixed.any():
        return EndComponents(growing, policy, unpaid, label, np.zeros(len(label)), 0.0)

    # Signs alone do not tell, so find the best gain inside each. At gain 0 the bias is a potential.
    gain, turnover, bias, policy, _ = best_gain(model, inside & mixed[state_of], policy)
    growing |= whole_sets(label, mixed & (gain > ZERO_GAIN * turnover))
    if (growing & mixed).any() and not np.isfinite(bias).all():  # growth needs no bias: judge the rest afresh
        return EndComponents(growing, policy, inside, label, np.zeros(len(label)), 0.0)
    check_steps(bias)
    noise = np.zeros(len(label))
    np.maximum.at(noise, label[mixed], 4 * ZERO_GAIN * (np.abs(model.R[policy]) + np.abs(bias))[mixed])
    noise = noise[label]
    level = mixed & ~growing & whole_sets(label, gain >= -noise)
    potential = np.where(level, bias, 0.0)
    advantage, error = advantages(model, potential, True)
    # A row that rarely moves is repeated until it does, and so is any small cost that it has.
    balanced = advantage + error >= np.minimum(gain, 0)[state_of] - noise[state_of] * graph.chance_to_move
    narrowed = whole_sets(label, graph.having(inside & ~balanced))
    level &= narrowed | whole_sets(label, gain >= -ZERO_GAIN * turnover)
    free = np.where(level[state_of], inside & balanced, unpaid)
    return EndComponents(growing, policy, free, label, potential, float(noise[level].max(initial=0.0)))
