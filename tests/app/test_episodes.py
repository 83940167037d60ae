import itertools
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import gymnasium as gym
import numpy as np
import pygame
import pytest
from PIL import Image

import planners
from gridmdp_envs.model import MDP
from gridmdp_envs.rendering import colours
from gridmdp_envs.rendering.window import Window
from planners.app.game import Game, play
from planners.pictures.episodes import episode_text, save_gif, watch
from planners.pictures.gifs import write_gif
from planners.pictures.overlays import LAYERS, Portrait
from planners.pictures.routes import as_text
from planners.solvers.problem import adapt

UNIT_COST = {"slip": 0, "step_reward": -1, "goal_reward": -1, "gamma": 1}


def corridor(**keywords):
    return gym.make("GridMDP-v0", layout=["S..G"], **UNIT_COST | keywords)


def frames_of(path):
    with Image.open(path) as gif:
        return [(gif.seek(index), np.array(gif.convert("RGB")))[1] for index in range(gif.n_frames)]


@pytest.mark.parametrize(
    "agent",
    [
        lambda env: None,
        lambda env: np.full(4, 3),
        lambda env: np.tile([0, 0, 0, 1.0], (4, 1)),
        lambda env: lambda cell: 3 if cell[0] == 0 else 0,
        planners.solve,
        planners.backward_induction,
    ],
)
def test_any_agent_gives_a_frame_for_each_step(agent, tmp_path):
    env = corridor(observation="coordinates")
    assert len(frames_of(save_gif(env, agent(env), tmp_path / "walk.gif", layers=LAYERS))) == 4


def test_the_gif_shows_the_episode_that_the_seed_gives(tmp_path):
    env = gym.make("GridMDP-v0", render_mode="rgb_array")
    best = planners.solve(env)
    state, ended = env.reset(seed=5)[0], False
    expected = [env.render()]
    while not ended:
        state, _, ended, _, _ = env.step(best(state))
        expected.append(env.render())
    saved = frames_of(save_gif(gym.make("GridMDP-v0"), best, tmp_path / "run.gif", seed=5))
    assert len(saved) == len(expected)
    assert np.abs(np.subtract(saved, expected, dtype=np.int16)).max() < 64
    assert (saved[0][0, 0] == 255).all()


@pytest.mark.parametrize("name", ["GridMDP-v0", "FrozenLake-v1", "Taxi-v4"])
def test_the_users_environment_is_left_alone(name, tmp_path):
    used, untouched = gym.make(name), gym.make(name)
    for env in (used, untouched):
        env.reset(seed=1)
        env.step(1)
    save_gif(used, None, tmp_path / "run.gif", gamma=0.9, max_steps=3)
    assert used.render_mode is None
    assert [used.step(2)[0] for _ in range(20)] == [untouched.step(2)[0] for _ in range(20)]


@pytest.mark.parametrize("layers", [(), ("values", "policy")])
def test_cliff_walking_takes_thirteen_steps(layers, tmp_path):
    path = save_gif(gym.make("CliffWalking-v1"), None, tmp_path / "cliff.gif", gamma=1, layers=layers)
    assert len(frames_of(path)) == 14


def test_vector_environments_and_bare_models_work_too():
    vector = gym.make_vec("GridMDP-v0", 3, layout=["S..G"], **UNIT_COST)
    assert list(episode_text(vector))[-1] == "→ → → @\nstep 3   reward -1   return -3   ended\n"
    assert list(episode_text(MDP.from_env(corridor())))[-1].startswith("cell (0, 3)\nstep 3")


def test_a_long_episode_is_thinned_and_says_that_time_ran_out(tmp_path):
    env, stuck = corridor(max_episode_steps=400), np.zeros(4, int)
    assert len(frames_of(save_gif(env, stuck, tmp_path / "stuck.gif"))) == 201
    assert list(episode_text(env, stuck))[-1].endswith("step 400   reward -1   return -400   out of time\n")


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("old.gif", {"layers": "value"}, "no layer 'value'"),
        ("old.gif", {"fps": 0}, "fps must be"),
        ("old.gif", {"max_steps": 0}, "max_steps must be"),
        ("old.mp4", {}, "must end in .gif"),
    ],
)
def test_a_bad_call_keeps_the_old_file(name, keywords, message, tmp_path):
    (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match=message):
        save_gif(corridor(), None, tmp_path / name, **keywords)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_layers_on_taxi_are_refused_clearly(tmp_path):
    with pytest.raises(ValueError, match="needs a map"):
        save_gif(gym.make("Taxi-v4"), None, tmp_path / "taxi.gif", gamma=0.9, layers="values")


@pytest.mark.parametrize(
    ("name", "keywords"), [("FrozenLake8x8-v1", {"is_slippery": False}), ("CliffWalking-v1", {})]
)
def test_a_toy_text_board_moves_as_its_model_does(name, keywords):
    env = gym.make(name, **keywords)
    board, state = adapt(env).board, 13
    landings = [env.unwrapped.P[state][action][0][1] for action in range(4)]
    assert landings == (state + board.moves @ (board.width, 1)).tolist()
    assert board.symbols.flat[env.reset(seed=0)[0]] == "S"


def test_cliff_walkings_goal_shows_no_value_though_its_table_has_a_row_for_it():
    assert as_text(gym.make("CliffWalking-v1"), values=np.ones(48)).endswith("C      G")


def test_real_ties_are_shown_and_ties_that_lead_nowhere_are_not():
    room = gym.make("GridMDP-v0", layout=["S.", ".G"], **UNIT_COST)
    assert Portrait(room, None, None).policy[0].tolist() == [0, 0.5, 0, 0.5]
    free = corridor(step_reward=0, goal_reward=1)
    assert Portrait(free, None, None).policy[:3].tolist() == [[0, 0, 0, 1]] * 3


