"""Models on which planners commonly stop early, cycle, or return a policy that never arrives."""

import pickle
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from scipy import sparse

import planners
from gridmdp_envs import MDP
from tests.solvers.oracle import TableEnv
from tests.solvers.test_known_answers import PLANNERS, REFERENCE_VALUES, every_planner, reference

UNIT_COST = {"slip": 0, "step_reward": -1, "goal_reward": -1}


def corridor(length):
    return ["S" + "." * (length - 2) + "G"]


def certain(*states):
    """A model at gamma 1 from each state's actions as (next state, reward); next state None ends."""
    P = [{a: [(1.0, to or 0, r, to is None)] for a, (to, r) in enumerate(actions)} for actions in states]
    return MDP.from_env(TableEnv(P, max(map(len, states))), gamma=1)


@every_planner
def test_ties_do_not_cycle(planner):
    env = reference(layout=["S....", *["....."] * 3, "....G"], **UNIT_COST)
    solution = planner(env)
    assert solution.start_value == approx(-5.6953279)
    assert solution.optimal_actions[0].tolist() == [False, True, False, True]


@every_planner
def test_long_corridor_at_gamma_one(planner):
    assert planner(reference(layout=corridor(300), gamma=1, **UNIT_COST)).start_value == approx(-299)


@pytest.mark.parametrize("gamma", [0.99, 1])
@pytest.mark.parametrize("name", ["value", "gauss_seidel", "prioritized"])
def test_running_out_of_iterations_raises_with_a_true_bound(name, gamma):
    env = reference(layout=corridor(300), gamma=gamma, **UNIT_COST)
    with pytest.raises(planners.ConvergenceError, match="max_iterations=10") as caught:
        PLANNERS[name](env, max_iterations=10)
    partial = pickle.loads(pickle.dumps(caught.value)).solution
    exact = -sum(gamma**step for step in range(299))
    assert partial.iterations == 10 and 1 < abs(partial.start_value - exact) <= partial.error_bound


def test_the_last_allowed_iteration_may_succeed():
    assert planners.value_iteration(reference(), 0.01, max_iterations=17).iterations == 17
    assert planners.policy_iteration(reference(), max_iterations=4).iterations == 4


@pytest.mark.parametrize("evaluation", ["exact", "iterative"])
def test_taxi_from_a_policy_that_never_ends(evaluation):
    never = np.zeros(500, int)
    solution = planners.policy_iteration(
        gym.make("Taxi-v4"), gamma=1, initial_policy=never, evaluation=evaluation
    )
    assert solution.start_value == approx(7.93)


@every_planner
def test_looping_ties_with_winning(planner):
    env = gym.make("FrozenLake-v1", is_slippery=False)
    solution = planner(env, gamma=1)
    state, steps = env.reset()[0], []
    while len(steps) < 16 and state != 15:
        state, reward, *_ = env.step(solution(state))
        steps.append(reward)
    assert solution.start_value == approx(1) and steps == [0, 0, 0, 0, 0, 1]


@every_planner
def test_never_ending_beats_the_pit(planner):
    assert planner(reference(layout=["S.P"], gamma=1)).values.tolist() == [0, 0, 0]


@pytest.mark.parametrize("gamma", [0.9, 1])
def test_an_all_zero_optimum_from_any_start(gamma):
    solution = planners.value_iteration(reference(layout=["S.P"], gamma=gamma), initial_values=[5, 5, 5])
    assert np.abs(solution.values).max() <= solution.error_bound < 1e-12


@every_planner
def test_infinite_values(planner):
    solution = planner(reference(layout=["S#.G"], gamma=1, **UNIT_COST))
    assert solution.values == approx([-np.inf, 0, -1, 0]) and solution.start_value == -np.inf
    env = gym.make("GridMDP-Obstacles-v0", gamma=1)
    solution = planner(env)
    assert (solution.values == np.inf).all() and (planners.evaluate(env, solution) == np.inf).all()


def test_a_total_with_no_limit_is_refused():
    swing = certain([(1, 1)], [(0, -1)])
    for call in (planners.solve, planners.value_iteration, lambda mdp: planners.evaluate(mdp, [0, 0])):
        with pytest.raises(ValueError, match=r"state 0.*no limit"):
            call(swing)
    gamble = [[[0, 0.5, 0.5]], [[0, 1, 0]], [[0, 0, 1]]]
    with pytest.raises(ValueError, match=r"state 0.*no limit"):
        planners.solve(MDP.from_arrays(gamble, [0, 1, -1], gamma=1))


@pytest.mark.parametrize(("leaving", "values"), [(5, [5, 4]), (1, [1, 0])])
def test_a_swinging_loop_does_no_harm_if_leaving_is_as_good(leaving, values):
    mdp = certain([(1, 1), (None, leaving)], [(0, -1)])
    solution = planners.solve(mdp)
    assert solution.values == approx(values) and planners.evaluate(mdp, solution) == approx(values)


def test_potential_shaping_at_gamma_one_shifts_the_values():
    lake = MDP.from_env(gym.make("FrozenLake8x8-v1"), gamma=1)
    P, R = lake.to_arrays()
    potential = -np.random.default_rng(0).random(64) * lake.live
    shaped = MDP.from_arrays(P, R + P @ potential - potential[:, None], gamma=1)
    solution = planners.solve(shaped)
    assert solution.values[0] == approx(1 - potential[0])
    assert planners.evaluate(shaped, solution) == approx(solution.values)


