"""Action gaps that depend on the step, since the episode is cut off after a number of them."""

from math import isqrt

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.jit import kernel
from planners.kernels.model import Model, span
from planners.scoring.faint import TIE
from planners.solvers.backward_induction import Induction

_BLOCK_BYTES = 128 * 2**20
_MAX_BYTES = 2 * 2**30


class StepGaps:
    """`V_t(s) - Q_t(s, a)` after t steps of `horizon`, by backward induction.

    The values of all steps are kept if they fit in 128 MiB. Otherwise only those at the end of each
    block of steps are, and one block at a time is worked out again: it is quickest to ask in order.
    """

    def __init__(self, mdp: MDP, horizon: int) -> None:
        self._horizon, self._shape = horizon, mdp.R.shape
        self._block_steps = max(_BLOCK_BYTES // (8 * mdp.n_states), isqrt(horizon), 1)
        n_blocks = -(-horizon // self._block_steps)
        size = 8 * mdp.n_states * (n_blocks + min(horizon, self._block_steps))
        if size > _MAX_BYTES:
            raise ValueError(
                f"the action gaps for horizon={horizon:,} and {mdp.n_states:,} states take"
                f" {size / 2**30:,.1f} GiB, over the limit of {_MAX_BYTES // 2**30} GiB"
            )
        self._induction = Induction(mdp)
        self._kept = -1, np.empty((0, 0))
        self._ends = {n_blocks - 1: self._induction.final_values(horizon)}
        for block in reversed(range(1, n_blocks)):
            self._ends[block - 1] = self._values(block)[0].copy()

    def __call__(self, steps: ArrayLike, states: ArrayLike) -> Floats:
        """`(n, A)` gaps of n `states`, after as many `steps` each: 0 if optimal, `inf` if unavailable."""
        taken, asked = (part.astype(np.int64) for part in np.broadcast_arrays(steps, np.atleast_1d(states)))
        for name, numbers, end in ("step", taken, self._horizon), ("state", asked, self._shape[0]):
            if len(outside := numbers[(numbers < 0) | (numbers >= end)]):
                raise ValueError(f"{name} must be from 0 to {end - 1}, not {outside[0]}")
        blocks, within = np.divmod(taken, self._block_steps)
        gaps = np.empty((len(asked), self._shape[1]))
        for block in np.flatnonzero(np.bincount(blocks)).tolist():
            later = np.where(blocks == block, within + 1, 0)
            _fill(self._induction.model, self._values(block), later, asked, gaps)
        return gaps

    def _values(self, block: int) -> Floats:
        """The values before each step of `block`, and after its last."""
        kept, values = self._kept
        if kept != block:
            steps = min(self._block_steps, self._horizon - block * self._block_steps)
            values = np.zeros((steps + 1, len(self._ends[block])))
            values[steps] = self._ends[block]
            for step in reversed(range(steps)):
                self._induction.back_up(values[step + 1], values[step])
            self._kept = block, values
        return values


@kernel
def _fill(model: Model, values: Floats, later: Ints, states: Ints, gaps: Floats) -> None:
    """Fill in `gaps[i]` for `states[i]`, from the values in row `later[i]`, unless that is row 0."""
    q, doubt = np.empty(gaps.shape[1]), np.empty(gaps.shape[1])
    for i in range(len(states)):
        if not later[i]:
            continue
        best = 0
        for action in range(len(q)):
            row = model.first_row[states[i]] + action
            future = size = 0.0
            for k in span(model.offsets, row):
                weight = 0.0 if model.terminated[k] else model.gamma * model.probability[k]
                ahead = weight * values[later[i], model.next_state[k]]
                future, size = future + ahead, size + abs(ahead) + abs(model.probability[k] * model.reward[k])
            q[action], doubt[action] = model.R[row] + future, TIE * size
            best = action if q[action] > q[best] else best
        for action in range(len(q)):
            gap = q[best] - q[action]
            gaps[i, action] = 0.0 if gap < doubt[best] + doubt[action] else gap
