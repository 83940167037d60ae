"""Backward induction that backs up only the states that a change can have reached.

On a large map, news of a reward travels as a wave. The states ahead of it have heard nothing yet, and those
behind it have settled, so a step needs only the blocks of states that read one which has just changed.

A value stays as it is unless it would move by more than `floor` plus `_SETTLED` of itself, since rounding
alone keeps values creeping. That is an error of the same size in one step, and no step enlarges the errors
of another. So `n` steps are off by at most `n * floor`, beyond the bound on their rounding.
"""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.jit import kernel
from planners.kernels.model import EPS, Model
from planners.kernels.ordered import BLOCK, readers_of
from planners.kernels.packing import pack
from planners.kernels.patches import Patches, best_value

_SETTLED = 2 * EPS
_WORK_PER_CALL = 20_000_000


class _Blocks(NamedTuple):
    """For each block: those that read it, in compressed rows; its earliest step; when it is next due."""

    offsets: Ints
    readers: Ints
    earliest: Floats
    due: Ints


def first_values(
    model: Model, horizon: int, earliest: Floats, floor: float, elsewhere: float = 0.0
) -> Floats:
    """The best values over `horizon` steps, good only for the states whose `earliest` step is 0.

    No episode is in a state before that step. Where it is `inf`, a state may count as worth `elsewhere`.
    """
    patches, n = pack(model, fold=False), len(model.live)
    firsts, lists = np.arange(0, n, BLOCK), readers_of(patches, BLOCK)
    blocks = _Blocks(*lists, np.minimum.reduceat(earliest, firsts), np.zeros(len(firsts), np.int64))
    values, done = np.zeros((2, n)), 0
    values[:, np.repeat(blocks.earliest == np.inf, BLOCK)[:n]] = elsewhere
    while done < horizon:
        done = _back_up(patches, blocks, floor, done, horizon, values)
    return np.where(earliest == 0, values[horizon % 2], 0.0)


@kernel
def _back_up(patches: Patches, blocks: _Blocks, floor: float, done: int, horizon: int, values: Floats) -> int:
    """Take steps for a fraction of a second. Returns how many are done in all.

    The values after `done` steps are in row `done % 2`. A block that changes is due once more itself, so
    that the rows agree wherever nothing is due.
    """
    offsets, readers, earliest, due = blocks
    queues, n_due, work = np.empty((2, len(due)), np.uint32), 0, 0
    for block in range(len(due)):
        queues[done % 2, n_due] = block
        n_due += due[block] == done
    while done < horizon and n_due and work < _WORK_PER_CALL:
        now, then, n_next = done % 2, 1 - done % 2, 0
        later, out = values[now], values[then]
        for block in queues[now, :n_due]:
            if earliest[block] >= horizon - done:
                continue
            first, stop, changed = block * BLOCK, min(block * BLOCK + BLOCK, len(out)), False
            for state in range(np.uint32(first), np.uint32(stop)):
                if patches.first[state] < patches.first[state + 1]:
                    old, new = later[state], best_value(patches, later, state)
                    moves = not abs(new - old) <= floor + _SETTLED * abs(old)
                    out[state] = new if moves else old
                    changed |= moves
            work += patches.first[stop] - patches.first[first]
            if changed:
                for k in range(offsets[block], offsets[block + 1] + 1):
                    reader = readers[k] if k < offsets[block + 1] else block  # and last, itself
                    if due[reader] <= done:
                        due[reader], queues[then, n_next] = done + 1, reader
                        n_next += 1
        done, n_due = done + 1, n_next
    return done if n_due else horizon
