"""What can be shown under the agent: plain arrays, checked against the map."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.rendering.board import Board

MISTAKES_SHOWN = 5
FAINTEST_ARROW = 0.02  # as a share of the likeliest action's probability


@dataclass(frozen=True, eq=False)
class Layers:
    """Arrays to draw on a map. Each has a row for each of the C cells; build them with `Layers.on`.

    Attributes:
        values: `(C,)`, a heat map.
        policy: `(C, A)` probabilities by move, as arrows; rows of 0 where the agent does not act.
        visits: `(C,)`, a heat map if there are no values, and discs otherwise.
        mistakes: `(C,)`, each cell's share of the regret. The costliest are framed and ranked.
    """

    values: Floats | None = None
    policy: Floats | None = None
    visits: Floats | None = None
    mistakes: Floats | None = None

    @classmethod
    def on(
        cls,
        board: Board,
        *,
        values: ArrayLike | None = None,
        policy: ArrayLike | None = None,
        visits: ArrayLike | None = None,
        mistakes: ArrayLike | None = None,
    ) -> "Layers":
        """Copies of the arrays, each with one entry per state or shaped like the map.

        `policy` holds actions, or has a last axis of probabilities or of marks for tied actions.
        `visits` may have a last axis of actions, which is summed.
        Where a cell has several states, their visits and mistakes add up, and the values and the policy
        are those of `board.representative`.
        """
        if visits is not None and np.shape(visits) == (board.n_states, len(board.moves)):
            visits = np.sum(np.asarray(visits), axis=1)
        return cls(
            None if values is None else _values(board, values),
            None if policy is None else _probabilities(board, policy),
            None if visits is None else _amounts(board, "visits", visits),
            None if mistakes is None else _amounts(board, "mistakes", mistakes),
        )

    def costliest(self) -> Ints:
        """The cells of the few costliest mistakes, worst first."""
        shares = np.zeros(0) if self.mistakes is None else self.mistakes
        wrong = np.flatnonzero(shares > 0)
        return wrong[np.argsort(-shares[wrong], kind="stable")[:MISTAKES_SHOWN]]

    def arrow_weights(self) -> Floats:
        """`(C, A)`: 1 for each cell's likeliest actions, less for others, 0 for those not drawn."""
        assert self.policy is not None
        weights = self.policy / np.maximum(self.policy.max(axis=1, keepdims=True), np.finfo(float).tiny)
        return np.where(weights >= FAINTEST_ARROW, weights, 0.0)


def _numbers(board: Board, name: str, given: ArrayLike, *rows: tuple[int, ...]) -> tuple[Floats, bool]:
    """`given` with a row of one of these shapes for each state or cell, and whether it is by state."""
    try:
        array = np.array(given, float)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be an array of numbers, not this {type(given).__name__}") from None
    shapes = [((*lead, *row), row) for lead in ((board.n_states,), board.looks.shape) for row in rows]
    for shape, row in shapes:
        if array.shape == shape:
            return array.reshape(-1, *row), array.ndim == 1 + len(row)
    raise ValueError(f"{name} must have shape {' or '.join(str(s) for s, _ in shapes)}, not {array.shape}")


def _values(board: Board, given: ArrayLike) -> Floats:
    array, by_state = _numbers(board, "values", given, ())
    return np.where(board.acting(), array[board.representative] if by_state else array, np.nan)


def _amounts(board: Board, name: str, given: ArrayLike) -> Floats:
    array, by_state = _numbers(board, name, given, ())
    array = np.maximum(array, 0.0)  # a linear solve leaves tiny negative numbers
    array = board.totals(array) if by_state else array
    if np.isnan(array).any():
        raise ValueError(f"{name}: cell {divmod(int(np.isnan(array).argmax()), board.width)} is NaN")
    return array


def _probabilities(board: Board, given: ArrayLike) -> Floats:
    n_actions = len(board.moves)
    table, by_state = _numbers(board, "policy", given, (), (n_actions,))
    table = table[board.representative] if by_state else table
    if table.ndim == 1:
        table = (table[:, None] == np.arange(n_actions)).astype(float)
        wrong, expected = ~table.any(axis=1), f"an action from 0 to {n_actions - 1}"
    else:
        marks = ((table == 0) | (table == 1)).all(axis=1)
        wrong = ~marks & ~((table >= 0).all(axis=1) & (np.abs(table.clip(0, 2).sum(axis=1) - 1) < 1e-4))
        expected = "probabilities that sum to 1; for a Q-table, pass greedy(q)"
    if (wrong & board.acting()).any():
        cell = divmod(int((wrong & board.acting()).argmax()), board.width)
        raise ValueError(f"policy: cell {cell} must have {expected}")
    table[~board.acting() | board.exits] = 0
    if board.swapped is not None:
        table = np.where(board.swapped.reshape(-1, 1), table[:, ::-1], table)
    probabilities: Floats = table / np.maximum(table.sum(axis=1, keepdims=True), 0.5)
    return probabilities
