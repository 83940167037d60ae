"""Planning an elimination: an order of states that creates few new edges.

This is approximate minimum degree (Amestoy, Davis and Duff 1996). Eliminating a state joins all
its neighbours to each other. Such a clique is kept as a list, a *front*, and never as edges.
"""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Bools, Ints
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
    start = np.zeros(n + 1, np.uint32)
    for state in range(n):
        for k in span(edges.offsets, state):
            if component[edges.target[k]] == component[state]:
                start[state + 1] += 1
                start[edges.target[k] + 1] += 1
    for state in range(n):
        start[state + 1] += start[state]
    end, joined = start.copy(), np.empty(start[n], np.uint32)
    for state in range(n):
        for k in span(edges.offsets, state):
            to = edges.target[k]
            if component[to] == component[state]:
                joined[end[state]], joined[end[to]] = to, state
                end[state] += 1
                end[to] += 1
    seen = np.full(n, -1, np.int32)
    for state in range(n):  # a pair of opposite edges has been listed twice
        last, end[state] = end[state], start[state]
        for k in range(np.uint32(start[state]), np.uint32(last)):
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


class _Remaining(NamedTuple):
    """The graph that is left. State `s` is joined to `joined[start[s]:end[s]]`: states, and front f as n + f.

    `seen` holds the last front to meet each state or front, and `outside` how much of an older front's
    border the newest one lacks. A `hub` is never rescanned, which for its many neighbours would be slow.
    """

    start: Ints
    end: Ints
    joined: Ints
    seen: Ints
    outside: Ints
    degree: Ints
    hub: Bools


@inlined
def _list_of(graph: _Remaining, state: int) -> range:
    """Where the list of `state` lies in `joined`. Unsigned, as in `span`."""
    return range(np.uint64(graph.start[state]), np.uint64(graph.end[state]))


@inlined
def _border(fronts: Fronts, f: int) -> range:
    """Where the border of front `f` lies in `members`."""
    return range(np.uint64(fronts.offsets[f] + fronts.pivots[f]), np.uint64(fronts.offsets[f + 1]))


@inlined
def _gather(graph: _Remaining, fronts: Fronts, f: int, pivot: int) -> None:
    """List the pivot, its neighbours, and the borders of the fronts that it is in, which `f` takes over."""
    offsets, members, pivots, parent, _ = fronts
    joined, seen, n, at = graph.joined, graph.seen, len(graph.hub), offsets[f] + 1
    members[offsets[f]], seen[pivot], pivots[f] = pivot, f, 1
    for k in _list_of(graph, pivot):
        older = joined[k] - n
        if older < 0 and seen[joined[k]] != f:
            members[at], seen[joined[k]] = joined[k], f
            at += 1
        elif older >= 0 and parent[older] < 0:
            parent[older] = f
            for j in _border(fronts, older):
                if seen[members[j]] != f:
                    members[at], seen[members[j]] = members[j], f
                    at += 1
    offsets[f + 1] = at


@inlined
def _count_outside(graph: _Remaining, fronts: Fronts, f: int) -> None:
    """Fill in `outside` for each older front that shares a state with the border of `f`."""
    offsets, members, pivots, _, _ = fronts
    n = len(graph.hub)
    for j in _border(fronts, f):
        state = members[j]
        if graph.hub[state]:
            continue
        for k in _list_of(graph, state):
            older = graph.joined[k] - n
            if older >= 0:
                if graph.seen[n + older] != f:
                    graph.seen[n + older] = f
                    graph.outside[older] = offsets[older + 1] - offsets[older] - pivots[older]
                graph.outside[older] -= 1


@inlined
def _prune_border(graph: _Remaining, fronts: Fronts, f: int) -> None:
    """In each border state's list, put `f` in place of all that it covers. `degree` counts the rest."""
    offsets, members, pivots, parent, _ = fronts
    joined, outside, n, first = graph.joined, graph.outside, len(graph.hub), offsets[f]
    for j in _border(fronts, f):
        state = members[j]
        if graph.hub[state]:
            continue
        kept, beyond = graph.start[state], 0
        for k in _list_of(graph, state):
            older = joined[k] - n
            if older >= 0 and parent[older] < 0 and outside[older] == 0:
                parent[older] = f
            elif parent[older] < 0 if older >= 0 else graph.seen[joined[k]] != f:
                joined[kept] = joined[k]
                kept += 1
                beyond += outside[older] if older >= 0 else 1
        joined[kept], graph.end[state], graph.degree[state] = n + f, kept + 1, beyond
        if not beyond:  # it has no neighbour outside the front, so eliminating it too is free
            members[j], members[first + pivots[f]] = members[first + pivots[f]], state
            pivots[f] += 1


@kernel
def plan_fronts(edges: Edges, component: Ints, sizes: Ints) -> Fronts:
    """Fronts that eliminate each strong component by itself."""
    n = len(component)
    start, end, joined = _neighbours(edges, component)
    degree, hub = np.empty(n, np.int32), np.zeros(n, np.bool_)
    graph = _Remaining(start, end, joined, np.full(2 * n, -1, np.int32), np.empty(n, np.int32), degree, hub)
    offsets, members = np.zeros(n + 1, np.int64), np.empty(4 * n, np.uint32)
    pivots, parent, front_of = np.zeros(n, np.int64), np.full(n, -1), np.full(n, -1)

    # Waiting states stand in rings, one for each degree below n, whose heads are n + degree.
    # Hubs wait in one more ring, and those of a component go together.
    after = np.arange(2 * n + 1).astype(np.uint32)
    before = after.copy()
    last_hub, next_hub = np.full(len(sizes), -1), np.full(n, -1)
    for state in range(n):
        degree[state] = end[state] - start[state]
        hub[state] = degree[state] > 16 + 4 * np.sqrt(sizes[component[state]])
        if hub[state]:
            next_hub[state], last_hub[component[state]] = last_hub[component[state]], state
        _link(after, before, 2 * n if hub[state] else n + degree[state], state)

    f = least = eliminated = 0
    while eliminated < n:
        members = np.concatenate((members, members)) if f else members
        fronts = Fronts(offsets, members, pivots, parent, front_of)
        while eliminated < n and offsets[f] + n <= len(members):  # while there is room for any front
            while after[n + least] == n + least:
                least += 1
            pivot = after[n + least]
            if hub[pivot]:
                state = last_hub[component[pivot]]
                while state >= 0:
                    members[offsets[f] + pivots[f]], state = state, next_hub[state]
                    pivots[f] += 1
                offsets[f + 1] = offsets[f] + pivots[f]
            else:
                _gather(graph, fronts, f, pivot)
                _count_outside(graph, fronts, f)
                _prune_border(graph, fronts, f)

            border, stop = offsets[f] + pivots[f], offsets[f + 1]
            for j in range(offsets[f], border):
                state = members[j]
                _unlink(after, before, state)
                front_of[state] = f
            for j in range(border, stop):
                state = members[j]
                if not hub[state]:  # borders overlap, so the sum can pass the last ring
                    degree[state] = min(degree[state] + stop - border - 1, n - 1)
                    _unlink(after, before, state)
                    _link(after, before, n + degree[state], state)
                    least = min(least, degree[state])
            eliminated += pivots[f]
            f += 1

    for older in range(f):  # borders that consist of hubs alone
        if parent[older] < 0 and offsets[older] + pivots[older] < offsets[older + 1]:
            parent[older] = front_of[members[offsets[older + 1] - 1]]
    return Fronts(offsets[: f + 1], members, pivots[:f], parent[:f], front_of)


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
