"""The protocol for the user's own learner."""

import tempfile
from contextlib import suppress

import gymnasium as gym
import joblib
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from pytest import approx

from planners import backward_induction, by_step, experiment, score, solve
from planners.learners import ExperimentError
from tests.learners.models import python_q_learning

LEFT, RIGHT = 2, 3
CORRIDOR = {"layout": ["S..G"], "slip": 0, "step_reward": -1, "goal_reward": -1, "gamma": 0.5}
STUCK = 0.25  # the regret of never arriving: -1.75 against -2


@pytest.fixture(autouse=True)
def in_this_process(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with joblib.parallel_config(n_jobs=1):
        yield


def curves(env, learner, **keywords):
    keywords = {"steps": 12, "seeds": 1, "checkpoints": 4, "progress": False} | keywords
    [only] = experiment(env, learner, **keywords).values()
    return only


def walk_right(env):
    if env.step(RIGHT)[2]:
        env.reset()


def test_an_agent_is_scored_after_exactly_the_checkpoints_steps():
    def converts_after_six_steps(env, seed):
        taken = 0
        yield lambda state: RIGHT if taken >= 6 else LEFT
        while True:
            with suppress(Exception):  # must not swallow the end of the run
                walk_right(env)
            taken += 1

    result = curves(gym.make("GridMDP-v0", **CORRIDOR), converts_after_six_steps, checkpoints=12)
    assert result.regret[0] == approx([STUCK] * 5 + [0] * 7)
    assert result.reward[0].tolist() == list(range(-1, -13, -1))
    assert result.episodes[0].tolist() == [step // 3 for step in range(1, 13)]


def test_no_checkpoint_is_credited_with_a_later_agent():
    def late(env, seed):
        for _ in range(4):
            env.step(LEFT)
        yield np.full(25, 0)

    result = curves("GridMDP-v0", late)
    uniform, always_up = 0.293299196 + 0.032677599, 0.293299196 - 0.010684
    assert result.regret[0] == approx([uniform, always_up, always_up, always_up], abs=1e-6)


@pytest.mark.parametrize("planner", [solve, backward_induction])
def test_a_planners_result_is_an_agent_too(planner):
    def cheat(env, seed):
        yield planner(env)

    assert curves("GridMDP-v0", cheat).regret == approx(0, abs=1e-4)


@pytest.mark.parametrize("observation", ["state", "coordinates", "one_hot", "image"])
def test_a_learner_sees_and_is_scored_through_its_observations(observation):
    def memoriser(env, seed):
        seen = set()
        yield lambda shown: RIGHT if np.asarray(shown).tobytes() in seen else LEFT
        shown = env.reset()[0]
        for _ in range(3):
            assert shown in env.observation_space
            seen.add(np.asarray(shown).tobytes())
            shown = env.step(RIGHT)[0]

    env = gym.make("GridMDP-v0", observation=observation, **CORRIDOR)
    assert curves(env, memoriser, steps=3).regret[0] == approx([STUCK, 0, 0])


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("kind", ["vector_entry_point", "sync"])
def test_a_vector_environment_counts_its_members_steps_but_not_their_resets(kind, mode):
    def marching(envs, seed):
        yield np.full(4, RIGHT)
        while True:
            envs.step(np.full(envs.num_envs, RIGHT))

    option = {"vector_kwargs": {"autoreset_mode": mode}} if kind == "sync" else {"autoreset_mode": mode}
    result = curves(gym.make_vec("GridMDP-v0", 2, kind, **option, **CORRIDOR), marching, steps=20)
    assert result.steps.tolist() == [5, 10, 15, 20]
    assert result.reward[0].tolist() == [-4, -10, -14, -20]
    assert result.episodes[0].tolist() == [0, 2, 4, 6]


def test_each_run_gets_a_seeded_copy_of_the_environment():
    env = gym.make("GridMDP-v0")
    env.reset(seed=5)
    dice = env.unwrapped.np_random.bit_generator.state
    both, second = (curves(env, python_q_learning, steps=2000, seeds=seeds) for seeds in (2, [1]))
    assert np.array_equal(both.reward[1], second.reward[0]) and not np.array_equal(*both.reward)
    assert env.unwrapped.np_random.bit_generator.state == dice


def test_an_agent_is_scored_through_the_statistics_of_its_own_copy():
    def learner(env, seed):
        for _ in range(300):
            at_start = env.step(LEFT)[0]
        assert abs(at_start[1]) < 0.1
        # Only the copy has seen that the column never varies, and so magnifies the others.
        yield lambda cell: RIGHT if abs(cell[1]) < 0.1 or cell[1] > 100 else LEFT

    env = gym.wrappers.NormalizeObservation(gym.make("GridMDP-v0", observation="coordinates", **CORRIDOR))
    assert curves(env, learner, steps=300).regret[0, -1] == 0
    assert env.obs_rms.count < 1


def returns(env, seed):
    return np.zeros(25, int)


def never_yields(env, seed):
    while True:
        walk_right(env)


def never_steps(env, seed):
    while True:
        yield np.zeros(25, int)


def yields_q(env, seed):
    yield np.full((25, 4), 3.0)


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (returns, "not `return`"),
        (never_yields, "yielded no agent in 12 steps"),
        (never_steps, "takes no steps"),
        (yields_q, r"greedy\(q\)"),
    ],
)
def test_a_learner_that_breaks_the_protocol_is_told_how(learner, message):
    with pytest.raises(ExperimentError, match=message):
        curves("GridMDP-v0", learner)


