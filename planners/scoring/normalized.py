"""A regret on the scale from the uniform random policy, at 0, to the optimum, at 1."""

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats
from planners.scoring.agents import uniform_table
from planners.scoring.cache import per_model
from planners.scoring.faint import reward_sizes
from planners.scoring.flow import products, total
from planners.scoring.optimum import optimum, visits_from
from planners.solvers.evaluation import policy_values
from planners.solvers.policies import as_probabilities
from planners.solvers.results import ConvergenceError


def normalized(mdp: MDP, regret: float, noise: float) -> tuple[float | None, tuple[str, ...]]:
    """The normalized score, or `None`; and a note, if it is withheld because it would flatter the agent."""
    span = optimum(mdp).start_value - _uniform_value(mdp)
    if not 2 * noise < span < np.inf:
        return None, ()
    if 0 < regret < span / 10 and span > 10 * _stake(mdp) and regret > _stake(mdp) / 100:
        return None, (
            f"There is no normalized score: the uniform random policy is so bad ({_uniform_value(mdp):.6g})"
            " that beside it this agent would look nearly optimal, and it is not.",
        )
    return 1 - regret / span, ()


@per_model
def _uniform_visits(mdp: MDP) -> Floats:
    return visits_from(mdp, uniform_table(mdp), mdp.initial)


@per_model
def _uniform_value(mdp: MDP) -> float:
    """NaN where there is no such number."""
    try:
        if mdp.gamma < 1:
            with np.errstate(over="ignore"):
                return total(_uniform_visits(mdp)[:, None] * uniform_table(mdp), mdp.R)
        return total(mdp.initial, policy_values(mdp, uniform_table(mdp)))
    except (ConvergenceError, ValueError):  # a random walk's steps can overflow, or its chain be too large
        return np.nan


@per_model
def _stake(mdp: MDP) -> float:
    """All that the optimal policy gains and pays, counted without signs.

    Where acting at random makes episodes no longer or shorter, a constant in every reward is not at stake.
    """
    table, worse = as_probabilities(mdp, optimum(mdp)), mdp.R[mdp.available & ~optimum(mdp).optimal_actions]
    visits = visits_from(mdp, table, mdp.initial)
    stake = total(visits, (table * reward_sizes(mdp)).sum(axis=1))
    if not len(worse) or not np.isclose(visits.sum(), _uniform_visits(mdp).sum(), rtol=1e-9):
        return stake
    ordinary = np.quantile(worse, 0.75, method="higher")
    return min(stake, total(visits, np.abs(products(table, mdp.R).sum(axis=1) - ordinary)))
