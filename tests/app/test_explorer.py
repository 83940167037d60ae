import threading
import time
from unittest.mock import patch

import gymnasium as gym
import numpy as np
import pygame
import pygame_gui
import pytest

import planners
from gridmdp_envs.sources.adapter import Adapter
from gridmdp_envs.suite import SUITE
from planners.app.explorer import explore
from planners.app.explorer.backup import worked_backup
from planners.app.explorer.sandbox import Sandbox
from planners.app.explorer.window import Explorer
from planners.solvers.problem import adapt


@pytest.fixture
def explorer():
    threads = threading.active_count()
    window = Explorer(Sandbox(gym.make("GridMDP-v0")))
    pygame.event.clear()
    yield window
    window.close()
    assert threading.active_count() <= threads


def send(explorer, kind, **attributes):
    pygame.event.post(pygame.Event(kind, **attributes))
    explorer.tick(0)


def click(explorer, position, button=pygame.BUTTON_LEFT):
    for kind in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
        send(explorer, kind, pos=position, button=button)
    explorer.tick(0)


def slide(explorer, name, value):
    send(
        explorer,
        pygame_gui.UI_HORIZONTAL_SLIDER_MOVED,
        ui_element=explorer.controls.sliders[name],
        value=value,
    )


def wait_for(explorer, condition):
    deadline = time.monotonic() + 300  # the planners may have to be compiled first
    while not all(condition(side.stepper) for side in explorer.panels):
        assert time.monotonic() < deadline
        explorer.tick(1)
        time.sleep(0.001)


def start_values(explorer):
    if not explorer.running:
        click(explorer, explorer.controls.run.rect.center)
    wait_for(explorer, lambda stepper: stepper.outcome is not None)
    return [side.values[20] for side in explorer.panels]


def test_step_shows_the_first_iteration_of_each_planner_and_reset_undoes_it(explorer):
    click(explorer, explorer.controls.step.rect.center)
    wait_for(explorer, lambda stepper: stepper.snapshot is not None)
    by_values, by_policies = explorer.panels
    assert by_values.progress() == "iteration 1   largest change 0.7"
    assert by_policies.values[20] == pytest.approx(0.010684, abs=1e-6)
    click(explorer, explorer.controls.reset.rect.center)
    assert by_values.progress() == "iteration 0" and not by_policies.values.any()


def test_run_reaches_the_optimum_and_follows_the_sliders(explorer):
    assert start_values(explorer) == pytest.approx([0.2932992] * 2)
    assert explorer.panels[1].progress().startswith("done at iteration 4 ")
    slide(explorer, "step_reward", -0.1)
    assert start_values(explorer) == pytest.approx([-0.303425714] * 2)
    for name, value in {"step_reward": 0, "slip": 0, "gamma": 0.5}.items():
        slide(explorer, name, value)
    assert start_values(explorer) == pytest.approx([0.5**7] * 2)


def test_clicks_edit_the_map(explorer):
    at, seen = explorer.panels[1].at, ""
    for _ in range(7):
        click(explorer, at.centre(15))
        seen += explorer.sandbox.board.symbols[3, 0]
    assert seen == "#PG.#PG"
    slide(explorer, "slip", 0)
    assert start_values(explorer) == pytest.approx([1, 1])
    click(explorer, at.centre(20))
    assert "only start" in explorer.message and explorer.sandbox.mdp.initial[20] == 1
    click(explorer, at.centre(0), pygame.BUTTON_RIGHT)
    assert explorer.sandbox.mdp.initial[0] == 1


def test_hovering_works_out_the_backup(explorer):
    explorer.tick(0)
    before = pygame.surfarray.array3d(explorer.screen)
    send(explorer, pygame.MOUSEMOTION, pos=explorer.panels[0].at.centre(9), rel=(0, 0), buttons=(0, 0, 0))
    assert explorer.hovered() == (explorer.panels[0], 9)
    assert (pygame.surfarray.array3d(explorer.screen) != before)[:, -100:].any()
    up = worked_backup(explorer.sandbox.mdp, np.full(25, 0.5), 9)[0]
    assert (up.action, up.value) == ("up", pytest.approx(0.8 - 0.1 + 0.1 * 0.9 * 0.5))
    assert up.working == "0.8 × (1 and ends)  +  0.1 × (-1 and ends)  +  0.1 × (0 + 0.9 × 0.5)"


@pytest.mark.parametrize("name", [name for name in SUITE if "slip" in SUITE[name].keywords])
def test_the_sandbox_starts_from_the_problem_that_it_was_given(name):
    env = gym.make(name, slip=0.3, bump_reward=-2)
    sandbox = Sandbox(env)
    sandbox.turn("gamma", env.unwrapped.gamma)
    assert all(map(np.array_equal, sandbox.mdp.outcomes, env.unwrapped.mdp.outcomes))
    assert ("cost_weight" in sandbox.dials) == ("Hills" in name)


def test_on_frozen_lake_only_gamma_changes():
    sandbox = Sandbox(gym.make("FrozenLake-v1"), gamma=0.5)
    sandbox.turn("gamma", 0.99)
    assert planners.solve(sandbox.mdp).start_value == pytest.approx(0.542026, abs=1e-6)
    with pytest.raises(ValueError, match="own maps"):
        sandbox.cycle(1)


