"""A map whose `tiles=` give the standard characters other meanings."""

import gymnasium as gym
import numpy as np
import pytest

import planners
from gridmdp_envs import Tile, to_text
from gridmdp_envs.rendering import Look

UNIT_COST = {"slip": 0, "step_reward": -1, "goal_reward": -1, "gamma": 1}
PAC_MAN = ["%%%%%%%", "%P    %", "%%%%% %", "%.    %", "%%%%%%%"]
PAC_TILES = {"%": Tile(blocks=True), "P": Tile(start=True), ".": Tile(goal=True)}
SWAMP = Tile(reward=-5)


def make(layout, tiles, **keywords):
    return gym.make("GridMDP-v0", layout=layout, tiles=tiles, **UNIT_COST, **keywords)


def moving_ai(row):
    return f"type octile\nheight 1\nwidth {len(row)}\nmap\n{row}\n"


@pytest.mark.parametrize(
    ("layout", "tiles", "keywords", "value"),
    [
        (PAC_MAN, PAC_TILES, {}, -10),
        ([",".join(row) for row in PAC_MAN], PAC_TILES, {}, -10),
        (PAC_MAN, PAC_TILES, {"start": (1, 3)}, -8),
        (["S    .G"], {".": SWAMP}, {"start": (0, 0)}, -10),
        (["SF□f."], {".": Tile(goal=True)}, {}, -4),
        (["S..●", "G###"], {"G": Tile(ends=True, reward=-50)}, {}, -3),
        (["FSF."], {".": Tile(goal=True)}, {"start": (0, 0)}, -3),  # the old start is left as floor
        (["SGFF"], {".": Tile(blocks=True)}, {"goal": (0, 3)}, -3),  # and so is the old goal
        (["S..."], {"G": Tile(ends=True, reward=-50)}, {"goal": (0, 3)}, -3),
        (["...G"], {"S": SWAMP}, {"start": [(0, 0), (0, 1)]}, -2.5),
        (["...G"], {"S": Tile(blocks=True)}, {"start": (0, 0)}, -3),
        (["S..G"], {".": SWAMP}, {"start": [(0, 0), (0, 1)]}, -8.5),  # a start keeps its tile
        (moving_ai(".S.."), {"S": SWAMP}, {"start": (0, 0), "goal": (0, 3)}, -7),
        (moving_ai(".t.."), {"T": SWAMP}, {"start": (0, 0), "goal": (0, 3)}, -7),
        (moving_ai("GGS."), {".": Tile(goal=True)}, {"start": (0, 0)}, -3),
        (moving_ai(".@."), {"#": SWAMP}, {"start": (0, 0), "goal": (0, 2)}, -np.inf),
    ],
)
def test_an_override_changes_only_the_cells_that_have_its_character(layout, tiles, keywords, value):
    assert planners.solve(make(layout, tiles, **keywords)).start_value == pytest.approx(value)


@pytest.mark.parametrize(
    ("layout", "tiles", "start", "value"),
    [(PAC_MAN, PAC_TILES, None, -10), (["..G"], {"S": SWAMP}, "anywhere", -1.5)],
)
def test_the_text_reads_back_with_the_same_tiles(layout, tiles, start, value):
    again = make(to_text(make(layout, tiles, start=start)), tiles)
    assert planners.solve(again).start_value == pytest.approx(value)


def test_a_prize_is_not_drawn_as_the_hazard_whose_character_it_took():
    tiles = {"P": Tile(ends=True, reward=9), "X": Tile(reward=1), ".": Tile(goal=True)}
    looks = make(["SFPX."], tiles).unwrapped.board.looks
    assert looks.tolist() == [[Look.START, Look.FLOOR, Look.CUSTOM, Look.CUSTOM, Look.GOAL]]
