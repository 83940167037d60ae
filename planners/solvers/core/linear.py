"""The linear system of a Markov chain that stops sooner or later."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.balance import imbalance
from planners.kernels.compensated import net_inflow
from planners.kernels.components import Components, strong_components
from planners.kernels.elimination import Factors, eliminate, storage, substitute, workspace
from planners.kernels.fronts import Fronts, depth_first, plan_fronts
from planners.kernels.graphs import Edges, probe_spread
from planners.kernels.model import EPS
from planners.kernels.relaxation import relax
from planners.solvers.results import ConvergenceError

MAX_FACTOR_BYTES = 8 * 2**30
_DENSE_COMPONENT = 32  # states for which no order of elimination is worth planning
_SMALL_COMPONENT = 300  # states that are quickly eliminated however they are joined
_ACCURACY = 1e-13
_UNDERFLOW = 1e-300
_LEAST_KRYLOV_STEPS, _MOST_KRYLOV_STEPS = 10, 300
_MOST_REFINEMENTS = 6
_MOST_CORRECTIONS = 25  # each reaches values that are 13 digits smaller


class LinearSystem:
    """Solves x = b + W x for the chain `edges`, by elimination.

    In three dimensions and more, elimination fills the matrix in. So there BiCGSTAB goes first, for as
    long as the elimination would take, and its answer stands if the residual proves it.
    Either way, no solution is returned until it has been put back into each state's equation.
    """

    def __init__(self, edges: Edges, components: Components | None = None) -> None:
        self._edges = edges
        self._components = components or strong_components(edges.offsets, edges.target)
        self._component, self._sizes = self._components.label, self._components.sizes
        self._krylov_steps = self._elimination_cost() if self._sizes.max() > _SMALL_COMPONENT else 0

    def solve(self, b: Floats, transposed: bool = False) -> Floats:
        """The solution of x = b + W x or, if `transposed`, of x = b + x W."""
        b = np.array(b, float)
        if self._krylov_steps >= _LEAST_KRYLOV_STEPS and (x := self._iterate(b, transposed)) is not None:
            return x
        self._krylov_steps = 0
        x = self._substitute(b, transposed)
        if np.isfinite(b).all() and not self._satisfies(b, x, transposed):
            raise ArithmeticError("an exact evaluation failed its own check. Please report this as a bug")
        return x

    def _substitute(self, b: Floats, transposed: bool) -> Floats:
        return substitute(self._edges, *self._factorised, b.copy(), transposed)

    def _imbalance(self, b: Floats, x: Floats, transposed: bool) -> tuple[Floats, Floats]:
        residual, size = np.empty(len(b)), np.empty(len(b))
        imbalance(self._edges, b, x, transposed, residual, size)
        return residual, size

    def _satisfies(self, b: Floats, x: Floats, transposed: bool) -> bool:
        """Whether each equation holds to the rounding of its own terms, or `x` has truly overflowed."""
        residual, size = self._imbalance(b, x, transposed)
        if not size.max() < np.inf:
            b = b / (np.abs(b).max() or 1.0) * 1e-100
            residual, size = self._imbalance(b, self._substitute(b, transposed), transposed)
            if all(np.isfinite(part).all() for part in self._factorised[-1]):
                check_steps(size)
        rounding, underflow = 4 * EPS * (len(b) + 1000), 1e-200 * size.max() + 1e-300
        if (np.abs(residual) <= rounding * size + underflow).all():
            return bool(underflow < np.inf)
        # Gains and costs that cancel further on leave their rounding behind, so count them without signs.
        gross, size = self._imbalance(np.abs(b), self._substitute(np.abs(b), transposed), transposed)
        return bool((np.maximum(np.abs(residual), np.abs(gross)) <= rounding * size + underflow).all())

    def _iterate(self, b: Floats, transposed: bool) -> Floats | None:
        """BiCGSTAB's solution, if it is proven as a whole and each equation holds on its own scale."""
        x, rest = np.zeros(len(b)), b
        for _ in range(_MOST_CORRECTIONS):
            for step, left in self._refinements(rest, transposed):
                if left * self._most_steps <= _ACCURACY * _norm(step, transposed):
                    break
            else:
                return None
            x = x + step
            residual, size = self._imbalance(b, x, transposed)
            wrong = ~(np.abs(residual) <= 10 * _ACCURACY * size + _UNDERFLOW)
            if not wrong.any():
                return x
            rest = np.where(wrong, residual, 0.0)  # the rounding in large states would drown these again
        return None

    @cached_property
    def _factorised(self) -> tuple[Fronts, Ints, Ints, Factors]:
        label, members, starts = self._components
        if self._sizes.max() <= _DENSE_COMPONENT:  # each is one front
            fronts = Fronts(starts, members, self._sizes, np.full(len(self._sizes), -1), label)
            starts = np.arange(len(starts))
            order: Ints = starts[:-1]
        else:
            fronts = plan_fronts(self._edges, label, self._sizes)
            order, starts = depth_first(fronts, label, len(self._sizes))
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
        check_steps(factors.inverse)
        return fronts, order, starts, factors

    def _elimination_cost(self) -> int:
        """In steps of BiCGSTAB. It is the cube of the largest component's width, unless that lies flat."""
        members = np.flatnonzero(self._component == self._sizes.argmax())
        widest, found = max(probe_spread(self._edges.offsets, self._edges.target, members))
        if widest**2 < 24 * found:
            return 0
        width = min(widest * (len(members) / found) ** (2 / 3), len(members))
        return min(_MOST_KRYLOV_STEPS, int(width**3 / (30 * len(self._edges.target) + 300_000)))

    @cached_property
    def _most_steps(self) -> float:
        """A bound on the expected steps until the chain stops: error <= residual * steps."""
        if self._edges.leak.min() >= 1e-3:
            return float(1 / self._edges.leak.min())
        attempts = self._refinements(np.ones(len(self._component)), transposed=False)
        return next((float(x.max() / (1 - residual)) for x, residual in attempts if residual < 0.5), np.inf)

    def _refinements(self, b: Floats, transposed: bool) -> Iterator[tuple[Floats, float]]:
        """Better and better solutions, each with the norm of its residual before it is rounded to float64."""
        offsets, target, weight, leak = self._edges
        W = csr_array((weight, target.view(np.int32), offsets), (len(leak), len(leak)))
        diagonal, matrix = leak + W @ np.ones(len(b)), csr_array(W.T) if transposed else W
        rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data, 1 / diagonal
        source = np.repeat(np.arange(len(b)), np.diff(offsets))
        x, residual = np.zeros(len(b)), np.array(b, float)

        def preconditioned(y: Floats) -> tuple[Floats, Floats]:
            relax(*rows, y, z := np.zeros(len(y)))
            return z, diagonal * z - matrix @ z

        for _ in range(_MOST_REFINEMENTS):
            before = _norm(residual, transposed)
            with np.errstate(all="ignore"):  # a breakdown shows in the residual
                step = _bicgstab(preconditioned, residual, self._krylov_steps)
                x = x + step
                if transposed:
                    residual = net_inflow(self._edges, step, residual)
                else:  # from differences, since near gamma 1 the values are far larger than those
                    rise = np.bincount(source, weight * (step[target] - step[source]), len(b))
                    residual = residual + rise - leak * step
            yield x, _norm(residual, transposed)
            if not _norm(residual, transposed) < before / 10:
                return


