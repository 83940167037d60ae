"""The table as others hold it: Gymnasium's nested dict `P`, and transition matrices."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from gridmdp_envs.model.arrays import Bools, Floats, frozen
from gridmdp_envs.model.outcomes import Outcomes

MAX_DENSE_BYTES = 2**30
_NUMBER = (int, float, np.integer, np.floating)  # as in a dict, 3.0 is the key 3


class _DictAndArray(NDArrayOperatorsMixin, Mapping[int, Any]):
    """A dict when indexed by one integer or iterated over, and an array in every other use."""

    shape: tuple[int, ...]
    _dense: Floats

    def _entry(self, key: int) -> Any:
        raise NotImplementedError

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, np.ndarray) and key.ndim == 0:
            key = key.item()
        if isinstance(key, (str, *_NUMBER)) and key not in self:
            raise KeyError(key)
        return self._entry(int(key)) if key in self else self._dense[key]

    def __contains__(self, key: object) -> bool:
        return isinstance(key, _NUMBER) and bool(0 <= key < len(self) and key == int(key))

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __reversed__(self) -> Iterator[int]:
        return reversed(range(len(self)))

    def __setitem__(self, key: object, value: object) -> NoReturn:
        raise TypeError("P is read-only; P.to_dict() and np.array(P) are copies that can be edited")

    def __len__(self) -> int:
        return self.shape[0]

    def __eq__(self, other: object) -> Any:
        return Mapping.__eq__(self, other) if isinstance(other, Mapping) else self._dense == other

    def __ne__(self, other: object) -> Any:
        return not self == other if isinstance(other, Mapping) else self._dense != other

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Any:
        return np.array(self._dense, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        written = inputs[:1] if method == "at" else keywords.get("out", ())
        if any(isinstance(target, _DictAndArray) for target in written):
            raise ValueError("P is read-only; np.array(P) is a copy that can be edited")
        arrays = (x._dense if isinstance(x, _DictAndArray) else x for x in inputs)
        return getattr(ufunc, method)(*arrays, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"P has no attribute {name!r}")
        return getattr(self._dense, name)

    @property
    def ndim(self) -> int:
        return len(self.shape)


class Transitions(_DictAndArray):
    """`P[s][a]` lists `(probability, next_state, reward, terminated)`; `P[s, a, s2]` is a probability.

    Lists are made on request, and the dense `(S, A, S)` array on its first use.
    """

    def __init__(self, outcomes: Outcomes, R: Floats, live: Bools) -> None:
        self._model = outcomes, R, live
        self.shape = (*R.shape, len(R))

    @cached_property
    def _dense(self) -> Floats:  # type: ignore[override]
        outcomes, R, live = self._model
        lost, rows = _ends_in_live_state(outcomes, live), outcomes.rows()
        stays = lost & (outcomes.next_state == rows // R.shape[1])
        exits = np.logical_and.reduceat(stays, outcomes.offsets[:-1])
        if (lost & ~exits[rows]).any():
            raise ValueError(
                "this model ends episodes in states that are live, which a dense P cannot express:"
                " use mdp.to_arrays(), which adds a sink state"
            )
        dense: Floats = as_matrices(outcomes, R, np.zeros_like(live), sparse=False)[0]
        dense[exits.reshape(R.shape)] = 0  # nothing follows, so `R + gamma * P @ V` holds there too
        return frozen(dense)

    def to_dict(self) -> dict[int, dict[int, list[tuple[float, int, float, bool]]]]:
        """A copy in plain nested dicts, to edit or to save as JSON."""
        return {state: dict(actions) for state, actions in self.items()}

    def _entry(self, key: int) -> "_StateTransitions":
        return _StateTransitions(self, key)

    def _outcomes(self, state: int, action: int) -> list[tuple[float, int, float, bool]]:
        offsets, columns = self._model[0].offsets, self._model[0][1:]
        row = state * self.shape[1] + action
        span = slice(offsets[row], offsets[row + 1])
        merged: dict[tuple[int, float, bool], float] = {}
        for probability, *outcome in zip(*(column[span].tolist() for column in columns), strict=True):
            merged[tuple(outcome)] = merged.get(tuple(outcome), 0.0) + probability
        return [(min(probability, 1.0), *outcome) for outcome, probability in merged.items()]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._model

    def __repr__(self) -> str:
        return f"<transitions of {self.shape[0]} states and {self.shape[1]} actions>"


class _StateTransitions(_DictAndArray):
    """`P[s]`."""

    def __init__(self, parent: Transitions, state: int) -> None:
        self._parent, self._state = parent, state
        self.shape = parent.shape[1:]

    @property
    def _dense(self) -> Floats:  # type: ignore[override]
        rows: Floats = self._parent._dense[self._state]
        return rows

    def _entry(self, key: int) -> list[tuple[float, int, float, bool]]:
        return self._parent._outcomes(self._state, key)

    def __repr__(self) -> str:
        return repr(dict(self))


def as_matrices(table: Outcomes, R: Floats, live: Bools, sparse: bool) -> tuple[Any, Floats]:
    """The arrays for `MDP.to_arrays`."""
    n_states, n_actions = R.shape
    offsets, probability, next_state = table.offsets, table.probability, table.next_state
    to_sink = _ends_in_live_state(table, live)
    if to_sink.any():
        offsets = np.append(offsets, offsets[-1] + 1 + np.arange(n_actions))
        probability = np.append(probability, np.ones(n_actions))
        next_state = np.append(np.where(to_sink, n_states, next_state), np.full(n_actions, n_states))
        R = np.vstack([R, np.zeros(n_actions)])
        n_states += 1
    size = 8 * n_states * n_actions * n_states
    if not sparse and size > MAX_DENSE_BYTES:
        raise ValueError(
            f"a dense ({n_states}, {n_actions}, {n_states}) array takes {size / 2**30:,.1f} GiB, over the"
            " limit of 1 GiB: use mdp.to_arrays(sparse=True)"
        )
    matrix = csr_array((probability, next_state, offsets), (n_states * n_actions, n_states), copy=True)
    matrix.sum_duplicates()
    return matrix if sparse else matrix.toarray().reshape(n_states, n_actions, n_states), R.copy()


def _ends_in_live_state(table: Outcomes, live: Bools) -> Bools:
    """The outcomes whose ending a plain transition matrix would lose."""
    return table.terminated & live[table.next_state]
