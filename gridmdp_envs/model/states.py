"""Sets of states and distributions over them, as users give them."""

from collections.abc import Set

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model.arrays import Bools, Floats
from gridmdp_envs.model.outcomes import ROW_SUM_TOLERANCE


def state_mask(states: ArrayLike, n_states: int, name: str) -> Bools:
    """A new `(S,)` mask from a state, a collection of states or a mask."""
    given = np.asarray(list(states) if isinstance(states, Set) else states)
    if n_states > 2 and given.shape == (n_states,) and np.isin(given, (0, 1)).all():
        given = given.astype(bool)  # as a list of states it would repeat itself
    if given.dtype == bool:
        if given.shape != (n_states,):
            raise ValueError(f"{name} as a mask must have shape ({n_states},), not {given.shape}")
        return given.copy()
    if given.size and (given.dtype.kind not in "iu" or given.ndim > 1):
        raise ValueError(f"{name} must be a list of state numbers or a boolean mask")
    outside = (given < 0) | (given >= n_states)
    if outside.any():
        raise ValueError(f"{name}: state {given[outside].flat[0]} is not in 0..{n_states - 1}")
    mask = np.zeros(n_states, bool)
    mask[given.astype(int)] = True
    return mask


def start_distribution(initial: ArrayLike | None, live: Bools) -> Floats:
    """A new `(S,)` distribution from one state or from probabilities; by default, even over live states."""
    if initial is None:
        weights = (live if live.any() else ~live).astype(float)
    elif np.ndim(initial) == 0:
        weights = state_mask(initial, len(live), "initial").astype(float)
    else:
        weights = np.asarray(initial, float)
        if weights.shape != live.shape:
            raise ValueError(f"initial must be a state or have shape {live.shape}, not {weights.shape}")
        if not weights.min() >= 0:
            state = np.argmin(weights >= 0)
            raise ValueError(f"initial: state {state} has probability {weights[state]}")
        if not abs(weights.sum() - 1) <= ROW_SUM_TOLERANCE:
            raise ValueError(f"initial: probabilities sum to {weights.sum():.9g}, not 1")
    distribution: Floats = weights / weights.sum()
    return distribution
