"""Regenerate the pictures in this folder: `python docs/gallery/make_gallery.py [FOLDER]`."""

import os
import re
import runpy
import shutil
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

os.environ.update(SDL_VIDEODRIVER="dummy", MPLBACKEND="Agg", PYGAME_HIDE_SUPPORT_PROMPT="1")

import gymnasium as gym
import numpy as np
import pygame
from matplotlib import pyplot
from PIL import Image, ImageDraw

import planners
from gridmdp_envs import Tile
from planners.app.explorer.sandbox import Sandbox
from planners.app.explorer.window import Explorer
from planners.pictures import plots
from planners.pictures.episodes import save_gif

ROOT = Path(__file__).resolve().parents[2]
HERO_MAP = ["P..#...G", ".#...#P.", ".#.#....", ".....#..", "S.#P...."]


def hero_plot(folder):
    env = gym.make("GridMDP-v0")
    figure, (left, middle, right) = pyplot.subplots(1, 3, figsize=(13.5, 4.3), layout="constrained")
    figure.get_layout_engine().set(wspace=0.06)
    plots.plot_values(env, ax=left).set_title("The optimum, with a proven bound")
    learners = ("q_learning", "sarsa", "dyna_q")
    runs = [planners.train(env, learner, steps=20_000, seeds=40, checkpoints=20) for learner in learners]
    plots.plot_learning(runs, ax=middle).set_title("Exact regret while learning")
    early = planners.train(env, "q_learning", steps=5000, seeds=1)
    plots.plot_mistakes(env, planners.greedy(early.q[0]), ax=right).set_title("Where one agent loses it")
    plots.save_plot(left, folder / "hero.png", dpi=120)


def tiles(folder):
    portal = Tile(sends_to=(0, 0))
    env = gym.make(
        "GridMDP-v0",
        layout=["S.#GPHXCA~E", "." * 11],  # a tile shows its reward if there is a way in
        slip=0,
        tiles={"A": portal, "~": Tile(reward=-5), "E": Tile(goal=True, reward=10, on_leaving=True)},
        render_mode="rgb_array",
    )
    strip = Image.fromarray(env.unwrapped.renderer.frame()[8:90])
    both = np.vstack([strip, strip.convert("L").convert("RGB")])
    Image.fromarray(both).save(folder / "tiles.png")


def inventories(folder):
    rooms = gym.make("GridMDP-KeyDoor-v0", size=(5, 9), map_seed=range(10), gamma=0.95)
    save_gif(rooms, None, folder / "keys.gif", seed=1)
    _, axes = pyplot.subplots(1, 2, figsize=(13, 4), layout="constrained")
    for ax, carrying in zip(axes, ([], ["a"]), strict=True):
        plots.plot_values(rooms, map_seed=1, carrying=carrying, ax=ax)
    plots.save_plot(axes[0], folder / "inventories.png", dpi=90)


def exploration(folder):
    save_gif(gym.make("GridMDP-RiverSwim-v0"), None, folder / "river.gif", seed=1)
    sea = plots.plot_values(gym.make("GridMDP-DeepSea-v0", size=6), route=True)
    plots.save_plot(sea, folder / "sea.png", dpi=70)


def recipes(folder, page):
    """Run the programs of a page, and keep those of their figures that it shows."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    with patch.object(sys, "argv", sys.argv[:1]):
        jack = runpy.run_path(str(ROOT / "examples/jacks_car_rental.py"))
    names = {}
    with tempfile.TemporaryDirectory() as scratch:
        with chdir(scratch):
            for fence, block in re.findall(r"^```(python|py)\n(.*?)^```", text, re.M | re.S):
                exec(block, names if fence == "python" else names | jack)
        for path in Path(scratch).iterdir():
            if f"gallery/{path.name}" in text:
                shutil.copy(path, folder)


def floor_plan(folder):
    plan = Image.new("L", (64, 40), "white")
    pen = ImageDraw.Draw(plan)
    rooms = [
        (0, 0, 63, 39),
        (0, 0, 20, 16),
        (20, 0, 42, 16),
        (42, 0, 63, 16),
        (0, 23, 27, 39),
        (27, 23, 63, 39),
    ]
    for room in rooms:
        pen.rectangle(room, outline="black")
    for x, y in ((14, 16), (24, 16), (45, 16), (20, 23), (56, 23)):
        pen.line((x, y, x + 3, y), fill="white")
    for table in ((27, 6, 37, 10), (49, 7, 58, 9), (7, 29, 17, 32), (34, 28, 52, 29), (34, 33, 52, 34)):
        pen.rectangle(table, fill="dimgrey")
    with tempfile.TemporaryDirectory() as scratch:
        plan.save(path := Path(scratch, "office.png"))
        office = gym.make("GridMDP-v0", layout_file=path, start=(36, 3), goal=(3, 60), gamma=0.99)
    plots.save_plot(plots.plot_values(office, route=True), folder / "floor_plan.png", dpi=100)


def explorer(folder):
    window = Explorer(Sandbox(gym.make("GridMDP-v0")))
    for side in window.panels:
        side.stepper.owed = 3
    over_a_cell = window.panels[0].at.centre(13)
    pygame.event.post(pygame.Event(pygame.MOUSEMOTION, pos=over_a_cell, rel=(0, 0), buttons=(0, 0, 0)))
    while any(side.stepper.owed for side in window.panels):
        window.tick(0.01)
        time.sleep(0.01)
    pygame.image.save(window.screen, folder / "explorer.png")
    window.close()


def shrink(path):
    """A palette cuts the file of a plot to a third."""
    with Image.open(path) as picture:
        small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, 3, dither=Image.Dither.NONE)
    small.save(path, optimize=True)


def main(folder):
    began = time.time()
    reference, hills = gym.make("GridMDP-v0"), gym.make("GridMDP-Hills-v0")
    rooms = gym.make("GridMDP-v0", layout=HERO_MAP, gamma=0.9)
    save_gif(rooms, None, folder / "hero.gif", seed=1, layers=("values", "policy"))
    save_gif(hills, None, folder / "hills.gif", fps=12)
    save_gif(gym.make("GridMDP-Windy-v0"), None, folder / "windy.gif")
    hero_plot(folder)
    tiles(folder)
    inventories(folder)
    exploration(folder)
    floor_plan(folder)
    for page in ("tutorial.md", "guides/run-a-study.md", "guides/teach-a-course.md"):
        recipes(folder, page)
    plots.save_plot(plots.plot_values(hills, route=True), folder / "values.png", dpi=100)
    plots.save_plot(plots.plot_mistakes(reference, np.zeros(25, int)), folder / "mistakes.png", dpi=100)
    plots.save_plot(plots.plot_convergence(reference), folder / "convergence.png", dpi=100)
    plots.save_sweeps_gif(hills, folder / "sweeps.gif", frames=30, fps=7, dpi=72)
    explorer(folder)
    for path in folder.glob("*.png"):
        if path.stat().st_mtime >= began:
            shrink(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
