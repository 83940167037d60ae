"""What the product prints or saves loads back, on its own problem and on no other."""

import json

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import planners
from gridmdp_envs import MDP, Tile
from planners.files.solutions import save_solution_table

BOOK = [[" ", " ", " ", 1], [" ", "#", " ", -1], ["S", " ", " ", " "]]
ENV = gym.make("GridMDP-v0", layout=BOOK)
BEST = {(0, 0): 3, (0, 1): 3, (0, 2): 3, (1, 0): 0, (1, 2): 0, (2, 0): 0, (2, 1): 2, (2, 2): 0, (2, 3): 2}


def read(folder, text, env=ENV, suffix=".txt", **keywords):
    (path := folder / f"policy{suffix}").write_text(text, encoding="utf-8")
    return planners.load_policy(path, env, **keywords)


def is_best(table):
    return all(table[4 * row + column, action] == 1 for (row, column), action in BEST.items())


@pytest.mark.parametrize("marks", [("exit", "exit"), ("G", "P"), ("+1", "-1"), ("N", "W")])
def test_an_exit_needs_no_action(tmp_path, marks):
    assert is_best(read(tmp_path, "E E E {}\nN x N {}\nN W N W\n".format(*marks)))


def test_a_printed_policy_loads_back(tmp_path):
    assert is_best(read(tmp_path, planners.as_text(ENV, policy=planners.solve(ENV))))


def test_a_dict_may_leave_out_the_exits(tmp_path):
    assert is_best(read(tmp_path, json.dumps({str(cell): a for cell, a in BEST.items()}), suffix=".json"))
    assert planners.score(ENV, BEST).regret == pytest.approx(0, abs=1e-9)
    reward = np.zeros((12, 4))
    reward[3, 1] = 1
    with pytest.raises(ValueError, match=r"no action for cell \(0, 3\)"):
        planners.score(gym.make("GridMDP-v0", layout=BOOK, reward=reward), BEST)


def test_a_dict_is_followed_through_a_state_with_no_choice():
    mdp = MDP.from_function(lambda s, a: [(1, s + 1, a * s, s == 1)], 0, [0, 1], gamma=0.5)
    assert planners.evaluate(mdp, {1: 1})[0] == pytest.approx(0.5)
    with pytest.raises(ValueError, match="no action for state 1"):
        planners.evaluate(mdp, {2: 0})


def test_an_action_that_is_given_for_an_exit_is_kept(tmp_path):
    assert read(tmp_path, "> > > <\n^ x ^ v\n^ < ^ <\n")[[3, 7]].argmax(axis=1).tolist() == [2, 1]
    assert (read(tmp_path, "0.25,0.25,0.25,0.25\n" * 12)[3] == 0.25).all()
    rows = "0,1,0,0\n" * 3 + "-,-,-,-\n" + "0,1,0,0\n" * 8
    assert read(tmp_path, rows)[[3, 7]].argmax(axis=1).tolist() == [0, 1]
    assert read(tmp_path, rows, q=True)[[3, 7]].argmax(axis=1).tolist() == [0, 1]


def test_a_cliff_that_an_episode_starts_on_has_its_action(tmp_path):
    env = gym.make("GridMDP-Cliff-v0", start=(3, 10))
    planners.save_solution(planners.solve(env), tmp_path / "best.npz")
    assert planners.load_policy(tmp_path / "best.npz", env)[46].tolist() == [0, 0, 0, 1]
    with pytest.raises(ValueError, match=r"cell \(3, 10\) needs one"):
        read(tmp_path, ("v" * 12 + "\n") * 3 + "^" + "C" * 10 + "G\n", env)


@pytest.mark.parametrize("separator", [" ", ","])
@pytest.mark.parametrize("title", ["Homework two policy", "Homework 2 by Ann", "My policy", "c0 c1 c2 c3"])
def test_a_title_as_wide_as_the_map_is_no_header(tmp_path, title, separator):
    assert is_best(read(tmp_path, f"{title}\nE E E G\nN x N P\nN W N W\n".replace(" ", separator)))


@pytest.mark.parametrize("text", ["E E E G\nN x N P\nN W N W\n", "> > > >\n^ # ^ ^\n^ < ^ <\n"])
def test_a_line_below_the_map_is_named(tmp_path, text):
    with pytest.raises(ValueError, match="line 4: 'Thanks' is not data"):
        read(tmp_path, f"{text}Thanks\n")


def test_a_solution_is_refused_on_a_map_of_another_shape(tmp_path):
    wide, tall = (gym.make("GridMDP-v0", layout=rows) for rows in (["S..", "..G"], ["S.", "..", ".G"]))
    solution = planners.solve(wide)
    save_solution_table(solution, wide.unwrapped.mdp, wide.unwrapped.board, tmp_path / "best.csv")
    saved = {"format_version": 1, "shape": [2, 3], "policy": solution.policy.tolist()}
    (tmp_path / "best.json").write_text(json.dumps(saved))
    for path in (tmp_path / "best.csv", tmp_path / "best.json"):
        assert (planners.load_policy(path, wide).argmax(axis=1) == solution.policy).all()
        with pytest.raises(ValueError, match=r"for (a|another) map"):
            planners.load_policy(path, tall)


@pytest.mark.parametrize(
    "problem",
    [
        gym.make("GridMDP-v0", layout="kSDG", tiles={"k": Tile(key="red"), "D": Tile(door="red")}),
        gym.make("GridMDP-Random-v0", size=3, map_seed=range(2)),
        MDP.from_function(
            lambda s, a: [(1, ("at", s[1] + 1), a[1] * (s[1] - 0.5), s[1] == 2)],
            ("at", 0),
            [(0, 1), (1, -1)],
            gamma=0.9,
        ),
    ],
)
def test_the_table_of_a_solution_loads_back(tmp_path, problem):
    solution = planners.solve(problem)
    frame = pd.DataFrame(solution.table)[::-1]
    texts = {
        ".csv": frame.to_csv(),
        ".txt": "Results" + "," * (frame.shape[1] - 1) + "\n" + frame.to_csv(index=False),
        ".json": frame.to_json(orient="records"),
    }
    for suffix, text in texts.items():
        assert (read(tmp_path, text, problem, suffix).argmax(axis=1) == solution.policy).all()


def test_a_soft_solution_is_not_saved_but_its_policy_can_be(tmp_path):
    soft = planners.soft_value_iteration(ENV, 0.1)
    with pytest.raises(TypeError, match="does not save a SoftSolution"):
        planners.save_solution(soft, tmp_path / "soft.npz")
    np.save(tmp_path / "soft.npy", soft.policy)
    live = ENV.unwrapped.live
    assert planners.load_policy(tmp_path / "soft.npy", ENV)[live] == pytest.approx(soft.policy[live])
