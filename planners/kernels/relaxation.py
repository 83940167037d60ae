"""Gauss-Seidel sweeps of a linear system, which precondition its iterative solution."""

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.jit import kernel
from planners.kernels.model import span

_SWEEPS = 4


@kernel
def relax(offsets: Ints, target: Ints, weight: Floats, inverse: Floats, b: Floats, x: Floats) -> None:
    """Sweep x = inverse * (b + W x) up and down the states by turns, so that news travels both ways."""
    for sweep in range(_SWEEPS):
        for i in range(len(x)):
            state = len(x) - 1 - i if sweep % 2 else i
            total = b[state]
            for k in span(offsets, state):
                total += weight[k] * x[target[k]]
            x[state] = total * inverse[state]
