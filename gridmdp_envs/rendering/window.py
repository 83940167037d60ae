"""A window that shows frames. Each is its own, so closing one leaves the others alone."""

import os
import sys
import time
from weakref import WeakSet

import pygame

from gridmdp_envs.rendering.colours import PAPER, Pixels
from gridmdp_envs.rendering.drawing import surface_over

IS_CE = getattr(pygame, "IS_CE", False)  # plain pygame takes the place of pygame-ce if it is installed later
_POLL_SECONDS = 0.02
_open: "WeakSet[Window]" = WeakSet()


def has_display() -> bool:
    """Whether a window can be seen, or else `SDL_VIDEODRIVER` asks for one anyway."""
    if os.environ.get("SDL_VIDEODRIVER"):
        return True
    if _may_have_display():
        pygame.display.init()
        return pygame.display.get_driver() not in ("offscreen", "dummy")
    return False


def require_display() -> None:
    """Refuse to wait for a person who can see nothing."""
    if not has_display():
        raise RuntimeError("there is no display to open a window on")


def start_without_display() -> None:
    """Start pygame's video for code that insists on it. With no display, SDL's search for one is noisy."""
    if not (pygame.display.get_init() or os.environ.get("SDL_VIDEODRIVER") or _may_have_display()):
        os.environ.setdefault("SDL_AUDIODRIVER", "dummy")  # Gymnasium 1.3 starts the sound too
        os.environ["SDL_VIDEODRIVER"] = "dummy"
        try:
            pygame.display.init()
        finally:
            del os.environ["SDL_VIDEODRIVER"]


def _may_have_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


class _OnlyWindow:
    """What we use of pygame-ce's `Window`, on the one window that plain pygame has."""

    def __init__(self, title: str, size: tuple[int, int], resizable: bool) -> None:
        pygame.display.set_caption(title)
        self._screen = pygame.display.set_mode(size, pygame.SHOWN | pygame.RESIZABLE * resizable)
        self.flip = pygame.display.flip

    def get_surface(self) -> pygame.Surface:
        return pygame.display.get_surface() or self._screen

    def destroy(self) -> None:
        if pygame.display.get_init() and len(_open) == 1:
            pygame.display.set_mode((1, 1), pygame.HIDDEN)


class Window:
    """Opens on the first frame. `dismissed` turns true when the user closes it, and it then stays shut.

    Key presses stay queued for other code, unless it `takes_keys`: then Esc closes it and Space pauses.
    """

    _quit_hooked = False

    def __init__(self, title: str, takes_keys: bool = False) -> None:
        self.title, self.dismissed = title, False
        self._takes_keys = takes_keys
        self._native: pygame.Window | _OnlyWindow | None = None
        self._frame: Pixels | None = None

    def show(self, frame: Pixels) -> None:
        """Put `frame` on the screen, scaled to the size that the user gave the window."""
        if self.dismissed:
            return
        self._frame, picture = frame, surface_over(frame)
        if not pygame.display.get_init():
            Window._close_all()
        if self._native is None:
            start_without_display()
            pygame.display.init()
            if not Window._quit_hooked:
                pygame.register_quit(Window._close_all)
                Window._quit_hooked = True
            kind = pygame.Window if IS_CE else _OnlyWindow
            self._native = kind(self.title, picture.get_size(), resizable=True)
            _open.add(self)
        screen = self._native.get_surface()
        area = picture.get_rect().fit(screen.get_rect())
        screen.fill(PAPER)
        if area.size != picture.get_size():
            picture = pygame.transform.smoothscale(picture, area.size)
        screen.blit(picture, area)
        self._native.flip()

    def wait(self, seconds: float) -> None:
        """Answer the desktop for `seconds` and through any pause, or until the window is closed."""
        deadline, paused = time.monotonic() + seconds, False
        while self._native is not None:
            for event in pygame.event.get(pygame.WINDOWCLOSE):
                native = getattr(event, "window", None)
                for window in [window for window in _open if window._native is native or not IS_CE]:
                    window.dismissed = True
                    window.close()
            keys = [event.key for event in pygame.event.get(pygame.KEYDOWN)] if self._takes_keys else []
            paused ^= keys.count(pygame.K_SPACE) % 2 == 1
            if pygame.K_ESCAPE in keys:
                self.dismissed = True
                self.close()
                return
            pygame.event.clear(pygame.MOUSEMOTION)  # they would fill the queue and crowd out a close
            if paused and self._frame is not None:
                self.show(self._frame)  # the window may be resized or uncovered meanwhile
            left = _POLL_SECONDS if paused else deadline - time.monotonic()
            if left <= 0:
                return
            time.sleep(min(left, _POLL_SECONDS))

    def close(self) -> None:
        """Take the window off the screen."""
        if self._native is not None:
            self._native.destroy()
            self._native = None
            _open.discard(self)

    @staticmethod
    def _close_all() -> None:
        """Other code is quitting pygame, which takes our windows too. Each reopens on its next frame."""
        Window._quit_hooked = False
        for window in list(_open):
            window.close()
