"""Models held as transition and reward arrays, as other toolboxes hold them."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse, vstack

from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.model.given import is_pandas, plain
from gridmdp_envs.model.names import Numbers
from gridmdp_envs.model.outcomes import (
    Outcomes,
    check_row_count,
    checked,
    with_self_loops,
    with_unavailable_actions,
)
from gridmdp_envs.model.states import States, state_mask
from gridmdp_envs.sources.endings import ending_where_absorbed, final_rewards, paying_on_leaving

_MAX_EMPTY = 1_000_000  # rows for which a sparse input takes room but gives nothing


def read_arrays(P: Any, R: Any, terminal: States | None, actions_first: bool | None) -> dict[str, Any]:
    """The arguments of `MDP`, but for the discount and the goals."""
    (P, shape), (R, reward_shape) = _shaped(P, "P"), _shaped(R, "R")
    n_states, n_actions, actions_first = _layout(shape, isinstance(P, list) or actions_first)
    check_row_count(n_states, n_actions)
    states, actions = Numbers(n_states), Numbers(n_actions)
    ends = state_mask(() if terminal is None else terminal, states, "terminal")
    # Each row that is followed needs an entry in P, or one in R that marks it unavailable.
    _check_filled(P, shape, max(n_states - int(np.count_nonzero(ends)), 1) * n_actions - _entries(R))

    n_rows = n_states * n_actions
    source_row = np.arange(n_rows)
    if actions_first:
        source_row = source_row.reshape(n_actions, n_states).T.ravel()
    matrix = csr_array(_stacked(P), dtype=float)[source_row]
    unrewarded = np.zeros(matrix.nnz)
    table = Outcomes(matrix.indptr, matrix.data, matrix.indices, unrewarded, unrewarded != 0)

    if reward_shape in ((n_states,), (n_states, 1), (n_states, n_actions), (n_rows,)):
        by_row = (R.toarray() if issparse(R) else R).ravel()
        if reward_shape in ((n_states,), (n_states, 1)):
            by_row = np.repeat(by_row, n_actions)
        elif reward_shape == (n_rows,):
            by_row = by_row[source_row]
        table = table._replace(reward=np.repeat(by_row, np.diff(table.offsets)))
        unavailable = np.isneginf(by_row)
    elif reward_shape == shape:
        R, by_row = _stacked(R), None
        R = csr_array(R, dtype=float) if issparse(R) else R
        table = table._replace(reward=R[source_row[table.rows()], table.next_state])
        unavailable = np.zeros(n_rows, bool) if issparse(R) else R.max(1)[source_row] == -np.inf
    else:
        raise ValueError(
            f"R must have shape ({n_states},), ({n_states}, {n_actions}) or, like P, {shape};"
            f" not {reward_shape}"
        )
    by_state = reward_shape in ((n_states,), (n_states, 1)) and reward_shape != (n_states, n_actions)
    final = final_rewards(table, by_row, ends, by_state)

    # Rows that are never followed may hold anything, so they are replaced before the check.
    table = with_self_loops(table, n_actions, unavailable, -np.inf, ends=False)
    table = with_self_loops(table, n_actions, np.repeat(ends, n_actions), 0.0, ends=True)
    table = checked(with_unavailable_actions(table, n_actions), states, actions)
    table, absorbing = ending_where_absorbed(table, n_actions)
    model = {"outcomes": table, "n_actions": n_actions, "absorbing": absorbing & ~ends}
    if final.any():
        starts = ~absorbing if not absorbing.all() else absorbing
        model["outcomes"] = paying_on_leaving(table, n_actions, ends, final)
        model["initial"] = starts / starts.sum()
    return model


def spread_pairs(P: Any, R: Any, s_indices: ArrayLike, a_indices: ArrayLike) -> tuple[Any, Floats]:
    """`(S*A, S)` and `(S, A)` arrays from ones with a row for each available state-action pair."""
    given: dict[str, Any] = {"P": P, "R": R, "s_indices": s_indices, "a_indices": a_indices}
    labelled = [name for name, part in given.items() if is_pandas(part)]
    for name in labelled if len(labelled) < len(given) else ():
        if not given[name].index.is_monotonic_increasing:
            raise ValueError(
                f"the index of {name} is out of order, and not every array of the pairs has one:"
                " pass its .sort_index() to go by label, or its .to_numpy() to go by position"
            )
    (P, shape), rewards = _shaped(P, "P"), np.asarray(plain(R, "R"), float)
    states, actions = np.asarray(plain(s_indices, "s_indices")), np.asarray(plain(a_indices, "a_indices"))
    if len(shape) != 2 or not rewards.shape == states.shape == actions.shape == shape[:1]:
        raise ValueError(
            "for L state-action pairs, P must have shape (L, S), and R, s_indices and a_indices (L,);"
            f" not {shape}, {rewards.shape}, {states.shape} and {actions.shape}"
        )
    if states.dtype.kind not in "iu" or states.min() < 0 or states.max() >= shape[1]:
        raise ValueError(f"s_indices must be whole numbers from 0 to {shape[1] - 1}")
    if actions.dtype.kind not in "iu" or actions.min() < 0:
        raise ValueError("a_indices must be whole numbers from 0 up")
    n_states, n_actions = shape[1], int(actions.max()) + 1
    _check_filled(P, shape, n_states)
    if n_states * n_actions > 10 * _MAX_EMPTY and 2 * (used := len(np.unique(actions))) < n_actions:
        raise ValueError(
            f"a_indices runs up to {n_actions - 1:,} but holds only {used:,} different actions, and every"
            " number takes room in every state: number the actions from 0 without gaps"
        )
    check_row_count(n_states, n_actions)
    table = np.full((n_states, n_actions), -np.inf)
    rows = np.ravel_multi_index((states, actions), table.shape)
    times = np.bincount(rows)
    if times.max() > 1:
        state, action = divmod(int(times.argmax()), n_actions)
        raise ValueError(f"state {state}, action {action}: the pair is listed {times.max()} times")
    table.flat[rows] = rewards
    placing = csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (table.size, len(rows)))
    return placing @ csr_array(P), table


def _shaped(array: Any, name: str) -> tuple[Any, tuple[int, ...]]:
    """`array` as a dense or sparse array, or as a list of matrices if any is sparse; and its shape."""
    if isinstance(array, np.ndarray) and array.dtype == object:  # as pymdptoolbox keeps its matrices
        array = list(array)
    array = plain(array, name)
    if issparse(array):
        return array, tuple(map(int, array.shape))
    if isinstance(array, list) and any(map(issparse, array)):
        shapes = {np.shape(part) for part in array}
        if len(shapes) > 1:
            raise ValueError(f"the matrices in {name} differ in shape: {sorted(shapes)}")
        return array, (len(array), *map(int, shapes.pop()))
    try:
        dense = np.asarray(array, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from None
    return dense, dense.shape


def _stacked(array: Any) -> Any:
    """What `_shaped` gave, as one matrix."""
    if isinstance(array, list):
        return vstack([csr_array(part) for part in array], format="csr")
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])


def _layout(shape: tuple[int, ...], actions_first: bool | None) -> tuple[int, int, bool]:
    """S, A, and whether the rows of a `P` of this shape go action by action."""
    if len(shape) == 2 and min(shape) > 0 and shape[0] % shape[1] == 0:
        return shape[1], shape[0] // shape[1], bool(actions_first)
    if len(shape) == 3 and min(shape) > 0:
        if actions_first is None:
            if shape[0] == shape[1] == shape[2] > 1:
                raise ValueError(
                    f"P has shape {shape}, which does not tell states from actions:"
                    " pass actions_first=True for (A, S, S) or actions_first=False for (S, A, S)"
                )
            actions_first = shape[1] == shape[2]
        if shape[1 if actions_first else 0] == shape[2]:
            return shape[2], shape[0 if actions_first else 1], actions_first
    raise ValueError(
        f"P has shape {shape}, but must be (S, A, S), (A, S, S) with actions first,"
        " a list of A sparse (S, S) matrices, or (S*A, S). For one row per state-action pair, pass"
        " s_indices= and a_indices="
    )


def _check_filled(P: Any, shape: tuple[int, ...], needed: int) -> None:
    """Refuse a sparse `P` whose shape is far larger than its entries could fill."""
    if needed - (entries := _entries(P)) > _MAX_EMPTY:
        raise ValueError(
            f"P has shape {shape} but only {entries:,} entries, too few to give each of its states and"
            " actions probabilities that sum to 1"
        )


def _entries(array: Any) -> int:
    """How many numbers are stored in what `_shaped` gave."""
    return sum(map(_entries, array)) if isinstance(array, list) else int(np.size(array))
