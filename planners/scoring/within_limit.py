"""The undiscounted figures of an episode that is cut off after a number of steps."""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model import MDP
from planners.kernels.residuals import start_value
from planners.scoring.agents import Behaviour
from planners.scoring.cache import per_model
from planners.scoring.flow import follow, follow_plan, total
from planners.scoring.optimum import ending_chances, steps_to_goal
from planners.solvers.backward_induction import best_values

_NEGLIGIBLE = 1e-22  # far below the rounding of probabilities that sum to 1


class WithinLimit(NamedTuple):
    """The fields of `Score` that need a horizon."""

    expected_return: float | None = None
    success: float | None = None
    failure: float | None = None
    timeout: float | None = None
    expected_length: float | None = None
    best_return: float | None = None
    best_success: float | None = None


def within_limit(mdp: MDP, policy: Behaviour, horizon: int) -> WithinLimit:
    """How the episodes of `policy` go in their first `horizon` steps."""
    plan = policy.plan[:horizon]
    planned, in_play = follow_plan(mdp, plan, mdp.initial, 1.0) if len(plan) else (0.0, mdp.initial)
    visits, in_play = follow(mdp, policy.table, in_play, horizon - len(plan), 1.0, _NEGLIGIBLE)
    visits += planned
    figures = WithinLimit(
        expected_return=total(visits, mdp.R),
        timeout=min(1.0, float(in_play.sum())) if _can_end(mdp) else None,
        expected_length=min(float(horizon), float(visits.sum())),
        best_return=_best_total(mdp, horizon),
    )
    if figures.timeout is None or mdp.goals is None:
        return figures
    return figures._replace(
        success=min(1.0, total(visits, ending_chances(mdp, in_goal=True))),
        failure=min(1.0, total(visits, ending_chances(mdp, in_goal=False))),
        best_success=min(1.0, _best_total(mdp, horizon, of_goals=True)),
    )


@per_model
def _can_end(mdp: MDP) -> bool:
    """Whether the task has endings, reachable or not. A wall's idle row is none."""
    endings = np.logical_or.reduceat(mdp.outcomes.terminated, mdp.outcomes.offsets[: -1 : mdp.n_actions])
    counts = mdp.live | (mdp.initial > 0) | (False if mdp.goals is None else mdp.goals)
    return bool((endings & counts).any())


@per_model
def _best_total(mdp: MDP, horizon: int, of_goals: bool = False) -> float:
    """The most reward, or the highest chance of a goal, that any policy gets in `horizon` steps."""
    rewards = ending_chances(mdp, in_goal=True) if of_goals else None
    if rewards is not None and steps_to_goal(mdp) > horizon:
        return 0.0
    if rewards is not None and np.array_equal(rewards, mdp.R):  # only the goal pays, so the two are one
        return _best_total(mdp, horizon)
    return start_value(mdp.initial, best_values(mdp.replace(gamma=1), horizon, rewards))
