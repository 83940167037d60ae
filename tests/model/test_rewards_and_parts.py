import pickle

import gymnasium as gym
import numpy as np
import pytest

import planners
from gridmdp_envs import MDP, SUITE
from gridmdp_envs.model import Outcomes, Parts

TABLE = {
    "a": {"go": [(0.25, "b", 1, False), (0.75, "end", 2, True)], "wait": [(1, "a", 0, False)]},
    "b": {"go": [(1, "b", 5, True)]},
}


def model():
    return MDP.from_table(TABLE, gamma=0.5, initial="a", goals=["end"])


def test_an_array_of_rewards_leaves_dead_states_and_unavailable_actions_alone():
    old = model()
    new = old.replace(reward=np.full((3, 2), 3), gamma=0.9)
    assert new.R.tolist() == [[3, 3], [3, -np.inf], [0, 0]]
    assert new.outcomes.next_state is old.outcomes.next_state
    assert (new.gamma, new.extent.highest_reward, old.R[0, 0]) == (0.9, 3, 1.75)
    assert planners.solve(new).values == pytest.approx([30, 3, 0])
    assert old.replace(reward=old.R).R.tolist() == old.R.tolist()
    assert old.replace(reward=np.zeros((3, 2))).live.tolist() == [True, True, False]


def test_a_function_sees_each_outcome():
    new = model().replace(reward=lambda s, a, n, r: 1000 * s + 100 * a + 10 * n + r)
    assert new.outcomes.reward.tolist() == [11, 22, 100, 1015, -np.inf, 0, 0]


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        (np.zeros(3), r"shape \(S, A\)"),
        ("high", "must hold numbers"),
        (lambda *_: None, "must hold numbers"),
        (lambda *_: [1, 2], "one number an outcome"),
        (lambda s, a, n, r: np.where(a == 1, -np.inf, r), "state 'a', action 'wait': reward -inf"),
    ],
)
def test_bad_rewards_are_refused(reward, message):
    with pytest.raises(ValueError, match=message):
        model().replace(reward=reward)


def test_a_shrinking_reward_follows_the_new_one():
    table = Outcomes(np.array([0, 1]), np.ones(1), np.zeros(1, np.int32), np.ones(1), np.zeros(1, bool))
    mdp = MDP(table, 1, gamma=0.5, reward_decay=np.array([0.01]))
    assert mdp.replace(reward=lambda s, a, n, r: 3 * r - 1).reward_decay == pytest.approx([0.03])
    assert mdp.replace(reward=[[2]]).reward_decay is None
    with pytest.raises(ValueError, match="linear"):
        mdp.replace(reward=lambda s, a, n, r: r**2)


@pytest.mark.parametrize("name", SUITE)
def test_every_id_takes_a_reward(name):
    keywords = {"mdp": model()} if "Tabular" in name else {}
    env = gym.make(name, reward=lambda s, a, n, r: 7.5 + a, **keywords)
    env.reset(seed=0)
    assert env.step(1)[1] == 8.5


def test_parts_are_checked_and_kept():
    table = Outcomes(np.arange(4), np.ones(3), np.array([1, 0, 2]), np.ones(3), np.zeros(3, bool))
    mdp = MDP(table, 1, gamma=0.5, parts=Parts((7, 9), [0, 0, 1]))
    for kept in (mdp.replace(gamma=0.1, reward=np.ones((3, 1))), pickle.loads(pickle.dumps(mdp))):
        assert (kept.parts.labels, kept.parts.of_state.tolist()) == ((7, 9), [0, 0, 1])
    assert model().parts is None
    with pytest.raises(ValueError, match="from state 0 leaves its part"):
        MDP(table, 1, gamma=0.5, parts=Parts((7, 9), [0, 1, 1]))


def test_a_reward_function_of_single_numbers_is_told_the_way():
    def arrival(state, action, next_state, reward):
        return 0.5 if next_state == 1 else 0

    with pytest.raises(ValueError, match=r"np\.vectorize"):
        gym.make("GridMDP-v0", layout=["SG"], slip=0, reward=arrival)
    env = gym.make("GridMDP-v0", layout=["SG"], slip=0, reward=np.vectorize(arrival, otypes=[float]))
    assert env.unwrapped.R[0].tolist() == [0, 0, 0, 0.5]


def test_an_absorbing_state_goes_on_once_it_is_paid():
    P, R = np.array([[[0, 1]] * 3] * 2), np.array([[0, 0, 0], [1, -1, -np.inf]])
    unpaid = MDP.from_arrays(P, np.zeros((2, 3)), gamma=0.9)
    for reward in (R, lambda s, a, n, r: R[s, a]):
        paid = unpaid.replace(reward=reward)
        assert planners.solve(paid).values == pytest.approx([9, 10], abs=1e-5)
        assert paid.live.all() and not paid.available[1, 2] and not paid.outcomes.terminated.any()
    declared = MDP.from_arrays(P, np.zeros((2, 3)), gamma=0.9, terminal=[1])
    task = unpaid.replace(reward=[[2, 2, 2], [0, 0, -np.inf]])
    for ended in (
        declared.replace(reward=R + 1),
        unpaid.replace(reward=R + 1, goals=[1]),
        task.replace(reward=lambda s, a, n, r: r - 1),
    ):
        assert ended.R.tolist() == [[1, 1, 1], [0, 0, 0]] and not ended.live[1]
