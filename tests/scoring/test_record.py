import pickle
from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector
from pytest import approx

from gridmdp_envs import MDP
from planners import RecordRegret, greedy, score, solve
from tests.scoring.oracles import LEFT, RIGHT, UNIT_COST, UP, Listed, assert_mean, sample

# V* is -1.5 at S and -1 beside G. Bumping loses 0.25 at S and 0.5 beside G; going back loses 0.75.
CORRIDOR = {"id": "GridMDP-v0", "layout": "S.G", "gamma": 0.5, "max_episode_steps": 6, **UNIT_COST}
WALK, LOSSES = [UP, RIGHT, LEFT, RIGHT, RIGHT], [0.25, 0, 0.75, 0, 0]
WALK_TOTAL, BUMPING_TOTAL = 0.25 + 0.75 / 4, 0.25 * (2 - 0.5**5)


def infos(env, actions):
    return [env.step(action)[4] for action in actions]


def check_walk(env):
    steps = infos(env, WALK)
    assert [info["regret"] for info in steps] == approx(LOSSES)
    assert [info.get("episode_regret") for info in steps] == [None] * 4 + [approx(WALK_TOTAL)]


@pytest.mark.parametrize("kind", ["state", "coordinates", "one_hot", "image"])
def test_each_step_and_the_sum(kind):
    env = RecordRegret(wrappers.FrameStackObservation(gym.make(**CORRIDOR, observation=kind), 2))
    env.reset()
    env.step(UP)
    for _ in range(2):
        env.reset()
        check_walk(env)


def test_a_truncated_episode_has_a_sum():
    env = RecordRegret(gym.make(**CORRIDOR))
    env.reset()
    assert infos(env, [np.array(UP)] * 6)[-1]["episode_regret"] == approx(BUMPING_TOTAL)


@pytest.mark.parametrize("order", [(RecordRegret, wrappers.Autoreset), (wrappers.Autoreset, RecordRegret)])
def test_on_either_side_of_autoreset(order):
    env = order[0](order[1](gym.make(**CORRIDOR)))
    env.reset()
    for _ in range(2):
        check_walk(env)
        assert env.step(LEFT)[4].get("regret", 0) == 0


