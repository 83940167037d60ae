"""Collected episodes follow the model and the agent, and Minari reads them back whole."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from scipy.stats import chisquare

import gridmdp_envs
from gridmdp_envs import MDP
from planners import by_step, collect, greedy, solve
from planners.learners import offline
from tests.scoring.oracles import RIGHT, Dense, assert_mean

UNIFORM = np.full((25, 4), 0.25)


@pytest.mark.parametrize("kind", ["same", "actions", "probabilities"])
def test_visits_returns_and_probabilities_on_a_model_whose_rewards_decay(kind):
    dense = Dense(3, 8, 1, decays=True)
    rows = np.array([dense.policy() for _ in range(1 if kind == "same" else 3)])
    if kind == "actions":
        agent, rows = by_step(rows.argmax(axis=2)), np.eye(3)[rows.argmax(axis=2)]
    else:
        agent = rows[0] if kind == "same" else by_step(rows)
    tables = np.array([rows[step if step < len(rows) else 0] for step in range(5)])
    data = collect(dense.mdp, agent, episodes=150_000, horizon=5)
    values, _, visits = dense.within(tables)
    assert_mean(np.bincount(data.episodes, data.rewards), dense.initial @ values)
    for state, action in np.ndindex(visits.shape):
        taken = (data.states == state) & (data.actions == action)
        assert_mean(np.bincount(data.episodes, taken), visits[state, action], slack=1e-5)
    assert np.allclose(data.probabilities, tables[data.steps, data.states, data.actions], rtol=1e-12, atol=0)
    ends = data.terminated | data.truncated
    assert ends.sum() == 150_000 and (data.truncated == (data.steps == 4)).all()
    assert (data.next_states[:-1] == data.states[1:])[~ends[:-1]].all() and (data.steps[1:] == 0)[
        ends[:-1]
    ].all()


def test_the_uniform_policy_on_the_reference_grid():
    data = collect(gym.make("GridMDP-v0"), UNIFORM, episodes=10_000, seed=1)
    assert_mean(np.bincount(data.episodes, data.rewards), -0.461530365)
    assert_mean(np.bincount(data.episodes), 57.351453)
    assert_mean(np.bincount(data.episodes, data.truncated & ~data.terminated), 0.207697446)
    moved = data.next_states[(data.states == 12) & (data.actions == 0)]
    assert (
        chisquare(
            [(moved == state).sum() for state in (7, 12, 13)], len(moved) * np.array([0.8, 0.1, 0.1])
        ).pvalue
        > 1e-4
    )


def test_a_seed_gives_the_same_episodes_however_they_are_cut_up(monkeypatch):
    env = gym.make("GridMDP-v0")
    data = collect(env, UNIFORM, episodes=30, seed=5)
    monkeypatch.setattr(offline, "_STEPS_PER_CALL", 7)
    fewer = pickle.loads(pickle.dumps(collect(env, UNIFORM, episodes=20, seed=5)))
    assert np.array_equal(fewer.next_observations, data.next_states[data.episodes < 20])
    assert not np.array_equal(collect(env, UNIFORM, episodes=30, seed=6).actions[:20], data.actions[:20])
    assert not fewer.rewards.flags.writeable


def test_the_draws_are_not_those_of_default_rng():
    coin = MDP.from_function(lambda *_: [(0.5, 1, 0, True), (0.5, 2, 1, True)], 0, [0, 1], gamma=1)
    data = collect(coin, np.full((3, 2), 0.5), episodes=3000, seed=0)
    draws = np.random.default_rng(0).random(9000)
    for theirs in draws[:3000], *draws[:6000].reshape(-1, 2).T, *draws.reshape(-1, 3).T:
        assert np.abs(np.corrcoef([theirs, data.actions, data.rewards]) - np.eye(3)).max() < 0.08


def test_observations_are_those_at_the_time_of_collecting():
    env = gym.wrappers.NormalizeObservation(gym.make("GridMDP-v0", observation="coordinates"))
    env.reset(seed=0)
    for _ in range(3):
        env.step(RIGHT)
    mean, deviation = env.obs_rms.mean, np.sqrt(env.obs_rms.var + 1e-8)
    data = collect(env, UNIFORM, episodes=3)
    env.step(0)
    for states, shown in (data.states, data.observations), (data.next_states, data.next_observations):
        assert shown == approx((np.column_stack(np.divmod(states, 5)) - mean) / deviation, rel=1e-4)


def test_a_stack_of_frames():
    env = gym.wrappers.FrameStackObservation(gym.make("GridMDP-v0", layout=["S..G"], slip=0), 2)
    assert collect(env, lambda frames: RIGHT, episodes=1).observations.tolist() == [[0, 0], [0, 1], [1, 2]]
    with pytest.raises(ValueError, match="tabulate"):
        _ = collect(env, [RIGHT] * 4, episodes=1).observations


def test_episodes_without_end_and_too_many_steps_are_refused(monkeypatch):
    cliff = gym.make("CliffWalking-v1")
    assert len(collect(cliff, solve(cliff, gamma=1), episodes=2)) == 26
    with pytest.raises(ValueError, match="never end: pass horizon="):
        collect(cliff, np.zeros(48, int), episodes=1)
    for episodes, message in (10**12, "over the limit"), (0, "at least 1"):
        with pytest.raises(ValueError, match=message):
            collect(gym.make("GridMDP-v0"), UNIFORM, episodes=episodes)
    monkeypatch.setattr(offline, "MAX_STEPS", 1000)
    with pytest.raises(ValueError, match="over the limit"):
        collect(cliff, np.zeros(48, int), episodes=1, horizon=2000)


@pytest.fixture
def minari(tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    return minari


@pytest.mark.extras
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("observation", ["state", "image"])
@pytest.mark.parametrize("has_spec", [True, False])
def test_minari_loads_it_back(minari, observation, has_spec):
    env = gym.make("GridMDP-v0", observation=observation)
    problem = env if has_spec else gridmdp_envs.tabulate(env)
    data = collect(problem, greedy(solve(env).q, explore=0.7), episodes=6)
    data.to_minari("grid/noisy-v0", author="A. Researcher")
    stored = minari.load_dataset("grid/noisy-v0")
    assert (stored.total_episodes, stored.total_steps) == (6, len(data))
    for number, episode in enumerate(stored.iterate_episodes()):
        own = data.episodes == number
        for theirs, ours in (
            (episode.observations[:-1], data.observations),
            (episode.observations[1:], data.next_observations),
            (episode.actions, data.actions),
            (episode.rewards, data.rewards),
            (episode.terminations, data.terminated),
            (episode.truncations, data.truncated),
            (episode.infos["probability"][1:], data.probabilities),
            (episode.infos["state"][:-1], data.states),
        ):
            assert np.array_equal(theirs, ours[own])
    assert minari.get_normalized_score(stored, np.array([-0.461530365, 0.999525806])) == approx(
        [0, 1], abs=1e-8
    )
    if has_spec:
        again = stored.recover_environment()
        assert (again.observation_space, again.spec.max_episode_steps) == (env.observation_space, 100)
    with pytest.raises(ValueError, match="already exists"):
        data.to_minari("grid/noisy-v0")


@pytest.mark.extras
def test_minari_with_tuples_and_no_time_limit(minari):
    stored = collect(gym.make("Blackjack-v1"), lambda hand: hand[0] < 17, episodes=5).to_minari("cards-v0")
    assert stored.storage.metadata["ref_max_score"] == approx(-0.0431131054)
    assert all(len(episode.observations) == 3 for episode in stored)


@pytest.mark.extras
def test_minari_and_minigrid(minari):
    from minigrid.wrappers import ImgObsWrapper

    env = gym.make("MiniGrid-Empty-8x8-v0")
    with pytest.raises(ValueError, match="ImgObsWrapper"):
        collect(env, lambda shown: 2, episodes=1).to_minari("empty-v0")
    env = ImgObsWrapper(env)
    stored = collect(env, solve(env, gamma=0.9), episodes=1).to_minari("empty-v0")
    assert stored[0].rewards.sum() == approx(0.961328125) == stored.storage.metadata["ref_max_score"]
    assert np.array_equal(stored[0].observations[0], env.reset(seed=0)[0])


@pytest.mark.extras
def test_minari_recovers_a_family_with_other_rewards(minari):
    env = gym.make("GridMDP-Random-v0", size=3, map_seed=range(2), reward=np.arange(72.0).reshape(18, 4))
    again = (
        collect(env, np.zeros(18, int), episodes=1, horizon=5).to_minari("family-v0").recover_environment()
    )
    assert np.array_equal(again.unwrapped.R, env.unwrapped.R)


@pytest.mark.extras
def test_minari_keeps_no_spec_that_makes_another_problem(minari):
    muddy = gym.make("GridMDP-v0", layout="SmG", tiles={"m": gridmdp_envs.Tile(reward=-1)})
    lake = gym.make("FrozenLake-v1")
    lake.unwrapped.P[0][0] = [(1.0, 1, -0.1, False)]
    for number, env in enumerate((muddy, lake)):
        data = collect(env, lambda shown: 0, episodes=1, horizon=3)
        assert data.to_minari(f"edited-v{number}").env_spec is None
    with pytest.raises(ValueError, match="needs an eval_env"):
        data.to_minari("expert-v0", expert_policy=lambda shown: 0)


@pytest.mark.extras
def test_minari_scores_follow_the_keywords(minari):
    env, richer = (gym.make("GridMDP-v0", layout="SG", slip=0, goal_reward=paid) for paid in (1, 10))
    data = collect(env, solve(env), episodes=1)
    assert data.to_minari("richer-v0", eval_env=richer).storage.metadata["ref_max_score"] == approx(10)
    stored = data.to_minari("idle-v0", expert_policy=lambda shown: 0, num_episodes_average_score=1)
    assert stored.storage.metadata["ref_max_score"] == 0


@pytest.mark.extras
def test_minari_stores_text_and_a_failure_leaves_the_id_free(minari):
    env = gym.wrappers.TransformObservation(gym.make("GridMDP-v0"), "s{}".format, gym.spaces.Text(3))
    data = collect(env, lambda shown: 0, episodes=1, horizon=2)
    with pytest.raises(ValueError, match="name-v<number>"):
        data.to_minari("text")
    with pytest.raises(ValueError, match="No storage implemented"):
        data.to_minari("text-v0", data_format="unknown")
    assert data.to_minari("text-v0")[0].observations[0] == "s20"
