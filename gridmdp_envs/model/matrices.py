"""From the table of outcomes to the transition matrices that other toolboxes use."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from gridmdp_envs.model.arrays import Bools, Floats
from gridmdp_envs.model.outcomes import Outcomes

MAX_DENSE_BYTES = 2**30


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
