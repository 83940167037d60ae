"""What every registered id must do."""

import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence

from gridmdp_envs import SUITE
from tests.envs import oracle
from tests.envs.cases import (
    IDS,
    assert_frequencies,
    observations_of,
    outcome_chances,
    required,
    start_chances,
)

every_id = pytest.mark.parametrize("name", IDS)
GRID_IDS = [name for name in IDS if not required(name)]


def make(name, **keywords):
    return gym.make(name, **required(name), **keywords)


def rollout(env, steps=60):
    history = []
    for action in np.random.default_rng(0).integers(env.action_space.n, size=steps):
        history.append(env.step(action))
        if history[-1][2] or history[-1][3]:
            history.append(env.reset())
    return history


def test_the_registry_holds_the_suite():
    assert list(SUITE) == IDS
    assert len(IDS) == 15


@every_id
@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_has_nothing_to_say(name):
    for observation in observations_of(name):
        env = make(name, observation=observation).unwrapped
        check_env(env, skip_render_check=observation != "state")


@every_id
def test_steps_and_starts_are_drawn_as_published(name):
    env = make(name).unwrapped
    env.reset(seed=0)
    assert_frequencies([env.reset()[0] for _ in range(5000)], start_chances(env))
    rng = np.random.default_rng(0)
    for state in [env.s, *rng.choice(np.flatnonzero(env.live), 5)]:
        for action in range(env.action_space.n):
            samples = []
            for _ in range(500):
                env.s = state
                samples.append(env.step(action)[:3])
            assert_frequencies(samples, outcome_chances(env, state, action))


@every_id
def test_the_seed_decides_the_dice_and_leaves_the_model(name):
    env, other = make(name), make(name)
    model = env.unwrapped.mdp
    first = env.reset(seed=3), rollout(env)
    assert (env.reset(seed=3), rollout(env)) == first
    assert (other.reset(seed=3), rollout(other)) == first
    assert env.unwrapped.mdp is model


@every_id
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_episode_continues_identically(name, clone):
    env = make(name, render_mode="rgb_array", max_episode_steps=30)
    env.reset(seed=1)
    rollout(env, 7)
    env.render()
    twin = clone(env)
    assert rollout(twin) == rollout(env)
    assert np.array_equal(twin.render(), env.render())


@every_id
def test_every_observation_shows_the_same_episode_and_tells_states_apart(name):
    plain = make(name)
    plain.reset(seed=2)
    states = [step[0] for step in rollout(plain)]
    for observation in observations_of(name):
        env = make(name, observation=observation)
        env.reset(seed=2)
        assert np.array_equal([step[0] for step in rollout(env)], env.unwrapped.observe(states))
        everything = env.unwrapped.observe(np.arange(env.unwrapped.mdp.n_states))
        assert len({shown.tobytes() for shown in everything}) == len(everything)


@pytest.mark.parametrize("name", GRID_IDS)
def test_states_that_are_not_live_rest_in_place(name):
    env = make(name).unwrapped
    for state in np.flatnonzero(~env.live):
        assert list(env.P[state].values()) == [[(1.0, state, 0.0, True)]] * env.action_space.n


@pytest.mark.parametrize("name", GRID_IDS)
def test_the_threshold_is_within_reach_of_the_optimum_and_not_of_chance(name):
    env, spec = make(name).unwrapped, gym.spec(name)
    assert (spec.reward_threshold is not None) == env.mdp.outcomes.terminated.any()
    if spec.reward_threshold is None:
        return
    P, R = env.mdp.to_arrays(sparse=True)

    def mean_return(policy):
        values = np.zeros(len(R))
        for _ in range(spec.max_episode_steps):
            values = (policy * (R + (P @ values).reshape(R.shape))).sum(axis=1)
        return values @ env.initial_state_distrib

    best = oracle.greedy(oracle.optimal_q(env))
    assert mean_return(oracle.uniform(env)) < spec.reward_threshold <= mean_return(best)


@pytest.mark.parametrize("name", GRID_IDS)
def test_every_common_keyword_changes_the_model_or_is_refused(name):
    default = make(name).unwrapped
    for keyword in ("slip", "step_reward", "goal_reward", "pit_reward", "bump_reward"):
        if keyword in SUITE[name].keywords:
            changed = make(name, **{keyword: 0.37}).unwrapped
            assert any(changed.P[state] != default.P[state] for state in default.P), keyword
        else:
            with pytest.raises(TypeError, match=f"no keyword '{keyword}'"):
                make(name, **{keyword: 0.37})
    assert make(name, gamma=0.37).unwrapped.gamma == 0.37


def test_a_spec_survives_json():
    env = gym.make("GridMDP-v0", layout=["S.G"], slip=0.5)
    again = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert data_equivalence(np.asarray(again.unwrapped.P), np.asarray(env.unwrapped.P))


def test_making_and_stepping_loads_nothing_heavy():
    script = (
        "import sys, gymnasium as gym;"
        "env = gym.make('gridmdp_envs:GridMDP-v0', observation='image'); env.reset(); env.step(0);"
        "print([name for name in ('numba', 'pygame', 'matplotlib', 'planners') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
