"""The solution and results files that version 0.1.0 wrote open whole."""

import csv
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import gridmdp_envs  # noqa: F401
import planners

STORED = Path(__file__).parent / "version1"
ENV = gym.make("GridMDP-v0")
P, R, LIVE = np.asarray(ENV.unwrapped.P), ENV.unwrapped.R, ENV.unwrapped.live
START = 20
VALUES = np.ravel(
    [
        [0.49337007, 0.56941458, 0.64849993, 0.76923077, 0],
        [0.43320299, 0, 0.40320874, 0, 0.76923077],
        [0.38037336, 0, 0.35890009, 0.40320874, 0.64849993],
        [0.32998428, 0.29352087, 0.32570652, 0, 0.56941458],
        [0.29329920, 0.32570652, 0.37496675, 0.43320299, 0.49337007],
    ]
)
POLICY = [max("^v<>".find(sign), 0) for sign in ">>>>G^#^P^^#^>^^vv#^^>>>^"]


@pytest.mark.parametrize("name", ["solution", "horizon", "average"])
def test_every_array_of_a_solution_is_loaded(name):
    solution = planners.load_solution(STORED / f"{name}.npz")
    with np.load(STORED / f"{name}.npz") as arrays:
        for field in set(arrays) - {"format_version"}:
            assert np.array_equal(getattr(solution, field), arrays[field]), field


def test_the_discounted_solution():
    solution = planners.load_solution(STORED / "solution.npz")
    assert solution.values == approx(VALUES, abs=1e-8) and solution.policy.tolist() == POLICY
    assert solution.q == approx(R + 0.9 * P @ VALUES, abs=1e-8)
    assert solution.start_value == approx(0.293299196) and solution(START) == 0
    assert np.array_equal(solution.optimal_actions[LIVE], np.eye(4)[POLICY][LIVE])


def test_the_solution_within_a_horizon():
    solution, values = planners.load_solution(STORED / "horizon.npz"), np.zeros(25)
    assert len(solution.policy) == solution.horizon > 1
    for actions in solution.policy[::-1]:
        q = R + 0.9 * P @ values
        values = q.max(axis=1)
        assert q[np.arange(25), actions] == approx(values)
    assert solution.values == approx(values) and solution.start_value == approx(values[START])


def test_the_solution_for_the_average_reward():
    solution, states = planners.load_solution(STORED / "average.npz"), np.arange(25)
    obstacles = gym.make("GridMDP-Obstacles-v0").unwrapped
    assert solution.gain == approx(np.full(25, 20)) and solution.start_gain == approx(20)
    q = obstacles.R - 20 + np.asarray(obstacles.P) @ solution.bias
    assert q.max(axis=1) == approx(solution.bias) and q[states, solution.policy] == approx(solution.bias)


@pytest.mark.parametrize("q", [False, True])
@pytest.mark.parametrize("suffix", ["npz", "csv", "json"])
def test_the_policy_and_the_q_table_in_each_format(suffix, q):
    policy = planners.load_policy(STORED / f"solution.{suffix}", ENV, q=q)
    assert np.array_equal(policy, np.eye(4)[POLICY])


def test_the_json_file_holds_what_a_solution_has():
    fields = json.loads((STORED / "solution.json").read_text())
    solution = planners.load_solution(STORED / "solution.npz")
    for name in ("values", "q", "policy", "optimal_actions", "start_value"):
        assert np.array(fields[name], float) == approx(np.array(getattr(solution, name), float))


@pytest.mark.parametrize("name", ["results.csv", "own_results.csv"])
def test_every_cell_of_a_results_file_is_loaded_and_saved_again(name, tmp_path):
    results = planners.Results.load(STORED / name)
    with (STORED / name).open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(results.table["regret"]) == len(rows)
    for row in rows:
        curves = results[row["problem"], row["learner"]]
        at = curves.seeds.tolist().index(int(row["seed"])), curves.steps.tolist().index(int(row["step"]))
        assert curves.settings == row["settings"]
        for measure in ("regret", "reward", "episodes"):
            assert getattr(curves, measure)[at] == float(row[measure])
    results.save(tmp_path / name)
    assert planners.Results.load(tmp_path / name) == results


def test_the_stored_regret_of_always_going_up():
    regret = planners.Results.load(STORED / "own_results.csv")["always_up"].regret
    assert regret == approx(np.full((2, 4), 0.293299 - 0.010684), abs=1e-6)
