"""Sweeps that leap ahead along the part of the error that all states share."""

import numpy as np

from gridmdp_envs.model.arrays import Floats
from planners.kernels.backups import back_up_rows
from planners.kernels.jit import inlined, kernel
from planners.kernels.model import EPS, Model, span

_PARTS = 8  # of a sweep, each of which sees the new values of those before it


@inlined
def _leak(model: Model) -> float:
    """The share of a shift in all values that a backup loses, summed over the live states."""
    leak = 0.0
    for state in range(len(model.live)):
        if model.live[state]:
            leak += 1 - model.gamma
            if not model.dense:
                for k in span(model.offsets, model.first_row[state]):
                    leak += model.gamma * model.probability[k] * model.terminated[k]
    return leak


@inlined
def _take_best(model: Model, q: Floats, values: Floats, start: int, stop: int) -> tuple[float, float, float]:
    """Update some states from `q`. Returns the sum of their changes, the largest, and the largest value."""
    total = change = scale = 0.0
    for state in range(np.uint32(start), np.uint32(stop)):
        first, last = np.uint32(model.first_row[state]), np.uint32(model.first_row[state + 1] - 1)
        best = max(q[first], q[last])  # most have one row or two, which this takes without a branch
        for row in range(np.uint32(first + 1), last):
            best = max(best, q[row])
        total, change = total + best - values[state], max(change, abs(best - values[state]))
        values[state], scale = best, max(scale, abs(best))
    return total, change, scale


@kernel
def extrapolate(
    model: Model, values: Floats, q: Floats, live: Floats, absolute: float, relative: float, most: int
) -> tuple[int, bool]:
    """Sweep `values` in place. After each part, shift the `live` ones by what its changes would lead to.

    Stops when the next change should be within `absolute`, or within `relative` of the largest value;
    after `most` sweeps; or once they stop making progress. Returns the sweeps, and whether they settled.
    """
    n, leak = len(values), _leak(model)
    parts, response = 1 if model.dense else _PARTS, 1 / leak - 1 / live.sum() if leak else 0.0
    last_change, earlier_change = 0.0, np.inf
    for sweeps in range(1, most + 1):
        change = scale = 0.0
        for part in range(parts):
            start, stop = n * part // parts, n * (part + 1) // parts
            back_up_rows(model, values, q, model.first_row[start], model.first_row[stop])
            total, moved, largest = _take_best(model, q, values, start, stop)
            change, scale = max(change, moved), max(scale, largest)
            for state in range(n):
                values[state] += live[state] * (response * total)

        next_change = change * min(1.0, 1.5 * change / last_change) if last_change else change
        last_change = change
        if next_change <= max(absolute, max(relative, 64 * EPS) * scale) < np.inf:
            return sweeps, True
        if sweeps % 12 == 0:
            if not change < earlier_change / 3:
                break
            earlier_change = change
    return sweeps, False
