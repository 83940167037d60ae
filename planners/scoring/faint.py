"""The optimum where the start's value is faint: far below the largest, and so lost in `solve`'s error.

A goal 1000 steps away at gamma 0.9 is worth 1e-46, and to `solve` every action near the start is a tie.
Elimination finds each value to a share of its own size, so policy iteration can still tell them apart.
"""

from dataclasses import dataclass

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import frozen
from planners.kernels.backups import action_values
from planners.kernels.model import Model
from planners.solvers.core.chain import Chain
from planners.solvers.results import Solution

ACCURACY = 1e-9  # as a share of the rewards, counted without their signs, that make up a value
_FAINTEST = 1e-220  # clear of the probabilities that `follow` neglects
_MOST_STATES_TO_IMPROVE = 250_000  # on more, the policy is only checked, which is enough for a maze
_MOST_ROUNDS = 100


@dataclass(frozen=True, eq=False, repr=False)
class FineSolution(Solution):
    """A solution that tells actions apart in each state on that state's own scale.

    Attributes:
        resolution: The least regret that counts. It covers what `solve`'s own policy loses, which is
            within `error_bound`, so that no one is blamed for following it.
    """

    resolution: float


def refined(mdp: MDP, rough: Solution) -> Solution:
    """A `FineSolution` from the policy of `rough`; or `rough`, if float64 or the rounds allowed run out."""
    model, states, policy = Model.of(mdp), np.arange(mdp.n_states), rough.policy
    unsigned = model._replace(R=frozen(np.where(mdp.available, np.abs(mdp.R), 0.0).ravel()))
    rough_value = np.inf
    for _ in range(_MOST_ROUNDS if mdp.n_states <= _MOST_STATES_TO_IMPROVE else 1):
        rows = states * mdp.n_actions + policy
        chain = Chain.of(model, rows)
        values, sizes = chain.total(model.R[rows]), chain.total(unsigned.R[rows])
        start_value = float(mdp.initial @ values)
        rough_value = min(rough_value, start_value)  # each round improves on the first
        q = action_values(model, values).reshape(mdp.R.shape)
        doubt = ACCURACY * (1 - mdp.gamma) * action_values(unsigned, sizes).reshape(q.shape) + _FAINTEST
        surest = (q - doubt).argmax(axis=1)
        optimal = q + doubt >= (q - doubt)[states, surest, None]
        stays = optimal[states, policy]
        if stays.all():
            start_size = float(mdp.initial @ sizes)
            if ACCURACY * start_size < _FAINTEST:
                break
            given_up = start_value - rough_value
            return FineSolution(
                values=values,
                q=q,
                policy=policy,
                optimal_actions=optimal,
                start_value=start_value,
                error_bound=rough.error_bound + float(np.abs(values - rough.values).max()) + given_up,
                iterations=rough.iterations,
                backups=rough.backups,
                resolution=given_up + ACCURACY * start_size,
            )
        policy = np.where(stays, policy, surest)
    return rough
