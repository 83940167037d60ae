"""The undiscounted figures of an episode that is cut off after a number of steps."""

from typing import Any, NamedTuple

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats
from planners.kernels.model import EPS
from planners.scoring.agents import Behaviour
from planners.scoring.best import best_return, best_success
from planners.scoring.cache import per_model
from planners.scoring.faint import reward_sizes, smallest_reward
from planners.scoring.flow import fewest_steps, follow, follow_plan, is_costly
from planners.scoring.optimum import ending_chances, optimum, payable, steps_to_goal
from planners.scoring.parts import by_part
from planners.solvers.backward_induction import expected_decay
from planners.solvers.policies import as_probabilities

_decay = per_model(expected_decay)
_FAINT = 1e-30  # mass that is rounding beside any but the least of chances


class Episodes(NamedTuple):
    """How a policy's episodes go.

    Attributes:
        visits, in_play: The `(S, A)` expected visits, and the `(S,)` chances of being cut off in each state.
        earned, sizes: `(S, A)`, what those visits are paid, with and without the signs.
    """

    visits: Floats
    in_play: Floats
    earned: Floats
    sizes: Floats


def episodes(mdp: MDP, policy: Behaviour, horizon: int) -> Episodes:
    """Follow `policy` for `horizon` steps, with rewards that decay counted as they are really paid."""
    split = mdp.parts is not None
    best = np.abs(best_return(mdp, horizon)[split])
    size = np.where(best, best, 1e-6 * min(1.0, smallest_reward(mdp)))  # of the returns: a bound, or a guess
    played = _episodes(mdp, policy, horizon, lose := _negligible(mdp, horizon, size))
    is_too_rough = lose and np.any(best + _added(mdp, played.sizes, split) < size)
    return _episodes(mdp, policy, horizon, 0.0) if is_too_rough else played


def within_limit(mdp: MDP, played: Episodes, horizon: int, split: bool = False) -> dict[str, Any]:
    """The fields of `Score` that need a horizon; or, if `split`, those of `PartScore` as columns."""

    def chance(shares: Floats) -> Any:
        return np.minimum(1.0, _added(mdp, shares, split))

    figures = {
        "expected_return": _added(mdp, played.earned, split),
        "expected_length": np.minimum(horizon, _added(mdp, played.visits, split)),
        "best_return": best_return(mdp, horizon)[split],
        "horizon_regret": _regret(mdp, played, horizon, split)[0],
    }
    if _can_end(mdp):
        figures["timeout"] = chance(played.in_play)
        if mdp.goals is not None:
            figures["success"] = chance(played.visits * ending_chances(mdp, in_goal=True))
            figures["failure"] = chance(played.visits * ending_chances(mdp, in_goal=False))
            figures["best_success"] = np.minimum(1.0, best_success(mdp, horizon)[split])
            if not split:
                is_optimum = is_costly(mdp, horizon) and _keeps_to_optimum(mdp, played.visits)
                figures["optimum_success"] = (
                    figures["success"] if is_optimum else _optimum_success(mdp, horizon)
                )
    return figures if split else {name: float(figure) for name, figure in figures.items()}


def horizon_regret(mdp: MDP, policy: Behaviour, horizon: int) -> tuple[float, float]:
    """How much less than the best `policy` earns in `horizon` steps, and a bound on the error of that."""
    regret, error = _regret(mdp, episodes(mdp, policy, horizon), horizon, split=False)
    return float(regret), float(error)


def _regret(mdp: MDP, played: Episodes, horizon: int, split: bool) -> tuple[Any, Any]:
    best: Any = best_return(mdp, horizon)[split]
    lost, size = best - _added(mdp, played.earned, split), abs(best) + _added(mdp, played.sizes, split)
    error = horizon * (mdp.extent.most_outcomes + 4) * EPS * size
    return np.where(lost > error, lost, 0.0), error


def _added(mdp: MDP, shares: Floats, split: bool) -> Any:
    return by_part(mdp, shares) if split else np.add.reduce(shares, axis=None)


def _episodes(mdp: MDP, policy: Behaviour, horizon: int, lose: float) -> Episodes:
    plan, decay = policy.plan[:horizon], _decay(mdp)
    plan_times, times = (None, None) if decay is None else (np.zeros(mdp.R.size), np.zeros(mdp.n_states))
    planned, in_play = follow_plan(mdp, plan, mdp.initial, 1.0, plan_times)
    later, in_play = follow(mdp, policy.table, in_play, horizon - len(plan), 1.0, times, lose)
    visits = planned + later
    earned, sizes = visits * payable(mdp), visits * reward_sizes(mdp)
    if decay is not None and plan_times is not None and times is not None:
        lost = decay * (plan_times.reshape(decay.shape) + len(plan) * later + times[:, None] * policy.table)
        earned, sizes = earned - lost, sizes + np.abs(lost)
    return Episodes(visits, in_play, earned, sizes)


@per_model
def _can_end(mdp: MDP) -> bool:
    """Whether the task has endings, reachable or not. A wall's idle row is none."""
    endings = np.logical_or.reduceat(mdp.outcomes.terminated, mdp.outcomes.offsets[: -1 : mdp.n_actions])
    in_play = mdp.live | (fewest_steps(mdp) < np.inf)
    return bool((endings & (in_play if mdp.goals is None else in_play | mdp.goals)).any())


def _keeps_to_optimum(mdp: MDP, visits: Floats) -> bool:
    alike = np.take_along_axis(visits, optimum(mdp).policy[:, None], axis=1)
    return bool(np.count_nonzero(alike) == np.count_nonzero(visits))


@per_model
def _optimum_success(mdp: MDP, horizon: int) -> float:
    if steps_to_goal(mdp) > horizon:
        return 0.0
    table, allowed = as_probabilities(mdp, optimum(mdp)), _negligible(mdp, horizon, np.inf)
    for lose in max(_FAINT, allowed), allowed:
        visits, _ = follow(mdp, table, mdp.initial, horizon, 1.0, lose=lose)
        success = float((visits * ending_chances(mdp, in_goal=True)).sum())
        if lose == allowed or horizon * lose < EPS * success:
            break
    return min(1.0, success)


def _negligible(mdp: MDP, horizon: int, size: Floats | float) -> float:
    """The mass that each step may drop: only rounding beside the best success and a return of `size`.

    On a model with parts, that holds in each of them.
    """
    if not is_costly(mdp, horizon) or mdp.reward_decay is not None:
        return 0.0
    chance = 1.0 if mdp.goals is None else best_success(mdp, horizon)[mdp.parts is not None]
    least = np.minimum(np.where(chance, chance, 1.0), size / (_most_at_stake(mdp, horizon) or 1.0)).min()
    share = 1.0 if mdp.parts is None else mdp.initial[mdp.initial > 0].min()  # no part starts with less
    return float(4 * EPS * least * share)


@per_model
def _most_at_stake(mdp: MDP, horizon: int) -> float:
    """A bound on an episode's rewards, counted without their signs."""
    _, _, _, reward, terminated = mdp.outcomes
    going_on = float(np.abs(reward).max(initial=0.0, where=~terminated & (reward > -np.inf)))
    return horizon * going_on + mdp.extent.largest_reward
