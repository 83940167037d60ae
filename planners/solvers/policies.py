"""Policies as tables of probabilities."""

from collections.abc import Mapping
from functools import partial
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.model.given import is_pandas, plain
from gridmdp_envs.model.outcomes import ROUNDED_ZERO, ROW_SUM_TOLERANCE
from planners.solvers.dicts import IF_Q_TABLE, as_dict, greedy_dict, rows_of
from planners.solvers.results import AverageSolution, HorizonSolution, SoftSolution, Solution

Policy: TypeAlias = ArrayLike | Mapping[Any, Any] | Solution | AverageSolution | SoftSolution

_TIE = 1e-9


@overload
def greedy(q: Mapping[Any, Any], explore: float = 0) -> dict[Any, Any]: ...
@overload
def greedy(q: ArrayLike, explore: float = 0) -> Floats: ...
def greedy(q: Any, explore: float = 0) -> Floats | dict[Any, Any]:
    """The greedy policy of a Q-table as `(S, A)` probabilities, uniform with probability `explore`.

    Ties, to 1e-9 of the best value's size, are split evenly. An action worth `-inf`, or masked, counts
    as unavailable, and is not explored, unless its whole row is so.

    A dict, `{state: {action: q}}`, `{state: array}` or `{(state, action): q}`, gives a dict policy, and
    so does a DataFrame labelled by names. What a `defaultdict` lacks is worth its default.

    Args:
        q: Action values, with the actions on the last axis; or a dict. NaN is refused.
        explore: The chance of an action picked evenly among the available ones, from 0 to 1.
    """
    if not 0 <= explore <= 1:
        raise ValueError(f"explore must be a probability from 0 to 1, not {explore!r}")
    if is_pandas(q) and any(set(labels) != set(range(len(labels))) for labels in q.axes):
        q = as_dict(q)
    if isinstance(q, Mapping):
        return greedy_dict(q, partial(_greedy_rows, explore=explore))
    table = np.asarray(plain(q, "q", masked=-np.inf), float)
    if table.ndim < 2 or not table.size:
        raise ValueError(f"q must have shape (S, A), not {table.shape}")
    if np.isnan(table.max()):
        *_, state, action = np.argwhere(np.isnan(table))[0]
        raise ValueError(f"q is NaN in state {state}, action {action}")
    return _greedy_rows(table, explore)


def as_probabilities(mdp: MDP, policy: Policy, *, advice: str = IF_Q_TABLE) -> Floats:
    """`policy` as a new `(S, A)` array of probabilities, checked. What it does in states not live is ignored.

    It is `(S,)` actions, `(S, A)` probabilities, a solution, or a dict or pandas object by state.
    `advice` ends the error about a row that is not probabilities.
    """
    given = _array(mdp, policy)
    if given.shape == (mdp.n_states,):
        table = _certain(mdp, np.where(mdp.live, given, 0))
    elif given.shape == mdp.R.shape:
        table = _normalised(mdp, np.array(given, float, order="C"), advice)
    else:
        is_by_step = given.shape[1:] in ((mdp.n_states,), mdp.R.shape) and given.shape != mdp.R.shape[::-1]
        raise ValueError(
            f"a policy must have shape ({mdp.n_states},) for actions or {mdp.R.shape} for probabilities,"
            f" not {given.shape}" + ". If it has a row for each step, use planners.by_step" * is_by_step
        )
    if not mdp.available.all() and table[~mdp.available].any():
        state, action = np.argwhere((table > 0) & ~mdp.available)[0]
        raise ValueError(
            f"the policy takes {mdp.action_name(action)} in {mdp.state_name(state)}, where it is unavailable"
        )
    return table


def policy_actions(mdp: MDP, policy: Policy) -> Ints:
    """A deterministic `policy` as `(S,)` actions."""
    table = as_probabilities(mdp, policy)
    actions: Ints = table.argmax(axis=1)
    if (mixed := mdp.live & (table[np.arange(mdp.n_states), actions] < 1)).any():
        where = mdp.state_name(int(mixed.argmax()))
        raise ValueError(f"this policy must take one action in each state, but takes several in {where}")
    return actions


def _greedy_rows(q: Floats, explore: float) -> Floats:
    best = q.max(axis=-1, keepdims=True)
    tied = q >= best - _TIE * np.abs(np.where(np.isfinite(best), best, 0.0))
    policy: Floats = tied / tied.sum(axis=-1, keepdims=True)
    if explore:
        possible = tied | (q > -np.inf)
        policy = (1 - explore) * policy + explore * possible / possible.sum(axis=-1, keepdims=True)
    return policy


def _array(mdp: MDP, policy: Any) -> Floats | Ints:
    if isinstance(policy, HorizonSolution):
        raise TypeError("this policy changes with time: pass it to planners.score, or take one of its rows")
    if isinstance(policy, Solution | AverageSolution | SoftSolution):
        return policy.policy
    if isinstance(policy, Mapping) or is_pandas(policy):
        return rows_of(mdp, policy)
    if isinstance(policy, np.ma.MaskedArray) and policy.shape == (mdp.n_states,):
        policy = np.ma.array(policy.filled(0), mask=np.ma.getmaskarray(policy) & mdp.live)
        return np.asarray(plain(policy, "the policy"))
    given = np.asarray(plain(policy, "the policy", mdp.states, mdp.actions, masked=0.0))
    if given.dtype.kind not in "iufb":
        hint = "; planners.score takes any agent" if callable(policy) else ""
        raise TypeError(f"a policy must be an array of numbers or a dict, not {type(policy).__name__}{hint}")
    return given


def _certain(mdp: MDP, actions: Floats | Ints) -> Floats:
    if actions.dtype.kind == "f" or actions.min() < 0 or actions.max() >= mdp.n_actions:
        _check_actions(mdp, actions)
    table = np.zeros(mdp.R.shape)
    table.put(np.arange(0, table.size, mdp.n_actions) + actions.astype(np.int64), 1.0)
    return table


def _check_actions(mdp: MDP, actions: Floats | Ints) -> None:
    valid = (actions >= 0) & (actions < mdp.n_actions) & (actions == np.floor(actions))
    if not valid.all():
        state = int(valid.argmin())
        raise ValueError(
            f"the policy takes action {actions[state]:g} in {mdp.state_name(state)},"
            f" but actions are whole numbers from 0 to {mdp.n_actions - 1}"
        )


def _normalised(mdp: MDP, table: Floats, advice: str) -> Floats:
    signed = not table.min() >= 0
    if signed:
        table[(table < 0) & (table >= -ROUNDED_ZERO)] = 0
    sums = table @ np.ones(mdp.n_actions)
    valid = np.abs(sums - 1) <= ROW_SUM_TOLERANCE
    if signed:
        valid &= (table >= 0).all(axis=1)
    if not valid.all():
        if (mdp.live & ~valid).any():
            state = int((mdp.live & ~valid).argmax())
            raise ValueError(
                f"the policy's row for {mdp.state_name(state)} is {table[state]}, which is not probabilities"
                f" that sum to 1. {advice}"
            )
        table[~valid], sums[~valid] = 1.0, mdp.n_actions
    table /= sums[:, None]
    return table
