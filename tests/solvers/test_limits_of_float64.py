"""Models whose answer hangs on digits that plain float64 sums lose."""

import math
from fractions import Fraction

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse

import planners
from gridmdp_envs import MDP
from planners.kernels.compensated import precise_advantages
from planners.kernels.model import Model
from planners.solvers.core import linear
from planners.solvers.core.plateaus import enclosures
from planners.solvers.core.proof import Judge
from planners.solvers.core.reduction import reduced
from tests.solvers.oracle import TableEnv, models
from tests.solvers.test_hard_cases import certain


def undiscounted(P):
    return MDP.from_env(TableEnv(P, max(map(len, P))), gamma=1)


@pytest.mark.parametrize("planner", [planners.solve, planners.policy_iteration, planners.linear_program])
@pytest.mark.parametrize("gamma", [0.999999, 1 - 1e-8])
def test_gains_and_costs_that_cancel_near_gamma_one(planner, gamma):
    solution = planner(certain([(1, 1)], [(0, -1)]), gamma=gamma)
    assert abs(Fraction(solution.values[0]) - 1 / (1 + Fraction(gamma))) <= solution.error_bound <= 0.25e-8


@given(models(), st.sampled_from([0.3, 1 - 1e-9, 1]), st.lists(st.floats(-1e9, 1e9), min_size=4, max_size=4))
def test_precise_advantages_are_within_their_error(exact, gamma, values):
    mdp = exact.mdp(gamma)
    values = np.round(values[: mdp.n_states], 9)
    advantage, error = precise_advantages(Model.of(mdp), values)
    table, V = mdp.outcomes, list(map(Fraction, values))
    for row in np.flatnonzero(mdp.available):
        total = 0
        for k in range(table.offsets[row], table.offsets[row + 1]):
            ahead = 0 if table.terminated[k] else Fraction(gamma) * V[table.next_state[k]]
            gap = Fraction(table.reward[k]) + ahead - V[row // mdp.n_actions]
            total += Fraction(table.probability[k]) * gap
        assert abs(Fraction(advantage[row]) - total) <= error[row] <= 1e-14 * abs(total) + 1e-19


@pytest.mark.parametrize(("back", "value"), [(-0.999999, math.inf), (-1.000001, 1)])
def test_a_huge_penalty_does_not_hide_what_a_loop_nets(back, value):
    mdp = certain([(1, 1), (2, 0)], [(0, back), (None, 0)], [(0, -1e15)])
    solution = planners.solve(mdp)
    assert solution.values[0] == approx(value) == planners.evaluate(mdp, solution)[0]
    assert solution.error_bound < 1e7


def test_a_tiny_cost_that_is_paid_for_very_long_is_not_free():
    rare = 1e-13
    wait = [(1 - rare, 0, 0, False), (rare, 1, -5, False)]
    mdp = undiscounted([[wait, [(1, 1, -1, False)]], [[(1, 0, 1, False)], [(1, 1, 9, True)]]])
    solution = planners.solve(mdp)
    assert solution.values == approx([8, 9]) and solution.policy.tolist() == [1, 1]


def test_a_map_on_which_the_end_can_be_put_off_almost_forever():
    env = gym.make("GridMDP-Random-v0", size=30, pit_density=0.2, slip=0.01, map_seed=1, gamma=1)
    solution = planners.solve(env)
    assert solution.error_bound <= 0.5e-8
    assert planners.evaluate(env, solution) == approx(solution.values, abs=1e-8)
    rival = planners.evaluate(env, planners.solve(env, gamma=1 - 1e-11))
    assert (rival <= solution.values + solution.error_bound).all()


@given(models(rewards=(0, 0, -1, -2)) | models(rewards=(0, 0, 1)))
def test_every_enclosure_by_plateaus_is_true(exact):
    reduction = reduced(exact.mdp(1))
    judge, (best, _) = Judge(reduction, None), exact.optimum(1)
    first = judge.quick(np.zeros(len(reduction.model.live))).policy
    attempts = list(enclosures(judge.graph, first, judge._optimum_of))
    assert attempts
    for values, _, bound in attempts:
        for value, true in zip(reduction.restore_values(values), best, strict=True):
            assert value == true or abs(Fraction(value) - true) <= bound


@pytest.mark.parametrize("gamma", [0.9, 1 - 1e-7, 1 - 1e-11])
def test_occupancy_of_a_tangle_needs_no_elimination(gamma, monkeypatch):
    n, rng = 1000, np.random.default_rng(0)
    shuffles = [sparse.eye_array(n, format="csr")[rng.permutation(n)] for _ in range(8)]
    mdp = MDP.from_arrays(sum(shuffles) / 8, np.ones(n), gamma=gamma)  # doubly stochastic
    monkeypatch.setattr(linear, "MAX_FACTOR_BYTES", 0)
    assert planners.occupancy(mdp, np.zeros(n, int)) == approx(1 / n / (1 - gamma), rel=1e-12)


@pytest.mark.parametrize(
    "call",
    [
        planners.solve,
        planners.policy_iteration,
        lambda mdp: planners.evaluate(mdp, [0]),
        lambda mdp: planners.backward_induction(mdp, 50),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_overflow_is_named(call):
    with pytest.raises(ValueError, match="overflow"):
        call(MDP.from_arrays([[[1.0]]], [1e308], gamma=0.9))


def test_infinite_values_can_be_started_from():
    env = gym.make("GridMDP-v0", layout=["S#.G"], slip=0, step_reward=-1, goal_reward=-1, gamma=1)
    values = [-np.inf, 0, -1, 0]
    assert planners.value_iteration(env, initial_values=values).values.tolist() == values
