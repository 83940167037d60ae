"""The command on environments of other packages, and of the user's own."""

import json
import shlex
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from PIL import Image

from planners.app.cli import main

WALK = '''
import gymnasium as gym

class Walk(gym.Env):
    """Action 1 takes a step, at a cost of 1, toward the end. The seed says how far off that is."""

    action_space = gym.spaces.Discrete(2)

    def __init__(self, length=3, seeded=False):
        self.length, self.seeded = length, seeded
        self.observation_space = gym.spaces.Discrete(length + 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 1 + (seed or 0) % self.length if self.seeded else self.length
        return self.left, {}

    def step(self, action):
        self.left -= int(action)
        return self.left, -1.0, self.left == 0, False, {}

gym.register("Walk-v0", Walk, max_episode_steps=20)
'''


@pytest.fixture
def gridmdp(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_walk.py").write_text(WALK)

    def run(line, status=0):
        found = main(shlex.split(line))
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed.err if status else json.loads(printed.out) if "--json" in line else printed.out

    yield run
    sys.modules.pop("my_walk", None)
    gym.registry.pop("Walk-v0", None)


@pytest.mark.parametrize(
    ("problem", "value"),
    [
        ("gridmdp_envs:GridMDP-Cliff-v0", -13),
        ("Blackjack-v1 --gamma 1", -0.0431131054),
        ("my_walk:Walk-v0 --gamma 1", -3),
        ("my_walk:walk --gamma 0.5 --set length=2", -1.5),
        ("my_walk:Walk-v0 --gamma 1 --set seeded=true --reset-seeds 2", -1.5),
    ],
)
def test_any_id_is_solved(gridmdp, problem, value):
    assert gridmdp(f"solve {problem} --json")["start_value"] == pytest.approx(value)


def test_a_class_with_no_table_is_solved_scored_trained_and_watched(gridmdp):
    problem = "my_walk:Walk-v0 --gamma 0.9"
    gridmdp(f"solve {problem} --out best.npz --out best.png")
    assert gridmdp(f"score {problem} best.npz --json")["expected_return"] == pytest.approx(-3)
    assert "q_learning" in gridmdp(f"train {problem} --learner q_learning --steps 100 --seeds 1")
    gridmdp(f"watch {problem} --out walk.gif")
    with Image.open("walk.gif") as gif:
        assert gif.n_frames == 1 + 3


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ("no_such_module:Walk-v0", "cannot import no_such_module"),
        ("my_walk:Walks-v0", "did you mean Walk-v0?"),
        ("my_walk:Walk-v0", "--gamma"),
        ("my_walk:Walk-v0 --gamma 1 --slip 0", "no use for --slip"),
        ("my_walk:Walk-v0 --gamma 1 --reset-seeds 0", "--reset-seeds"),
        ("my_walk:Walk-v0 --gamma 1 --reset-seeds 1000000000", "at most 100,000"),
        ("GridMDP-v0 --reset-seeds 2", "no use for --reset-seeds"),
    ],
)
def test_a_mistake_names_its_cause(gridmdp, problem, message):
    assert message in gridmdp(f"solve {problem}", status=1)