@pytest.mark.parametrize("huge", [{"goal_reward": 1e9}, {"pit_reward": -1e9}])
def test_one_huge_reward_makes_no_false_ties(huge):
    room = gym.make("GridMDP-v0", layout=["S..", "P.G"], **UNIT_COST | huge)
    loose = replace(planners.solve(room), optimal_actions=np.ones((6, 4), bool))
    assert Portrait(room, loose, None).policy[:2].tolist() == [[0, 0, 0, 1], [0, 0.5, 0, 0.5]]


def test_the_visits_of_a_plan_follow_its_changes_over_time():
    plan = planners.HorizonSolution(
        np.zeros(4), np.array([[0] * 4, [3] * 4, [3] * 4, [3] * 4]), 4, 0, 0, 0, 0
    )
    assert Portrait(corridor(gamma=0.5), plan, None).visits[:3] == pytest.approx([1 + 0.5, 0.25, 0.125])


def test_a_function_gets_no_arrows_where_it_was_never_asked():
    portrait = Portrait(gym.make("GridMDP-v0", layout=["SG#."]), lambda state: 3, None)
    assert portrait.policy[[0, 3]].tolist() == [[0, 0, 0, 1], [0, 0, 0, 0]]


def test_text_shows_values_policy_and_route():
    assert as_text(corridor(), values=[-3, -2, -1, 0], policy=[3, 3, 3, 0], route=True) == (
        "Values\n-3.000  -2.000  -1.000       G\n\nPolicy\n→ → → G\n\nLikeliest route, 3 steps\n→ → → G"
    )
    assert as_text(corridor(), policy=[3, 2, 3, 0], route=True).endswith("2 steps\n→ ← . G")
    assert as_text(corridor()) == "S . . G"
    assert as_text(MDP.from_env(corridor()), values=[-3, -2, -1, 0], policy=[3] * 4).startswith(
        "cell (0, 0)  -3  right\n"
    )


def test_the_route_on_the_obstacle_map_goes_around_in_eleven_moves():
    env = gym.make("GridMDP-Obstacles-v0")
    route = as_text(env, policy=planners.solve(env), route=True).split("\n\n")[-1]
    assert route.startswith("Likeliest route, 11 steps") and route.count("X") == 6


def test_a_players_regret_is_the_steps_wasted():
    game = Game(corridor(), 0, (), None)
    for key in (pygame.K_RIGHT, pygame.K_LEFT):
        game.press(key)
    assert game.stage.renderer.note == "regret 2   +2: right was better"
    for key in (pygame.K_UP, pygame.K_F1, pygame.K_d, pygame.K_3, pygame.K_RIGHT, pygame.K_LEFT):
        game.press(key)
    assert (game.regret, game.over, game.stage.renderer.episode.total) == (3, True, -6)
    game.press(pygame.K_r)
    assert (game.regret, game.over, game.stage.state) == (0, False, 0)


def test_play_follows_a_toy_text_environments_own_actions():
    pygame.display.init()
    pygame.event.clear()
    for key in (pygame.K_UP, pygame.K_LEFT, pygame.K_RIGHT, pygame.K_DOWN, pygame.K_ESCAPE):
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=key))
    # One bump costs a step; the fall costs 100 and the two steps from the start.
    assert play(gym.make("CliffWalking-v1"), gamma=1) == pytest.approx(1 + 102)


def test_watch_shows_each_step(monkeypatch):
    shown = []
    monkeypatch.setattr("gridmdp_envs.rendering.window.Window.show", lambda _, frame: shown.append(frame))
    watch(corridor(), fps=50)
    assert len({frame.tobytes() for frame in shown}) == 4


def test_escape_ends_a_watched_episode():
    pygame.display.init()
    pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE))
    with patch.object(Window, "show", autospec=True, side_effect=Window.show) as show:
        watch(corridor(), fps=50)
    assert show.call_count == 1


@pytest.mark.parametrize(("then", "frames"), [(pygame.K_SPACE, 4), (pygame.K_ESCAPE, 1)])
def test_space_holds_a_watched_episode_until_the_next_key(then, frames):
    shown, held, show = set(), [], Window.show

    def note(window, frame):
        shown.add(frame.tobytes())
        show(window, frame)

    def sleep(seconds):
        held.append(len(shown))
        if len(held) == 20:
            pygame.event.post(pygame.Event(pygame.KEYDOWN, key=then))

    pygame.display.init()
    pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_SPACE))
    clock = SimpleNamespace(sleep=sleep, monotonic=itertools.count().__next__)  # a second at each look
    with patch.object(Window, "show", note), patch("gridmdp_envs.rendering.window.time", clock):
        watch(corridor(), fps=50)
    assert held == [1] * 20 and len(shown) == frames


def test_a_gif_of_changes_plays_back_as_whole_frames(tmp_path):
    shades = np.array([colours.PAPER, colours.INK, colours.GOLD], np.uint8)
    frames = list(shades[np.random.default_rng(0).integers(3, size=(5, 6, 7))])
    path = write_gif(tmp_path / "noise.gif", [*frames, frames[-1], frames[0]], frames, fps=10)
    played = frames_of(path)
    assert np.array_equal([*played[:5], played[-1]], [*frames, frames[0]])


def test_dawdling_for_free_until_time_is_up_is_not_shown_as_perfect_play():
    game = Game(corridor(step_reward=0, goal_reward=1, max_episode_steps=2), 0, (), None)
    for _ in range(2):
        game.press(pygame.K_UP)
    assert game.stage.renderer.note == "regret 0   out of time with 1 unwon, R plays again"
