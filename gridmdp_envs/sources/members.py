"""The members of Gymnasium's sync and async vector environments."""

from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from gridmdp_envs.sources.copies import SCALARS
from gridmdp_envs.sources.wrappers import layers_of

_NOT_SETTINGS = ("metadata", "spec", "s", "window", "clock")


def members_of(vector: object) -> list[Any] | None:
    """The single environments inside `vector` as they are now, or `None` if it is not made of such.

    Async members live in other processes. They are made again here, and given the plain values that they
    have there.
    """
    if not isinstance(vector, AsyncVectorEnv):
        return list(vector.envs) if isinstance(vector, SyncVectorEnv) else None
    members = [make() for make in vector.env_fns]
    for name in () if vector.closed else set.intersection(*map(_settings, members)):
        for member, value in zip(members, vector.get_attr(name), strict=True):
            member.set_wrapper_attr(name, value)
    return members


def _settings(env: Any) -> set[str]:
    """The attributes that `set_attr` may have changed, and that can be sent between processes."""
    attributes = {name: value for layer in reversed(layers_of(env)) for name, value in vars(layer).items()}
    return {
        name
        for name, value in attributes.items()
        if (name == "_max_episode_steps" or not (name.startswith("_") or name in _NOT_SETTINGS))
        and value is not None
        and _is_plain(value)
    }


def _is_plain(value: object) -> bool:
    if isinstance(value, dict | list | tuple):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return type(value) in SCALARS or isinstance(value, np.ndarray)
