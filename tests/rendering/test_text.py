import numpy as np

from gridmdp_envs.rendering import Renderer
from gridmdp_envs.rendering.text import around_the_agent
from tests.rendering.boards import DOWN, RIGHT, started


def test_the_route_is_drawn_in_arrows():
    renderer = started("S.#", "..G", mode="ansi")
    renderer.record(RIGHT, 1, -1, False, False)
    renderer.record(DOWN, 4, -0.5, False, True)
    assert renderer.render() == "→ ↓ #\n. @ G\nstep 2   reward -0.5   return -1.5   slipped\n"


def test_layers_come_as_titled_grids():
    renderer = started("S.#G", mode="ansi")
    ties = [[0, 0, 0, 1], [1, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]]
    renderer.overlay(values=[12.345678, -np.inf, 0, 0], policy=ties, mistakes=[0.25, 0.5, 0, 0])
    assert renderer.render().split("\n\n")[:3] == [
        "Values\n12.35   -inf      #      G",
        "Policy\n → ↑↓  #  G",
        "Costliest mistakes\n1. cell (0, 1) costs 0.5\n2. cell (0, 0) costs 0.25",
    ]


def test_a_users_characters_stay_text_and_in_line():
    assert started("S\x1b", "水~", mode="ansi").render().splitlines()[:2] == [" @  ?", "水  ~"]


def test_without_a_map_the_state_is_named():
    renderer = Renderer(None, "ansi", 4)
    renderer.begin(7)
    assert renderer.render() == "state 7\nstep 0   return 0\n"


def test_a_frame_cut_to_the_terminal_keeps_the_agent_and_the_status():
    for row in range(9):
        renderer = started(*"." * 9, mode="ansi", state=row)
        renderer.overlay(values=np.arange(9))
        lines = around_the_agent(renderer.render(), 5).splitlines()
        assert len(lines) == 5 and "@" in lines and lines[-1] == "step 0   return 0"
