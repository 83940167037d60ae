"""`MDP.from_function` and `MDP.from_table`."""

import enum
import runpy
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import planners
from gridmdp_envs import MDP

COLUMNS = ["state", "action", "probability", "next_state", "reward", "terminated"]
# Puterman (1994), section 3.1
PUTERMAN = {
    "s1": {"a11": [(0.5, "s1", 5, False), (0.5, "s2", 5, False)], "a12": [(1, "s2", 10, False)]},
    "s2": {"a21": [(1, "s2", -1, False)]},
}


def frame(P):
    rows = [(state, action, *outcome) for state in P for action in P[state] for outcome in P[state][action]]
    return pd.DataFrame(rows, columns=COLUMNS).sample(frac=1, random_state=0)


def every_form(P, gamma):
    start = dict.fromkeys(P, 1 / len(P))
    yield MDP.from_function(lambda state, action: iter(P[state][action]), start, P.get, gamma=gamma)
    for table in (P, frame(P), frame(P).to_dict("list")):
        yield MDP.from_table(table, gamma=gamma)


def random_table(n_states, seed):
    """Tuples for states, actions that differ by state, repeated outcomes, and endings of every kind."""
    rng = np.random.default_rng(seed)
    states = [(int(number), "x") for number in rng.permutation(n_states)]

    def outcome(chance):
        to, ends = int(rng.integers(n_states + 2)), bool(rng.random() < 0.2)
        return chance, (to, "x"), float(rng.integers(-2, 3)), ends or to >= n_states

    return {
        state: {
            action: [*map(outcome, rng.dirichlet(np.ones(rng.integers(1, 5))))]
            for action in rng.permutation(list("abcd"))[: rng.integers(1, 5)].tolist()
        }
        for state in states
    }


@given(st.sampled_from([1, 2, 5, 40]), st.integers(0, 999))
def test_every_form_agrees_with_plain_value_iteration(n_states, seed):
    P = random_table(n_states, seed)
    V = dict.fromkeys(P, 0.0)
    for _ in range(35):
        Q = {
            (s, a): sum(p * (r + (0 if end else 0.5 * V[to])) for p, to, r, end in P[s][a])
            for s in P
            for a in P[s]
        }
        V = {s: max(Q[s, a] for a in P[s]) for s in P}
    for mdp in every_form(P, 0.5):
        q = planners.solve(mdp, 1e-9).q
        assert list(mdp.states) == sorted(mdp.states) and list(mdp.actions) == sorted(mdp.actions)
        got = {(s, a): q[mdp.index(s), mdp.actions.index(a)] for s in P for a in mdp.actions}
        assert got == approx(dict.fromkeys(got, -np.inf) | Q, abs=1e-7)


def test_putermans_two_states():
    for mdp in every_form(PUTERMAN, 0.95):
        assert planners.solve(mdp).values == approx([-60 / 7, -20])


def test_only_what_can_be_reached_is_asked_and_only_once():
    asked = []

    def step(state, action):
        asked.append((state, action))
        yield 0.8, state + 1, 1, state == 2
        yield 0.2, state + 1, 1, state == 2
        yield 0, "never", 0, False
        yield 1 - 0.8 - 0.2, "nor this", 0, False

    mdp = MDP.from_function(step, {0: 1, "nowhere": 0}, lambda state: [3 - state] * (state < 3), gamma=1)
    assert asked == [(0, 3), (1, 2), (2, 1)] and mdp.states == [0, 1, 2, 3]
    assert planners.solve(mdp).values == approx([3, 2, 1, 0]) and mdp.P[0][2] == [(1.0, 1, 1.0, False)]


def test_an_enum_of_actions_and_a_test_for_goals():
    Move = enum.Enum("Move", "RISK WAIT")

    def step(state, move):
        return (
            [(0.3, "rich", 1, True), (0.7, "poor", 0, True)] if move is Move.RISK else [(1, "poor", 0, True)]
        )

    mdp = MDP.from_function(step, "start", Move, gamma=1, goals=lambda state: state == "rich")
    assert planners.score(mdp, {"start": Move.RISK}, horizon=1).success == approx(0.3)
    assert str(planners.score(mdp, {"start": Move.WAIT}).mistakes[0]).startswith("start: takes Move.WAIT")


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        ([(0.9, "a", 0, False)], "sum to 0.9"),
        ([], "sum to 0,"),
        ([(1.5, "a", 0, False), (-0.5, "a", 0, False)], "-0.5"),
        ([(np.nan, "a", 0, False)], "probability nan"),
        ([(1, "a", np.nan, False)], "reward nan"),
        ([(1, [0, 1], 0, False)], r"\[0, 1\] is not hashable"),
        ([(1, np.zeros(2), 0, False)], "is not hashable"),
        ([(1, "a", 0)], "expected"),
        ([("a", 1, 0, False)], "expected"),
        ([(1, "a", None, False)], "expected"),
        ([(1, "a", 0, "False")], "expected"),
        ((1, "a", 0, False), "a list of"),
        (None, "a list of"),
    ],
)
def test_a_bad_outcome_is_placed(outcomes, message):
    with pytest.raises((TypeError, ValueError), match=f"state 'a', action 'go': .*{message}"):
        MDP.from_function(lambda *_: outcomes, "a", ["go"], gamma=0.9)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"start": [0, 0]}, "start.*not hashable"),
        ({"start": {0: 0.5}}, "sum to 0.5"),
        ({"start": {}}, "start"),
        ({"actions": []}, "empty"),
        ({"actions": 2}, r"range\(4\)"),
        ({"actions": [1, 1]}, "1 is listed 2 times"),
        ({"actions": lambda state: [1] * (state < 2)}, "state 2 has no actions"),
        ({"actions": lambda state: [[1]]}, r"state 0: the action \[1\] is not hashable"),
        ({"max_states": 3}, "max_states=3"),
        ({"step": lambda state, _: [(1, state + 1, 0, False)], "max_states": 999}, "max_states=999"),
        ({"goals": [9]}, "goals: state 9"),
        ({"goals": [1]}, "must be terminal"),
    ],
)
def test_bad_arguments_are_named(keywords, message):
    good = {"step": lambda state, _: [(1, state + 1, 0, state == 2)], "start": 0, "actions": [1]}
    assert MDP.from_function(**good, gamma=1, max_states=4).n_states == 4
    with pytest.raises((TypeError, ValueError), match=message):
        MDP.from_function(**good | keywords, gamma=1)


