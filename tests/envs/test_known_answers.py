"""Published and hand-derived values, reached by dense NumPy on what each environment publishes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.envs import oracle
from tests.envs.oracle import UNIT_COST, make


def test_reference_gridworld():
    env = make()
    expected = [
        [0.49337007, 0.56941458, 0.64849993, 0.76923077, 0],
        [0.43320299, 0, 0.40320874, 0, 0.76923077],
        [0.38037336, 0, 0.35890009, 0.40320874, 0.64849993],
        [0.32998428, 0.29352087, 0.32570652, 0, 0.56941458],
        [0.29329920, 0.32570652, 0.37496675, 0.43320299, 0.49337007],
    ]
    assert_allclose(oracle.optimal_values(env), expected, atol=1e-8)
    assert np.array_equal(env.live, np.ravel(expected) > 0)
    assert env.initial_state_distrib[20] == 1
    assert np.flatnonzero(env.mdp.goals).tolist() == [4]
    assert (env.mdp.state_name(20), env.mdp.action_name(3)) == ("cell (4, 0)", "right")


@pytest.mark.parametrize(
    ("name", "keywords", "expected"),
    [
        ("GridMDP-v0", {"step_reward": -0.1}, -0.303425714),
        ("GridMDP-v0", {"slip": 0.5}, 0.136258161),
        ("GridMDP-v0", {"gamma": 0.99}, 0.813362998),
        ("GridMDP-v0", {"gamma": 0.999}, 0.978876296),
        ("GridMDP-Windy-v0", {}, -15),
        ("GridMDP-Windy-v0", {"moves": 8}, -7),
        ("GridMDP-Cliff-v0", {}, -13),
        ("GridMDP-DynaMaze-v0", {}, 0.95**13),
    ],
)
def test_optimal_start_values(name, keywords, expected):
    assert oracle.start_value(make(name, **keywords)) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "expected"), [("GridMDP-Windy-v0", -17.053330), ("GridMDP-Cliff-v0", -50.800048)]
)
def test_the_price_of_exploring_around_the_optimum(name, expected):
    env = make(name)
    values = oracle.policy_values(env, oracle.greedy(oracle.optimal_q(env), explore=0.1))
    assert values @ env.initial_state_distrib == pytest.approx(expected, abs=1e-6)


def test_obstacle_map():
    env = make("GridMDP-Obstacles-v0")
    expected = [
        [63.222472, 71.358303, 80.398114, 90.442349, 101.602610],
        [62.9, 71, 90.442349, 101.602610, 114.002900],
        [71, 80, 200, 114.002900, 127.781],
        [80, 200, 200, 200, 143.09],
        [71, 179, 200, 179, 160.1],
    ]
    assert_allclose(oracle.optimal_values(env), expected, atol=1e-6)
    assert env.live.all()
    assert env.R[21].tolist() == [-100, -1, -1, -1, -100]  # from an obstacle, a bump pays -1 and staying -100


def test_russell_and_norvig_figure_17_3():
    expected = [
        [0.851558, 0.907808, 0.957808, 0],
        [0.801558, 0, 0.700274, 0],
        [0.745308, 0.695308, 0.651416, 0.427925],
    ]
    assert_allclose(oracle.optimal_values(make("GridMDP-RussellNorvig-v0")), expected, atol=1e-6)


def test_sutton_and_barto_example_3_5():
    env = make("GridMDP-SuttonBarto-v0")
    assert_allclose(oracle.optimal_values(env)[0], [21.977485, 24.419428, 21.977485, 19.419428, 17.477485])
    random_walk = oracle.policy_values(env, oracle.uniform(env))
    assert_allclose(random_walk[:5], [3.308996, 8.789292, 4.427619, 5.322368, 1.492179], atol=1e-6)


def test_sutton_and_barto_figure_4_1():
    env = make(layout=["G...", "....", "....", "...G"], start="anywhere", gamma=1, **UNIT_COST)
    assert_allclose(
        oracle.policy_values(env, oracle.uniform(env))[:8], [0, -14, -20, -22, -14, -18, -20, -20]
    )
    assert_allclose(env.initial_state_distrib, [0, *[1 / 14] * 14, 0])


def test_four_rooms():
    env = make("GridMDP-FourRooms-v0")
    free = (env.live | env.mdp.goals).reshape(13, 13)
    assert free.sum() == 104
    assert np.flatnonzero(free[:, 6]).tolist() == [3, 10]
    assert np.flatnonzero(free[6, :6]).tolist() == [2]
    assert np.flatnonzero(free[7, 6:]).tolist() == [3]
    assert np.flatnonzero(env.mdp.goals).tolist() == [7 * 13 + 9]
    assert_allclose(env.initial_state_distrib, env.live / 103)
    state = 2 * 13 + 2
    assert_allclose(env.P[state, 0, [state - 13, state + 13, state - 1, state + 1]], [2 / 3, *[1 / 9] * 3])


def test_news_of_the_goal_takes_fifty_sweeps_to_cross_the_hills():
    env = make("GridMDP-Hills-v0", cost_weight=0)
    P, R = env.mdp.to_arrays(sparse=True)
    values, at_start = np.zeros(900), []
    for _ in range(50):
        values = (R + env.gamma * (P @ values).reshape(R.shape)).max(axis=1)
        at_start.append(values[25 * 30 + 4])
    assert not any(at_start[:49])
    assert at_start[49] > 0


def test_the_best_route_bends_around_the_hills():
    env = make("GridMDP-Hills-v0")
    q = oracle.optimal_q(env)
    route = [25 * 30 + 4]
    while env.live[route[-1]]:
        route.append(env.P[route[-1], q[route[-1]].argmax()].argmax())
    straight = np.rint(np.linspace((25, 4), (0, 29), 26)).astype(int)
    assert q[route[0]].max() > 0
    assert env.heights.ravel()[route].max() < 0.25 < 0.75 < env.heights[tuple(straight.T)].max()
