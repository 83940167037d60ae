"""Another package's own pictures of its states."""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

from gridmdp_envs.env import GridMDPEnv
from gridmdp_envs.model import MDP
from gridmdp_envs.rendering.colours import Pixels
from gridmdp_envs.sources.copies import pickled
from gridmdp_envs.world import Painter, World


def own_picture(env: Any, mode: str) -> Any:
    """What a private copy of an environment renders in `mode`, or `None` if it has no such mode."""
    if mode not in env.metadata.get("render_modes", ()):
        return None
    if mode == "rgb_array":
        from gridmdp_envs.rendering.window import start_without_display

        start_without_display()
    attributes = vars(env.unwrapped)
    before, attributes["render_mode"] = attributes.get("render_mode"), mode
    try:
        return env.render()
    finally:
        attributes["render_mode"] = before


class Placed:
    """Draws a state by calling `place(subject, state)`, which returns the environment to render if that is
    not `subject` itself. It pickles whatever the environment holds.
    """

    def __init__(self, subject: Any, place: Callable[[Any, int], Any]) -> None:
        self._subject, self._place = subject, place

    def __call__(self, state: int, mode: str) -> Any:
        return own_picture(self._place(self._subject, state) or self._subject, mode)

    def __getstate__(self) -> bytes:
        return pickled(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))


class PaintedTwin:
    """Episodes of a model, in the pictures of the environment that it was made from."""

    def __init__(self, mdp: MDP, painter: Painter) -> None:
        self._env, self._painter = GridMDPEnv(World.of_model(mdp, "state")), painter

    def reset(self, seed: int) -> int:
        """Start an episode."""
        return int(self._env.reset(seed=seed)[0])

    def step(self, action: int) -> tuple[int, float, bool]:
        """The next state, the reward, and whether the episode has ended."""
        return self._env.step(action)[:3]

    def frame(self) -> Pixels | None:
        """The picture, if there is one."""
        picture = self._painter(self._env.s, "rgb_array")
        return None if picture is None else np.asarray(picture)

    def text(self) -> str | None:
        """The text, if there is one."""
        text: str | None = self._painter(self._env.s, "ansi")
        return text
