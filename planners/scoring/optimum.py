"""The yardsticks that depend only on the problem. Each is computed once per model."""

import warnings

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, frozen
from planners.scoring.cache import per_model
from planners.scoring.faint import FineSolution, refined
from planners.scoring.flow import fewest_steps
from planners.solvers.results import Solution
from planners.solvers.solve import solve

_CLEAR = 1e4  # how many times its error a start value must be, for `solve` to tell the actions there apart


@per_model
def optimum(mdp: MDP) -> Solution:
    """The solution that agents are scored against."""
    best = solve(mdp)
    is_faint = mdp.gamma < 1 and abs(best.start_value) < _CLEAR * best.error_bound
    return refined(mdp, best) if is_faint else best


def resolution(best: Solution) -> float:
    """The least regret that `best` can tell from none."""
    return best.resolution if isinstance(best, FineSolution) else best.error_bound


@per_model
def action_gaps(mdp: MDP) -> Floats:
    """`(S, A)`, `V*(s) - Q*(s, a)`: exactly 0 where an action is optimal, `inf` where it is unavailable."""
    best = optimum(mdp)
    gaps = np.where(best.optimal_actions, 0.0, shortfall(best.q.max(axis=1, keepdims=True), best.q))
    return frozen(np.where(mdp.available, gaps, np.inf))


def shortfall(best: Floats, got: Floats) -> Floats:
    """`best - got`, where the same infinity on both sides falls short by 0."""
    difference: Floats = np.subtract(best, got, out=np.zeros(got.shape), where=best != got)
    return difference


@per_model
def ending_chances(mdp: MDP, in_goal: bool) -> Floats:
    """`(S, A)`, the probability that a step ends the episode in a goal, or else that it ends it elsewhere."""
    table = mdp.outcomes
    is_goal = False if mdp.goals is None else mdp.goals[table.next_state]
    ends = table.terminated & (is_goal == in_goal)
    return frozen(table.row_sums(table.probability * ends).reshape(mdp.R.shape))


@per_model
def steps_to_goal(mdp: MDP) -> float:
    """The length of the shortest episode that can end in a goal; `inf` if none can."""
    beside_goal = ending_chances(mdp, in_goal=True).any(axis=1)
    return 1 + float(fewest_steps(mdp).min(where=beside_goal, initial=np.inf))


@per_model
def futility(mdp: MDP) -> str | None:
    """Why the task is not worth solving, if it is not: no goal can be reached, or nothing pays.

    The sentence has no capital and no full stop, to follow a word such as "Warning:".
    """
    if steps_to_goal(mdp) < np.inf:
        return None
    if mdp.goals is not None and mdp.goals.any():
        return "no goal can be reached from the start, in any number of steps"
    possible = (mdp.available & (fewest_steps(mdp) < np.inf)[:, None]).ravel()[mdp.outcomes.rows()]
    rewards = mdp.outcomes.reward[possible]
    if not rewards.any():
        return "nothing pays: every reward that can be reached from the start is 0"
    if rewards.max() <= 0 and mdp.goals is not None:
        return "nothing pays: no goal ends an episode, and no reward above 0 can be reached from the start"
    if rewards.min() == rewards.max() < 0 and not mdp.outcomes.terminated[possible].any():
        return f"nothing pays: every step costs {-rewards[0]:g}, and no episode can end"
    return None


def warn_if_goal_unreachable(mdp: MDP, horizon: int | None) -> str | None:
    """Warn of `futility`, or that the time limit cuts off every route to a goal. Returns the text.

    The warning points at the line that called this function's caller.
    """
    message = futility(mdp)
    if horizon is not None and horizon < steps_to_goal(mdp) < np.inf:
        message = (
            f"no policy can reach a goal within the time limit of {horizon} steps, since the nearest is"
            f" {steps_to_goal(mdp):.0f} steps away: pass a larger max_episode_steps to gym.make"
        )
    if message is not None:
        warnings.warn(message, UserWarning, stacklevel=3)
    return message
