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
    """Arrays to draw on a map. Build them with `Layers.on`.

    Attributes:
        values: `(S,)`, a heat map.
        policy: `(S, A)` probabilities, as arrows; rows of 0 where the agent does not act.
        visits: `(S,)`, a heat map if there are no values, and discs otherwise.
        mistakes: `(S,)`, each state's share of the regret. The costliest are framed and ranked.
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
        """
        if visits is not None and np.shape(visits) == (board.looks.size, len(board.moves)):
            visits = np.sum(np.asarray(visits), axis=1)
        return cls(
            None if values is None else _per_state(board, "values", values),
            None if policy is None else _probabilities(board, policy),
            None if visits is None else _amounts(board, "visits", visits),
            None if mistakes is None else _amounts(board, "mistakes", mistakes),
        )

    def costliest(self) -> Ints:
        """The states of the few costliest mistakes, worst first."""
        shares = np.zeros(0) if self.mistakes is None else self.mistakes
        wrong = np.flatnonzero(shares > 0)
        return wrong[np.argsort(-shares[wrong], kind="stable")[:MISTAKES_SHOWN]]

    def arrow_weights(self) -> Floats:
        """`(S, A)`: 1 for each state's likeliest actions, less for others, 0 for those not drawn."""
        assert self.policy is not None
        weights = self.policy / np.maximum(self.policy.max(axis=1, keepdims=True), np.finfo(float).tiny)
        return np.where(weights >= FAINTEST_ARROW, weights, 0.0)


def _numbers(name: str, given: ArrayLike) -> Floats:
    try:
        return np.array(given, float)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be an array of numbers, not this {type(given).__name__}") from None


def _per_state(board: Board, name: str, given: ArrayLike) -> Floats:
    array = _numbers(name, given)
    if array.shape not in ((board.looks.size,), board.looks.shape):
        raise ValueError(
            f"{name} must have shape ({board.looks.size},) or {board.looks.shape}, not {array.shape}"
        )
    return array.ravel()


def _amounts(board: Board, name: str, given: ArrayLike) -> Floats:
    array = _per_state(board, name, given)
    if np.isnan(array).any():
        raise ValueError(f"{name}: cell {divmod(int(np.isnan(array).argmax()), board.width)} is NaN")
    return np.maximum(array, 0.0)  # a linear solve leaves tiny negative numbers


def _probabilities(board: Board, given: ArrayLike) -> Floats:
    n_states, n_actions = board.looks.size, len(board.moves)
    table, acting = _numbers("policy", given), board.acting()
    if table.shape in ((n_states,), board.looks.shape):
        table = (table.reshape(-1, 1) == np.arange(n_actions)).astype(float)
        wrong, expected = ~table.any(axis=1), f"an action from 0 to {n_actions - 1}"
    elif table.shape in ((n_states, n_actions), (*board.looks.shape, n_actions)):
        table = table.reshape(n_states, n_actions)
        marks = ((table == 0) | (table == 1)).all(axis=1)
        wrong = ~marks & ~((table >= 0).all(axis=1) & (np.abs(table.clip(0, 2).sum(axis=1) - 1) < 1e-4))
        expected = "probabilities that sum to 1; for a Q-table, pass greedy(q)"
    else:
        raise ValueError(
            f"policy must have shape ({n_states},) or ({n_states}, {n_actions}), not {table.shape}"
        )
    if (wrong & acting).any():
        cell = divmod(int((wrong & acting).argmax()), board.width)
        raise ValueError(f"policy: cell {cell} must have {expected}")
    table[~acting] = 0
    probabilities: Floats = table / np.maximum(table.sum(axis=1, keepdims=True), 0.5)
    return probabilities
