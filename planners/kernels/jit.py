"""How functions are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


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
    return cast(_Function, numba.njit(forceinline=True, error_model="numpy")(function))


def _kept(function: _Function, fastmath: bool | set[str]) -> _Function:
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    with suppress(RuntimeError):  # no folder can be written to, so each process compiles for itself
        compiled.enable_caching()
    return cast(_Function, compiled)
