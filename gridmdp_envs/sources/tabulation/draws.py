"""A stand-in for `np_random` that takes every branch in turn, and tells how likely each was."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from gridmdp_envs.sources.tabulation.branching import MAX_BRANCHES, Branching, Unlistable

_SLIVER = 1e-13  # what rounding leaves between the sum of some probabilities and 1


class Draws(Branching):
    """The methods of NumPy's `Generator` that have finitely many results that matter."""

    def random(self, size: Any = None, dtype: Any = None, out: Any = None) -> Any:
        """As in NumPy, but not yet decided."""
        if out is not None:
            raise Unlistable("it keeps continuous random numbers in an array, with np_random.random(out=)")
        return Undecided(self, [0.0, 1.0]) if size is None else self.uniform(size=size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        """As in NumPy, but not yet decided."""

        def draw(low: float, high: float) -> Any:
            return Undecided(self, [0.0, 1.0], high - low, low) if high != low else low

        return _each(lambda a, b: draw(float(a), float(b)), size, object, low, high)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: bool = False
    ) -> Any:
        """As in NumPy."""
        low, high = (0, low) if high is None else (low, high)
        kind = np.dtype(dtype).type

        def draw(low: Any, high: Any) -> Any:
            return kind(int(low) + self._pick_evenly(int(high) - int(low) + bool(endpoint)))

        return _each(draw, size, dtype, low, high)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        """As in NumPy."""
        return _each(lambda n, p: self.pick(_binomial(int(n), float(p))), size, np.int64, n, p)

    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Any = None) -> Any:
        """As in NumPy."""

        def draw(good: int, bad: int, n: int) -> int:
            ways = math.comb(good + bad, n)
            return self.pick([math.comb(good, k) * math.comb(bad, n - k) / ways for k in _up_to(n)])

        return _each(lambda *counts: draw(*map(int, counts)), size, np.int64, ngood, nbad, nsample)

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        """As in NumPy, where the last result takes what the others leave."""
        table = np.asarray(pvals, float)
        rows = table.reshape(-1, table.shape[-1]).tolist()
        shape = np.broadcast_shapes(() if size is None else size, np.shape(n), table.shape[:-1])
        for weights in rows:
            if abs(left := 1 - math.fsum(weights)) > _SLIVER:
                weights[-1] += left
        which, counts = (
            np.arange(len(rows)).reshape(table.shape[:-1]),
            np.zeros((*shape, len(rows[0])), np.int64),
        )
        for index in np.ndindex(shape):
            for _ in range(int(np.broadcast_to(n, shape)[index])):
                counts[*index, self.pick(rows[np.broadcast_to(which, shape)[index]])] += 1
        return counts

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        """As in NumPy."""
        if not (shuffle or replace) and p is None and size is not None and np.prod(size) > 1:
            raise Unlistable("it calls np_random.choice with shuffle=False, whose order NumPy leaves open")
        options = np.asarray(a)
        count = options.shape[axis] if options.ndim else int(options)
        weights = [1.0] * min(count, MAX_BRANCHES + 1) if p is None else np.asarray(p, float).tolist()
        if p is not None and (len(weights) != count or min(weights) < 0 or not abs(sum(weights) - 1) < 1e-4):
            raise ValueError(f"p must hold {count} probabilities that sum to 1, not {p}")

        def draw() -> int:
            index = self._pick_evenly(count) if p is None and replace else self.pick(weights)
            if not replace:
                weights[index] = 0.0
            return index

        indices = _each(draw, size, np.int64)
        return options.take(indices, axis) if options.ndim else indices

    def permutation(self, x: Any, axis: int = 0) -> Any:
        """As in NumPy."""
        return self.choice(x, np.shape(x)[axis] if np.ndim(x) else x, replace=False, axis=axis)

    def permuted(self, x: Any, *, axis: int | None = None, out: Any = None) -> Any:
        """As in NumPy."""
        lines = np.ravel(x) if axis is None else np.asarray(x)
        out = np.array(x) if out is None else out
        out[...] = np.apply_along_axis(self.permutation, axis or 0, lines).reshape(out.shape)
        return out

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """As in NumPy."""
        if isinstance(x, np.ndarray):
            x[...] = self.permutation(x, axis)
            return
        for index, item in enumerate([x[index] for index in self.permutation(len(x))]):
            x[index] = item


@lru_cache(256)
def _binomial(n: int, p: float) -> list[float]:
    from scipy.stats import binom  # slow to import

    if n < 0 or not 0 <= p <= 1:
        raise ValueError(f"there is no binomial distribution with n={n} and p={p}")
    chances: list[float] = binom.pmf(_up_to(n), n, p).tolist()
    return chances


