"""The single environment: actions, resets, dice, keywords and observations."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from gridmdp_envs import to_text
from tests.envs.cases import SLIPPERY_CLIFF, TWO_STATES
from tests.envs.oracle import make


@pytest.mark.parametrize("action", [3, np.array(3), np.int32(3), np.uint8(3)])
def test_any_kind_of_whole_number_is_an_action(action):
    env = gym.make("GridMDP-v0", layout="SG", slip=0)
    env.reset()
    step = env.step(action)
    assert step == (1, 1.0, True, False, {})
    assert [type(part) for part in step] == [int, float, bool, bool, dict]


@pytest.mark.parametrize("action", [-1, 4, 1.5, 1.0, "up", None, np.array([1, 2])])
def test_a_bad_action_is_refused_and_changes_nothing(action):
    env = gym.make("GridMDP-v0")
    env.reset()
    with pytest.raises(ValueError, match="from 0 to 3"):
        env.step(action)
    assert env.unwrapped.s == 20


def test_nothing_works_before_a_reset():
    env = gym.make("GridMDP-v0", render_mode="ansi")
    with pytest.raises(ResetNeeded):
        env.step(0)
    with pytest.raises(ResetNeeded):
        env.render()


def test_a_reset_starts_anywhere():
    env = gym.make("GridMDP-v0", slip=0)
    assert env.reset(options={"state": np.int64(3)}) == (3, {})
    assert env.step(3)[:3] == (4, 1.0, True)
    assert env.reset(options={"state": 0})[0] == 0
    assert env.reset()[0] == 20


@pytest.mark.parametrize(
    "options", [{"state": 25}, {"state": -1}, {"state": 1.5}, {"state": (1, 2)}, {"stat": 1}]
)
def test_bad_reset_options_are_refused(options):
    with pytest.raises(ValueError, match="state"):
        gym.make("GridMDP-v0").reset(options=options)


def test_the_dice_can_be_replaced_saved_and_restored():
    env = make("GridMDP-Hills-v0")

    def walk():
        env.reset()
        return [env.step(0)[0] for _ in range(40)]

    env.reset()
    env.np_random = np.random.default_rng(5)
    expected = walk()
    env.np_random = dice = np.random.default_rng(5)
    assert walk() == expected
    saved = dice.bit_generator.state
    following = walk()
    dice.bit_generator.state = saved
    assert walk() == following != expected


def test_unavailable_actions_are_masked_and_refused():
    env = gym.make("GridMDP-Tabular-v0", mdp=TWO_STATES)
    assert env.reset()[1]["action_mask"].tolist() == [1, 1]
    mask = env.step(1)[4]["action_mask"]
    assert mask.tolist() == [1, 0]
    assert env.action_space.sample(mask) == 0
    with pytest.raises(ValueError, match="action 1 is unavailable in state 1"):
        env.step(1)
    assert env.step(0)[:2] == (1, -1.0)


def test_a_model_is_shared_not_copied():
    env = gym.make("GridMDP-Tabular-v0", mdp=TWO_STATES)
    assert env.unwrapped.mdp is env.spec.kwargs["mdp"] is copy.deepcopy(env).unwrapped.mdp is TWO_STATES
    assert make("GridMDP-Tabular-v0", mdp=TWO_STATES, gamma=0.5).gamma == 0.5


def test_nothing_published_can_be_edited():
    env = make("GridMDP-Hills-v0", size=4)
    for array in (env.R, env.live, env.initial_state_distrib, env.heights, env.board.looks, env.P[0, 0]):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    for name in ("P", "R", "gamma", "mdp"):
        with pytest.raises(AttributeError):
            setattr(env, name, None)
    env.P[0][0].clear()
    assert sum(outcome[0] for outcome in env.P[0][0]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("GridMDP-v0", {"slip": 1.5}, "slip must be from 0 to 1"),
        ("GridMDP-v0", {"slip": "0.1"}, "slip must be a finite number"),
        ("GridMDP-v0", {"gamma": -0.1}, "gamma must be"),
        ("GridMDP-v0", {"step_reward": np.nan}, "step_reward must be"),
        ("GridMDP-v0", {"bump_reward": -np.inf}, "bump_reward must be"),
        ("GridMDP-v0", {"moves": 6}, "moves must be"),
        ("GridMDP-v0", {"slip_to": "back"}, "slip_to must be"),
        ("GridMDP-v0", {"observation": "pixels"}, "observation must be"),
        ("GridMDP-v0", {"layout": "SG", "layout_file": "map.txt"}, "not both"),
        ("GridMDP-Random-v0", {"size": 10**6}, "10 million"),
        ("GridMDP-Maze-v0", {"size": (2, 5_000_001)}, "10 million"),
        ("GridMDP-Hills-v0", {"size": np.int32(10**6)}, "10 million"),
        ("GridMDP-Random-v0", {"size": 1}, "size"),
        ("GridMDP-Random-v0", {"size": 2.5}, "size"),
        ("GridMDP-Random-v0", {"map_seed": -1}, "map_seed"),
        ("GridMDP-Random-v0", {"wall_density": 0.7, "pit_density": 0.7}, "more than 1"),
        ("GridMDP-Random-v0", {"size": 1200, "observation": "one_hot"}, "4 MiB"),
        ("GridMDP-Random-v0", {"size": 1200, "observation": "image"}, "4 MiB"),
        ("GridMDP-Tabular-v0", {}, "pass mdp="),
        ("GridMDP-Tabular-v0", {"mdp": SLIPPERY_CLIFF, "observation": "image"}, "needs a map"),
    ],
)
def test_a_bad_value_is_named(name, keywords, message):
    with pytest.raises(ValueError, match=message):
        gym.make(name, **keywords)


def test_a_keyword_without_meaning_is_named():
    with pytest.raises(TypeError, match=r"no keyword 'slipp' \(did you mean 'slip'"):
        gym.make("GridMDP-v0", slipp=0)
    with pytest.raises(TypeError, match="no keyword 'slip'"):
        gym.make("GridMDP-Tabular-v0", mdp=TWO_STATES, slip=0)


def test_a_model_without_a_map_has_no_text():
    with pytest.raises(ValueError, match="no map"):
        to_text(gym.make("GridMDP-Tabular-v0", mdp=TWO_STATES))


def test_observations_are_the_right_way_up():
    def shown(observation):
        return gym.make("GridMDP-v0", layout=["#.G", ".S."], observation=observation).reset()[0]

    assert shown("coordinates").tolist() == [1, 1]
    assert shown("one_hot").tolist() == [0, 0, 0, 0, 1, 0]
    image = shown("image")
    assert (image.shape, image.dtype) == ((36, 54, 3), np.uint8)
    assert not image[:18, :18].any()  # the wall is black,
    assert (image[:18, 36:].argmax(axis=2) == 1).all()  # the goal green
    assert (image[18:, 18:36] == (0, 90, 255)).all()  # and the agent blue


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("observation", "shape"), [("coordinates", (2,)), ("image", (36, 200, 3))])
def test_a_corridor_has_a_usable_space(observation, shape):
    env = gym.make("GridMDP-Random-v0", size=(1, 200), observation=observation, disable_env_checker=False)
    assert env.reset()[0].shape == shape


def test_frames_can_be_collected():
    env = gym.make("GridMDP-Cliff-v0", render_mode="rgb_array_list")
    env.reset()
    env.step(0)
    before, after = env.render()
    assert before.shape[1] > before.shape[0]
    assert not np.array_equal(before, after)


@pytest.mark.parametrize("slip", [0, 0.5, 1])
def test_the_renderer_is_told_of_exactly_the_slips(slip, monkeypatch):
    env = make(layout=["...", ".S.", "..."], slip=slip, moves=5, render_mode="ansi")
    told = []
    monkeypatch.setattr(env.renderer, "record", lambda *step: told.append(step))
    env.reset(seed=0)
    for action in [0, 4] * 20:
        env.reset()
        env.step(action)
    assert [slipped for *_, slipped in told] == [state in (3, 5) for _, state, *_ in told]
    assert any(slipped for *_, slipped in told) == (slip > 0)
