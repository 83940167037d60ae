"""Solving x = b + W x exactly, by eliminating states.

Eliminating state k reroutes each path i -> k -> j into an edge of weight W[i, k] W[k, j] / d[k],
where d[k] = 1 - W[k, k]. Following Grassmann, Taksar and Heyman (1985), d[k] is found by adding up
the ways to leave k. Nothing is ever subtracted, so the result keeps its digits even for a policy
that takes 1e100 steps to end, where a general LU factorisation returns noise.
"""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.fronts import Fronts
from planners.kernels.graphs import Edges
from planners.kernels.jit import inlined, kernel
from planners.kernels.model import span

# Multiplications that take a fraction of a second, after which Python can answer Ctrl-C.
_EFFORT_PER_CALL = 500_000_000
_ONE = np.uint64(1)  # keeps an index unsigned


class Factors(NamedTuple):
    """The edges out of and into each state at the moment of its elimination, and 1 / d.

    Those of front `f` start at `offsets[f]`: for each pivot, one entry for each later member.
    """

    offsets: Ints
    outgoing: Floats
    incoming: Floats
    inverse: Floats


class Workspace(NamedTuple):
    """What `eliminate` keeps between calls.

    Each edge is filed under the first front that needs it. What a front leaves of its border waits
    on `stack` for the parent; `top` holds the number of such fronts and of their entries, and the
    number of rows of `block` that are already reduced.
    """

    first_edge: Ints
    next_edge: Ints
    source: Ints
    leak: Floats
    place: Ints
    block: Floats
    stack: Floats
    waiting: Ints
    top: Ints


@kernel
def storage(fronts: Fronts, order: Ints) -> tuple[Ints, int, int]:
    """Where each front's factors go, and the entries needed for one front and for the stack."""
    offsets, freed = np.zeros(len(order) + 1, np.int64), np.zeros(len(order) + 1, np.int64)
    block = stack = height = 0
    for f in order:
        size, pivots = fronts.offsets[f + 1] - fronts.offsets[f], fronts.pivots[f]
        left = (size - pivots) * (size - pivots + 1)
        offsets[f] = offsets[-1]
        offsets[-1] += pivots * size - pivots * (pivots + 1) // 2
        freed[fronts.parent[f]] += left
        height += left - freed[f]
        block, stack = max(block, size * (size + 1)), max(stack, height)
    return offsets, block, stack


@kernel
def workspace(edges: Edges, component: Ints, fronts: Fronts, block: int, stack: int) -> Workspace:
    """File the edges. To its own component, an edge that leaves it is one more leak."""
    n, n_edges = len(component), len(edges.target)
    first_edge, leak = np.full(len(fronts.parent), -1), edges.leak.copy()
    next_edge, source = np.empty(n_edges, np.int64), np.empty(n_edges, np.uint32)
    for state in range(n):
        for k in span(edges.offsets, state):
            if component[edges.target[k]] == component[state]:
                f = min(fronts.front_of[state], fronts.front_of[edges.target[k]])
                source[k], next_edge[k], first_edge[f] = state, first_edge[f], k
            else:
                leak[state] += edges.weight[k]
    place, waiting, top = np.empty(n, np.uint32), np.empty(n, np.int64), np.zeros(3, np.int64)
    return Workspace(
        first_edge, next_edge, source, leak, place, np.empty(block), np.empty(stack), waiting, top
    )


@inlined
def _add_multiple(block: Floats, to: int, source: int, count: int, factor: float) -> None:
    to_at, source_at = np.uint64(to), np.uint64(source)
    for j in range(np.uint64(count)):
        block[to_at + j] += factor * block[source_at + j]


@inlined
def _assemble(edges: Edges, fronts: Fronts, f: int, work: Workspace) -> None:
    """Write front `f` into `block` as a dense matrix, with the leaks in one more column."""
    members, block, place, stack, top = fronts.members, work.block, work.place, work.stack, work.top
    first, size = fronts.offsets[f], fronts.offsets[f + 1] - fronts.offsets[f]
    width = size + 1
    for j in range(np.uint64(size * width)):
        block[j] = 0.0
    for i in range(size):
        place[members[first + i]] = i
        block[i * width + size] = work.leak[members[first + i]] if i < fronts.pivots[f] else 0.0
    k = work.first_edge[f]
    while k >= 0:
        block[place[work.source[k]] * width + place[edges.target[k]]] += edges.weight[k]
        k = work.next_edge[k]
    while top[0] and fronts.parent[work.waiting[top[0] - 1]] == f:
        child = work.waiting[top[0] - 1]
        border = np.uint32(fronts.offsets[child] + fronts.pivots[child])
        stop = np.uint32(fronts.offsets[child + 1])
        top[0] -= 1
        top[1] -= (stop - border) * (stop - border + 1)
        at = top[1]
        for i in range(border, stop):
            row = np.uint64(place[members[i]] * width)
            for j in range(border, stop):
                block[row + place[members[j]]] += stack[np.uint64(at)]
                at += 1
            block[row + np.uint64(size)] += stack[at]
            at += 1


