"""A proof at gamma 1 for models in which a near-optimal policy can put off the end almost forever.

On a map with many pits and little slip, a policy can lean against the drift for 1e30 steps at next
to no loss. No allowance per step survives that, so V* is enclosed between two easier models.

- Below: the one policy that is best under a faint discount, and so does not dawdle.
- Above: the model in which each *plateau*, a set of states of equal value, is merged into one.
  Moving within a plateau for free can only help, and it leaves nowhere to dawdle.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.backups import action_values, best_rows
from planners.kernels.graphs import crossing_rows
from planners.kernels.model import EPS, Model
from planners.solvers.core.graph import Graph
from planners.solvers.core.quotient import Quotient, merge

_FAINT_DISCOUNTS = (1 - 1e-12, 1 - 1e-14)
_PLATEAU_WIDTHS = (1e-14, 1e-12, 1e-10)  # relative to the largest value


class Enclosure(NamedTuple):
    """`max |values - V*| <= bound`, and `policy` loses at most `2 * bound`."""

    values: Floats
    policy: Ints
    bound: float


def enclosures(
    graph: Graph, policy: Ints, optimum: Callable[[Model, Ints], Enclosure]
) -> Iterator[Enclosure]:
    """Attempts, each of them true. `optimum` solves a model from a first policy."""
    model, states, ceiling = graph.model, np.arange(len(policy)), np.full(len(policy), np.inf)
    for gamma in _FAINT_DISCOUNTS:
        policy = graph.ending_policy(optimum(model._replace(gamma=gamma), policy).policy)
        below = optimum(merge(model, states, model.taken(policy)).model, states)  # only the policy's rows
        for width in _PLATEAU_WIDTHS if below.bound < np.inf else ():
            flat, node, _ = _flattened(graph, below.values, width * np.abs(below.values).max())
            guess = np.full(len(flat.live), -np.inf)
            np.maximum.at(guess, node, below.values)
            above = optimum(flat, best_rows(flat, action_values(flat, guess)))
            ceiling = np.fmin(ceiling, above.values[node] + above.bound)
            gap = float((ceiling - below.values + EPS * np.abs(ceiling)).max())
            yield Enclosure(below.values, policy, max(gap, below.bound) * (1 + 4 * EPS))


def _flattened(graph: Graph, values: Floats, width: float) -> Quotient:
    """Merge states whose values lie within `width`, and then the free end components that this makes."""
    order, plateau = np.argsort(values), np.empty(len(values), np.int64)
    plateau[order] = np.cumsum(np.diff(values[order], prepend=values.min()) > width)
    flat = _merged(graph, plateau)
    flat_graph = Graph(flat.model)
    merged = _merged(flat_graph, flat_graph.end_components(flat_graph.rewards == 0)[0])
    return merged._replace(node=merged.node[flat.node])


def _merged(graph: Graph, label: Ints) -> Quotient:
    """Merge by `label`, without the rows that then go nowhere and gain nothing."""
    model = graph.model
    useful = crossing_rows(model, graph.available, label) | (graph.ending > 0) | (graph.rewards > 0)
    return merge(model, label, useful)
