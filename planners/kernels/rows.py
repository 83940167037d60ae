"""Copies of some of a model's rows. Sweeping them where they lie would wait on memory for each."""

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints, frozen
from planners.kernels.jit import kernel
from planners.kernels.model import Model, span


def with_rows(model: Model, rows: Ints, first_row: Ints, rewards: bool = True) -> Model:
    """The model whose states have `rows`, divided at `first_row`. Its arrays may still be edited,
    and a row of -1 leaves room for one outcome.

    Sweeps need neither the `rewards` of single outcomes nor a copy of dense rows, which are known by their start.
    """
    starts, R = model.offsets[:-1][rows], model.R[rows]
    if model.dense and not rewards:
        return model._replace(first_row=first_row, offsets=np.append(starts, 0), R=R)
    offsets = np.zeros(len(rows) + 1, np.int64)
    np.cumsum(np.where(rows < 0, 1, model.offsets[rows + 1] - starts), out=offsets[1:])
    size = offsets[-1]
    outcomes = np.empty(size), np.empty(size, np.uint32), np.empty(size * rewards), np.empty(size, bool)
    _copy_outcomes(model, starts, offsets, *outcomes)
    return Model(first_row, offsets, *outcomes, R, model.live, model.gamma, False)


def sealed(model: Model) -> Model:
    """`model`, with its arrays made read-only."""
    return Model._make((*map(frozen, model[:-2]), *model[-2:]))  # type: ignore[type-var]


def shortlisted(model: Model, keep: Bools) -> Model:
    """The model with only the rows in `keep`, for sweeping. Each state must keep one."""
    rows = keep.nonzero()[0]
    first_row = np.zeros(len(keep) + 1, np.int64)
    np.cumsum(keep, out=first_row[1:])
    return sealed(with_rows(model, rows, first_row[model.first_row], rewards=False))


@kernel
def _copy_outcomes(
    model: Model,
    starts: Ints,
    offsets: Ints,
    probability: Floats,
    next_state: Ints,
    reward: Floats,
    ends: Bools,
) -> None:
    for row in range(len(starts)):
        for k in span(offsets, row):
            source = np.uint32(starts[row] + k - offsets[row])
            probability[k], next_state[k] = model.probability[source], model.next_state[source]
            ends[k] = model.terminated[source]
            if len(reward):
                reward[k] = model.reward[source]
