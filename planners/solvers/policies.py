"""Policies as tables of probabilities."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.model.outcomes import ROW_SUM_TOLERANCE
from planners.solvers.results import AverageSolution, HorizonSolution, Solution

Policy: TypeAlias = ArrayLike | Solution | AverageSolution

_TIE = 1e-9


def greedy(q: ArrayLike, explore: float = 0) -> Floats:
    """The greedy policy of a Q-table as `(S, A)` probabilities, uniform with probability `explore`.

    Ties, to 1e-9 of the best value's size, are split evenly. An action worth `-inf` counts as unavailable,
    and is not explored, unless its whole row is `-inf`.
    """
    table = np.asarray(q, float)
    if table.ndim < 2 or not table.size:
        raise ValueError(f"q must have shape (S, A), not {table.shape}")
    if not 0 <= explore <= 1:
        raise ValueError(f"explore must be a probability from 0 to 1, not {explore!r}")
    best = table.max(axis=-1, keepdims=True)
    if np.isnan(best).any():
        *_, state, action = np.argwhere(np.isnan(table))[0]
        raise ValueError(f"q is NaN in state {state}, action {action}")
    tied = table >= best - _TIE * np.abs(np.where(np.isfinite(best), best, 0.0))
    policy: Floats = tied / tied.sum(axis=-1, keepdims=True)
    if explore:
        possible = tied | (table > -np.inf)
        policy = (1 - explore) * policy + explore * possible / possible.sum(axis=-1, keepdims=True)
    return policy


def policy_actions(mdp: MDP, policy: Policy) -> Ints:
    """A deterministic `policy` as `(S,)` actions, checked. What it does in states not live is ignored."""
    given = _array(policy)
    if given.shape != (mdp.n_states,):
        raise ValueError(f"a policy of actions must have shape ({mdp.n_states},), not {given.shape}")
    given = np.where(mdp.live, given, 0)
    valid = (given >= 0) & (given < mdp.n_actions) & (given == np.floor(given))
    if not valid.all():
        state = int(valid.argmin())
        raise ValueError(
            f"the policy takes action {given[state]:g} in {mdp.state_name(state)},"
            f" but actions are whole numbers from 0 to {mdp.n_actions - 1}"
        )
    actions = given.astype(np.int64)
    available = mdp.available[np.arange(mdp.n_states), actions]
    if not available.all():
        raise _unavailable(mdp, int(available.argmin()), int(actions[available.argmin()]))
    return actions


def as_probabilities(mdp: MDP, policy: Policy) -> Floats:
    """`policy`, given as actions or as probabilities, as a new `(S, A)` array of probabilities, checked."""
    given = _array(policy)
    if given.shape == (mdp.n_states,):
        table = np.zeros(mdp.R.shape)
        table[np.arange(mdp.n_states), policy_actions(mdp, given)] = 1.0
        return table
    if given.shape != mdp.R.shape:
        raise ValueError(
            f"a policy must have shape ({mdp.n_states},) for actions or {mdp.R.shape} for probabilities,"
            f" not {given.shape}"
        )
    table = np.array(given, float, order="C")
    sums = table @ np.ones(mdp.n_actions)
    valid = np.abs(sums - 1) <= ROW_SUM_TOLERANCE
    if not table.min() >= 0:
        valid &= (table >= 0).all(axis=1)
    if not valid.all():
        if (mdp.live & ~valid).any():
            state = int((mdp.live & ~valid).argmax())
            raise ValueError(
                f"the policy's row for {mdp.state_name(state)} is {table[state]}, which is not probabilities"
                " that sum to 1. If this is a Q-table, pass planners.greedy(q)"
            )
        table[~valid], sums[~valid] = 1.0, mdp.n_actions
    if table[~mdp.available].any():
        raise _unavailable(mdp, *np.argwhere((table > 0) & ~mdp.available)[0])
    table /= sums[:, None]
    return table


def _array(policy: Policy) -> Floats | Ints:
    if isinstance(policy, HorizonSolution):
        raise TypeError("this policy changes with time: pass it to planners.score, or take one of its rows")
    given = np.asarray(policy.policy if isinstance(policy, Solution | AverageSolution) else policy)
    if given.dtype.kind not in "iufb":
        hint = "; planners.score takes any agent" if callable(policy) else ""
        raise TypeError(f"a policy must be an array of numbers, not {type(policy).__name__}{hint}")
    return given


def _unavailable(mdp: MDP, state: int, action: int) -> ValueError:
    return ValueError(
        f"the policy takes {mdp.action_name(action)} in {mdp.state_name(state)}, where it is unavailable"
    )
