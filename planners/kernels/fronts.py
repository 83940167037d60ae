"""Planning an elimination: an order of states that creates few new edges.

This is approximate minimum degree (Amestoy, Davis and Duff 1996). Eliminating a state joins all
its neighbours to each other. Such a clique is kept as a list, a *front*, and never as edges.
"""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Ints
from planners.kernels.graphs import Edges
from planners.kernels.jit import inlined, kernel
from planners.kernels.model import span


class Fronts(NamedTuple):
    """Front `f` lists `members[offsets[f]:offsets[f + 1]]`: first its `pivots[f]` states to eliminate,
    then their remaining neighbours, its border. `parent[f]` is the later front that takes the border
    over, or -1 for the last front of a component. `front_of` tells where each state is eliminated.
    """

    offsets: Ints
    members: Ints
    pivots: Ints
    parent: Ints
    front_of: Ints


@kernel
def _neighbours(edges: Edges, component: Ints) -> tuple[Ints, Ints, Ints]:
    """Who is joined to whom, either way, within a component: where each list starts and ends, and all."""
    n = len(component)
    start = np.zeros(n + 1, np.int64)
    for state in range(n):
        for k in span(edges.offsets, state):
            if component[edges.target[k]] == component[state]:
                start[state + 1] += 1
                start[edges.target[k] + 1] += 1
    for state in range(n):
        start[state + 1] += start[state]
    end, joined = start.copy(), np.empty(start[n], np.int64)
    for state in range(n):
        for k in span(edges.offsets, state):
            to = edges.target[k]
            if component[to] == component[state]:
                joined[end[state]], joined[end[to]] = to, state
                end[state] += 1
                end[to] += 1
    seen = np.full(n, -1)
    for state in range(n):  # a pair of opposite edges has been listed twice
        last, end[state] = end[state], start[state]
        for k in range(start[state], last):
            if seen[joined[k]] != state:
                seen[joined[k]], joined[end[state]] = state, joined[k]
                end[state] += 1
    return start, end, joined


@inlined
def _link(after: Ints, before: Ints, head: int, state: int) -> None:
    after[state], before[state] = after[head], head
    before[after[head]] = state
    after[head] = state


@inlined
def _unlink(after: Ints, before: Ints, state: int) -> None:
    after[before[state]], before[after[state]] = after[state], before[state]


@kernel
def plan_fronts(edges: Edges, component: Ints, sizes: Ints) -> Fronts:
    """Fronts that eliminate each strong component by itself."""
    n = len(component)
    start, end, joined = _neighbours(edges, component)  # lists come to hold fronts too, front f as n + f
    offsets, members = np.zeros(n + 1, np.int64), np.empty(4 * n, np.uint32)
    pivots, parent, front_of = np.zeros(n, np.int64), np.full(n, -1), np.full(n, -1)
    seen, degree = np.full(2 * n, -1), np.empty(n, np.int64)
    outside = np.empty(n, np.int64)  # how much of an older front's border the newest front lacks

    # Waiting states stand in rings, one for each degree, whose heads are n + degree. A hub would be
    # rescanned for each of its many neighbours, so hubs wait in the last ring and go together.
    after, before = np.arange(2 * n + 1), np.arange(2 * n + 1)
    last_hub, next_hub = np.full(len(sizes), -1), np.full(n, -1)
    for state in range(n):
        degree[state] = end[state] - start[state]
        if degree[state] > 16 + 4 * np.sqrt(sizes[component[state]]):
            degree[state] = n
            next_hub[state], last_hub[component[state]] = last_hub[component[state]], state
        _link(after, before, n + degree[state], state)

    front = least = eliminated = 0
    while eliminated < n:
        while after[n + least] == n + least:
            least += 1
        pivot, first = after[n + least], offsets[front]
        if first + n > len(members):
            members = np.concatenate((members, members))
        size = 0
        if least == n:
            hub = last_hub[component[pivot]]
            while hub >= 0:
                members[first + size], hub = hub, next_hub[hub]
                size += 1
            pivots[front] = size
        else:  # the pivot, its neighbours, and the borders of the fronts that it is in
            members[first], seen[pivot], size, pivots[front] = pivot, front, 1, 1
            for k in range(start[pivot], end[pivot]):
                older = joined[k] - n
                if older < 0 and seen[joined[k]] != front:
                    members[first + size], seen[joined[k]] = joined[k], front
                    size += 1
                elif older >= 0 and parent[older] < 0:
                    parent[older] = front
                    for j in range(offsets[older] + pivots[older], offsets[older + 1]):
                        if seen[members[j]] != front:
                            members[first + size], seen[members[j]] = members[j], front
                            size += 1
        offsets[front + 1] = first + size

        for j in range(first + pivots[front], first + size):
            state = members[j]
            for k in range(start[state], end[state] if degree[state] < n else 0):
                older = joined[k] - n
                if older >= 0:
                    if seen[n + older] != front:
                        seen[n + older] = front
                        outside[older] = offsets[older + 1] - offsets[older] - pivots[older]
                    outside[older] -= 1
        for j in range(first + pivots[front], first + size):
            state = members[j]
            if degree[state] == n:
                continue
            kept, beyond = start[state], 0  # drop from its list all that the new front covers
            for k in range(start[state], end[state]):
                older = joined[k] - n
                if older >= 0 and parent[older] < 0 and outside[older] == 0:
                    parent[older] = front
                elif parent[older] < 0 if older >= 0 else seen[joined[k]] != front:
                    joined[kept] = joined[k]
                    kept += 1
                    beyond += outside[older] if older >= 0 else 1
            joined[kept], end[state] = n + front, kept + 1
            degree[state] = min(beyond, n - 1)  # borders overlap, so the sum can reach n, the mark of a hub
            if not beyond:  # it has no neighbour outside the front, so eliminating it too is free
                members[j], members[first + pivots[front]] = members[first + pivots[front]], state
                pivots[front] += 1

        for j in range(size):
            state = members[first + j]
            if j < pivots[front]:
                _unlink(after, before, state)
                front_of[state] = front
            elif degree[state] < n:
                _unlink(after, before, state)
                degree[state] = min(degree[state] + size - pivots[front] - 1, n - 1)
                _link(after, before, n + degree[state], state)
                least = min(least, degree[state])
        eliminated += pivots[front]
        front += 1

    for f in range(front):  # borders that consist of hubs alone
        if parent[f] < 0 and offsets[f] + pivots[f] < offsets[f + 1]:
            parent[f] = front_of[members[offsets[f + 1] - 1]]
    return Fronts(offsets[: front + 1], members, pivots[:front], parent[:front], front_of)


@kernel
def depth_first(fronts: Fronts, component: Ints, n_components: int) -> tuple[Ints, Ints]:
    """The fronts by component, each straight after its descendants; and where each component starts."""
    n = len(fronts.parent)
    family, starts = np.ones(n, np.int64), np.zeros(n_components + 1, np.int64)
    for f in range(n):
        if fronts.parent[f] >= 0:
            family[fronts.parent[f]] += family[f]
        else:
            starts[component[fronts.members[fronts.offsets[f]]] + 1] = family[f]
    for c in range(n_components):
        starts[c + 1] += starts[c]
    order, free = np.empty(n, np.int64), np.empty(n, np.int64)
    for f in range(n - 1, -1, -1):
        if fronts.parent[f] >= 0:
            free[f] = free[fronts.parent[f]] - 1
            free[fronts.parent[f]] -= family[f]
        else:
            free[f] = starts[component[fronts.members[fronts.offsets[f]]] + 1] - 1
        order[free[f]] = f
    return order, starts
