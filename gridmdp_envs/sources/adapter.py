"""`Adapter`: one face for any environment or model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AsyncVectorEnv, VectorEnv

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools
from gridmdp_envs.observations import View, view_of
from gridmdp_envs.sources import wrappers
from gridmdp_envs.sources.families import Memory, read, split
from gridmdp_envs.sources.members import members_of
from gridmdp_envs.sources.ours import Ours
from gridmdp_envs.sources.painters import Twin
from gridmdp_envs.sources.showing import Showing, Unseeable
from gridmdp_envs.sources.source import Options, same_problem

_DEFAULTS = Options()
_NORMALIZED = "These figures are in the problem's own rewards, as they are before NormalizeReward."
_ALIASED = (
    "Some states look the same. The agent's figures are exact, but the optimum is that of an agent that sees"
    " the whole state, which no agent that acts on these observations may be able to reach."
)


class Adapter:
    """What planners, scores and pictures need of a problem. Making one may be slow, so pass it on.

    It only ever reads the user's objects. A vector environment stands for its first member.

    Attributes:
        env: The user's environment, or `None` for a bare model.
        dynamics: The model, with the problem's own discount or else with 1.
        time_limit: The steps after which an episode is truncated, or `None`.
        world: For one of our own environments, its world.
        notes: What a report must say about the meaning of its figures, in full sentences.
        board: The map, or `None` if the states lie on none.
        painter: What draws a state as another package's environment would, or `None`.
    """

    def __init__(self, problem: Any, options: Options = _DEFAULTS, memory: Memory | None = None) -> None:
        self._problem, self._options, self._reviewed = problem, options, dict[bool, Adapter | None]()
        self._vector = wrappers.layers_of(problem) if isinstance(problem, VectorEnv) else []
        first, *others = self._members()
        self._first = reading = read(first, options, memory)
        source = reading.source
        self._readings = [reading, *(read(member, options, memory, source) for member in others)]
        self._layers = [*reading.outer, *reading.core]
        if self._vector:
            self._check_vector()
        self._showing = Showing(source, reading.core, reading.outer, self._vector)
        self.env = problem if isinstance(problem, gym.Env | VectorEnv) else None
        self.dynamics, self.time_limit = source.mdp, reading.time_limit
        self.world, self.painter = source.world, source.painter
        self.board = source.board and replace(source.board, model=source.mdp)
        is_normalized = wrappers.normalizers(self._layers) or wrappers.normalizers(self._vector)
        self.notes = source.notes + (_NORMALIZED,) * bool(is_normalized)

    def mdp(self, gamma: float | None = None) -> MDP:
        """The model, with `gamma` in place of its own discount. A problem that has none needs it."""
        if gamma is None and self._first.discount is None:
            name = type(self._problem if self.env is None else self._layers[-1]).__name__
            raise ValueError(f"{name} has no discount of its own: pass gamma=")
        return self.dynamics.replace(gamma=self._first.discount if gamma is None else gamma)

    @property
    def space(self) -> gym.Space[Any]:
        """The space of one observation."""
        name = "single_observation_space" if self._vector else "observation_space"
        space = getattr(self.env, name, None)
        return Discrete(self.dynamics.n_states) if space is None else space

    @property
    def first_action(self) -> int:
        """What `step` calls the model's action 0."""
        space = getattr(self.env, "single_action_space" if self._vector else "action_space", None)
        return int(space.start) if isinstance(space, Discrete) else 0

    @property
    def shows_numbers(self) -> bool:
        """Whether each observation is the number of its state."""
        return self._first.source.shows_numbers and not self._showing.filters

    @property
    def has_own_numbers(self) -> bool:
        """Whether the environment itself numbers its states, whatever its wrappers then show."""
        return self._first.source.shows_numbers

    @property
    def view(self) -> View | None:
        """What makes a whole batch of observations in one call, if no wrapper has to see each of them."""
        if self.shows_numbers:
            return view_of("state", self.dynamics.n_states, None)
        source = self._first.source
        return source.world.view if isinstance(source, Ours) and not self._showing.filters else None

    @property
    def has_masks(self) -> bool:
        """Whether the environment has a method `action_masks` that says more than the model does."""
        owner = next((layer for layer in self._layers if wrappers.has_own(layer, "action_masks")), None)
        return owner is not None and not (Ours.reads(owner) and owner.world.masks is None)

    def twin(self) -> Twin:
        """A new environment to play the problem's episodes on."""
        return self._first.source.twin(self._first.core)

    def seeing(self, masks: bool = False) -> "Adapter":
        """An adapter whose states decide the observations, and if asked the `masks` too.

        That is this one, unless a wrapper has a memory or draws at random; then the model grows to hold that.
        """
        masks = masks and self.has_masks
        if masks not in self._reviewed:
            self._reviewed[masks] = self._review(masks)
        return self._reviewed[masks] or self

    def observations(self, states: Sequence[int]) -> Iterator[Any]:
        """What the environment would show in each of `states`. Ask the adapter that `seeing` gives."""
        return self._showing.observations(states)

    def masks(self, states: Sequence[int]) -> Bools:
        """`(len(states), A)`, the actions that the environment would allow in each of `states`."""
        return self._showing.masks(states) if self.has_masks else self.dynamics.available[np.array(states)]

    def state(self) -> Any:
        """The state that the environment is in; for a vector environment, each member's."""
        if not self._vector or self._first.core[-1] is self._vector[-1]:
            return self._first.source.locate(self._first.core)
        if not self._is_async:
            return np.array([reading.source.locate(reading.core) for reading in self._readings])
        if not self._first.source.shows_all and self.world is None:
            raise ValueError("the state of a member in another process cannot be read: wrap each member")
        return np.array(self._vector[-1].get_attr("s"))

    def is_current(self) -> bool:
        """Whether the environment is known not to have been edited since it was read."""
        pairs = zip(self._members(), self._readings, strict=True)
        return all(known.source.describes(split(member, self._options.whole)[1]) for member, known in pairs)

    @property
    def _is_async(self) -> bool:
        return bool(self._vector) and isinstance(self._vector[-1], AsyncVectorEnv)

    def _members(self) -> list[Any]:
        return (members_of(self._vector[-1]) or self._vector[-1:]) if self._vector else [self._problem]

    def _review(self, masks: bool) -> "Adapter | None":
        """`None` if this adapter will do."""
        filters = self._showing.filters
        learning = [layer for layer in self._layers if hasattr(layer, "update_running_mean")]
        if self._is_async and (learning := [layer for layer in learning if layer in filters]):
            raise Unseeable(learning, "its statistics are in another process")
        try:
            aliased = self._showing.review(np.flatnonzero(self.dynamics.live).tolist(), masks)
        except Unseeable:
            if self._options.whole or (filters and not any(layer in self._layers for layer in filters)):
                raise
            try:
                whole = Adapter(self._problem, replace(self._options, whole=True))
            except ValueError as error:
                raise Unseeable(filters or self._layers[:1], str(error)) from None
            return whole.seeing(masks)
        self.notes += (_ALIASED,) * (aliased and _ALIASED not in self.notes)
        return None

    def _check_vector(self) -> None:
        aids, first = wrappers.normalizers(self._vector), self._first
        for layer in self._vector[:-1]:
            if not (wrappers.keeps_dynamics(layer) or layer in aids):
                raise ValueError(
                    f"the vector wrapper {type(layer).__name__} may change rewards, actions or dynamics. Pass"
                    " a single environment with the same changes; or, if the wrapper only watches, set"
                    " keeps_model = True on its class"
                )
        for index, member in enumerate(self._readings):
            for what, is_same in (
                ("model", same_problem(member.source.mdp, first.source.mdp)),
                ("time limit", member.time_limit == first.time_limit),
                ("discount", member.discount == first.discount),
            ):
                if not is_same:
                    raise ValueError(
                        f"member {index} of the vector environment has another {what} than member 0:"
                        " pass, or wrap, each member by itself"
                    )

    def __reduce__(self) -> tuple[Any, ...]:
        return Adapter, (self._problem, self._options)
