"""Strongly connected components (Tarjan 1972)."""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Ints, frozen
from planners.kernels.jit import kernel
from planners.kernels.model import span


class Components(NamedTuple):
    """State `s` is in component `label[s]`, and component `c` lists `members[starts[c] : starts[c + 1]]`.

    Every edge leads to the same component or to one with a lower number. Within a component too,
    a state comes after its successors, but for edges that close a cycle.
    """

    label: Ints
    members: Ints
    starts: Ints

    @property
    def sizes(self) -> Ints:
        """The number of states in each."""
        return self.starts[1:] - self.starts[:-1]


def strong_components(offsets: Ints, target: Ints) -> Components:
    """The components of the graph in which state `s` leads to `target[offsets[s] : offsets[s + 1]]`."""
    n = len(offsets) - 1
    low, members, starts = np.zeros(n, np.uint32), np.empty(n, np.uint32), np.zeros(n + 1, np.int64)
    stacks = np.empty((5, n), np.uint32)
    count = _search(frozen(offsets), frozen(target), low, members, starts, stacks)
    return Components(np.subtract(low, n + 1, dtype=np.int64), members, starts[: count + 1])


@kernel
def _search(offsets: Ints, target: Ints, low: Ints, members: Ints, starts: Ints, stacks: Ints) -> int:
    """Depth-first search. `low` is 0 until a state is found, then the earliest find that it is known
    to lead back to, and at last n + 1 + its component.
    """
    path, next_edge, found, height, pending = stacks[0], stacks[1], stacks[2], stacks[3], stacks[4]
    n = len(low)
    n_found = n_pending = n_placed = count = 0
    upward = 0  # Start from the end to which edges lead. The search then stays shallow, and in the cache.
    for sample in range(0, n, 1 + n // 64):
        for edge in span(offsets, sample):
            upward += 1 if target[edge] > sample else -1 if target[edge] < sample else 0
    for i in range(n):
        state = np.uint32(n - 1 - i if upward > 0 else i)
        depth = -1 if low[state] else 0
        while depth >= 0:
            if not low[state]:
                n_found += 1
                low[state] = found[depth] = n_found
                path[depth], next_edge[depth], height[depth] = state, offsets[state], n_pending
            k, stop, least = next_edge[depth], np.uint32(offsets[state + 1]), low[state]
            while k < stop and low[target[k]]:
                least = low[target[k]] if low[target[k]] < least else least
                k = np.uint32(k + 1)
            low[state], next_edge[depth] = least, k
            if k < stop:  # go down; this edge is looked at again on the way back
                state, depth = target[k], depth + 1
                continue
            pending[n_pending] = state
            n_pending += 1
            if least == found[depth]:
                for i in range(height[depth], n_pending):
                    members[n_placed], low[pending[i]] = pending[i], n + 1 + count
                    n_placed += 1
                count, n_pending = count + 1, height[depth]
                starts[count] = n_placed
            depth -= 1
            state = path[depth]
    return count
