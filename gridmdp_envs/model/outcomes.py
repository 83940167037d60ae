"""The table of outcomes, and the checks that every table passes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Bools, Floats, frozen
from gridmdp_envs.model.names import Names, place

ROW_SUM_TOLERANCE = 5e-6  # admits rows that were rounded to float32, or normalised in it
ROUNDED_ZERO = 1e-12  # a probability this little below 0, such as 1 - 0.8 - 0.2, is 0
MAX_ROWS = 250_000_000
_ROUNDING = 2 * np.finfo(np.float64).eps


class Outcomes(NamedTuple):
    """Everything that can happen, in compressed rows. Compiled code takes it as it is.

    Row `state * n_actions + action` holds outcomes `offsets[row]` up to `offsets[row + 1]`. In a
    model's table no row is empty and no probability is 0. A next state may come more than once in
    a row. An unavailable action is a single self-loop that pays `-inf`.
    """

    offsets: NDArray[np.int64]
    probability: Floats
    next_state: NDArray[np.int32]
    reward: Floats
    terminated: Bools

    def rows(self) -> NDArray[np.int64]:
        """The row of each outcome."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def row_sums(self, per_outcome: Floats) -> Floats:
        """Add up one number per outcome over each row."""
        return np.add.reduceat(per_outcome, self.offsets[:-1])

    def where(self, keep: Bools) -> "Outcomes":
        """The same rows with only the outcomes marked in `keep`."""
        offsets = np.concatenate(([0], np.cumsum(keep)))[self.offsets]
        return Outcomes(
            offsets, self.probability[keep], self.next_state[keep], self.reward[keep], self.terminated[keep]
        )


class Extent(NamedTuple):
    """The most outcomes in a row, the range of the finite rewards with 0, and whether the table is
    a dense matrix: every row lists every state in order, and nothing ends.
    """

    most_outcomes: int
    lowest_reward: float
    highest_reward: float
    dense: bool

    @property
    def largest_reward(self) -> float:
        """The size of the largest reward or cost."""
        return max(-self.lowest_reward, self.highest_reward)


def extent_of(table: Outcomes, n_states: int) -> Extent:
    """Measure a checked table."""
    lowest = table.reward.min(initial=0.0)
    if lowest == -np.inf:
        lowest = table.reward.min(initial=0.0, where=table.reward > -np.inf)
    most, size = int(np.diff(table.offsets).max()), len(table.next_state)
    dense = most == n_states and size == most * (len(table.offsets) - 1) and not table.terminated.any()
    dense = dense and bool((table.next_state.reshape(-1, n_states) == np.arange(n_states)).all())
    return Extent(most, float(lowest), float(table.reward.max(initial=0.0)), dense)


def check_row_count(n_states: int, n_actions: int) -> None:
    """Refuse a model over the limit, before any room is taken for it."""
    if n_states * n_actions > MAX_ROWS:
        raise ValueError(
            f"{n_states:,} states with {n_actions:,} actions are over the limit of 250 million pairs of a"
            " state and an action, which counts the unavailable ones too"
        )


def checked(table: Outcomes, states: Names, actions: Names) -> Outcomes:
    """Validate `table`, drop impossible outcomes, normalise its rows and freeze it."""
    n_states, n_actions = len(states), len(actions)

    def fault(row: int, problem: str) -> ValueError:
        return ValueError(f"{place(states[row // n_actions], actions[row % n_actions])}: {problem}")

    def refuse_first(bad: Bools, column: NDArray[np.number], problem: str) -> None:
        if bad.any():
            first = bad.argmax()
            row = int(np.searchsorted(table.offsets, first, side="right")) - 1
            raise fault(row, problem.format(column[first]))

    # Each check is one reduction; only a table that fails it is searched for the place.
    if not table.probability.min(initial=1.0) > 0:
        negative = ~(table.probability >= -ROUNDED_ZERO)
        refuse_first(negative, table.probability, "probability {} is not between 0 and 1")
        table = table.where(table.probability > 0)
    if table.next_state.min(initial=0) < 0 or table.next_state.max(initial=0) >= n_states:
        nowhere = table.terminated & (table.next_state == -1)  # such an episode ends where it is
        table = table._replace(next_state=np.where(nowhere, table.rows() // n_actions, table.next_state))
        outside = (table.next_state < 0) | (table.next_state >= n_states)
        refuse_first(outside, table.next_state, f"next state {{:.0f}} is not in 0..{n_states - 1}")
    if table.next_state.dtype.kind == "f":
        fractional = table.next_state != np.floor(table.next_state)
        refuse_first(fractional, table.next_state, "next state {} is not a whole number")
    if not table.reward.max(initial=0.0) < np.inf:
        refuse_first(~(table.reward < np.inf), table.reward, "reward {} is not a finite number")

    widths = np.diff(table.offsets)
    if widths.min() < 1:
        raise fault(int(widths.argmin()), "probabilities sum to 0, not 1")
    sums = table.row_sums(table.probability)
    if max(sums.max() - 1, 1 - sums.min()) > _ROUNDING:
        wrong = np.abs(sums - 1) > ROW_SUM_TOLERANCE
        if wrong.any():
            raise fault(int(wrong.argmax()), f"probabilities sum to {sums[wrong.argmax()]:.9g}, not 1")
        sums[np.abs(sums - 1) <= _ROUNDING] = 1
        table = table._replace(probability=table.probability / np.repeat(sums, widths))

    return Outcomes(
        frozen(np.ascontiguousarray(table.offsets, np.int64)),
        frozen(np.ascontiguousarray(table.probability, np.float64)),
        frozen(np.ascontiguousarray(table.next_state, np.int32)),
        frozen(np.ascontiguousarray(table.reward, np.float64)),
        frozen(np.ascontiguousarray(table.terminated, np.bool_)),
    )


def with_self_loops(table: Outcomes, n_actions: int, rows: Bools, reward: float, ends: bool) -> Outcomes:
    """Replace each row marked in `rows` by one certain self-loop."""
    if not rows.any():
        return table
    table = table.where(~np.repeat(rows, np.diff(table.offsets)))
    at = table.offsets[:-1][rows]
    return Outcomes(
        table.offsets + np.concatenate(([0], np.cumsum(rows))),
        np.insert(table.probability, at, 1.0),
        np.insert(table.next_state, at, np.flatnonzero(rows) // n_actions),
        np.insert(table.reward, at, reward),
        np.insert(table.terminated, at, ends),
    )


def with_unavailable_actions(table: Outcomes, n_actions: int) -> Outcomes:
    """Give every row that can pay `-inf` the one form of an unavailable action."""
    marks = np.flatnonzero(np.isneginf(table.reward) & (table.probability > 0))
    rows = np.zeros(len(table.offsets) - 1, bool)
    rows[np.searchsorted(table.offsets, marks, side="right") - 1] = True
    return with_self_loops(table, n_actions, rows, -np.inf, ends=False)
