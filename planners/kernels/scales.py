"""How small the numbers in a model and its values get."""

import numpy as np

from gridmdp_envs.model.arrays import Floats
from planners.kernels.backups import best_action
from planners.kernels.jit import kernel
from planners.kernels.model import Model, span


@kernel
def smallest_nonzero(numbers: Floats) -> float:
    """The least size other than 0, or `inf`."""
    least = np.inf
    for number in numbers:
        if 0 < abs(number) < least:
            least = abs(number)
    return least


@kernel
def least_scale(model: Model, values: Floats, least: float) -> float:
    """The smallest scale of a live state, or `least` if that is less.

    A state's scale is its best backup with every term counted positive, as a value may be near 0 by chance.
    """
    for state in range(len(values)):
        if model.live[state] and abs(values[state]) < least:
            scale = 0.0
            for k in span(model.offsets, best_action(model, values, state)[1]):
                ahead = 0.0 if model.terminated[k] else model.gamma * values[model.next_state[k]]
                scale += model.probability[k] * (abs(model.reward[k]) + abs(ahead))
            least = min(least, scale)
    return least
