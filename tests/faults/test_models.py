"""Arrays, tables and policies that were once changed, dropped or refused."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse

import planners
from gridmdp_envs import MDP

CORRIDOR = np.array([[[0.2, 0.8, 0], [1, 0, 0]], [[0, 0.2, 0.8], [0.8, 0.2, 0]], [[0, 0, 1], [0, 0, 1]]])
ARRIVAL = np.array([(0.72 / 0.82) ** 2, 0.72 / 0.82, 1])  # the expected discount on reaching state 2
STEPS = (1 - ARRIVAL) / 0.1
FOREST = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
REWARDS = np.array([[0.0, 0], [0, 1], [4, 2]])
FOREST_VALUES = [26.244, 29.484, 33.484]


def corridor_values(R, P=CORRIDOR):
    return planners.solve(MDP.from_arrays(P, R, gamma=0.9, terminal=[2])).values


def forest_values(P=FOREST, R=REWARDS, **keywords):
    return planners.solve(MDP.from_arrays(P, R, gamma=0.9, **keywords)).values


@pytest.mark.parametrize("step", [0, -0.04])
@pytest.mark.parametrize("form", [np.array, lambda R: np.c_[R], lambda R: np.c_[R, R]])
@pytest.mark.parametrize("P", [CORRIDOR, CORRIDOR * [[[1]], [[1]], [[0]]]])
def test_a_terminal_state_pays_its_own_reward_once(step, form, P):
    assert corridor_values(form([step, step, 1]), P) == approx(ARRIVAL + step * STEPS)


@pytest.mark.parametrize("R", [[0, 1, 1], [[0], [1], [1]]])
def test_a_column_of_rewards_goes_by_state(R):
    forwards = np.repeat(CORRIDOR[:, :1], 2, axis=1)
    assert corridor_values(R, forwards) == approx(ARRIVAL + np.array([0.72 / 0.82, 1, 0]) / 0.82)


def test_a_terminal_state_that_pays_is_still_a_goal_and_no_start():
    mdp = MDP.from_arrays(CORRIDOR, [0, 0, 1], gamma=0.9, terminal=[2], goals=[2])
    result = planners.score(mdp, [0, 0, 0], horizon=99)
    assert (result.success, result.value) == approx((1, ARRIVAL[:2].mean()))


def test_russell_and_norvigs_rewards_by_state():
    P = np.array(gym.make("GridMDP-v0", layout=["...G", ".#.P", "S..."]).unwrapped.P)
    R = np.full(12, -0.04)
    R[[3, 7, 5]] = 1, -1, 0
    values = planners.solve(MDP.from_arrays(P, R, gamma=1, terminal=[3, 7])).values
    assert values[[0, 3, 7, 8, 11]] == approx([0.812, 1, -1, 0.705, 0.388], abs=5e-4)  # 3rd ed., Fig. 17.3


@pytest.mark.parametrize(
    "R",
    [
        [[0, 0], [0, 0], [1, 0]],
        [[-1, -2], [-1, -2], [10, 10]],
        [[-1, -2], [-3, -2], [10, 10]],
        np.ones((3, 2, 3)) * [[[0]], [[0]], [[1]]],
        np.c_[[0, -0.1, 10]] - [0, 0.5],
        np.c_[[0, -0.1, 0.2]] - [0, 0.5],
        [[0.3, 0.1], [0.2, 0.7], [10.4, 10.6]],
        [[0, 0], [1, 1], [1, 1]],
    ],
)
def test_a_terminal_reward_that_could_mean_two_things_is_refused(R):
    with pytest.raises(ValueError, match="state 2 is terminal"):
        corridor_values(R)


@pytest.mark.parametrize("shape", [(3,), (3, 2), (3, 2, 3)])
def test_a_step_cost_filled_in_everywhere_is_not_paid_at_the_end(shape):
    assert corridor_values(np.full(shape, -1)) == approx(-STEPS)


@pytest.mark.parametrize("step", [0, -0.04])
def test_a_reward_for_entering_is_not_paid_twice(step):
    entering = np.array([step, step, 1])
    expected = step * STEPS + (1 - step) * ARRIVAL / 0.9 * [1, 1, 0]
    assert corridor_values(CORRIDOR @ entering) == approx(expected)
    assert corridor_values(np.broadcast_to(entering, CORRIDOR.shape)) == approx(expected)


def test_a_probability_that_is_negative_by_rounding():
    row = [0.8, 0.2, 1 - 0.8 - 0.2]
    assert row[2] < 0
    mdp = MDP.from_arrays(np.tile(row, (3, 3, 1)), [1, 1, 1], gamma=0.5, actions_first=False, initial=row)
    assert planners.evaluate(mdp, [row] * 3) == approx(2)


class Coin(gym.Env):
    """Each toss pays 1, and tails end the episode in no state at all."""

    observation_space = action_space = gym.spaces.Discrete(1)

    def __init__(self):
        self.P = {0: {0: [(0.8, 0, 1.0, False), (0.2, -1, 1.0, True), (1 - 0.8 - 0.2, 0, 9.0, False)]}}
        self.initial_state_distrib = np.ones(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = 0
        return self.s, {}

    def step(self, action):
        return self.s, 1.0, bool(self.np_random.random() < 0.2), False, {}


def test_an_ending_in_state_minus_one():
    assert planners.solve(Coin(), gamma=1).start_value == approx(5)


@pytest.mark.parametrize(
    ("P", "R", "keywords"),
    [
        (np.eye(2), [0, 0], {"s_indices": [0, 1], "a_indices": [0, 10**12]}),
        (
            sparse.coo_array(([1.0], ([0], [0])), (1, 10**12)),
            [0],
            {"s_indices": [0], "a_indices": [0]},
        ),
        (sparse.coo_array((10**12, 10**12)), [0], {}),
        (sparse.coo_array((10**12, 2)), [0, 0], {}),
        ([sparse.coo_array((10**12, 10**12))] * 2, [0], {}),
        (FOREST, [sparse.coo_array((10**12, 10**12))] * 2, {}),
    ],
)
def test_huge_sizes_are_refused_at_once(P, R, keywords):
    with pytest.raises(ValueError, match=r"000,000,000|000000000"):
        MDP.from_arrays(P, R, gamma=0.9, **keywords)


def test_a_sparse_shape_that_its_entries_cannot_fill_is_refused():
    with pytest.raises(ValueError, match="only 0 entries"):
        MDP.from_arrays(sparse.coo_array((2 * 10**6, 1000)), np.zeros(1000), gamma=0.9)


def test_one_huge_value_makes_no_tie():
    assert planners.greedy([[1, 0.5, -1e9]]).tolist() == [[1, 0, 0]]
    assert planners.greedy([[1e-20, 0, -1]]).tolist() == [[1, 0, 0]]


def test_two_states_marked_0_and_1_are_not_both_terminal():
    with pytest.raises(ValueError, match="mask"):
        MDP.from_arrays([[[0, 1]], [[0, 1]]], [[1], [0]], gamma=0.9, terminal=[0, 1])


@pytest.fixture(scope="module")
def grid():
    env = gym.make("GridMDP-v0")
    return env, planners.solve(env)


def shuffled(labelled):
    labelled = labelled.sample(frac=1, random_state=0)
    return labelled if labelled.ndim == 1 else labelled.iloc[:, ::-1]


def test_pandas_policies_go_by_their_labels(grid):
    env, best = grid
    for policy in (
        shuffled(pd.Series(best.policy)),
        shuffled(pd.DataFrame(np.eye(4)[best.policy])),
        planners.greedy(shuffled(pd.DataFrame(best.q))),
    ):
        assert planners.score(env, policy).value == approx(0.2932992)
        assert planners.evaluate(env, policy)[20] == approx(0.2932992)


def test_pandas_arrays_go_by_their_labels():
    P = [shuffled(pd.DataFrame(matrix)) for matrix in FOREST]
    assert forest_values(P, shuffled(pd.DataFrame(REWARDS))) == approx(FOREST_VALUES)
    mdp = MDP.from_arrays(
        CORRIDOR,
        pd.Series([-1, -2, 0])[::-1],
        gamma=0.9,
        initial=pd.Series([0.75, 0.25, 0])[::-1],
        terminal=pd.Series([False, False, True])[::-1],
    )
    assert mdp.R[:, 0] == approx([-1, -2, 0]) and mdp.initial == approx([0.75, 0.25, 0])
    assert mdp.live.tolist() == [True, True, False]


def test_labels_that_cannot_be_followed_are_refused():
    with pytest.raises(ValueError, match="label 'cut'"):
        forest_values(R=pd.DataFrame(REWARDS[:, ::-1], columns=["cut", "wait"]))
    with pytest.raises(ValueError, match="index of R"):
        forest_values(np.eye(2), pd.Series([1, 2])[::-1], s_indices=[0, 1], a_indices=[0, 0])


def test_masked_arrays(grid):
    env, best = grid
    assert planners.greedy(np.ma.array([[9, 1, 0]], mask=[[1, 0, 0]]), 0.2)[0] == approx([0, 0.9, 0.1])
    hidden = np.ma.masked_equal(np.where(np.eye(4)[best.policy], 1, 7), 7)
    assert planners.evaluate(env, hidden)[20] == approx(0.2932992)
    assert planners.evaluate(env, np.ma.array(best.policy, mask=~env.unwrapped.live))[20] == approx(0.2932992)
    with pytest.raises(ValueError, match=r"masked at \[20\]"):
        planners.score(env, np.ma.array(best.policy, mask=np.arange(25) == 20))
    with pytest.raises(ValueError, match=r"R is masked at \[2, 0\]"):
        forest_values(R=np.ma.masked_equal(REWARDS, 4))


@pytest.mark.extras
def test_tensors_that_require_grad(grid):
    import torch

    env, best = grid
    P, R, q = (torch.tensor(np.array(array), requires_grad=True) for array in (FOREST, REWARDS, best.q))
    assert forest_values(P, R) == approx(FOREST_VALUES)
    assert forest_values([matrix.to_sparse() for matrix in P], R) == approx(FOREST_VALUES)
    for policy in (planners.greedy(q), torch.softmax(1e7 * q, 1), planners.greedy(dict(enumerate(q)))):
        assert planners.score(env, policy).value == approx(0.2932992)
