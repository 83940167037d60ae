"""Our own environments, whose `step` samples their model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gridmdp_envs.env import GridMDPEnv
from gridmdp_envs.sources import wrappers
from gridmdp_envs.sources.copies import shallow_copy
from gridmdp_envs.sources.members import members_of
from gridmdp_envs.sources.source import Source, Visit
from gridmdp_envs.sources.tabulation.branching import Forbidden
from gridmdp_envs.vector import GridMDPVectorEnv
from gridmdp_envs.world import Published, World

_BYTES_AT_ONCE = 2**22


class Ours(Source):
    """A single or native vector environment of ours, with none of its code overridden."""

    world: World

    def __init__(self, env: Published) -> None:
        self.world, self.mdp = env.world, env.world.mdp
        self.board = env.board and replace(env.board, live=env.live)
        self.shows_numbers, self.shows_all = env.observation == "state", env.world.view.tells_apart
        self.painter, self.notes = env.world.painter, env.world.notes
        if isinstance(env, GridMDPVectorEnv):
            self.time_limit = env.max_episode_steps

    @staticmethod
    def reads(env: object) -> bool:
        """Whether `env` is of this family."""
        return wrappers.follows(env, GridMDPEnv) or wrappers.follows(env, GridMDPVectorEnv)

    def visit(self, layers: Sequence[Any], states: Sequence[int], thorough: bool) -> Iterator[Visit]:
        placed, view = [shallow_copy(layers[0])], self.world.view
        placed[0].np_random = Forbidden()
        size = max(1, min(4096, _BYTES_AT_ONCE // view.nbytes))
        for first in range(0, len(states), size):
            chunk = states[first : first + size]
            for state, observation in zip(chunk, view.each(np.array(chunk)), strict=True):
                placed[0].s = state
                yield Visit(state, placed, observation)

    def locate(self, layers: Sequence[Any]) -> Any:
        return layers[0].s

    def describes(self, layers: Sequence[Any]) -> bool:
        return len(layers) == 1 and self.reads(layers[0]) and layers[0].world is self.world


def to_text(env: wrappers.AnyEnv) -> str:
    """The map of a gridworld, as text that `layout=` and `layout_file=` read back.

    The text holds the cells only, so pass the same `tiles=` and rules to read it back. A family of maps,
    or an environment that is no gridworld, is refused.
    """
    source = (members_of(env.unwrapped) or [env])[0].unwrapped
    if not isinstance(source, Published) or source.world.grid is None:
        raise ValueError(f"{source} is not one of the gridworlds, so it has no map to write")
    return source.world.grid.to_text()
