import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from gridmdp_envs import MDP
from planners import ConvergenceError, backward_induction, evaluate, greedy, occupancy, score, solve
from tests.scoring import oracles
from tests.scoring.oracles import LEFT, RIGHT, UNIT_COST, UP, Listed

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:no goal", "ignore:nothing pays")
INF = float("inf")


def grid(layout, **keywords):
    return gym.make("GridMDP-v0", layout=layout, gamma=1, **keywords)


def shares(result):
    return {mistake.state: mistake.regret for mistake in result.mistakes}


def test_uniform_policy_on_two_cells():
    result = score(grid("SG", **UNIT_COST), np.full((2, 4), 0.25))
    assert (result.value, result.regret, result.normalized) == approx((-4, 3, 0))
    (mistake,) = result.mistakes
    assert (mistake.state, mistake.actions, mistake.better_actions) == (0, (0, 1, 2), (RIGHT,))
    assert not mistake.tied


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_ties_and_unvisited_states_are_no_mistakes(gamma):
    env = gym.make("Taxi-v4")
    best = solve(env, gamma=gamma)
    table = greedy(best.q)
    assert ((table > 0).sum(axis=1) > 1).sum() >= 200
    delivered = [env.unwrapped.encode(2, 2, stand, stand) for stand in range(4)]
    table[delivered] = np.eye(6)[5]
    result = score(env, table, gamma=gamma)
    assert (result.regret, len(result.mistakes), result.success) == (0, 0, approx(1))

    state = env.unwrapped.encode(0, 0, 4, 0)
    table[state] = [0, 0, 0, 0, 0.5, 0.5]
    (mistake,) = score(env, table, gamma=gamma).mistakes
    assert mistake.description == (
        "taxi at (0, 0), passenger aboard, bound for red: takes pickup; better is dropoff"
    )


def test_mistakes_are_a_ranked_sequence():
    mistakes = score(gym.make("GridMDP-v0"), np.full((25, 4), 0.25)).mistakes
    listed = list(mistakes)
    assert len(listed) == 20 and mistakes[-1] == listed[-1] and mistakes[2:5] == listed[2:5]
    assert [mistake.regret for mistake in listed] == sorted(mistakes.regrets, reverse=True)
    with pytest.raises(ValueError, match="read-only"):
        mistakes.regrets[0] = 0


def test_looping_among_tied_actions_is_a_share_of_its_own():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    result = score(env, np.zeros(16, int), gamma=1)
    assert (result.regret, result.timeout, shares(result)) == (approx(1), 1, {0: approx(1)})
    assert result.mistakes[0].tied and result.mistakes[0].actions == (0,)
    assert set(result.mistakes[0].better_actions) <= {1, 2}


def test_a_loop_is_charged_where_the_agent_turns_back():
    result = score(grid("S..G", slip=0), [RIGHT, RIGHT, LEFT, UP])
    assert shares(result) == {2: approx(1)} and result.mistakes[0].better_actions == (RIGHT,)


def test_a_loop_beside_an_ordinary_mistake():
    table = [[1, 0, 0, 0], [0, 0, 0.25, 0.75], [1, 0, 0, 0], [1, 0, 0, 0]]
    result = score(grid("PS.G", slip=0), table)
    assert (result.regret, shares(result)) == (approx(1.25), approx({1: 0.5, 2: 0.75}))


def test_a_loop_that_is_optimal_is_no_mistake():
    result = score(grid("S.P", slip=0), np.full(3, LEFT))
    assert (result.value, result.regret, result.mistakes) == (0, 0, ())


def test_a_costly_loop_has_infinite_regret():
    result = score(grid("S.G", **UNIT_COST), [RIGHT, UP, UP])
    assert (result.value, result.optimal_value, result.regret) == (-INF, approx(-2), INF)
    assert (result.normalized, shares(result), result.expected_return) == (-INF, {1: INF}, -100)


def test_the_same_infinity_is_judged_within_the_limit():
    trapped = score(grid("S#G", **UNIT_COST), np.zeros(3, int))
    assert (trapped.value, trapped.optimal_value, trapped.regret) == (-INF, -INF, 0)
    assert trapped.normalized is None and not trapped.mistakes and "nan" not in str(trapped)

    env = gym.make("GridMDP-Obstacles-v0", gamma=1)
    best = score(env, backward_induction(env))
    assert (best.value, best.regret, len(best.mistakes)) == (INF, 0, 0)
    assert shares(score(env, np.zeros(25, int))) == {0: INF}


