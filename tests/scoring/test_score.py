import dataclasses
import gc
import json
import pickle
import subprocess
import sys
import warnings
import weakref

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import planners
from gridmdp_envs.model import MDP
from gridmdp_envs.suite import SUITE
from planners import backward_induction, greedy, score, solve
from planners.scoring import flow, optimum
from tests.scoring.oracles import LEFT, RIGHT, UNIT_COST, UP, Listed, assert_mean, first_episodes

LIMITED = ("expected_return", "success", "failure", "timeout", "expected_length")
ALWAYS_UP, UNIFORM = np.zeros(25, int), np.full((25, 4), 0.25)


@pytest.fixture(scope="module")
def env():
    return gym.make("GridMDP-v0")


@pytest.mark.parametrize(
    ("agent", "row"),
    [
        (None, (0.293299196, 0.753424658, 0.876712329, 0.123287671, 0, 10.142230)),
        (ALWAYS_UP, (0.010684, 0.583685549, 0.603836583, 0.020151033, 0.376012384, 70.226830)),
        (UNIFORM, (-0.032677599, -0.461530365, 0.165386094, 0.626916459, 0.207697446, 57.351453)),
    ],
)
def test_reference_table(env, agent, row):
    result = score(env, solve(env) if agent is None else agent)
    assert result.value == approx(row[0], abs=5e-7)
    assert [getattr(result, name) for name in LIMITED[:4]] == approx(row[1:5], abs=1e-9)
    assert result.expected_length == approx(row[5], abs=1e-6)
    assert result.regret == approx(0.293299196 - row[0], abs=5e-7)
    assert result.normalized == approx((row[0] + 0.032677599) / (0.293299196 + 0.032677599), abs=2e-6)
    assert (result.horizon, result.best_return) == (100, approx(0.999525806, abs=1e-9))
    assert sum(mistake.regret for mistake in result.mistakes) == approx(result.regret, abs=1e-14)
    assert 0 < result.error_bound < 1e-8


def test_the_optimum_has_no_regret_and_no_mistakes(env):
    result = score(env, solve(env))
    assert (result.regret, result.normalized, result.mistakes) == (0, 1, [])


@pytest.mark.parametrize(("name", "value"), [("Windy", -17.053330), ("Cliff", -50.800048)])
def test_textbook_exploring_policies(name, value):
    env = gym.make(f"GridMDP-{name}-v0")
    assert score(env, greedy(solve(env).q, explore=0.1)).value == approx(value, abs=1e-6)


def test_frozen_lake():
    env = gym.make("FrozenLake8x8-v1")
    result = score(env, solve(env, gamma=0.99), gamma=0.99)
    assert result.value == approx(0.4146403618, abs=1e-9)
    assert result.success == approx(0.8630, abs=5e-5)
    assert result.best_success == result.best_return == approx(0.9132201502, abs=1e-9)


@pytest.mark.parametrize("name", SUITE)
def test_rollouts_agree_on_every_id(name):
    keywords = {"mdp": MDP.from_env(gym.make("Taxi-v4"), 0.95)} if "Tabular" in name else {}
    envs = gym.make_vec(name, 2000, **keywords)
    mdp = envs.unwrapped.mdp
    table = greedy(solve(envs).q, explore=0.2)
    result = score(envs, table)
    episodes = first_episodes(envs, table, mdp.gamma, mdp.goals)
    cut_off = (
        episodes["timeout"].mean() * mdp.gamma**result.horizon * np.abs(planners.evaluate(mdp, table)).max()
    )
    assert_mean(episodes["value"], result.value, slack=cut_off)
    assert_mean(episodes["expected_return"], result.expected_return)
    assert_mean(episodes["expected_length"], result.expected_length)
    if result.success is None:
        assert episodes["timeout"].all() and result.timeout is result.failure is result.best_success is None
    else:
        assert result.success + result.failure + result.timeout == approx(1, abs=1e-12)
        for figure in ("success", "failure", "timeout"):
            assert_mean(episodes[figure], getattr(result, figure), slack=0.002)


def test_bumping_a_wall_for_ever_times_out():
    result = score(gym.make("GridMDP-v0", slip=0), np.full(25, LEFT))
    assert (result.timeout, result.success, result.expected_length, result.value) == (1, 0, 100, 0)
    assert result.regret == approx(0.9**7)


def test_an_ending_on_the_last_step_is_no_timeout():
    result = score(gym.make("GridMDP-v0", layout="S.G", slip=0, max_episode_steps=2), np.full(3, RIGHT))
    assert (result.success, result.timeout, result.expected_length, result.warning) == (1, 0, 2, None)


