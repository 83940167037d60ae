"""Sweeps that leap ahead along the parts of the error that they can predict."""

import numpy as np

from gridmdp_envs.model.arrays import Floats
from planners.kernels.backups import back_up_rows
from planners.kernels.jit import inlined, kernel
from planners.kernels.model import EPS, Model, span


@inlined
def _shift_response(model: Model) -> tuple[Floats, float]:
    """How much of a shift in all values reaches each state's backup, and the sum of what does not."""
    passed_on, lost = np.zeros(len(model.live)), 0.0
    for state in range(len(model.live)):
        if model.live[state]:
            ending = 0.0
            if not model.dense:
                for k in span(model.offsets, model.first_row[state]):
                    ending += model.probability[k] * model.terminated[k]
            passed_on[state] = model.gamma * (1 - ending)
            lost += 1 - model.gamma + model.gamma * ending
    return passed_on, lost


@inlined
def _residuals(model: Model, q: Floats, values: Floats, step: Floats) -> tuple[float, float, float, float]:
    """Put TV - V in `step`. Returns its sum, its product with the last step, max |TV - V| and max |TV|."""
    total = overlap = change = scale = 0.0
    for state in range(len(values)):
        best = -np.inf
        for row in span(model.first_row, state):
            best = max(best, q[row])
        residual = best - values[state]
        total, overlap, step[state] = total + residual, overlap + residual * step[state], residual
        change, scale = max(change, abs(residual)), max(scale, abs(best))
    return total, overlap, change, scale


@kernel
def extrapolate(
    model: Model, values: Floats, absolute: float, relative: float, most: int
) -> tuple[int, bool]:
    """Sweep `values`, and after each sweep shift them all by the amount that makes the mean residual 0.

    Stops when the next change should be within `absolute`, or within `relative` of the largest value;
    after `most` sweeps; or once they stop making progress. Returns the sweeps, and whether they settled.
    """
    n, q = len(values), np.empty(len(model.R))
    passed_on, lost = _shift_response(model)
    step, squared_step, last_change, earlier_change = np.zeros(n), 0.0, 0.0, np.inf
    for sweeps in range(1, most + 1):
        back_up_rows(model, values, q, 0, len(q))
        total, overlap, change, scale = _residuals(model, q, values, step)

        # A residual that flips its sign comes from a short cycle, and a shorter step ends the swing.
        damping = 1 / (1 - overlap / squared_step) if overlap < -squared_step / 2 else 1.0
        mean, shift, squared_step = total / n, total / lost if lost else 0.0, 0.0
        for state in range(n):
            step[state] -= mean
            squared_step += step[state] ** 2
            move = damping * step[state] + mean + passed_on[state] * shift
            values[state] += move if model.live[state] else 0.0

        next_change = change * min(1.0, 1.5 * change / last_change) if last_change else change
        last_change = change
        if next_change <= max(absolute, max(relative, 64 * EPS) * scale) < np.inf:
            return sweeps, True
        if sweeps % 16 == 0:
            if not change < earlier_change / 3:
                break
            earlier_change = change
    return sweeps, False
