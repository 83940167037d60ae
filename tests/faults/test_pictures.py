"""Pictures, text and the command show what was asked for, and say when there is nothing to show."""

import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pygame
import pytest
from matplotlib import pyplot
from PIL import Image

import gridmdp_envs
import planners

ROOT = Path(gridmdp_envs.__file__).parents[1]
CELLS = [(4, 0), (4, 1), (4, 2), (3, 2), (2, 2)]
STATES = [5 * row + column for row, column in CELLS]
FUTILE = [(["S.#G"], "no goal can be reached"), (["S..F"], "nothing pays")]


@pytest.fixture
def env():
    yield gym.make("GridMDP-v0")
    pyplot.close("all")


def python(*arguments, **variables):
    variables = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    done = subprocess.run([sys.executable, *arguments], env=variables, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode(errors="replace")


@pytest.mark.parametrize("route", [CELLS, STATES, np.array(CELLS), np.array(STATES)])
def test_the_route_that_is_given_is_drawn(env, route):
    best = planners.solve(env)
    for ax in (
        planners.plot_map(env, policy=best.policy, route=route),
        planners.plot_map(env, route=route),
        planners.plot_values(env, best, route=route),
    ):
        assert ax.lines[0].get_xydata()[:, ::-1].tolist() == list(map(list, CELLS))
    assert planners.as_text(env, policy=best, route=route).endswith(". # . . .\n. . ↑ # .\n→ → ↑ . .")


@pytest.mark.parametrize("route", [[(4, 0), (5, 0)], [20, 25], [20, -1], [20, 1.5], "up", [(1, 2, 3)], 7])
def test_what_is_no_route_is_refused(env, route):
    with pytest.raises((TypeError, ValueError), match="route"):
        planners.plot_map(env, policy=np.zeros(25, int), route=route)


def test_a_policy_is_not_taken_for_the_flag_that_shows_arrows(env):
    with pytest.raises(TypeError, match="as the agent"):
        planners.plot_values(env, policy=[0] * 25)


@pytest.mark.parametrize(("fps", "milliseconds"), [(35, 30), (41, 30), (15, 70), (6, 170)])
def test_a_gif_has_the_nearest_rate_that_it_can(env, fps, milliseconds, tmp_path):
    with Image.open(planners.save_gif(env, None, tmp_path / "run.gif", fps=fps, max_steps=2)) as gif:
        assert gif.info["duration"] == milliseconds


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with setrlimit")
def test_pictures_too_large_to_hold_are_refused(tmp_path):
    code = """
import resource, sys
import gymnasium as gym, gridmdp_envs, planners
env, folder = gym.make("GridMDP-v0"), sys.argv[1]
ax = planners.plot_map(env)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**31,) * 2)
for call in (
    lambda: planners.save_sweeps_gif(env, f"{folder}/a.gif", frames=10**9),
    lambda: planners.save_sweeps_gif(env, f"{folder}/a.gif", dpi=10**4),
    lambda: planners.save_sweeps_gif(env, f"{folder}/a.gif", frames=1000, dpi=600),
    lambda: planners.save_plot(ax, f"{folder}/a.png", dpi=10**4),
    lambda: planners.save_gif(env, None, f"{folder}/a.gif", max_steps=10**12),
):
    try:
        call()
    except ValueError as error:
        print(error)
"""
    refusals = python("-c", code, str(tmp_path)).splitlines()
    assert len(refusals) == 5 and all("at most" in refusal for refusal in refusals)
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("layout", "reason"), FUTILE)
def test_a_futile_map_has_no_route_and_says_why(env, layout, reason):
    env = gym.make("GridMDP-v0", layout=layout * 2, step_reward=-0.1)
    best = planners.solve(env)
    text = planners.as_text(env, policy=best, route=True).lower()
    assert reason in text and "likeliest" not in text
    for ax in (
        planners.plot_values(env, best, route=True),
        planners.plot_map(env, policy=best.policy, route=True),
        planners.plot_visits(env),
        planners.plot_mistakes(env, best),
        planners.plot_surface(env),
    ):
        assert reason in ax.get_title().lower() and not ax.lines


@pytest.mark.parametrize(("layout", "reason"), FUTILE)
def test_the_command_says_that_a_map_is_futile(layout, reason, tmp_path):
    (tmp_path / "map.txt").write_text(layout[0])
    printed = python("-m", "planners.app.cli", "solve", str(tmp_path / "map.txt"), "--method", "vi")
    assert reason in printed.lower() and "raise" not in printed


def test_steps_that_reach_no_goal_are_not_called_a_route():
    env, dithering = gym.make("GridMDP-v0", layout=["S..G"], slip=0), [3, 2, 3, 0]
    text = planners.as_text(env, policy=dithering, route=True)
    assert "reaches no goal" in text and "route" not in text
    assert "reaches no goal" in planners.plot_map(env, policy=dithering, route=True).get_title()
    pyplot.close("all")


def test_one_huge_value_leaves_the_others_their_digits():
    env = gym.make("GridMDP-v0", layout=["S..G"])
    assert planners.as_text(env, values=[0.25, 0.5, -1e6, 0]).split()[1:4] == ["0.25", "0.5", "-1e+06"]


def test_the_obstacle_example_runs_on_a_console_without_arrows():
    printed = python(str(ROOT / "examples/obstacle_map.py"), "--quick", PYTHONIOENCODING="cp1252")
    assert "The route from (2, 1)" in printed and printed.isascii()


def test_frames_need_nothing_that_plain_pygame_lacks():
    code = """
import gc, gymnasium as gym, gridmdp_envs, planners, pygame
for name in ("IS_CE", "Window", "Event", "Clock"):
    vars(pygame).pop(name, None)
for name in ("width", "height", "size"):
    gc.get_referents(vars(pygame.Surface))[0].pop(name, None)
for mode in ("human", "rgb_array"):
    env = gym.make("GridMDP-v0", render_mode=mode)
    env.reset(seed=0)
    frame = env.render()
    env.close()
print(frame.shape)
try:
    planners.explore()
except RuntimeError as error:
    print(error)
"""
    printed = python("-c", code, SDL_VIDEODRIVER="dummy")
    assert printed.startswith("(544, 512, 3)") and "pygame-ce" in printed


@pytest.mark.parametrize("limit", [5, -1])
def test_a_wasted_move_has_regret_where_the_optimum_is_infinite(limit):
    """Each entry into `$` pays 1 for ever, so a bump before it loses just 1."""
    tiles = {"$": gridmdp_envs.Tile(reward=1)}
    env = gym.make("GridMDP-v0", layout=["S$"], tiles=tiles, slip=0, gamma=1, max_episode_steps=limit)
    pygame.display.init()
    pygame.event.clear()
    for key in (pygame.K_LEFT, pygame.K_RIGHT, pygame.K_RIGHT, pygame.K_ESCAPE):
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
    assert planners.play(env) == pytest.approx(1)
