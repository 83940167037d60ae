"""A copy of just some of a model's rows. Sweeping them where they lie would wait on memory for each."""

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints, frozen
from planners.kernels.jit import kernel
from planners.kernels.model import Model, span


def shortlisted(model: Model, keep: Bools) -> Model:
    """The model with only the rows in `keep`, for sweeping. Each live state must keep one."""
    first_row, offsets, probability, next_state, terminated, R = _copy_rows(model, keep)
    for array in (first_row, offsets, probability, next_state, terminated, R):
        frozen(array)
    if model.dense:
        probability = model.probability
    return Model._make(
        (first_row, offsets, probability, next_state, model.reward, terminated, R, *model[-3:])
    )


@kernel
def _copy_rows(model: Model, keep: Bools) -> tuple[Ints, Ints, Floats, Ints, Bools, Floats]:
    first_row, rows, count = np.zeros(len(model.first_row), np.int64), np.empty(len(keep) + 1, np.uint32), 0
    for state in range(len(model.live)):
        for row in span(model.first_row, state):
            rows[count] = row
            count += keep[row]
        first_row[state + 1] = count
    offsets, starts, R = np.zeros(count + 1, np.int64), np.empty(count, np.int64), np.empty(count)
    for i in range(count):
        starts[i], R[i] = model.offsets[rows[i]], model.R[rows[i]]
        offsets[i + 1] = offsets[i] + model.offsets[rows[i] + 1] - starts[i]
    size = 0 if model.dense else offsets[-1]  # dense rows are long and known by their start, so they stay
    probability, next_state, terminated = np.empty(size), np.empty(size, np.uint32), np.empty(size, np.bool_)
    for i in range(0 if model.dense else count):
        for k in span(offsets, i):
            source = np.uint32(starts[i] + k - offsets[i])
            probability[k], next_state[k] = model.probability[source], model.next_state[source]
            terminated[k] = model.terminated[source]
    return first_row, starts if model.dense else offsets, probability, next_state, terminated, R
