"""Short names for models and for the user's code, which change whenever they do.

A finished run is reused only under the same fingerprints, so in doubt they differ.
"""

import dis
import hashlib
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType

import joblib
import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.sources.wrappers import AnyEnv, wrapper_chain

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_CLASS_BOOKKEEPING = ("__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl")


def fingerprint(*items: object) -> str:
    """Of data and models, and of the user's code together with the code and data that it names."""
    digest, seen = hashlib.sha256(), dict[int, tuple[int, object]]()
    waiting = [*items]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str | bytes | int | float | None):
            digest.update(f"{item!r},".encode())
        elif isinstance(item, np.ndarray) and not item.dtype.hasobject:
            digest.update(f"{item.dtype}{item.shape},".encode() + item.tobytes())
        elif id(item) in seen:
            digest.update(f"again {seen[id(item)][0]},".encode())
        else:
            if not isinstance(item, tuple):  # equal tuples are shared, or not, at the interpreter's whim
                seen[id(item)] = len(seen), item  # holding the item keeps its id from being used again
            parts = list(_parts(item))
            digest.update(f"{type(item).__name__}[{len(parts)}]".encode())
            waiting += parts
    return digest.hexdigest()[:16]


def view_of(env: AnyEnv) -> list[object]:
    """What a learner can tell about `env` besides its model and time limit, ready for `fingerprint`."""
    *wrappers, source = wrapper_chain(env)
    own_settings = (
        {name: value for name, value in vars(layer).items() if name != "env" and not name.startswith("_")}
        for layer in wrappers
        if hasattr(layer, "env")
    )
    spaces = [repr(layer.observation_space) for layer in (*wrappers, source)]
    return [[*map(type, wrappers)], [*own_settings], spaces, str(env.metadata.get("autoreset_mode"))]


def _parts(item: object) -> Iterable[object]:
    match item:
        case MDP():
            return *item.outcomes, item.initial, item.gamma
        case Mapping():
            return item.items()
        case list() | tuple():
            return item
        case set() | frozenset():
            return sorted(map(fingerprint, item))
        case partial():
            return item.func, item.args, item.keywords
        case MethodType():
            return item.__func__, item.__self__
        case staticmethod() | classmethod():
            return [item.__func__]
        case property():
            return item.fget, item.fset
        case CodeType():
            return item.co_code, item.co_consts, item.co_names
        case ModuleType():
            file = _users_file(item.__name__)
            return item.__name__, file and file.read_bytes()
        case FunctionType():
            enclosed = list(_enclosed(item))
            if _in_library(item.__module__):
                return item.__module__, item.__qualname__, enclosed
            named = {name: item.__globals__.get(name) for name in _names(item.__code__)}
            return item.__code__, item.__defaults__, item.__kwdefaults__, enclosed, named
        case type():
            if _in_library(item.__module__):
                return item.__module__, item.__qualname__
            return item.__bases__, {k: v for k, v in vars(item).items() if k not in _CLASS_BOOKKEEPING}
    if "__wrapped__" in getattr(item, "__dict__", ()):  # a cached or compiled function
        return type(item), vars(item)["__wrapped__"]
    if not _in_library(type(item).__module__) and hasattr(item, "__dict__"):
        return type(item), vars(item)
    try:
        return type(item), joblib.hash(item)
    except (TypeError, AttributeError, RuntimeError, pickle.PicklingError):  # a lock or a file: not data
        return [type(item)]


def _enclosed(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that has no value yet
            yield cell.cell_contents


def _names(code: CodeType) -> Iterator[str]:
    yield from (op.argval for op in dis.get_instructions(code) if op.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _in_library(module: str) -> bool:
    return module != "__main__" and module in sys.modules and _users_file(module) is None


def _users_file(module: str) -> Path | None:
    file = getattr(sys.modules.get(module), "__file__", None)
    ours = module.partition(".")[0] in ("gridmdp_envs", "planners")
    return None if file is None or ours or file.startswith(_LIBRARIES) else Path(file)