def test_problems_that_cannot_be_explored_are_refused():
    with pytest.raises(ValueError, match="needs a map"):
        explore(gym.make("Taxi-v4"), gamma=0.9)
    with pytest.raises(ValueError, match="up to 16384 cells"):
        explore(gym.make("GridMDP-Random-v0", size=129))


def test_closing_the_window_returns():
    pygame.display.init()
    pygame.event.post(pygame.Event(pygame.QUIT))
    explore()
    assert not pygame.display.get_init()


def test_equal_values_look_alike_in_both_panels(explorer):
    explorer.panels[1].stepper.owed = 1  # policy iteration's values now span -0.76 to 0.77; the others are 0
    wait_for(explorer, lambda stepper: not stepper.owed)
    corners = [np.add(side.at.centre(15), 30).tolist() for side in explorer.panels]  # worth 0 and 0.01
    left, right = (np.array(explorer.screen.get_at(corner)) for corner in corners)
    assert np.abs(left - right).max() < 8


def test_a_map_whose_model_has_more_to_it_cannot_be_edited():
    adapter = adapt(gym.make("GridMDP-v0"))
    moved = adapter.dynamics.replace(initial=(0, 0))
    with patch.object(Adapter, "mdp", return_value=moved):
        sandbox = Sandbox(adapter)
    sandbox.turn("gamma", 0.5)
    assert not sandbox.editable and list(sandbox.dials) == ["gamma"] and sandbox.mdp.initial[0] == 1


def test_a_wrapper_that_changes_rewards_is_never_edited_away():
    sandbox = Sandbox(gym.wrappers.TransformReward(gym.make("GridMDP-v0"), lambda reward: 2 * reward))
    sandbox.turn("gamma", 0.9)
    assert not sandbox.editable and planners.solve(sandbox.mdp).start_value == pytest.approx(2 * 0.2932992)


def type_in(explorer, name, text, last_key=pygame.K_RETURN):
    click(explorer, explorer.controls.boxes[name].rect.center)
    explorer.controls.boxes[name].set_text("")
    for character in text:
        send(explorer, pygame.TEXTINPUT, text=character)
    send(explorer, pygame.KEYDOWN, key=last_key, mod=0, unicode="")


def test_typed_values_are_taken_exactly(explorer):
    type_in(explorer, "gamma", "0.999")
    type_in(explorer, "step_reward", "-0.04")
    expected = gym.make("GridMDP-v0", gamma=0.999, step_reward=-0.04).unwrapped.mdp
    assert explorer.sandbox.mdp.gamma == 0.999 and np.array_equal(explorer.sandbox.mdp.R, expected.R)
    assert not explorer.running  # Enter went to the box
    type_in(explorer, "step_reward", "-7")  # beyond the slider
    explorer.tick(0)
    assert explorer.sandbox.mdp.R[20, 0] == pytest.approx(-7)
    type_in(explorer, "gamma", "0.5", pygame.K_ESCAPE)
    assert explorer.sandbox.mdp.gamma == 0.999 and explorer.controls.boxes["gamma"].get_text() == "0.999"


@pytest.mark.parametrize("text", ["1.5", "nan", "0,5", ""])
def test_a_bad_value_is_named_and_changes_nothing(explorer, text):
    type_in(explorer, "gamma", text)
    assert "gamma" in explorer.message
    assert explorer.sandbox.mdp.gamma == 0.9 and explorer.controls.boxes["gamma"].get_text() == "0.9"


def test_a_value_keeps_its_colour_from_step_to_step(explorer):
    side, seen = explorer.panels[0], set()
    for name, value in {"slip": 0, "step_reward": -0.2}.items():
        slide(explorer, name, value)
    for _ in range(6):  # cell 2 is worth -0.2 + 0.9 from the second sweep on, while the far ones sink
        side.stepper.owed = 1
        wait_for(explorer, lambda stepper: not stepper.owed)
        assert side.values[2] == pytest.approx(0.7) or side.stepper.snapshot.iteration == 1
        seen.add(tuple(explorer.screen.get_at(np.add(side.at.centre(2), 30).tolist())))
    assert len(seen) == 2


def test_resizing_enlarges_everything_and_keeps_the_state(explorer):
    slide(explorer, "gamma", 0.5)
    explorer.panels[0].stepper.owed = 1
    wait_for(explorer, lambda stepper: not stepper.owed)
    cell, button, size = explorer.panels[0].at.side, explorer.controls.run.rect.height, explorer.screen.size
    for factor in (0.01, 2):
        pygame.display.set_mode([round(factor * length) for length in size], pygame.RESIZABLE)
        explorer.tick(0)
    assert explorer.panels[0].at.side >= 2 * cell and explorer.controls.run.rect.height == 2 * button
    assert explorer.panels[0].stepper.snapshot.iteration == 1
    assert explorer.controls.boxes["gamma"].get_text() == "0.5"
    click(explorer, explorer.panels[1].at.centre(15))
    assert explorer.sandbox.board.symbols[3, 0] == "#"
