"""`World`: a model with the map that it came from, and what an environment publishes of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridmdp_envs.grid.grid import Grid
from gridmdp_envs.grid.rules import Rules
from gridmdp_envs.model import MDP, Transitions
from gridmdp_envs.model.arrays import Bools, Floats, Ints
from gridmdp_envs.observations import View
from gridmdp_envs.rendering import Board, Renderer
from gridmdp_envs.rendering.renderer import MODES
from gridmdp_envs.rendering.slips import slipped

METADATA: dict[str, Any] = {"render_modes": list(MODES), "render_fps": 4}

Painter: TypeAlias = Callable[[int, str], Any]
"""From a state and a render mode to a picture or text, or to `None` if that mode is not on offer."""


@dataclass(eq=False)
class World:
    """Everything about an environment that no step or reset changes.

    Attributes:
        board: The map to draw, if there is one.
        grid, rules: What the model was built from, if it is a gridworld.
        first_action: What `step` calls the model's action 0.
        masks: `(S, A)`, what the `action_masks` of the environment that was tabulated returned.
        painter: Draws that environment's pictures.
        notes: What a report must say about the meaning of its figures.
    """

    mdp: MDP
    view: View
    board: Board | None = None
    grid: Grid | None = None
    rules: Rules | None = None
    first_action: int = 0
    masks: Bools | None = None
    painter: Painter | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.has_action_mask = not self.mdp.available.all()
        self._starts = np.flatnonzero(self.mdp.initial)
        self._start_bounds = np.cumsum(self.mdp.initial[self._starts])[:-1]
        self.only_start = int(self._starts[0]) if len(self._starts) == 1 else None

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
            raise ValueError(f"reset has no option {unknown.pop()!r}; its option 'state' chooses the start")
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
        last = self.mdp.n_states - 1
        if array.size and not (array.dtype.kind in "iu" and 0 <= array.min() <= array.max() <= last):
            raise ValueError(f"a state is a whole number from 0 to {last}, not {states!r}")
        return array.astype(np.int64)

    def action_mask(self, states: int | Ints) -> NDArray[np.int8]:
        """The available actions, in the form that `action_space.sample(mask)` takes."""
        mask: NDArray[np.int8] = self.mdp.available[states].astype(np.int8)
        return mask

    def no_such_action(self, given: str, where: str = "") -> ValueError:
        """The error for a step with something that is no action."""
        first, last = self.first_action, self.first_action + self.mdp.n_actions - 1
        return ValueError(f"{where}an action is a whole number from {first} to {last}, not {given}")

    def unavailable(self, state: int, action: int) -> ValueError:
        """The error for a step with an unavailable action."""
        return ValueError(
            f"{self.mdp.action_name(action)} is unavailable in {self.mdp.state_name(state)}:"
            " info['action_mask'] shows the actions that can be taken"
        )

    def renderer(self, mode: str) -> Renderer:
        """A new renderer for one agent in this world."""
        board = self.board and replace(self.board, live=self.mdp.live, model=self.mdp)
        return Renderer(board, mode, METADATA["render_fps"], self.mdp.state_name, self.painter)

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
        masks = self.world.masks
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
