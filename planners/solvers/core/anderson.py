"""Anderson acceleration (Anderson 1965; Walker and Ni 2011) of an iteration x <- F(x)."""

import numpy as np

from gridmdp_envs.model.arrays import Floats

_MEMORY = 4


class Anderson:
    """Mixes the last few results of F so that their steps F(x) - x cancel as nearly as they can.

    Products are taken by `einsum`, as the last digits of BLAS depend on the number of threads.
    """

    def __init__(self, size: int) -> None:
        self._results, self._steps = np.empty((_MEMORY, size)), np.empty((_MEMORY, size))  # as differences
        self._products, self._count = np.zeros((_MEMORY, _MEMORY)), 0
        self._last: tuple[Floats, Floats] | None = None

    def mixed(self, x: Floats, result: Floats) -> Floats:
        """The next x, given that F(x) is `result`."""
        step, last = result - x, self._last
        self._last = result.copy(), step
        if last is None:
            return self._last[0]
        slot, known = self._count % _MEMORY, min(self._count + 1, _MEMORY)
        self._count += 1
        np.subtract(result, last[0], out=self._results[slot])
        np.subtract(step, last[1], out=self._steps[slot])
        steps, products = self._steps[:known], self._products[:known, :known]
        products[slot] = products[:, slot] = np.einsum("ks,s->k", steps, steps[slot])
        lengths = np.sqrt(products.diagonal())
        if not 0 < lengths.min() <= lengths.max() < np.inf:
            return self._last[0]
        cosines = products / lengths / lengths[:, None] + 1e-12 * np.eye(known)
        shares = np.linalg.solve(cosines, np.einsum("ks,s->k", steps, step) / lengths) / lengths
        mixture: Floats = result - np.einsum("k,ks->s", shares, self._results[:known])
        return mixture
