"""The one environment class: it samples a model's table."""

from copy import copy
from operator import index
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from gridmdp_envs.model.numbers import whole_number
from gridmdp_envs.rendering.summary import summary
from gridmdp_envs.sampling import reseed
from gridmdp_envs.world import METADATA, Published, World

_NOT_STARTED = -1


class GridMDPEnv(Published, gym.Env[Any, Any]):
    """An environment whose every step is drawn from `mdp`. Make one with `gym.make`.

    It can be pickled or deep-copied in mid-episode, and the copy continues identically.

    Attributes:
        s: The number of the current state, which may be set.
        renderer: What draws the episode, or `None` without a `render_mode`.
    """

    metadata = METADATA

    def __init__(self, world: World, render_mode: str | None = None) -> None:
        self.world = world
        self.metadata = dict(METADATA)
        self.observation_space = world.view.space()
        self.action_space = spaces.Discrete(world.mdp.n_actions, start=world.first_action)
        self.render_mode = render_mode
        self.renderer = None if render_mode is None else world.renderer(render_mode)
        self.s = _NOT_STARTED
        self._n_actions, self._first_action = world.mdp.n_actions, world.first_action
        self._elapsed = 0  # counted only where rewards decay
        has_more = world.has_action_mask or world.mdp.reward_decay is not None or render_mode is not None
        self._is_plain = self.observation == "state" and not has_more
        self._table = self._table_views()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode; `options={"state": s}` starts it in the state with the number `s`.

        `seed` fixes the draws, which are independent of those of `default_rng(seed)`. It never changes a map.
        """
        chosen = self.world.chosen_states(options, ()) if options else self.world.only_start
        if seed is not None:
            super().reset(seed=(seed := whole_number("seed", seed, 0)))
            reseed(self.np_random, [seed])
        if chosen is None:
            chosen = self.world.starts(self.np_random.random())
        self.s, self._elapsed = int(chosen), 0
        if self.renderer is not None:
            self.renderer.begin(self.s)
        return self._show()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Draw one outcome of `action` from the model.

        It raises before the first `reset`, and on an action that is out of range, not a whole number or
        unavailable. If the model has unavailable actions, `info["action_mask"]` shows the others.
        """
        try:
            number = index(action) - self._first_action
        except TypeError:
            number = -1
        if not 0 <= number < self._n_actions:
            raise self.world.no_such_action(repr(action))
        state = self.s
        if state < 0:
            raise ResetNeeded("call reset() before step()")

        offsets, probability, next_state, reward, terminated = self._table
        row = state * self._n_actions + number
        outcome = offsets[row]
        left = (self._np_random or self.np_random).random() - probability[outcome]
        while left >= 0.0 and outcome + 1 < offsets[row + 1]:
            outcome += 1
            left -= probability[outcome]

        if self._is_plain:
            self.s = state = next_state[outcome]
            return state, reward[outcome], terminated[outcome], False, {}
        if reward[outcome] == -np.inf:
            raise self.world.unavailable(state, number)
        self.s, paid = next_state[outcome], reward[outcome]
        if (decay := self.world.mdp.reward_decay) is not None:
            self._elapsed += 1
            paid -= self._elapsed * decay.item(outcome)
        if self.renderer is not None:
            self.world.record(self.renderer, state, number, outcome, paid)
        observation, info = self._show()
        return observation, paid, terminated[outcome], False, info

    def render(self) -> Any:
        """A picture or text of the episode, as `render_mode` asks."""
        if self.renderer is None:
            gym.logger.warn("render() draws nothing without a mode: pass render_mode= to gym.make")
            return None
        if self.s < 0:
            raise ResetNeeded("call reset() before render()")
        return self.renderer.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        if self.renderer is not None:
            self.renderer.close()

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        """For a notebook: the map with the agent on it, or without a map the model's table."""
        renderer = copy(self.renderer) if self.renderer else self.world.renderer("rgb_array")
        return summary(self.mdp, renderer, None if self.s < 0 else self.s)

    def _show(self) -> tuple[Any, dict[str, Any]]:
        if self._is_plain:
            return self.s, {}
        if self.render_mode == "human":
            self.render()
        observation = self.s if self.observation == "state" else self.world.view.each(np.array([self.s]))[0]
        info = {"action_mask": self.world.action_mask(self.s)} if self.world.has_action_mask else {}
        return observation, info

    def _table_views(self) -> tuple[Any, ...]:
        """The table's columns as memoryviews, which yield plain Python numbers and copy nothing."""
        return tuple(column.data for column in self.mdp.outcomes)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_table"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._table = self._table_views()
