"""Sets of states and distributions over them, as users give them."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridmdp_envs.model.arrays import Bools, Floats
from gridmdp_envs.model.given import is_pandas, plain
from gridmdp_envs.model.names import Cells, Names, quoted
from gridmdp_envs.model.outcomes import ROUNDED_ZERO, ROW_SUM_TOLERANCE

States: TypeAlias = ArrayLike | Hashable | Iterable[Hashable] | Callable[[Any], object]
Start: TypeAlias = ArrayLike | Hashable | Mapping[Any, float]


def state_mask(given: Any, states: Names, what: str) -> Bools:
    """A new `(S,)` mask from a state, a collection of states, a mask, or a test of a state's name."""
    if isinstance(given, tuple) and isinstance(states, Cells) and given in states:
        raise ValueError(
            f"{what}={given} could be one cell or two state numbers: write [{given}] or {list(given)}"
        )
    if _is_one_state(given, states):
        given = {given}
    elif callable(given):
        return np.array([bool(given(state)) for state in states])
    elif isinstance(given, Mapping):
        given = {state for state, marked in given.items() if marked}
    elif is_pandas(given) and not _is_mask(given.tolist(), states, what):
        given = given.tolist()
    else:
        given = plain(given, what, states)
    if isinstance(given, np.ndarray):
        if len(states) > 2 and given.shape == (len(states),) and _all_zero_or_one(given):
            return given.astype(bool)
        given = np.atleast_1d(given).tolist()
    if isinstance(given, Sequence) and _is_mask(given, states, what):
        return np.array(given, bool)
    mask = np.zeros(len(states), bool)
    mask[[_number(state, states, what) for state in given]] = True
    return mask


def start_distribution(initial: Any, states: Names, live: Bools) -> Floats:
    """A new `(S,)` distribution from a state, a dict or an array; by default, even over the live states."""
    weights = np.zeros(len(states))
    if initial is None:
        even = live if live.any() else ~live
        weights[even] = 1 / even.sum()
    elif isinstance(initial, Mapping) or is_pandas(initial):
        for state, probability in initial.items():
            if probability:
                weights[_number(state, states, "initial")] += probability
    elif _is_one_state(initial := plain(initial, "initial"), states) or (
        isinstance(initial, tuple) and len(initial) != len(states)
    ):
        weights[_number(initial, states, "initial")] = 1
    elif np.ndim(initial) == 0:
        weights[_number(initial.item(), states, "initial")] = 1
    else:
        weights = np.asarray(initial, float)
    if weights.shape != live.shape:
        raise ValueError(f"initial must be a state or have shape {live.shape}, not {weights.shape}")
    if not weights.min() >= -ROUNDED_ZERO:
        number = int(np.argmin(weights >= -ROUNDED_ZERO))
        raise ValueError(f"initial: state {quoted(states[number])} has probability {weights[number]}")
    if not abs(weights.sum() - 1) <= ROW_SUM_TOLERANCE:
        raise ValueError(f"initial: probabilities sum to {weights.sum():.9g}, not 1")
    distribution: Floats = np.maximum(weights, 0)
    distribution /= distribution.sum()
    return distribution


def _is_one_state(given: object, states: Names) -> bool:
    if isinstance(given, Hashable) and given in states:
        return True
    return isinstance(given, str) or not (isinstance(given, Iterable) or callable(given))


def _is_mask(given: Sequence[Any], states: Names, what: str) -> bool:
    """Whether `given` marks every state true or false, where it might also list some states."""
    if len(given) and all(isinstance(mark, bool | np.bool_) for mark in given):
        if len(given) != len(states):
            raise ValueError(f"{what} as a mask must have shape ({len(states)},), not ({len(given)},)")
        return True
    if len(given) != len(states) or not all(np.isscalar(mark) and mark in (0, 1) for mark in given):
        return False
    if len(given) == 2 and given[0] != given[1]:
        raise ValueError(
            f"{what}={list(given)} could be a mask or both states: write {[*map(bool, given)]} or {{0, 1}}"
        )
    return list(given) != [0]  # any other would, as a list of states, repeat itself or be out of range


def _all_zero_or_one(given: NDArray[Any]) -> bool:
    return given.dtype == bool or (given.dtype.kind in "iuf" and bool(((given == 0) | (given == 1)).all()))


def _number(state: object, states: Names, what: str) -> int:
    if (number := states.find(state)) is None:
        raise ValueError(f"{what}: state {quoted(state)} is not among the states, {states!r}")
    return number
