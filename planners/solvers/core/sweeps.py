"""Sweeps over a model, in whichever layout is faster for it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels import backups, tiles
from planners.kernels.graphs import spreads_fast
from planners.kernels.model import Model
from planners.kernels.packing import pack

_SMALL = 200  # live states that are too few to tell a map from a tangle, and quick to sweep either way


def mixes_fast(model: Model, live: Ints) -> bool:
    """Whether a few steps lead almost anywhere, so that neither an order of states nor tiles help."""
    if len(live) < _SMALL:
        return model.dense
    enough = min(len(live) // 2, 2000)
    probes = live[len(live) // 4 :: len(live) // 4][:3]
    return sum(spreads_fast(model.first_row, model.offsets, model.next_state, s, enough) for s in probes) > 1


class Sweeps:
    """Sweeps of the live states, or of those in `order`. Each writes `out` and returns the largest change.

    Attributes:
        optimal: `(values, out, actions)` takes the best action, and notes it in `actions` if given.
        following: `(values, out, actions)` takes the given actions.
        size: The states in a sweep.
        backups: The backups in an optimal sweep.
    """

    optimal: Callable[[Floats, Floats, Ints | None], float]
    following: Callable[[Floats, Floats, Ints], float]

    def __init__(self, model: Model, order: Ints | None = None) -> None:
        live = np.flatnonzero(model.live)
        states = (live if order is None else order[model.live[order]]).astype(np.uint32)
        kernels, layout = (backups, model) if mixes_fast(model, live) else (tiles, pack(model, fold=False))
        self.optimal = partial(kernels.optimal_sweep, layout, states)
        self.following = partial(kernels.policy_sweep, layout, states)
        self.size, self.backups = len(states), count_backups(model)


def count_backups(model: Model) -> int:
    """The available actions of live states. Those of any other state are all available."""
    rows = model.first_row[1:] - model.first_row[:-1]
    return int(rows @ model.live) - int(np.count_nonzero(-np.inf == model.R))
