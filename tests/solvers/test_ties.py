"""Among tied actions a policy takes a short way, and loses nothing by it."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import planners
from gridmdp_envs import MDP
from planners.pictures.overlays import Portrait

PLANNERS = [
    planners.solve,
    planners.value_iteration,
    planners.gauss_seidel,
    planners.prioritized_sweeping,
    planners.policy_iteration,
    planners.modified_policy_iteration,
    planners.linear_program,
]


def warehouse(bays, **keywords):
    """The goal is `6 * bays + 2` moves from the start."""
    aisle = "." * 6 * bays
    return gym.make("GridMDP-v0", layout=["S" + aisle, ".#####" * bays + ".", aisle + "G"], **keywords)


def expected_steps(env, policy):
    """From the start, by a dense solve. A policy that never ends takes about 1e9."""
    mdp = env.unwrapped.mdp
    chain = np.zeros((mdp.n_states,) * 2)
    for state, action in enumerate(policy):
        for chance, after, _, ended in mdp.P[state][action]:
            chain[state, after] += chance * (not ended)
    return mdp.initial @ np.linalg.solve(np.eye(len(chain)) - (1 - 1e-9) * chain, np.ones(len(chain)))


@pytest.mark.parametrize("planner", PLANNERS)
@pytest.mark.parametrize(("gamma", "step_reward"), [(1, 0), (0.3, -1), (1e-9, 0)])
def test_a_warehouse_is_crossed_by_a_shortest_way(planner, gamma, step_reward):
    env = warehouse(10, slip=0, gamma=gamma, step_reward=step_reward)
    assert expected_steps(env, planner(env).policy) == pytest.approx(62)


@pytest.mark.parametrize("planner", PLANNERS)
@pytest.mark.parametrize(("gamma", "step_reward"), [(1, 0), (0.3, -1)])
def test_a_cliff_is_crossed_without_waiting_for_slips(planner, gamma, step_reward):
    layout = ["." * 60] * 3 + ["S" + "P" * 58 + "G"]
    env = gym.make("GridMDP-v0", layout=layout, gamma=gamma, step_reward=step_reward, pit_reward=-9, slip=0.2)
    best = planner(env)
    assert expected_steps(env, best.policy) < 2 * 60 / 0.8
    assert (best.values - planners.evaluate(env, best.policy)).max() <= 2 * best.error_bound + 1e-13


def test_each_state_takes_the_nearer_of_two_equal_goals():
    env = gym.make("GridMDP-v0", layout="G..S...G", slip=0, gamma=1, step_reward=0)
    assert planners.solve(env).policy[1:7].tolist() == [2, 2, 2, 3, 3, 3]


def test_a_shortcut_that_loses_a_little_is_not_taken():
    def step(state, action):
        if action == "jump":
            return [(1 - 1e-6, 9, 1.0, True), (1e-6, -1, 0.0, True)]
        return [(1.0, state + 1, float(state == 8), state == 8)]

    mdp = MDP.from_function(step, 0, ["jump", "walk"], gamma=1, goals=[9])
    assert planners.route(mdp) == list(range(10))


def test_a_plan_does_not_put_off_its_way():
    env = warehouse(2, slip=0, gamma=1, step_reward=0)
    plan = planners.backward_induction(env, horizon=50)
    assert planners.score(env, plan).expected_length == 14 and len(planners.route(env, plan)) == 15


@pytest.mark.parametrize(("gamma", "step_reward"), [(1, 0), (0.3, -1), (1e-9, 0)])
def test_no_arrow_points_into_a_rack(gamma, step_reward):
    env = warehouse(10, slip=0, gamma=gamma, step_reward=step_reward)
    arrows = Portrait(env, None, None).policy
    assert planners.score(env, arrows).expected_length == pytest.approx(62)


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), slip=st.sampled_from([0, 0.2, 0.6]), gamma=st.sampled_from([1, 0.01]))
def test_a_short_way_loses_nothing(seed, slip, gamma):
    keywords = {"size": 12, "map_seed": seed, "slip": slip, "pit_density": 0}
    env = gym.make("GridMDP-Random-v0", gamma=gamma, step_reward=0, **keywords)
    timed = gym.make("GridMDP-Random-v0", gamma=1, step_reward=-1, goal_reward=-1, **keywords)
    best = planners.value_iteration(env)
    assert (best.values - planners.evaluate(env, best.policy)).max() <= 2 * best.error_bound + 1e-13
    assert expected_steps(env, best.policy) <= -1.5 * planners.solve(timed).start_value


@pytest.mark.parametrize("slip", [1e-4, 0.01, 0.2])
def test_a_small_room_is_crossed_without_waiting_for_slips(slip):
    env = gym.make("GridMDP-v0", layout=["S..", "...", "..G"], slip=slip, step_reward=0, gamma=1)
    assert expected_steps(env, planners.solve(env).policy) < 1.2 * 4 / (1 - slip)


@pytest.mark.parametrize("chance", [0.9, 1])
@pytest.mark.parametrize(
    ("gamma", "reward", "prize"), [(0, -1, 0), (0.1, -1, 0), (0.9, 0, 0), (1, 0, 0), (1, 0, 1)]
)
def test_a_one_way_road_is_taken_in_long_strides(chance, gamma, reward, prize):
    def step(state, stride):
        after = min(state + stride, 200)
        return [
            (chance, after, reward + prize * (after == 200), after == 200),
            (1 - chance, state, reward, False),
        ]

    mdp = MDP.from_function(step, 0, [0, 1, 5], gamma=gamma, goals=[200])
    assert planners.score(mdp, planners.solve(mdp), horizon=500).expected_length == pytest.approx(40 / chance)
