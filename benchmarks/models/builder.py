"""What the generators share."""

from typing import Protocol

import numpy as np

from gridmdp_envs import MDP


class Builder(Protocol):
    """Makes a model that no planner has seen yet."""

    def __call__(self, seed: int, scale: float = 1.0) -> MDP: ...


def scaled_side(side: int, scale: float) -> int:
    """The side of a square with `scale` times the cells."""
    return max(5, round(side * float(np.sqrt(scale))))
