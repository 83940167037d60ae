"""In-place sweeps that follow the flow of value, and pass over what has settled."""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.jit import kernel
from planners.kernels.lanes import LANES
from planners.kernels.model import span
from planners.kernels.patches import Patches, best_in_patch, best_value

BLOCK = 16  # states that are updated, or passed over, together
_SEED_ROUNDS = 6


class Readers(NamedTuple):
    """For each block of states, the blocks that read it, in order and in compressed rows."""

    offsets: Ints
    reader: Ints


def readers_of(patches: Patches, block: int) -> Readers:
    """Who reads whom, among blocks of `block` states, a power of 2."""
    shift = block.bit_length() - 1
    n = ((len(patches.first) - 1) >> shift) + 1  # with room for the state after the last, which may be read
    offsets, pairs = np.zeros(n + 2, np.uint32), np.empty((len(patches.reads), 2), np.uint32)
    reader = np.empty(len(patches.reads), np.uint32)
    _find_readers(patches, shift, np.full(n, n, np.uint32), pairs, offsets, reader)
    return Readers(offsets, reader[: offsets[n]])


@kernel
def _find_readers(patches: Patches, shift: int, last: Ints, pairs: Ints, offsets: Ints, reader: Ints) -> None:
    count, n = np.uint32(0), len(patches.first) - 1
    for b in range(len(last)):
        start, stop = patches.first[b << shift], patches.first[min((b + 1) << shift, n)]
        for k in range(np.uint64(LANES * start), np.uint64(LANES * stop)):
            read = np.uint32(patches.reads[k] >> shift)
            if last[read] != b:
                last[read], pairs[count, 0], pairs[count, 1] = b, read, b
                offsets[read + 2] += 1
                count = np.uint32(count + 1)
    for b in range(len(last)):
        offsets[b + 2] += offsets[b + 1]
    for k in range(count):
        reader[offsets[pairs[k, 0] + 1]] = pairs[k, 1]
        offsets[pairs[k, 0] + 1] += 1


def outward_order(patches: Patches, floor: float) -> tuple[Ints, Ints]:
    """The live states by breadth-first search backwards from the sources of value, and their depths.

    A source is a state whose first backup gains at least half as much over `floor` as any other's.
    States that lead to none are searched again from the best among them.
    """
    readers, live = readers_of(patches, 1), patches.first[1:] > patches.first[:-1]
    gain, depth = np.zeros(len(live)), np.where(live, np.int32(-1), np.int32(0))
    _first_gains(patches, np.full(len(live), floor), gain)
    order, waiting, queued = np.empty(len(live) + 1, np.uint32), live.nonzero()[0], 0
    for rounds in range(_SEED_ROUNDS):
        gains = gain[waiting]
        most = gains.max() if rounds < _SEED_ROUNDS - 1 else 0.0
        sources = waiting[gains >= most / 2] if most > 0 else waiting
        order[queued : queued + len(sources)], depth[sources] = sources, 0
        queued = _search(readers, order, depth, queued, queued + len(sources))
        if not len(waiting := (depth < 0).nonzero()[0]):
            break
    return order[:queued], depth


@kernel
def _first_gains(patches: Patches, flat: Floats, gain: Floats) -> None:
    for state in range(len(flat)):
        if patches.first[state] < patches.first[state + 1]:
            gain[state] = best_value(patches, flat, state) - flat[state]


@kernel
def _search(readers: Readers, order: Ints, depth: Ints, done: int, queued: int) -> int:
    while done < queued:
        state = order[np.uint32(done)]
        further = depth[state] + 1
        for k in span(readers.offsets, state):  # without a branch, which could not be predicted
            reader = order[np.uint32(queued)] = readers.reader[k]
            is_new = depth[reader] < 0
            depth[reader], queued = further if is_new else depth[reader], queued + is_new
        done += 1
    return queued


def renumbered(patches: Patches, order: Ints) -> Patches:
    """The same patches with state `order[i]` as state `i`. States left out become state `len(order)`."""
    number = np.full(len(patches.first), len(order), np.uint32)
    number[order] = np.arange(len(order), dtype=np.uint32)
    copy = patches._replace(
        first=np.zeros(len(order) + 1, np.uint32),
        reads=np.empty_like(patches.reads),
        pattern=np.empty_like(patches.pattern),
        extends=np.zeros_like(patches.extends),
        rewards=np.empty_like(patches.rewards),
    )
    _renumber(patches, order, number, copy)
    return copy


@kernel
def _renumber(patches: Patches, order: Ints, number: Ints, copy: Patches) -> None:
    t = np.uint32(0)
    for i in range(len(order)):
        for old in span(patches.first, order[i]):
            copy.pattern[t], copy.extends[t] = patches.pattern[old], patches.extends[old]
            for j in range(LANES):
                copy.reads[LANES * t + j] = number[patches.reads[LANES * old + j]]
                copy.rewards[LANES * t + j] = patches.rewards[LANES * old + j]
            t = np.uint32(t + 1)
        copy.first[i + 1] = t


@kernel
def settle(
    patches: Patches,
    readers: Readers,
    values: Floats,
    pending: Floats,
    reach: Ints,
    tolerance: float,
    budget: int,
) -> tuple[int, int, bool]:
    """Sweep until no block has more than `tolerance` pending, or for about `budget` updates.

    `pending` adds up the changes in what a block reads since its last update, so it bounds the block's
    residual. The first sweeps stop short of the blocks in `reach`. Returns the sweeps, the updates, and
    whether all has settled.
    """
    n = len(patches.first) - 1
    single = len(patches.pattern) == n
    sweeps = updates = looks = lowest = 0
    while updates + looks // 6 < budget:
        start, stop = lowest, reach[sweeps] if sweeps < len(reach) else len(pending)
        before, lowest = updates, stop
        for b in range(np.uint32(start), np.uint32(stop)):
            if pending[b] > tolerance:
                change = pending[b] = 0.0
                for state in range(np.uint32(BLOCK * b), np.uint32(min(BLOCK * (b + 1), n))):
                    best = (
                        best_in_patch(patches, values, state)
                        if single
                        else best_value(patches, values, state)
                    )
                    change = max(change, abs(best - values[state]))
                    values[state] = best
                    updates += 1
                for k in span(readers.offsets, b):
                    pending[readers.reader[k]] += change
                if readers.offsets[b] < readers.offsets[b + 1]:
                    lowest = min(lowest, readers.reader[readers.offsets[b]])
        if updates == before and stop == len(pending):
            return sweeps, updates, True
        sweeps, looks = sweeps + 1, looks + stop - start
    return sweeps, updates, False
