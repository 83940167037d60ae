"""Pictures, the explorer and the command, on maps with items and on families of maps."""

import json

import gymnasium as gym
import numpy as np
import pytest
from matplotlib import pyplot

import planners
from gridmdp_envs import Tile
from planners.app.cli import main
from planners.app.explorer.sandbox import Sandbox

TILES = {"a": Tile(key="a"), "A": Tile(door="a"), "$": Tile(reward=1, once=True)}
LEFT, RIGHT = 2, 3


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def corridor(**keywords):
    return gym.make("GridMDP-v0", layout=["aS$AG"], tiles=TILES, slip=0, gamma=0.5, **keywords)


def test_text_shows_what_is_carried_and_what_is_gone():
    env = corridor(render_mode="ansi")
    env.unwrapped.renderer.overlay(values=planners.solve(env).values)
    env.reset()
    assert env.render().splitlines()[-2:] == ["a @ $ A G", "step 0   return 0   carrying nothing"]
    env.step(LEFT)
    title, values, _, row, status = env.render().splitlines()
    assert (title, values.split()) == ("Values, carrying a", ["0.625", "1.250", "$", "1.250", "G"])
    assert (row, status.endswith("carrying a")) == ("@ ← $ . G", True)
    env.reset()
    assert "a @ $ A G" in env.render()


def test_a_frame_loses_the_key_and_the_door_and_gets_them_back():
    env = corridor(render_mode="rgb_array")
    env.reset()
    first = env.render()
    env.step(LEFT), env.step(RIGHT)
    changed = (env.render() != first)[16:112, 16:496].any(axis=(0, 2)).reshape(5, 96).any(axis=1)
    assert changed.tolist() == [True, True, False, True, False]
    env.reset()
    assert np.array_equal(env.render(), first)


def test_each_episode_is_drawn_on_its_own_map():
    keywords = {"size": 6, "render_mode": "rgb_array", "observation": "egocentric"}
    envs = gym.make_vec("GridMDP-Random-v0", 6, map_seed=range(3), **keywords)
    envs.reset(seed=0)
    seeds = [envs.mdp.states[state][0] for state in envs.s]
    assert len(set(seeds)) > 1
    for seed, frame in zip(seeds, envs.render(), strict=True):
        alone = gym.make("GridMDP-Random-v0", map_seed=seed, **keywords)
        alone.reset()
        assert np.array_equal(frame[:-24], alone.render()[:-24])  # all but the caption


def test_a_saved_episode_is_that_of_the_reset(tmp_path):
    env = gym.make("GridMDP-KeyDoor-v0", size=5, map_seed=range(9), render_mode="ansi")
    for seed in range(3):
        env.reset(seed=seed)
        assert next(planners.episode_text(env, seed=seed)) == env.render()
    assert planners.save_gif(env, None, tmp_path / "rooms.gif", layers=["values", "visits"]).stat().st_size


def test_a_plot_of_one_map_of_a_family_is_the_plot_of_that_map():
    family, alone = (gym.make("GridMDP-KeyDoor-v0", size=5, map_seed=seed) for seed in (range(4), 2))
    ours = planners.plot_values(family, map_seed=2, carrying="a", route=True)
    theirs = planners.plot_values(alone, carrying=["a"], route=True)
    assert (ours.get_xlabel(), theirs.get_xlabel()) == ("map 2, carrying a", "carrying a")
    assert np.allclose(ours.images[0].get_array().astype(int), theirs.images[0].get_array(), atol=1)
    assert np.array_equal(ours.lines[0].get_xydata(), theirs.lines[0].get_xydata())
    for wrong, message in (({"map_seed": 4}, "has the maps"), ({"carrying": "z"}, "not among the items")):
        with pytest.raises(ValueError, match=message):
            planners.plot_values(family, **wrong)


def test_visits_add_up_over_inventories_and_mistakes_find_their_map():
    env = corridor()
    board, visits = env.unwrapped.board, env.unwrapped.live.astype(float)
    assert board.chosen(None, None).totals(visits).tolist() == [2, 4, 2, 2, 0]
    assert board.chosen(None, "a").totals(visits).tolist() == [1, 1, 0, 1, 0]
    assert planners.plot_visits(env).get_xlabel() == ""
    family = gym.make("GridMDP-Maze-v0", size=5, map_seed=[7, 8, 9])
    policy = planners.solve(family).policy.copy()
    policy[25:50] = LEFT
    assert planners.plot_mistakes(family, policy).get_xlabel() == "map 8"


def test_the_explorer_edits_with_the_tiles_that_play_each_role():
    tiles = {"%": Tile(blocks=True), "P": Tile(start=True), ".": Tile(goal=True), "#": Tile(reward=3)}
    sandbox = Sandbox(gym.make("GridMDP-v0", layout=["P#%."], tiles=tiles, slip=0))
    steps = []
    for _ in range(5):
        sandbox.cycle(1)
        steps += [outcome[1:] for outcome in sandbox.mdp.P[0][RIGHT]]
    floor = (1, 0, False)
    assert steps == [floor, (0, 0, False), (1, -1, True), (1, 1, True), floor]


def test_the_explorer_takes_items_and_turns_the_dials_of_a_family():
    sandbox = Sandbox(corridor())
    sandbox.cycle(0)
    assert (sandbox.mdp.n_states, sandbox.board.n_states) == (10, 10)
    family = Sandbox(gym.make("GridMDP-Maze-v0", size=5, map_seed=range(3)))
    family.turn("slip", 0)
    assert (family.mdp.extent.most_outcomes, family.mdp.parts.labels, family.editable) == (
        1,
        (0, 1, 2),
        False,
    )


def test_the_command_takes_items_and_families(tmp_path, capsys):
    def solved(*arguments):
        assert not main(["solve", *arguments, "--json"])
        return json.loads(capsys.readouterr().out)

    (path := tmp_path / "map.txt").write_text("aS$AG")
    tiles = ["--tile", "a:key=1", "--tile", "A:door=1", "--tile", "$:reward=1,once=true"]
    assert solved(str(path), *tiles, "--slip", "0", "--gamma", "0.5")["start_value"] == pytest.approx(
        1 + 2**-6
    )
    for seeds in ("2-4", "2,3,4"):
        assert (
            len(solved("keydoor", "--size", "5", "--keys", "1", "--map-seed", seeds)["values"]) == 3 * 2 * 25
        )