def test_a_hopeless_start_does_not_hide_the_regret_of_another():
    result = score(grid("S#SG", **UNIT_COST), np.full((4, 4), 0.25))
    assert (result.value, result.regret, shares(result)) == (-INF, approx(1.5), {2: approx(1.5)})


def test_letting_an_endless_reward_slip_away():
    env = Listed({0: {0: [(1, 0, 1, False)], 1: [(0.5, 0, 1, False), (0.5, 0, 1, True)]}}, [1])
    result = score(env, [1], gamma=1)
    assert (result.value, result.regret, shares(result)) == (approx(2), INF, {0: INF})


def test_a_total_with_no_limit_is_an_error():
    P = {0: {0: [(1, 1, 1, False)], 1: [(1, 0, 5, True)]}, 1: {0: [(1, 0, -1, False)]}}
    with pytest.raises(ValueError, match="no limit"):
        score(Listed(P, [1, 0]), [0, 0], gamma=1)


def test_a_random_walk_too_long_to_count_has_no_normalized_score():
    P = {s: {0: [(1, min(s + 1, 1099), -1, s == 1099)], 1: [(1, 0, -1, False)]} for s in range(1100)}
    result = score(Listed(P, np.eye(1, 1100)[0]), np.zeros(1100, int), gamma=1)
    assert (result.value, result.regret, result.normalized) == (approx(-1100), 0, None)


def test_gaps_too_small_to_prove_still_add_up():
    env = Listed({0: {0: [(1, 0, 1, False)], 1: [(1, 0, 1 - 1e-5, False)]}}, [1])
    result = score(env, [1], gamma=0.999999)
    assert result.regret == approx(10, rel=1e-3) and shares(result) == {0: approx(result.regret)}


@st.composite
def problems(draw, gammas, rewards):
    """A small model with ties, self-loops and unavailable actions; a start; a policy; a discount."""
    states = range(draw(st.integers(1, 4)))
    weights = st.integers(0, 2)

    def outcome(probability):
        ends = draw(st.sampled_from([False, False, True]))
        return probability, draw(st.sampled_from(states)), draw(st.sampled_from(rewards[ends])), ends

    def distribution(size):
        drawn = np.array(draw(st.lists(weights, min_size=size, max_size=size).filter(any)))
        return drawn / drawn.sum()

    P, table = {}, np.zeros((len(states), 3))
    for state in states:
        n_available = 3 if state == 0 else draw(st.integers(1, 3))
        splits = st.sampled_from([(1.0,), (0.5, 0.5), (0.25, 0.75)])
        P[state] = {action: [outcome(p) for p in draw(splits)] for action in range(n_available)}
        table[state, :n_available] = distribution(n_available)
    return Listed(P, distribution(len(states))), table, draw(st.sampled_from(gammas))


def check_against_brute_force(env, table, gamma, slack):
    result = score(env, table, 5, gamma=gamma)
    start = env.initial_state_distrib
    value = start @ oracles.values(env.P, table, gamma)
    optimal = start @ oracles.optimal_values(env.P, 3, gamma)
    within = {"abs": result.error_bound + slack, "rel": 0}
    assert (result.value, result.optimal_value) == approx((value, optimal), **within)
    assert 0 <= result.regret == approx(optimal - value, **within)
    assert result.error_bound < 1e-5
    assert sum(shares(result).values()) == approx(result.regret, rel=1e-12, abs=0)
    for mistake in result.mistakes:
        assert mistake.actions and mistake.better_actions
        assert table[mistake.state, list(mistake.actions)].all()

    moves, rewards = oracles.chain(env.P, table)
    in_play = [start @ np.linalg.matrix_power(moves, step) for step in range(5)]
    assert result.expected_return == approx(sum(in_play) @ rewards, abs=1e-12)
    assert result.expected_length == approx(np.sum(in_play))
    assert result.expected_return <= result.best_return + 1e-12


@settings(max_examples=120)
@given(problems([0, 0.5, 0.9, 0.99], {False: [0, 1, -1, 2.5], True: [0, 1, -3]}))
def test_discounted_scores_match_brute_force(problem):
    check_against_brute_force(*problem, slack=1e-11)


@pytest.mark.slow
@settings(max_examples=120)
@given(problems([1], {False: [0], True: [0, 1, 2, -3]}))
def test_scores_with_free_loops_match_brute_force(problem):
    check_against_brute_force(*problem, slack=1e-9)


