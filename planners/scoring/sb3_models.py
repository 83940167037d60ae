"""The exact action probabilities of a Stable-Baselines3 model. Importing this loads PyTorch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete, flatdim
from stable_baselines3.common import vec_env

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, Ints
from planners.scoring.observer import Observation, Observer, chunk_size, chunks, stacked, unseeable

_WATCHERS = (vec_env.VecCheckNan, vec_env.VecMonitor, vec_env.VecVideoRecorder)


def model_probabilities(model: Any, observer: Observer, mdp: MDP, states: Ints) -> Floats:
    """`(len(states), A)`: an actor-critic's own probabilities, or a Q-network's greedy action."""
    policy = getattr(model, "policy", model)
    filters = [] if policy is model else _training_filters(model)
    _check_fit(policy, observer, mdp)
    was_training = policy.training
    policy.set_training_mode(False)
    parts: list[Floats] = []
    try:
        with torch.no_grad(), observer.showing(states) as observations:
            for chunk in chunks(observations, chunk_size(flatdim(observer.space))):
                batch = stacked(observer.space, chunk)
                for apply in filters:
                    batch = apply(batch)
                parts.append(_probabilities(policy, batch, mdp.n_actions))
    finally:
        policy.set_training_mode(was_training)
    return np.concatenate(parts)


def _probabilities(policy: Any, batch: Observation, n_actions: int) -> Floats:
    if not hasattr(policy, "get_distribution"):
        actions, _ = policy.predict(batch, deterministic=True)
        return np.asarray(actions[:, None] == np.arange(n_actions), float)
    logits = policy.get_distribution(policy.obs_to_tensor(batch)[0]).distribution.logits
    return np.asarray(logits.cpu().double().softmax(dim=1))


def _check_fit(policy: Any, observer: Observer, mdp: MDP) -> None:
    if hasattr(policy, "lstm_actor"):
        raise ValueError("a recurrent model has a memory, so it cannot be scored exactly: use RecordRegret")
    if policy.action_space != Discrete(mdp.n_actions):
        raise ValueError(
            f"the model acts in {policy.action_space}, but the problem has {mdp.n_actions} actions"
        )
    expected, shown = policy.observation_space, observer.space
    if type(expected) is not type(shown) or flatdim(expected) != flatdim(shown):
        raise ValueError(
            f"the model was trained on observations from {expected}, but the problem shows {shown}:"
            " pass an environment with the observation kind and wrappers that it was trained on"
        )


def _training_filters(model: Any) -> list[Callable[[Observation], Observation]]:
    """What the model's own vector wrappers do to a batch, innermost first. None of these learns."""
    filters: list[Callable[[Observation], Observation]] = []
    layer = model.get_env()
    # A saved model keeps its last observations, and under VecNormalize some raw ones as well.
    if layer is None and _were_normalized(model._last_obs, model._last_original_obs, model.observation_space):
        raise ValueError(
            "the model was trained under VecNormalize, whose statistics are not saved with it:"
            " load it with env=VecNormalize.load(...)"
        )
    while isinstance(layer, vec_env.VecEnvWrapper):
        if isinstance(layer, vec_env.VecNormalize):
            filters.insert(0, layer.normalize_obs)
        elif isinstance(layer, vec_env.VecTransposeImage):
            filters.insert(0, layer.transpose_observations)
        elif not isinstance(layer, _WATCHERS) and not getattr(type(layer), "keeps_model", False):
            raise unseeable(f"the model's wrapper {type(layer).__name__}")
        layer = layer.venv
    return filters


def _were_normalized(seen: Observation, raw: Observation, space: Any) -> bool:
    if seen is None or raw is None:
        return False
    if isinstance(seen, dict):
        return any(_were_normalized(seen[key], raw[key], space[key]) for key in seen)
    return raw.dtype != seen.dtype or not all(row in space for row in seen)