@every_planner
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_rewards_of_any_size(planner, unit):
    solution = planner(reference(goal_reward=unit, pit_reward=-unit))
    assert solution.values / unit == approx(np.ravel(REFERENCE_VALUES), abs=1e-8)
    assert solution.error_bound <= 0.5e-8 * unit


@every_planner
def test_extreme_discounts(planner):
    env = reference()
    assert planner(env, gamma=0).values.tolist() == env.unwrapped.R.max(axis=1).tolist()
    gamma = 0.999999
    solution = planner(reference(layout=corridor(20), slip=0), gamma=gamma)
    assert abs(solution.start_value - gamma**18) <= solution.error_bound <= 0.5e-8


@pytest.mark.parametrize("gamma", [0.999999, 1 - 1e-10, 1 - 1e-12])
def test_an_endless_task_near_gamma_one(gamma):
    solution = planners.solve(gym.make("GridMDP-Obstacles-v0", gamma=gamma))
    assert abs(solution.values[17] - 20 / (1 - gamma)) <= solution.error_bound <= 1e-7 / (1 - gamma)


def test_a_huge_penalty_that_is_avoided_costs_no_accuracy():
    solution = planners.solve(reference(layout=["PS.G"], slip=0, pit_reward=-1e18))
    assert abs(solution.start_value - 0.9) <= solution.error_bound <= 0.5e-8
    assert solution.optimal_actions[1].tolist() == [False, False, False, True]


@pytest.mark.parametrize(("length", "gamma"), [(1000, 0.9), (3000, 0.5)])
@pytest.mark.parametrize("step", [1, -1])
def test_the_policy_walks_to_a_goal_worth_less_than_epsilon(length, gamma, step):
    env = reference(layout=[corridor(length)[0][::step]], slip=0, gamma=gamma)
    assert planners.solve(env).policy[env.unwrapped.live].tolist() == [3 if step > 0 else 2] * (length - 1)


def test_an_epsilon_below_rounding_is_refused():
    for planner in (planners.solve, planners.value_iteration, planners.policy_iteration):
        with pytest.raises(planners.ConvergenceError, match="float64") as caught:
            planner(reference(), 1e-30)
        assert caught.value.solution.start_value == approx(0.293299196)


def test_sparse_input_stays_sparse():
    n = 100_000
    ahead = sparse.csr_array((np.full(n, 0.9), (np.arange(n), np.minimum(np.arange(n) + 1, n - 1))))
    restart = sparse.csr_array((np.ones(n), (np.arange(n), np.zeros(n, int))), shape=(n, n))
    tracemalloc.start()
    mdp = MDP.from_arrays([ahead + 0.1 * restart, restart], np.tile([1.0, 0.5], (n, 1)), gamma=0.9)
    results = planners.solve(mdp).values, planners.evaluate(mdp, np.zeros(n, int))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.abs(np.array(results) - 10).max() < 1e-7 and peak < 300e6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda env: planners.solve(env, gamma=1.5), "gamma"),
        (lambda env: planners.solve(env, epsilon=0), "epsilon"),
        (lambda env: planners.solve(gym.make("Taxi-v4")), "pass gamma="),
        (lambda env: planners.value_iteration(env, max_iterations=0), "max_iterations"),
        (lambda env: planners.value_iteration(env, initial_values=np.zeros(3)), r"shape \(25,\)"),
        (lambda env: planners.value_iteration(env, initial_values=np.full(25, np.nan)), r"cell \(0, 0\)"),
        (lambda env: planners.modified_policy_iteration(env, k=-1), "k must"),
        (lambda env: planners.policy_iteration(env, evaluation="rough"), "evaluation"),
        (lambda env: planners.policy_iteration(env, initial_policy=np.full(25, 4)), "action 4"),
        (lambda env: planners.gauss_seidel(env, order=[0, 1]), "state 2 0 times"),
        (lambda env: planners.gauss_seidel(env, order="best"), "order"),
        (lambda env: planners.backward_induction(env, 10**12), "limit"),
        (lambda env: planners.backward_induction(env.unwrapped), "horizon="),
        (lambda env: planners.evaluate(env, planners.solve(env).q), r"greedy\(q\)"),
        (lambda env: planners.evaluate(env, np.full(25, 0.5)), "whole numbers"),
        (lambda env: planners.greedy([[0, np.nan]]), "state 0, action 1"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(reference())


def test_results_cannot_be_edited():
    solution = pickle.loads(pickle.dumps(planners.solve(reference())))
    for array in (solution.values, solution.q, solution.policy, solution.optimal_actions):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_gauss_seidel_follows_its_order():
    env = reference(layout=corridor(50), slip=0)
    orders = ("natural", "distance", np.arange(50)[::-1])
    assert [planners.gauss_seidel(env, order=order).iterations for order in orders] == [50, 2, 2]


def test_greedy_splits_ties_and_explores_what_is_available():
    policy = planners.greedy([[1, 1 - 1e-12, 0, -np.inf], [1e-30, 0, 0, 0]], explore=0.3)
    assert policy == approx(np.array([[0.45, 0.45, 0.1, 0], [0.775, 0.075, 0.075, 0.075]]))
