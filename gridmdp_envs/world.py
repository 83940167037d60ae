"""`World`: a model with the map that it came from, and what an environment publishes of it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridmdp_envs.grid.grid import Grid
from gridmdp_envs.grid.looks import board_of
from gridmdp_envs.grid.rules import Rules
from gridmdp_envs.grid.table import build_mdp
from gridmdp_envs.model import MDP, Transitions
from gridmdp_envs.model.arrays import Bools, Floats, Ints
from gridmdp_envs.observations import View, view_of
from gridmdp_envs.rendering import Board, Renderer
from gridmdp_envs.rendering.renderer import MODES
from gridmdp_envs.rendering.slips import slipped

METADATA: dict[str, Any] = {"render_modes": list(MODES), "render_fps": 4}

Painter: TypeAlias = Callable[[int, str], Any]
"""From a state and a render mode to a picture or text, or to `None` if that mode is not on offer."""


class Origin(NamedTuple):
    """What a tabulated environment keeps of its original, besides the model and the observations.

    Attributes:
        first_action: What `step` calls the model's action 0.
        masks: `(S, A)`, what the original's `action_masks` returned, or `None`.
        painter: Draws the original's pictures, or `None`.
        notes: What a report must say about the meaning of its figures.
    """

    first_action: int = 0
    masks: Bools | None = None
    painter: Painter | None = None
    notes: tuple[str, ...] = ()


_NO_ORIGIN = Origin()


class World:
    """Everything about an environment that no step or reset changes."""

    def __init__(
        self,
        mdp: MDP,
        view: View,
        grid: Grid | None = None,
        board: Board | None = None,
        rules: Rules | None = None,
        origin: Origin = _NO_ORIGIN,
    ) -> None:
        self.mdp, self.view, self.grid, self.board, self.rules = mdp, view, grid, board, rules
        self.origin = origin
        self.has_action_mask = not mdp.available.all()
        self._starts = np.flatnonzero(mdp.initial)
        self._start_bounds = np.cumsum(mdp.initial[self._starts])[:-1]
        self.only_start = int(self._starts[0]) if len(self._starts) == 1 else None

    @classmethod
    def of_grid(cls, grid: Grid, rules: Rules, observation: str, window: int | None = None) -> Self:
        """The world of a map, or of a family of them."""
        board = board_of(grid, rules)
        view = view_of(observation, board.n_states, board, window)  # may refuse, so it precedes the slow part
        return cls(build_mdp(grid, rules), view, grid, board, rules)

    @classmethod
    def of_model(
        cls, mdp: MDP, observation: str, window: int | None = None, board: Board | None = None
    ) -> Self:
        """The world of a model that no map and rules describe, though it may be drawn on a `board`."""
        return cls(mdp, view_of(observation, mdp.n_states, board, window), board=board)

    @cached_property
    def transitions(self) -> Transitions:
        """One view of the table, so that its dense form is built once."""
        return self.mdp.P

    def starts(self, draws: ArrayLike) -> Ints:
        """The start state for each uniform draw."""
        return self._starts.take(self._start_bounds.searchsorted(np.asarray(draws), side="right"))

    def chosen_states(self, options: dict[str, Any] | None, shape: tuple[int, ...]) -> Ints | None:
        """The start that the options of a reset ask for, as an array of `shape`, if they ask for one."""
        if unknown := set(options or ()) - {"state"}:
            raise ValueError(
                f"reset has no option {unknown.pop()!r}; options={{'state': s}} chooses the start"
            )
        if not options or options["state"] is None:
            return None
        states = self.checked_states(options["state"])
        if states.shape not in ((), shape):
            raise ValueError(
                f"options['state'] must be a state number{' or one for each environment' if shape else ''},"
                f" not {options['state']!r}; mdp.index gives the number of a cell or another name"
            )
        return np.broadcast_to(states, shape)

    def checked_states(self, states: ArrayLike) -> Ints:
        """`states` as an array, if each is a state of this world."""
        array = np.asarray(states)
        if array.size and not (
            array.dtype.kind in "iu" and 0 <= array.min() <= array.max() < self.mdp.n_states
        ):
            raise ValueError(f"a state is a whole number from 0 to {self.mdp.n_states - 1}, not {states!r}")
        return array.astype(np.int64)

    def action_mask(self, states: int | Ints) -> NDArray[np.int8]:
        """The available actions, in the form that `action_space.sample(mask)` takes."""
        mask: NDArray[np.int8] = self.mdp.available[states].astype(np.int8)
        return mask

    def no_such_action(self, given: str, where: str = "") -> ValueError:
        """The error for a step with something that is no action."""
        first = self.origin.first_action
        return ValueError(
            f"{where}an action is a whole number from {first} to {first + self.mdp.n_actions - 1},"
            f" not {given}"
        )

    def unavailable(self, state: int, action: int) -> ValueError:
        """The error for a step with an unavailable action."""
        return ValueError(
            f"{self.mdp.action_name(action)} is unavailable in {self.mdp.state_name(state)}:"
            " info['action_mask'] shows the actions that can be taken"
        )

    def renderer(self, mode: str) -> Renderer:
        """A new renderer for one agent in this world."""
        board = self.board and replace(self.board, live=self.mdp.live, model=self.mdp)
        return Renderer(board, mode, METADATA["render_fps"], self.mdp.state_name, self.origin.painter)

    def record(self, renderer: Renderer, state: int, action: int, outcome: int, reward: float) -> None:
        """Tell `renderer` of a step that drew the table's entry number `outcome`."""
        next_state, _, terminated = (column[outcome].item() for column in self.mdp.outcomes[2:])
        slip = slipped(self.board, self.mdp, state, action, next_state)
        renderer.record(action, next_state, reward, terminated, slip)

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Published:
    """The ground truth that `env.unwrapped` offers, on single and vector environments alike."""

    world: World
    s: Any

    @property
    def mdp(self) -> MDP:
        """The model that `step` samples."""
        return self.world.mdp

    @property
    def P(self) -> Transitions:
        """The transitions, as Gymnasium's nested dict and as a dense `(S, A, S)` array."""
        return self.world.transitions

    @property
    def R(self) -> Floats:
        """`(S, A)` expected immediate rewards."""
        return self.mdp.R

    @property
    def live(self) -> Bools:
        """`(S,)`, false for walls and terminal states."""
        return self.mdp.live

    @property
    def initial_state_distrib(self) -> Floats:
        """`(S,)` start distribution."""
        return self.mdp.initial

    @property
    def gamma(self) -> float:
        """The problem's discount."""
        return self.mdp.gamma

    @property
    def nS(self) -> int:
        """The number of states, under the name that course code uses."""
        return self.mdp.n_states

    @property
    def nA(self) -> int:
        """Likewise the number of actions."""
        return self.mdp.n_actions

    def action_masks(self) -> Bools:
        """The actions that can be taken now, as `MaskablePPO` asks for them."""
        masks = self.world.origin.masks
        return np.array((self.mdp.available if masks is None else masks)[self.s])

    @property
    def board(self) -> Board | None:
        """The map as arrays to draw, or `None` for a model without one."""
        return self.world.board

    @property
    def shape(self) -> tuple[int, int] | None:
        """The map's rows and columns, or `None`."""
        return None if self.board is None else (len(self.board.looks), self.board.width)

    @property
    def heights(self) -> Floats | None:
        """`(H, W)` terrain, or `None` on a flat map."""
        return None if self.board is None else self.board.heights

    @property
    def observation(self) -> str:
        """The kind of observation."""
        return self.world.view.kind

    def observe(self, states: ArrayLike) -> Any:
        """What the environment would show in each of `states`."""
        checked = self.world.checked_states(states)
        shown = self.world.view(checked.ravel())
        if isinstance(shown, np.ndarray):
            return shown.reshape(checked.shape + shown.shape[1:])
        return shown if checked.ndim else self.world.view.each(checked.ravel())[0]
