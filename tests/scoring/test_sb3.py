import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

from planners import RecordRegret, score
from tests.scoring.oracles import assert_mean, first_episodes

pytestmark = pytest.mark.extras
SMALL = {"id": "GridMDP-v0", "layout": ["..G", "S.P"]}


@pytest.fixture(scope="module")
def torch():
    import torch

    torch.set_num_threads(1)
    return torch


@pytest.fixture(scope="module")
def sb3(torch):
    import stable_baselines3

    return stable_baselines3


@pytest.fixture(scope="module")
def vec_env(sb3):
    return sb3.common.vec_env


def sharpened(model, torch):
    """An untrained actor is all but uniform, and would score the same whatever it was shown."""
    with torch.no_grad():
        model.policy.action_net.weight *= 1000
    return model


def assert_rollouts_agree(
    result, model, deterministic=False, seen=lambda batch: batch, episodes=1500, **keywords
):
    """Play with `model.predict`, as a user would."""
    envs = gym.make_vec(num_envs=episodes, **SMALL, **keywords)
    observations, _ = envs.reset(seed=0)
    values, wins, running = np.zeros(episodes), np.zeros(episodes), np.ones(episodes, bool)
    for step in range(100):
        actions = np.zeros(episodes, int)
        actions[running] = model.predict(seen(observations[running]), deterministic=deterministic)[0]
        observations, rewards, terminated, _, _ = envs.step(actions)
        values += running * rewards * 0.9**step
        wins += running * (rewards > 0)
        running &= ~terminated
        if not running.any():
            break
    assert_mean(values, result.value, slack=1e-3)
    assert_mean(wins, result.success, slack=3 / episodes)


def test_a_trained_ppo_and_its_logged_regret(sb3, tmp_path):
    from planners.scoring.sb3 import RegretCallback

    def trained(callback):
        model = sb3.PPO("MlpPolicy", env, n_steps=256, n_epochs=4, learning_rate=3e-3, gamma=0.9, seed=0)
        model.set_logger(sb3.common.logger.configure(str(tmp_path), ["csv"]))
        return model.learn(1536, callback)

    env = RecordRegret(gym.make(**SMALL))
    unwatched = score(env, trained(None))
    callback = RegretCallback(env, every=500)
    model = trained(callback)
    result = score(env, model)
    assert_rollouts_agree(result, model)
    assert list(callback.scores) == [0, 500, 1000, 1500, 1536]
    assert callback.scores[1536] == result == unwatched == score(env, model.policy)
    assert result.regret < callback.scores[0].regret / 2
    logged = np.genfromtxt(tmp_path / "progress.csv", delimiter=",", names=True)["exactregret"]
    assert logged[-1] == approx(result.regret)


def test_a_trained_dqn_is_scored_greedily(sb3):
    env = gym.make(**SMALL, observation="one_hot")
    model = sb3.DQN(
        "MlpPolicy", env, 3e-3, gamma=0.9, target_update_interval=100, exploration_fraction=1, seed=0
    )
    model.learn(2000)
    model.exploration_rate = 0.5
    result = score(env, model)
    assert result.normalized > 0.7
    assert_rollouts_agree(result, model, deterministic=True, observation="one_hot")


@pytest.mark.parametrize("kind", ["state", "coordinates", "one_hot", "image"])
def test_every_observation_kind_also_after_loading(sb3, torch, kind, tmp_path):
    env = gym.make(**SMALL, observation=kind)
    model = sharpened(sb3.A2C("CnnPolicy" if kind == "image" else "MlpPolicy", env, seed=0), torch).learn(5)
    result = score(env, model)
    rows = []
    for state in range(6):
        seen = model.policy.obs_to_tensor(env.unwrapped.observe(np.array([state]))[0])[0]
        rows.append(
            [model.policy.evaluate_actions(seen, torch.tensor([a]))[1].exp().item() for a in range(4)]
        )
    assert np.ptp(rows, axis=0).max() > 0.01
    assert result.value == approx(score(env, np.array(rows)).value, abs=1e-5)
    assert_mean(
        first_episodes(gym.make_vec(num_envs=2000, **SMALL), np.array(rows), 0.9)["value"], result.value, 1e-3
    )
    model.save(tmp_path / "model")
    assert score(env, sb3.A2C.load(tmp_path / "model")).value == approx(result.value)


