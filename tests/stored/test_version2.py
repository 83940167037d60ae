"""The results files and run folders of format version 2 open whole."""

import csv
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import gridmdp_envs  # noqa: F401
import planners

STORED = Path(__file__).parent / "version2"
BEST_SWIM = 3.397264


@pytest.mark.parametrize("name", ["steps.csv", "episodes.csv"])
def test_every_cell_is_loaded_and_saved_again(name, tmp_path):
    results = planners.Results.load(STORED / name)
    with (STORED / name).open(newline="") as file:
        rows = list(csv.DictReader(file))
    for column, cells in results.table.items():
        assert [str(cell) for cell in cells.tolist()] == [row[column] for row in rows]
    assert {curves.settings for curves in results.values()} == {row["settings"] for row in rows}
    results.save(tmp_path / name)
    assert planners.Results.load(tmp_path / name) == results


@pytest.mark.parametrize("name", ["episodes.csv", "runs"])
def test_policies_and_episodes(name):
    results, river = planners.Results.load(STORED / name), gym.make("GridMDP-RiverSwim-v0")
    assert results == planners.Results.load(STORED / "episodes.csv")
    for learner, agent in ("psrl", planners.by_step), ("sarsa", np.asarray):
        curves = results[learner]
        returns = [
            planners.score(river, agent(policy)).expected_return for policy in results.policies(learner)
        ]
        assert curves.regret[:, -1] == approx(BEST_SWIM - np.array(returns), abs=1e-6)
        assert curves.returns.sum(axis=1) == approx(curves.reward[:, -1]) and (curves.lengths == 20).all()