def _up_to(most: int) -> range:
    if most > MAX_BRANCHES:
        raise Unlistable(f"it draws one of {most + 1:,} values")
    return range(most + 1)


def _each(draw: Callable[..., Any], size: Any, dtype: Any, *parameters: Any) -> Any:
    """One draw, or an array of them shaped by `size` and by the `parameters`."""
    if size is None and all(isinstance(parameter, Real) for parameter in parameters):
        return draw(*parameters)
    shape = np.broadcast_shapes(() if size is None else size, *map(np.shape, parameters))
    columns, drawn = [np.broadcast_to(parameter, shape) for parameter in parameters], np.empty(shape, dtype)
    for index in np.ndindex(shape):
        drawn[index] = draw(*(column[index].item() for column in columns))
    return drawn[()]


class Undecided:
    """`offset + scale * u`, where `u` is uniform on an `interval` that each comparison narrows."""

    def __init__(self, draws: Draws, interval: list[float], scale: float = 1.0, offset: float = 0.0) -> None:
        self._draws, self._interval, self._scale, self._offset = draws, interval, scale, offset

    def _decide(self, thresholds: Iterator[float] | Sequence[float]) -> list[bool]:
        """Settle on which side of each threshold this number lies: whether it is below."""
        low, high = self._interval
        cuts = [(threshold - self._offset) / self._scale for threshold in thresholds]
        cuts = [1.0 if cut > 1 - _SLIVER else cut for cut in cuts]
        ends = [low, *sorted({cut for cut in cuts if low < cut < high}), high]
        if len(ends) > 2:
            part = self._draws.pick([end - begin for begin, end in pairwise(ends)])
            low, high = self._interval[:] = ends[part : part + 2]
        return [(high <= cut) == (self._scale > 0) for cut in cuts]

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        """On arrays of objects NumPy calls Python's operators, which are ours."""
        return getattr(ufunc, method)(*(np.array(part, object) for part in inputs), **keywords)

    def __lt__(self, other: Any) -> Any:
        if other is self:  # as `np.searchsorted` asks
            return False
        if isinstance(other, int | float):
            return self._decide([other])[0]
        thresholds = np.asarray(other, float)
        return np.array(self._decide(thresholds.ravel().tolist())).reshape(thresholds.shape)[()]

    def __gt__(self, other: Any) -> Any:
        return (self < other) ^ (other is not self)

    __le__, __ge__ = __lt__, __gt__  # it equals no given number

    def __floor__(self) -> int:
        least, most = sorted(self._offset + self._scale * end for end in self._interval)
        if most - least > MAX_BRANCHES:
            self._refuse()
        steps = range(math.floor(least) + 1, math.ceil(most))
        return math.floor(least) + self._decide(steps).count(False)

    def __ceil__(self) -> int:
        return math.floor(self) + 1

    def __int__(self) -> int:
        return math.ceil(self) if self < 0 else math.floor(self)

    def __round__(self, digits: int | None = None) -> float:
        return math.floor(self + 0.5) if digits is None else round(self * 10**digits) / 10**digits

    def round(self, decimals: int = 0, out: None = None) -> float:
        """What `np.round` calls."""
        return float(round(self, decimals))

    def clip(self, low: Any = None, high: Any = None, out: None = None) -> Any:
        """What `np.clip` calls."""
        raised = self if low is None else max(self, self._number(low))
        return raised if high is None else min(raised, self._number(high))

    def __floordiv__(self, other: Any) -> float:
        return float(math.floor(self / other))

    def __add__(self, other: Any) -> "Undecided":
        return Undecided(self._draws, self._interval, self._scale, self._offset + self._number(other))

    def __mul__(self, other: Any) -> Any:
        if not self._scale * (factor := self._number(other)):
            return self._offset * factor
        return Undecided(self._draws, self._interval, self._scale * factor, self._offset * factor)

    def __sub__(self, other: Any) -> Any:
        return self + -self._number(other)

    def __rsub__(self, other: Any) -> Any:
        return -self + self._number(other)

    def __neg__(self) -> Any:
        return self * -1

    def __truediv__(self, other: Any) -> Any:
        return self * (1 / self._number(other))

    def _number(self, other: Any) -> float:
        return float(other) if isinstance(other, Real) else self._refuse()

    def _refuse(self, *_: object) -> NoReturn:
        raise Unlistable("it keeps or computes with a continuous random number, which it may only compare")

    __radd__, __rmul__, __trunc__, rint = __add__, __mul__, __int__, __round__
    __float__ = __index__ = __bool__ = __hash__ = __eq__ = __abs__ = __pow__ = __rpow__ = _refuse
    __mod__ = __rtruediv__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse()
