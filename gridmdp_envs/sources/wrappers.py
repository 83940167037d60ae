"""What the wrappers around an environment mean for its model."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import gymnasium as gym
from gymnasium import wrappers
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorObservationWrapper, VectorWrapper

AnyEnv: TypeAlias = gym.Env[Any, Any] | VectorEnv

# Wrappers whose own `step` and `reset` only watch, record, cut short or change what is shown.
_HARMLESS = {
    "gymnasium": {
        "ArrayConversion",
        "Autoreset",
        "DelayObservation",
        "DictInfoToList",
        "FrameStackObservation",
        "HumanRendering",
        "NormalizeObservation",
        "OrderEnforcing",
        "PassiveEnvChecker",
        "RecordEpisodeStatistics",
        "RecordVideo",
        "RenderCollection",
        "TimeAwareObservation",
        "TimeLimit",
        "VectorizeTransformObservation",
    },
    "stable_baselines3": {"Monitor"},
}
_BASES = (gym.Wrapper, gym.ObservationWrapper, VectorWrapper, VectorObservationWrapper)


def wrapper_chain(env: AnyEnv) -> list[Any]:
    """`env` and each environment inside it, outermost first.

    A sync or async vector environment leads on to its first member.
    """
    chain: list[Any] = [env]
    while True:
        layer = chain[-1]
        if isinstance(layer, gym.Wrapper | VectorWrapper):
            chain.append(layer.env)
        elif isinstance(layer, SyncVectorEnv):
            chain.append(layer.envs[0])
        elif isinstance(layer, AsyncVectorEnv):
            # Its members live in other processes, so one is rebuilt here, once.
            if "_local_member" not in vars(layer):
                vars(layer)["_local_member"] = layer.env_fns[0]()
            chain.append(vars(layer)["_local_member"])
        else:
            return chain


def members(env: AnyEnv) -> Iterable[AnyEnv]:
    """The separate environments inside a sync or async vector environment."""
    vector = env.unwrapped
    if isinstance(vector, AsyncVectorEnv):
        return (make() for make in vector.env_fns)
    return vector.envs if isinstance(vector, SyncVectorEnv) else ()


def model_source(env: AnyEnv) -> Any:
    """The innermost environment, if no wrapper makes `env` behave unlike its model."""
    if not isinstance(env, gym.Env | VectorEnv):
        hint = f": make it with gym.make({env!r})" if isinstance(env, str) else ""
        raise TypeError(f"expected an environment or an MDP, not {type(env).__name__}{hint}")
    *layers, source = wrapper_chain(env)
    for layer in layers:
        if isinstance(layer, gym.Wrapper | VectorWrapper) and not _keeps_model(type(layer)):
            raise ValueError(
                f"the wrapper {type(layer).__name__} may change rewards, actions or dynamics, so the model"
                " does not describe this environment. Pass env.unwrapped, with horizon= for its time limit;"
                " or, if the wrapper only watches, set keeps_model = True on its class"
            )
    return source


def time_limit(env: object) -> int | None:
    """The number of steps after which `env` truncates an episode, or `None`."""
    if not isinstance(env, gym.Env | VectorEnv):
        return None
    chain = wrapper_chain(env)
    limits: list[Any] = [layer._max_episode_steps for layer in chain if isinstance(layer, wrappers.TimeLimit)]
    if isinstance(chain[-1], VectorEnv):  # a native vector environment truncates by itself
        limits.append(getattr(chain[-1], "max_episode_steps", None))
    return min((limit for limit in limits if limit is not None), default=None)


def _keeps_model(kind: type) -> bool:
    def is_harmless(owner: type) -> bool:
        return owner in _BASES or owner.__name__ in _HARMLESS.get(owner.__module__.split(".")[0], ())

    owners = (next(base for base in kind.__mro__ if method in vars(base)) for method in ("step", "reset"))
    return getattr(kind, "keeps_model", False) or all(map(is_harmless, owners))
