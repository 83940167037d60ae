"""Sweeps over a model, in whichever layout is faster for it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels import backups, patches
from planners.kernels.graphs import is_map, probe_spread
from planners.kernels.model import Model
from planners.kernels.packing import pack
from planners.kernels.rows import shortlisted

_SMALL = 200  # live states that are too few to tell a map from a tangle, and quick to sweep either way


def mixes_fast(model: Model, live: Ints) -> bool:
    """Whether a few steps lead almost anywhere, so that neither an order of states nor patches help."""
    if model.dense or len(live) < _SMALL or is_map(model):
        return model.dense
    spreads = probe_spread(model.offsets[model.first_row], model.next_state, live)
    return sum(3 * widest > found > len(live) ** 0.5 for widest, found in spreads) > 1


class Sweeps:
    """Sweeps of the live states, or of those in `order`. Each fills `out` and returns the largest change.

    Attributes:
        size: The states in a sweep.
        backups: The backups in an optimal sweep.
    """

    def __init__(self, model: Model, order: Ints | None = None) -> None:
        live = np.flatnonzero(model.live)
        self._model = model
        self._states = (live if order is None else order[model.live[order]]).astype(np.uint32)
        self._patches = None if mixes_fast(model, live) else pack(model, fold=False)
        self.size, self.backups = len(self._states), backups.count_backups(model)

    def optimal(self, values: Floats, out: Floats, actions: Ints | None = None) -> float:
        """Take the best action in each state, and note it in `actions`."""
        if self._patches is None:
            return backups.optimal_sweep(self._model, self._states, values, out, actions)
        return patches.optimal_sweep(self._patches, self._states, values, out, actions)

    def following(self, actions: Ints) -> Callable[[Floats, Floats], float]:
        """The sweep `(values, out)` that takes `actions`."""
        if self._patches is not None:
            chosen = patches.locate(self._patches, self._states, actions.astype(np.uint32, copy=False))
            return partial(patches.policy_sweep, self._patches, self._states, *chosen)
        taken = self._model.taken(self._model.first_row[:-1] + actions)
        return partial(backups.optimal_sweep, shortlisted(self._model, taken), self._states, actions=None)
