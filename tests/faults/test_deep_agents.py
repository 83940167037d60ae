"""A Stable-Baselines3 model is scored as the agent that really acts, or refused."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import gridmdp_envs  # noqa: F401
from planners import score

pytestmark = pytest.mark.extras


@pytest.fixture(scope="module")
def sb3():
    import stable_baselines3
    import torch

    torch.set_num_threads(1)
    return stable_baselines3


def test_maskable_ppo_is_scored_under_its_masks(sb3):
    from sb3_contrib import MaskablePPO
    from sb3_contrib.common.wrappers import ActionMasker

    env = ActionMasker(gym.make("Taxi-v4"), lambda env: env.unwrapped.action_mask(env.unwrapped.s))
    model = MaskablePPO("MlpPolicy", env, seed=0)
    masks = np.array([env.unwrapped.action_mask(state) for state in range(500)], bool)
    seen = model.policy.obs_to_tensor(np.arange(500))[0]
    table = model.policy.get_distribution(seen, masks).distribution.probs.detach().numpy()
    result = score(env, model, gamma=0.99)
    assert result.expected_return == approx(score(env, table, gamma=0.99).expected_return, rel=1e-5)
    assert -200 < result.expected_return < -150  # no illegal pickup, at -10 each
    with pytest.raises(ValueError, match="ActionMasker"):
        score(env.env, model, gamma=0.99)


@pytest.mark.parametrize("algorithm", ["A2C", "DQN"])
def test_a_model_that_has_lost_its_vec_normalize_is_refused(sb3, algorithm, tmp_path):
    env, vec_env = gym.make("GridMDP-v0", observation="one_hot"), sb3.common.vec_env
    kind = getattr(sb3, algorithm)
    model = kind("MlpPolicy", vec_env.VecNormalize(vec_env.DummyVecEnv([lambda: env])), seed=0).learn(20)
    model.save(tmp_path / "model")
    for agent in (model.policy, kind.load(tmp_path / "model"), kind.load(tmp_path / "model", env=env)):
        with pytest.raises(ValueError, match="VecNormalize"):
            score(env, agent)


def test_the_report_names_another_gamma(sb3):
    env = gym.make("GridMDP-v0")
    model = sb3.PPO("MlpPolicy", env, gamma=0.99)
    assert "trained with gamma 0.99" in str(score(env, model))
    assert "trained with" not in str(score(env, model, gamma=0.99))


@pytest.mark.parametrize("algorithm", ["A2C", "DQN"])
@pytest.mark.parametrize("norm_obs", [True, False])
def test_a_lost_vec_normalize_is_noticed_on_unbounded_fractions(sb3, algorithm, norm_obs, tmp_path):
    env, vec_env = gym.make("GridMDP-v0", observation="coordinates"), sb3.common.vec_env
    space = gym.spaces.Box(-np.inf, np.inf, (2,), np.float32)
    env = gym.wrappers.TransformObservation(env, lambda cell: np.float32((cell + 0.5) / 5), space)
    kind, members = getattr(sb3, algorithm), vec_env.DummyVecEnv([lambda: env])
    model = kind("MlpPolicy", vec_env.VecNormalize(members, norm_obs=norm_obs), seed=0).learn(10)
    model.save(tmp_path / "model")
    if norm_obs:
        with pytest.raises(ValueError, match="VecNormalize"):
            score(env, kind.load(tmp_path / "model"))
    else:
        assert score(env, kind.load(tmp_path / "model")).value == approx(score(env, model).value)


def test_a_masker_is_missed_on_our_grids_and_predict_is_explained(sb3):
    from sb3_contrib import MaskablePPO
    from sb3_contrib.common.wrappers import ActionMasker

    env = gym.make("GridMDP-v0")
    model = MaskablePPO("MlpPolicy", ActionMasker(env, lambda env: np.arange(4) > 0))
    with pytest.raises(ValueError, match="ActionMasker"):
        score(env, model)
    with pytest.raises(ValueError, match="the model itself"):
        score(env, model.predict)
