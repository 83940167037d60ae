"""What to tabulate, and how."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
from gymnasium.spaces import Discrete
from gymnasium.vector import VectorEnv

from gridmdp_envs.env import GridMDPEnv
from gridmdp_envs.sources import wrappers
from gridmdp_envs.sources.copies import Copier
from gridmdp_envs.sources.source import Options


@dataclass(frozen=True, kw_only=True)
class Job(Options):
    """What to tabulate.

    Attributes:
        layers: The user's environment and those inside it, which are only ever read.
        left_out: The wrappers among them that play no part.
        time_limit: That of the wrappers which are left out or lie further outside.
        samples: If the draws cannot be listed, how often each action is tried instead; otherwise 0.
    """

    layers: Sequence[Any]
    left_out: Sequence[Any]
    time_limit: int | None
    samples: int = 0

    @property
    def title(self) -> str:
        """The environment in words."""
        kept = [type(layer).__name__ for layer in self.kept]
        return kept[-1] + (f" under {', '.join(kept[:-1])}" if kept[:-1] else "")

    @property
    def kept(self) -> list[Any]:
        """The layers that are not left out."""
        return [layer for layer in self.layers if layer not in self.left_out]

    @property
    def actions(self) -> range:
        """The actions, as `step` takes them."""
        space = self.layers[0].action_space
        return range(space.start, space.start + space.n)

    def copy(self, for_generator: Callable[[Any], object] | None = None) -> tuple[list[Any], Copier]:
        """A private copy of each layer, which opens no window; and what made them."""
        copier = Copier(for_generator)
        layers = copier.chain(self.layers, self.left_out)
        if isinstance(layers[-1], GridMDPEnv):
            layers[-1].renderer = None
        if vars(layers[-1]).get("render_mode") == "human":
            layers[-1].render_mode = None
        return layers, copier


def job_for(outer: list[Any], core: list[Any], options: Options) -> Job:
    """The job of tabulating the layers `core`, which lie inside the wrappers `outer`."""
    name, space = type(core[-1]).__name__, getattr(core[0], "action_space", None)
    if isinstance(core[-1], VectorEnv):
        raise ValueError(f"the code of the vector environment {name} cannot be checked: pass a single one")
    if not isinstance(space, Discrete):
        raise ValueError(
            f"cannot tabulate {name}: its actions are {space}, not Discrete. If they are finitely many,"
            " number them with an ActionWrapper"
        )
    left_out = [layer for layer in wrappers.normalizers([*outer, *core]) if layer in core]
    for count, layer in enumerate(core[:-1]):
        is_read = isinstance(layer, gym.wrappers.TimeLimit) and any(
            wrappers.reads_truncation(other) for other in core[:count] if other not in left_out
        )
        left_out += [layer] * (wrappers.is_bystander(layer) and not is_read)
    limit = wrappers.time_limit([*outer, *left_out])
    return Job(layers=core, left_out=left_out, time_limit=limit, **vars(options))