def test_the_users_own_error_keeps_its_type_and_gains_a_place():
    def step(state, action):
        yield 1, state - 1, 1 / state, False

    with pytest.raises(ZeroDivisionError, match="state 0, action 'go'"):
        MDP.from_function(step, 2, ["go"], gamma=1)


def test_a_toy_text_table():
    lake = gym.make("FrozenLake-v1").unwrapped.P
    for table in (lake, [list(row.values()) for row in lake.values()], frame(lake)):
        mdp = MDP.from_table(table, gamma=1, initial=0, goals=[15])
        assert mdp.states == range(16) and planners.solve(mdp).start_value == approx(14 / 17)


@pytest.mark.parametrize("nowhere", [-1, None])
def test_a_numbered_table_may_end_nowhere(nowhere):
    mdp = MDP.from_table({1: [[(1, nowhere, 3, True)]], 0: [[(1, 1, 2, False)]]}, gamma=1)
    assert planners.solve(mdp).values == approx([5, 3])


def test_an_end_state_needs_no_actions():
    for P in ({"a": {"go": [(1, "end", 2, True)]}}, {"a": {"go": [(1, "end", 2, True)]}, "end": {}}):
        assert planners.score(MDP.from_table(P, gamma=1, goals="end"), {"a": "go"}, horizon=99).success == 1


def test_without_the_column_terminated_an_absorbing_state_ends():
    P = {"a": {"go": [(0.5, "a", 1, 0), (0.5, "end", 1, 0)]}, "end": {"rest": [(1, "end", 0, 0)]}}
    mdp = MDP.from_table(frame(P).drop(columns="terminated"), gamma=1, goals=["end"])
    result = planners.score(mdp, {"a": "go"}, horizon=99)
    assert (result.value, result.success, result.expected_length) == approx((2, 1, 2))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda table: table.drop(columns="reward"), "no column 'reward'"),
        (lambda table: table.rename(columns={"terminated": "done"}), "call it 'terminated'"),
        (lambda table: table.assign(terminated="False"), "'terminated' holds 'False'"),
        (lambda table: table.assign(state=["s1", None, "s1", "s2"]), "'state' has no value in row 1"),
        (lambda table: table.assign(probability=0.5), "state 's1', action 'a12': .*sum to 0.5"),
        (lambda table: table.assign(next_state="s3"), "next state 's3' has no available action"),
        (lambda table: table.to_dict("list") | {"reward": [1]}, "one length"),
        (lambda table: dict(table.items()) | {"reward": table.reward[::-1]}, "index"),
        (lambda table: table.to_dict(), "list or an array"),
        (lambda table: table[:0], "at least 1"),
        (lambda _: {"a": {"go": [(1, "b", 0, False)]}}, "state 'a', action 'go': next state 'b'"),
        (lambda _: {"a": {"go": (1, "a", 0, False)}}, "state 'a', action 'go': expected a list"),
        (lambda _: {}, "no states"),
        (lambda _: "table.csv", "a dict or a list"),
    ],
)
def test_a_bad_table_is_explained(edit, message):
    with pytest.raises((TypeError, ValueError), match=message):
        MDP.from_table(edit(frame(PUTERMAN)), gamma=0.9)


def example(name, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name])
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / name))


def test_jacks_car_rental(monkeypatch):
    assert example("jacks_car_rental.py", monkeypatch)["best"].values[[0, -1]] == approx(
        [421.414063, 636.989607], abs=1e-6
    )


def test_the_gambler(monkeypatch):
    # Bold play is optimal: two heads from 25, one from 50, and from 75 a second chance at 50.
    assert example("gambler.py", monkeypatch)["best"].values[[25, 50, 75]] == approx([0.16, 0.4, 0.64])
