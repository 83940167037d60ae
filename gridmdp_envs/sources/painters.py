"""Another package's own pictures of its states."""

import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gridmdp_envs.sources.copies import pickled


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
        picture = env.render()
        return np.asarray(picture) if mode == "rgb_array" and picture is not None else picture
    finally:
        attributes["render_mode"] = before


class OwnPictures:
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


class Twin(NamedTuple):
    """A private environment that speaks in the model's numbers. Closing it might quit pygame, so none does.

    Attributes:
        picture: Gives another package's picture of the present state in a render mode, or `None`.
    """

    env: Any
    picture: Callable[[str], Any]
