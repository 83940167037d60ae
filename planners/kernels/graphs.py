"""Which states can lead to which. An edge is an outcome that does not end the episode."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints, frozen
from planners.kernels.jit import kernel
from planners.kernels.model import Model, span

_SAMPLES = 32


class Edges(NamedTuple):
    """A Markov chain without its self-loops, in compressed rows.

    `weight` is gamma times a probability. `leak` is each state's chance to stop, by an ending or
    by the discount. It is a sum, never 1 minus a sum, so it keeps its digits however small it is.
    """

    offsets: Ints
    target: Ints
    weight: Floats
    leak: Floats


class Arrivals(NamedTuple):
    """For each state, the rows that can lead to it; and the state of each row."""

    offsets: Ints
    row: Ints
    state_of: Ints


@kernel
def chain_edges(model: Model, share: Floats) -> Edges:
    """The chain of the policy that takes each row with probability `share`. A state with no row stops."""
    n, most = len(model.live), 0
    for row in range(len(share)):
        most += model.offsets[row + 1] - model.offsets[row] if share[row] > 0 else 0
    offsets, target, weight = np.zeros(n + 1, np.int64), np.empty(most, np.uint32), np.empty(most)
    leak, slot, count = np.empty(n), np.full(n, -1), 0
    for state in range(n):
        ending, acts = 0.0, False
        for row in span(model.first_row, state):
            if share[row] > 0:
                acts = True
                for k in span(model.offsets, row):
                    to, chance = model.next_state[k], model.gamma * share[row] * model.probability[k]
                    if model.terminated[k]:
                        ending += chance
                    elif slot[to] >= offsets[state]:
                        weight[slot[to]] += chance
                    elif to != state:
                        slot[to], target[count], weight[count] = count, to, chance
                        count += 1
        leak[state] = (1 - model.gamma) + ending if acts else 1.0
        offsets[state + 1] = count
    return Edges(offsets, target[:count], weight[:count], leak)


def arrivals_of(model: Model) -> Arrivals:
    """The edges of the available rows, reversed, without those from a state to itself."""
    offsets, rows = np.zeros(len(model.live) + 2, np.int64), np.empty(len(model.next_state), np.uint32)
    state_of = np.empty(len(model.R), np.uint32)
    _file_arrivals(model, offsets[2:], rows, state_of, False)
    np.cumsum(offsets, out=offsets)
    _file_arrivals(model, offsets[1:], rows, state_of, True)
    return Arrivals(offsets[:-1], rows[: offsets[-1]], state_of)


@kernel
def _file_arrivals(model: Model, counts: Ints, rows: Ints, state_of: Ints, filling: bool) -> None:
    for state in range(len(model.live)):
        for row in span(model.first_row, state):
            state_of[row] = state
            for k in span(model.offsets, row):
                to = model.next_state[k]
                if to != state and not model.terminated[k]:
                    if filling:
                        rows[np.uint32(counts[to])] = row
                    counts[to] += 1


@kernel
def distances(arrivals: Arrivals, allowed: Bools, targets: Bools) -> Ints:
    """The fewest steps in which `allowed` rows can reach a target, or -1."""
    distance, queue, queued = np.full(len(targets), -1), np.empty(len(targets), np.int64), 0
    for state in range(len(targets)):
        if targets[state]:
            distance[state], queue[queued] = 0, state
            queued += 1
    done = 0
    while done < queued:
        for k in span(arrivals.offsets, queue[done]):
            source = arrivals.state_of[arrivals.row[k]]
            if distance[source] < 0 and allowed[arrivals.row[k]]:
                distance[source], queue[queued] = distance[queue[done]] + 1, source
                queued += 1
        done += 1
    return distance


@kernel
def approach(model: Model, allowed: Bools, distance: Ints, policy: Ints) -> None:
    """Give each state at a distance the row, of those that can get nearer, that gets nearest on average."""
    for state in range(len(distance)):
        least = np.inf
        for row in span(model.first_row, state):
            if distance[state] > 0 and allowed[row]:
                mean, nearer = 0.0, False
                for k in span(model.offsets, row):
                    after = -1 if model.terminated[k] else distance[model.next_state[k]]
                    nearer |= 0 <= after < distance[state]
                    mean += model.probability[k] * (after if after >= 0 else distance[state] + 1)
                if nearer and mean < least:
                    least, policy[state] = mean, row


@kernel
def avoid_traps(model: Model, arrivals: Arrivals, allowed: Bools, spared: Bools) -> None:
    """Disallow every row that can enter a trap: a state, not `spared`, that no allowed row can leave.

    That makes new traps, which are followed up here. Finding them one search of the whole graph
    at a time would take quadratic time on a corridor.
    """
    n = len(spared)
    exits, traps, n_traps = np.zeros(n, np.int64), np.empty(n, np.int64), 0
    for state in range(n):
        for row in span(model.first_row, state):
            leaves = False
            for k in span(model.offsets, row):
                leaves |= model.terminated[k] or model.next_state[k] != state
            exits[state] += leaves and allowed[row]
        if not exits[state] and not spared[state]:
            traps[n_traps] = state
            n_traps += 1
    while n_traps:
        n_traps -= 1
        trap = traps[n_traps]
        for k in span(arrivals.offsets, trap):
            row = arrivals.row[k]
            source = arrivals.state_of[row]
            if allowed[row] and source != trap:
                allowed[row] = False
                exits[source] -= 1
                if not exits[source] and not spared[source]:
                    traps[n_traps] = source
                    n_traps += 1


@kernel
def is_map(model: Model) -> bool:
    """Whether most steps can be taken straight back, going by a few states spread over the list."""
    n, votes = len(model.live), 0
    for sample in range(_SAMPLES):
        state = sample * 2654435761 % n  # a prime, so as not to keep to one column
        k, stop = model.offsets[model.first_row[state]], model.offsets[model.first_row[state + 1]]
        while k < stop and (model.terminated[k] or model.next_state[k] == state):
            k += 1
        if k < stop:
            to, back = model.next_state[k], False
            for j in range(model.offsets[model.first_row[to]], model.offsets[model.first_row[to + 1]]):
                back |= model.next_state[j] == state
            votes += 1 if back else -2
    return votes > 0


def probe_spread(offsets: Ints, target: Ints, states: Ints) -> Iterator[tuple[int, int]]:
    """Search outward from three of `states`, far apart in the list, until some thousands are found.

    State `s` leads to `target[offsets[s] : offsets[s + 1]]`. Yields the most that lay at one distance, and
    how many were found. On a map the first is about the square root of the second, and in a tangle its half.
    """
    quarter, found = len(states) // 4, np.empty(len(offsets), np.uint32)
    for start in states[quarter::quarter][:3]:
        seen = np.zeros(len(offsets), bool)
        yield _spread(frozen(offsets), frozen(target), int(start), min(quarter, 3000), seen, found)


@kernel
def _spread(
    offsets: Ints, target: Ints, start: int, enough: int, seen: Bools, found: Ints
) -> tuple[int, int]:
    seen[start], found[0] = True, start
    done, count, widest = 0, 1, 1
    while done < count < enough:
        level_end = count
        while done < level_end and count < 2 * enough:
            for k in span(offsets, found[done]):
                if not seen[target[k]]:
                    seen[target[k]], found[count] = True, target[k]
                    count += 1
            done += 1
        widest = max(widest, count - level_end)
    return widest, count


@kernel
def crossing_rows(model: Model, allowed: Bools, label: Ints) -> Bools:
    """The `allowed` rows that can lead to a state with another label."""
    crosses = np.zeros(len(allowed), np.bool_)
    for state in range(len(label)):
        for row in span(model.first_row, state):
            if allowed[row]:
                for k in span(model.offsets, row):
                    crosses[row] |= label[model.next_state[k]] != label[state]
    return crosses
