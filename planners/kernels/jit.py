"""The one way in which a function is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile `function` on first use and keep the result on disk.

    Arithmetic stays IEEE, since the error bounds count on it. A kernel cannot be interrupted, so
    long work returns to Python every fraction of a second.
    """
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def vectorised(function: _Function) -> _Function:
    """Like `kernel`, but sums may be taken in any order, which the error bounds allow."""
    return cast(_Function, numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})(function))


def inlined(function: _Function) -> _Function:
    """Have LLVM inline `function` into each kernel. Numba's own inlining leaves reference counts in loops."""
    return cast(_Function, numba.njit(forceinline=True, error_model="numpy")(function))
