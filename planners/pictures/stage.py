"""A private copy of an environment, on which an episode is played and drawn."""

import copy
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv
from numpy.typing import ArrayLike

from gridmdp_envs.env import GridMDPEnv
from gridmdp_envs.model import MDP
from gridmdp_envs.rendering import Renderer
from gridmdp_envs.rendering.colours import Pixels
from gridmdp_envs.rendering.text import frame_text
from gridmdp_envs.sources.wrappers import model_source
from gridmdp_envs.world import Published, World
from planners.pictures.boards import required_board
from planners.solvers.problem import Problem, adapt, as_mdp


class Stage:
    """Plays episodes of `problem` as its own `reset` and `step` would, and leaves it untouched.

    Gymnasium's toy-text environments keep their own pictures, unless there are layers to draw.
    """

    def __init__(self, problem: Problem, layers: Mapping[str, ArrayLike]) -> None:
        self.board = required_board(problem, "drawing layers") if layers else adapt(problem).board
        self.renderer = Renderer(self.board, "rgb_array", fps=1)
        self.renderer.overlay(**layers)
        self._env = _private_copy(problem)
        self._own_pictures = not isinstance(self._env, GridMDPEnv) and not layers
        if isinstance(self._env, GridMDPEnv):
            self._env.renderer = self.renderer
        self.state = 0

    def reset(self, seed: int) -> None:
        """Start an episode."""
        self.state = int(self._env.reset(seed=seed)[0])
        self.renderer.begin(self.state)

    def step(self, action: int) -> bool:
        """Take an action, and tell whether it ended the episode."""
        state, reward, terminated, _, _ = self._env.step(action)
        if not isinstance(self._env, GridMDPEnv):  # which would have told the renderer itself
            self.renderer.record(action, state, float(reward), terminated, self._slipped(action, state))
        self.state = int(state)
        return bool(terminated)

    def frame(self) -> Pixels:
        """The picture, with its status line."""
        if not self._own_pictures:
            return self.renderer.frame()
        from gridmdp_envs.rendering.frames import with_status
        from gridmdp_envs.rendering.window import start_without_display

        start_without_display()
        return with_status(np.asarray(self._env.render()), self.renderer.episode, self.renderer.note)

    def text(self) -> str:
        """The same as text."""
        episode, note = self.renderer.episode, self.renderer.note
        if isinstance(self._env, TaxiEnv):
            return f"{self._env._render_text().rstrip()}\n{episode.status()}\n"  # type: ignore[no-untyped-call]
        return frame_text(self.board, self.renderer.layers, episode, note)

    def _slipped(self, action: int, next_state: int) -> bool:
        if self.board is None:
            return False
        aim = self.board.moves[action] + divmod(self.state, self.board.width)
        target = int(np.ravel_multi_index(tuple(aim), self.board.looks.shape, mode="clip"))
        return next_state != target and self.board.symbols.flat[target] != "C"


def _private_copy(problem: Problem) -> gym.Env[Any, Any]:
    source = problem if isinstance(problem, MDP) else model_source(problem)
    if isinstance(source, Published):
        world = copy.copy(source.world)
        world.view = World.of_model(world.mdp, "state").view
    elif isinstance(source, FrozenLakeEnv | CliffWalkingEnv | TaxiEnv):
        twin = copy.copy(source)  # never closed, since that would quit pygame
        vars(twin).update(render_mode="rgb_array", window=None, window_surface=None)
        return twin
    else:
        world = World.of_model(as_mdp(problem, gamma=1), "state")
    return GridMDPEnv(world, "rgb_array")
