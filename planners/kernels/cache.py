"""Compiled kernels on disk.

A kernel has its helpers and constants compiled into it, yet Numba's own cache watches only the kernel's
file, and ignores whether bounds were checked. This one stamps an entry with everything that went in.
Numba has no public way to swap a cache, so all that we assume of its inside is in this file.
"""

import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import EnumType
from functools import cached_property
from hashlib import sha256
from inspect import isfunction, unwrap
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from uuid import uuid4

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps

_LIBRARIES = {"numpy", "numba", "llvmlite", *sys.stdlib_module_names}  # known by their versions
_VERSIONS = sys.version, numba.__version__, np.__version__
_SEAL_BYTES = sha256().digest_size


def keep_on_disk(compiled: Any) -> None:
    """Have the Numba function `compiled` load what an earlier process compiled from the same code."""
    compiled._cache = _Cache(compiled)


class _Cache(NullCache):  # type: ignore[misc]
    """A file for each signature and kind of build: a seal, then the machine code.

    The seal is a hash of the stamp and that code, so a stale file and a damaged one are both passed over.
    """

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled

    @cached_property
    def _codec(self) -> Any:
        return CompileResultCacheImpl(self._compiled.py_func)  # RuntimeError if no folder can be written to

    def _entry(self, signature: Any, codegen: Any) -> tuple[Path, bytes]:
        function, config = self._compiled.py_func, numba.config
        arguments = tuple(getattr(signature, "args", signature))
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        build = sys.implementation.cache_tag, codegen.magic_tuple(), bool(config.BOUNDSCHECK), int(config.OPT)
        variant = _digest(str(arguments), closure, build).hex()[:16]
        name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}-{variant}.nbc"
        return Path(self._codec.locator.get_cache_path(), name), _digest(self._compiled, arguments, _VERSIONS)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            path, stamp = self._entry(signature, context.codegen())
            stored = path.read_bytes()
        except (OSError, RuntimeError):
            return None
        seal, code = stored[:_SEAL_BYTES], stored[_SEAL_BYTES:]
        if seal != sha256(stamp + code).digest():
            return None
        return self._codec.rebuild(context, pickle.loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError, RuntimeError):  # with nowhere to write, each process compiles for itself
            if not self._codec.check_cachable(result):
                return
            path, stamp = self._entry(signature, result.codegen)
            code, draft = dumps(self._codec.reduce(result)), path.with_suffix(f".{uuid4().hex}")
            try:
                draft.write_bytes(sha256(stamp + code).digest() + code)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)


def _digest(*values: object) -> bytes:
    return sha256("\n".join(_describe(values, (), set())).encode()).digest()


def _describe(value: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[str]:
    """All that compiling takes from `value`. Of a module, that is its attributes among `names`."""
    parts: Any = ()
    if isinstance(value, tuple | list):
        yield f"{len(value)} of {getattr(value, '_fields', '')}"
        parts = value
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    elif isinstance(value, set | frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, dict):
        parts = sorted(value.items())
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names} {value.co_varnames}"
        parts = value.co_consts
    elif isinstance(value, numba.types.BaseTuple):
        parts = getattr(value, "instance_class", None), value.types
    elif isinstance(value, numba.types.Type):
        yield str(value)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if value.__name__.partition(".")[0] not in _LIBRARIES and (value, names) not in seen:
            seen.add((value, names))
            parts = [vars(value)[name] for name in names if name in vars(value)]
    elif isinstance(value, EnumType):
        yield repr(list(value))
    elif isinstance(value, type):
        yield f"{value.__module__}.{value.__qualname__} {getattr(value, '_fields', '')}"
        parts = [getattr(value, "_field_defaults", None)]
    elif isfunction(function := unwrap(value)):
        yield f"{function.__module__}.{function.__qualname__}"
        if function.__module__.partition(".")[0] not in _LIBRARIES and function not in seen:
            seen.add(function)
            names = tuple(_names(function.__code__))
            parts = getattr(value, "targetoptions", None), *_ingredients(function, names)
    else:
        yield repr(value)
    for part in parts:
        yield from _describe(part, names, seen)


def _ingredients(function: FunctionType, names: tuple[str, ...]) -> Iterator[object]:
    yield from (function.__code__, function.__defaults__)
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    yield from (function.__globals__[name] for name in names if name in function.__globals__)


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that `code` mentions, in its inner functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