def check_steps(totals: Floats) -> None:
    """Refuse `totals` over a policy's steps that have overflowed because the steps are so many."""
    if not np.isfinite(totals).all():
        raise ConvergenceError(
            "the values overflow float64: with no discount, a policy takes over 1e308 steps to end, or to get"
            " from one state to another. Use a gamma below 1, such as 0.999999"
        )


def _norm(vector: Floats, transposed: bool) -> float:
    """The norm in which the error is at most the residual times the expected steps."""
    return float(np.abs(vector).sum() if transposed else np.abs(vector).max())


def _bicgstab(preconditioned: Callable[[Floats], tuple[Floats, Floats]], b: Floats, most: int) -> Floats:
    """Solve A x = b to 8 digits, in the symbols of van der Vorst (1992).

    `preconditioned(p)` gives a rough solution y of A y = p, and A y.

    SciPy's takes its inner products from BLAS, whose last digits depend on the number of threads.
    """
    r_hat, enough = np.cos(np.arange(len(b))) + 2, 1e-8 * np.abs(b).max()
    x, r, p = np.zeros(len(b)), b, b
    rho = (r_hat * r).sum()
    for _ in range(most):
        if not np.abs(r).max() > enough:
            break
        y, v = preconditioned(p)
        alpha = rho / (r_hat * v).sum()
        x, s = x + alpha * y, r - alpha * v
        if not np.abs(s).max() > enough:
            break
        z, t = preconditioned(s)
        omega = (t * s).sum() / (t * t).sum()
        x, r = x + omega * z, s - omega * t
        rho_before, rho = rho, (r_hat * r).sum()
        beta = rho / rho_before * alpha / omega
        p = r + beta * (p - omega * v)
    return x
