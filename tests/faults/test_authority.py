"""The environment is the authority: a published model is believed only if `step` and `reset` follow it."""

import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.spaces import Discrete
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
from pytest import approx

from gridmdp_envs import MDP, GridMDPEnv
from planners import RecordRegret, backward_induction, greedy, score, solve

LAKE_ROUTE = np.array([1, 2, 1, 0, 1, 0, 1, 0, 2, 1, 1, 0, 0, 2, 2, 0])  # six steps to the goal


def lake(**keywords):
    return gym.make("FrozenLake-v1", is_slippery=False, **keywords)


class Charged:
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward - 0.1, *rest


class ChargedLake(Charged, FrozenLakeEnv):
    pass


class ChargedGrid(Charged, GridMDPEnv):
    pass


class ChargedRecorder(Charged, RecordRegret):
    pass


@pytest.mark.parametrize(
    ("make", "policy"),
    [
        (lambda: ChargedLake(is_slippery=False), LAKE_ROUTE),
        (
            lambda: ChargedGrid(gym.make("GridMDP-v0", layout="S.....G", slip=0).unwrapped.world),
            np.full(7, 3),
        ),
        (lambda: ChargedRecorder(lake(), gamma=1), LAKE_ROUTE),
    ],
    ids=["FrozenLake", "GridMDPEnv", "RecordRegret"],
)
def test_a_subclass_is_scored_on_its_own_rewards(make, policy):
    assert score(make(), policy, horizon=100, gamma=1).expected_return == approx(0.4)


def test_so_is_a_step_that_was_replaced_on_the_instance():
    env = lake()
    step = env.unwrapped.step
    env.unwrapped.step = lambda action: (lambda s, r, *rest: (s, r - 0.1, *rest))(*step(action))
    assert score(env, LAKE_ROUTE, gamma=1).expected_return == approx(0.4)


