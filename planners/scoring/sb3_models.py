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
    if policy is not model and _has_boxes(policy) and model.get_vec_normalize_env() is None:
        _check_not_normalized(model, adapter)
    if is_maskable and not adapter.has_masks and (not adapter.world or _has_masker(model)):
        raise ValueError(
            "the model acts under action masks that this environment does not give: pass it under the"
            " ActionMasker that the model was trained with"
        )
    was_training = policy.training
    policy.set_training_mode(False)
    parts: list[Floats] = []
    try:
        with torch.no_grad():
            for run, batch in batches(adapter, states, _batch_size(adapter)):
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


def _batch_size(adapter: Adapter) -> int:
    return max(1, _NUMBERS_AT_ONCE // max(flatdim(adapter.space), 256))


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


def _has_masker(model: Any) -> bool:
    from sb3_contrib.common.wrappers import ActionMasker

    env = getattr(model, "env", None)
    return env is not None and any(env.env_is_wrapped(ActionMasker))


def _has_boxes(policy: Any) -> bool:
    space = policy.observation_space
    return any(isinstance(part, Box) for part in (space.values() if isinstance(space, Dict) else [space]))


def _training_filters(model: Any, policy: Any) -> list[Callable[[Any], Any]]:
    """What the model's own vector wrappers do to a batch, innermost first. None of these learns."""
    filters = list[Callable[[Any], Any]]()
    if policy is model:
        if _has_boxes(policy):
            raise ValueError(
                "a policy does not tell whether it was trained under VecNormalize: pass its model"
            )
        return filters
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


def _check_not_normalized(model: Any, adapter: Adapter) -> None:
    """A saved model has no statistics, but it keeps the last observations that it saw, and some raw ones."""
    seen, raw = model._last_obs, model._last_original_obs  # there is no public trace of VecNormalize
    advice = "load it with env=VecNormalize.load(...)"
    if raw is not None and seen is None:
        raise ValueError(
            "loading the model with env= has wiped the trace of whether it was trained under"
            " VecNormalize. If"
            f" it was, {advice}; if not, load it without env="
        )
    if raw is not None and (
        _were_normalized(seen, raw, model.observation_space) or _saw_other_numbers(model, adapter)
    ):
        raise ValueError(
            f"the model was trained under VecNormalize, whose statistics are not saved with it: {advice}"
        )


def _were_normalized(seen: Any, raw: Any, space: Any) -> bool:
    if isinstance(seen, dict):
        return any(_were_normalized(seen[key], raw[key], space[key]) for key in seen)
    became_fractions = (raw == raw.round()).all() and (seen != seen.round()).any()
    return bool(raw.dtype != seen.dtype or became_fractions or not all(row in space for row in seen))


def _saw_other_numbers(model: Any, adapter: Adapter) -> bool:
    """Whether the last observations hold numbers that the problem never shows, as normalized ones do.

    An on-policy model keeps raw observations only under `VecNormalize`, which may have scaled just the
    rewards. An off-policy one always does, so there the raw numbers must be known and most others not.
    """
    seen, raw = _floats(model._last_obs), _floats(model._last_original_obs)
    strange = {key: [seen[key][seen[key] != 0], raw[key]] for key in seen}
    counts = {key: len(numbers) for key, (numbers, _) in strange.items()}
    for _, batch in batches(adapter, np.flatnonzero(adapter.dynamics.live), _batch_size(adapter)):
        if not any(len(numbers) for numbers, _ in strange.values()):
            return False
        for key in strange:
            shown = np.unique(np.asarray(batch if key is None else batch[key], np.float32))
            strange[key] = [numbers[~np.isin(numbers, shown)] for numbers in strange[key]]
    if not hasattr(model, "replay_buffer"):
        return any(len(numbers) for numbers, _ in strange.values())
    return any(2 * len(new) > counts[key] and not len(unknown) for key, (new, unknown) in strange.items())


def _floats(observations: Any) -> dict[str | None, Any]:
    parts = observations if isinstance(observations, dict) else {None: observations}
    return {key: part.astype(np.float32).ravel() for key, part in parts.items() if part.dtype.kind == "f"}
