"""A step counter is a time limit, not a state, for as long as it is only advanced and compared."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NoReturn


class TimeMatters(BaseException):
    """The counter in `slot`, or with `None` any of them, is used for more than a time limit."""

    def __init__(self, slot: object = None) -> None:
        self.slot = slot


@dataclass
class Clock:
    """The steps taken so far, and the next such number at which some comparison would come out otherwise."""

    elapsed: int = 0
    next_change: float = math.inf


class Count:
    """The number `start + stride * clock.elapsed`, which tells the clock what it is compared with."""

    __array_ufunc__ = None  # so that NumPy leaves comparisons and arithmetic to us

    def __init__(self, clock: Clock, slot: object, start: int, stride: int) -> None:
        self._clock, self._slot, self.start, self._stride = clock, slot, start, stride

    def __add__(self, other: Any) -> "Count":
        return Count(self._clock, self._slot, self.start + self._number(other), self._stride)

    def __sub__(self, other: Any) -> "Count":
        return self.__add__(-self._number(other))

    def __rsub__(self, other: Any) -> "Count":
        return Count(self._clock, self._slot, self._number(other) - self.start, -self._stride)

    def _compare(self, compare: Callable[[Any, Any], bool], other: Any) -> bool:
        clock, start, stride = self._clock, self.start, self._stride
        result = bool(compare(start + stride * clock.elapsed, self._number(other)))
        if math.isfinite(other):
            crossing = math.floor((other - start) / stride)
            for later in (crossing, crossing + 1):
                if later > clock.elapsed and compare(start + stride * later, other) != result:
                    clock.next_change = min(clock.next_change, later)
        return result

    def __lt__(self, other: Any) -> bool:
        return self._compare(operator.lt, other)

    def __le__(self, other: Any) -> bool:
        return self._compare(operator.le, other)

    def __gt__(self, other: Any) -> bool:
        return self._compare(operator.gt, other)

    def __ge__(self, other: Any) -> bool:
        return self._compare(operator.ge, other)

    def __eq__(self, other: object) -> bool:
        return other is not None and self._compare(operator.eq, other)

    def __bool__(self) -> bool:
        return self != 0

    def _number(self, other: Any) -> Any:
        return other if type(other) is int or isinstance(other, Real) else self._matters()

    def _matters(self, *_: object) -> NoReturn:
        raise TimeMatters(self._slot)

    __radd__ = __add__
    __int__ = __float__ = __index__ = __hash__ = __neg__ = __abs__ = _matters
    __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __floordiv__ = __mod__ = __pow__ = __rpow__ = _matters
    __and__ = __rfloordiv__ = __rmod__ = __round__ = __str__ = _matters
