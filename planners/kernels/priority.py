"""Backups in order of priority."""

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.backups import best_action
from planners.kernels.jit import inlined, kernel
from planners.kernels.model import Model, span


@inlined
def _set_priority(tree: Floats, state: int, priority: float) -> None:
    node = len(tree) // 2 + state
    tree[node] = priority
    while node > 1:
        node //= 2
        tree[node] = max(tree[2 * node], tree[2 * node + 1])


@kernel
def priority_tree(priorities: Floats) -> Floats:
    """A tournament: leaf S + s holds the priority of state s, and node i the larger of 2i and 2i + 1."""
    tree = np.zeros(2 * len(priorities))
    for state in range(len(priorities)):
        _set_priority(tree, state, priorities[state])
    return tree


@kernel
def prioritized_updates(
    model: Model, readers: tuple[Ints, Ints, Floats], tree: Floats, values: Floats, most: int, enough: float
) -> int:
    """Update up to `most` states, most urgent first, while a priority is over `enough`. Counts backups."""
    offsets, reader, influence = readers
    n, backups = len(values), 0
    for _ in range(most):
        if tree[1] <= enough:
            break
        node = 1
        while node < n:
            node = 2 * node + (tree[2 * node + 1] > tree[2 * node])
        state = node - n
        best = best_action(model, values, state)[0]
        change, values[state] = abs(best - values[state]), best
        _set_priority(tree, state, 0.0)
        for k in span(offsets, state):
            _set_priority(tree, reader[k], tree[n + reader[k]] + influence[k] * change)
        for row in span(model.first_row, state):
            backups += model.R[row] > -np.inf
    return backups
