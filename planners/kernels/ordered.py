"""In-place sweeps that follow the flow of value, and pass over what has settled."""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.graphs import approach_from
from planners.kernels.jit import inlined, kernel
from planners.kernels.lanes import LANES
from planners.kernels.model import Model, span
from planners.kernels.patches import Patches, best_value
from planners.kernels.residuals import TIE

BLOCK = 16  # states that are updated, or passed over, together
_SEED_ROUNDS = 6


class Readers(NamedTuple):
    """For each block of states, the blocks that read it, in order and in compressed rows."""

    offsets: Ints
    reader: Ints


@inlined
def _readers(patches: Patches, block: int) -> Readers:
    """Who reads whom, among blocks of `block` states."""
    n = (len(patches.first) + block - 1) // block  # with room for the state after the last, which may be read
    offsets, reader = np.zeros(n + 2, np.uint32), np.empty(len(patches.reads) + 1, np.uint32)
    for filling in (False, True):
        last = np.full(n, -1, np.int32)
        for b in range(n):
            stop = patches.first[min(block * (b + 1), len(patches.first) - 1)]
            for k in range(np.uint64(LANES * patches.first[block * b]), np.uint64(LANES * stop)):
                read = np.uint32(patches.reads[k]) // np.uint32(block)
                if last[read] != b:
                    last[read] = b
                    if filling:
                        reader[offsets[read + 1]] = b
                    offsets[read + 2 - filling] += 1
        if not filling:
            for b in range(n):
                offsets[b + 2] += offsets[b + 1]
    return Readers(offsets, reader)


@inlined
def _outward_order(patches: Patches, readers: Readers, floor: float) -> tuple[Ints, Ints]:
    """The live states by breadth-first search backwards from the sources of value, and each one's depth.

    A source is a state whose first backup gains at least half as much over `floor` as any other's.
    States that lead to none are searched again from the best among them.
    """
    n = len(patches.first) - 1
    flat, gain, depth = np.full(n, floor), np.empty(n), np.full(n, -1)
    order, n_live = np.empty(n + 1, np.uint32), 0
    for state in range(n):
        live = patches.first[state] < patches.first[state + 1]
        gain[state] = best_value(patches, flat, state) - floor if live else np.nan
        n_live += live
    queued = done = rounds = 0
    while queued < n_live:
        most = -np.inf
        for state in range(n):
            most = gain[state] if depth[state] < 0 and gain[state] > most else most
        rounds += 1
        enough = most / 2 if most > 0 and rounds < _SEED_ROUNDS else -np.inf
        for state in range(n):
            if depth[state] < 0 and gain[state] >= enough:
                depth[state], order[queued] = 0, state
                queued += 1
        while done < queued:
            state = order[done]
            for k in span(readers.offsets, state):
                reader = readers.reader[k]
                if depth[reader] < 0:
                    depth[reader], order[queued] = depth[state] + 1, reader
                    queued += 1
            done += 1
    return order[:n_live], depth


@inlined
def _renumbered(patches: Patches, order: Ints) -> Patches:
    """The same patches with state `order[i]` as state `i`. States left out become state `len(order)`."""
    number = np.full(len(patches.first), len(order), np.uint32)
    for i in range(len(order)):
        number[order[i]] = i
    first, reads, rewards = (
        np.zeros(len(order) + 1, np.uint32),
        np.empty_like(patches.reads),
        np.empty_like(patches.rewards),
    )
    pattern, extends, t = np.empty_like(patches.pattern), np.zeros_like(patches.extends), 0
    for i in range(len(order)):
        for old in span(patches.first, order[i]):
            pattern[t], extends[t] = patches.pattern[old], patches.extends[old]
            for j in range(LANES):
                read = number[patches.reads[LANES * old + j]]
                reads[LANES * t + j] = read
                rewards[LANES * t + j] = patches.rewards[LANES * old + j]
            t += 1
        first[i + 1] = t
    return Patches(first, reads, pattern, extends, rewards, patches.weights)


@kernel
def arrange(patches: Patches, floor: float) -> tuple[Patches, Readers, Ints, Ints]:
    """The patches in the order of sweeping, the readers of their blocks, that order, and the depths."""
    order, depth = _outward_order(patches, _readers(patches, 1), floor)
    patches = _renumbered(patches, order)
    return patches, _readers(patches, BLOCK), order, depth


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
    sweeps = updates = looks = lowest = 0
    while updates + looks // 6 < budget:
        start, stop = lowest, reach[sweeps] if sweeps < len(reach) else len(pending)
        before, lowest = updates, stop
        for b in range(np.uint32(start), np.uint32(stop)):
            if pending[b] > tolerance:
                change = pending[b] = 0.0
                for state in range(np.uint32(BLOCK * b), np.uint32(min(BLOCK * (b + 1), n))):
                    best = best_value(patches, values, state)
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


@kernel
def break_ties(model: Model, q: Floats, depth: Ints, policy: Ints) -> None:
    """Where other rows are within rounding of the policy's, take the one that leads to the least `depth`."""
    tied = np.zeros(len(q), np.bool_)
    for state in range(len(policy)):
        least, count = q[policy[state]] - TIE * abs(q[policy[state]]), 0
        for row in span(model.first_row, state):
            count += q[row] >= least
        if count > 1:
            for row in span(model.first_row, state):
                tied[row] = q[row] >= least
            approach_from(model, tied, depth, policy, state)
