"""The optimum where what matters is faint: far below the largest value, and so lost in `solve`'s error.

A goal 1000 steps away at gamma 0.9 is worth 1e-46, and to `solve` every action near the start is a tie.
Elimination finds each value to a share of its own size, so policy iteration can still tell them apart.
The *size* of a value is the same sum with every reward counted without its sign.
"""

from dataclasses import dataclass

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats, Ints, frozen
from planners.kernels.backups import action_values
from planners.kernels.model import EPS, Model
from planners.kernels.residuals import advantages, start_value
from planners.scoring.cache import per_model
from planners.scoring.flow import SMALLEST, fewest_steps
from planners.solvers.core.chain import Chain
from planners.solvers.core.local import unsigned
from planners.solvers.results import Solution

TIE = 1e-12  # two values that differ by this share of their sizes count as equal
_NO_REGRET = 1e-9  # as a share of the start's size or of the smallest reward, whichever is less
FAINTEST = 1e10 * SMALLEST  # values below this are not told apart
_MOST_STATES_TO_IMPROVE = 250_000  # on more, the policy is only checked, which is enough for a maze
_MOST_ROUNDS = 100
_MOST_CORRECTIONS = 25  # each gains 13 digits


@dataclass(frozen=True, eq=False, repr=False)
class FineSolution(Solution):
    """A solution that tells actions apart in each state on that state's own scale.

    Attributes:
        sizes: `(S,)`, the sizes of the values.
        start_error: A bound on the error of `start_value`, to which far-off huge values add nothing.
        resolution: The least regret that counts.
    """

    sizes: Floats
    start_error: float
    resolution: float


@per_model
def reward_sizes(mdp: MDP) -> Floats:
    """`(S, A)`, the expected rewards without their signs; 0 where an action is unavailable."""
    return unsigned(Model.of(mdp)).R.reshape(mdp.R.shape)


@per_model
def smallest_reward(mdp: MDP) -> float:
    """The size of the smallest reward or cost other than 0; `inf` if there is none."""
    sizes = np.abs(mdp.outcomes.reward)
    return float(sizes.min(initial=np.inf, where=sizes > 0))


def is_blurred(mdp: MDP, best: Solution) -> bool:
    """Whether the error of `best` is too near the start's value or the smallest reward to judge agents by."""
    return best.error_bound > min(1e-4 * abs(best.start_value), 1e-6 * smallest_reward(mdp))


def refined(mdp: MDP, rough: Solution) -> Solution:
    """A `FineSolution` from the policy of `rough`; or `rough`, if the rounds allowed run out."""
    if mdp.n_states > _MOST_STATES_TO_IMPROVE and _is_guesswork(mdp, rough):
        return rough
    model, states, policy = Model.of(mdp), np.arange(mdp.n_states), rough.policy
    sized, finite = model._replace(R=reward_sizes(mdp).ravel()), np.isfinite(rough.values)
    for _ in range(_MOST_ROUNDS if mdp.n_states <= _MOST_STATES_TO_IMPROVE else 1):
        rows = states * mdp.n_actions + policy
        chain = Chain.of(model, rows[finite])
        sizes = _totals(mdp, chain, sized, rows, finite)
        values = np.where(finite, _totals(mdp, chain, model, rows, finite, sizes), rough.values)
        q = np.where(finite[:, None], action_values(model, values).reshape(mdp.R.shape), rough.q)
        q[np.isnan(q)] = -np.inf  # unavailable beside an endless gain, or a risk of endless loss
        doubt = TIE * action_values(sized, sizes).reshape(q.shape) + FAINTEST
        surest = (q - doubt).argmax(axis=1)
        optimal = (q + doubt >= (q - doubt)[states, surest, None]) & mdp.available
        stays = optimal[states, policy] | ~finite
        if stays.all():
            bound = rough.error_bound + float(np.abs(values[finite] - rough.values[finite]).max(initial=0))
            rounding = (mdp.extent.most_outcomes + 4) * EPS * doubt / TIE
            return FineSolution(
                values=values,
                q=q,
                policy=policy,
                optimal_actions=optimal & ~_surely_worse(model, chain, rows, values).reshape(q.shape),
                start_value=start_value(mdp.initial, values),
                error_bound=bound,
                iterations=rough.iterations,
                backups=rough.backups,
                sizes=sizes,
                start_error=min(bound, _start_error(mdp, chain, rows, values, q, rounding)),
                resolution=_NO_REGRET * min(float(mdp.initial @ sizes), smallest_reward(mdp)),
            )
        policy = np.where(stays, policy, surest)
    return rough


