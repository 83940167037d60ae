"""The exact action probabilities of a Stable-Baselines3 model. Importing this loads PyTorch."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Discrete, flatdim
from stable_baselines3.common import vec_env

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats, Ints
from gridmdp_envs.sources.adapter import Adapter
from planners.scoring.batches import batches

_WATCHERS = (vec_env.VecCheckNan, vec_env.VecMonitor, vec_env.VecVideoRecorder)
_NUMBERS_AT_ONCE = 2**20


def probabilities(model: Any, adapter: Adapter, states: Ints, is_maskable: bool) -> Floats:
    """`(len(states), A)`: an actor-critic's own probabilities, or a Q-network's greedy action."""
    policy = getattr(model, "policy", model)
    filters = _training_filters(model, policy)
    _check_fit(policy, adapter)
    if is_maskable and not (adapter.has_masks or adapter.world):
        raise ValueError(
            "the model acts under action masks, and this environment has no method action_masks:"
            " pass it under"
            " the ActionMasker that the model was trained with"
        )
    size, was_training = max(1, _NUMBERS_AT_ONCE // max(flatdim(adapter.space), 256)), policy.training
    policy.set_training_mode(False)
    parts: list[Floats] = []
    try:
        with torch.no_grad():
            for run, batch in batches(adapter, states, size):
                for apply in filters:
                    batch = apply(batch)
                parts.append(_of_batch(policy, batch, adapter.masks(run.tolist()) if is_maskable else None))
    finally:
        policy.set_training_mode(was_training)
    return np.concatenate(parts)


def notes(model: Any, mdp: MDP) -> tuple[str, ...]:
    """What a report must say about this model."""
    gamma = getattr(model, "gamma", mdp.gamma)
    if math.isclose(gamma, mdp.gamma):
        return ()
    return (
        f"The model was trained with gamma {gamma:g} and is scored with gamma {mdp.gamma:g}, so even its own"
        f" optimum may have a regret here. Pass gamma={gamma:g} to score it on what it was trained for.",
    )


def _of_batch(policy: Any, batch: Any, masks: Bools | None) -> Floats:
    if not hasattr(policy, "get_distribution"):
        actions, _ = policy.predict(batch, deterministic=True)
        return np.asarray(actions[:, None] == np.arange(policy.action_space.n), float)
    under = {} if masks is None else {"action_masks": masks}
    logits = policy.get_distribution(policy.obs_to_tensor(batch)[0], **under).distribution.logits
    return np.asarray(logits.cpu().double().softmax(dim=1))


def _check_fit(policy: Any, adapter: Adapter) -> None:
    if hasattr(policy, "lstm_actor"):
        raise ValueError("a recurrent model has a memory, so it cannot be scored exactly: use RecordRegret")
    n_actions = adapter.dynamics.n_actions
    if policy.action_space != Discrete(n_actions) or adapter.first_action:
        raise ValueError(
            f"the model acts in {policy.action_space}, but the problem has {n_actions} actions,"
            f" from {adapter.first_action} up, and Stable-Baselines3 counts from 0"
        )
    expected, shown = policy.observation_space, adapter.space
    if type(expected) is not type(shown) or flatdim(expected) != flatdim(shown):
        raise ValueError(
            f"the model was trained on observations from {expected}, but the problem shows {shown}:"
            " pass an environment with the observation kind and wrappers that it was trained on"
        )


def _training_filters(model: Any, policy: Any) -> list[Callable[[Any], Any]]:
    """What the model's own vector wrappers do to a batch, innermost first. None of these learns."""
    space, filters = policy.observation_space, list[Callable[[Any], Any]]()
    has_boxes = any(
        isinstance(part, Box) for part in (space.values() if isinstance(space, Dict) else [space])
    )
    if policy is model:
        if has_boxes:
            raise ValueError(
                "a policy does not tell whether it was trained under VecNormalize: pass its model"
            )
        return filters
    if has_boxes and model.get_vec_normalize_env() is None:
        _check_not_normalized(model)
    layer = model.get_env()
    while isinstance(layer, vec_env.VecEnvWrapper):
        if isinstance(layer, vec_env.VecNormalize):
            filters.insert(0, layer.normalize_obs)
        elif isinstance(layer, vec_env.VecTransposeImage):
            filters.insert(0, layer.transpose_observations)
        elif not isinstance(layer, _WATCHERS) and not getattr(type(layer), "keeps_model", False):
            raise ValueError(
                f"what the model's wrapper {type(layer).__name__} shows cannot be worked out from the state:"
                " use Gymnasium's wrapper for the same purpose, such as FrameStackObservation, or"
                " RecordRegret"
            )
        layer = layer.venv
    return filters


def _check_not_normalized(model: Any) -> None:
    """A saved model has no statistics, but it keeps the last observations that it saw, and some raw ones."""
    seen, raw = model._last_obs, model._last_original_obs  # there is no public trace of VecNormalize
    advice = "load it with env=VecNormalize.load(...)"
    if raw is not None and seen is None:
        raise ValueError(
            "loading the model with env= has wiped the trace of whether it was trained under"
            " VecNormalize. If"
            f" it was, {advice}; if not, load it without env="
        )
    if raw is not None and _were_normalized(seen, raw, model.observation_space):
        raise ValueError(
            f"the model was trained under VecNormalize, whose statistics are not saved with it: {advice}"
        )


def _were_normalized(seen: Any, raw: Any, space: Any) -> bool:
    if isinstance(seen, dict):
        return any(_were_normalized(seen[key], raw[key], space[key]) for key in seen)
    became_fractions = (raw == raw.round()).all() and (seen != seen.round()).any()
    return bool(raw.dtype != seen.dtype or became_fractions or not all(row in space for row in seen))
