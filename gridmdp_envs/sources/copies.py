"""Copies of other people's environments, on which we may do anything.

`copy.deepcopy` will not do. It resets an `EzPickle` environment, fails on an open file, and leaves a
wrapper's lambda reading the original.
"""

import copy
import copyreg
import csv
import io
import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from enum import Enum
from functools import partial
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any, TypeVar

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv

from gridmdp_envs.model import MDP
from gridmdp_envs.world import World

_Value = TypeVar("_Value")

_NUMPY_SCALARS = set(np.sctypeDict.values()) - {np.object_, np.void}
SCALARS = frozenset({NoneType, bool, int, float, complex, str, bytes, range, *_NUMPY_SCALARS})
CONSTANTS = (type, ModuleType, Enum, BuiltinFunctionType, np.ufunc, EnvSpec, MDP, World)
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_MUTABLE = (list, dict, set, deque, np.ndarray, gym.Space, *GENERATORS)
_HEAP_TYPE = 1 << 9  # the flag of a class that is not built into compiled code
_ANY_GENERATOR = np.random.default_rng(0)
_WRITERS = (io.TextIOWrapper, io.BufferedWriter, type(csv.writer(io.StringIO())))


class Copier:
    """Makes deep copies. Objects that are shared in the original are shared in the copy.

    Attributes:
        copies: The copy of each object, by its `id`. What is entered here ahead takes that object's place.
    """

    def __init__(
        self,
        for_generator: Callable[[Any], object] | None = None,
        shared: frozenset[type] = SCALARS,
        keeps_views: bool = True,
    ) -> None:
        """`for_generator` gives a random generator's stand-in. Objects of `shared` classes stay."""
        self.copies: MutableMapping[int, Any] = {}
        self._for_generator, self._shared, self._keeps_views = for_generator, shared, keeps_views
        self._originals: list[object] = []  # kept alive, so that no id is used twice

    def __call__(self, value: _Value) -> _Value:
        """The copy of `value`. What cannot be copied, such as a lock, is shared; but a log goes nowhere."""
        if type(value) in self._shared:
            return value
        if id(value) not in self.copies:
            self._originals.append(value)
            self.copies[id(value)] = self._copy(value)
        result: _Value = self.copies[id(value)]
        return result

    def chain(self, layers: Sequence[Any], left_out: Sequence[Any]) -> list[Any]:
        """The copy of each of `layers`. For a wrapper that is left out, it is that of the next inside."""
        new, inner = [], None
        for layer in reversed(layers):
            if id(layer) not in self.copies and layer in left_out:
                self.copies[id(layer)] = inner
            elif id(layer) not in self.copies:
                self.copies[id(layer)] = object.__new__(type(layer))
                new.append(layer)
            inner = self.copies[id(layer)]
        for layer in new:
            self._fill(self.copies[id(layer)], layer)
            if hasattr(layer, "update_running_mean"):  # a normaliser keeps its present statistics
                self.copies[id(layer)].update_running_mean = False
        return [self.copies[id(layer)] for layer in layers]

    def _copy(self, value: Any) -> Any:
        kind = type(value)
        if kind is tuple:
            return value if SCALARS.issuperset(map(type, value)) else tuple(map(self, value))
        if kind is list:
            items = self.copies[id(value)] = []
            items += map(self, value)
            return items
        if kind is dict:
            entries = self.copies[id(value)] = {}
            entries.update((self(key), self(item)) for key, item in value.items())
            return entries
        if kind is np.ndarray and not value.dtype.hasobject:
            return self._view(value) if self._keeps_views and is_view(value) else value.copy("K")
        if is_bound(value):
            return self._method(value)
        if isinstance(value, CONSTANTS):
            return value
        if isinstance(value, _WRITERS) and "r" not in getattr(value, "mode", ""):
            return _Sink()
        if isinstance(value, GENERATORS) and self._for_generator is not None:
            return self._for_generator(value)
        if kind is FunctionType:
            return self._function(value)
        if kind is partial:
            return partial(self(value.func), *self(value.args), **self(value.keywords))
        if isinstance(value, gym.Space) and self._for_generator is not None:
            space = self._fill(self.copies.setdefault(id(value), object.__new__(kind)), value)
            vars(space)["_np_random"] = self._for_generator(_ANY_GENERATOR)  # it makes its own on first use
            return space
        if isinstance(value, gym.Env | VectorEnv) or _is_plain(value):
            return self._fill(self.copies.setdefault(id(value), object.__new__(kind)), value)
        try:
            return copy.deepcopy(value, self.copies)  # type: ignore[arg-type]
        except (TypeError, RuntimeError):
            return value

    def _fill(self, twin: object, value: object) -> object:
        state = object.__getstate__(value)
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        attributes = _kept_by_class(value) | (attributes or {})
        vars(twin).update({name: self(item) for name, item in attributes.items()})
        for name, item in slots.items():
            object.__setattr__(twin, name, self(item))
        return twin

    def _view(self, view: Any) -> Any:
        """The same part of the copy of the array that `view` is a part of."""
        offset = view.ctypes.data - view.base.ctypes.data
        return np.ndarray(view.shape, view.dtype, self(view.base), offset, view.strides)

    def _method(self, method: Any) -> Any:
        owner = self(method.__self__)
        if type(owner) is not type(method.__self__):  # a stand-in, on which compiled code would crash
            return partial(_call, owner, method.__name__)
        if type(method) is MethodType:
            return MethodType(method.__func__, owner)
        return getattr(owner, method.__name__)

    def _function(self, function: FunctionType) -> FunctionType:
        """The same code over copies of what it encloses, and of the environments that it names."""
        named = _environments_named(function, set())
        if not (named or function.__closure__ or function.__defaults__):
            return function
        cells = tuple(CellType() for _ in function.__closure__ or ())
        scope = dict(function.__globals__) if named else function.__globals__
        twin = self.copies[id(function)] = FunctionType(function.__code__, scope, closure=cells or None)
        scope.update({name: self(scope[name]) for name in named})
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            if original != CellType():  # its variable has a value
                cell.cell_contents = self(original.cell_contents)
        twin.__defaults__, twin.__kwdefaults__ = self(function.__defaults__), function.__kwdefaults__
        vars(twin).update(vars(function))
        return twin