def _is_guesswork(mdp: MDP, rough: Solution) -> bool:
    """Whether a check of `rough` would be costly and all but sure to fail.

    That is so on open ground with random moves, where the choices are close and its error hides them all.
    """
    if mdp.extent.most_outcomes == 1 or abs(rough.start_value) > rough.error_bound:
        return False
    steps = fewest_steps(mdp)
    return bool(np.bincount(steps[steps < np.inf].astype(int)).max() ** 2 > mdp.n_states / 4)


def _surely_worse(model: Model, chain: Chain, rows: Ints, values: Floats) -> Bools:
    """The rows that fall short of the policy `rows` by more than all the rounding on its way can explain.

    Near gamma 1 that is far less than `TIE` of a value, which a gap that is paid at every step can be below.
    """
    finite, state_of = np.isfinite(values), model.states()
    advantage, error = advantages(model, np.where(finite, values, 0.0), True)
    remainder, blur = (chain.total(np.where(finite, part[rows], 0.0)) for part in (advantage, error))
    advantage += advantages(model, remainder, False)[0]
    doubt = 2 * action_values(model._replace(R=frozen(error)), blur) + FAINTEST
    worse: Bools = finite[state_of] & (advantage + doubt < (advantage - doubt)[rows][state_of])
    return worse


def _start_error(mdp: MDP, chain: Chain, rows: Ints, values: Floats, q: Floats, rounding: Floats) -> float:
    """Enclose V* in `values` plus or minus a margin: twice the policy's total of each state's residual.

    Where some action can still gain d on that margin, d / (1 - gamma) more is needed.
    """
    finite = np.isfinite(values)
    surplus = np.where(finite[:, None], q + rounding - np.where(finite, values, 0.0)[:, None], 0.0)
    surplus.flat[rows] = np.where(finite, np.abs(surplus.flat[rows]) + 2 * rounding.flat[rows], 0.0)
    margin = np.abs(chain.total(2 * surplus.max(axis=1)))
    ahead = action_values(Model.of(mdp)._replace(R=frozen(surplus.ravel())), margin).reshape(q.shape)
    excess = float((ahead.max(axis=1) - margin).max(initial=0.0, where=finite))
    if excess and mdp.gamma == 1:
        return np.inf
    return 2 * (float(mdp.initial @ margin) + (excess and excess / (1 - mdp.gamma)))


def _totals(
    mdp: MDP, chain: Chain, model: Model, rows: Ints, finite: Bools, sizes: Floats | None = None
) -> Floats:
    """The chain's totals of `model.R`, corrected until each state's residual is rounding on its own scale.

    Elimination needs no correction. An iterative solve is accurate only beside the largest value.
    """
    totals, residual = np.zeros(len(rows)), np.where(finite, model.R[rows], 0.0)
    for _ in range(_MOST_CORRECTIONS):
        totals = totals + chain.total(residual)
        residual = action_values(model, totals)[rows] - totals
        rounding = 4 * (mdp.extent.most_outcomes + 4) * EPS * np.abs(totals if sizes is None else sizes)
        residual[~finite | (np.abs(residual) <= rounding + FAINTEST)] = 0.0
        if not residual.any():
            break
    return totals
