"""Packing a model into patches."""

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.jit import inlined, kernel
from planners.kernels.lanes import LANES
from planners.kernels.model import Model, span
from planners.kernels.patches import Patches

AREA = LANES * LANES
_MEMORY = 4096  # slots in the table of recent patterns


def pack(model: Model, fold: bool) -> Patches:
    """The patches of `model`.

    With `fold`, an action is repeated for as long as it stays in place: its row is divided by
    1 - gamma P(stay). That keeps V* and reaches it in fewer sweeps, but not the textbook's.
    """
    n = len(model.live)
    most = (len(model.R) + len(model.probability)) // LANES + 2 * n
    room = [min(most, 2 * n + len(model.probability) // 8 + 1024), min(most, _MEMORY)]
    while True:
        patches, packed = _pack(model, fold, *room)
        if packed == n:
            return patches
        used = len(patches.pattern), len(patches.weights) // AREA  # go by the part that fitted
        room = [min(most, max(2 * r, 5 * u * n // (4 * packed + 4))) for r, u in zip(room, used, strict=True)]


@inlined
def _repeats(model: Model, state: int, row: int) -> float:
    """The discounted number of times that `row` is taken, if it is repeated while it stays in place."""
    leaving = 0.0
    for k in span(model.offsets, row):
        leaving += model.probability[k] * ((model.next_state[k] != state) | model.terminated[k])
    return 1 / (1 - model.gamma + model.gamma * leaving)


@inlined
def _hash(bits: Ints, at: int) -> np.uint64:
    """The slot, among the recent patterns, of the one that starts at `at`."""
    key = np.uint64(0)
    for j in range(AREA):
        key += (bits[np.uint32(at + j)] >> np.uint64(j + 16)) * np.uint64(0x9E3779B97F4A7C15)
    return (key >> np.uint64(40)) % np.uint64(_MEMORY)


@inlined
def _same_pattern(weights: Floats, known: int, block: Floats, at: int) -> bool:
    same = True
    for j in range(AREA):
        same &= weights[known + j] == block[np.uint32(at + j)]
    return same


@kernel
def _pack(model: Model, fold: bool, room: int, room_for_patterns: int) -> tuple[Patches, int]:
    """The patches of as many states as there is room for, and their number.

    Four rows at a time are spread out in `block`, with a column for each state that they read, which `slot`
    finds again. The block is then cut into patterns, and one that is among the `recent` is not stored twice.
    """
    n, gamma = len(model.live), model.gamma
    first, reads, pattern = (
        np.zeros(n + 1, np.uint32),
        np.empty(LANES * room, np.uint32),
        np.empty(room, np.uint32),
    )
    extends, rewards = np.empty(room + 1, np.bool_), np.empty(LANES * room)
    weights = np.empty(AREA * (room_for_patterns + 1))
    recent, slot = np.zeros(_MEMORY, np.uint32), np.full(n, -1)
    block = np.zeros(LANES * (n + LANES))
    bits = block.view(np.uint64)
    weights[:AREA] = 0.0
    t, stored = 0, AREA
    packed = n
    for state in range(n):
        stop = model.first_row[state + 1] if model.live[state] else 0
        rows = model.first_row[state + 1] - model.first_row[state]
        outcomes = model.offsets[model.first_row[state + 1]] - model.offsets[model.first_row[state]]
        needed = (rows + outcomes) // LANES + 1
        if t + needed > room or stored // AREA + needed > room_for_patterns + 1:
            packed = state
            break
        for top in range(model.first_row[state], stop, LANES):
            start = used = LANES * t
            for lane in range(LANES):
                row, scale = top + lane, gamma
                if row >= stop:
                    rewards[start + lane] = -np.inf
                    continue
                rewards[start + lane] = model.R[row]
                if fold:
                    repeats = _repeats(model, state, row)
                    rewards[start + lane], scale = model.R[row] * repeats, gamma * repeats
                for k in span(model.offsets, row):
                    to = model.next_state[k]
                    if not (model.terminated[k] or (fold and to == state)):
                        if slot[to] < start:
                            slot[to], reads[used] = used, to
                            used += 1
                        block[np.uint32(LANES * (slot[to] - start) + lane)] += scale * model.probability[k]
            while used == start or used % LANES:  # fill the last patch with reads of weight 0
                reads[used] = state
                used += 1

            for at in range(0, LANES * (used - start), AREA):
                key = _hash(bits, at)
                known = recent[key]
                if not _same_pattern(weights, known, block, at):
                    known = recent[key] = np.uint32(stored)
                    stored += AREA
                    for j in range(AREA):
                        weights[known + j] = block[at + j]
                for j in range(AREA):
                    block[np.uint32(at + j)] = 0.0
                pattern[t], extends[t] = known, at > 0
                t += 1
        first[state + 1] = t
    extends[t] = False
    patches = Patches(
        first, reads[: LANES * t], pattern[:t], extends[: t + 1], rewards[: LANES * t], weights[:stored]
    )
    return patches, packed
