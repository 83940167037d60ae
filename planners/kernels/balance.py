"""Checking a solution of x = b + W x against the chain itself. No code is shared with the elimination."""

import numpy as np

from gridmdp_envs.model.arrays import Floats
from planners.kernels.graphs import Edges
from planners.kernels.jit import kernel


@kernel
def imbalance(edges: Edges, b: Floats, x: Floats, transposed: bool, residual: Floats, size: Floats) -> None:
    """Fill in each equation's `residual`, and the `size` of its terms."""
    for state in range(len(b)):
        stopped = edges.leak[state] * x[state]
        residual[state], size[state] = b[state] - stopped, abs(b[state]) + abs(stopped)
    for state in range(len(b)):
        total = gross = 0.0
        for k in range(np.uint64(edges.offsets[state]), np.uint64(edges.offsets[state + 1])):
            to, flow = edges.target[k], edges.weight[k] * x[state]
            if transposed:
                residual[to] += flow
                size[to] += abs(flow)
            ahead = 0.0 if transposed else edges.weight[k] * x[to]
            total, gross = total + (ahead - flow), gross + abs(ahead) + abs(flow)
        residual[state] += total
        size[state] += gross
