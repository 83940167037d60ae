"""The linear system of a Markov chain that stops sooner or later."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.elimination import Factors, eliminate, storage, substitute, workspace
from planners.kernels.fronts import Fronts, depth_first, plan_fronts
from planners.kernels.graphs import Edges, spreads_fast, strong_components
from planners.solvers.results import ConvergenceError

MAX_FACTOR_BYTES = 8 * 2**30
_SMALL_COMPONENT = 300  # states that are quickly eliminated however they are joined
_KRYLOV_ACCURACY = 1e-11


class LinearSystem:
    """Solves x = b + W x for the chain `edges`, by elimination.

    Where all states lie a few steps from each other, elimination fills the matrix in, while GMRES
    converges at once. So there GMRES goes first, and its answer stands if the residual proves it.
    """

    def __init__(self, edges: Edges) -> None:
        self._edges = edges
        self._component, self._sizes = strong_components(edges)
        self._tangled = self._sizes.max() > _SMALL_COMPONENT and self._is_tangled()

    def solve(self, b: Floats, transposed: bool = False) -> Floats:
        """The solution of x = b + W x or, if `transposed`, of x = b + x W."""
        if self._tangled:
            x, residual = self._iterate(b, transposed)
            if residual * self._most_steps <= _KRYLOV_ACCURACY * np.linalg.norm(
                x, 1 if transposed else np.inf
            ):
                return x
            self._tangled = False
        return substitute(self._edges, *self._factorised, np.array(b, float), transposed)

    @cached_property
    def _factorised(self) -> tuple[Fronts, Ints, Ints, Factors]:
        fronts = plan_fronts(self._edges, self._component, self._sizes)
        order, starts = depth_first(fronts, self._component, len(self._sizes))
        offsets, block, stack = storage(fronts, order)
        needed = 8 * (2 * offsets[-1] + block + stack)
        if needed > MAX_FACTOR_BYTES:
            raise ValueError(
                f"evaluating a policy exactly on this model takes {needed / 2**30:.0f} GiB, over the limit of"
                f" {MAX_FACTOR_BYTES // 2**30} GiB"
            )
        factors = Factors(
            offsets, np.empty(offsets[-1]), np.empty(offsets[-1]), np.empty(len(self._component))
        )
        work, done = workspace(self._edges, self._component, fronts, block, stack), 0
        while done < len(order):
            done += eliminate(self._edges, fronts, order[done:], work, factors)
        if not factors.inverse.max() < np.inf:
            raise ConvergenceError("the policy takes over 1e308 steps to end, which float64 cannot hold")
        return fronts, order, starts, factors

    @cached_property
    def _matrix(self) -> csr_array:
        offsets, target, weight, leak = self._edges
        return csr_array((weight, target.view(np.int32), offsets), (len(leak), len(leak)))

    def _is_tangled(self) -> bool:
        members = np.flatnonzero(self._component == self._sizes.argmax())
        states = np.arange(len(self._component) + 1)
        probes = members[len(members) // 4 :: len(members) // 4][:3]
        enough = min(len(members) // 2, 2000)
        return any(spreads_fast(states, *self._edges[:2], start, enough) for start in probes)

    @cached_property
    def _most_steps(self) -> float:
        """A bound on the expected steps until the chain stops: error <= residual * steps."""
        if self._edges.leak.min() >= 1e-3:
            return float(1 / self._edges.leak.min())
        steps, residual = self._iterate(np.ones(len(self._component)), transposed=False)
        return float(steps.max() / (1 - residual)) if residual < 0.5 else np.inf

    def _iterate(self, b: Floats, transposed: bool) -> tuple[Floats, float]:
        from scipy.sparse.linalg import LinearOperator, gmres  # slow to import, and seldom needed

        diagonal = self._edges.leak + self._matrix.sum(axis=1)
        matrix = self._matrix.T if transposed else self._matrix
        system = LinearOperator(matrix.shape, lambda y: y - matrix @ (y / diagonal), dtype=float)
        x, residual = np.zeros(len(b)), b
        for _ in range(2):  # the second round corrects the first down to rounding
            x += gmres(system, residual, rtol=1e-8, restart=100, maxiter=2)[0] / diagonal
            residual = b + matrix @ x - diagonal * x
        return x, float(np.linalg.norm(residual, 1 if transposed else np.inf))
