"""Dijkstra's algorithm (1959), backwards from the endings of a deterministic model, for the most reward."""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.jit import inlined, kernel
from planners.kernels.model import Model, span

NONE = 2**32 - 1
_STATES_PER_CALL = 2_000_000  # a fraction of a second, after which Python can answer Ctrl-C
_ONE = np.uint64(1)


class Links(NamedTuple):
    """The rows that lead to `s` from another state: `last[s]`, `earlier[last[s]]`, and so on to `NONE`."""

    last: Ints
    earlier: Ints


class Waiting(NamedTuple):
    """States with the values that they were offered. An offer joins the queue if that stays in order, as it
    does wherever steps cost the same. The others go on the heap, where entry i has the children 2i, 2i + 1.
    """

    queue_values: Floats
    queue_states: Ints
    heap_values: Floats
    heap_states: Ints


@kernel
def link_rows(model: Model, links: Links, endings: Floats) -> tuple[float, int]:
    """Fill in `links`, and raise `endings` to each state's best. Returns the best reward of a step that does
    not end, and the number of backups that a sweep would make.
    """
    cheapest, backups = -np.inf, 0
    for state in range(len(endings)):
        for row in span(model.first_row, state):
            to, reward = model.next_state[row], model.R[row]
            backups += model.live[state] & (reward > -np.inf)
            if model.terminated[row]:
                endings[state] = max(endings[state], reward)
            else:
                cheapest = max(cheapest, reward)
                links.earlier[row] = links.last[to]
                links.last[to] = links.last[to] if to == state else row
    return cheapest, backups


def best_ways(model: Model, links: Links, values: Floats, sources: Ints) -> None:
    """Raise `values` to the best that a way to one of the `sources` brings."""
    sources = sources[np.argsort(-values[sources], kind="stable")]  # which makes them a heap
    room, size, head, tail = len(sources) + len(model.R) + 2, len(sources), 0, 0
    waiting = Waiting(np.empty(room), np.empty(room, np.uint32), np.empty(room), np.empty(room, np.uint32))
    waiting.heap_values[1 : size + 1], waiting.heap_states[1 : size + 1] = values[sources], sources
    while size or head < tail:
        size, head, tail = _expand(model.R, model.gamma, links, values, waiting, size, head, tail)


@inlined
def _sift_up(values: Floats, states: Ints, hole: np.uint64, value: float, state: np.uint32) -> None:
    while hole > 1 and values[hole >> _ONE] < value:
        values[hole], states[hole], hole = values[hole >> _ONE], states[hole >> _ONE], hole >> _ONE
    values[hole], states[hole] = value, state


@inlined
def _drop_top(values: Floats, states: Ints, size: np.uint64) -> None:
    """Down to a leaf and back up, which takes fewer branches (Floyd)."""
    hole, child = _ONE, _ONE + _ONE
    while child < size:
        child += np.uint64(values[child + _ONE] > values[child])
        values[hole], states[hole] = values[child], states[child]
        hole, child = child, child + child
    _sift_up(values, states, hole, values[size], states[size])


@kernel
def _expand(
    R: Floats, gamma: float, links: Links, values: Floats, waiting: Waiting, size: int, head: int, tail: int
) -> tuple[int, int, int]:
    """Offer waiting states, best first, to the rows that lead to them. No step may add to a value."""
    queue_values, queue_states, heap_values, heap_states = waiting
    per_row = len(values) / len(R)
    for _ in range(_STATES_PER_CALL):
        if head < tail and not (size and heap_values[1] > queue_values[head]):
            value, state, head = queue_values[head], queue_states[head], head + 1
        elif size:
            value, state = heap_values[1], heap_states[1]
            _drop_top(heap_values, heap_states, np.uint64(size))
            size -= 1
        else:
            break
        row = links.last[state] if value == values[state] else np.uint32(NONE)  # or it has had a better offer
        while row != NONE:
            source = np.uint32((row + 0.5) * per_row)
            offer = min(R[row] + gamma * value, value) if value > values[source] else value
            if offer > values[source]:
                values[source] = offer
                if head == tail or offer <= queue_values[tail - 1]:
                    queue_values[tail], queue_states[tail], tail = offer, source, tail + 1
                else:
                    size += 1
                    _sift_up(heap_values, heap_states, np.uint64(size), offer, source)
            row = links.earlier[row]
    return size, head, tail
