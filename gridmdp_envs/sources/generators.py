"""Noticing that other people's code has drawn random numbers, and undoing that."""

import random
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from types import CellType, FunctionType, MethodType
from typing import Any

import gymnasium as gym
import numpy as np

from gridmdp_envs.sources.copies import GENERATORS, global_names, spaces_in
from gridmdp_envs.sources.tabulation.values import hashable

_DEPTH = 4  # of attributes, closures and calls, within which generators are looked for
_LIBRARIES = ("builtins", "gymnasium.", "torch.")  # whose classes are not searched


@contextmanager
def watching_generators(users: Sequence[object]) -> Iterator[Callable[[], dict[str, Hashable]]]:
    """Yield a function that puts generators back as they were, and tells which had moved, and where to.

    They are the global ones, and those that `users`, which may be classes, functions or objects, can name.
    """
    watched: dict[object, tuple[str, Callable[[], Any], Callable[[Any], Any]]] = {
        np: ("np.random", np.random.get_state, np.random.set_state),
        random: ("the module random", random.getstate, random.setstate),
    }
    if torch := sys.modules.get("torch"):
        read, write = torch.get_rng_state, torch.set_rng_state
        watched[torch] = "torch", lambda: read().numpy(), lambda state: write(torch.tensor(state))
    seen, found = set[int](), [("", user) for user in users]
    for _ in range(_DEPTH):
        fresh = {id(value): value for _, value in found if id(value) not in seen}
        seen |= fresh.keys()
        found = [named for value in fresh.values() for named in _named_by(value)]
        for name, value in found:
            for generator in [value] if isinstance(value, GENERATORS) else spaces_in([value]):
                watched[id(generator)] = name, *_accessors(generator)
    saved = [(name, get, put, get()) for name, get, put in watched.values()]

    def restore() -> dict[str, Hashable]:
        moved = {}
        for name, get, put, state in saved:
            if (now := hashable(get())) != hashable(state):
                moved[name] = now
                put(state)
        return moved

    try:
        yield restore
    finally:
        restore()


def _named_by(value: Any) -> list[tuple[str, Any]]:
    """What the code of `value` can reach by one name."""
    if isinstance(value, FunctionType):
        cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
        enclosed = [(name, cell.cell_contents) for name, cell in cells if cell != CellType()]
        defaults = [("a default", default) for default in value.__defaults__ or ()]
        named = [(name, value.__globals__.get(name)) for name in global_names(value.__code__)]
        return [*enclosed, *defaults, *named]
    if isinstance(value, MethodType):
        return [("self", value.__self__), (value.__name__, value.__func__)]
    if isinstance(value, partial):
        return [*(("", part) for part in (value.func, *value.args)), *value.keywords.items()]
    if isinstance(value, type):
        own = (kind for kind in value.__mro__ if not kind.__module__.startswith(_LIBRARIES))
        return [named for kind in own for named in vars(kind).items()]
    is_object = type(value).__module__ != "builtins" and hasattr(value, "__dict__")
    is_object = is_object and not isinstance(value, gym.Space)  # which is watched as a whole
    return [("", type(value)), *vars(value).items()] if is_object else []


def _accessors(generator: Any) -> tuple[Callable[[], Any], Callable[[Any], Any]]:
    if isinstance(generator, gym.Space):  # it makes its generator on first use
        attributes, own = vars(generator), vars(generator).get("_np_random")
        if isinstance(own, GENERATORS):
            return _accessors(own)
        return lambda: attributes.get("_np_random") is own, lambda _: attributes.update(_np_random=own)
    if isinstance(generator, np.random.Generator):
        bits = generator.bit_generator
        return lambda: bits.state, lambda state: setattr(bits, "state", state)
    if isinstance(generator, random.SystemRandom):  # it has no state
        return tuple, tuple
    if isinstance(generator, random.Random):
        return generator.getstate, generator.setstate
    return generator.get_state, generator.set_state