def test_a_long_horizon_is_followed_across_many_calls():
    steps = flow._MOVES_PER_CALL // 5
    mdp = MDP.from_arrays(np.full((3, 2, 3), 1 / 3), np.array([[0.0, 1.0]] * 3), gamma=0.5)
    visits, in_play = flow.follow(mdp, np.full((3, 2), 0.5), mdp.initial, steps, 1.0)
    assert (visits.sum(), in_play.sum()) == approx((steps, 1), rel=1e-8)


def test_figures_without_meaning_are_none(env):
    unlimited = score(env.unwrapped, UNIFORM)
    assert {getattr(unlimited, name) for name in (*LIMITED, "horizon", "best_return", "best_success")} == {
        None
    }
    assert score(env.unwrapped, UNIFORM, horizon=100) == score(env, UNIFORM)

    coin = Listed({0: {0: [(0.5, 0, 1, False), (0.5, 0, 0, True)]}}, [1])
    unknown_goals = score(coin, [0], 3, gamma=0.5)
    assert (unknown_goals.timeout, unknown_goals.expected_length) == (0.125, 1.75)
    assert unknown_goals.success is unknown_goals.failure is unknown_goals.best_success is None
    assert unknown_goals.normalized is None


def test_a_short_limit_on_a_big_map_is_named():
    corridor = {"layout": "S" + "." * 119 + "G", "gamma": 0.99, "slip": 0}
    with pytest.warns(
        UserWarning, match="no policy can reach a goal.* 120 steps.*max_episode_steps"
    ) as caught:
        result = score(gym.make("GridMDP-v0", **corridor), np.full(121, RIGHT))
    assert caught[0].filename == __file__
    assert (result.best_success, result.value) == (0, approx(0.99**119))
    assert "max_episode_steps" in str(result)
    with warnings.catch_warnings(action="error"):
        assert (
            score(gym.make("GridMDP-v0", **corridor, max_episode_steps=120), np.full(121, RIGHT)).success == 1
        )
    with pytest.warns(UserWarning, match="no goal can be reached"):
        assert score(gym.make("GridMDP-v0", layout="S#G"), np.full(3, RIGHT)).timeout == approx(1)


def test_a_plan_for_the_limit_attains_the_best_in_it():
    env = gym.make("FrozenLake-v1")
    result = score(env, backward_induction(env, gamma=1), gamma=0.99)
    assert (result.success, result.expected_return) == approx((0.7441902878, 0.7441902878), abs=1e-9)
    assert 0 < result.regret == approx(0.542026 - result.value, abs=1e-6)


@pytest.mark.parametrize("gamma", [0.5, 1])
def test_a_plan_goes_on_with_its_first_row(gamma):
    # Action 0 pays 1 and goes on half of the time; action 1 pays 1.2 and ends. The plan saves it for last.
    env = Listed(
        {0: {0: [(0.5, 0, 1, False), (0.5, 0, 1, True)], 1: [(1, 0, 1.2, True)]}, 1: {0: [(1, 1, 0, True)]}},
        [1, 0],
    )
    plan = backward_induction(env, 3, gamma=1)
    assert plan.policy[:, 0].tolist() == [0, 0, 1]
    result = score(env, plan, 2, gamma=gamma)
    assert (result.value, result.expected_return) == approx((1 + gamma / 2 + 1.2 * (gamma / 2) ** 2, 1.5))
    assert result.regret == approx((1 / (1 - gamma / 2) - 1.2) * (gamma / 2) ** 2)

    cut_short = dataclasses.replace(plan, policy=np.array([[0, 0], [0, 0]], np.int8), horizon=2)
    result = score(env, cut_short, 4, gamma=gamma)
    assert (result.value, result.regret, result.expected_return) == approx((1 / (1 - gamma / 2), 0, 1.875))


def test_a_plan_for_another_problem_is_refused(env):
    with pytest.raises(ValueError, match=r"shape \(H, 25\)"):
        score(env, backward_induction(gym.make("FrozenLake-v1"), gamma=1))
    with pytest.raises(ValueError, match="from 0 to 3"):
        score(env, backward_induction(gym.make("GridMDP-Obstacles-v0")))


