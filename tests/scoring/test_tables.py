"""Any agent's tables by state, policies by step and finite horizons, against dense NumPy."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import planners
from gridmdp_envs import MDP, Tile
from planners import action_values, backward_induction, by_step, evaluate, occupancy, policy_table, score
from tests.scoring.oracles import RIGHT, UNIT_COST, Dense, assert_mean

seeds, gammas = st.integers(0, 10**6), st.sampled_from([0, 0.5, 0.95, 1])
quick = settings(max_examples=25, deadline=None, derandomize=True)
pytestmark = pytest.mark.filterwarnings("ignore:no goal", "ignore:nothing pays")


@quick
@given(seeds, gammas, st.sampled_from([3, 12, 150]))
def test_values_action_values_and_visits_of_a_function(seed, gamma, size):
    dense = Dense(seed, size, gamma)
    table = dense.policy()
    moves = gamma * np.einsum("sa,sat->st", table, dense.P)
    values = np.linalg.solve(np.eye(size) - moves, (table * dense.R).sum(axis=1))
    visits = np.linalg.solve(np.eye(size) - moves.T, dense.initial)
    for batched in False, True:
        assert policy_table(dense.mdp, table.__getitem__, batched=batched) == approx(table)
        assert evaluate(dense.mdp, table.__getitem__, batched=batched) == approx(values)
        assert action_values(dense.mdp, table.__getitem__, batched=batched) == approx(dense.q(values))
        assert occupancy(dense.mdp, table.__getitem__, batched=batched) == approx(visits[:, None] * table)


@quick
@given(seeds, gammas, st.integers(1, 9), st.sampled_from(["same", "actions", "probabilities"]), st.booleans())
def test_a_number_of_steps(seed, gamma, horizon, kind, decays):
    dense = Dense(seed, 12, gamma, decays)
    rows = np.array([dense.policy() for _ in range(1 if kind == "same" else 5)])
    if kind == "actions":
        agent, rows = by_step(rows.argmax(axis=2)), np.eye(3)[rows.argmax(axis=2)]
    else:
        agent = rows[0] if kind == "same" else by_step(rows)
    tables = [rows[step if step < len(rows) else 0] for step in range(horizon)]
    values, q, visits = dense.within(tables)
    assert evaluate(dense.mdp, agent, horizon=horizon) == approx(values)
    assert action_values(dense.mdp, agent, horizon=horizon) == approx(q)
    assert occupancy(dense.mdp, agent, horizon=horizon) == approx(visits)
    assert policy_table(dense.mdp, agent) == approx(rows[0] if kind == "same" else rows)

    plain, result = Dense(seed, 12, 1, decays), score(dense.mdp, agent, horizon)
    assert result.expected_return == approx(plain.initial @ plain.within(tables)[0])
    assert result.horizon_regret == approx(plain.initial @ plain.best(horizon) - result.expected_return)
    if gamma < 1:
        forever = [*rows, *[rows[0]] * 600]
        assert result.value == approx(dense.initial @ dense.within(forever)[0])


@quick
@given(seeds, gammas, st.integers(0, 6), st.booleans())
def test_terminal_values(seed, gamma, horizon, decays):
    dense = Dense(seed, 12, gamma, decays)
    final = 5 * dense.rng.normal(size=12)
    best = backward_induction(dense.mdp, horizon, terminal_values=final)
    assert np.abs(best.values - dense.best(horizon, final)).max() <= 2 * best.error_bound
    if horizon:
        assert dense.within(np.eye(3)[best.policy], final)[0] == approx(best.values)


def test_optimal_terminal_values_are_a_fixed_point_and_bad_ones_are_refused():
    env = gym.make("GridMDP-v0")
    best = planners.solve(env).values
    assert backward_induction(env, 3, terminal_values=best).values == approx(best)
    assert backward_induction(env, 3, terminal_values=best.reshape(5, 5)).values == approx(best)
    for values, message in (
        ([1, 2], "shape"),
        (np.nan, r"\(0, 0\) has the value nan"),
        (np.eye(25)[4], "ended"),
    ):
        with pytest.raises(ValueError, match=message):
            backward_induction(env, 3, terminal_values=values)


def test_a_policy_by_step_is_followed_to_its_last_row():
    mdp = Dense(0, 12, 1).mdp
    best = backward_induction(mdp, 4)
    assert evaluate(mdp, best) == approx(best.values) == evaluate(mdp, by_step(best.policy))
    result = score(mdp, by_step(best.policy))
    assert (result.horizon, result.horizon_regret, result.notes) == (4, 0, ())
    assert "goes on with its row 0" in str(score(mdp, by_step(best.policy), 5))


def test_sweeps_are_those_of_sutton_and_barto_figure_4_1():
    env = gym.make("GridMDP-v0", layout=["G...", "..S.", "....", "...G"], gamma=1, **UNIT_COST)
    printed = {
        0: [0] * 4,
        1: [0, -1, -1, -1],
        2: [0, -1.7, -2, -2],
        3: [0, -2.4, -2.9, -3],
        10: [0, -6.1, -8.4, -9],
    }
    for sweeps, row in printed.items():
        assert evaluate(env, np.full((16, 4), 0.25), sweeps=sweeps)[:4] == approx(row, abs=0.0501)


def test_sweeps_count_a_decaying_reward_in_full():
    dense = Dense(1, 12, 1, decays=True)
    table = dense.policy()
    assert evaluate(dense.mdp, table, sweeps=3) == approx(Dense(1, 12, 1).within([table] * 3)[0])
    with pytest.raises(ValueError, match="horizon= alone"):
        evaluate(dense.mdp, table, sweeps=3, horizon=3)


def test_no_value_comes_from_a_stand_in():
    env = gym.make("GridMDP-v0", layout=["SG#..G"], slip=0)
    assert evaluate(env, lambda state: RIGHT) == approx([1, 0, 0, 0.9, 1, 0])
    for partial in {(0, 0): RIGHT, (0, 3): RIGHT}, {0: RIGHT, 3: RIGHT}.__getitem__:
        for horizon in None, 5:
            values = evaluate(env, partial, horizon=horizon)
            assert values == approx([1, 0, 0, np.nan, np.nan, 0], nan_ok=True)
            assert np.isnan(action_values(env, partial, horizon=horizon)[3, RIGHT])
        assert score(env, policy_table(env, partial)).regret == 0


def test_action_values_on_a_map_too_large_for_a_dense_table():
    env = gym.make("GridMDP-v0", layout=["S" + "." * 50_000 + "G"], gamma=1, **UNIT_COST)
    q = action_values(env, lambda states: np.full(len(states), RIGHT), batched=True)
    assert q[10].tolist() == [-49_992, -49_992, -49_993, -49_991]


def test_an_unavailable_action_beside_an_endless_gain():
    mdp = MDP.from_arrays(np.ones((1, 2, 1)), [[1.0, -np.inf]], gamma=1)
    assert action_values(mdp, [0]).tolist() == [[np.inf, -np.inf]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.zeros(25, int), r"\(H, S\) actions"),
        (np.zeros((0, 25), int), r"\(H, S\) actions"),
        (np.zeros((25, 3), int), r"shape \(H, 25\) .* not \(25, 3\)"),
        ([[0] * 25, [-1] * 25], r"at step 1, .* action -1 in cell \(0, 0\)"),
        (np.ones((2, 25, 4)), "at step 0, .* not probabilities"),
    ],
)
def test_bad_policies_by_step(rows, message):
    with pytest.raises(ValueError, match=message):
        score(gym.make("GridMDP-v0"), by_step(rows))


def test_rows_by_step_without_by_step_are_pointed_to_it():
    with pytest.raises(ValueError, match="by_step"):
        score(gym.make("GridMDP-v0"), np.zeros((7, 25), int))


def test_pictures_follow_a_policy_by_step():
    env = gym.make("GridMDP-v0", layout=["S.G"], slip=0)
    agent = by_step(np.eye(4)[[[0] * 3, [RIGHT] * 3, [RIGHT] * 3]])
    frames = list(planners.episode_text(env, agent, layers="values"))
    assert len(frames) == 4 and "0.81" in frames[0]


@pytest.mark.parametrize("gamma", [0.8, 1])
def test_recorded_regret_within_a_horizon(gamma):
    envs = planners.RecordRegret(
        gym.make_vec("GridMDP-v0", 4000, layout=["S.P", "..G"], max_episode_steps=7), gamma, horizon=4
    )
    rng, regrets = np.random.default_rng(0), np.full(4000, np.nan)
    envs.reset(seed=0)
    for step in range(7):
        info = envs.step(rng.integers(4, size=4000))[-1]
        assert step < 4 or not info["regret"][np.isnan(regrets)].any()
        if "episode_regret" in info:
            regrets = np.where(np.isnan(regrets) & info["_episode_regret"], info["episode_regret"], regrets)
    P, R = np.asarray(envs.unwrapped.P), envs.unwrapped.R
    best = earned = np.zeros(6)
    for _ in range(4):
        best, earned = (R + gamma * P @ best).max(axis=1), (R + gamma * P @ earned).mean(axis=1)
    assert_mean(regrets, best[0] - earned[0])


def test_a_single_environment_records_the_step_that_was_too_late():
    env = planners.RecordRegret(gym.make("GridMDP-v0", layout=["S.G"], slip=0), 1, horizon=3)
    env.reset(seed=0)
    assert [env.step(action)[-1]["regret"] for action in (0, 0, RIGHT, 0)] == [0, 1, 0, 0]
    with pytest.raises(ValueError, match="beyond the environment's time limit of 100"):
        planners.RecordRegret(gym.make("GridMDP-v0"), horizon=101)


def test_an_absorbing_state_keeps_its_terminal_value_unless_it_is_terminal():
    P = np.array([[[0, 0.5, 0.5]], [[0, 1, 0]], [[1, 0, 0]]])
    for terminal, expected in ((None, 0.9 * 7), ([1], 0.9 * 2)):
        mdp = MDP.from_arrays(P, np.zeros(3), gamma=0.9, initial=0, terminal=terminal)
        assert backward_induction(mdp, 1, terminal_values=[0, 10, 4]).start_value == approx(expected)


def test_terminal_values_as_a_solution_a_dict_or_a_map_with_keys():
    env = gym.make("GridMDP-KeyDoor-v0")
    best = planners.solve(env)
    assert backward_induction(env, 2, terminal_values=best).values == approx(best.values)
    env = gym.make("GridMDP-v0", layout="S..G", slip=0)
    assert backward_induction(env, 1, gamma=0.5, terminal_values={(0, 1): 8}).start_value == approx(4)
    for bad in ({(5, 5): 1}, {(0, 1): "much"}, object()):
        with pytest.raises(ValueError, match="terminal_values"):
            backward_induction(env, 1, terminal_values=bad)
    env = gym.make("GridMDP-v0", layout="S$.G", tiles={"$": Tile(reward=1, once=True)}, slip=0)
    assert backward_induction(env, 1, gamma=0.5, terminal_values=[[0, 8, 0, 0]]).start_value == approx(5)


@pytest.mark.parametrize(("gamma", "decays"), [(0.95, False), (1, True)])
def test_a_long_horizon_agrees_with_dense_steps(gamma, decays):
    dense = Dense(3, 12, gamma, decays)
    table = dense.mdp.available / dense.mdp.available.sum(axis=1, keepdims=True)
    expected = dense.within(np.array([table] * 20), np.zeros(12))[0]
    assert evaluate(dense.mdp, table, horizon=20) == approx(expected)
