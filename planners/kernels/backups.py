"""Bellman backups: q(s, a) = R(s, a) + gamma * sum of p * V(s') over the outcomes that go on."""

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.jit import inlined, kernel, vectorised
from planners.kernels.model import Model, span


@vectorised
def _dot(matrix: Floats, start: np.uint64, values: Floats) -> float:
    total = 0.0
    for j in range(np.uint64(len(values))):
        total += matrix[start + j] * values[j]
    return total


@inlined
def action_value(model: Model, values: Floats, row: int) -> float:
    """One backup."""
    future = 0.0
    if model.dense:
        future = _dot(model.probability, np.uint64(model.offsets[row]), values)
    else:
        for k in span(model.offsets, row):
            future += 0.0 if model.terminated[k] else model.probability[k] * values[model.next_state[k]]
    return model.R[row] + model.gamma * future  # type: ignore[no-any-return]


@inlined
def best_action(model: Model, values: Floats, state: int) -> tuple[float, int]:
    """The largest action value of `state`, and the first row that has it."""
    best, best_row = -np.inf, model.first_row[state]
    for row in span(model.first_row, state):
        q = action_value(model, values, row)
        if q > best:
            best, best_row = q, row
    return best, best_row


@kernel
def action_values(model: Model, values: Floats) -> Floats:
    """The value of every row."""
    q = np.empty(len(model.R))
    for row in range(len(q)):
        q[row] = action_value(model, values, row)
    return q


@kernel
def best_rows(model: Model, per_row: Floats) -> Ints:
    """For each state, the first of its rows with the largest entry."""
    policy = model.first_row[:-1].copy()
    for state in range(len(policy)):
        for row in span(model.first_row, state):
            if per_row[row] > per_row[policy[state]]:
                policy[state] = row
    return policy


@kernel
def optimal_sweep(model: Model, order: Ints, values: Floats, out: Floats, actions: Ints | None) -> float:
    """Back up the states in `order` into `out`, which may be `values`. Returns the largest change."""
    change = 0.0
    for state in order:
        best, row = best_action(model, values, state)
        if actions is not None:
            actions[state] = row - model.first_row[state]
        change = max(change, abs(best - values[state]))
        out[state] = best
    return change
