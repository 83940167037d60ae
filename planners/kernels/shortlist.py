"""A copy of just some of a model's rows. Sweeping them where they lie would wait on memory for each."""

from typing import Any

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints, frozen
from planners.kernels.jit import kernel
from planners.kernels.model import Model, span

_COPIED = "offsets", "probability", "next_state", "terminated"


def shortlisted(model: Model, keep: Bools) -> Model:
    """The model with only the rows in `keep`, for sweeping. Each live state must keep one."""
    rows = np.flatnonzero(keep)
    first_row, R = frozen(np.searchsorted(rows, model.first_row)), frozen(model.R[rows])
    if model.dense:  # such rows are long, and known by their start alone
        return model._replace(first_row=first_row, offsets=frozen(model.offsets[rows]), R=R)
    copies: dict[str, Any] = dict(zip(_COPIED, map(frozen, _copy_rows(model, rows)), strict=True))
    return model._replace(first_row=first_row, R=R, **copies)


@kernel
def _copy_rows(model: Model, rows: Ints) -> tuple[Ints, Floats, Ints, Bools]:
    offsets, starts = np.zeros(len(rows) + 1, np.int64), np.empty(len(rows), np.uint32)
    for i in range(len(rows)):
        starts[i] = model.offsets[rows[i]]
        offsets[i + 1] = offsets[i] + model.offsets[rows[i] + 1] - starts[i]
    size = offsets[-1]
    source = np.empty(size, np.uint32)
    for i in range(len(rows)):
        for k in span(offsets, i):
            source[k] = starts[i] + k - offsets[i]
    # One plain loop each, so that the processor can wait for many rows at a time.
    probability, next_state, terminated = np.empty(size), np.empty(size, np.uint32), np.empty(size, np.bool_)
    for k in range(size):
        probability[k] = model.probability[source[k]]
    for k in range(size):
        next_state[k] = model.next_state[source[k]]
    for k in range(size):
        terminated[k] = model.terminated[source[k]]
    return offsets, probability, next_state, terminated