@inlined
def _reduce_rows(fronts: Fronts, f: int, block: Floats, inverse: Floats, start: int, stop: int) -> None:
    """Reroute the edges of rows `start` up to `stop` past the pivots before them."""
    first, size, pivots = fronts.offsets[f], fronts.offsets[f + 1] - fronts.offsets[f], fronts.pivots[f]
    width = size + 1
    for i in range(start, stop):
        for k in range(min(i, pivots)):
            factor = block[np.uint64(i * width + k)] * inverse[fronts.members[np.uint64(first + k)]]
            if factor:
                _add_multiple(block, i * width + k + 1, k * width + k + 1, size - k, factor)
        if i < pivots:
            leaving = 0.0
            for j in range(np.uint64(i * width + i + 1), np.uint64((i + 1) * width)):
                leaving += block[j]
            inverse[fronts.members[first + i]] = 1 / leaving


@inlined
def _put_away(f: int, size: int, pivots: int, work: Workspace, factors: Factors) -> None:
    """Move the pivots' edges from `block` into `factors`, and the border's onto the stack."""
    block, stack, top, width, at = work.block, work.stack, work.top, size + 1, factors.offsets[f]
    for k in range(pivots):
        for j in range(k + 1, size):
            factors.outgoing[np.uint64(at)] = block[np.uint64(k * width + j)]
            factors.incoming[np.uint64(at)] = block[np.uint64(j * width + k)]
            at += 1
    if pivots < size:
        at = top[1]
        for i in range(pivots, size):
            for j in range(np.uint64(i * width + pivots), np.uint64((i + 1) * width)):
                stack[np.uint64(at)] = block[j]
                at += 1
        work.waiting[top[0]] = f
        top[0], top[1] = top[0] + 1, at


@kernel
def eliminate(edges: Edges, fronts: Fronts, order: Ints, work: Workspace, factors: Factors) -> int:
    """Eliminate fronts from the start of `order` for a fraction of a second. Returns how many are done."""
    done = effort = 0
    while done < len(order) and effort < _EFFORT_PER_CALL:
        f, start = order[done], work.top[2]
        size, pivots = fronts.offsets[f + 1] - fronts.offsets[f], fronts.pivots[f]
        stop = min(size, start + 1 + _EFFORT_PER_CALL // (size * pivots))
        if start == 0:
            _assemble(edges, fronts, f, work)
        _reduce_rows(fronts, f, work.block, factors.inverse, start, stop)
        if stop == size:
            _put_away(f, size, pivots, work, factors)
            done += 1
        work.top[2] = stop if stop < size else 0
        effort += 200 + (stop - start) * size * (pivots + 4)
    return done


@inlined
def _pivots(fronts: Fronts, f: int) -> range:
    return range(np.uint64(fronts.offsets[f]), np.uint64(fronts.offsets[f] + fronts.pivots[f]))


@kernel
def substitute(
    edges: Edges, fronts: Fronts, order: Ints, starts: Ints, factors: Factors, b: Floats, transposed: bool
) -> Floats:
    """Solve x = b + W x, or x = b + x W, one component after another. Overwrites `b`."""
    members, x, n_components = fronts.members, np.zeros(len(b)), len(starts) - 1
    forward = factors.outgoing if transposed else factors.incoming
    backward = factors.incoming if transposed else factors.outgoing
    for step in range(n_components):
        c = n_components - 1 - step if transposed else step
        for position in span(starts, c):
            f = order[position]
            at, stop = np.uint64(factors.offsets[f]), np.uint64(fronts.offsets[f + 1])
            for i in _pivots(fronts, f):
                state = members[i]
                if not transposed:  # x is still 0 in this component, so this adds only what lies beyond
                    for k in span(edges.offsets, state):
                        b[state] += edges.weight[k] * x[edges.target[k]]
                passed_on = b[state] * factors.inverse[state]
                for j in range(i + _ONE, stop):
                    b[members[j]] += forward[at] * passed_on
                    at += _ONE
        for position in range(starts[c + 1] - 1, starts[c] - 1, -1):
            f = order[position]
            size, pivots, stop = (
                fronts.offsets[f + 1] - fronts.offsets[f],
                fronts.pivots[f],
                fronts.offsets[f + 1],
            )
            at = np.uint64(factors.offsets[f] + pivots * size - pivots * (pivots + 1) // 2)
            for i in range(fronts.offsets[f] + pivots - 1, fronts.offsets[f] - 1, -1):
                total = b[members[i]]
                for j in range(stop - 1, i, -1):
                    at -= _ONE
                    total += backward[at] * x[members[np.uint64(j)]]
                x[members[i]] = total * factors.inverse[members[i]]
        if transposed:
            for position in span(starts, c):
                for i in _pivots(fronts, order[position]):
                    for k in span(edges.offsets, members[i]):
                        b[edges.target[k]] += edges.weight[k] * x[members[i]]
    return x
