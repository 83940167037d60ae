import gc
import weakref

import gymnasium as gym
import numpy as np
import pygame
import pytest

import gridmdp_envs  # noqa: F401
from gridmdp_envs.rendering.window import require_display
from tests.rendering.boards import started


def on_screen(renderer):
    renderer.render()
    return pygame.surfarray.array3d(renderer._window._native.get_surface()).swapaxes(0, 1)


def test_closing_one_window_leaves_another_open():
    first, second = started("SG", mode="human"), started("S.G", mode="human")
    assert first.render() is None
    second.render()
    first.close()
    first.close()
    assert np.array_equal(on_screen(second), started("S.G").render())
    second.close()


def test_a_window_that_the_user_closes_stays_shut():
    closed, other = started("SG", mode="human"), started("SG", mode="human")
    closed.render()
    other.render()
    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE, window=closed._window._native))
    other.render()
    closed.render()
    assert closed._window._native is None and other._window._native is not None
    other.close()


def test_frames_and_windows_survive_another_package_quitting_pygame():
    renderer = started("SG", mode="human")
    renderer.render()
    for round_ in range(2):
        lake = gym.make("FrozenLake-v1", render_mode="rgb_array")
        lake.reset(seed=0)
        lake.render()
        lake.close()
        renderer.note = f"new text {round_}"
        assert np.array_equal(on_screen(renderer), renderer.frame())
    renderer.close()


@pytest.mark.parametrize("mode", ["rgb_array", "human"])
def test_nothing_holds_on_to_a_closed_renderer_or_its_pictures(mode):
    renderer = started("SG", mode=mode)
    renderer.render()
    pictures = weakref.ref(renderer._frames._backdrop)
    renderer.close()
    renderer = weakref.ref(renderer)
    gc.collect()
    assert renderer() is None and pictures() is None


def test_waiting_for_a_person_without_a_display_is_refused(monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    for name in ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(RuntimeError, match="no display"):
        require_display()


def test_record_video_writes_a_film(tmp_path):
    env = gym.wrappers.RecordVideo(gym.make("GridMDP-v0", render_mode="rgb_array"), str(tmp_path / "films"))
    env.reset(seed=0)
    for _ in range(3):
        env.step(0)
    env.close()
    (film,) = (tmp_path / "films").glob("*.mp4")
    assert film.stat().st_size > 1000
