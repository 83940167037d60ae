"""A private copy of an environment, on which an episode is played and drawn."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from gridmdp_envs.model.places import Carrying
from gridmdp_envs.rendering import Board, Renderer
from gridmdp_envs.rendering.colours import Pixels
from gridmdp_envs.rendering.slips import slipped
from gridmdp_envs.sources.adapter import Adapter


def chosen_board(adapter: Adapter, map_seed: int | None, carrying: Carrying | None) -> Board | None:
    """The problem's map, if it has one: of a family, one map; with one inventory, or for `None` with all."""
    if map_seed is not None or carrying:
        required_board(adapter, "choosing a map or an inventory")
    return adapter.board and adapter.board.chosen(map_seed, carrying)


def required_board(adapter: Adapter, purpose: str) -> Board:
    """The problem's map, or an error that says that `purpose` needs one."""
    if adapter.board is None:
        hint = "; for the MDP of a gridworld, pass its environment" if adapter.env is None else ""
        raise ValueError(f"{purpose} needs a map, and this problem has none{hint}")
    return adapter.board


class Stage:
    """Plays episodes of a problem as its own `reset` and `step` would, and leaves it untouched.

    Another package's environment keeps its own pictures, unless there are layers to draw.
    """

    def __init__(self, adapter: Adapter, layers: Mapping[str, ArrayLike]) -> None:
        board = required_board(adapter, "drawing layers") if layers else adapter.board
        self.renderer = Renderer(board, "ansi", fps=1, name=adapter.dynamics.state_name)
        self.renderer.overlay(**layers)
        self._mdp, self._has_layers = adapter.dynamics, bool(layers)
        self._twin = adapter.twin()
        self.state = 0

    def reset(self, seed: int) -> None:
        """Start an episode."""
        self.state = int(self._twin.env.reset(seed=seed)[0])
        self.renderer.begin(self.state)

    def step(self, action: int) -> bool:
        """Take an action, and tell whether it ended the episode."""
        state, reward, terminated, _, _ = self._twin.env.step(action)
        slip = slipped(self.renderer.board, self._mdp, self.state, action, state)
        self.renderer.record(action, state, reward, terminated, slip)
        self.state = int(state)
        return bool(terminated)

    def frame(self) -> Pixels:
        """The picture, with its status line."""
        return self.renderer.frame(None if self._has_layers else self._twin.picture("rgb_array"))

    def text(self) -> str:
        """The same as text."""
        return self.renderer.text(None if self._has_layers else self._twin.picture("ansi"))