@pytest.mark.extras
def test_stable_baselines_needs_no_callback():
    from stable_baselines3 import PPO

    def ppo(env, seed):
        model = PPO("MlpPolicy", env, seed=seed, gamma=0.5, n_steps=64, learning_rate=0.01)
        yield model
        model.learn(10**9)

    result = curves(gym.make("GridMDP-v0", **CORRIDOR), ppo, steps=1000, checkpoints=20)
    assert result.regret[0, 0] > STUCK / 2 and result.regret[0, -1] < STUCK / 5


def family():
    return gym.make(
        "GridMDP-Random-v0", size=5, map_seed=range(3), observation="egocentric", max_episode_steps=30
    )


@pytest.mark.parametrize("kind", ["batched", "by_step", pytest.param("ppo", marks=pytest.mark.extras)])
def test_agents_of_every_kind_on_a_family_of_maps(kind):
    agents = []

    def learner(env, seed):
        if kind == "ppo":
            model = pytest.importorskip("stable_baselines3").PPO(
                "MlpPolicy", env, n_steps=64, n_epochs=1, seed=0
            )
            agents.append(model)
            yield model
            model.learn(10**9)
        agents.append(
            by_step(np.random.default_rng(0).dirichlet(np.ones(4), (30, env.unwrapped.mdp.n_states)))
            if kind == "by_step"
            else lambda views: views.reshape(len(views), -1)[:, ::3].sum(axis=1).astype(int) % 4
        )
        yield agents[0]
        while True:
            if any(env.step(env.action_space.sample())[2:4]):
                env.reset()

    results = experiment(family(), learner, steps=100, seeds=1, checkpoints=2, batched=True, progress=False)
    policy, result = results.policies("learner")[0], results["learner"]
    assert result.regret[0, -1] == approx(score(family(), agents[0], batched=True).regret)
    assert result.regret[0, -1] == approx(
        score(family(), by_step(policy) if policy.ndim == 3 else policy).regret
    )
    assert 0 < result.cumulative_regret[0, 0] < result.cumulative_regret[0, 1]


def test_an_automatic_reset_is_no_step():
    def walker(env, seed):
        yield lambda state: RIGHT
        while True:
            env.step(RIGHT)

    result = curves(
        gym.wrappers.Autoreset(gym.make("GridMDP-v0", **CORRIDOR)), walker, steps=None, episodes=4
    )
    assert result.lengths.tolist() == [[3] * 4] and result.steps.tolist() == [[3, 6, 9, 12]]


@pytest.mark.parametrize(
    ("remembering", "agent", "regret"),
    [
        (lambda env: gym.wrappers.FrameStackObservation(env, 2), lambda seen: RIGHT, 0),
        (
            lambda env: gym.wrappers.FrameStackObservation(env, 2),
            lambda seen: LEFT + (seen[0] == seen[1]),
            STUCK,
        ),
        (gym.wrappers.TimeAwareObservation, lambda seen: RIGHT if seen[-1] else LEFT, 0.125),  # one step late
    ],
)
def test_an_agent_may_read_the_past_or_the_time(remembering, agent, regret):
    def learner(env, seed):
        yield agent
        while True:
            walk_right(env)

    env = remembering(gym.make("GridMDP-v0", **CORRIDOR, max_episode_steps=40))
    assert curves(env, learner).regret == approx(np.full((1, 4), regret))


def test_a_horizon_cuts_the_episodes_of_every_learner_alike():
    def learner(env, seed):
        yield np.full(4, LEFT)
        while True:
            if env.step(LEFT)[3]:
                env.reset()

    env = gym.make("GridMDP-v0", **CORRIDOR)
    assert curves(env.unwrapped.mdp, learner, horizon=3).episodes[0, -1] == 4
    assert curves(env, "sarsa", horizon=3).episodes[0, -1] == 4
    with pytest.raises(ValueError, match="max_episode_steps=3"):
        curves(env, learner, horizon=3)
