"""Dijkstra's algorithm (1959), backwards from the endings of a deterministic model, for the most reward."""

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.graphs import Arrivals, arrivals_of
from planners.kernels.jit import inlined, kernel
from planners.kernels.model import Model, span

_STATES_PER_CALL = 2_000_000  # a fraction of a second, after which Python can answer Ctrl-C
_ONE = np.uint64(1)  # the top of the heap, whose entry i has the children 2i and 2i + 1


def best_ways(model: Model, values: Floats, floor: float) -> None:
    """Raise `values` to the best that a way to a state above `floor` brings. No step may add to a value."""
    arrivals = arrivals_of(model)
    sources = np.flatnonzero((values > floor) & (arrivals.offsets[1:] > arrivals.offsets[:-1]))
    sources = sources[np.argsort(-values[sources], kind="stable")]  # which makes them a heap
    room = len(sources) + len(arrivals.row) + 2
    keys, states, size = np.empty(room), np.empty(room, np.uint32), len(sources)
    keys[1 : size + 1], states[1 : size + 1] = values[sources], sources
    while size:
        size = _expand(arrivals, model.R, model.gamma, values, keys, states, size)


@inlined
def _sift_up(keys: Floats, states: Ints, hole: np.uint64, key: float, state: int) -> None:
    while hole > 1 and keys[hole >> _ONE] < key:
        keys[hole], states[hole], hole = keys[hole >> _ONE], states[hole >> _ONE], hole >> _ONE
    keys[hole], states[hole] = key, state


@kernel
def _expand(
    arrivals: Arrivals, R: Floats, gamma: float, values: Floats, keys: Floats, states: Ints, size: int
) -> int:
    """Take states off the heap of `size` entries, best first, and offer each to the rows that lead to it."""
    for _ in range(_STATES_PER_CALL):
        if not size:
            break
        value, state = keys[1], states[1]
        hole, child = _ONE, _ONE + _ONE
        while child < np.uint64(size):  # down to a leaf and back up, which takes fewer branches (Floyd)
            child += np.uint64(keys[child + _ONE] > keys[child])
            keys[hole], states[hole] = keys[child], states[child]
            hole, child = child, child + child
        _sift_up(keys, states, hole, keys[size], states[size])
        size -= 1
        if value == values[state]:  # or else it has been offered more since
            for k in span(arrivals.offsets, state):
                row = arrivals.row[k]
                source, offer = arrivals.state_of[row], min(R[row] + gamma * value, value)
                if offer > values[source]:
                    values[source] = offer
                    size += 1
                    _sift_up(keys, states, np.uint64(size), offer, source)
    return size
