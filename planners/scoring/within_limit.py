"""The undiscounted figures of an episode that is cut off after a number of steps."""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats
from planners.kernels.model import EPS
from planners.scoring.agents import Behaviour
from planners.scoring.best import best_return, best_success
from planners.scoring.cache import per_model
from planners.scoring.faint import reward_sizes, smallest_reward
from planners.scoring.flow import fewest_steps, finite_total, follow, follow_plan, is_costly, products, total
from planners.scoring.optimum import ending_chances, optimum, steps_to_goal
from planners.scoring.parts import by_part
from planners.solvers.backward_induction import expected_decay
from planners.solvers.policies import as_probabilities

_decay = per_model(expected_decay)


class WithinLimit(NamedTuple):
    """The fields of `Score` that need a horizon."""

    expected_return: float | None = None
    success: float | None = None
    failure: float | None = None
    timeout: float | None = None
    expected_length: float | None = None
    best_return: float | None = None
    best_success: float | None = None
    horizon_regret: float | None = None
    optimum_success: float | None = None


class Episodes(NamedTuple):
    """How a policy's episodes go.

    Attributes:
        visits, in_play: The `(S, A)` expected visits, and the `(S,)` chances of being cut off in each state.
        decayed: `(S, A)`, what their rewards have lost by decay; `None` if no reward decays.
        expected_return, regret: What they earn, and how much less that is than the best.
        error: A bound on the rounding in those two.
    """

    visits: Floats
    in_play: Floats
    decayed: Floats | None
    expected_return: float
    regret: float
    error: float


def within_limit(mdp: MDP, played: Episodes, horizon: int) -> WithinLimit:
    """The figures of episodes of at most `horizon` steps."""
    visits, in_play, _, expected_return, regret, _ = played
    figures = WithinLimit(
        expected_return=expected_return,
        timeout=min(1.0, float(in_play.sum())) if _can_end(mdp) else None,
        expected_length=min(float(horizon), float(visits.sum())),
        best_return=best_return(mdp, horizon).overall,
        horizon_regret=regret,
    )
    if figures.timeout is None or mdp.goals is None:
        return figures
    return figures._replace(
        success=_chance(mdp, visits, in_goal=True),
        failure=_chance(mdp, visits, in_goal=False),
        best_success=min(1.0, best_success(mdp, horizon).overall),
        optimum_success=_optimum_success(mdp, horizon),
    )


def parts_within_limit(mdp: MDP, played: Episodes, horizon: int) -> dict[str, Floats]:
    """The same figures as columns by part, for a model that has parts."""

    def summed(amounts: Floats) -> Floats:
        return by_part(mdp, products(played.visits, amounts).sum(axis=1))

    earned, best = summed(mdp.R), best_return(mdp, horizon).parts
    if played.decayed is not None:
        earned -= by_part(mdp, played.decayed.sum(axis=1))
    error = _rounding(mdp, horizon) * (summed(reward_sizes(mdp)) + np.abs(best))
    columns = {
        "expected_return": earned,
        "expected_length": np.minimum(horizon, by_part(mdp, played.visits.sum(axis=1))),
        "best_return": best,
        "horizon_regret": np.where(best - earned > error, best - earned, 0.0),
    }
    chances = {"timeout": by_part(mdp, played.in_play)} if _can_end(mdp) else {}
    if chances and mdp.goals is not None:
        chances["success"] = summed(ending_chances(mdp, in_goal=True))
        chances["failure"] = summed(ending_chances(mdp, in_goal=False))
        chances["best_success"] = best_success(mdp, horizon).parts
    return columns | {name: np.minimum(1.0, chance) for name, chance in chances.items()}


def episodes(mdp: MDP, policy: Behaviour, horizon: int) -> Episodes:
    """Follow `policy` for `horizon` steps, with rewards that decay counted as they are really paid."""
    best = best_return(mdp, horizon).overall
    guess = abs(best) or 1e-6 * min(1.0, smallest_reward(mdp))  # of the size of the returns
    played = _episodes(mdp, policy, horizon, best, lose := _negligible(mdp, horizon, guess))
    if lose and not best and finite_total(played.visits, reward_sizes(mdp)) < guess:
        return _episodes(mdp, policy, horizon, best, 0.0)
    return played


def _episodes(mdp: MDP, policy: Behaviour, horizon: int, best: float, lose: float) -> Episodes:
    plan, decay = policy.plan[:horizon], _decay(mdp)
    plan_times, times = (None, None) if decay is None else (np.zeros(mdp.R.size), np.zeros(mdp.n_states))
    planned, in_play = follow_plan(mdp, plan, mdp.initial, 1.0, plan_times)
    later, in_play = follow(mdp, policy.table, in_play, horizon - len(plan), 1.0, times, lose)
    visits, decayed = planned + later, None
    earned, size = total(visits, mdp.R), finite_total(visits, reward_sizes(mdp))
    if decay is not None and plan_times is not None and times is not None:
        steps = plan_times.reshape(decay.shape) + len(plan) * later + times[:, None] * policy.table
        decayed = steps * decay
        earned, size = earned - float(decayed.sum()), size + float(np.abs(decayed).sum())
    error = _rounding(mdp, horizon) * (size + abs(best))
    return Episodes(visits, in_play, decayed, earned, best - earned if best - earned > error else 0.0, error)


def _rounding(mdp: MDP, horizon: int) -> float:
    return horizon * (mdp.extent.most_outcomes + 4) * EPS


def _chance(mdp: MDP, visits: Floats, in_goal: bool) -> float:
    return min(1.0, finite_total(visits, ending_chances(mdp, in_goal=in_goal)))


@per_model
def _can_end(mdp: MDP) -> bool:
    """Whether the task has endings, reachable or not. A wall's idle row is none."""
    endings = np.logical_or.reduceat(mdp.outcomes.terminated, mdp.outcomes.offsets[: -1 : mdp.n_actions])
    in_play = mdp.live | (fewest_steps(mdp) < np.inf)
    return bool((endings & (in_play if mdp.goals is None else in_play | mdp.goals)).any())


@per_model
def _optimum_success(mdp: MDP, horizon: int) -> float:
    if steps_to_goal(mdp) > horizon:
        return 0.0
    table, lose = as_probabilities(mdp, optimum(mdp)), _negligible(mdp, horizon, np.inf)
    return _chance(mdp, follow(mdp, table, mdp.initial, horizon, 1.0, lose=lose)[0], in_goal=True)


def _negligible(mdp: MDP, horizon: int, size: float) -> float:
    """The mass that each step may drop: only rounding beside the best success and a return of `size`."""
    if not is_costly(mdp, horizon) or mdp.parts is not None or mdp.reward_decay is not None:
        return 0.0
    chance = 1.0 if mdp.goals is None else best_success(mdp, horizon).overall or 1.0
    return EPS / 2 * min(chance, size / (_most_at_stake(mdp, horizon) or 1.0))


@per_model
def _most_at_stake(mdp: MDP, horizon: int) -> float:
    """A bound on an episode's rewards, counted without their signs."""
    _, _, _, reward, terminated = mdp.outcomes
    going_on = float(np.abs(reward).max(initial=0.0, where=~terminated & (reward > -np.inf)))
    return horizon * going_on + mdp.extent.largest_reward
