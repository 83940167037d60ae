"""The best gain, where the bias or a reward elsewhere is far larger than it."""

from fractions import Fraction
from itertools import accumulate
from operator import mul

import pytest
from pytest import approx

from gridmdp_envs import MDP
from planners import ConvergenceError, score, solve, solve_average


def endless(P):
    return MDP.from_table(P, gamma=1, initial=0)


def step(state, reward, ends=False):
    return [(1, state, reward, ends)]


def well(n, state, action):
    """The chance to move up, and the reward. The chain drifts from its middle to both ends."""
    return (0.3 if state < n // 2 else 0.6) + 0.1 * action, (state == 0) + 2 * (state == n - 1) - 0.1 * action


def wells(n, ruin=False):
    P = {state: {2: step(state, -1e9)} if ruin else {} for state in range(n)}
    for state in P:
        for action in 0, 1:
            up, reward = well(n, state, action)
            moves = (up, min(state + 1, n - 1)), (1 - up, max(state - 1, 0))
            P[state][action] = [(chance, to, reward, False) for chance, to in moves]
    return endless(P)


def gain_by_detailed_balance(policy):
    n = len(policy)
    ups, rewards = zip(*(map(Fraction, well(n, *pair)) for pair in enumerate(policy)), strict=True)
    times = list(accumulate((ups[state] / (1 - ups[state + 1]) for state in range(n - 1)), mul, initial=1))
    return float(sum(map(mul, times, rewards)) / sum(times))


@pytest.mark.parametrize(("n", "ruin"), [(80, False), (120, True), (200, True)])
def test_two_wells_that_are_rarely_crossed(n, ruin):
    mdp = wells(n, ruin)
    solution, result = solve_average(mdp), score(mdp, [0] * n)
    best = gain_by_detailed_balance(solution.policy.tolist())
    assert best > gain_by_detailed_balance([1] * n) - 1e-12
    assert abs(solution.start_gain - best) <= solution.error_bound < 1e-8
    assert abs(result.regret - (best - gain_by_detailed_balance([0] * n))) <= result.error_bound < 1e-8
    assert result.mistakes.regrets.sum() == approx(result.regret)


def test_wells_too_deep_for_float64_say_so():
    with pytest.raises(ConvergenceError, match="1e308 steps"):
        solve_average(mdp := wells(2000))
    assert solve(mdp).start_value == float("inf")


@pytest.mark.parametrize("toll", [1, 1e9, 1e15])
@pytest.mark.parametrize("unit", [1, 1e-3, 1e-12])
@pytest.mark.parametrize("cycle", [False, True])
def test_a_toll_that_is_paid_once_hides_no_loss_per_step(toll, unit, cycle):
    P = {0: {0: step(2 * cycle, unit), 1: step(1, -toll)}, 1: {0: step(1, 1.5 * unit)}, 2: {0: step(0, unit)}}
    result = score(endless(P), [0, 0, 0])
    assert abs(result.regret - unit / 2) <= result.error_bound < 1e-8 * unit
    assert result.mistakes.regrets.sum() == approx(result.regret, abs=0)
    assert all(mistake.actions and mistake.better_actions for mistake in result.mistakes)
    assert score(endless(P), [1, 0, 0]).regret == 0


@pytest.mark.parametrize("prize", [1, 1e9, 1e15])
def test_a_prize_that_is_won_once_hides_no_better_cycle(prize):
    P = {0: {0: step(2, prize), 1: step(1, 6e-5)}, 1: {0: step(0, 6e-5)}, 2: {0: step(2, 5e-5)}}
    assert solve_average(endless(P)).gain == approx([6e-5, 6e-5, 5e-5], rel=1e-12)


def test_an_ending_in_a_rich_state_hides_no_gain():
    P = {0: {0: step(1, 1e15, ends=True), 1: step(2, 0)}, 1: {0: step(1, 1e15)}, 2: {0: step(2, 0.5)}}
    assert solve_average(endless(P)).gain == approx([0.5, 1e15, 0.5])
