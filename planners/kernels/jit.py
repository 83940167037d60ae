"""How functions are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast, get_args

import numba
import numpy as np
from numba.extending import register_jitable

from planners.kernels.cache import keep_on_disk
from planners.kernels.interrupts import Shielded

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}  # no C code calls them, so compile no way in


def kernel(function: _Function) -> _Function:
    """Compile `function` on first use and keep the result on disk.

    Arithmetic stays IEEE, since the error bounds count on it. A kernel cannot be interrupted, so
    long work returns to Python every fraction of a second.
    """
    return _kept(function, fastmath=False)


def vectorised(function: _Function) -> _Function:
    """Like `kernel`, but sums may be taken in any order, which the error bounds allow."""
    return _kept(function, fastmath={"reassoc", "contract"})


def inlined(function: _Function) -> _Function:
    """Have LLVM inline `function` into each kernel. Numba's own inlining leaves reference counts in loops."""
    return cast(_Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def _kept(function: _Function, fastmath: bool | set[str]) -> _Function:
    if numba.config.DISABLE_JIT:  # compiled code overflows and divides by 0 in silence
        return np.errstate(all="ignore")(function)
    compiled = numba.njit(nogil=True, fastmath=fastmath, **_OPTIONS)(function)
    keep_on_disk(compiled)
    result = function.__annotations__["return"]
    only_numbers = all(part in (None, bool, int, float) for part in get_args(result) or [result])
    return cast(_Function, compiled if only_numbers else Shielded(compiled))
