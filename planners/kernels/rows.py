"""Copies of some of a model's rows. Sweeping them where they lie would wait on memory for each."""

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Bools, Floats, Ints, frozen
from planners.kernels.jit import kernel
from planners.kernels.model import Model, span


def shortlisted(model: Model, keep: Bools) -> Model:
    """The model with only the rows in `keep`, for sweeping: it lacks the rewards of single outcomes."""
    rows, first_row = kept_rows(model, keep, np.arange(len(model.live), dtype=np.uint32))
    if model.dense:  # its rows are long and known by their start, so they stay where they are
        return sealed(model._replace(first_row=first_row, offsets=model.offsets[rows], R=model.R[rows]))
    return sealed(with_rows(model, rows, first_row, rewards=False))


def kept_rows(model: Model, keep: Bools, states: Ints) -> tuple[Ints, NDArray[np.int64]]:
    """The rows in `keep` of each of `states` in turn, and where those of each begin."""
    rows, first_row = np.empty(len(keep) + 1, np.int64), np.zeros(len(states) + 1, np.int64)
    _list_rows(model.first_row, keep, states, rows, first_row)
    return rows[: first_row[-1]], first_row


def with_rows(model: Model, rows: Ints, first_row: NDArray[np.int64], rewards: bool = True) -> Model:
    """The model whose states have `rows`, divided at `first_row`, in arrays that can still be edited.

    A row of -1 leaves room for one outcome.
    """
    offsets, starts, R = np.zeros(len(rows) + 1, np.int64), np.empty(len(rows), np.int64), np.empty(len(rows))
    size = _measure_rows(model, rows, starts, offsets, R)
    outcomes = np.empty(size), np.empty(size, np.uint32), np.empty(size * rewards), np.empty(size, bool)
    _copy_outcomes(model, starts, offsets, *outcomes)
    return Model(first_row, offsets, *outcomes, R, model.live, model.gamma, False)


def sealed(model: Model) -> Model:
    """`model`, with its arrays made read-only."""
    return Model._make(frozen(part) if isinstance(part, np.ndarray) else part for part in model)


@kernel
def _list_rows(all_rows: Ints, keep: Bools, states: Ints, rows: Ints, first_row: Ints) -> None:
    count = 0
    for i in range(len(states)):
        for row in span(all_rows, states[i]):
            rows[np.uint32(count)] = row
            count += keep[row]
        first_row[i + 1] = count


@kernel
def _measure_rows(model: Model, rows: Ints, starts: Ints, offsets: Ints, R: Floats) -> int:
    size = 0
    for i in range(len(rows)):
        row = max(rows[i], 0)
        starts[i], R[i] = model.offsets[row], model.R[row]
        size += model.offsets[row + 1] - starts[i] if rows[i] >= 0 else 1
        offsets[i + 1] = size
    return size


@kernel
def _copy_outcomes(
    model: Model, starts: Ints, offsets: Ints, chance: Floats, next_state: Ints, reward: Floats, ends: Bools
) -> None:
    for row in range(len(starts)):
        k, source = np.uint32(offsets[row]), np.uint32(starts[row])
        while k < offsets[row + 1]:  # LLVM would prepare a `for` loop for long rows, at a cost to short ones
            chance[k], next_state[k] = model.probability[source], model.next_state[source]
            ends[k] = model.terminated[source]
            if len(reward):
                reward[k] = model.reward[source]
            k, source = np.uint32(k + 1), np.uint32(source + 1)