def copy_of(value: _Value) -> _Value:
    """A private copy of anything. That of an environment goes on as the original would."""
    return Copier()(value)


def snapshot(observation: _Value) -> _Value:
    """A copy of an observation, without the rest of any array that it is a part of."""
    return Copier(keeps_views=False)(observation)


def spaces_in(values: Iterable[Any]) -> Iterator[gym.Space[Any]]:
    """The spaces among `values`, and those that they are made of."""
    for value in values:
        if isinstance(value, gym.Space):
            yield value
            parts = vars(value).get("spaces", ())
            yield from spaces_in(
                [*vars(value).values(), *(parts.values() if isinstance(parts, dict) else parts)]
            )


def is_view(value: object) -> bool:
    """Whether `value` is a part of another array."""
    return type(value) is np.ndarray and type(value.base) is np.ndarray and value.base.flags.forc


def is_bound(value: Any) -> bool:
    """Whether `value` is a method of an object that can change."""
    is_method = isinstance(value, MethodType | BuiltinFunctionType)
    return is_method and not isinstance(value.__self__, NoneType | ModuleType | type)


def shallow_copy(env: _Value, **changes: object) -> _Value:
    """A new object with the same attributes, but for `changes`."""
    twin = object.__new__(type(env))
    vars(twin).update(vars(env), **changes)
    return twin


def pickled(value: object) -> bytes:
    """A pickle that keeps each environment as it is, lambdas included. Windows and files become `None`."""
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if isinstance(value, gym.Env):
            return object.__new__, (kind,), vars(value), None, None, _fill
        if kind.__name__ == "Surface" and kind.__module__.startswith("pygame"):
            import pygame

            return pygame.image.frombytes, (pygame.image.tobytes(value, "RGBA"), value.get_size(), "RGBA")
        if isinstance(value, io.IOBase) or kind.__module__.split(".")[0] in ("pygame", "_thread"):
            return type(None), ()
        return super().reducer_override(value)


class _Sink:
    """Stands in for a file that is being written."""

    closed = False

    def write(self, *_: object) -> None:
        """Drop it."""

    writelines = writerow = writerows = flush = close = write


def _call(owner: object, name: str, *arguments: Any, **keywords: Any) -> Any:
    return getattr(owner, name)(*arguments, **keywords)


def _kept_by_class(value: object) -> dict[str, Any]:
    """What an environment could change in its class, and so in the original. A copy has its own."""
    kinds = reversed(type(value).__mro__) if isinstance(value, gym.Env) else ()
    members = {name: member for kind in kinds for name, member in vars(kind).items()}
    return {
        name: member
        for name, member in members.items()
        if isinstance(member, _MUTABLE) and not name.startswith("__") and name != "metadata"
    }


def _fill(blank: object, attributes: dict[str, Any]) -> None:
    vars(blank).update(attributes)


def _is_plain(value: object) -> bool:
    """Whether `value` is no more than its attributes."""
    kind: Any = type(value)
    return (
        hasattr(value, "__dict__")
        and kind.__new__ is object.__new__
        and kind.__flags__ & _HEAP_TYPE != 0
        and kind not in copyreg.dispatch_table
        and (kind.__reduce_ex__, kind.__reduce__) == (object.__reduce_ex__, object.__reduce__)
        and not hasattr(kind, "__deepcopy__")
    )


def global_names(code: CodeType) -> list[str]:
    """The names that `code`, or a function inside it, may look up among its globals."""
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for part in inner for name in global_names(part))]


def _environments_named(function: FunctionType, callers: set[object]) -> list[str]:
    """The globals of `function` that are environments, or functions of its module that name one."""

    def leads_to_one(value: object) -> bool:
        if isinstance(value, FunctionType) and value.__globals__ is function.__globals__:
            return value not in seen and bool(_environments_named(value, seen))
        return isinstance(value, gym.Env | VectorEnv)

    seen = {function, *callers}
    return [name for name in global_names(function.__code__) if leads_to_one(function.__globals__.get(name))]
