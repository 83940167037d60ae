"""`Adapter`: one face for any environment or model."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.rendering import Board
from gridmdp_envs.rendering.colours import Pixels
from gridmdp_envs.sources import wrappers
from gridmdp_envs.sources.toy_text_boards import board_of
from gridmdp_envs.sources.wrappers import AnyEnv
from gridmdp_envs.world import Published, World


class Twin(Protocol):
    """A private copy of an environment that has pictures of its own. It speaks in the model's numbers."""

    def reset(self, seed: int) -> int:
        """Start the episode that follows `reset(seed=seed)`, and return its state."""

    def step(self, action: int) -> tuple[int, float, bool]:
        """The next state, the reward, and whether the episode has ended."""

    def frame(self) -> Pixels | None:
        """The environment's own picture, if it draws one."""

    def text(self) -> str | None:
        """The environment's own text, where that says more than our map would."""


class Adapter:
    """What planners, scores and pictures need of a problem. Making one may be slow, so pass it on.

    Attributes:
        env: The user's environment, or `None` for a bare model.
        dynamics: The model, with the problem's own discount or else with 1.
        time_limit: The steps after which an episode is truncated, or `None`.
        world: For one of our own environments, its world.
        notes: What a report must say about the meaning of its figures, in full sentences.
    """

    def __init__(self, problem: MDP | AnyEnv) -> None:
        self.env = None if isinstance(problem, MDP) else problem
        self.dynamics = problem if isinstance(problem, MDP) else MDP.from_env(problem, 1.0)
        self.time_limit = wrappers.time_limit(problem)
        self._source = None if self.env is None else wrappers.model_source(self.env)
        self.world: World | None = self._source.world if isinstance(self._source, Published) else None
        if self.world is not None:
            self.dynamics = self.world.mdp
        self.notes: tuple[str, ...] = ()

    def mdp(self, gamma: float | None = None) -> MDP:
        """The model, with `gamma` in place of its own discount. A problem that has none needs it."""
        return self.dynamics.replace(gamma=gamma) if self.env is None else MDP.from_env(self.env, gamma)

    @cached_property
    def board(self) -> Board | None:
        """The map, or `None` if the states lie on none."""
        if self.world is None:
            return board_of(self._source)
        return self.world.board and replace(self.world.board, live=self.dynamics.live)

    def twin(self) -> Twin | None:
        """A new copy of another package's environment to play on; `None` where the model is all there is."""
        known = type(self._source).__module__.startswith("gymnasium.envs.toy_text")
        return _ToyTextTwin(self._source) if known else None


class _ToyTextTwin:
    def __init__(self, source: Any) -> None:
        self._env = copy.copy(source)  # never closed, since that would quit pygame
        vars(self._env).update(render_mode="rgb_array", window=None, window_surface=None)

    def reset(self, seed: int) -> int:
        return int(self._env.reset(seed=seed)[0])

    def step(self, action: int) -> tuple[int, float, bool]:
        state, reward, terminated, _, _ = self._env.step(action)
        return int(state), float(reward), bool(terminated)

    def frame(self) -> Pixels | None:
        from gridmdp_envs.rendering.window import start_without_display

        start_without_display()
        return np.asarray(self._env.render())

    def text(self) -> str | None:
        return str(self._env._render_text()) if type(self._env).__name__ == "TaxiEnv" else None
