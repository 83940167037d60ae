"""A model in the form that compiled code samples."""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model import MDP, Outcomes
from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.sampling import BatchSampler
from planners.kernels.jit import inlined
from planners.learners.rule import as_int
from planners.scoring.cache import per_model


class Simulator(NamedTuple):
    """A model, ready to be sampled. Each `cumulative` array holds running sums of probabilities."""

    outcomes: Outcomes
    cumulative: Floats
    starts: Ints
    start_cumulative: Floats
    gamma: float


@per_model
def simulator(mdp: MDP) -> Simulator:
    """The simulator of `mdp`."""
    starts, cumulative = np.flatnonzero(mdp.initial), BatchSampler(mdp.outcomes).cumulative
    return Simulator(mdp.outcomes, cumulative, starts, np.cumsum(mdp.initial[starts]), mdp.gamma)


@inlined
def bisect(cumulative: Floats, first: int, count: int, chance: float) -> int:
    """Draw from `count` running sums. No branch depends on `chance`, since none could be predicted."""
    while count > 1:
        half = count >> 1
        first += half * int(cumulative[np.uint64(first + half - 1)] <= chance)
        count -= half
    return first


@inlined
def draw_start(model: Simulator, chance: float) -> int:
    """A first state."""
    return int(model.starts[bisect(model.start_cumulative, as_int(0), len(model.starts), chance)])


@inlined
def draw_outcome(model: Simulator, row: int, chance: float) -> np.uint64:
    """The place in `model.outcomes` of what follows the state and action of `row`."""
    first, last = model.outcomes.offsets[np.uint64(row)], model.outcomes.offsets[np.uint64(row + 1)]
    return np.uint64(bisect(model.cumulative, first, last - first, chance))
