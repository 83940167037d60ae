"""Any value as a hashable one, which equals another only if the two are alike."""

import reprlib
from collections import deque
from collections.abc import Container, Hashable, Mapping, Set
from types import BuiltinFunctionType, CellType, FunctionType, MethodType
from typing import Any

import gymnasium as gym
import numpy as np

from gridmdp_envs.model.names import quoted
from gridmdp_envs.sources.copies import CONSTANTS, GENERATORS, SCALARS, is_bound
from gridmdp_envs.sources.tabulation.branching import Forbidden
from gridmdp_envs.sources.tabulation.clock import Count
from gridmdp_envs.sources.tabulation.draws import Undecided

NO_STATE = (gym.Space, Forbidden, *GENERATORS)
_SHORT = 16  # numbers that are kept as a tuple, which can be read, rather than as bytes


def hashable(
    value: Any, fixed: Container[int] = (), stops: Container[int] = (), _inside: tuple[int, ...] = ()
) -> Hashable:
    """`value` as nested tuples. Objects whose `id` is in `fixed` count by identity; in `stops`, not."""
    kind = type(value)
    if kind in SCALARS:
        return value  # type: ignore[no-any-return]
    if (kind is tuple or kind is list) and SCALARS.issuperset(map(type, value)):
        return tuple(value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return hashable(value.tolist()) if value.size <= _SHORT else (value.shape, value.tobytes())
    if isinstance(value, CONSTANTS) and not is_bound(value):
        return value if isinstance(value, Hashable) else None
    if kind is Count or kind is Undecided:
        return hash(value)  # raises, to say what it may not be used for
    if id(value) in fixed:
        return kind.__name__, id(value)
    if id(value) in _inside:
        return "within", _inside.index(id(value))
    if id(value) in stops or isinstance(value, NO_STATE):
        return None
    inside = (*_inside, id(value))
    if isinstance(value, Set):
        return frozenset(hashable(item, fixed, stops, inside) for item in value)
    return tuple([hashable(part, fixed, stops, inside) for part in _parts(value)])


def _parts(value: Any) -> Any:
    if isinstance(value, tuple | list | deque):
        return value
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
    if isinstance(value, FunctionType):
        enclosed = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
        return id(value.__code__), value.__defaults__, enclosed
    if isinstance(value, MethodType | BuiltinFunctionType):
        return getattr(value, "__func__", None) or value.__name__, value.__self__
    if isinstance(value, gym.Env):
        return type(value).__name__, vars(value)
    if hasattr(value, "tolist"):  # a tensor, or an array of the standard library
        return [value.tolist()]
    try:
        recipe = value.__reduce_ex__(4)
    except TypeError:  # a file or a lock
        return [id(value)]
    if isinstance(recipe, str):
        return [recipe]
    arguments, state, *contents = [*recipe[1:5], None][: max(2, len(recipe[1:5]))]
    return type(value).__name__, arguments, state, [list(items or ()) for items in contents]


def brief(value: object) -> str:
    """`value` in a part of a line."""
    text = quoted(value)
    return " ".join((text if len(text) <= 60 else reprlib.repr(value)).split())
