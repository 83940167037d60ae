"""How functions are compiled."""

import _signal as signal  # type: ignore[import-not-found]  # `signal` adds enums, at ten times the cost
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from threading import current_thread, main_thread
from types import FrameType
from typing import Any, TypeVar, cast, get_args

import numba
from numba.core.compiler_lock import global_compiler_lock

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
    result = function.__annotations__["return"]
    only_numbers = all(part in (None, bool, int, float) for part in get_args(result) or [result])
    return cast(_Function, compiled if only_numbers else _interruptible(compiled))


def _interruptible(compiled: Any) -> Any:
    """Hold Ctrl-C back until `compiled` has returned, unless it is still being compiled.

    Numba runs Python code to hand over an array or a named tuple. That is where a waiting Ctrl-C
    would be raised, and Numba, which does not expect it, would crash the interpreter.
    """

    @wraps(compiled.py_func)
    def call(*arguments: object, **keywords: object) -> object:
        if current_thread() is not main_thread() or not callable(handler := signal.getsignal(signal.SIGINT)):
            return compiled(*arguments, **keywords)
        held = []

        def hold(number: int, frame: FrameType | None) -> None:
            if global_compiler_lock.is_locked():
                handler(number, frame)
            else:
                held.append((number, frame))

        try:
            signal.signal(signal.SIGINT, hold)
            return compiled(*arguments, **keywords)
        finally:
            signal.signal(signal.SIGINT, handler)
            if held:
                handler(*held[0])

    vars(call)["_numba_type_"] = numba.typeof(compiled)  # so that other kernels can call it
    return call
