"""Between the table of outcomes and the transition matrices that other toolboxes use."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse, vstack

from gridmdp_envs.model.arrays import Bools, Floats
from gridmdp_envs.model.names import Numbers
from gridmdp_envs.model.outcomes import Outcomes, checked, with_self_loops, with_unavailable_actions
from gridmdp_envs.model.states import state_mask

MAX_DENSE_BYTES = 2**30


def read(P: Any, R: Any, terminal: ArrayLike | None, actions_first: bool | None) -> tuple[Outcomes, int]:
    """The table and the number of actions for `MDP.from_arrays`."""
    stacked, shape, actions_first = _stack_transitions(P, actions_first)
    n_rows, n_states = stacked.shape
    n_actions = n_rows // n_states
    source_row = np.arange(n_rows)
    if actions_first:
        source_row = source_row.reshape(n_actions, n_states).T.ravel()
    matrix = csr_array(stacked, dtype=float)[source_row]
    unrewarded = np.zeros(matrix.nnz)
    table = Outcomes(matrix.indptr, matrix.data, matrix.indices, unrewarded, unrewarded != 0)

    rewards, reward_shape = _stack(R, "R")
    if reward_shape in ((n_states,), (n_states, 1), (n_states, n_actions), (n_rows,)):
        rewards = rewards.toarray() if issparse(rewards) else rewards
        if reward_shape in ((n_states,), (n_states, 1)):
            rewards = np.repeat(rewards, n_actions)
        elif reward_shape == (n_rows,):
            rewards = rewards[source_row]
        table = table._replace(reward=np.repeat(rewards.ravel(), np.diff(table.offsets)))
        unavailable = np.isneginf(rewards.ravel())
    elif reward_shape == shape:
        rewards = csr_array(rewards, dtype=float) if issparse(rewards) else rewards
        table = table._replace(reward=rewards[source_row[table.rows()], table.next_state])
        unavailable = np.zeros(n_rows, bool) if issparse(rewards) else rewards.max(1)[source_row] == -np.inf
    else:
        raise ValueError(
            f"R must have shape ({n_states},), ({n_states}, {n_actions}) or, like P, {shape};"
            f" not {reward_shape}"
        )

    # Rows that are never followed may hold anything, so they are replaced before the check.
    ends = state_mask([] if terminal is None else terminal, Numbers(n_states), "terminal")
    table = with_self_loops(table, n_actions, unavailable, -np.inf, ends=False)
    table = with_self_loops(table, n_actions, np.repeat(ends, n_actions), 0.0, ends=True)
    table = checked(with_unavailable_actions(table, n_actions), Numbers(n_states), Numbers(n_actions))

    absorbing = _absorbing_states(table, n_actions)
    table = with_self_loops(table, n_actions, np.repeat(absorbing, n_actions), 0.0, ends=True)
    return table._replace(terminated=absorbing[table.next_state] & (table.reward > -np.inf)), n_actions


def spread_pairs(P: Any, R: Any, s_indices: ArrayLike, a_indices: ArrayLike) -> tuple[Any, Floats]:
    """`(S*A, S)` and `(S, A)` arrays from ones with a row for each available state-action pair."""
    stacked, shape = _stack(P, "P")
    rewards, states, actions = np.asarray(R, float), np.asarray(s_indices), np.asarray(a_indices)
    if len(shape) != 2 or not rewards.shape == states.shape == actions.shape == shape[:1]:
        raise ValueError(
            "for L state-action pairs, P must have shape (L, S), and R, s_indices and a_indices (L,);"
            f" not {shape}, {rewards.shape}, {states.shape} and {actions.shape}"
        )
    if states.dtype.kind not in "iu" or states.min() < 0 or states.max() >= shape[1]:
        raise ValueError(f"s_indices must be whole numbers from 0 to {shape[1] - 1}")
    if actions.dtype.kind not in "iu" or actions.min() < 0:
        raise ValueError("a_indices must be whole numbers from 0 up")
    table = np.full((shape[1], int(actions.max()) + 1), -np.inf)
    rows = np.ravel_multi_index((states, actions), table.shape)
    times = np.bincount(rows)
    if times.max() > 1:
        state, action = divmod(int(times.argmax()), table.shape[1])
        raise ValueError(f"state {state}, action {action}: the pair is listed {times.max()} times")
    table.flat[rows] = rewards
    placing = csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (table.size, len(rows)))
    return placing @ csr_array(stacked), table


def write(table: Outcomes, R: Floats, live: Bools, sparse: bool) -> tuple[Any, Floats]:
    """The arrays for `MDP.to_arrays`."""
    n_states, n_actions = R.shape
    offsets, probability, next_state = table.offsets, table.probability, table.next_state
    to_sink = ends_in_live_state(table, live)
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


def ends_in_live_state(table: Outcomes, live: Bools) -> Bools:
    """The outcomes whose ending a plain transition matrix would lose."""
    return table.terminated & live[table.next_state]


def _stack(array: Any, name: str) -> tuple[Any, tuple[int, ...]]:
    """`array` with at most two axes, and the shape that it came in."""
    if issparse(array):
        return array.reshape(-1, array.shape[2]) if array.ndim == 3 else array, array.shape
    if _is_sparse_list(array):
        shapes = {np.shape(part) for part in array}
        if len(shapes) > 1:
            raise ValueError(f"the matrices in {name} differ in shape: {sorted(shapes)}")
        return vstack([csr_array(part) for part in array], format="csr"), (len(array), *shapes.pop())
    try:
        dense = np.asarray(list(array) if _is_list(array) else array, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from None
    return dense.reshape(-1, dense.shape[2]) if dense.ndim == 3 and dense.size else dense, dense.shape


def _is_list(array: Any) -> bool:
    """Whether `array` is a list, or an array of objects as pymdptoolbox keeps its matrices in."""
    return isinstance(array, list | tuple) or (isinstance(array, np.ndarray) and array.dtype == object)


def _is_sparse_list(array: Any) -> bool:
    return _is_list(array) and any(issparse(part) for part in array)


def _stack_transitions(P: Any, actions_first: bool | None) -> tuple[Any, tuple[int, ...], bool]:
    """`P` as one `(S*A, S)` matrix, the shape that it came in, and whether its rows go action by action."""
    stacked, shape = _stack(P, "P")
    if len(shape) == 2 and min(shape) > 0 and shape[0] % shape[1] == 0:
        return stacked, shape, bool(actions_first)
    if len(shape) == 3 and min(shape) > 0:
        if _is_sparse_list(P):
            actions_first = True
        elif actions_first is None:
            if shape[0] == shape[1] == shape[2] > 1:
                raise ValueError(
                    f"P has shape {shape}, which does not tell states from actions:"
                    " pass actions_first=True for (A, S, S) or actions_first=False for (S, A, S)"
                )
            actions_first = shape[1] == shape[2]
        if shape[1 if actions_first else 0] == shape[2]:
            return stacked, shape, actions_first
    raise ValueError(
        f"P has shape {shape}, but must be (S, A, S), (A, S, S) with actions first,"
        " a list of A sparse (S, S) matrices, or (S*A, S). For one row per state-action pair, pass"
        " s_indices= and a_indices="
    )


def _absorbing_states(table: Outcomes, n_actions: int) -> Bools:
    """States whose available actions all self-loop at reward 0."""
    starts = table.offsets[:-1:n_actions]
    idle = (table.next_state == table.rows() // n_actions) & (table.reward == 0)
    moot = np.logical_and.reduceat(idle | np.isneginf(table.reward), starts)
    return moot & np.logical_or.reduceat(idle, starts)
