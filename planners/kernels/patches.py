"""A model packed for sweeping.

A state's actions mostly lead to the same few states. So four actions and four next states form a
*patch*, whose backups take four loads and four vector multiplications. The 4x4 weights repeat from
state to state, and each such pattern is kept once, which keeps a sweep inside the cache.
"""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.kernels.jit import inlined, kernel
from planners.kernels.lanes import LANES, Four, add_scaled


class Patches(NamedTuple):
    """State `s` has patches `first[s]` up to `first[s + 1]`; a state that is not live has none.

    Patch `t` reads the states `reads[4t : 4t + 4]`, and `weights[pattern[t] + 4j + a]` is gamma times
    the chance that its action `a` leads to its state `j`. Actions with more next states go on in
    further patches, marked in `extends`. The first has their `rewards[4t : 4t + 4]`, padded with -inf.
    """

    first: Ints
    reads: Ints
    pattern: Ints
    extends: Bools
    rewards: Floats
    weights: Floats


@inlined
def _add_patch(patches: Patches, values: Floats, t: int, q: Four) -> Four:
    for j in range(LANES):
        q = add_scaled(
            q, patches.weights, patches.pattern[t] + LANES * j, values[patches.reads[LANES * t + j]]
        )
    return q


@inlined
def four_backups(patches: Patches, values: Floats, t: int) -> tuple[Four, int]:
    """The values of the four actions that start at patch `t`, and the patch after theirs."""
    t = np.uint32(t)  # type: ignore[assignment]
    q = _add_patch(patches, values, t, add_scaled((-0.0, -0.0, -0.0, -0.0), patches.rewards, LANES * t, 1.0))
    t = np.uint32(t + 1)  # type: ignore[assignment]
    while patches.extends[t]:
        q = _add_patch(patches, values, t, q)
        t = np.uint32(t + 1)  # type: ignore[assignment]
    return q, t


@inlined
def best_in_patch(patches: Patches, values: Floats, t: int) -> float:
    """The largest action value of a state that has patch `t` alone."""
    q = _add_patch(patches, values, t, add_scaled((-0.0, -0.0, -0.0, -0.0), patches.rewards, LANES * t, 1.0))
    return max(max(q[0], q[2]), max(q[1], q[3]))


@inlined
def best_value(patches: Patches, values: Floats, state: int) -> float:
    """The largest action value of a live state."""
    q, t = four_backups(patches, values, patches.first[state])
    best = max(max(q[0], q[2]), max(q[1], q[3]))
    while t < patches.first[state + 1]:
        q, t = four_backups(patches, values, t)
        best = max(best, max(max(q[0], q[2]), max(q[1], q[3])))
    return best


@kernel
def optimal_sweep(patches: Patches, order: Ints, values: Floats, out: Floats, actions: Ints | None) -> float:
    """Back up the states in `order` into `out`, which may be `values`. Returns the largest change."""
    change = 0.0
    for state in order:
        best, action, top, t = -np.inf, 0, 0, patches.first[state]
        while t < patches.first[state + 1]:
            q, t = four_backups(patches, values, t)
            most = max(max(q[0], q[2]), max(q[1], q[3]))
            if actions is not None:  # the first lane that has the most, found without a branch
                lane = (q[0] != most) * (1 + (q[1] != most) * (1 + (q[2] != most)))
                action, top = top + lane if most > best else action, top + LANES
            best = max(best, most)
        if actions is not None:
            actions[state] = action
        change = max(change, abs(best - values[state]))
        out[state] = best
    return change


@kernel
def locate(patches: Patches, order: Ints, actions: Ints) -> tuple[Ints, Floats]:
    """Where the action of each state in `order` starts, as `4 * patch + lane`, and its reward."""
    places, rewards = np.empty(len(order), np.uint32), np.empty(len(order))
    for i in range(len(order)):
        t, lane = np.int64(patches.first[order[i]]), np.int64(actions[order[i]])
        while lane >= LANES:
            t += 1
            lane -= 0 if patches.extends[t] else LANES
        places[i], rewards[i] = LANES * t + lane, patches.rewards[LANES * t + lane]
    return places, rewards


@inlined
def _lane_sum(patches: Patches, values: Floats, t: np.uint32, lane: np.uint32) -> float:
    weights, reads, at, first = patches.weights, patches.reads, patches.pattern[t] + lane, LANES * t
    left = weights[at] * values[reads[first]] + weights[at + LANES] * values[reads[first + 1]]
    right = (
        weights[at + 2 * LANES] * values[reads[first + 2]]
        + weights[at + 3 * LANES] * values[reads[first + 3]]
    )
    return float(left + right)


@kernel
def policy_sweep(
    patches: Patches, order: Ints, places: Ints, rewards: Floats, values: Floats, out: Floats
) -> float:
    """Like `optimal_sweep`, but taking the actions that `locate` has found."""
    change = 0.0
    for i in range(len(order)):
        t, lane = np.uint32(places[i] // LANES), np.uint32(places[i] % LANES)
        value = rewards[i] + _lane_sum(patches, values, t, lane)
        while patches.extends[t + 1]:
            t = np.uint32(t + 1)
            value += _lane_sum(patches, values, t, lane)
        change = max(change, abs(value - values[order[i]]))
        out[order[i]] = value
    return change