def test_vec_normalize_is_applied_and_missed_after_loading(sb3, torch, vec_env, tmp_path):
    env = gym.make(**SMALL, observation="coordinates")
    normalized = vec_env.VecNormalize(vec_env.DummyVecEnv([lambda: env]))
    model = sharpened(sb3.A2C("MlpPolicy", normalized, seed=0).learn(100), torch)
    count = normalized.obs_rms.count
    result = score(env, model)
    assert normalized.obs_rms.count == count
    raw = model.policy.obs_to_tensor(env.unwrapped.observe(np.arange(6)))[0]
    unnormalized = model.policy.get_distribution(raw).distribution.probs
    assert abs(result.value - score(env, unnormalized).value) > 0.05
    assert_rollouts_agree(result, model, seen=normalized.normalize_obs, observation="coordinates")
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="VecNormalize"):
        score(env, sb3.A2C.load(tmp_path / "model"))
    assert score(env, sb3.A2C.load(tmp_path / "model", env=normalized)).value == approx(result.value)


def test_a_loaded_dqn_is_not_mistaken_for_a_normalized_one(sb3, tmp_path):
    env = gym.make(**SMALL, observation="coordinates")
    model = sb3.DQN("MlpPolicy", env, seed=0).learn(20)
    model.save(tmp_path / "model")
    assert score(env, sb3.DQN.load(tmp_path / "model")) == score(env, model)


def test_models_that_do_not_fit_are_refused(sb3, vec_env):
    env = gym.make(**SMALL, observation="one_hot")
    frames = vec_env.VecFrameStack(vec_env.DummyVecEnv([lambda: env]), 2)
    with pytest.raises(ValueError, match="VecFrameStack"):
        score(env, sb3.A2C("MlpPolicy", frames))
    with pytest.raises(ValueError, match="trained on observations"):
        score(gym.make(**SMALL), sb3.A2C("MlpPolicy", env))
    with pytest.raises(ValueError, match="5 actions"):
        score(gym.make(**SMALL, observation="one_hot", moves=5), sb3.A2C("MlpPolicy", env))


def test_callables_that_return_pytorch_values(torch):
    env = gym.make(**SMALL)
    logits = torch.randn(6, 4, generator=torch.Generator().manual_seed(0), requires_grad=True)
    table = logits.softmax(1).detach().numpy()
    assert score(env, lambda s: logits[s].softmax(0)).value == approx(score(env, table).value)
    assert score(env, lambda s: logits[s].argmax()).value == approx(score(env, table.argmax(1)).value)
    distribution = lambda s: torch.distributions.Categorical(logits=logits[s])  # noqa: E731
    assert score(env, distribution).value == approx(score(env, table).value)
    with pytest.raises(ValueError, match="probabilities"):
        score(env, lambda s: distribution(s).sample())


def test_the_callback_tabulates_once_and_follows_live_statistics(monkeypatch):
    from stable_baselines3 import A2C

    from gridmdp_envs.sources.tabulation.tabulated import Tabulated
    from planners.scoring.sb3 import RegretCallback

    made, make = [], Tabulated.__init__
    monkeypatch.setattr(Tabulated, "__init__", lambda *arguments: made.append(make(*arguments)))
    env = gym.wrappers.TransformReward(
        gym.make("GridMDP-v0", observation="coordinates"), lambda paid: 2 * paid
    )
    env = gym.wrappers.NormalizeObservation(env)
    callback = RegretCallback(env, every=20)
    model = A2C("MlpPolicy", env, gamma=0.9, seed=0).learn(60, callback)
    assert len(callback.scores) == 4 and len(made) == 1
    assert callback.scores[60].value == pytest.approx(score(env, model).value, rel=1e-9)
    assert callback.scores[60].optimal_value == pytest.approx(2 * 0.293299196)


def test_the_callback_follows_statistics_that_are_inside_the_table():
    from stable_baselines3 import A2C

    from planners.scoring.sb3 import RegretCallback

    env = gym.wrappers.NormalizeObservation(gym.make("GridMDP-v0", observation="coordinates"))
    env = gym.wrappers.TransformReward(env, lambda paid: 2 * paid)
    callback = RegretCallback(env, every=30)
    model = A2C("MlpPolicy", env, gamma=0.9, seed=0).learn(60, callback)
    assert callback.scores[60].value == pytest.approx(score(env, model).value, rel=1e-9)


def test_the_callback_on_several_seeds_of_minigrid():
    from minigrid.wrappers import ImgObsWrapper
    from stable_baselines3 import A2C

    from gridmdp_envs import tabulate
    from planners.scoring.sb3 import RegretCallback

    env = ImgObsWrapper(gym.make("MiniGrid-LavaGapS5-v0"))
    callback = RegretCallback(tabulate(env, gamma=0.99, seeds=range(2)), every=100)
    model = A2C("MlpPolicy", env, seed=0).learn(10, callback)
    parts = callback.scores[10].parts
    assert list(parts) == [0, 1]
    for seed, part in parts.items():
        alone = score(tabulate(env, gamma=0.99, seeds=[seed]), model)
        assert (part.regret, part.expected_return) == pytest.approx(
            (alone.regret, alone.expected_return), rel=1e-5
        )
