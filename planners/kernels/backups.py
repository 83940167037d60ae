"""Bellman backups: q(s, a) = R(s, a) + gamma * sum of p * V(s') over the outcomes that go on."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numba
import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.jit import inlined, kernel, vectorised
from planners.kernels.model import Model, span

_OUTCOMES_PER_THREAD = 600_000  # fewer do not pay for starting one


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
            ahead = model.probability[k] * values[model.next_state[k]]
            future += 0.0 if model.terminated[k] else ahead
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
def back_up_rows(model: Model, values: Floats, q: Floats, start: int, stop: int) -> None:
    """Fill in `q[start:stop]`."""
    if len(model.probability) == len(model.R):  # every outcome is certain, so half the table need not be read
        for row in range(np.uint32(start), np.uint32(stop)):
            ahead = model.gamma * values[model.next_state[row]]
            q[row] = model.R[row] + (0.0 if model.terminated[row] else ahead)
        return
    for row in range(np.uint32(start), np.uint32(stop)):
        q[row] = action_value(model, values, row)


def action_values(model: Model, values: Floats) -> Floats:
    """The value of every row. A large table is read by all cores, each row by one, so no digit changes."""
    q = np.empty(len(model.R))
    threads = min(numba.config.NUMBA_NUM_THREADS, len(model.probability) // _OUTCOMES_PER_THREAD)
    if threads < 2:
        back_up_rows(model, values, q, 0, len(q))
        return q
    first, *others = pairwise(len(q) * part // threads for part in range(threads + 1))
    with ThreadPoolExecutor(threads - 1) as pool:  # no thread outlives the call, so a later fork is safe
        parts = [pool.submit(back_up_rows, model, values, q, *rows) for rows in others]
        back_up_rows(model, values, q, *first)
    for part in parts:
        part.result()
    return q


@kernel
def best_rows(model: Model, per_row: Floats) -> Ints:
    """For each state, the first of its rows with the largest entry."""
    policy = model.first_row[:-1].copy()
    for state in range(len(policy)):
        best, best_row = per_row[policy[state]], policy[state]
        for row in span(model.first_row, state):
            best_row = row if per_row[row] > best else best_row
            best = max(best, per_row[row])
        policy[state] = best_row
    return policy


def surely_better(model: Model, policy: Ints, least: Floats, most: Floats) -> Ints:
    """Improve `policy`, given bounds on each row's worth. A row gives way only to one that is better
    whatever the rounding, or ties would cycle.
    """
    best = best_rows(model, least)
    return np.where(least[best] > most[policy], best, policy)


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


@kernel
def count_backups(model: Model) -> int:
    """The backups in one sweep: the available actions of live states."""
    count = 0
    for state in range(len(model.live)):
        count += model.live[state] * (model.first_row[state + 1] - model.first_row[state])
    for reward in model.R:  # only a live state has unavailable actions
        count -= reward == -np.inf
    return count