class Chain(gym.Env):
    """Action 1 moves on and action 0 stays. Leaving the last state pays 1."""

    size, first_state = 5, 2

    def __init__(self, first_action=0):
        self.observation_space, self.action_space = Discrete(self.size), Discrete(2, start=first_action)
        last = self.size - 1
        self.P = {
            s: {
                first_action: [(1.0, s, 0.0, False)],
                first_action + 1: [(1.0, min(s + 1, last), float(s == last), s == last)],
            }
            for s in range(self.size)
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = self.first_state
        return self.position, {}

    def step(self, action):
        _, self.position, reward, terminated = self.P[self.position][action][0]
        return self.position, reward, terminated, False, {}


def test_one_rare_reward_is_noticed():
    class Lottery(Chain):
        size, first_state = 300, 0

        def step(self, action):
            is_lucky = self.position == 290 and action == 1 and self.np_random.random() < 1e-6
            state, reward, *rest = super().step(action)
            return state, reward + 1e6 * is_lucky, *rest

    assert solve(Lottery(), gamma=1).start_value == approx(2)


def test_a_start_that_only_reset_knows():
    assert solve(Chain(), gamma=0.5).start_value == approx(0.25)
    assert MDP.from_env(Chain(), 0.5, initial=4).initial.tolist() == [0, 0, 0, 0, 1]


def test_a_subclass_that_moves_the_start():
    class Nearer(FrozenLakeEnv):
        def reset(self, **keywords):
            super().reset(**keywords)
            self.s = 13
            return 13, {}

    assert solve(Nearer(is_slippery=False), gamma=0.5).start_value == approx(0.5)


class Published(gym.Wrapper):
    def __init__(self, env, P):
        super().__init__(env)
        self.P = {
            s: {a: [(p, to, 3 * r, end) for p, to, r, end in row] for a, row in rows.items()}
            for s, rows in P.items()
        }

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, 3 * reward, *rest


def test_the_outermost_P_counts():
    env = Published(Chain(), Chain().P)
    assert solve(env, gamma=0.5).values == approx(3 * 0.5 ** np.arange(4, -1, -1))  # unreachable states too


def test_actions_that_do_not_start_at_0():
    env = Chain(first_action=1)
    assert score(env, lambda state: 2, gamma=0.5).regret == 0
    assert score(env, lambda state: 1, gamma=0.5).value == 0
    with pytest.raises(ValueError, match="start at 1"):
        score(env, np.ones(5, int), gamma=0.5)
    recorded = RecordRegret(env, gamma=0.5)
    recorded.reset()
    assert [recorded.step(action)[4]["regret"] for action in (1, 2)] == approx([0.125, 0])


class GloballyRandom(Chain):
    claimed = 0.5

    def __init__(self):
        super().__init__()
        self.P[3][1] = [(self.claimed, 4, 0.0, False), (1 - self.claimed, 3, 0.0, True)]

    def step(self, action):
        if (self.position, action) == (3, 1) and random.random() < 0.5:
            return 3, 0.0, True, False, {}
        return super().step(action)


def test_a_P_is_checked_by_sampling_where_the_draws_cannot_be_listed():
    class Wrong(GloballyRandom):
        claimed = 0.7

    random.seed(0)
    before = random.getstate()
    assert solve(GloballyRandom(), gamma=1).start_value == approx(0.5)
    assert random.getstate() == before
    with pytest.raises(ValueError, match="does not follow its P in state 3, action 1"):
        solve(Wrong(), gamma=1)


def test_vector_members_with_different_time_limits():
    envs = SyncVectorEnv([lambda: lake(max_episode_steps=100), lambda: lake(max_episode_steps=5)])
    with pytest.raises(ValueError, match=r"member 1 .* time limit"):
        score(envs, LAKE_ROUTE, gamma=1)


def paying_thrice():
    return Published(lake(), lake().unwrapped.P).P


def test_a_member_that_is_edited_later():
    envs = SyncVectorEnv([lake, lake])
    assert solve(envs, gamma=1).start_value == approx(1)
    envs.envs[1].unwrapped.P = paying_thrice()
    with pytest.raises(ValueError, match="member 1"):
        solve(envs, gamma=1)


@pytest.mark.parametrize("vector", [SyncVectorEnv, AsyncVectorEnv])
def test_members_that_are_edited_through_set_attr(vector):
    envs = vector([lake, lake])
    assert solve(envs, gamma=1).start_value == approx(1)
    envs.set_attr("P", [paying_thrice()] * 2)
    assert solve(envs, gamma=1).start_value == approx(3)
    envs.close()


@pytest.mark.parametrize("is_vector", [False, True])
def test_regret_is_recorded_against_the_P_of_the_present(is_vector):
    inner = lake()
    env = RecordRegret(SyncVectorEnv([lambda: inner]) if is_vector else inner, gamma=0.5)
    env.reset(seed=0)
    inner.unwrapped.P[0][0] = [(1.0, 15, 5.0, True)]
    assert env.step(np.array([1]) if is_vector else 1)[4]["regret"] == approx(
        5 - 5 * 0.5**2
    )  # down and up again


@pytest.mark.parametrize("is_vector", [False, True])
def test_an_endless_task_records_its_loss_within_the_limit(is_vector):
    P, R = np.zeros((2, 6, 6)), np.zeros((6, 2))
    for s in range(6):
        P[0, s, max(s - 1, 0)] = 1
        P[1, s, max(s - 1, 0) : s + 2] = [0.4, 0.6] if s in (0, 5) else [0.05, 0.6, 0.35]
    R[0, 0], R[5, 1] = 0.005, 0.6
    keywords = {"mdp": MDP.from_arrays(P, R, gamma=1, initial=0), "max_episode_steps": 20}
    env = RecordRegret((gym.make_vec if is_vector else gym.make)("GridMDP-Tabular-v0", **keywords))
    best = np.zeros(6)
    for _ in range(20):
        best = (R + (P @ best).T).max(axis=1)
    assert backward_induction(env).start_value == approx(best[0])
    for _ in range(2):
        env.reset(seed=0)
        infos = [env.step(np.array([0]) if is_vector else 0)[4] for _ in range(20)]
        assert infos[-1]["episode_regret"] == approx(best[0] - 0.1)


def test_reward_normalization_keeps_the_observation_wrapper_inside_it():
    best = solve(gym.make("GridMDP-v0"))
    env = wrappers.TransformObservation(gym.make("GridMDP-v0"), lambda state: 24 - state, None)
    for aided in (wrappers.NormalizeReward(env), wrappers.ClipReward(wrappers.NormalizeReward(env), 0, 0.1)):
        result = score(aided, lambda seen: best(24 - seen))
        assert result.regret == 0 and result.value == approx(0.293299196)
        assert "before NormalizeReward" in str(result)


class ShowsLastAction(gym.ObservationWrapper):
    def observation(self, observation):
        last = getattr(self.unwrapped, "lastaction", None)
        return 4 if last is None else int(last)


def test_an_observation_that_reads_the_last_action():
    env = ShowsLastAction(gym.make("FrozenLake-v1", is_slippery=False, desc=["SF", "HG"]))
    env.reset()
    assert score(env, {4: 2, 2: 1, 1: 0, 0: 0, 3: 0}.get, gamma=0.5).value == approx(0.5)  # right, then down


def test_a_lambda_that_reads_the_environment_reads_the_state_being_asked_about():
    inner = gym.make("GridMDP-v0")
    inner.reset()
    best = solve(inner)
    shown = wrappers.TransformObservation(inner, lambda _: inner.unwrapped.s, None)
    assert score(shown, lambda seen: best(seen)).regret == 0
    paid = wrappers.TransformReward(inner, lambda _: float(inner.unwrapped.s == 4))
    assert score(paid, greedy(best.q), gamma=1).expected_return == approx(0.876712329)
    assert inner.unwrapped.s == 20