@pytest.mark.slow
@settings(max_examples=120)
@given(problems([1], {False: [0, 0, -1], True: [0, 1, -3]}))
def test_scores_with_costly_loops_are_infinite_where_brute_force_diverges(problem):
    env, table, _ = problem
    got, best = oracles.values(env.P, table, 1), oracles.optimal_values(env.P, 3, 1)
    result = score(env, table, gamma=1)
    regret = env.initial_state_distrib @ (best - got)
    if env.initial_state_distrib @ best < -1e4:
        assert result.regret == approx(regret / 2**30, abs=1e-6)  # per step
    else:
        assert result.regret == (INF if regret > 1e4 else approx(regret, abs=1e-6))
    assert sum(shares(result).values()) == approx(result.regret)


@pytest.mark.slow
@settings(max_examples=120)
@given(problems([1], {False: [0, 0, 1, -1], True: [0, 1, -3]}))
def test_loops_of_either_sign_give_a_number_or_an_error_but_never_nan(problem):
    env, table, _ = problem
    try:
        result = score(env, table, 3, gamma=1)
    except ValueError as error:
        assert "no limit" in str(error)
        return
    assert "nan" not in str(result.to_dict())
    assert 0 <= result.regret == approx(sum(shares(result).values()))
    if result.value != result.optimal_value:
        assert result.regret == approx(result.optimal_value - result.value, abs=1e-12)
    elif np.isinf(result.value):
        assert result.regret == approx(result.best_return - result.expected_return, abs=1e-12)
        check_per_step(env, table)


def check_per_step(env, table):
    result = score(env, table, gamma=1)
    best, got = oracles.optimal_values(env.P, 3, 1), oracles.values(env.P, table, 1)
    assert result.regret == approx(env.initial_state_distrib @ (best - got) / 2**30, abs=1e-6)
    assert sum(shares(result).values()) == approx(result.regret)
    assert all(mistake.actions and mistake.better_actions for mistake in result.mistakes)


@settings(max_examples=60)
@given(problems([1], {False: [1, 2, 3.5], True: [0, 5]}))
def test_endless_gains_match_brute_force_per_step(problem):
    env, table, _ = problem
    if env.initial_state_distrib @ oracles.values(env.P, table, 1) > 1e4:
        check_per_step(env, table)


@pytest.mark.parametrize(("name", "best"), [("Windy", -15), ("Cliff", -13)])
def test_an_agent_that_takes_forever_leaves_the_optimal_value_alone(name, best):
    env = gym.make(f"GridMDP-{name}-v0")
    table = np.tile(0.025 + 0.9 * np.eye(4)[LEFT], (env.observation_space.n, 1))
    result = score(env, table, gamma=1)
    assert result.value < -1e19 and result.optimal_value == approx(best)


def drifting_away(n, up, cost):
    """A walk from state 1 that ends in state 0. Under action 0 it moves `up` with that chance."""
    P = {
        s: {
            a: [(p, min(s + 1, n - 1), -cost, False), (1 - p, s - 1, -cost, s == 1)]
            for a, p in enumerate([up, 0.1])
        }
        for s in range(1, n)
    }
    return MDP.from_table(P, gamma=1, initial=1)


@pytest.mark.parametrize("n", [170, 220, 400])  # about 99**n steps
@pytest.mark.parametrize("call", [score, evaluate, occupancy])
def test_steps_that_float64_cannot_count_are_named(call, n):
    with pytest.raises((ValueError, ConvergenceError), match="overflow float64"):
        call(drifting_away(n, 0.99, cost=1), np.zeros(n, int))


@pytest.mark.parametrize("shift", [0, 100, -100, 1e4])
@pytest.mark.parametrize("n_ruinous", [1, 2])
def test_a_constant_in_every_reward_does_not_flatter_an_agent(shift, n_ruinous):
    def bandit(*rewards):
        return MDP.from_arrays(np.ones((1, len(rewards), 1)), [np.add(rewards, shift)], gamma=0.9)

    assert score(bandit(2, 0.5, *[-1e6] * n_ruinous), [1]).normalized is None
    assert score(bandit(1, 0), [[0.98, 0.02]]).normalized == approx(0.96)


def test_rewards_on_the_way_to_a_far_goal_are_at_stake():
    P = {s: {a: [(1, s + 1, 100 * a, s == 199)] for a in (0, 1)} for s in range(200)}
    result = score(MDP.from_table(P, gamma=0.9, initial=0, goals=[200]), np.zeros(201, int))
    assert (result.regret, result.notes) == (approx(1000), ())
