"""Where episodes end, and what is paid there, in a model whose outcomes do not say."""

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats
from gridmdp_envs.model.outcomes import Outcomes, with_self_loops


def ending_where_absorbed(table: Outcomes, n_actions: int) -> tuple[Outcomes, Bools]:
    """End the episodes of a checked table in the states that only self-loop at reward 0; and those states."""
    starts = table.offsets[:-1:n_actions]
    idle = (table.next_state == table.rows() // n_actions) & (table.reward == 0)
    moot = np.logical_and.reduceat(idle | np.isneginf(table.reward), starts)
    absorbing = moot & np.logical_or.reduceat(idle, starts)
    table = with_self_loops(table, n_actions, np.repeat(absorbing, n_actions), 0.0, ends=True)
    return table._replace(terminated=absorbing[table.next_state] & (table.reward > -np.inf)), absorbing


def final_rewards(table: Outcomes, by_row: Floats | None, ends: Bools, by_state: bool) -> Floats:
    """`(S,)`, what each of the terminal states `ends` pays once, given the rewards on its own rows.

    A reward of the state is paid, as in Russell and Norvig. What was only filled in along with the
    other rows is not. Where it could be either, this raises.

    Args:
        table: The transitions and rewards as they were given.
        by_row: The reward of each row, or `None` if rewards were given by outcome.
        by_state: Whether rewards were given by state.
    """
    if not ends.any():
        return np.zeros(len(ends))
    final, doubtful = _own_rewards(table, by_row, ends, by_state)
    if by_row is not None and not by_state:
        doubtful |= _seem_paid(table, by_row.reshape(len(ends), -1), ends) & ends & (final == 0)
    if doubtful.any():
        raise ValueError(
            f"state {doubtful.argmax()} is terminal, so no action is taken there, yet R gives it a reward. If"
            " that is to be paid, add it to the steps that enter the state, or give R the shape (S,), which"
            " pays it once. If not, set it to 0"
        )
    return final


def paying_on_leaving(table: Outcomes, n_actions: int, ends: Bools, final: Floats) -> Outcomes:
    """Let an episode go on into each state with a `final` reward, where any action pays it and ends."""
    state = table.rows() // n_actions
    return table._replace(
        reward=np.where(ends[state], final[state], table.reward),
        terminated=table.terminated & (ends[state] | (final[table.next_state] == 0)),
    )


def _own_rewards(table: Outcomes, by_row: Floats | None, ends: Bools, by_state: bool) -> tuple[Floats, Bools]:
    """What each terminal state plainly pays, and the ones of which that cannot be told."""
    by_outcome = by_row is None
    if by_row is None:
        paid = table.probability * np.where(table.probability > 0, table.reward, 0)
        by_row = np.bincount(table.rows(), paid, len(table.offsets) - 1).astype(float)
    R = np.where(np.isfinite(by_row), by_row, np.nan).reshape(len(ends), -1)
    highest = np.nan_to_num(np.fmax.reduce(R, axis=1))
    level = _same(highest, np.nan_to_num(np.fmin.reduce(R, axis=1)))  # every action pays alike

    own = ends & np.nan_to_num(R).any(axis=1)
    if own.any():
        own[own] = ~_usual(R[own], R[~ends])
    if own.any() and not by_state:
        own &= ~(level & _paid_on_entering(table, R, ends, highest))
    if own.any() and level.all() and not by_outcome:
        return np.where(ends, highest, 0.0), np.zeros_like(own)
    # Amid rewards that vary by state and by action, these are those of actions that are never taken.
    going = R[~ends]
    if (
        own.any()
        and len(going)
        and not _same(np.fmax.reduce(going, axis=0), np.fmin.reduce(going, axis=0)).all()
    ):
        own &= level & np.isfinite(R).all(axis=1)
    return np.zeros(len(ends)), own


def _seem_paid(table: Outcomes, R: Floats, ends: Bools) -> Bools:
    """Whether each state, if it is terminal, seems to hold a prize or a penalty in an `(S, A)` table.

    It does if `R` is a reward by state, under which it would be paid, less a cost by action; or if its
    rewards differ, and lie beyond those of the other states by more than any choice of action makes up.
    """
    known = np.ma.masked_invalid(R)
    highest, lowest, others = known.max(axis=1), known.min(axis=1), known[~ends].compressed()
    beyond = np.ma.maximum(lowest - others.max(initial=0), others.min(initial=0) - highest)
    lost = ((beyond > (highest - lowest).max()) & (lowest < highest)).filled(False)
    costs = (highest[:, None] - known)[np.isfinite(R).all(axis=1)]
    if R.shape[1] > 1 and len(costs) and np.allclose(costs, costs[0], rtol=1e-6, atol=0):
        lost |= _own_rewards(table, np.repeat(highest.filled(0), R.shape[1]), ends, by_state=True)[0] != 0
    return np.asarray(lost)


def _usual(rows: Floats, others: Floats) -> Bools:
    """Whether each of `rows` pays what most of the `others` do, as a step cost would."""
    matches = np.zeros(len(rows))
    for mine, theirs in zip(rows.T, np.sort(others, axis=0).T, strict=True):
        margin = 1e-9 * np.abs(mine)
        alike = theirs.searchsorted(mine + margin, "right") - theirs.searchsorted(mine - margin, "left")
        matches += np.where(np.isnan(mine), 0, alike)
    usual: Bools = 2 * matches > np.isfinite(rows) @ np.isfinite(others).sum(axis=0)
    return usual


def _paid_on_entering(table: Outcomes, R: Floats, ends: Bools, own: Floats) -> Bools:
    """The states whose `own` reward a step that enters them already pays, whole or by its chance."""
    entering = ends[table.next_state] & ~ends[table.rows() // R.shape[1]] & (table.probability > 0)
    chance, state, reward = (column[entering] for column in table[1:4])
    amounts, times = np.unique(np.append(R[~ends][np.isfinite(R[~ends])], 0), return_counts=True)
    usual, arrival = amounts[times.argmax()], own[state]
    forms = (arrival, chance * arrival, chance * arrival + (1 - chance) * usual)
    paid = np.zeros(len(ends), bool)
    paid[state[np.any([_same(reward, form) for form in forms], axis=0)]] = True
    return paid


def _same(first: Floats, second: Floats) -> Bools:
    return np.isclose(first, second, rtol=1e-6, atol=0, equal_nan=True)
