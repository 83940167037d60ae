"""What the wrappers around an environment mean for its model."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import gymnasium as gym
from gymnasium.vector import VectorEnv, VectorObservationWrapper, VectorRewardWrapper, VectorWrapper

AnyEnv: TypeAlias = gym.Env[Any, Any] | VectorEnv

_PASS_ON = {"Wrapper", "VectorWrapper"}
_WATCH = {
    "Autoreset",
    "DictInfoToList",
    "HumanRendering",
    "Monitor",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "TimeLimit",
}
_FILTER = {
    "NormalizeObservation",
    "ObservationWrapper",
    "VectorizeTransformObservation",
    "VectorObservationWrapper",
}
_SHOW_MORE = {"ArrayConversion", "DelayObservation", "FrameStackObservation", "TimeAwareObservation"}
_TRANSFORM = {"ActionWrapper", "RewardWrapper", "StickyAction"}


def layers_of(env: Any) -> list[Any]:
    """`env` and each environment inside it, outermost first, down to a single or a vector one."""
    return [env, *layers_of(env.env)] if isinstance(env, gym.Wrapper | VectorWrapper) else [env]


def has_own(layer: object, name: str) -> bool:
    """Whether this one layer has an attribute, without asking it for those of the layers inside."""
    return name in vars(layer) or hasattr(type(layer), name)


def follows(env: object, known: type) -> bool:
    """Whether `env` steps and resets by the code of the class `known`, with no part of it overridden."""
    return isinstance(env, known) and _keeps_code(type(env), known) and _methods(known).isdisjoint(vars(env))


def is_bystander(layer: Any) -> bool:
    """Whether a wrapper runs code at each step that changes nothing, but perhaps the time limit."""
    if _is_vouched_for(layer):
        return not has_own(layer, "P") and layer.observation_space == layer.env.observation_space
    return _code(layer) <= _PASS_ON | _WATCH and not _code(layer) <= _PASS_ON


def keeps_dynamics(layer: Any) -> bool:
    """Whether a wrapper leaves rewards, actions and endings as they are."""
    harmless = _code(layer) <= _PASS_ON | _WATCH | _FILTER | _SHOW_MORE
    return not has_own(layer, "P") and (harmless or _is_vouched_for(layer))


def changes_observations(layer: Any) -> bool:
    """Whether a wrapper that keeps the dynamics shows something else than the layer inside it."""
    is_known_to = bool(_code(layer) & (_FILTER | _SHOW_MORE))
    return is_known_to or layer.observation_space != layer.env.observation_space


def is_filter(layer: Any) -> bool:
    """Whether all that a wrapper does is to pass each observation through its method `observation`."""
    return isinstance(layer, gym.ObservationWrapper | VectorObservationWrapper) and _code(layer) <= _FILTER


def reads_truncation(layer: Any) -> bool:
    """Whether a wrapper might behave otherwise without the time limit inside it."""
    return not (keeps_dynamics(layer) or _code(layer) <= _PASS_ON | _TRANSFORM)


def reads_observations(layer: Any) -> bool:
    """Whether a wrapper's `step` or `reset` might look at what the layer inside it shows."""
    return not _code(layer) <= _PASS_ON | _TRANSFORM | {"TimeLimit"}


def normalizers(layers: Sequence[Any]) -> list[Any]:
    """`NormalizeReward` and the reward wrappers outside it: aids to training, and no part of the problem."""
    inner = [index for index, layer in enumerate(layers[:-1]) if "NormalizeReward" in _code(layer)]
    return [
        layer
        for index, layer in enumerate(layers[: max(inner, default=-1) + 1])
        if index in inner or isinstance(layer, gym.RewardWrapper | VectorRewardWrapper)
    ]


def time_limit(layers: Sequence[Any]) -> int | None:
    """The least limit of the `TimeLimit` wrappers among `layers`, or `None`."""
    # Gymnasium tells a wrapper's limit only through the spec, which an unregistered environment lacks.
    limits = (layer._max_episode_steps for layer in layers if isinstance(layer, gym.wrappers.TimeLimit))
    return min(limits, default=None)


def _is_vouched_for(layer: object) -> bool:
    """Whether a class says `keeps_model = True` of the very `step` and `reset` that a wrapper runs."""
    for namespace in (vars(layer), *map(vars, type(layer).__mro__)):
        if "keeps_model" in namespace or "step" in namespace or "reset" in namespace:
            return bool(namespace.get("keeps_model"))
    return False


def _code(layer: object) -> frozenset[str]:
    """The library classes whose `step` and `reset` a wrapper runs; an empty name for any other code."""
    return frozenset({""}) if "step" in vars(layer) or "reset" in vars(layer) else _owners(type(layer))  # type: ignore[arg-type]


@cache
def _owners(kind: type) -> frozenset[str]:
    owners = (next(base for base in kind.__mro__ if method in vars(base)) for method in ("step", "reset"))
    libraries = ("gymnasium.", "stable_baselines3.")
    return frozenset(owner.__name__ * owner.__module__.startswith(libraries) for owner in owners)


@cache
def _methods(known: type) -> frozenset[str]:
    """The methods and properties on which a step or a reset may depend."""
    names = (name for base in known.__mro__ for name, its in vars(base).items() if hasattr(its, "__get__"))
    return frozenset(name for name in names if not name.startswith("__")) - {"render", "close"}


def _keeps_code(kind: type, known: type) -> bool:
    added = (name for base in kind.__mro__ if base not in known.__mro__ for name in vars(base))
    return {*_methods(known), "P", "s", "initial_state_distrib"}.isdisjoint(added)
