"""Ctrl-C during a kernel.

Numba runs Python code to hand over an array or a named tuple. That is where a waiting Ctrl-C
would be raised, and Numba, which does not expect it, would crash the interpreter.
"""

# `signal` wraps these same functions in enums, at ten times the cost, which a small solve would feel.
import _signal as signal  # type: ignore[import-not-found]
from functools import update_wrapper
from threading import current_thread, main_thread
from types import FrameType
from typing import Any

import numba
from numba.core import event
from numba.extending import typeof_impl


class _Compiler(event.Listener):  # type: ignore[misc]
    """Counts how deep the main thread is in Numba's compiler."""

    depth = 0

    def on_start(self, _: object) -> None:
        self.depth += current_thread() is main_thread()

    def on_end(self, _: object) -> None:
        self.depth -= current_thread() is main_thread()


_compiler = _Compiler()
event.register("numba:compiler_lock", _compiler)


class Shielded:
    """A kernel that holds Ctrl-C back until it has returned, unless it is still being compiled."""

    def __init__(self, compiled: Any) -> None:
        update_wrapper(self, compiled, updated=())
        self.compiled, self.targetoptions = compiled, compiled.targetoptions

    def __call__(self, *arguments: object, **keywords: object) -> object:
        if current_thread() is not main_thread() or not callable(handler := signal.getsignal(signal.SIGINT)):
            return self.compiled(*arguments, **keywords)
        held, depth = [], _compiler.depth

        def hold(number: int, frame: FrameType | None) -> None:
            if _compiler.depth > depth:
                handler(number, frame)
            else:
                held.append((number, frame))

        try:
            signal.signal(signal.SIGINT, hold)
            return self.compiled(*arguments, **keywords)
        finally:
            signal.signal(signal.SIGINT, handler)
            if held:
                handler(*held[0])


typeof_impl.register(Shielded, lambda kernel, _: numba.typeof(kernel.compiled))  # so that kernels can call it
