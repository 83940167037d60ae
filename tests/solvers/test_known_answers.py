"""Published figures, and counts confirmed by an independent solver."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from scipy.sparse import csr_array

import planners
from gridmdp_envs import MDP

PLANNERS = {
    "solve": planners.solve,
    "value": planners.value_iteration,
    "gauss_seidel": planners.gauss_seidel,
    "prioritized": planners.prioritized_sweeping,
    "policy": planners.policy_iteration,
    "iterative": partial(planners.policy_iteration, evaluation="iterative"),
    "modified": planners.modified_policy_iteration,
    "linear": planners.linear_program,
}
every_planner = pytest.mark.parametrize("planner", PLANNERS.values(), ids=PLANNERS)

REFERENCE_VALUES = [
    [0.49337007, 0.56941458, 0.64849993, 0.76923077, 0],
    [0.43320299, 0, 0.40320874, 0, 0.76923077],
    [0.38037336, 0, 0.35890009, 0.40320874, 0.64849993],
    [0.32998428, 0.29352087, 0.32570652, 0, 0.56941458],
    [0.29329920, 0.32570652, 0.37496675, 0.43320299, 0.49337007],
]
REFERENCE_POLICY = ">>>>G ^#^P^ ^#^>^ ^vv#^ ^>>>^"
OBSTACLE_VALUES = [
    [63.222472, 71.358303, 80.398114, 90.442349, 101.602610],
    [62.9, 71, 90.442349, 101.602610, 114.002900],
    [71, 80, 200, 114.002900, 127.781],
    [80, 200, 200, 200, 143.09],
    [71, 179, 200, 179, 160.1],
]
UP, DOWN, LEFT, RIGHT = range(4)


def reference(**keywords):
    return gym.make("GridMDP-v0", **keywords)


def is_reference_policy(policy):
    wanted = REFERENCE_POLICY.replace(" ", "")
    return all(mark in "#GP" or "^v<>"[action] == mark for action, mark in zip(policy, wanted, strict=True))


def trace(planner, *arguments, **keywords):
    snapshots = []
    return planner(*arguments, callback=snapshots.append, **keywords), snapshots


@every_planner
def test_reference_grid(planner):
    env = reference()
    solution = planner(env)
    assert solution.values == approx(np.ravel(REFERENCE_VALUES), abs=1e-8)
    assert solution.start_value == approx(0.293299196, abs=5e-9)
    assert is_reference_policy(solution.policy) and solution(20) == UP
    assert (solution.optimal_actions[env.unwrapped.live].sum(axis=1) == 1).all()


@every_planner
def test_obstacle_map(planner):
    assert planner(gym.make("GridMDP-Obstacles-v0")).values == approx(np.ravel(OBSTACLE_VALUES), abs=2e-6)


@pytest.mark.parametrize("name", ["value", "gauss_seidel", "prioritized", "policy", "iterative", "modified"])
def test_obstacle_map_from_random_values(name):
    start = np.random.default_rng(0).normal(0, 100, 25)
    solution = PLANNERS[name](gym.make("GridMDP-Obstacles-v0"), initial_values=start)
    assert solution.values == approx(np.ravel(OBSTACLE_VALUES), abs=2e-6)


def test_obstacle_routes_and_average_reward():
    env = gym.make("GridMDP-Obstacles-v0")
    best = planners.solve(env)

    def rewards_to_goal(state):
        env.reset(options={"state": state})
        rewards = []
        while state != 17 and len(rewards) < 25:
            state, reward, *_ = env.step(best(state))
            rewards.append(reward)
        return rewards

    assert rewards_to_goal(0) == [-1] * 10 + [20]
    assert rewards_to_goal(11) == [-100, 20]
    assert planners.solve_average(env).gain == approx(np.full(25, 20))


def test_value_iteration_sweep_by_sweep():
    solution, sweeps = trace(planners.value_iteration, reference(), epsilon=1.8e-7)
    assert solution.iterations == 32 and [s.iteration for s in sweeps] == list(range(1, 33))
    assert sweeps[0].change == approx(0.7) and sweeps[0].values[9] == approx(0.7)
    assert solution.values[9] == approx(0.7 / 0.91)
    assert [is_reference_policy(s.policy) for s in sweeps[9:]] == [False] + [True] * 22
    np.testing.assert_array_equal(solution.values, sweeps[-1].values)

    rough = planners.value_iteration(reference(), epsilon=0.01)
    assert rough.iterations == 17
    assert np.abs(rough.values - np.ravel(REFERENCE_VALUES)).max() == approx(0.00048, abs=5e-6)


@pytest.mark.parametrize(("step_reward", "counts"), [(0, [21, 110, 160]), (-0.04, [19, 26, 29])])
def test_value_iteration_counts(step_reward, counts):
    env = reference(step_reward=step_reward)
    assert [planners.value_iteration(env, 1e-3, gamma=g).iterations for g in (0.9, 0.99, 0.999)] == counts


def test_policy_iteration_step_by_step():
    _, steps = trace(planners.policy_iteration, reference())
    assert [s.values[20] for s in steps] == approx([0.010684, 0.279194, 0.293278, 0.293299], abs=1e-6)
    assert (steps[0].policy == UP).all()
    assert [planners.policy_iteration(reference(), gamma=g).iterations for g in (0.9, 0.99, 0.999)] == [
        4,
        5,
        6,
    ]

    solution, steps = trace(planners.policy_iteration, reference(), 1.8e-7, evaluation="iterative")
    assert [s.evaluation_sweeps for s in steps] == [123, 87, 26, 12]
    assert solution.backups == 20 * (123 + 87 + 26 + 12) + 4 * 80


def test_modified_policy_iteration_counts():
    runs = [
        planners.modified_policy_iteration(reference(), 1e-4, k=k) for k in (0, 1, 2, 3, 5, 10, 20, 50, 100)
    ]
    assert [run.iterations for run in runs] == [24, 13, 9, 8, 6, 5, 5, 5, 5]
    assert [run.backups for run in runs] == [1920, 1280, 1040, 1060, 980, 1200, 2000, 4400, 8400]


def test_a_step_cost_sends_the_start_right():
    solution = planners.solve(reference(step_reward=-0.1))
    assert solution.start_value == approx(-0.303425714, abs=5e-9) and solution(20) == RIGHT


@pytest.mark.parametrize(
    ("keywords", "value"),
    [({"slip": 0.5}, 0.136258161), ({"gamma": 0.99}, 0.813362998), ({"gamma": 0.999}, 0.978876296)],
)
def test_caution_beside_the_pit(keywords, value):
    solution = planners.solve(reference(**keywords))
    assert solution.start_value == approx(value, abs=6e-9)
    assert solution.policy[[3, 13, 7, 9]].tolist() == [UP, DOWN, LEFT, RIGHT]


def test_expected_episode_lengths():
    env = reference()
    lengths = [planners.occupancy(env, planners.solve(env, gamma=g), gamma=1).sum() for g in (0.9, 0.999)]
    assert lengths == approx([10.14, 22.43], abs=0.005)
    assert planners.backward_induction(env, gamma=1).start_value == approx(0.999525806, abs=1e-9)


def test_news_of_the_goal_crosses_the_hills_one_cell_a_sweep():
    _, sweeps = trace(planners.value_iteration, gym.make("GridMDP-Hills-v0", cost_weight=0))
    at_start = [s.values[25 * 30 + 4] for s in sweeps]
    assert at_start[:49] == [0] * 49 and at_start[49] > 0


def test_random_grids_follow_the_published_pattern():
    env = gym.make("GridMDP-Random-v0", size=80)
    sweeps = [planners.value_iteration(env, 1e-3, gamma=g).iterations for g in (0.9, 0.999)]
    policies = [planners.policy_iteration(env, 1e-3, gamma=g).iterations for g in (0.9, 0.999)]
    assert 50 < sweeps[0] < 90 and sweeps[1] > 8 * sweeps[0]
    assert all(12 <= count <= 45 for count in policies)


@every_planner
@pytest.mark.parametrize(
    ("name", "gamma", "value"),
    [
        ("FrozenLake-v1", 0.99, 0.542026),
        ("FrozenLake-v1", 1, 14 / 17),
        ("FrozenLake8x8-v1", 0.99, 0.4146403618),
        ("FrozenLake8x8-v1", 1, 1),
        ("Taxi-v4", 0.99, 6.32746),
        ("Taxi-v4", 1, 7.93),
        ("CliffWalking-v1", 0.99, -12.2478977),
        ("CliffWalking-v1", 1, -13),
    ],
)
def test_toy_text(planner, name, gamma, value):
    env = gym.make(name)
    solution = planner(env, gamma=gamma)
    assert solution.start_value == approx(value, rel=1e-6)
    assert planners.evaluate(env, solution, gamma=gamma) == approx(solution.values, abs=3e-7)


@pytest.mark.parametrize(
    ("name", "value"), [("FrozenLake-v1", 0.7441902878), ("FrozenLake8x8-v1", 0.9132201502)]
)
def test_best_within_the_time_limit(name, value):
    env = gym.make(name)
    solution = planners.backward_induction(env, gamma=1)
    assert solution.start_value == approx(value, abs=1e-10)
    assert solution.policy.shape == (env.spec.max_episode_steps, env.observation_space.n)
    assert solution.policy.itemsize == 1


@every_planner
def test_forest(planner):
    wait = [[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]]
    cut = [[1, 0, 0]] * 3
    for P in (np.array([wait, cut]), [csr_array(wait), csr_array(cut)]):
        mdp = MDP.from_arrays(P, [[0, 0], [0, 1], [4, 2]], gamma=0.9)
        assert planner(mdp).values == approx([26.244, 29.484, 33.484])
    assert planners.backward_induction(mdp, 3).values == approx([2.6973, 5.9373, 9.9373])


@every_planner
def test_putermans_two_states(planner):
    P = [[[0.5, 0.5], [0, 1]], [[0, 1], [0.5, 0.5]]]
    solution = planner(MDP.from_arrays(P, [[5, 10], [-1, -np.inf]], gamma=0.95, actions_first=False))
    assert solution.values == approx([-60 / 7, -20])
    assert solution.policy.tolist() == [0, 0] and solution.q[1, 1] == -np.inf
