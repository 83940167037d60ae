"""The native vector environment, against the model and against Gymnasium's own."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers

from gridmdp_envs import MDP, GridMDPVectorEnv
from tests.envs.cases import (
    IDS,
    OBSERVATIONS,
    TWO_STATES,
    assert_frequencies,
    observations_of,
    outcome_chances,
    required,
    start_chances,
)

every_id = pytest.mark.parametrize("name", IDS)


def rollout(envs, steps=40):
    actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=(steps, envs.num_envs))
    return tuple(envs.step(batch) for batch in actions)


def assert_steps_follow_the_model(envs, states):
    for state in states:
        for action in range(envs.single_action_space.n):
            envs.reset(options={"state": state})
            step = envs.step(np.full(envs.num_envs, action))
            samples = zip(*(column.tolist() for column in step[:3]), strict=True)
            assert_frequencies(samples, outcome_chances(envs, state, action))


@every_id
def test_steps_and_starts_are_drawn_as_published(name):
    envs = gym.make_vec(name, 3000, **required(name))
    assert isinstance(envs, GridMDPVectorEnv)
    assert envs.max_episode_steps == gym.spec(name).max_episode_steps
    starts, _ = envs.reset(seed=0)
    assert_frequencies(starts.tolist(), start_chances(envs))
    assert_steps_follow_the_model(envs, [starts[0], *np.random.default_rng(0).choice(len(envs.live), 4)])


def test_wide_rows_of_different_lengths_are_drawn_as_published():
    rng = np.random.default_rng(0)
    P = np.tril(rng.uniform(0.2, 1, (20, 20)))[:, None]
    mdp = MDP.from_arrays(P / P.sum(axis=2, keepdims=True), rng.random(20), gamma=0.9, actions_first=False)
    envs = gym.make_vec("GridMDP-Tabular-v0", 3000, mdp=mdp)
    envs.reset(seed=0)
    assert_steps_follow_the_model(envs, range(20))


@every_id
def test_seeds_and_copies_repeat_every_kind_of_observation(name):
    for observation in observations_of(name):
        envs = gym.make_vec(name, 3, observation=observation, max_episode_steps=9, **required(name))
        assert envs.reset(seed=0)[0] in envs.observation_space
        first = rollout(envs)
        assert np.array_equal(first[-1][0], envs.observe(envs.s))
        twins = copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))
        following = rollout(envs)
        assert all(data_equivalence(rollout(twin), following, exact=True) for twin in twins)
        envs.reset(seed=0)
        assert data_equivalence(rollout(envs), first, exact=True)


@pytest.mark.parametrize("observation", OBSERVATIONS)
@pytest.mark.parametrize("mode", AutoresetMode)
def test_each_autoreset_mode_matches_gymnasiums_sync_environment(mode, observation):
    keywords = {"layout": ["S.G", "P.."], "slip": 0, "max_episode_steps": 4, "observation": observation}
    native = gym.make_vec("GridMDP-v0", 5, autoreset_mode=mode, **keywords)
    sync = gym.make_vec("GridMDP-v0", 5, "sync", {"autoreset_mode": mode}, **keywords)
    assert native.metadata["autoreset_mode"] is mode
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    np.testing.assert_equal(native.reset(seed=0), sync.reset(seed=0))
    endings = set()
    for actions in np.random.default_rng(0).integers(4, size=(60, 5)):
        ours, theirs = native.step(actions), sync.step(actions)
        assert data_equivalence(ours[:4], theirs[:4], exact=True)
        assert ours[4].keys() == theirs[4].keys()
        for key, value in theirs[4].items():
            np.testing.assert_equal(list(ours[4][key]), list(value))
        endings |= set(zip(ours[2], ours[3], strict=True))
        if mode is AutoresetMode.DISABLED and (done := ours[2] | ours[3]).any():
            np.testing.assert_equal(*(envs.reset(options={"reset_mask": done}) for envs in (native, sync)))
    assert len(endings) == 4


def test_async_members_match_sync_ones():
    histories = []
    for mode in ("sync", "async"):
        envs = gym.make_vec("GridMDP-v0", 2, mode)
        envs.reset(seed=0)
        histories.append(rollout(envs))
        envs.close()
    assert data_equivalence(*histories, exact=True)


def test_gymnasiums_vector_wrappers_work():
    envs = gym.make_vec("GridMDP-v0", 2, layout="S.G", slip=0, observation="coordinates")
    envs = wrappers.RecordEpisodeStatistics(envs)
    envs = wrappers.DictInfoToList(wrappers.NormalizeReward(wrappers.NormalizeObservation(envs)))
    envs.reset(seed=0)
    infos = [envs.step(np.array([3, 2]))[4] for _ in range(5)]
    episodes = [(info[0]["episode"]["r"], info[0]["episode"]["l"]) for info in infos if info[0]]
    assert episodes == [(1, 2), (1, 2)]
    assert not any(info[1] for info in infos)


def test_editing_what_is_returned_changes_nothing():
    envs = gym.make_vec("GridMDP-v0", 2, layout="S.G", slip=0)
    envs.reset()[0][:] = 1
    for part in envs.step([3, 3])[:4]:
        part[:] = 2
    assert [part.tolist() for part in envs.step([3, 2])[:3]] == [[2, 0], [1, 0], [True, False]]


def test_the_time_limit_can_be_lifted():
    envs = gym.make_vec("GridMDP-Obstacles-v0", 2, max_episode_steps=-1)
    envs.reset()
    assert envs.max_episode_steps is None
    assert not any(step[3].any() for step in rollout(envs, 120))


def test_a_reset_takes_a_state_and_a_seed_for_each():
    envs = gym.make_vec("GridMDP-FourRooms-v0", 3)
    assert envs.reset(options={"state": [14, 15, 16]})[0].tolist() == [14, 15, 16]
    first, again, other = (envs.reset(seed=seed)[0].tolist() for seed in ([1, 2, 3], [1, 2, 3], [1, 2, 4]))
    assert first == again != other


def test_unavailable_actions_are_masked_and_refused_unless_ignored():
    envs = gym.make_vec("GridMDP-Tabular-v0", 2, mdp=TWO_STATES, max_episode_steps=1)
    _, info = envs.reset(options={"state": [0, 1]})
    assert (info["action_mask"].tolist(), info["_action_mask"].tolist()) == ([[1, 1], [1, 0]], [True, True])
    with pytest.raises(ValueError, match="action 1 is unavailable in state 1"):
        envs.step([1, 1])
    assert envs.step([1, 0])[1].tolist() == [10, -1]
    assert envs.step([1, 1])[0].tolist() == [0, 0]  # this step only restarts them


@pytest.mark.parametrize("actions", [[0, 4], [-1, 0], [0.0, 1.0], [0], 0, [[0], [1]]])
def test_bad_actions_are_refused(actions):
    envs = gym.make_vec("GridMDP-v0", 2)
    envs.reset()
    with pytest.raises(ValueError, match="whole number"):
        envs.step(actions)


def test_a_step_needs_a_reset_first():
    envs = gym.make_vec("GridMDP-v0", 2, max_episode_steps=1, autoreset_mode="Disabled")
    with pytest.raises(ResetNeeded):
        envs.step([0, 0])
    envs.reset()
    envs.step([0, 0])
    envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(ResetNeeded, match="environment 1"):
        envs.step([0, 0])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"num_envs": 0}, "num_envs"),
        ({"num_envs": 10**6, "observation": "image"}, "256 MiB"),
        ({"max_episode_steps": 0}, "max_episode_steps"),
        ({"autoreset_mode": "never"}, "autoreset_mode"),
        ({"render_mode": "svg"}, "render_mode"),
    ],
)
def test_a_bad_value_is_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec("GridMDP-v0", **keywords)


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_each_episode_is_drawn_as_a_single_environment_draws_it(mode):
    keywords = {"slip": 0, "max_episode_steps": 4, "render_mode": mode}
    native, sync = (gym.make_vec("GridMDP-v0", 2, kind, **keywords) for kind in (None, "sync"))
    for envs in (native, sync):
        envs.reset(seed=0)
        rollout(envs, 7)
    np.testing.assert_equal(native.render(), sync.render())


def test_a_numpy_integer_is_a_seed():
    for env in (gym.make("GridMDP-FourRooms-v0"), gym.make_vec("GridMDP-FourRooms-v0", 8)):
        assert np.array_equal(env.reset(seed=np.int64(3))[0], env.reset(seed=3)[0])
