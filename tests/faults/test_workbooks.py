"""A workbook whose walls are only coloured."""

import gymnasium as gym
import openpyxl
from openpyxl.styles import PatternFill

import planners
from gridmdp_envs import to_text


def test_coloured_walls_are_walls(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["C1"], book.active["C3"] = "S", "G", "."
    for wall in ("B1", "B2"):
        book.active[wall].fill = PatternFill("solid", fgColor="404040")
    book.save(tmp_path / "plan.xlsx")
    env = gym.make("GridMDP-v0", layout_file=tmp_path / "plan.xlsx", slip=0, gamma=0.5)
    assert to_text(env) == "S#G\n.#.\n...\n"
    assert abs(planners.solve(env).values[0] - 0.5**5) < 1e-9