def test_unavailable_actions_count_for_nothing():
    # Puterman's two states. Tossing a coin in state 0 is worth v = 7.5 + 0.95 * (v / 4 - 15).
    env = Listed(
        {
            0: {0: [(0.5, 0, 5, False), (0.5, 1, 5, False)], 1: [(1, 1, 10, False)]},
            1: {0: [(1, 1, -1, False)]},
        },
        [1, 0],
    )
    uniform = -6.75 / 0.7625
    result = score(env, [1, 0], 3, gamma=0.95)
    assert (result.value, result.regret, result.expected_return) == approx((-9, 9 - 60 / 7, 8))
    assert result.normalized == approx((-9 - uniform) / (-60 / 7 - uniform))
    with pytest.raises(ValueError, match="action 1 in state 1, where it is unavailable"):
        score(env, lambda state: 1, gamma=0.95)


def test_bad_arguments(env):
    with pytest.raises(ValueError, match=r"greedy\(q\)"):
        score(env, solve(env).q)
    with pytest.raises(ValueError, match="horizon"):
        score(env, UNIFORM, horizon=10**12)
    with pytest.raises(ValueError, match="gamma="):
        score(gym.make("FrozenLake-v1"), np.zeros(16, int))


def test_the_report():
    env = gym.make("GridMDP-v0", layout="SG", **UNIT_COST, gamma=0.5)
    lines = str(score(env, np.full(2, UP))).splitlines()
    assert lines[0].startswith("Regret 1 (discounted by gamma 0.5")
    assert "Within the time limit of 100 steps, undiscounted" in lines
    assert not any("need not be the policy that wins most often" in line for line in lines)
    assert lines[-1].split(maxsplit=1) == ["1", "cell (0, 0): takes up; better is right"]


def test_the_report_says_when_the_optimum_does_not_win_most_often(env):
    result = score(env, UNIFORM)
    assert result.optimum_success == approx(0.876712329, abs=1e-9)
    assert "The discounted optimum need not be the policy that wins most often" in str(result)


def test_a_problem_with_nothing_to_choose_is_not_told_to_raise_gamma():
    assert "raise gamma" not in str(score(Listed({0: {0: [(1, 0, 1, False)]}}, [1]), [0], gamma=0.9))


def test_a_goal_that_is_lost_in_the_rounding_of_step_costs_is_pointed_out():
    far = gym.make("GridMDP-v0", layout="S" + "." * 498 + "G", **UNIT_COST, max_episode_steps=600)
    result = score(far, np.full(500, LEFT))
    assert "raise gamma" in str(result) and result.horizon_regret == approx(600 - 499)


def test_a_goal_that_is_entered_before_the_episode_ends_is_a_success():
    P = {0: {0: [(1, 1, 0, False)], 1: [(1, 0, 1, False)]}, 1: {0: [(1, 1, 0, True)], 1: [(1, 1, 0, True)]}}
    result = score(MDP.from_env(Listed(P, [0.5, 0.5]), 0.9, goals=[1]), [0, 0], 2)
    assert (result.success, result.best_success) == (1, 1)


def test_the_report_says_when_the_discount_hides_the_goal(env):
    far = gym.make("GridMDP-v0", layout="S" + "." * 998 + "G", slip=0, max_episode_steps=2000)
    assert "raise gamma" in str(score(far, np.full(1000, LEFT)))
    assert "raise gamma" not in str(score(env, UNIFORM))


def test_a_score_is_a_frozen_record_of_plain_types(env):
    result = score(env, UNIFORM)
    plain = result.to_dict()
    assert json.loads(json.dumps(plain)) == plain
    assert {type(item) for item in plain.values()} == {float, int, list, type(None)}
    assert plain["mistakes"][0]["state"] == result.mistakes[0].state
    assert pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.regret = 0


def test_the_optimum_is_computed_once_and_freed_with_its_model(monkeypatch):
    solved = []
    monkeypatch.setattr(optimum, "solve", lambda mdp: solved.append(weakref.ref(mdp)) or solve(mdp))
    env = gym.make("FrozenLake-v1")
    for action in range(4):
        score(env, np.full(16, action), gamma=0.9)
    assert len(solved) == 1
    del env
    gc.collect()
    assert solved[0]() is None


def test_scoring_does_not_load_pytorch():
    code = "import sys, planners.scoring; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_many_mistakes_are_listed_as_each_is_read_alone():
    chain = MDP.from_function(lambda s, a: [(1, s + 1, int(a == s % 3), s == 1099)], 0, range(3), gamma=1)
    result = score(chain, np.full(chain.R.shape, 1 / 3))
    listed = result.to_dict()["mistakes"]
    assert sorted(one["state"] for one in listed) == list(range(1100))
    for one in listed:
        best = one["state"] % 3
        assert (one["actions"], one["better_actions"]) == (sorted({0, 1, 2} - {best}), [best])
    assert result.mistakes[-1].description == listed[-1]["description"]
    assert result.mistakes[5:5] == []