def test_copies_continue_and_the_spec_remakes_it():
    env = RecordRegret(gym.make(**CORRIDOR))
    env.reset()
    env.step(UP)
    for copy in (deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert infos(copy, WALK[1:])[-1]["episode_regret"] == approx(WALK_TOTAL)
    remade = gym.make(env.spec)
    remade.reset()
    check_walk(remade)


def test_an_environment_that_keeps_its_state_elsewhere():
    P = {0: {0: [(1, 1, 0, False)], 1: [(1, 0, 0, True)]}, 1: {0: [(1, 0, 4, True)], 1: [(1, 0, 1, True)]}}
    for env in (Listed(P, [1, 0]), wrappers.FlattenObservation(Listed(P, [1, 0]))):
        env = RecordRegret(env, gamma=0.5)
        env.reset()
        assert infos(env, [0, 1]) == [{"regret": 0}, {"regret": approx(3), "episode_regret": approx(1.5)}]


def test_infinite_values_give_no_nan():
    env = RecordRegret(gym.make("GridMDP-v0", layout="S#G", gamma=1, max_episode_steps=1, **UNIT_COST))
    env.reset()
    assert env.step(UP)[4] == {"regret": 0, "episode_regret": 0}


@pytest.mark.parametrize(("name", "gamma"), [("GridMDP-v0", None), ("FrozenLake-v1", 0.9), ("Taxi-v4", 1)])
def test_the_mean_is_the_regret_of_score(name, gamma):
    env, rng = RecordRegret(gym.make(name), gamma=gamma), np.random.default_rng(1)
    table = greedy(solve(env, gamma=gamma).q, explore=0.3)
    state, _ = env.reset(seed=0)
    totals = []
    while len(totals) < 1000:
        state, _, terminated, truncated, info = env.step(int(sample(table, [state], rng)[0]))
        if terminated or truncated:
            totals.append(info["episode_regret"])
            state, _ = env.reset()
    assert_mean(totals, score(env, table, gamma=gamma).regret)


def make_vec(kind, mode, n, **keywords):
    if kind == "native":
        return gym.make_vec(num_envs=n, autoreset_mode=mode, **keywords)
    return gym.make_vec(
        num_envs=n, vectorization_mode=kind, vector_kwargs={"autoreset_mode": mode}, **keywords
    )


def step(envs, actions, mode):
    _, _, terminated, truncated, info = envs.step(np.array(actions))
    if mode is AutoresetMode.DISABLED and (terminated | truncated).any():
        envs.reset(options={"reset_mask": terminated | truncated})
    return info


@pytest.mark.parametrize("observation", ["state", "coordinates"])
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("kind", ["native", "sync", "async"])
def test_members_of_a_vector_are_kept_apart(kind, mode, observation):
    envs = RecordRegret(make_vec(kind, mode, 2, **CORRIDOR, observation=observation))
    assert isinstance(envs, gym.vector.VectorWrapper)
    envs.reset(seed=0)
    ignored = [LEFT] if mode is AutoresetMode.NEXT_STEP else []
    steps = [step(envs, [action, UP], mode) for action in (WALK + ignored) * 3]
    envs.close()

    def seen(key, member):
        return [info[key][member] for info in steps if key in info and info[f"_{key}"][member]]

    assert seen("regret", 0) == approx(LOSSES * 3)
    assert seen("episode_regret", 0) == approx([WALK_TOTAL] * 3)
    assert seen("episode_regret", 1) == approx([BUMPING_TOTAL] * 2)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("kind", "name", "n", "episodes"),
    [("native", "GridMDP-v0", 500, 10), ("sync", "FrozenLake-v1", 8, 50), ("async", "GridMDP-v0", 2, 60)],
)
def test_the_vector_mean_is_the_regret_of_score(kind, name, n, episodes, mode):
    envs, rng = RecordRegret(make_vec(kind, mode, n, id=name), gamma=0.9), np.random.default_rng(1)
    table = greedy(solve(envs, gamma=0.9).q, explore=0.3)
    states, _ = envs.reset(seed=0)
    totals = [[] for _ in range(n)]
    while min(map(len, totals)) < episodes:
        states, _, terminated, truncated, info = envs.step(sample(table, states, rng))
        for member in np.flatnonzero(terminated | truncated):
            totals[member].append(info["episode_regret"][member])
        if mode is AutoresetMode.DISABLED and (terminated | truncated).any():
            states, _ = envs.reset(options={"reset_mask": terminated | truncated})
    envs.close()
    assert_mean(np.ravel([own[:episodes] for own in totals]), score(envs, table, gamma=0.9).regret)


def test_among_vector_wrappers():
    envs = vector.FlattenObservation(gym.make_vec(num_envs=2, **CORRIDOR))
    envs = vector.DictInfoToList(RecordRegret(vector.RecordEpisodeStatistics(envs)))
    envs.reset()
    assert infos(envs, [np.full(2, action) for action in WALK])[-1][1]["episode_regret"] == approx(WALK_TOTAL)
    with pytest.raises(ValueError, match="inside DictInfoToList"):
        RecordRegret(envs)


def test_what_it_cannot_follow_is_refused():
    with pytest.raises(ValueError, match="gamma="):
        RecordRegret(gym.make("FrozenLake-v1"))
    with pytest.raises(ValueError, match="member 1"):
        RecordRegret(SyncVectorEnv([lambda: gym.make("GridMDP-v0"), lambda: gym.make("GridMDP-v0", slip=0)]))


@pytest.mark.parametrize("moves", [False, True])
def test_a_gap_far_below_the_value_is_recorded(moves):
    P = {
        s: {0: [(1, s, 1, False)], 1: [(1, s ^ moves, 1 - 5e-7, False)], 2: [(1, 1 - s, 1, False)]}
        for s in (0, 1)
    }
    env = RecordRegret(gym.make("GridMDP-Tabular-v0", mdp=MDP.from_table(P, gamma=0.999999, initial=0)))
    env.reset(seed=0)
    assert [env.step(action)[4]["regret"] for action in range(3)] == [0, approx(5e-7, rel=1e-3), 0]
